//! A node with a `TandemReplica`, as the world keeps it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ahash::AHashMap;
use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::wire::{Place, Presence};
use tandem_core::{NetId, PeerId, Tick};

use super::arrival::FirstValues;
use super::binding::{Binding, Changes, Lanes};
use super::level::Home;
use super::placement::Placement;
use super::siblings::Sibling;
use super::takeover::Takeover;
use crate::engine::spatial::Spatial;
pub use crate::engine::{ancestors_and_self, child_of_class, label};
use crate::nodes::TandemReplica;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// On a client: no object of the server's stands behind it.
    Inert,
    /// On the server: it has an id, and clients have not yet been told.
    Fresh,
    Live,
    /// Despawned, and waiting to be freed.
    Dead,
}

/// How `world.spawn` made it.
#[derive(Default)]
pub struct Made {
    pub properties: Vec<u8>,
    pub cause: Option<(NetId, Tick)>,
}

/// What the server keeps of a published object, also while its node is out of the tree.
#[derive(Default)]
pub struct Published {
    pub parent: Place,
    pub name: String,
    /// For a node that was placed in a level.
    pub home: Option<Home>,
    pub first_values: Vec<u8>,
    /// While it is out of the tree: the paths of the nodes of its own scene that are gone.
    pub removed_inside: Vec<(String, Presence)>,
}

pub struct Whereabouts {
    pub parent: InstanceId,
    pub global: Affine3A,
}

/// What every update reads comes first, to share a cache line.
#[repr(C)]
pub struct Entity {
    /// True between the replica's entering and leaving the tree, which proves the node alive.
    pub present: Cell<bool>,
    /// Whether another peer simulates it.
    pub remote: Cell<bool>,
    pub binding: RefCell<Option<Rc<Binding>>>,
    pub placement: Option<Placement>,
    pub phase: Cell<Phase>,
    pub id: Cell<Option<NetId>>,
    pub owner: Cell<PeerId>,
    pub teleported: Cell<bool>,
    pub takeover: Takeover,
    pub node: Gd<Node>,
    pub key: InstanceId,
    pub replica: Gd<TandemReplica>,
    /// Whether Tandem makes its node on the clients.
    pub spawned: Cell<bool>,
    /// Whether `spawned` was emitted and `despawned` not yet.
    pub announced: Cell<bool>,
    /// On the server: it has come, moved or gone, and the core has not been told.
    pub is_queued: Cell<bool>,
    pub made: RefCell<Option<Made>>,
    pub first_values: RefCell<FirstValues>,
    pub published: RefCell<Published>,
    pub sibling: RefCell<Sibling>,
    /// The zoom that its parent's scale calls for, where it is simulated.
    pub zoom: Cell<u8>,
    /// Its scale as it first left the tree, and whether one has ever had to be sent.
    pub size_at_exit: Cell<Option<Vec3>>,
    pub was_rescaled: Cell<bool>,
    /// On the server, while it is out of the tree: its state as it left, and where it was in the world.
    pub last_state: RefCell<Option<Box<Changes>>>,
    pub left_at: Cell<Option<Box<Whereabouts>>>,
    /// On the server: the lanes that its owner last reported, with the server's writes.
    pub reported: RefCell<Lanes>,
}

impl Entity {
    pub fn new(node: Gd<Node>, replica: Gd<TandemReplica>, owner: PeerId) -> Self {
        Self {
            present: Cell::new(false),
            phase: Cell::new(Phase::Inert),
            id: Cell::new(None),
            owner: Cell::new(owner),
            placement: Placement::of(&node),
            binding: RefCell::default(),
            remote: Cell::new(false),
            teleported: Cell::new(false),
            takeover: Takeover::default(),
            key: node.instance_id(),
            node,
            replica,
            spawned: Cell::new(false),
            announced: Cell::new(false),
            is_queued: Cell::new(false),
            made: RefCell::default(),
            first_values: RefCell::default(),
            published: RefCell::default(),
            sibling: RefCell::default(),
            zoom: Cell::new(0),
            size_at_exit: Cell::new(None),
            was_rescaled: Cell::new(false),
            last_state: RefCell::default(),
            left_at: Cell::default(),
            reported: RefCell::default(),
        }
    }

    /// `None` for a plain node, and for a `Control`.
    #[inline]
    pub fn spatial(&self) -> Option<&Spatial> {
        self.placement.as_ref()?.spatial()
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        self.present.get() || (self.node.is_instance_valid() && self.replica.is_instance_valid())
    }

    /// Whether scripts can find it by its id: it is in the tree, or about to enter it for the first time.
    pub fn is_listed(&self) -> bool {
        self.present.get()
            || (self.is_alive() && (self.node.is_inside_tree() || !self.node.is_node_ready()))
    }

    #[inline]
    pub fn binding(&self) -> Option<Rc<Binding>> {
        self.binding.borrow().clone()
    }

    /// Names it in a message.
    pub fn label(&self) -> String {
        label(&self.node)
    }

    /// For a node that is soon to be freed, so that its successor can have its name at once.
    pub fn give_up_name(&self) {
        if self.is_alive() {
            self.node.clone().set_name(&format!("Gone{}", self.key.to_i64()));
        }
    }

    /// Hands the node's motion to remote state, or back to the game.
    pub fn set_remote(&self, remote: bool, on_server: bool) {
        if self.remote.replace(remote) == remote || !self.is_alive() {
            return;
        }
        self.takeover.end(&self.node, self.spatial());
        if remote && self.is_alive() && self.binding().is_some_and(|binding| binding.parts.position)
        {
            let freezes = self.replica.bind().freeze_remote;
            self.takeover.begin(&self.node, self.spatial(), freezes, on_server);
        }
    }

    pub fn is_listened_to(&self) -> bool {
        self.is_alive()
            && self.replica.has_connections(&crate::engine::names::get().property_changed)
    }

    pub fn emit_changed(&self, name: &str, old: Variant) {
        if self.is_listened_to() {
            let (mut replica, names) =
                (self.replica.clone().upcast::<Object>(), crate::engine::names::get());
            replica.emit_signal(&names.property_changed, &[name.to_variant(), old]);
        }
    }
}

#[derive(Default)]
pub struct Registry {
    by_node: AHashMap<InstanceId, Rc<Entity>>,
    by_id: AHashMap<NetId, Rc<Entity>>,
    places: AHashMap<NetId, u32>,
    /// By `NetId::index` on the server, and by `Replica::index` on a client: for the loops of every tick.
    pub dense: Vec<Option<Rc<Entity>>>,
}

impl Registry {
    pub fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    pub fn of_node(&self, node: InstanceId) -> Option<Rc<Entity>> {
        self.by_node.get(&node).cloned()
    }

    pub fn of_id(&self, id: NetId) -> Option<Rc<Entity>> {
        self.by_id.get(&id).cloned()
    }

    /// In the order in which their nodes were made.
    pub fn all(&self) -> Vec<Rc<Entity>> {
        let mut all: Vec<_> = self.by_node.values().cloned().collect();
        all.sort_by_key(|entity| entity.key.to_i64());
        all
    }

    pub fn insert(&mut self, entity: &Rc<Entity>) {
        self.by_node.insert(entity.key, entity.clone());
    }

    pub fn remove(&mut self, entity: &Rc<Entity>) {
        if self.by_node.get(&entity.key).is_some_and(|known| Rc::ptr_eq(known, entity)) {
            self.by_node.remove(&entity.key);
        }
    }

    pub fn assign(&mut self, entity: &Rc<Entity>, id: NetId, place: u32) {
        entity.id.set(Some(id));
        self.by_id.insert(id, entity.clone());
        self.dense.resize(self.dense.len().max(place as usize + 1), None);
        self.dense[place as usize] = Some(entity.clone());
        self.places.insert(id, place);
    }

    pub fn unassign(&mut self, entity: &Entity) {
        if let Some(id) = entity.id.take() {
            self.by_id.remove(&id);
            if let Some(place) = self.places.remove(&id) {
                self.dense[place as usize].take_if(|held| held.id.get().is_none());
            }
        }
    }
}
