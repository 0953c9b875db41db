//! A build without the feature `threads`, where nothing happens but in a poll.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::driver::{CLOSING_INTERVAL, LONGEST_EXIT, Shared};

/// The endpoints of dropped drivers that were not done at once.
static CLOSING: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());

/// Returns whether all have closed.
fn go_on_closing(give_up: bool) -> bool {
    let mut closing = crate::lock(&CLOSING);
    closing.retain(|shared| !shared.go_on_closing(give_up));
    closing.is_empty()
}

/// Delivers the last messages of dropped drivers. Call it once a frame.
pub fn poll_closing() {
    go_on_closing(false);
}

/// Blocks until every dropped driver has delivered its last messages, or has given up on that. Call
/// it before the process ends or this code is unloaded.
pub fn wait_until_closed() {
    // A browser delivers nothing to a page that blocks.
    let wait = if cfg!(target_os = "emscripten") { Duration::ZERO } else { LONGEST_EXIT };
    let deadline = Instant::now() + wait;
    while !go_on_closing(Instant::now() >= deadline) {
        std::thread::sleep(CLOSING_INTERVAL);
    }
}

/// The caller waits for the job.
pub(crate) fn run_aside(_name: &str, job: impl FnOnce()) {
    job();
}

pub(crate) struct Keeper(Arc<Shared>);

impl Keeper {
    pub fn start(shared: Arc<Shared>, _max_stall: Duration) -> io::Result<Self> {
        Ok(Self(shared))
    }

    /// The owner has let go.
    pub fn take_over(&mut self, is_closed: bool) {
        if !is_closed {
            crate::lock(&CLOSING).push(Arc::clone(&self.0));
        }
    }
}

pub(crate) enum Courier {}

impl Courier {
    pub fn start() -> Option<Self> {
        None
    }

    pub fn run(&self, _job: impl FnOnce()) {
        match *self {}
    }

    pub fn wait(&self) {
        match *self {}
    }
}
