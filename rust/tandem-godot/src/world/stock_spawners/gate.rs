//! Decides which peers the engine spawns a node on.
//!
//! The engine asks the node's synchronizers, and spawns a node that has none on everyone. So such a
//! node is given a *blocker*, which no peer can see. A synchronizer that has a say is also named in
//! the spawn, where the receiver would miss it. So the blocker gives up its authority for the moment
//! in which a peer is let through.

use std::cell::{Cell, RefCell};

use godot::classes::node::InternalMode;
use godot::classes::{MultiplayerSpawner, MultiplayerSynchronizer, SceneMultiplayer};
use godot::prelude::*;
use tandem_core::PeerId;

/// The authority of a synchronizer that the engine is to pass over.
const NOBODY: i32 = -1;
/// The name of a spawner's internal child. Only a synchronizer inside the tree can make the engine
/// ask again, and the blocker stays outside, where no `set_multiplayer_authority()` reaches it.
const TRIGGER: &str = "TandemTrigger";

pub struct Gate {
    pub node: Gd<Node>,
    pub spawner: Gd<MultiplayerSpawner>,
    /// The node of the object that the spawner is in.
    pub object: InstanceId,
    /// False until the node is ready, and those around it have been spawned.
    pub is_released: Cell<bool>,
    is_closed: Cell<bool>,
    api: Gd<SceneMultiplayer>,
    authority: i32,
    blocker: Gd<MultiplayerSynchronizer>,
    /// The node's own synchronizers that have a say. Their filters do the blocker's work.
    deciders: RefCell<Vec<InstanceId>>,
}

pub fn is_trigger(synchronizer: &Gd<MultiplayerSynchronizer>) -> bool {
    synchronizer.get_multiplayer_authority() == NOBODY
}

impl Gate {
    pub fn new(
        mut api: Gd<SceneMultiplayer>,
        node: Gd<Node>,
        spawner: Gd<MultiplayerSpawner>,
        object: InstanceId,
    ) -> Self {
        let (mut blocker, authority) =
            (MultiplayerSynchronizer::new_alloc(), spawner.get_multiplayer_authority());
        blocker.set_visibility_public(false);
        blocker.set_multiplayer_authority(authority);
        api.object_configuration_add(&node, &blocker.to_variant());
        let (is_released, is_closed, deciders) = Default::default();
        Self { node, spawner, object, is_released, is_closed, api, authority, blocker, deciders }
    }

    /// One of the node's own synchronizers starts or stops.
    pub fn count(&self, synchronizer: &Gd<MultiplayerSynchronizer>, is_running: bool) {
        let id = synchronizer.instance_id();
        self.deciders.borrow_mut().retain(|&other| other != id);
        if is_running && synchronizer.get_multiplayer_authority() == self.authority {
            self.deciders.borrow_mut().push(id);
        }
        self.block(true);
    }

    fn block(&self, blocks: bool) {
        let has_say = blocks && self.deciders.borrow().is_empty();
        self.blocker.clone().set_multiplayer_authority(if has_say {
            self.authority
        } else {
            NOBODY
        });
    }

    /// Has the engine spawn the node on `peer`, or despawn it there.
    pub fn update(&self, peer: PeerId, passes: bool) {
        if self.is_closed.get() || !self.is_in_tree() || !self.spawner.is_multiplayer_authority() {
            return;
        }
        let mut trigger = self.trigger();
        trigger.set_multiplayer_authority(NOBODY);
        let path = trigger.get_path_to(&self.node);
        trigger.set_root_path(&path);
        self.block(!passes);
        trigger.emit_signal("visibility_changed", &[peer.0.to_variant()]);
        self.block(true);
        if trigger.is_instance_valid() {
            trigger.set_root_path(&NodePath::default());
        }
    }

    fn is_in_tree(&self) -> bool {
        self.node.is_instance_valid()
            && self.node.is_inside_tree()
            && self.spawner.is_instance_valid()
            && self.spawner.is_inside_tree()
    }

    fn trigger(&self) -> Gd<MultiplayerSynchronizer> {
        if let Some(trigger) = self.spawner.try_get_node_as(TRIGGER) {
            return trigger;
        }
        let mut trigger = MultiplayerSynchronizer::new_alloc();
        trigger.set_name(TRIGGER);
        trigger.set_root_path(&NodePath::default());
        self.spawner.clone().add_child_ex(&trigger).internal(InternalMode::BACK).done();
        trigger
    }

    /// Call it before the node has left the tree.
    pub fn close(&self) {
        if !self.is_closed.replace(true) && self.is_in_tree() {
            self.api.clone().object_configuration_remove(&self.node, &self.blocker.to_variant());
        }
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.close();
        self.blocker.clone().free();
    }
}
