//! The numbers that name peers, objects and moments.

use serde::{Deserialize, Serialize};

/// Godot's id for a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PeerId(pub i32);

impl PeerId {
    pub const SERVER: Self = Self(1);
}

/// A physics step of the server, counted from 1. Tick 0 is "before anything".
///
/// At 60 ticks a second the count lasts for over two years.
pub type Tick = u32;

/// Names a replicated object on every peer. A server never gives the same id out twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NetId {
    pub index: u32,
    /// Counts the objects that have had this index, from 1.
    pub generation: u32,
}

impl NetId {
    /// The most objects that can exist at once.
    pub const MAX_OBJECTS: u32 = 1 << Self::INDEX_BITS;
    const INDEX_BITS: u32 = 20;

    /// The number that scripts see; never 0.
    pub fn to_number(self) -> i64 {
        i64::from(self.generation) << Self::INDEX_BITS | i64::from(self.index)
    }

    pub fn from_number(number: i64) -> Option<Self> {
        let generation = u32::try_from(number >> Self::INDEX_BITS).ok()?;
        let index = (number & i64::from(Self::MAX_OBJECTS - 1)) as u32;
        (generation > 0).then_some(Self { index, generation })
    }
}
