//! What Godot's relay passes from one client of a room to another counts against its sender.
//!
//! So a slow receiver makes the sender's further packets for the relay wait, and is not dropped for
//! them. Only one that takes nothing at all is.

use std::time::Duration;

use tandem_core::server::Relays;
use tandem_core::{PeerId, limits};

use super::intake::PACKET_COST;
use super::link::Stage;
use super::{Endpoint, Role};

/// One receiver's account.
#[derive(Default)]
pub(super) struct Relayed {
    relays: Relays,
    /// The bytes of all reliable packets that it has been sent.
    sent: u64,
}

impl Relayed {
    /// Counts a reliable packet, which is the server's own unless it has a `sender`.
    pub fn count(&mut self, sender: Option<PeerId>, bytes: usize) {
        self.sent += bytes as u64;
        if let Some(sender) = sender {
            self.relays.note_sent(self.sent, sender, bytes + PACKET_COST);
        }
    }

    /// The server's own share of a backlog.
    pub fn own(&self, backlog: usize) -> usize {
        backlog.saturating_sub(self.relays.bytes)
    }

    /// Whether it has kept a sender waiting for too long, without taking anything.
    pub fn is_stuck(&mut self, now: Duration) -> bool {
        self.relays.ticks_stuck(now.as_secs() as u32) > limits::STUCK_SECONDS as u32
    }
}

impl Endpoint {
    /// Settles what the receivers have taken, and holds the senders that are too far ahead.
    pub(super) fn pace_relays(&mut self) {
        if !matches!(self.role, Role::Server(Some(_))) {
            return;
        }
        let mut held = Vec::new();
        for link in self.links.values_mut().filter(|link| link.relayed.relays.bytes > 0) {
            let backlog = link.backlog(self.transports[link.handle.transport].as_ref());
            let Relayed { relays, sent } = &mut link.relayed;
            relays.confirm(sent.saturating_sub(backlog as u64));
            if matches!(link.stage, Stage::Member(_)) && link.departure.is_none() {
                held.extend(relays.waiting_callers());
            }
        }
        for link in self.links.values_mut() {
            if let (Stage::Member(peer), Some(intake)) = (link.stage, &mut link.intake) {
                intake.holds_relays = held.contains(&peer);
            }
        }
    }
}
