//! Joins the nodes of a scene tree to the protocol core's server or client.
//!
//! Offline, the world is a server with no clients. All state is in cells that are borrowed only
//! briefly, because almost any call into the engine can run a script that calls back in.

mod absence;
mod arrival;
mod assign;
mod audit;
mod binding;
mod calls;
mod capture;
mod complaints;
mod controls;
pub mod describe;
mod entity;
mod hitboxes;
mod inputs;
mod leftovers;
mod level;
mod lifecycle;
mod mirror;
mod named;
mod occlusion;
mod ownership;
mod pace;
mod perform;
pub mod placement;
mod places;
mod prediction;
mod present;
pub mod property;
mod publish;
mod raycast;
mod references;
mod relevance;
mod removal;
mod scenes;
mod script;
mod siblings;
mod sides;
mod slot;
mod spawning;
mod synchronizers;
mod takeover;
mod timeline;
mod variables;
mod waiting;
mod watch;
mod watched_input;
mod writes;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::client::Client;
use tandem_core::server::{Config, Server};
use tandem_core::wire::Outbox;
use tandem_core::{NetId, PeerId, Tick};

pub use controls::Controls;
pub use entity::{Entity, ancestors_and_self, child_of_class, label};
pub use hitboxes::Hitbox;
pub use prediction::{Predictor, Step};
pub use raycast::Query;
pub use script::TandemWorld;
pub use spawning::Order;

use crate::link::{Link, Outlet};
use crate::nodes::TandemPlayerSpawner;
use entity::Registry;

/// What the session needs to hear of.
pub enum Event {
    /// The scene that the server asked for is in the tree.
    SceneLoaded(GString),
    /// This client cannot load the server's scene.
    SceneMissing,
    /// On the server: a player, the host included, has the current scene or began to load another.
    PlayerLoaded(PeerId, bool),
}

/// What the world needs to know of the session.
#[derive(Clone, Copy, Default)]
pub struct Room {
    pub is_dedicated: bool,
    pub is_encrypted: bool,
}

enum Side {
    Server(Box<Server>),
    Client(Box<Client>),
}

pub struct World {
    link: Rc<Link>,
    events: Outlet<Event>,
    pub room: Cell<Room>,
    this: Weak<Self>,
    /// The `TandemWorld` that scripts see.
    object: OnceCell<InstanceId>,
    side: RefCell<Side>,
    config: Cell<Config>,
    registry: RefCell<Registry>,
    watch: RefCell<watch::Watch>,
    publisher: RefCell<publish::Publisher>,
    mirror: RefCell<mirror::Mirror>,
    drawing: Cell<present::Scratch>,
    audit: RefCell<audit::Audit>,
    referrers: RefCell<references::Referrers>,
    setters: RefCell<assign::Setters>,
    siblings: RefCell<siblings::Siblings>,
    synchronizers: RefCell<synchronizers::Synchronizers>,
    is_running_events: Cell<bool>,
    scenes: RefCell<scenes::Scenes>,
    centers: RefCell<relevance::Centers>,
    rpc_tables: RefCell<calls::Tables>,
    named: RefCell<named::Registrations>,
    inputs: RefCell<inputs::Inputs>,
    predictions: prediction::Predictions,
    hitboxes: RefCell<hitboxes::Hitboxes>,
    spawners: RefCell<Vec<Gd<TandemPlayerSpawner>>>,
    /// Clients that are gone, and whose slots the session holds.
    absent: RefCell<std::collections::BTreeSet<PeerId>>,
    /// The ids that players had before they rejoined. A replica outside the tree may still hold one.
    former_ids: RefCell<ahash::AHashMap<PeerId, PeerId>>,
    pace: Cell<pace::Pace>,
    /// The engine's tick rate from before it took the server's.
    own_tick_rate: Cell<Option<i32>>,
    /// Between `begin_tick` and `end_tick`.
    ticking: Cell<bool>,
    /// Counts the changes of side, so that a loop that ran a script can tell that it must stop.
    era: Cell<u32>,
    outbox: Cell<Outbox>,
    bytes: Cell<Vec<u8>>,
    complaints: complaints::Complaints,
}

impl World {
    pub fn new(link: Rc<Link>, events: Outlet<Event>) -> Rc<Self> {
        let config = script::initial_config();
        Rc::new_cyclic(|this| Self {
            link,
            events,
            room: Cell::default(),
            this: this.clone(),
            object: OnceCell::new(),
            side: RefCell::new(Side::Server(Box::new(Server::new(config, 0)))),
            config: Cell::new(config),
            registry: RefCell::default(),
            watch: RefCell::default(),
            publisher: RefCell::default(),
            mirror: RefCell::default(),
            drawing: Cell::default(),
            audit: RefCell::default(),
            referrers: RefCell::default(),
            setters: RefCell::default(),
            siblings: RefCell::default(),
            synchronizers: RefCell::default(),
            is_running_events: Cell::new(false),
            scenes: RefCell::default(),
            centers: RefCell::default(),
            rpc_tables: RefCell::default(),
            named: RefCell::default(),
            inputs: RefCell::default(),
            predictions: prediction::Predictions::default(),
            hitboxes: RefCell::default(),
            spawners: RefCell::default(),
            absent: RefCell::default(),
            former_ids: RefCell::default(),
            pace: Cell::default(),
            own_tick_rate: Cell::new(None),
            ticking: Cell::new(false),
            era: Cell::new(0),
            outbox: Cell::default(),
            bytes: Cell::default(),
            complaints: complaints::Complaints::default(),
        })
    }

    /// Runs `action` on the core's server, if this is one. It must not call into the engine.
    #[inline]
    fn server<R>(&self, action: impl FnOnce(&mut Server) -> R) -> Option<R> {
        match &mut *self.side.borrow_mut() {
            Side::Server(server) => Some(action(server)),
            Side::Client(_) => None,
        }
    }

    /// Runs `action` on the core's client, if this is one. It must not run a script.
    #[inline]
    fn client<R>(&self, action: impl FnOnce(&mut Client) -> R) -> Option<R> {
        match &mut *self.side.borrow_mut() {
            Side::Server(_) => None,
            Side::Client(client) => Some(action(client)),
        }
    }

    /// True on the server and offline.
    pub fn is_authority(&self) -> bool {
        matches!(*self.side.borrow(), Side::Server(_))
    }

    pub fn local_id(&self) -> PeerId {
        self.link.local_id()
    }

    /// Whether receiving before each tick is worth an extra poll.
    pub fn is_in_use(&self) -> bool {
        // A client that only watches has no use for a snapshot before it draws.
        let serves =
            self.is_authority() && (!self.registry.borrow().is_empty() || self.has_remote_input());
        serves || self.inputs.borrow().is_in_use()
    }

    pub fn tick(&self) -> Tick {
        self.predictions.tick().unwrap_or_else(|| match &*self.side.borrow() {
            Side::Server(server) => server.tick(),
            Side::Client(client) => client.tick(),
        })
    }

    pub fn entity(&self, node: &Gd<Node>) -> Option<Rc<Entity>> {
        self.registry.borrow().of_node(node.instance_id())
    }

    /// The entity of a node that has a net id.
    fn replicated(&self, node: &Gd<Node>) -> Option<(Rc<Entity>, NetId)> {
        let entity = self.entity(node)?;
        entity.id.get().map(|id| (entity, id))
    }

    fn entity_of(&self, id: NetId) -> Option<Rc<Entity>> {
        self.registry.borrow().of_id(id)
    }

    /// The entity that a node is, or is part of.
    pub fn entity_around(&self, node: &Gd<Node>) -> Option<Rc<Entity>> {
        ancestors_and_self(node).find_map(|node| self.entity(&node))
    }

    /// The entities of a node and of all inside it.
    fn family(&self, node: &Gd<Node>) -> Vec<Rc<Entity>> {
        let replicas = node.find_children_ex("*").type_("TandemReplica").owned(false).done();
        replicas.iter_shared().filter_map(|replica| self.entity(&replica.get_parent()?)).collect()
    }

    /// Before any `_physics_process`.
    pub fn begin_tick(&self) {
        self.ticking.set(true);
        self.follow_scene_change();
        self.predictions.remove_offsets();
        if self.is_authority() {
            self.begin_server_tick();
        } else {
            self.finish_unready();
            self.place_nested_bodies();
            self.begin_client_step();
        }
    }

    /// After every `_physics_process`.
    pub fn end_tick(&self) {
        if !self.ticking.replace(false) {
            return;
        }
        self.release_presses();
        self.record_hitboxes();
        if self.is_authority() {
            self.end_server_tick();
        } else {
            self.end_client_step();
        }
        self.smooth_visuals(None);
        self.send();
        self.link.flush();
    }

    /// Before any `_process`.
    pub fn begin_frame(&self) {
        self.follow_scene_change();
        let fraction = Self::fraction();
        if self.is_authority() {
            self.publish();
        } else {
            self.count_lost_steps();
            self.finish_unready();
            self.retry_waiting();
            self.free_leftovers();
            self.draw_frame(fraction);
        }
        self.smooth_visuals(Some(fraction as f32));
        self.gather_inputs();
        self.send();
    }

    /// How far the frame is between two physics steps.
    fn fraction() -> f64 {
        Engine::singleton().get_physics_interpolation_fraction().clamp(0.0, 1.0)
    }

    /// Hands what the core has to say to the peer.
    fn send(&self) {
        let mut outbox = self.outbox.take();
        match &mut *self.side.borrow_mut() {
            Side::Server(server) => std::mem::swap(&mut server.outbox, &mut outbox),
            Side::Client(client) => std::mem::swap(&mut client.outbox, &mut outbox),
        }
        for message in outbox.iter() {
            self.link.send(message.to, message.topic, message.delivery(), message.payload);
        }
        outbox.clear();
        self.outbox.set(outbox);
    }

    fn emit(&self, signal: &str, args: &[Variant]) {
        if let Some(mut object) =
            self.object.get().and_then(|&id| Gd::<Object>::try_from_instance_id(id).ok())
        {
            object.emit_signal(signal, args);
        }
    }
}
