//! On the server: the nodes that every peer has with its level, as they leave the tree and return.

use ahash::AHashMap;
use godot::prelude::*;
use tandem_core::wire::{Place, Presence};

use super::entity::{Phase, ancestors_and_self};
use super::places::join;
use super::{Entity, World};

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
    roots: ahash::AHashSet<InstanceId>,
}

fn in_tree(node: InstanceId) -> Option<Gd<Node>> {
    Gd::<Node>::try_from_instance_id(node).ok().filter(|node| node.is_inside_tree())
}

impl Home {
    pub fn parent_node(&self) -> Option<Gd<Node>> {
        in_tree(self.parent)
    }
}

impl World {
    /// A published node has left the tree. If its parent or its whole level went too, clients lose
    /// it with that.
    pub(super) fn leave_home(&self, entity: &Entity) {
        let home = entity.published.borrow().home.clone();
        let Some(home) = home.filter(|home| home.parent_node().and(in_tree(home.level)).is_some())
        else {
            return;
        };
        let may_return = entity.is_alive()
            && entity.phase.get() != Phase::Dead
            && !entity.node.is_queued_for_deletion();
        let presence = if may_return { Presence::TakenOut } else { Presence::Freed };
        self.server(|server| server.set_presence(&home.place, presence));
        let levels = &mut self.publisher.borrow_mut().levels;
        if may_return {
            levels.taken_out.insert(home.place.clone(), entity.key);
        }
        if home.place.base.is_none() {
            levels.roots.insert(home.level);
            levels.removed.insert(home.place, home.level);
        }
    }

    /// A node has been freed, perhaps while it was out of the tree.
    pub(super) fn forget_home(&self, entity: &Entity) {
        let Some(Home { place, .. }) = entity.published.borrow().home.clone() else {
            return;
        };
        let taken_out = &mut self.publisher.borrow_mut().levels.taken_out;
        if taken_out.get(&place) == Some(&entity.key) {
            taken_out.remove(&place);
            self.server(|server| server.set_presence(&place, Presence::Freed));
        }
    }

    /// A node that every peer has is about to be published at `address`, for the first time or again.
    /// Returns the parent and name under which clients have it, if that is another.
    pub(super) fn come_home(
        &self,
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
            self.place_of(&parent)
        };
        let place = join(&above, &name);
        {
            let levels = &mut self.publisher.borrow_mut().levels;
            known.inspect(|known| _ = levels.taken_out.remove(&known.place));
            let is_another =
                levels.taken_out.remove(&place).is_some_and(|other| other != entity.key);
            levels.removed.remove(&place);
            self.server(|server| {
                if is_another {
                    server.set_presence(&place, Presence::Freed);
                }
                server.set_presence(&place, Presence::InTree);
            });
        }
        entity.published.borrow_mut().home =
            Some(Home { parent: parent.instance_id(), name: name.clone(), level, place });
        Some((above, name)).filter(|(above, name)| (above, name.as_str()) != address)
    }

    /// For a change from the scene `old`: returns what is gone outside it, as in an autoload.
    pub(super) fn keep_removed_outside(&self, old: Option<&Gd<Node>>) -> ahash::AHashSet<Place> {
        let levels = &mut self.publisher.borrow_mut().levels;
        levels.roots.retain(|&level| {
            Gd::<Node>::try_from_instance_id(level)
                .is_ok_and(|level| ancestors_and_self(&level).all(|node| Some(&node) != old))
        });
        levels.forget_others();
        levels.removed.keys().cloned().collect()
    }

    pub(super) fn forget_unloaded_levels(&self) {
        let unloaded = {
            let levels = &mut self.publisher.borrow_mut().levels;
            if levels.roots.extract_if(|&level| in_tree(level).is_none()).count() == 0 {
                return;
            }
            levels.forget_others()
        };
        self.server(|server| {
            unloaded.iter().for_each(|place| server.set_presence(place, Presence::InTree))
        });
    }
}

impl Levels {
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
