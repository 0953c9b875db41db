//! Replicas enter and leave the tree, on either side.

use std::rc::Rc;

use godot::classes::MultiplayerSpawner;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::server::Server;

use super::entity::{Phase, ancestors_and_self};
use super::{Entity, World};
use crate::nodes::TandemReplica;

impl World {
    /// The entity of a replica's parent, which need not be in the tree yet. `None` if the node has
    /// another replica.
    pub(super) fn adopt(&self, node: &Gd<Node>, replica: &Gd<TandemReplica>) -> Option<Rc<Entity>> {
        if let Some(known) = self.entity(node).filter(|known| known.replica.is_instance_valid()) {
            return Some(known).filter(|known| known.replica == *replica);
        }
        let entity = Rc::new(Entity::new(
            node.clone(),
            replica.clone(),
            PeerId(replica.bind().get_owner_peer()),
        ));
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
        match entity.phase.get() {
            Phase::Inert => self.enrol(&entity),
            Phase::Live => self.on_replica_renamed(&entity),
            Phase::Fresh | Phase::Dead => {}
        }
    }

    /// Gives a server's entity its id, or looks for the server's object behind a client's.
    pub(super) fn enrol(&self, entity: &Rc<Entity>) {
        match self.server(Server::reserve) {
            Some(Some(id)) => {
                self.registry.borrow_mut().assign(entity, id, id.index);
                entity.phase.set(Phase::Fresh);
                self.publisher.borrow_mut().fresh.push(entity.clone());
            }
            Some(None) => {
                self.complain(&entity.node, "it is not replicated, because the world is full.")
            }
            None => self.mirror.borrow_mut().tree_changed = true,
        }
    }

    /// Its node has a new name or parent.
    pub fn on_replica_renamed(&self, entity: &Rc<Entity>) {
        if self.is_authority() && entity.phase.get() == Phase::Live {
            self.watch.borrow_mut().add(entity);
            self.publisher.borrow_mut().moved.push(entity.clone());
        }
    }

    /// It may be on its way to another parent, so what this means is settled later.
    pub fn on_replica_exited(&self, entity: &Rc<Entity>) {
        entity.present.set(false);
        self.watch.borrow_mut().remove(entity);
        if entity.id.get().is_none() {
            entity.phase.set(Phase::Inert);
            self.registry.borrow_mut().remove(entity);
        } else if self.is_authority() {
            self.publisher.borrow_mut().departed.push(entity.clone());
        } else {
            let parent = entity.node.get_parent().map(|parent| parent.instance_id());
            self.mirror.borrow_mut().departed.push((entity.clone(), parent));
        }
        if ancestors_and_self(&entity.node).any(|node| node.is_queued_for_deletion()) {
            self.announce_despawn(entity);
        }
    }

    pub fn on_replica_freed(&self, entity: &Rc<Entity>) {
        self.announce_despawn(entity);
        self.publisher.borrow_mut().stock.remove(&entity.key);
        self.publisher.borrow_mut().taken_out.remove(&entity.key);
        if entity.id.get().is_none() {
            self.registry.borrow_mut().remove(entity);
        } else if self.is_authority() {
            self.publisher.borrow_mut().departed.push(entity.clone());
        }
    }

    /// A node that a stock spawner registers belongs to that spawner.
    pub fn on_configuration(&self, object: &Gd<Object>, configuration: &Variant, added: bool) {
        let has_replica = |node: Gd<Node>| super::child_of_class::<TandemReplica>(&node).is_some();
        if added
            && configuration.try_to::<Gd<MultiplayerSpawner>>().is_ok()
            && object.clone().try_cast().is_ok_and(has_replica)
        {
            self.publisher.borrow_mut().stock.insert(object.instance_id());
        }
    }

    /// Takes an entity's id away, and gives its node back to the game.
    pub(super) fn unbind(&self, entity: &Rc<Entity>) {
        self.watch.borrow_mut().remove(entity);
        self.registry.borrow_mut().unassign(entity);
        if entity.phase.get() != Phase::Dead {
            entity.phase.set(Phase::Inert);
            entity.set_remote(false, false);
        }
        entity.binding.take();
        entity.made.take();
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
