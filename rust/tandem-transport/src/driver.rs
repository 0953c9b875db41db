//! Gives an endpoint a clock. The owner's thread does the I/O, unless it gives a [`Courier`] much to
//! send, and a [`Keeper`] stands in for an owner that is busy or has let go.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use tandem_core::session::DisconnectReason;

use crate::threads::{Courier, Keeper};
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

/// What was given to [`Driver::send_aside`].
pub struct Errand<T>(mpsc::Receiver<(T, std::thread::Result<()>)>);

impl<T> Errand<T> {
    /// Waits to have it back, with the panic that its work ended in, if any.
    pub fn wait(self) -> (T, std::thread::Result<()>) {
        self.0.recv().expect("a courier finishes every job")
    }
}

/// Dropping it [finishes](Endpoint::finish) the endpoint, and never waits for the network.
pub struct Driver {
    shared: Arc<Shared>,
    keeper: Keeper,
    /// Started when it is first wanted.
    courier: OnceCell<Option<Courier>>,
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
        Ok(Self { shared, keeper, courier: OnceCell::new() })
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

    /// The endpoint, for calls that need no time and send nothing.
    pub fn endpoint(&self) -> MutexGuard<'_, Endpoint> {
        crate::lock(&self.shared.endpoint)
    }

    /// The endpoint, once it has all that is being [sent aside](Self::send_aside).
    pub fn sender(&self) -> MutexGuard<'_, Endpoint> {
        self.catch_up();
        self.endpoint()
    }

    /// Calls `action` with the same, and the time.
    pub fn with<T>(&self, action: impl FnOnce(&mut Endpoint, Duration) -> T) -> T {
        self.catch_up();
        let (mut endpoint, now) = self.shared.lock();
        action(&mut endpoint, now)
    }

    fn catch_up(&self) {
        if let Some(Some(courier)) = self.courier.get() {
            courier.wait();
        }
    }

    /// Has another thread `prepare` the cargo, `send` from it and flush. The owner can poll meanwhile,
    /// and what it sends comes afterwards. Gives the cargo back untouched if there is no such thread.
    pub fn send_aside<T: Send + 'static>(
        &self,
        mut cargo: T,
        prepare: fn(&mut T),
        send: fn(&mut T, &mut Endpoint),
    ) -> Result<Errand<T>, T> {
        let Some(courier) = self.courier.get_or_init(Courier::start) else {
            return Err(cargo);
        };
        let (shared, (back, errand)) = (Arc::clone(&self.shared), mpsc::sync_channel(1));
        courier.run(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                prepare(&mut cargo);
                send(&mut cargo, &mut crate::lock(&shared.endpoint));
            }));
            let _ = back.send((cargo, outcome));
            let (mut endpoint, now) = shared.lock();
            endpoint.flush(now);
        });
        Ok(Errand(errand))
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
