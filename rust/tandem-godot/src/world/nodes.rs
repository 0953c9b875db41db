//! What the world knows of Tandem's nodes, and what they tell it.

use std::rc::Rc;

use godot::classes::{MultiplayerSpawner, MultiplayerSynchronizer};
use godot::prelude::*;
use tandem_core::PeerId;

use super::entity::Phase;
use super::state::describe::Settings;
use super::state::slot::Announcement;
use super::{Authority, Entity, PeerVisibility, Predictor, World};
use crate::engine::ancestors_and_self;
use crate::engine::placement::Placement;

pub type Replica = DynGd<Node, dyn ReplicaNode>;

pub trait ReplicaNode {
    /// What is replicated, and how.
    fn settings(&self) -> Settings;
    fn rules(&self) -> Rules<'_>;
    /// Its entity in the world that it was last in.
    fn entity(&self) -> Option<Rc<Entity>>;
    fn attach(&mut self, entity: Rc<Entity>);
}

/// The settings of a replica that may change at any time.
pub struct Rules<'a> {
    pub auto_spawn: bool,
    pub freeze_remote: bool,
    pub always_relevant: bool,
    pub predicts_nearby: bool,
    pub priority: f32,
    pub owner: PeerId,
    pub visibility: &'a PeerVisibility,
    pub ownership_filter: &'a Callable,
    pub owner_only_rpcs: &'a PackedStringArray,
}

pub trait InputNode {
    fn settings(&self) -> InputSettings;
}

pub struct InputSettings {
    pub events: PackedStringArray,
    pub quantize: VarDictionary,
    pub visible_to_others: bool,
}

pub trait PredictorNode {
    fn settings(&self) -> PredictorSettings;
}

pub struct PredictorSettings {
    pub properties: PackedStringArray,
    pub visuals: Array<NodePath>,
    pub input_node: NodePath,
}

/// Gives the players their nodes. Each of these can run scripts.
pub trait Spawner {
    fn key(&self) -> InstanceId;
    /// `peers` are all that are connected.
    fn update(&self, authority: &Authority, peers: &[PeerId]);
    /// A player is back under another id.
    fn rename_player(&self, authority: &Authority, old: PeerId, new: PeerId);
    /// This peer is becoming a client, so its own player is the server's to make.
    fn clear(&self, authority: &Authority);
}

pub fn replica_of(node: &Gd<Node>) -> Option<Replica> {
    // A cast that fails is far dearer than this question.
    node.get_children()
        .iter_shared()
        .filter(|child| child.is_class("TandemReplica"))
        .find_map(|it| it.try_dynify().ok())
}

impl World {
    pub fn on_replica_entered(&self, replica: Replica) {
        let Some(node) = replica.get_parent() else {
            return;
        };
        let Some(entity) = self.shared.registry.adopt(&node, replica) else {
            let problem =
                "it has more than one TandemReplica. Keep one, and list all properties there.";
            return self.shared.registry.complaints.complain(&node, problem);
        };
        entity.present.set(true);
        entity.last_state.take();
        self.update_prediction(&entity);
        self.side().on_replica_entered(&entity);
    }

    pub fn on_replica_exited(&self, entity: &Rc<Entity>) {
        entity.present.set(false);
        self.update_prediction(entity);
        let is_being_freed =
            ancestors_and_self(&entity.node).any(|node| node.is_queued_for_deletion());
        if entity.size_at_exit.get().is_none() && !is_being_freed {
            entity.size_at_exit.set(entity.placement.as_ref().map(Placement::size));
        }
        if entity.id.get().is_some() {
            self.side().on_replica_exited(entity, is_being_freed);
        } else {
            entity.phase.set(Phase::Inert);
            self.shared.registry.remove(entity);
        }
        if is_being_freed {
            self.shared.signals.despawned(entity);
        }
    }

    pub fn on_replica_freed(&self, entity: &Rc<Entity>) {
        self.shared.signals.despawned(entity);
        self.shared.registry.set_stock(entity.key, false);
        if let Some(authority) = self.authority() {
            authority.publisher.on_freed(entity);
        }
        if entity.id.get().is_none() {
            self.shared.registry.remove(entity);
        }
    }

    /// Follows the replica's `prediction`.
    pub fn update_prediction(&self, entity: &Rc<Entity>) {
        self.shared.predictions.nearby.update(entity);
    }

    pub fn announce_change(&self, entity: &Entity, property: &str) {
        for slot in entity.binding().iter().flat_map(|binding| &binding.slots) {
            if slot.name == property {
                slot.announcement.update(Announcement::renewed);
            }
        }
        if let Some(authority) = self.authority() {
            authority.recorder.touch(entity);
        }
    }

    pub fn teleport(&self, entity: &Entity) {
        if let Some(authority) = self.authority() {
            authority.recorder.touch(entity);
        }
        self.shared.hitboxes.forget(entity.key);
        self.shared.predictions.teleport(entity);
    }

    /// Replaces the node's predictor, or removes it.
    pub fn set_predictor(&self, node: InstanceId, predictor: Option<Predictor>) {
        let is_added = predictor.is_some();
        let is_removed = self.shared.predictions.replace(node, predictor);
        if let Some(entity) = self.shared.registry.of_key(node)
            && (is_added || (is_removed && entity.present.get()))
        {
            self.side().update_authority(&entity);
        }
    }

    /// Just before the engine starts a stock synchronizer, whose root is `root`.
    pub fn add_synchronizer(&self, root: &Gd<Object>, synchronizer: &Gd<MultiplayerSynchronizer>) {
        if let Some(gate) = self.shared.stock_spawners.gate_of(root.instance_id()) {
            gate.count(synchronizer, true);
        }
        if let Some(entity) = self.shared.synchronizers.add(synchronizer) {
            self.side().announce_synchronizers(&entity);
        }
    }

    pub fn remove_synchronizer(
        &self,
        root: &Gd<Object>,
        synchronizer: &Gd<MultiplayerSynchronizer>,
    ) {
        if let Some(gate) = self.shared.stock_spawners.gate_of(root.instance_id()) {
            gate.count(synchronizer, false);
        }
        self.shared.synchronizers.remove(synchronizer);
    }

    /// It has entered the tree.
    pub fn add_stock_spawner(&self, spawner: &Gd<MultiplayerSpawner>) {
        let Some((object, _)) = self.shared.synchronizers.object_around(&spawner.clone().upcast())
        else {
            return;
        };
        self.shared.stock_spawners.add(spawner, object);
        if let Some(entity) = self.shared.registry.of_key(object) {
            self.side().announce_synchronizers(&entity);
        }
    }

    /// A node that a stock spawner registers belongs to that spawner.
    pub fn add_stock_node(&self, node: Gd<Node>, spawner: Gd<MultiplayerSpawner>) {
        if replica_of(&node).is_some() {
            self.shared.registry.set_stock(node.instance_id(), true);
        }
        self.shared.stock_spawners.add_node(node, spawner);
    }
}
