//! Replicated nodes that were saved inside another object, and have been moved.
//!
//! A client finds such a node in its copy of that object. Once a client may be without the object,
//! the node has to be spawned from a scene of its own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use tandem_core::server::Server;
use tandem_core::wire::{Kind, Presence};
use tandem_core::{Lineup, NetId};

use crate::world::entity::{Entity, Phase};
use crate::world::side::Core;

/// By the object that each was saved in.
#[derive(Default)]
pub struct Strays(RefCell<BTreeMap<NetId, Lineup<i64, Rc<Entity>>>>);

/// The object that a live node was saved in.
fn home_of(entity: &Entity) -> Option<NetId> {
    let base = entity.published.borrow().home.as_ref()?.place.base;
    if entity.phase.get() == Phase::Live { base } else { None }
}

impl Strays {
    /// For a node that is no longer where its scene has it.
    pub fn add(&self, entity: &Rc<Entity>) {
        if let Some(home) = home_of(entity) {
            self.0.borrow_mut().entry(home).or_default().push(entity.key.to_i64(), entity.clone());
        }
    }

    /// The objects that they were saved in.
    pub fn homes(&self) -> Vec<NetId> {
        self.0.borrow().keys().copied().collect()
    }

    /// Takes out those from `home` that are in the tree, and for which `is_cut_off` holds.
    pub fn take(&self, home: NetId, is_cut_off: impl Fn(&Entity) -> bool) -> Vec<Rc<Entity>> {
        let (Some(mut strays), mut taken) = (self.0.borrow_mut().remove(&home), Vec::new()) else {
            return Vec::new();
        };
        strays.retain(|entity| {
            let is_stray = home_of(entity) == Some(home);
            let is_due = is_stray && entity.present.get() && is_cut_off(entity);
            if is_due {
                taken.push(entity.clone());
            }
            is_stray && !is_due
        });
        if !strays.is_empty() {
            self.0.borrow_mut().insert(home, strays);
        }
        taken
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
