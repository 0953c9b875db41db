//! Gives an endpoint a clock. The owner's thread does all the I/O, and a [`Keeper`] stands in for
//! an owner that is busy or has let go.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tandem_core::session::DisconnectReason;

use crate::threads::Keeper;
use crate::{Endpoint, Event};

pub(crate) const CLOSING_INTERVAL: Duration = Duration::from_millis(4);
/// However long its time-out is, a game that quits waits no more than this.
pub(crate) const LONGEST_EXIT: Duration = Duration::from_secs(10);

/// What a driver shares with its keeper.
pub(crate) struct Shared {
    endpoint: Mutex<Endpoint>,
    start: Instant,
    /// When the owner last polled, in milliseconds from `start`.
    polled: AtomicU64,
}

impl Shared {
    /// The time is read under the lock, so that it never runs backwards for the endpoint.
    pub fn lock(&self) -> (MutexGuard<'_, Endpoint>, Duration) {
        let endpoint = crate::lock(&self.endpoint);
        (endpoint, self.start.elapsed())
    }

    /// For how long the owner has not polled.
    pub fn stall(&self) -> Duration {
        self.start.elapsed().saturating_sub(Duration::from_millis(self.polled.load(Relaxed)))
    }

    /// Polls an endpoint whose owner has let go, and returns whether it has closed.
    pub fn go_on_closing(&self, give_up: bool) -> bool {
        let (mut endpoint, now) = self.lock();
        endpoint.poll(now);
        endpoint.flush(now);
        if give_up {
            endpoint.close(now, &DisconnectReason::Quit.into());
        }
        endpoint.is_closed()
    }
}

/// Dropping it [finishes](Endpoint::finish) the endpoint, and never waits for the network.
pub struct Driver {
    shared: Arc<Shared>,
    keeper: Keeper,
}

impl Driver {
    /// After `max_stall` without a poll the keeper gives up, so that a hung process times out.
    pub fn new(endpoint: Endpoint, max_stall: Duration) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            endpoint: Mutex::new(endpoint),
            start: Instant::now(),
            polled: AtomicU64::new(0),
        });
        let keeper = Keeper::start(Arc::clone(&shared), max_stall)?;
        Ok(Self { shared, keeper })
    }

    /// Polls the endpoint, and moves its events to the end of `events`.
    pub fn poll(&self, events: &mut VecDeque<Event>) {
        let (mut endpoint, now) = self.shared.lock();
        self.shared.polled.store(now.as_millis() as u64, Relaxed);
        // Those from a stall go first, as a full queue would stop the poll.
        endpoint.take_events(events);
        endpoint.poll(now);
        endpoint.take_events(events);
    }

    /// The endpoint, for calls that need no time.
    pub fn endpoint(&self) -> MutexGuard<'_, Endpoint> {
        crate::lock(&self.shared.endpoint)
    }

    /// Calls `action` with the endpoint and the time.
    pub fn with<T>(&self, action: impl FnOnce(&mut Endpoint, Duration) -> T) -> T {
        let (mut endpoint, now) = self.shared.lock();
        action(&mut endpoint, now)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let is_closed = self.with(|endpoint, now| {
            endpoint.finish(now, &DisconnectReason::Quit.into());
            endpoint.is_closed()
        });
        self.keeper.take_over(is_closed);
    }
}
