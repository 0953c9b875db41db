//! Gives an endpoint a clock, and keeps its connections alive while its owner is busy.
//!
//! The owner's thread does all the I/O. A second thread only looks in a few times a second, and
//! polls in the owner's place once that has not polled for half a second. It also delivers
//! what is still queued when the owner lets go.

use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tandem_core::session::DisconnectReason;

use crate::{Endpoint, Event};

const STALL: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const CLOSING_INTERVAL: Duration = Duration::from_millis(4);
/// However long its time-out is, a game that quits waits no more than this.
const LONGEST_EXIT: Duration = Duration::from_secs(10);

/// The threads of dropped drivers that were not done at once.
static CLOSING: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());
/// Set while those threads are to close at once.
static GIVING_UP: AtomicBool = AtomicBool::new(false);

/// Blocks until every dropped driver has delivered its last messages, or has given up on that. Call
/// it before the process ends or this code is unloaded.
pub fn wait_until_closed() {
    let threads = std::mem::take(&mut *crate::lock(&CLOSING));
    let deadline = Instant::now() + LONGEST_EXIT;
    while !threads.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
        thread::sleep(CLOSING_INTERVAL);
    }
    GIVING_UP.store(true, Relaxed);
    threads.into_iter().for_each(|thread| _ = thread.join());
    GIVING_UP.store(false, Relaxed);
}

struct Shared {
    endpoint: Mutex<Endpoint>,
    start: Instant,
    /// When the owner last polled, in milliseconds from `start`.
    polled: AtomicU64,
    stop: AtomicBool,
}

impl Shared {
    /// The time is read under the lock, so that it never runs backwards for the endpoint.
    fn lock(&self) -> (MutexGuard<'_, Endpoint>, Duration) {
        let endpoint = crate::lock(&self.endpoint);
        (endpoint, self.start.elapsed())
    }

    fn watch(&self, max_stall: Duration) {
        while !self.stop.load(Relaxed) {
            let stalled = self
                .start
                .elapsed()
                .saturating_sub(Duration::from_millis(self.polled.load(Relaxed)));
            thread::park_timeout(if stalled < STALL {
                STALL - stalled
            } else if stalled < max_stall {
                let (mut endpoint, now) = self.lock();
                endpoint.poll(now);
                POLL_INTERVAL
            } else {
                STALL
            });
        }
        loop {
            let (mut endpoint, now) = self.lock();
            endpoint.poll(now);
            endpoint.flush(now);
            if GIVING_UP.load(Relaxed) {
                endpoint.close(now, &DisconnectReason::Quit.into());
            }
            if endpoint.is_closed() {
                return;
            }
            drop(endpoint);
            thread::sleep(CLOSING_INTERVAL);
        }
    }
}

/// Dropping it [finishes](Endpoint::finish) the endpoint, and never waits for the network.
pub struct Driver {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Driver {
    /// After `max_stall` without a poll the thread gives up, so that a hung process times out.
    pub fn new(endpoint: Endpoint, max_stall: Duration) -> io::Result<Self> {
        let (polled, stop) = Default::default();
        let shared = Arc::new(Shared {
            endpoint: Mutex::new(endpoint),
            start: Instant::now(),
            polled,
            stop,
        });
        let watched = Arc::clone(&shared);
        let builder = thread::Builder::new().name("tandem-alive".into());
        let thread = Some(builder.spawn(move || watched.watch(max_stall))?);
        Ok(Self { shared, thread })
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
        self.shared.stop.store(true, Relaxed);
        let Some(thread) = self.thread.take() else { return };
        thread.thread().unpark();
        if is_closed {
            let _ = thread.join();
        } else {
            let mut closing = crate::lock(&CLOSING);
            closing.extract_if(.., |thread| thread.is_finished()).for_each(|done| _ = done.join());
            closing.push(thread);
        }
    }
}
