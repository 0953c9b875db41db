//! What goes on beside the game's own thread.
//!
//! A driver's keeper only looks in a few times a second, and polls in the owner's place once that has
//! not polled for half a second. It also delivers what is still queued when the owner lets go.

mod courier;
mod worker;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::driver::{CLOSING_INTERVAL, LONGEST_EXIT, Shared};
pub(crate) use courier::Courier;
pub(crate) use worker::{Shift, Worker};

const STALL: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The threads of dropped drivers that were not done at once, and those of workers.
static CLOSING: Mutex<Vec<JoinHandle<()>>> = Mutex::new(Vec::new());
/// Set while the game waits for those threads.
static EXITING: AtomicBool = AtomicBool::new(false);
/// Set while those threads are to close at once.
static GIVING_UP: AtomicBool = AtomicBool::new(false);

/// Sees to the dropped drivers that are still delivering their last messages. Call it once a frame.
pub fn poll_closing() {
    for thread in crate::lock(&CLOSING).extract_if(.., |thread| thread.is_finished()) {
        let _ = thread.join();
    }
}

/// Blocks until every dropped driver has delivered its last messages, or has given up on that, and
/// until forwarded ports are given back. Call it before the process ends or this code is unloaded.
pub fn wait_until_closed() {
    let threads = std::mem::take(&mut *crate::lock(&CLOSING));
    EXITING.store(true, Relaxed);
    threads.iter().for_each(|handle| handle.thread().unpark());
    let deadline = Instant::now() + LONGEST_EXIT;
    while !threads.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
        thread::sleep(CLOSING_INTERVAL);
    }
    GIVING_UP.store(true, Relaxed);
    for thread in threads {
        let _ = thread.join();
    }
    GIVING_UP.store(false, Relaxed);
    EXITING.store(false, Relaxed);
}

/// Starts a job that may block. If no thread can be had, the job is dropped.
pub(crate) fn run_aside(name: &str, job: impl FnOnce() + Send + 'static) {
    let _ = thread::Builder::new().name(name.into()).spawn(job);
}

pub(crate) struct Keeper {
    thread: Option<JoinHandle<()>>,
    owner_has_gone: Arc<AtomicBool>,
}

impl Keeper {
    pub fn start(shared: Arc<Shared>, max_stall: Duration) -> io::Result<Self> {
        let owner_has_gone = Arc::new(AtomicBool::new(false));
        let has_gone = Arc::clone(&owner_has_gone);
        let thread = thread::Builder::new().name("tandem-alive".into()).spawn(move || {
            while !has_gone.load(Relaxed) {
                thread::park_timeout(keep_alive(&shared, max_stall));
            }
            while !shared.go_on_closing(GIVING_UP.load(Relaxed)) {
                thread::sleep(CLOSING_INTERVAL);
            }
        })?;
        Ok(Self { thread: Some(thread), owner_has_gone })
    }

    /// The owner has let go.
    pub fn take_over(&mut self, is_closed: bool) {
        self.owner_has_gone.store(true, Relaxed);
        let Some(thread) = self.thread.take() else { return };
        thread.thread().unpark();
        if is_closed {
            let _ = thread.join();
        } else {
            poll_closing();
            crate::lock(&CLOSING).push(thread);
        }
    }
}

/// Polls if the owner has stalled, and returns how soon to look again.
fn keep_alive(shared: &Shared, max_stall: Duration) -> Duration {
    let stall = shared.stall();
    if stall < STALL {
        STALL - stall
    } else if stall < max_stall {
        let (mut endpoint, now) = shared.lock();
        endpoint.poll(now);
        POLL_INTERVAL
    } else {
        STALL
    }
}
