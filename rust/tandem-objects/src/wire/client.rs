//! Between a client and its server, on one reliable, ordered channel.

use serde::{Deserialize, Serialize};

use super::Fields;
use crate::schema::{ClassId, FieldId};
use crate::{Location, ObjectId};

/// One to a packet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToServer<'a> {
    Update {
        id: ObjectId,
        field: FieldId,
        args: &'a [u8],
    },
    /// Opens or changes an interest. `serial` comes back when it is complete.
    SetInterest {
        handle: u32,
        serial: u32,
        parent: u32,
        zones: Vec<u32>,
    },
    RemoveInterest {
        handle: u32,
    },
    FollowGlobal(ObjectId),
    /// The client's own time, in microseconds.
    Ping(u64),
    /// Asks for `Settled`, which goes by way of the object's AI. `through` is the client's own.
    Settle {
        id: ObjectId,
        through: u64,
    },
}

/// Many to a packet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToClient<'a> {
    Update {
        id: ObjectId,
        field: FieldId,
        args: &'a [u8],
    },
    /// Comes again for an object in sight when the client gains or loses it as owner.
    Enter {
        id: ObjectId,
        class: ClassId,
        location: Location,
        owned: bool,
        fields: Fields<'a>,
    },
    Moved {
        id: ObjectId,
        location: Location,
    },
    Leave(ObjectId),
    InterestComplete {
        handle: u32,
        serial: u32,
    },
    /// The ping, and the shared time in microseconds.
    Pong {
        ping: u64,
        time: u64,
    },
    /// An `Update` of the same field as the last one on this connection, in either form. Its id is
    /// that one's plus `step`, wrapping. Most of a crowd's poses go this way, five bytes shorter.
    NextUpdate {
        step: i32,
        args: &'a [u8],
    },
    /// The client's own write to a stored field, in its place among the object's updates.
    Echo {
        id: ObjectId,
        field: FieldId,
        args: &'a [u8],
    },
    /// A write from before the `Settle` that has not been echoed by now never will be.
    Settled {
        id: ObjectId,
        through: u64,
    },
}
