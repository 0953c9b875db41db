//! Stock spawners inside the objects that Tandem spawns.
//!
//! The engine takes a spawner to be on every peer. So each node that one makes gets a [`Gate`], which
//! passes a peer for as long as that has the object.

mod discovery;
mod gate;
mod received;

use std::cell::RefCell;
use std::rc::Rc;

use ahash::AHashMap;
use godot::classes::MultiplayerSpawner;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use tandem_core::Lineup;
use tandem_core::PeerId;

pub use gate::{Gate, is_trigger};
pub use received::Command as SpawnCommand;

use super::branch::find_node;
use super::registry::Registry;
use crate::engine::{names, scene_tree, stock};
use crate::link::{Link, LinkEvent};
use received::Received;

struct Tracked {
    spawner: Gd<MultiplayerSpawner>,
    /// As the core was last told. A spawner gives no notice of a change.
    authority: PeerId,
    on_spawned: Callable,
}

/// What one object holds.
#[derive(Default)]
struct Contents {
    spawners: Vec<Tracked>,
    /// In the order of their spawns, which puts a node before those inside it.
    gates: Lineup<i64, Rc<Gate>>,
}

pub struct StockSpawners {
    link: Rc<Link>,
    registry: Rc<Registry>,
    by_object: RefCell<AHashMap<InstanceId, Contents>>,
    /// The object of each spawner.
    objects: RefCell<AHashMap<InstanceId, InstanceId>>,
    /// By their nodes.
    gates: RefCell<AHashMap<InstanceId, Rc<Gate>>>,
    /// Those made in this tick.
    fresh: RefCell<Vec<Rc<Gate>>>,
    received: RefCell<Received>,
}

impl StockSpawners {
    pub fn new(link: Rc<Link>, registry: Rc<Registry>) -> Self {
        Self {
            link,
            registry,
            by_object: RefCell::default(),
            objects: RefCell::default(),
            gates: RefCell::default(),
            fresh: RefCell::default(),
            received: RefCell::default(),
        }
    }

    fn callback(self: &Rc<Self>, handler: impl Fn(&Self, &[&Variant]) + 'static) -> Callable {
        let this = Rc::downgrade(self);
        Callable::from_fn("tandem_stock_spawner", move |arguments| {
            if let Some(this) = this.upgrade() {
                handler(&this, arguments);
            }
        })
    }

    /// `spawner` has entered the tree, inside `object`.
    pub fn add(self: &Rc<Self>, spawner: &Gd<MultiplayerSpawner>, object: InstanceId) {
        let (id, mut spawner) = (spawner.instance_id(), spawner.clone());
        if self.objects.borrow_mut().insert(id, object).is_some() {
            return;
        }
        let on_spawned = self.callback(move |this, arguments| {
            let node = arguments.first().and_then(|node| node.try_to().ok());
            if let Some((spawner, node)) = find_node(id).zip(node)
                && spawner.is_inside_tree()
            {
                this.received.borrow_mut().on_spawned(&spawner, &node);
            }
        });
        spawner.connect("spawned", &on_spawned);
        let on_exited = self.callback(move |this, _| this.remove(id));
        spawner.connect_flags("tree_exited", &on_exited, ConnectFlags::ONE_SHOT);
        let tracked = Tracked { spawner, authority: PeerId::SERVER, on_spawned };
        self.by_object.borrow_mut().entry(object).or_default().spawners.push(tracked);
    }

    fn remove(&self, id: InstanceId) {
        let Some(object) = self.objects.borrow_mut().remove(&id) else {
            return;
        };
        {
            let by_object = &mut self.by_object.borrow_mut();
            let spawners = &mut by_object.entry(object).or_default().spawners;
            for mut gone in spawners.extract_if(.., |it| it.spawner.instance_id_unchecked() == id) {
                gone.spawner.disconnect("spawned", &gone.on_spawned);
            }
            if spawners.is_empty() {
                by_object.remove(&object);
            }
        }
        // The engine can no longer despawn what it made, which need not be inside the object.
        let made = self.received.borrow_mut().remove_spawner(id);
        made.into_iter().filter_map(find_node).for_each(|mut node| node.queue_free());
    }

    /// The engine has been told that this peer's `spawner` made `node`.
    pub fn add_node(self: &Rc<Self>, mut node: Gd<Node>, spawner: Gd<MultiplayerSpawner>) {
        let Some(object) = self.objects.borrow().get(&spawner.instance_id()).copied() else {
            return;
        };
        let gate = Rc::new(Gate::new(self.link.inner(), node.clone(), spawner, object));
        self.by_object
            .borrow_mut()
            .entry(object)
            .or_default()
            .gates
            .push(node.instance_id().to_i64(), gate.clone());
        self.gates.borrow_mut().insert(node.instance_id(), gate.clone());
        self.fresh.borrow_mut().push(gate.clone());
        if node.is_node_ready() {
            // As when the object is reparented. It is released at the end of the tick, after the move.
            return stock::finish_spawn(&node);
        }
        // The engine spawns a node once it is ready, along with all that were made meanwhile.
        let gate = Rc::downgrade(&gate);
        let on_ready = self.callback(move |this, _| {
            let mut since = this.fresh.borrow().clone();
            let own = since.iter().rposition(|it| Rc::as_ptr(it) == gate.as_ptr());
            let is_outermost = since[..own.unwrap_or(0)].iter().all(|it| it.is_released.get());
            if let (Some(own), true) = (own, is_outermost) {
                this.release(&since.split_off(own));
            }
        });
        node.connect_flags(&names::get().ready, &on_ready, ConnectFlags::ONE_SHOT);
    }

    pub fn remove_node(&self, node: InstanceId) {
        let Some(gate) = self.gates.borrow_mut().remove(&node) else {
            return;
        };
        if let Some(contents) = self.by_object.borrow_mut().get_mut(&gate.object) {
            contents.gates.remove(&node.to_i64());
        }
        gate.is_released.set(true);
        gate.close();
    }

    pub fn gate_of(&self, node: InstanceId) -> Option<Rc<Gate>> {
        self.gates.borrow().get(&node).cloned()
    }

    fn release(&self, gates: &[Rc<Gate>]) {
        for gate in gates {
            gate.is_released.set(true);
            for &peer in self.link.inner().get_peers().as_slice() {
                if self.passes(gate, PeerId(peer)) {
                    gate.update(PeerId(peer), true);
                }
            }
        }
    }

    /// Whether no object holds a spawner.
    pub fn is_empty(&self) -> bool {
        self.by_object.borrow().is_empty()
    }

    /// Again for each new node, since the engine may have put its spawn off for one that has no gate.
    pub fn end_tick(&self) {
        self.release(&self.fresh.take());
    }

    fn passes(&self, gate: &Gate, peer: PeerId) -> bool {
        gate.is_released.get() && self.has_object(gate.object, peer)
    }

    fn has_object(&self, object: InstanceId, peer: PeerId) -> bool {
        self.registry.world.upgrade().is_some_and(|world| world.is_on_peer(object, peer))
    }

    /// Spawns and despawns the object's nodes on `peer`, as it has the object or not. Peer 0 is everyone.
    pub fn refresh(&self, object: InstanceId, peer: PeerId) {
        let Some(gates) = self.by_object.borrow().get(&object).map(|it| it.gates.to_vec()) else {
            return;
        };
        if peer.0 != 0 && !self.has_object(object, peer) {
            // The peer would look for its next copy of a spawner under the path that it was first sent.
            self.spawners_in(object).into_iter().for_each(|it| stock::forget_path(&it.upcast()));
        }
        for &other in self.link.inner().get_peers().as_slice() {
            if peer.0 == 0 || peer.0 == other {
                gates
                    .iter()
                    .for_each(|it| it.update(PeerId(other), self.passes(it, PeerId(other))));
            }
        }
    }

    fn spawners_in(&self, object: InstanceId) -> Vec<Gd<MultiplayerSpawner>> {
        let by_object = self.by_object.borrow();
        let spawners = by_object.get(&object).into_iter().flat_map(|it| &it.spawners);
        spawners.filter(|it| it.spawner.is_instance_valid()).map(|it| it.spawner.clone()).collect()
    }

    /// Those of the object's spawners.
    pub fn authorities(&self, object: InstanceId) -> Vec<PeerId> {
        self.spawners_in(object).iter().map(|it| PeerId(it.get_multiplayer_authority())).collect()
    }

    /// Returns the objects in which a spawner has another authority than at the last call.
    pub fn poll_authorities(&self) -> Vec<InstanceId> {
        let mut changed = Vec::new();
        for (&object, contents) in self.by_object.borrow_mut().iter_mut() {
            for it in contents.spawners.iter_mut().filter(|it| it.spawner.is_instance_valid()) {
                let now = PeerId(it.spawner.get_multiplayer_authority());
                if std::mem::replace(&mut it.authority, now) != now {
                    changed.push(object);
                }
            }
        }
        changed.sort_by_key(|object| object.to_i64());
        changed
    }

    /// Whether the engine is to get the packet.
    pub fn admit(&self, command: SpawnCommand) -> bool {
        let root = scene_tree().and_then(|tree| crate::engine::nullable(tree.get_root()));
        self.received.borrow_mut().admit(command, |spawner, path| {
            self.objects.borrow().contains_key(&spawner) || root.is_some_and(|it| it.has_node(path))
        })
    }

    pub fn on_link_event(&self, event: LinkEvent) {
        match event {
            LinkEvent::Reset(_) => drop(self.received.take()),
            LinkEvent::Disconnected(peer) => self.received.borrow_mut().remove_sender(peer),
            LinkEvent::Connected(_) | LinkEvent::Greeted(_) => {}
        }
    }
}
