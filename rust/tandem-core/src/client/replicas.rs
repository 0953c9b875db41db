//! All of a client's objects.
//!
//! Packets name an object by its slot, which the server may use again while the game still shows
//! the old object. So each has an index of its own, for as long as either needs it.

use std::ops::{Index, IndexMut};

use ahash::AHashMap;
use fixedbitset::FixedBitSet;

use super::Replica;
use crate::NetId;

#[derive(Default)]
pub(super) struct Replicas {
    pub all: Vec<Replica>,
    /// By slot. A despawned object stays until its slot is used again, for packets on their way.
    pub indices: Vec<u32>,
    free: Vec<u32>,
    /// The objects as the server last said, and as the game has them.
    pub live: AHashMap<NetId, u32>,
    pub shown: AHashMap<NetId, u32>,
    /// Those that may look different in the next frame.
    pub changing: FixedBitSet,
    /// Empty, for its memory.
    pub spare_order: Vec<u32>,
}

impl Index<u32> for Replicas {
    type Output = Replica;

    #[inline]
    fn index(&self, index: u32) -> &Replica {
        &self.all[index as usize]
    }
}

impl IndexMut<u32> for Replicas {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut Replica {
        &mut self.all[index as usize]
    }
}

impl Replicas {
    #[inline]
    pub fn in_slot(&self, slot: u32) -> Option<&Replica> {
        Some(&self[*self.indices.get(slot as usize)?])
    }

    /// The indices of those that are changing.
    pub fn take_order(&mut self) -> Vec<u32> {
        let mut order = std::mem::take(&mut self.spare_order);
        order.extend(self.changing.ones().map(|index| index as u32));
        order
    }

    /// Whether a spawn may use the slot.
    pub fn is_free(&self, slot: u32) -> bool {
        self.in_slot(slot).map_or(slot as usize == self.indices.len(), |old| !old.live)
    }

    /// Its slot must be free. Returns its index.
    pub fn insert(&mut self, mut replica: Replica) -> u32 {
        let old = self.in_slot(replica.slot).filter(|old| old.is_gone()).map(|old| old.index);
        let index = old.or_else(|| self.free.pop()).unwrap_or(self.all.len() as u32);
        replica.index = index;
        self.live.insert(replica.id, index);
        match self.indices.get_mut(replica.slot as usize) {
            Some(entry) => *entry = index,
            None => self.indices.push(index),
        }
        match self.all.get_mut(index as usize) {
            Some(old) => *old = replica,
            None => self.all.push(replica),
        }
        self.changing.grow(self.all.len());
        index
    }

    /// The game has been told of the despawn.
    pub fn remove(&mut self, index: u32) {
        let replica = &mut self.all[index as usize];
        replica.is_shown = false;
        self.shown.remove(&replica.id);
        if self.indices[replica.slot as usize] != index {
            self.free.push(index);
        }
    }
}
