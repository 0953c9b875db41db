//! What the operator should know.

use std::time::Duration;

use ahash::AHashSet;

pub const MAX_WARNINGS: usize = 256;
/// A complaint of the bus that goes on is repeated this often.
const REMINDER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Warnings {
    waiting: Vec<String>,
    recent: AHashSet<String>,
    forget_at: Duration,
}

impl Warnings {
    pub fn push(&mut self, text: String) {
        if self.waiting.len() < MAX_WARNINGS {
            self.waiting.push(text);
        }
    }

    pub fn push_unless_recent(&mut self, now: Duration, text: String) {
        if now >= self.forget_at {
            self.recent.clear();
            self.forget_at = now + REMINDER;
        }
        if self.recent.len() < MAX_WARNINGS && self.recent.insert(text.clone()) {
            self.push(text);
        }
    }

    pub fn take(&mut self) -> Vec<String> {
        std::mem::take(&mut self.waiting)
    }
}
