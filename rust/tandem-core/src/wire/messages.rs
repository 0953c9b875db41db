//! The world's messages, apart from the bit-packed ones of every tick.
//!
//! They are coded with `postcard`, by position: add variants only at the end, and change
//! `PROTOCOL_VERSION` with any other change.

use serde::{Deserialize, Serialize};

use super::DecodeError;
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

/// A remote call: a method of an object's node, or a function registered by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub object: Option<NetId>,
    pub callee: Callee,
    pub name: String,
    pub arguments: Vec<u8>,
    /// On the way up, the target in the manner of `rpc_id`. On the way down, the first caller.
    pub peer: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    Method,
    Named,
    /// An event that the object's simulation emitted in this tick.
    Event(Tick),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallMode {
    Reliable,
    Unreliable,
    /// Unreliable, and dropped if a later one came first.
    Ordered,
}

/// Reliable, from the server. A client counts these, and reports the count.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Down<'a> {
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
pub(crate) struct Spawn {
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
pub(crate) struct Report {
    pub object: NetId,
    /// Counts the object's changes of owner, so that a report from before one is ignored.
    pub grant: u32,
    /// Counts the reports under this grant.
    pub serial: u32,
    pub tick: Tick,
    pub state: Vec<u8>,
}

/// Reliable, from a client.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Up {
    Loaded { epoch: u32 },
    Call(Call),
    Request(NetId),
    Release(NetId),
    Report(Report),
}

/// Unreliable, either way.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Transient {
    Call { call: Call, order: Option<u32> },
    Reports(Vec<Report>),
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(payload: &'a [u8]) -> Result<T, DecodeError> {
    match postcard::take_from_bytes(payload)? {
        (message, []) => Ok(message),
        _ => Err(DecodeError::Malformed("bytes follow its end")),
    }
}

/// Numbers one direction's ordered calls, and drops those that were overtaken.
#[derive(Default)]
pub(crate) struct CallOrder {
    sent: u32,
    received: u32,
}

impl CallOrder {
    pub fn wrap(&mut self, call: Call, mode: CallMode) -> Transient {
        self.sent = self.sent.wrapping_add(1);
        Transient::Call { call, order: (mode == CallMode::Ordered).then_some(self.sent) }
    }

    /// The mode of a call that is to be run.
    pub fn admit(&mut self, order: Option<u32>) -> Option<CallMode> {
        let Some(order) = order else {
            return Some(CallMode::Unreliable);
        };
        (order.wrapping_sub(self.received) as i32 > 0).then(|| {
            self.received = order;
            CallMode::Ordered
        })
    }
}
