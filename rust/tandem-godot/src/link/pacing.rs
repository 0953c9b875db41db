//! Keeps a burst of calls within what the server takes: it waits, or is refused to the script.

use std::time::Duration;

use godot::classes::Engine;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::wire::{Call, CallMode};
use tandem_core::{Allowance, PeerId};

use super::{Link, Role};

/// A client's own count of its calls, for a peer that does not pace them.
pub(super) struct Pacer {
    allowance: Allowance,
    /// In ticks, as the server counts, and the tick that this was at.
    now: (Duration, u64),
}

impl Default for Pacer {
    fn default() -> Self {
        Self { allowance: Allowance::of_queue(), now: (Duration::ZERO, 0) }
    }
}

impl Pacer {
    fn pay(&mut self, bytes: usize) -> bool {
        let engine = Engine::singleton();
        let (tick, rate) = (engine.get_physics_frames(), engine.get_physics_ticks_per_second());
        let seconds = tick.saturating_sub(self.now.1) as f64 / f64::from(rate.max(1));
        self.now = (self.now.0 + Duration::from_secs_f64(seconds), tick);
        self.allowance.pay(self.now.0, true, bytes)
    }
}

impl Link {
    /// The error for a client's call in Tandem's format, if the server would drop the client for it.
    pub fn refuse_burst(&self, call: &Call, mode: CallMode) -> Option<Error> {
        let is_paced = !mode.is_reliable() || self.tandem_peer().is_some();
        // What waits for the server's hello has a bound of its own.
        if is_paced
            || !self.is_greeted(PeerId::SERVER)
            || self.pacer.borrow_mut().pay(call.name.len() + call.arguments.len())
        {
            return None;
        }
        godot_error!(
            "Cannot call the RPC {}: too many calls wait on the server, which runs 1,000 a second. \
             Try again later, or use a TandemPeer, which paces them.",
            call.name
        );
        Some(Error::ERR_BUSY)
    }

    /// The error for a script that wants to send, if this client has too much waiting already.
    pub fn refuse_if_busy(&self) -> Option<Error> {
        if self.role() != Role::Client || !self.tandem_peer()?.bind().is_busy() {
            return None;
        }
        godot_error!(
            "Cannot send: over 32 MiB still wait for the server. Send less, or try again later."
        );
        Some(Error::ERR_BUSY)
    }
}
