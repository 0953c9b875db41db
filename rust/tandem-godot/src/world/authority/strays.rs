//! Replicated nodes that were saved inside another object, and have been moved.
//!
//! A client finds such a node in its copy of that object. Once a client may be without the object,
//! the node has to be spawned from a scene of its own.

use std::cell::RefCell;
use std::rc::Rc;

use tandem_core::NetId;
use tandem_core::server::Server;
use tandem_core::wire::{Kind, Presence};

use crate::world::entity::{Entity, Phase};
use crate::world::side::Core;

#[derive(Default)]
pub struct Strays(RefCell<Vec<Rc<Entity>>>);

/// The object that a live node was saved in.
fn home_of(entity: &Entity) -> Option<NetId> {
    let base = entity.published.borrow().home.as_ref()?.place.base;
    if entity.phase.get() == Phase::Live { base } else { None }
}

impl Strays {
    /// For a node that is no longer where its scene has it.
    pub fn add(&self, entity: &Rc<Entity>) {
        let all = &mut self.0.borrow_mut();
        all.retain(|other| !Rc::ptr_eq(other, entity) && home_of(other).is_some());
        if home_of(entity).is_some() {
            all.push(entity.clone());
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// Takes out those in the tree for which `is_cut_off` holds, given the object that each was saved in.
    pub fn take(&self, is_cut_off: impl Fn(&Entity, NetId) -> bool) -> Vec<Rc<Entity>> {
        let is_due = |entity: &mut Rc<Entity>| {
            entity.present.get() && home_of(entity).is_some_and(|home| is_cut_off(entity, home))
        };
        self.0.borrow_mut().extract_if(.., is_due).collect()
    }
}

pub fn has_own_scene(entity: &Entity) -> bool {
    !entity.node.get_scene_file_path().is_empty()
        && entity.replica.get_owner().as_ref() == Some(&entity.node)
}

/// Makes it a spawned object, under the id that it has. The clients that have its node keep that.
pub fn spawn_henceforth(server: &Core<Server>, entity: &Entity) {
    let home = entity.published.borrow_mut().home.take();
    let (Some(id), Some(binding), Some(home)) = (entity.id.get(), entity.binding(), home) else {
        return;
    };
    server.get().set_presence(&home.place, Presence::Freed);
    if !has_own_scene(entity) {
        return entity.caution("it has outlived the object that it was saved in, so clients that join from now on cannot make it. Save it as a scene of its own.");
    }
    let scene = entity.node.get_scene_file_path().to_string();
    let server = &mut *server.get();
    if let Some(kind) = server.register_kind(Kind { scene, layout: (*binding.layout).clone() }) {
        server.make_spawned(id, kind);
        entity.spawned.set(true);
    }
}
