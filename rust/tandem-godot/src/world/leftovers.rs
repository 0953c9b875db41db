//! A game is its own server until it joins. What it spawned then gives way to the real server's world.

use std::rc::Rc;

use tandem_core::Tick;

use super::entity::Phase;
use super::{Entity, World};

/// How long the server has to take a node over. Nothing marks the end of a client's first objects.
/// One that comes later is merely made anew.
const GRACE_SECONDS: f32 = 2.0;

#[derive(Default)]
pub struct Leftovers {
    pub entities: Vec<Rc<Entity>>,
    /// The first of the server's ticks that this client heard of.
    since: Option<Tick>,
}

impl World {
    pub(super) fn free_leftovers(&self) {
        if self.mirror.borrow().leftovers.entities.is_empty() {
            return;
        }
        let clock = self.client(|client| Some((client.complete_tick(), client.timing()?)));
        let Some((now, timing)) = clock.flatten().filter(|(now, _)| *now > 0) else {
            return;
        };
        let due = {
            let leftovers = &mut self.mirror.borrow_mut().leftovers;
            if now - *leftovers.since.get_or_insert(now) < timing.ticks(GRACE_SECONDS) {
                return;
            }
            std::mem::take(&mut leftovers.entities)
        };
        let era = self.era.get();
        for entity in due.iter().take_while(|_| self.era.get() == era) {
            if entity.present.get() && entity.phase.get() == Phase::Inert && self.is_spare(entity) {
                self.free_node(entity);
            }
        }
    }

    /// Whether it was spawned, and holds none of the server's objects.
    fn is_spare(&self, entity: &Entity) -> bool {
        let is_bound = |inner: &Rc<Entity>| inner.id.get().is_some();
        (entity.spawned.get() || self.is_spawned(entity))
            && !self.family(&entity.node).iter().any(is_bound)
    }
}
