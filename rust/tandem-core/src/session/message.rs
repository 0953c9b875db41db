//! What a room's server and clients say to each other. All of it is reliable.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Farewell, Player, RoomInfo};
use crate::PeerId;

/// From a client.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    /// Also asks for the roster, if this client has not had it.
    Name(String),
    Ready(bool),
    Chat(String),
    /// Gives up the slot that would otherwise be held.
    Leave,
}

/// From the server, which applies the same notices to its own roster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Notice {
    Welcome {
        room: RoomInfo,
        players: Vec<Player>,
        old_peer: Option<PeerId>,
    },
    Joined(Player),
    Rejoined {
        player: Player,
        old_peer: PeerId,
    },
    Left(PeerId),
    Changed(PeerId, Change),
    Pings(Vec<(PeerId, u16)>),
    Chat(PeerId, String),
    Started,
    Returned,
    AllLoaded,
    /// The reason for a kick, over a peer that cannot carry one.
    Goodbye(Farewell),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Change {
    Name(String),
    Ready(bool),
    Loaded(bool),
    /// The player's link is gone, and the slot is held.
    Dropped,
    /// `None` removes the key.
    Data(String, Option<Vec<u8>>),
    Relayed(bool),
}

pub(super) fn encode(message: &impl Serialize) -> Rc<[u8]> {
    postcard::to_stdvec(message).unwrap_or_default().into()
}
