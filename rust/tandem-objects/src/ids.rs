//! The names of objects, places, processes and clients. None needs a central allocator.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Fits a schema's `uint32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId(pub u32);

impl ObjectId {
    /// The game chooses these.
    pub const GLOBAL: Range<u32> = 1..1 << 24;
    /// A database hands these out, from a block of 2^20 at a time.
    pub(crate) const PERSISTENT_BLOCKS: Range<u32> = 16..2048;
    pub(crate) const PERSISTENT_BITS: u32 = 20;
    /// Each AI has one block of 2^18 for its other objects.
    pub(crate) const TRANSIENT_BLOCKS: Range<u32> = 8192..16384;
    pub(crate) const TRANSIENT_BITS: u32 = 18;

    pub fn is_global(self) -> bool {
        Self::GLOBAL.contains(&self.0)
    }

    pub(crate) fn transient_block(self) -> Option<u32> {
        Some(self.0 >> Self::TRANSIENT_BITS).filter(|block| Self::TRANSIENT_BLOCKS.contains(block))
    }
}

/// A block that is not `taken`, chosen at random so that two who cannot see each other differ too.
pub(crate) fn free_block(blocks: Range<u32>, taken: impl Fn(u32) -> bool) -> Option<u32> {
    let first = fastrand::u32(blocks.clone());
    (first..blocks.end).chain(blocks.start..first).find(|&block| !taken(block))
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Location {
    pub parent: u32,
    pub zone: u32,
}

/// One run of a server or an AI repository: 31 random bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessId(pub u32);

/// A server and a serial number, so it is never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClientId(pub u64);

impl ClientId {
    pub(crate) fn new(server: ProcessId, serial: u32) -> Self {
        Self(u64::from(server.0) << 32 | u64::from(serial))
    }

    /// `None` for a number that no server gives out, such as an id cut to 32 bits.
    pub fn from_number(number: i64) -> Option<Self> {
        u64::try_from(number).ok().map(Self).filter(|id| id.server().0 != 0)
    }

    pub fn server(self) -> ProcessId {
        ProcessId((self.0 >> 32) as u32)
    }
}

/// A set of objects that a server can follow. An object is in its home, which is a zone or its own
/// global scope, and in the scope of its owner's server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scope {
    Zone(Location),
    Global(ObjectId),
    Owned(ProcessId),
}

impl Scope {
    pub(crate) fn all(home: Self, owner: Option<ClientId>) -> impl Iterator<Item = Self> + Clone {
        [Some(home), owner.map(|owner| Self::Owned(owner.server()))].into_iter().flatten()
    }

    /// (0, 0) for a global object.
    pub fn location(self) -> Location {
        if let Self::Zone(location) = self { location } else { Location::default() }
    }
}
