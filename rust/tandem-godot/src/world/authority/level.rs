//! The nodes that every peer has with its level, as they leave the tree and return.

use ahash::{AHashMap, AHashSet};
use godot::prelude::*;
use tandem_core::server::Server;
use tandem_core::wire::{Place, Presence};

use crate::engine::ancestors_and_self;
use crate::world::branch::{Branch, find_node, join};
use crate::world::entity::{Entity, Phase};

/// Where a client that has just loaded the level finds a node.
#[derive(Clone)]
pub struct Home {
    pub parent: InstanceId,
    pub name: String,
    /// The root of the scene that it is part of.
    pub level: InstanceId,
    /// The same as clients were last told it.
    pub place: Place,
}

#[derive(Default)]
pub struct Levels {
    /// The nodes that are gone, by the root of their level. The core keeps those inside an object.
    removed: AHashMap<Place, InstanceId>,
    /// Those that may return.
    taken_out: AHashMap<Place, InstanceId>,
    /// The levels in `removed`.
    roots: AHashSet<InstanceId>,
}

fn in_tree(node: InstanceId) -> Option<Gd<Node>> {
    find_node(node).filter(|node| node.is_inside_tree())
}

impl Home {
    pub fn parent_node(&self) -> Option<Gd<Node>> {
        in_tree(self.parent)
    }
}

impl Levels {
    /// A published node has left the tree. If its parent or its whole level went too, clients lose
    /// it with that.
    pub fn leave(&mut self, server: &mut Server, entity: &Entity) {
        let home = entity.published.borrow().home.clone();
        let Some(home) = home.filter(|home| home.parent_node().and(in_tree(home.level)).is_some())
        else {
            return;
        };
        let may_return = entity.is_alive()
            && entity.phase.get() != Phase::Dead
            && !entity.node.is_queued_for_deletion();
        let presence = if may_return { Presence::TakenOut } else { Presence::Freed };
        server.set_presence(&home.place, presence);
        if may_return {
            self.taken_out.insert(home.place.clone(), entity.key);
        }
        if home.place.base.is_none() {
            self.roots.insert(home.level);
            self.removed.insert(home.place, home.level);
        }
    }

    /// A node has been freed, perhaps while it was out of the tree.
    pub fn forget(&mut self, server: &mut Server, entity: &Entity) {
        let Some(Home { place, .. }) = entity.published.borrow().home.clone() else {
            return;
        };
        if self.taken_out.get(&place) == Some(&entity.key) {
            self.taken_out.remove(&place);
            server.set_presence(&place, Presence::Freed);
        }
    }

    /// A node that every peer has is about to be published at `address`, for the first time or again.
    /// Returns the parent and name under which clients have it, if that is another.
    pub fn come_home(
        &mut self,
        server: &mut Server,
        branch: &Branch,
        entity: &Entity,
        address: (&Place, &str),
    ) -> Option<(Place, String)> {
        let known = entity.published.borrow().home.clone();
        let (parent, name, level) =
            match known.as_ref().and_then(|home| Some((home.parent_node()?, home))) {
                Some((parent, home)) => (parent, home.name.clone(), home.level),
                None => {
                    let parent = entity.node.get_parent()?;
                    (
                        parent.clone(),
                        address.1.into(),
                        entity.node.get_owner().unwrap_or(parent).instance_id(),
                    )
                }
            };
        let above = if Some(&parent) == entity.node.get_parent().as_ref() {
            address.0.clone()
        } else {
            branch.place_of(&parent)
        };
        let place = join(&above, &name);
        if let Some(known) = known {
            self.taken_out.remove(&known.place);
        }
        if self.taken_out.remove(&place).is_some_and(|other| other != entity.key) {
            server.set_presence(&place, Presence::Freed);
        }
        self.removed.remove(&place);
        server.set_presence(&place, Presence::InTree);
        entity.published.borrow_mut().home =
            Some(Home { parent: parent.instance_id(), name: name.clone(), level, place });
        Some((above, name)).filter(|(above, name)| (above, name.as_str()) != address)
    }

    /// For a change from the scene `old`: returns what is gone outside it, as in an autoload.
    pub fn keep_removed_outside(&mut self, old: Option<&Gd<Node>>) -> AHashSet<Place> {
        self.roots.retain(|&level| {
            Gd::<Node>::try_from_instance_id(level)
                .is_ok_and(|level| ancestors_and_self(&level).all(|node| Some(&node) != old))
        });
        self.forget_others();
        self.removed.keys().cloned().collect()
    }

    pub fn forget_unloaded(&mut self, server: &mut Server) {
        if self.roots.extract_if(|&level| in_tree(level).is_none()).count() > 0 {
            for place in self.forget_others() {
                server.set_presence(&place, Presence::InTree);
            }
        }
    }

    /// Drops and returns the places that are in none of `roots`.
    fn forget_others(&mut self) -> Vec<Place> {
        let others: Vec<_> = self
            .removed
            .extract_if(|_, level| !self.roots.contains(level))
            .map(|(place, _)| place)
            .collect();
        others.iter().for_each(|place| _ = self.taken_out.remove(place));
        others
    }
}
