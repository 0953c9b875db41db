//! A connection that has timed out, and whose streams the transport keeps for a new one.
//!
//! The player is away as if it had been disconnected, but comes back under the same id.

use std::time::Duration;

use super::message::{Change, Notice};
use super::{Command, DisconnectReason, Player, Session, Status};
use crate::PeerId;

impl Session {
    /// The connection to `peer` is suspended. It is dropped unless its slot can be held.
    pub fn link_suspended(&mut self, now: Duration, peer: PeerId) {
        let until = Some(now + Duration::from_millis(self.room().rejoin_ms.into()));
        let is_held = self.would_hold(peer, DisconnectReason::Timeout);
        match (self.status, self.host.seats.get_mut(&peer)) {
            (Status::Server, Some(seat)) if is_held => {
                (seat.suspended, seat.held_until) = (true, until);
                self.commands.push_back(Command::Hold(peer));
                self.publish(Notice::Changed(peer, Change::Dropped));
                self.check_all_loaded();
            }
            (Status::Client | Status::Connecting, _) if self.guest.welcomed => {
                self.status = Status::Connecting;
                self.guest.rejoin_until = self.guest.rejoin_until.or(until);
            }
            _ => self.commands.push_back(Command::Drop(peer, DisconnectReason::Timeout.into())),
        }
    }

    /// On the server. The client learns it from the notice.
    pub fn link_resumed(&mut self, peer: PeerId) {
        let player = self.player(peer).cloned();
        if let (Some(seat), Some(player)) = (self.host.seats.get_mut(&peer), player) {
            (seat.suspended, seat.held_until) = (false, None);
            let player = Player { connected: true, ..player };
            self.publish(Notice::Rejoined { player, old_peer: peer });
            self.commands.push_back(Command::Transfer(peer, peer));
        }
    }
}
