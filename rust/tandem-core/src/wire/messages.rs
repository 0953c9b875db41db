//! The world's messages, apart from the bit-packed ones of every tick.
//!
//! They are coded with `postcard`, by position: add variants only at the end, and change
//! `PROTOCOL_VERSION` with any other change.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Call, DecodeError};
use crate::clock::Timing;
use crate::siblings::Order;
use crate::state::Layout;
use crate::state::patch::Patches;
use crate::{NetId, PeerId, Tick};

/// A node, by its path from a replicated ancestor or else from the API's root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

/// What has become of a node that every peer started with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Presence {
    InTree,
    /// It is out of the tree, and may return.
    TakenOut,
    Freed,
}

/// Reliable, from the server. A client counts these, and reports the count.
///
/// Spawns, despawns, moves, handovers, calls and changes of scene are *events*. They belong to the
/// tick of the next [`Down::TickEnd`].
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
    Presence(Place, Presence),
    /// From `tick` on, the object's poses are relative to this parent.
    Move {
        slot: u32,
        parent: Place,
        name: String,
        order: Order,
        tick: Tick,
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
    Call(Cow<'a, Call>),
    /// The events before this one happened in that tick, and the state that they need has come.
    TickEnd(Tick),
    Keyframes(Vec<Keyframe>),
    /// An event with no content, behind which calls in Godot's own format wait.
    Marker,
    Order {
        slot: u32,
        order: Order,
    },
    Write(Write),
    /// Another client has made the object's node, or has it no longer.
    Audience {
        slot: u32,
        peer: PeerId,
        has_node: bool,
    },
    /// The next message is a call that the server runs too. The client's run is to start from these
    /// values, and not from those of the end of `tick`, which hold its effect already.
    Prelude {
        slot: u32,
        tick: Tick,
        values: Vec<(u32, Vec<u8>)>,
    },
    /// Large values, as of `tick`.
    Patches {
        slot: u32,
        tick: Tick,
        patches: Patches,
    },
}

/// State that an event must find in place. No snapshot builds on it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Keyframe {
    pub slot: u32,
    pub tick: Tick,
    /// With whether the object is at rest.
    pub lanes: Option<(Vec<i32>, bool)>,
    pub teleport: Option<Tick>,
    /// By index in the layout.
    pub values: Vec<(u32, Vec<u8>)>,
}

impl Keyframe {
    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let values: usize = self.values.iter().map(|(_, bytes)| 2 + bytes.len()).sum();
        8 + 3 * self.lanes.as_ref().map_or(0, |(lanes, _)| lanes.len()) + values
    }
}

/// What the server has changed in an object that the receiver simulates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub slot: u32,
    /// The object's grant from now on.
    pub grant: u32,
    pub tick: Tick,
    /// By index among the layout's lane fields, and among its values.
    pub lanes: Vec<(u32, Vec<i32>)>,
    pub values: Vec<(u32, Vec<u8>)>,
    pub teleported: bool,
    /// The large values, which the client adds to the others as they come.
    pub patches: Patches,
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
    pub order: Order,
    pub origin: Origin,
    pub tick: Tick,
    pub state: Vec<u8>,
}

/// The state of an object, from the owner that simulates it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub object: NetId,
    /// Counts the object's changes of owner and the server's writes, so that a report from before
    /// one does not undo it.
    pub grant: u32,
    /// Rises with each report under this grant.
    pub serial: u32,
    pub tick: Tick,
    pub state: Vec<u8>,
}

/// Reliable, from a client.
#[derive(Debug, Serialize, Deserialize)]
pub enum Up {
    Loaded {
        epoch: u32,
    },
    Call(Call),
    Request(NetId),
    Release(NetId),
    Report(Report),
    /// A call follows, so the values reported so far must not wait for their ticks.
    FlushReports,
    /// The client has made the object's node, which holds stock synchronizers.
    HasNode(NetId),
    /// The client has one more [`Transient::OnChannel`] of this channel.
    Received(u8),
    /// A call follows, so nothing that was reported of this object must wait for its tick.
    FlushLanes(NetId),
    /// A report, and the large values that belong to it.
    PatchedReport(Report, Patches),
}

/// Outside the order of the reliable messages, either way.
#[derive(Debug, Serialize, Deserialize)]
pub enum Transient {
    Call {
        call: Call,
        order: Option<u32>,
        moment: Option<Moment>,
    },
    Reports(Vec<Report>),
    /// From the server, and reliable on that transfer channel.
    OnChannel {
        call: Call,
        channel: u8,
        moment: Moment,
    },
    /// From the server.
    Group(super::group::Part),
}

/// When the server made such a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment {
    pub tick: Tick,
    /// How many reliable messages it had sent.
    pub controls: u32,
}

/// Reads a payload that is exactly one message.
pub fn parse<'a, T: Deserialize<'a>>(payload: &'a [u8]) -> Result<T, DecodeError> {
    match postcard::take_from_bytes(payload)? {
        (message, []) => Ok(message),
        _ => Err(DecodeError::TRAILING_BYTES),
    }
}
