//! Which AI answers for a global or persistent id that several have.
//!
//! Servers show the latest object, so only that one takes requests. The others stand by, and take
//! over when it goes.

use ahash::AHashMap;

use crate::{ObjectId, ProcessId};

#[derive(Default)]
pub struct Claims {
    /// For an object of this AI, the other AIs that have a later one.
    later: AHashMap<ObjectId, Vec<ProcessId>>,
    unreported: Vec<ObjectId>,
}

impl Claims {
    pub fn stands_by(&self, id: ObjectId) -> bool {
        self.later.get(&id).is_some_and(|later| !later.is_empty())
    }

    pub fn give_way(&mut self, id: ObjectId, ai: ProcessId) {
        let later = self.later.entry(id).or_default();
        if !later.contains(&ai) {
            later.push(ai);
            self.unreported.push(id);
        }
    }

    /// The objects that have begun to stand by, and still do. A quick handover is not among them.
    pub fn take_conflicts(&mut self) -> Vec<ObjectId> {
        let mut ids = std::mem::take(&mut self.unreported);
        ids.retain(|&id| self.stands_by(id));
        ids
    }

    /// The other AI no longer has the object.
    pub fn release(&mut self, id: ObjectId, ai: ProcessId) {
        if let Some(later) = self.later.get_mut(&id) {
            later.retain(|&other| other != ai);
        }
    }

    pub fn release_all(&mut self, ai: ProcessId) {
        self.later.values_mut().for_each(|later| later.retain(|&other| other != ai));
    }

    /// This AI no longer has the object.
    pub fn remove(&mut self, id: ObjectId) {
        self.later.remove(&id);
    }
}
