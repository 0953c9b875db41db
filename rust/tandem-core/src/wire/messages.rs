//! The world's messages, apart from the bit-packed ones of every tick.
//!
//! They are coded with `postcard`, by position: add variants only at the end, and change
//! `PROTOCOL_VERSION` with any other change.

use serde::{Deserialize, Serialize};

use super::{Call, DecodeError};
use crate::clock::Timing;
use crate::state::Layout;
use crate::{NetId, PeerId, Tick};

/// A node, by its path from a replicated ancestor or else from the API's root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub base: Option<NetId>,
    pub path: String,
}

/// What objects of one sort share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kind {
    /// The scene to make them from; empty for nodes that every peer has already.
    pub scene: String,
    pub layout: Layout,
}

/// How a client comes by an object's node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Spawned {
        /// Values to set once, which only the game can read.
        properties: Vec<u8>,
        /// The predicted object whose tick spawned it, and that tick.
        cause: Option<(NetId, Tick)>,
    },
    /// The client has the node, under this parent and name if it has moved since.
    Placed { home: Option<(Place, String)> },
}

/// Reliable, from the server. A client counts these, and reports the count.
#[derive(Debug, Serialize, Deserialize)]
pub enum Down<'a> {
    Timing(Timing, Tick),
    Scene {
        epoch: u32,
        path: Option<String>,
    },
    Kind(u32, Kind),
    Spawn(Box<Spawn>),
    /// The object is gone, or out of view.
    Despawn {
        slot: u32,
    },
    /// A node that every peer started with is gone, or after all is not.
    Removed {
        place: Place,
        removed: bool,
    },
    Move {
        slot: u32,
        parent: Place,
        name: String,
        tick: Tick,
        state: &'a [u8],
    },
    Owner {
        slot: u32,
        owner: PeerId,
        grant: u32,
    },
    State {
        slot: u32,
        tick: Tick,
        state: &'a [u8],
    },
    Snapshot(&'a [u8]),
    Call(Call),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Spawn {
    /// The number by which snapshots to this client name the object.
    pub slot: u32,
    pub id: NetId,
    pub kind: u32,
    pub owner: PeerId,
    pub grant: u32,
    /// `None` if it is that of the spawn before.
    pub parent: Option<Place>,
    pub name: String,
    pub origin: Origin,
    pub tick: Tick,
    pub state: Vec<u8>,
}

/// The state of an object, from the owner that simulates it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub object: NetId,
    /// Counts the object's changes of owner, so that a report from before one is ignored.
    pub grant: u32,
    /// Rises with each report under this grant.
    pub serial: u32,
    pub tick: Tick,
    pub state: Vec<u8>,
}

/// Reliable, from a client.
#[derive(Debug, Serialize, Deserialize)]
pub enum Up {
    Loaded { epoch: u32 },
    Call(Call),
    Request(NetId),
    Release(NetId),
    Report(Report),
}

/// Unreliable, either way.
#[derive(Debug, Serialize, Deserialize)]
pub enum Transient {
    Call { call: Call, order: Option<u32> },
    Reports(Vec<Report>),
}

/// Reads a payload that is exactly one message.
pub fn parse<'a, T: Deserialize<'a>>(payload: &'a [u8]) -> Result<T, DecodeError> {
    match postcard::take_from_bytes(payload)? {
        (message, []) => Ok(message),
        _ => Err(DecodeError::TRAILING_BYTES),
    }
}
