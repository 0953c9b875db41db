//! A thread that has something to finish once its owner lets go, or the game quits.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::{CLOSING, EXITING};

/// Dropping it ends the job's [`Shift`], and does not wait.
pub(crate) struct Worker {
    thread: Thread,
    shift: Arc<Shift>,
}

#[derive(Default)]
pub(crate) struct Shift {
    owner_has_gone: AtomicBool,
}

impl Worker {
    pub fn start(name: &str, job: impl FnOnce(&Shift) + Send + 'static) -> io::Result<Self> {
        let shift = Arc::new(Shift::default());
        let own = Arc::clone(&shift);
        let handle = thread::Builder::new().name(name.into()).spawn(move || job(&own))?;
        let thread = handle.thread().clone();
        // From the start, since a game may quit without having freed the owner.
        crate::lock(&CLOSING).push(handle);
        Ok(Self { thread, shift })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shift.owner_has_gone.store(true, Relaxed);
        self.thread.unpark();
    }
}

impl Shift {
    pub fn is_over(&self) -> bool {
        self.owner_has_gone.load(Relaxed) || EXITING.load(Relaxed)
    }

    /// Sleeps for that long, or until the shift is over.
    pub fn rest(&self, duration: Duration) {
        let started = Instant::now();
        while !self.is_over()
            && let Some(left) = duration.checked_sub(started.elapsed())
        {
            thread::park_timeout(left);
        }
    }
}
