//! A node with a `TandemReplica`, as the world keeps it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::state::Grasp;
use tandem_core::wire::{Place, Presence};
use tandem_core::{NetId, PeerId, Tick};

use super::World;
use super::authority::{Home, Rank};
use super::complaints::Complaints;
use super::nodes::Replica;
use super::state::arrival::FirstValues;
use super::state::binding::{Binding, Lanes};
use super::state::changes::Changes;
use super::state::takeover::Takeover;
use crate::engine::direct::Direct;
use crate::engine::label;
use crate::engine::placement::Placement;
use crate::engine::prefetch::{prefetch, prefetch_shared};
use crate::engine::spatial::Spatial;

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
    /// A socket places it, or has until just now, so no pose from another peer may.
    pub is_held: Cell<bool>,
    pub binding: RefCell<Option<Rc<Binding>>>,
    /// On a client, unless it has been given anything since the audit found it right: its listed
    /// properties, and its fingerprint then.
    pub verified: Cell<Option<(Rc<[StringName]>, u64)>>,
    pub placement: Option<Placement>,
    pub node: Gd<Node>,
    pub phase: Cell<Phase>,
    pub id: Cell<Option<NetId>>,
    pub owner: Cell<PeerId>,
    pub teleported: Cell<bool>,
    pub takeover: Takeover,
    pub key: InstanceId,
    pub replica: Replica,
    pub world: Weak<World>,
    complaints: Rc<Complaints>,
    /// Whether Tandem makes its node on the clients.
    pub spawned: Cell<bool>,
    /// Whether `spawned` was emitted and `despawned` not yet.
    pub announced: Cell<bool>,
    /// On the server: it has come, moved or gone, and the core has not been told.
    pub is_queued: Cell<bool>,
    pub made: RefCell<Option<Made>>,
    pub first_values: RefCell<FirstValues>,
    pub published: RefCell<Published>,
    pub rank: RefCell<Rank>,
    /// The zoom that its parent's scale calls for, where it is simulated.
    pub zoom: Cell<u8>,
    /// Its scale as it first left the tree, and whether one has ever had to be sent.
    pub size_at_exit: Cell<Option<Vec3>>,
    pub was_rescaled: Cell<bool>,
    /// On the server, once it has been attached: what its extras are to say.
    pub grasp: Cell<Option<Grasp>>,
    /// On the server, while it is out of the tree: its state as it left, and where it was in the world.
    pub last_state: RefCell<Option<Box<Changes>>>,
    pub left_at: Cell<Option<Box<Whereabouts>>>,
    /// On the server: the lanes that its owner last reported, with the server's writes.
    pub reported: RefCell<Lanes>,
}

impl Entity {
    pub fn new(
        node: Gd<Node>,
        replica: Replica,
        world: Weak<World>,
        complaints: Rc<Complaints>,
    ) -> Self {
        let owner = replica.dyn_bind().rules().owner;
        Self {
            present: Cell::new(false),
            verified: Cell::new(None),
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
            world,
            complaints,
            spawned: Cell::new(false),
            announced: Cell::new(false),
            is_queued: Cell::new(false),
            made: RefCell::default(),
            first_values: RefCell::default(),
            published: RefCell::default(),
            rank: RefCell::default(),
            zoom: Cell::new(0),
            size_at_exit: Cell::new(None),
            was_rescaled: Cell::new(false),
            is_held: Cell::new(false),
            grasp: Cell::new(None),
            last_state: RefCell::default(),
            left_at: Cell::default(),
            reported: RefCell::default(),
        }
    }

    pub const FETCHED_AT_ONCE: usize = 16;

    /// Starts loading all that reading or setting their properties goes through. Each link of that
    /// chain is fetched for all before the next, so that their waits overlap.
    pub fn prefetch_properties<'a>(entities: impl Iterator<Item = &'a Rc<Self>> + Clone) {
        let each_binding = |fetch: &dyn Fn(&Rc<Binding>)| {
            entities.clone().for_each(|entity| entity.binding.borrow().iter().for_each(fetch));
        };
        entities.clone().for_each(|entity| prefetch_shared(entity, 5));
        for entity in entities.clone() {
            prefetch(entity.node.obj_sys(), 3);
            prefetch(entity.replica.obj_sys(), 2);
        }
        each_binding(&|binding| prefetch_shared(binding, size_of::<Binding>().div_ceil(64)));
        each_binding(&|binding| prefetch(binding.slots.as_ptr(), 1));
        each_binding(&|binding| binding.slots.iter().for_each(|slot| prefetch_shared(slot, 5)));
        each_binding(&|binding| binding.slots.iter().for_each(|slot| slot.prefetch_property()));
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

    /// Logs a problem once for its scene, however many instances have it.
    pub fn complain(&self, problem: &str) {
        self.complaints.complain(&self.node, problem);
    }

    pub fn caution(&self, problem: &str) {
        self.complaints.caution(&self.node, problem);
    }

    /// Has the engine draw it where it is now, and not on its way there.
    pub fn skip_interpolation(&self) {
        if self.present.get() {
            self.node.clone().reset_physics_interpolation();
        }
    }

    /// For a node that is soon to be freed, so that its successor can have its name at once.
    pub fn give_up_name(&self) {
        if self.is_alive() {
            self.node.clone().set_name(&format!("Gone{}", self.key.to_i64()));
        }
    }

    /// Hands the node's motion to remote state, or back to the game.
    pub fn set_remote(&self, remote: bool, on_server: bool) {
        self.verified.take();
        if self.remote.replace(remote) == remote || !self.is_alive() {
            return;
        }
        self.takeover.end(&self.node, self.spatial());
        if remote
            && self.is_alive()
            && let Some(binding) = self.binding().filter(|it| it.parts.position)
        {
            let freezes = self.replica.dyn_bind().rules().freeze_remote;
            let body = if binding.is_sized_by_physics { self.spatial() } else { None };
            self.takeover.begin(&self.node, body, freezes, on_server);
        }
    }

    pub fn is_listened_to(&self) -> bool {
        let signal = &crate::engine::names::get().property_changed;
        // SAFETY: the replica is alive if the entity is.
        self.is_alive()
            && unsafe { Direct::calls().has_connections(self.replica.obj_sys(), signal) }
    }

    pub fn emit_changed(&self, name: &str, old: Variant) {
        if self.is_listened_to() && !super::animation::is_part(name) {
            let (mut replica, names) = (Gd::clone(&self.replica), crate::engine::names::get());
            replica.emit_signal(&names.property_changed, &[name.to_variant(), old]);
        }
    }
}
