//! Keeps a burst of calls within what its receiver takes: it waits, or is refused to the script.

use std::time::Duration;

use godot::classes::Engine;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::burst::{Bursts, Fill};
use tandem_core::calls::includes;
use tandem_core::wire::{Call, CallMode};
use tandem_core::{Allowance, PeerId};

use super::{Link, Role};
use crate::engine::direct::physics_frames;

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

/// The server's bursts. Those in Tandem's format fill the world's queues too, so they count apart.
#[derive(Default)]
pub(super) struct ServerPacer {
    stock: Bursts,
    own: Bursts,
}

impl ServerPacer {
    pub fn forget(&mut self, peer: PeerId) {
        self.stock.forget(peer);
        self.own.forget(peer);
    }
}

fn refuse_for(peer: PeerId) -> Error {
    godot_error!(
        "Cannot send: so much still waits for peer {} that it would be disconnected. Send less, or \
         try again later.",
        peer.0
    );
    Error::ERR_BUSY
}

impl Link {
    /// The client that a reliable packet of about `size` bytes has to wait for. `world` are the
    /// clients whose queues in the world are filling.
    fn find_swamped(
        &self,
        bursts: &mut Bursts,
        is_target: impl Fn(PeerId) -> bool,
        size: impl FnOnce() -> usize,
        world: &[(PeerId, Fill)],
    ) -> Option<PeerId> {
        let (tick, attachment) = (physics_frames(), self.attachment.borrow());
        let own = &attachment.own;
        if world.is_empty() && own.as_ref().is_none_or(|own| own.bind().has_room_for_all()) {
            bursts.note_calm(tick);
            return None;
        }
        let size = size();
        let fill = |peer| {
            let sent = own.as_ref().map_or_else(Fill::default, |own| own.bind().fill(peer, size));
            let queued = world.iter().find(|(other, _)| *other == peer);
            (peer, queued.map_or(sent, |(_, queued)| sent.max(*queued)))
        };
        let targets = self.peers().into_iter().filter(|&peer| is_target(peer));
        bursts.check(tick, &Vec::from_iter(targets.map(fill)))
    }

    /// The error for a server's packet in Godot's format, if its burst would get a client dropped.
    pub fn refuse_stock_burst(
        &self,
        target: i32,
        size: impl FnOnce() -> usize,
        is_reliable: impl FnOnce() -> bool,
    ) -> Option<Error> {
        if self.role() != Role::Server {
            return None;
        }
        let is_target = |peer| includes(target, peer);
        let peer =
            self.find_swamped(&mut self.server_pacer.borrow_mut().stock, is_target, size, &[])?;
        if is_reliable() { Some(refuse_for(peer)) } else { None }
    }

    /// The same for a reliable call in Tandem's format.
    pub fn refuse_server_burst(
        &self,
        call: &Call,
        is_target: impl Fn(PeerId) -> bool,
        world: &[(PeerId, Fill)],
    ) -> Option<Error> {
        let size = || call.size();
        let peer =
            self.find_swamped(&mut self.server_pacer.borrow_mut().own, is_target, size, world)?;
        Some(refuse_for(peer))
    }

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
        if self.role() != Role::Client || !self.attachment.borrow().own.as_ref()?.bind().is_busy() {
            return None;
        }
        godot_error!(
            "Cannot send: over 32 MiB still wait for the server. Send less, or try again later."
        );
        Some(Error::ERR_BUSY)
    }
}
