//! Between servers and AIs. A frame is a [`Header`] and then [`Note`]s.

use serde::{Deserialize, Serialize};

use super::Fields;
use crate::bus::Subject;
use crate::schema::{ClassId, FieldId};
use crate::{ClientId, ObjectId, ProcessId, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Server,
    Ai,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Header {
    pub version: u8,
    pub from: ProcessId,
    /// Counts the publisher's frames, on all subjects. Heartbeats and catching up have 0.
    pub serial: u64,
    /// Its fingerprint.
    pub schema: u32,
    pub role: Role,
    /// Changes when the publisher's frames may have been lost. What comes before it keeps its layout
    /// in every version, so that each can tell another's.
    pub link: u32,
}

impl Header {
    pub fn frame(&self, body: &[u8]) -> Vec<u8> {
        let mut frame = Vec::with_capacity(32 + body.len());
        super::write(self, &mut frame);
        frame.extend_from_slice(body);
        frame
    }
}

/// The blocks of ids that an AI has claimed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence {
    pub block: u32,
    /// It can no longer give the block up.
    pub committed: bool,
    pub database_block: u32,
}

/// Why an AI has a client ejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// The game asked for it.
    Kicked,
    Violation,
    /// Its server was taken for dead. That is no fault of the client's, which may join again.
    LostTouch,
}

/// What a client is told when the bus has failed it.
pub const LOST_TOUCH: &str = "The server lost touch with the world. Please join again.";

/// Follows a client's writes to an object, and comes back behind their echoes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settlement {
    pub client: ClientId,
    pub id: ObjectId,
    pub through: u64,
}

/// All that a server needs to know of an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State<'a> {
    pub id: ObjectId,
    pub class: ClassId,
    /// When its AI made or loaded it, in microseconds. Of two with one id, the later counts.
    pub born: u64,
    pub version: u64,
    pub home: Scope,
    pub owner: Option<ClientId>,
    #[serde(borrow)]
    pub fields: Fields<'a>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Note<'a> {
    Alive(Presence),
    Gone,

    // From an AI to the object's scopes.
    Update {
        id: ObjectId,
        version: u64,
        field: FieldId,
        sender: Option<ClientId>,
        args: &'a [u8],
    },
    /// The object is new, has moved or has another owner. Goes to its former scopes too.
    Changed(State<'a>),
    Deleted {
        id: ObjectId,
        born: u64,
    },

    // From an AI to one server.
    /// For each scope of a query: all its objects, then `Answered`.
    Answer {
        query: u32,
        state: State<'a>,
    },
    Answered {
        query: u32,
        scope: Scope,
        count: u32,
    },
    Digests(Vec<(Scope, u32)>),
    Direct {
        client: ClientId,
        id: ObjectId,
        field: FieldId,
        args: &'a [u8],
    },
    Authenticate(ClientId),
    Eject {
        client: ClientId,
        cause: Cause,
        detail: &'a str,
    },
    /// Asks for `Absent`.
    RollCall(Vec<ClientId>),

    // To AIs.
    /// `as_owner`: the field needs its sender to be the owner. An AI's request has no sender.
    Request {
        id: ObjectId,
        field: FieldId,
        sender: Option<ClientId>,
        as_owner: bool,
        args: &'a [u8],
    },
    Query {
        query: u32,
        scopes: Vec<Scope>,
    },
    /// Asks for `Digests`.
    Audit(Vec<Scope>),
    Left(ClientId),
    Absent(Vec<ClientId>),

    // A client's question, to the object's AI, and the answer, to its server.
    Settle(Settlement),
    Settled(Settlement),

    /// Between any two, outside the numbered frames.
    CatchUp(CatchUp<'a>),

    /// To the AIs that have a global or persistent id: so has the sender. They hear of its `Deleted` too.
    Claim {
        id: ObjectId,
        born: u64,
    },
}

/// How a repository gets the frames that it missed of another's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CatchUp<'a> {
    /// Asks for a page of the frames that followed `after`. The answers repeat `ask`.
    Ask {
        ask: u32,
        after: u64,
    },
    Frame {
        ask: u32,
        serial: u64,
        subject: Subject,
        age_msec: u64,
        body: &'a [u8],
    },
    /// Ends a page, which went up to the frame `through`.
    End {
        ask: u32,
        through: u64,
        rest: Rest,
    },
}

/// What follows a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rest {
    Nothing,
    More,
    /// Nothing, and the page is empty, because its first frame is no longer kept.
    Lost,
}

/// Sums up the ids, births and versions of objects, in any order.
pub fn digest(objects: impl Iterator<Item = (ObjectId, u64, u64)>) -> u32 {
    let mix = |value: u64| (value ^ value >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let each =
        objects.map(|(id, born, version)| mix(mix(mix(born ^ u64::from(id.0)) ^ version)) >> 32);
    each.fold(0, |sum, one| sum.wrapping_add(one as u32))
}
