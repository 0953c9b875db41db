//! When silence ends a connection.

use std::time::Duration;

use tandem_rendezvous::ABSENCE;

/// Where no thread answers for a stalled game, as for a stock peer or a page, it gets this many timeouts.
pub(crate) const STALL_PATIENCE: u32 = 12;
/// What the other side has at least, once this side is running again.
const GRACE: Duration = Duration::from_secs(2);

/// A browser answers pings for a page that is hidden or busy, and so has `vouched` for it.
pub(crate) fn deadline(heard: Duration, vouched: Duration, timeout: Duration) -> Duration {
    (vouched + timeout).clamp(heard + timeout, heard + timeout * STALL_PATIENCE)
}

/// Keeps a client from taking its own absence for the server's, which has waited for it meanwhile.
#[derive(Default)]
pub(crate) struct Attendance {
    polled: Option<Duration>,
    excused_until: Duration,
}

impl Attendance {
    /// Call it at each poll. It says whether silence counts.
    pub fn attend(&mut self, now: Duration) -> bool {
        let is_back = self.polled.replace(now).is_some_and(|last| now > last + ABSENCE);
        if is_back {
            self.excused_until = now + GRACE;
        }
        now >= self.excused_until
    }
}
