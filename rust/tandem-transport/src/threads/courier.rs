//! A thread that does one job at a time for a driver.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

type Job = Box<dyn FnOnce() + Send>;

/// Dropping it waits for its job.
pub(crate) struct Courier {
    jobs: Option<Sender<Job>>,
    thread: Option<JoinHandle<()>>,
    /// Disconnects when the job is over.
    running: Cell<Option<Receiver<()>>>,
}

impl Courier {
    /// `None` without a second core or a thread.
    pub fn start() -> Option<Self> {
        if thread::available_parallelism().ok()?.get() < 2 {
            return None;
        }
        let (jobs, queue) = mpsc::channel::<Job>();
        let work = move || queue.into_iter().for_each(|job| job());
        let thread = thread::Builder::new().name("tandem-send".into()).spawn(work).ok()?;
        Some(Self { jobs: Some(jobs), thread: Some(thread), running: Cell::new(None) })
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let (alive, running) = mpsc::channel();
        self.running.set(Some(running));
        let job = Box::new(move || {
            job();
            drop(alive);
        });
        if let Some(Err(refused)) = self.jobs.as_ref().map(|jobs| jobs.send(job)) {
            refused.0();
        }
    }

    /// Waits until every job is over.
    pub fn wait(&self) {
        if let Some(running) = self.running.take() {
            let _ = running.recv();
        }
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
