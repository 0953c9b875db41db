//! Replicas enter and leave the tree, on either side.

use std::rc::Rc;

use godot::classes::MultiplayerSpawner;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::server::Server;

use super::binding::Changes;
use super::entity::{Phase, Whereabouts, ancestors_and_self};
use super::placement::Placement;
use super::{Entity, World};
use crate::nodes::TandemReplica;

impl World {
    /// The entity of a replica's parent, which need not be in the tree yet. `None` if the node has
    /// another replica.
    pub(super) fn adopt(&self, node: &Gd<Node>, replica: &Gd<TandemReplica>) -> Option<Rc<Entity>> {
        if let Some(known) = self.entity(node).filter(|known| known.replica.is_instance_valid()) {
            return Some(known).filter(|known| known.replica == *replica);
        }
        // One that returns to the tree has its first values and its home with it.
        let former = replica.bind().former_entity(self).filter(|former| {
            former.key == node.instance_id() && former.phase.get() == Phase::Inert
        });
        let owner = PeerId(replica.bind().get_owner_peer());
        let entity =
            former.unwrap_or_else(|| Rc::new(Entity::new(node.clone(), replica.clone(), owner)));
        self.registry.borrow_mut().insert(&entity);
        replica.clone().bind_mut().attach(self.this.clone(), entity.clone());
        Some(entity)
    }

    pub fn on_replica_entered(&self, replica: &Gd<TandemReplica>) {
        let Some(node) = replica.get_parent() else {
            return;
        };
        let Some(entity) = self.adopt(&node, replica) else {
            return self.complain(
                &node,
                "it has more than one TandemReplica. Keep one, and list all properties there.",
            );
        };
        entity.present.set(true);
        entity.last_state.take();
        match entity.phase.get() {
            Phase::Inert => return self.enrol(&entity),
            Phase::Live => self.on_replica_returned(&entity),
            Phase::Fresh | Phase::Dead => {}
        }
        if self.is_authority() {
            self.rank(&entity);
        }
    }

    /// Gives a server's entity its id, or looks for the server's object behind a client's.
    pub(super) fn enrol(&self, entity: &Rc<Entity>) {
        match self.server(Server::reserve) {
            Some(Some(id)) => {
                self.registry.borrow_mut().assign(entity, id, id.index);
                entity.phase.set(Phase::Fresh);
                self.publisher.borrow_mut().enqueue(entity);
                if entity.present.get() {
                    self.rank(entity);
                }
            }
            Some(None) => {
                self.complain(&entity.node, "it is not replicated, because the world is full.")
            }
            None => self.mirror.borrow_mut().tree_changed = true,
        }
    }

    /// It is back before its absence was published: under another parent, or from a pool.
    fn on_replica_returned(&self, entity: &Rc<Entity>) {
        let left_at = entity.left_at.take();
        if !self.is_authority() {
            return;
        }
        entity.teleported.set(true);
        if let Some(left_at) = left_at.filter(|left_at| {
            Some(left_at.parent) != entity.node.get_parent().map(|it| it.instance_id())
        }) {
            self.follow_new_parent(entity, &left_at.global);
        }
        self.on_replica_renamed(entity);
    }

    /// Its node has a new name or parent.
    pub fn on_replica_renamed(&self, entity: &Rc<Entity>) {
        if self.is_authority() && entity.phase.get() == Phase::Live {
            self.watch.borrow_mut().add(entity);
            self.publisher.borrow_mut().enqueue(entity);
        }
    }

    /// It may be on its way to another parent, so what this means is settled later.
    pub fn on_replica_exited(&self, entity: &Rc<Entity>) {
        entity.present.set(false);
        self.watch.borrow_mut().remove(entity);
        let is_being_freed =
            ancestors_and_self(&entity.node).any(|node| node.is_queued_for_deletion());
        if entity.size_at_exit.get().is_none() && !is_being_freed {
            entity.size_at_exit.set(entity.placement.as_ref().map(Placement::size));
        }
        if entity.id.get().is_none() {
            entity.phase.set(Phase::Inert);
            self.registry.borrow_mut().remove(entity);
        } else if self.is_authority() {
            self.publisher.borrow_mut().enqueue(entity);
            self.keep_last_state(entity, is_being_freed);
        } else {
            let parent = entity.node.get_parent().map(|parent| parent.instance_id());
            self.mirror.borrow_mut().departed.push((entity.clone(), parent));
        }
        if is_being_freed {
            self.announce_despawn(entity);
        }
    }

    /// The node may be freed before its despawn is published.
    fn keep_last_state(&self, entity: &Entity, is_being_freed: bool) {
        let Some(binding) = entity.binding().filter(|_| entity.node.is_inside_tree()) else {
            return;
        };
        if let Some((spatial, parent)) =
            entity.spatial().zip(entity.node.get_parent()).filter(|_| entity.remote.get())
        {
            entity.left_at.set(Some(Box::new(Whereabouts {
                parent: parent.instance_id(),
                global: spatial.global(),
            })));
        }
        let is_announced = is_being_freed && entity.is_listened_to();
        if !is_announced && self.server(|server| server.clients().next().is_none()) == Some(true) {
            return;
        }
        let mut changes = self.read(entity, &binding, true);
        changes.problems.clear();
        if is_announced {
            self.file(entity, &binding, &mut changes);
            let last = Changes { lanes: changes.lanes.clone(), ..Changes::default() };
            self.commit(entity, &binding, std::mem::replace(&mut changes, last));
        }
        entity.last_state.replace(Some(Box::new(changes)));
    }

    pub fn on_replica_freed(&self, entity: &Rc<Entity>) {
        self.announce_despawn(entity);
        self.publisher.borrow_mut().stock.remove(&entity.key);
        if entity.id.get().is_none() {
            self.forget_home(entity);
            self.registry.borrow_mut().remove(entity);
        } else if self.is_authority() {
            self.publisher.borrow_mut().enqueue(entity);
        }
    }

    /// A node that a stock spawner registers belongs to that spawner.
    pub fn on_configuration(&self, object: &Gd<Object>, configuration: &Variant) {
        let has_replica = |node: Gd<Node>| super::child_of_class::<TandemReplica>(&node).is_some();
        if configuration.try_to::<Gd<MultiplayerSpawner>>().is_ok()
            && object.clone().try_cast().is_ok_and(has_replica)
        {
            self.publisher.borrow_mut().stock.insert(object.instance_id());
        }
    }

    /// Takes an entity's id away, and gives its node back to the game.
    pub(super) fn unbind(&self, entity: &Rc<Entity>) {
        self.watch.borrow_mut().remove(entity);
        self.forget_all_references(entity);
        self.siblings.borrow_mut().forget(entity);
        self.registry.borrow_mut().unassign(entity);
        if entity.phase.get() != Phase::Dead {
            entity.phase.set(Phase::Inert);
            entity.set_remote(false, false);
        }
        entity.binding.take();
        entity.made.take();
        entity.last_state.take();
        entity.reported.take();
        if !entity.present.get() {
            self.registry.borrow_mut().remove(entity);
        }
    }

    pub(super) fn announce_spawn(&self, entity: &Entity) {
        if entity.is_alive() && entity.id.get().is_some() && !entity.announced.replace(true) {
            self.emit("spawned", &[entity.node.to_variant()]);
        }
    }

    pub(super) fn announce_despawn(&self, entity: &Entity) {
        if entity.announced.replace(false) && entity.node.is_instance_valid() {
            self.emit("despawned", &[entity.node.to_variant()]);
        }
    }
}
