//! Steam's messages as datagrams, between the members of one lobby.

use std::sync::Arc;

use super::Lobby;
use crate::datagram::MAX_DATAGRAM_BYTES;
use crate::{Datagrams, Remote};

/// Only members are heard, which is what makes `friends_only` hold: Steam decides who they are.
pub struct SteamSocket(pub Arc<Lobby>);

impl Datagrams for SteamSocket {
    fn send(&mut self, to: Remote, datagram: &[u8]) {
        if let Remote::Steam(account) = to {
            self.0.steam.send(account, datagram);
        }
    }

    fn flush(&mut self) {}

    fn receive(&mut self, take: &mut dyn FnMut(Remote, &[u8])) {
        self.0.steam.receive(&mut |account, datagram| {
            if datagram.len() <= MAX_DATAGRAM_BYTES && self.0.has_member(account) {
                take(Remote::Steam(account), datagram);
            }
        });
    }
}
