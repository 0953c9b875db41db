//! Which AI answers for a global id that several have.
//!
//! Servers show the latest object, so only that one takes requests. The others stand by, and take
//! over when it goes.

use ahash::AHashMap;

use crate::{ObjectId, ProcessId};

/// For each global object of this AI, the other AIs that have a later one.
#[derive(Default)]
pub struct Claims(AHashMap<ObjectId, Vec<ProcessId>>);

impl Claims {
    pub fn add(&mut self, id: ObjectId) {
        self.0.insert(id, Vec::new());
    }

    pub fn remove(&mut self, id: ObjectId) {
        self.0.remove(&id);
    }

    pub fn ids(&self) -> Vec<ObjectId> {
        self.0.keys().copied().collect()
    }

    pub fn stands_by(&self, id: ObjectId) -> bool {
        self.0.get(&id).is_some_and(|later| !later.is_empty())
    }

    /// True if that is news.
    pub fn give_way(&mut self, id: ObjectId, ai: ProcessId) -> bool {
        let Some(later) = self.0.get_mut(&id).filter(|later| !later.contains(&ai)) else {
            return false;
        };
        later.push(ai);
        true
    }

    pub fn release(&mut self, id: ObjectId, ai: ProcessId) {
        self.0.entry(id).and_modify(|later| later.retain(|&other| other != ai));
    }

    pub fn release_all(&mut self, ai: ProcessId) {
        self.0.values_mut().for_each(|later| later.retain(|&other| other != ai));
    }
}
