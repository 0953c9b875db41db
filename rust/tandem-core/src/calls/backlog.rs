//! A client's calls from before the server has greeted it.

use crate::limits;
use crate::wire::{Call, CallMode};

/// Calls that wait for the server's hello, which a server without Tandem never says.
#[derive(Default)]
pub(crate) struct Backlog {
    calls: Vec<(Call, CallMode)>,
    bytes: usize,
}

impl Backlog {
    /// Returns false if there is no room.
    pub fn push(&mut self, call: Call, mode: CallMode) -> bool {
        let bytes = self.bytes + call.name.len() + call.arguments.len();
        let fits = self.calls.len() < limits::QUEUED_MESSAGES
            && (bytes <= limits::QUEUED_BYTES || self.calls.is_empty());
        if fits {
            self.bytes = bytes;
            self.calls.push((call, mode));
        }
        fits
    }

    pub fn take(&mut self) -> Vec<(Call, CallMode)> {
        std::mem::take(self).calls
    }
}
