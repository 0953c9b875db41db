//! Keeps stale messages out of a WebSocket.
//!
//! TCP holds all that it is given through a stall, a proxy may hold more, and a browser takes in
//! whatever comes while its page is not running. None of them tells the sender. So each side sends
//! *receipts* for what its program has read, and waits with its own messages while one is overdue.

use std::collections::VecDeque;
use std::time::Duration;

/// What may be on its way. A browser's buffer must hold this much.
const WINDOW_BYTES: usize = 512 * 1024;
const WINDOW_MESSAGES: usize = 2048;
/// A receipt is due after this long, or at once for this much.
const RECEIPT_DELAY: Duration = Duration::from_millis(100);
const RECEIPT_BYTES: usize = 32 * 1024;
const RECEIPT_MESSAGES: usize = 12;
/// A receipt is overdue after this, plus one and a half round trips.
const OVERDUE: Duration = Duration::from_millis(300);
const ASSUMED_ROUND_TRIP: Duration = Duration::from_millis(500);
/// The round trip is the shortest of the last one or two of these.
const ROUND_TRIP_PERIOD: Duration = Duration::from_secs(5);
/// An unreliable message that has waited this long is dropped, unless it is among the newest few.
/// Those may be a connection's last words.
const STALE: Duration = Duration::from_millis(200);
const NEWEST: usize = 4;
/// A reader that has paused for this long was not running.
pub const ABSENCE: Duration = Duration::from_secs(1);

/// One side's count of the messages in both directions. Receipts are not counted.
#[derive(Default)]
pub struct Pace {
    /// When each message without a receipt was sent, and its size.
    flying: VecDeque<(Duration, usize)>,
    flying_bytes: usize,
    confirmed: u16,
    /// The shortest round trips of this period and the last.
    round_trips: [Option<Duration>; 2],
    period_end: Duration,
    taken: u16,
    /// Since when a receipt is owed, and for how many messages and bytes.
    owed: Option<(Duration, usize, usize)>,
    read_at: Option<Duration>,
    was_absent: bool,
}

impl Pace {
    pub fn may_send(&self, now: Duration) -> bool {
        let round_trip = self.round_trips.into_iter().flatten().min().unwrap_or(ASSUMED_ROUND_TRIP);
        let patience = OVERDUE + round_trip * 3 / 2;
        self.flying.len() < WINDOW_MESSAGES
            && self.flying_bytes < WINDOW_BYTES
            && self.flying.front().is_none_or(|&(sent, _)| now < sent + patience)
    }

    /// Whether the other side has read everything.
    pub fn is_settled(&self) -> bool {
        self.flying.is_empty()
    }

    pub fn on_sent(&mut self, now: Duration, bytes: usize) {
        self.flying.push_back((now, bytes));
        self.flying_bytes += bytes;
    }

    /// Ignores a count of more than was sent.
    pub fn on_receipt(&mut self, now: Duration, count: u16) {
        let new = usize::from(count.wrapping_sub(self.confirmed));
        let Some(&(sent, _)) = self.flying.get(new.wrapping_sub(1)) else { return };
        self.flying_bytes -= self.flying.drain(..new).map(|(_, bytes)| bytes).sum::<usize>();
        self.confirmed = count;
        if now >= self.period_end {
            self.period_end = now + ROUND_TRIP_PERIOD;
            self.round_trips = [None, self.round_trips[0]];
        }
        let sample = now.saturating_sub(sent);
        self.round_trips[0] = Some(self.round_trips[0].map_or(sample, |known| known.min(sample)));
    }

    pub fn on_taken(&mut self, now: Duration, bytes: usize) {
        self.taken = self.taken.wrapping_add(1);
        let (_, messages, owed_bytes) = self.owed.get_or_insert((now, 0, 0));
        *messages += 1;
        *owed_bytes = owed_bytes.saturating_add(bytes);
    }

    /// The receipt to send now, if any: the count of messages taken, modulo 2^16.
    pub fn poll_receipt(&mut self, now: Duration) -> Option<u16> {
        self.owed.take_if(|&mut (since, messages, bytes)| {
            now >= since + RECEIPT_DELAY || messages >= RECEIPT_MESSAGES || bytes >= RECEIPT_BYTES
        })?;
        Some(self.taken)
    }

    /// Call it before each reading. It says whether what waits has piled up while this side was not
    /// running, but never twice in a row, or a very slow reader would keep nothing.
    pub fn finds_pile(&mut self, now: Duration) -> bool {
        let is_back = self.read_at.replace(now).is_some_and(|last| now > last + ABSENCE);
        self.was_absent = is_back && !self.was_absent;
        self.was_absent
    }
}

/// Drops what is stale from the messages that wait, oldest first. `queued_at` is `None` for one that
/// has to arrive.
pub fn shed_stale<T>(
    waiting: &mut VecDeque<T>,
    now: Duration,
    queued_at: impl Fn(&T) -> Option<Duration>,
) {
    let mut spare = waiting.iter().filter_map(&queued_at).count().saturating_sub(NEWEST);
    waiting.retain(|message| {
        let is_stale = spare > 0 && queued_at(message).is_some_and(|at| now > at + STALE);
        spare -= usize::from(is_stale);
        !is_stale
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(number: u64) -> Duration {
        Duration::from_millis(number)
    }

    #[test]
    fn a_sender_waits_while_a_receipt_is_overdue() {
        let mut pace = Pace::default();
        pace.on_sent(ms(0), 1);
        pace.on_receipt(ms(100), 1);
        pace.on_sent(ms(1000), 1);
        assert_eq!([1449, 1450].map(|now| pace.may_send(ms(now))), [true, false]);
        for wrong in [0, 1, 3, u16::MAX] {
            pace.on_receipt(ms(9000), wrong);
        }
        assert!(!pace.may_send(ms(9000)));
        pace.on_receipt(ms(9000), 2);
        pace.on_sent(ms(9000), 1);
        assert_eq!([9449, 9450].map(|now| pace.may_send(ms(now))), [true, false]);
    }

    #[test]
    fn only_a_window_is_on_its_way_however_long_the_counts_run() {
        for (bytes, most) in [(1, 2048), (1024, 512)] {
            let (mut sender, mut reader) = (Pace::default(), Pace::default());
            for _ in 0..200 {
                let mut count = 0;
                while sender.may_send(ms(0)) {
                    sender.on_sent(ms(0), bytes);
                    reader.on_taken(ms(0), bytes);
                    count += 1;
                }
                assert_eq!(count, most);
                sender.on_receipt(ms(0), reader.poll_receipt(ms(0)).unwrap());
            }
        }
    }

    #[test]
    fn a_route_that_has_become_longer_is_no_stall() {
        let mut pace = Pace::default();
        for count in 0..12 {
            let now = ms(u64::from(count) * 1000);
            pace.on_sent(now, 1);
            pace.on_receipt(now + ms(if count == 0 { 10 } else { 800 }), count + 1);
        }
        pace.on_sent(ms(12_000), 1);
        assert!(pace.may_send(ms(13_000)));
    }

    #[test]
    fn what_is_stale_goes_but_for_the_newest_and_what_must_arrive() {
        let mut waiting: VecDeque<_> = (0..10).collect();
        shed_stale(&mut waiting, ms(5000), |&number| (number != 2).then(|| ms(number)));
        assert_eq!(waiting, [2, 6, 7, 8, 9]);
    }
}
