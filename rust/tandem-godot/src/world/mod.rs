//! Joins the nodes of a scene tree to the protocol core's server or client.
//!
//! A world is an [`Authority`] or a [`Mirror`], beside the parts that outlive a change of side.
//! Offline it is an authority with no clients. All state is in cells that are borrowed only briefly,
//! because almost any call into the engine can run a script that calls back in.

mod animation;
mod attachment;
mod authority;
mod branch;
mod calls;
mod complaints;
mod entity;
mod input;
mod mirror;
mod nodes;
mod prediction;
mod registry;
mod rewind;
mod script;
mod side;
mod signals;
mod spawning;
pub mod state;
mod stock_spawners;
mod synchronizers;
mod visibility;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::server::Config;
use tandem_core::wire::Topic;

pub use animation::{Animator, AnimatorNode, find_mixer};
pub use authority::Authority;
pub use entity::Entity;
pub use input::{Controls, Hook, Signature, choose_input};
pub use nodes::{
    InputNode, InputSettings, PredictorNode, PredictorSettings, ReplicaNode, Rules, Spawner,
};
pub use prediction::census::release;
pub use prediction::{Predictor, Step, find_visual};
pub use rewind::{Hitbox, Query, Scope};
pub use script::TandemWorld;
pub use side::Side;
pub use spawning::Order;
pub use stock_spawners::{SpawnCommand, is_trigger};
pub use visibility::PeerVisibility;

use crate::engine::pulse::{frame_fraction, is_in_physics_step};
use crate::link::{Link, LinkEvent, Outlet, Role};
use animation::Animators;
use attachment::Attachments;
use branch::Branch;
use calls::Calls;
use entity::Phase;
use input::Inputs;
use mirror::Mirror;
use prediction::Predictions;
use registry::Registry;
use rewind::Hitboxes;
use signals::Signals;
use stock_spawners::StockSpawners;
use synchronizers::Synchronizers;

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
    pub is_on_steam: bool,
}

/// The parts that outlive a change of side.
pub struct Shared {
    link: Rc<Link>,
    events: Outlet<Event>,
    pub room: Cell<Room>,
    config: Cell<Config>,
    signals: Rc<Signals>,
    pub registry: Rc<Registry>,
    pub branch: Rc<Branch>,
    pub inputs: Rc<Inputs>,
    predictions: Rc<Predictions>,
    pub hitboxes: Hitboxes,
    pub animators: Animators,
    attachments: Attachments,
    synchronizers: Rc<Synchronizers>,
    pub stock_spawners: Rc<StockSpawners>,
    calls: Calls,
    pub spawners: RefCell<Vec<Rc<dyn Spawner>>>,
}

impl Shared {
    /// All of the object that a replay goes back to.
    fn read_predicted(&self, predictor: &Predictor, entity: &Entity) -> prediction::State {
        let mut state = predictor.read(&self.registry.own_codec());
        state.motion.attachments = self.attachments.read(entity);
        state
    }
}

pub struct World {
    pub shared: Rc<Shared>,
    side: RefCell<Side>,
    /// Between `begin_tick` and `end_tick`.
    is_ticking: Cell<bool>,
}

impl World {
    pub fn new(link: Rc<Link>, events: Outlet<Event>) -> Rc<Self> {
        Rc::new_cyclic(|this| {
            let registry = Rc::new(Registry::new(this.clone()));
            let branch = Rc::new(Branch::new(link.clone(), registry.clone()));
            let inputs = Rc::new(Inputs::new(link.clone(), registry.clone()));
            let stock_spawners = Rc::new(StockSpawners::new(link.clone(), registry.clone()));
            let predictions = Rc::new(Predictions::new(registry.clone(), inputs.clone()));
            let shared = Rc::new(Shared {
                events,
                room: Cell::default(),
                config: Cell::new(script::initial_config()),
                signals: Rc::default(),
                attachments: Attachments::new(registry.clone(), predictions.clone()),
                predictions,
                hitboxes: Hitboxes::new(registry.clone()),
                animators: Animators::default(),
                synchronizers: Rc::new(Synchronizers::new(
                    link.clone(),
                    registry.clone(),
                    branch.clone(),
                    stock_spawners.clone(),
                )),
                stock_spawners,
                calls: Calls::new(link.clone(), registry.clone()),
                spawners: RefCell::default(),
                link,
                registry,
                branch,
                inputs,
            });
            let side = RefCell::new(Side::Authority(Authority::new(shared.clone(), 0)));
            Self { shared, side, is_ticking: Cell::new(false) }
        })
    }

    /// A script may change the side at any time. The old one is then closed, and does nothing more.
    #[inline]
    pub fn side(&self) -> Side {
        self.side.borrow().clone()
    }

    /// On the server and offline.
    #[inline]
    pub fn authority(&self) -> Option<Rc<Authority>> {
        match self.side() {
            Side::Authority(authority) => Some(authority),
            Side::Mirror(_) => None,
        }
    }

    #[inline]
    pub fn mirror(&self) -> Option<Rc<Mirror>> {
        match self.side() {
            Side::Authority(_) => None,
            Side::Mirror(mirror) => Some(mirror),
        }
    }

    /// Whether receiving before each tick is worth an extra poll. A client that only watches has no
    /// use for a snapshot before it draws.
    pub fn is_in_use(&self) -> bool {
        self.shared.inputs.is_in_use() || self.authority().is_some_and(|it| it.is_in_use())
    }

    /// Before any `_physics_process`. Here and below, a feature that is not in use is not entered: in
    /// a small game most of the time goes on fetching code.
    pub fn begin_tick(&self) {
        self.is_ticking.set(true);
        let Shared { predictions, attachments, .. } = &*self.shared;
        crate::engine::stepping::confirm_outlook();
        self.follow_scene_change();
        if predictions.is_in_use() {
            predictions.remove_offsets();
        }
        if attachments.is_in_use() {
            attachments.follow();
        }
        match self.side() {
            Side::Authority(authority) => authority.begin_tick(),
            Side::Mirror(mirror) => mirror.begin_tick(),
        }
    }

    /// After every `_physics_process`.
    pub fn end_tick(&self) {
        if !self.is_ticking.replace(false) {
            return;
        }
        let Shared { inputs, hitboxes, attachments, animators, predictions, .. } = &*self.shared;
        inputs.for_each_present(Controls::release);
        if hitboxes.is_in_use() {
            hitboxes.drop_removed();
        }
        if attachments.is_in_use() {
            attachments.follow();
        }
        if animators.is_in_use() {
            animators.record(&self.shared, &self.side());
        }
        match self.side() {
            Side::Authority(authority) => authority.end_tick(),
            Side::Mirror(mirror) => mirror.end_tick(),
        }
        if predictions.is_in_use() {
            predictions.smooth_visuals(None);
        }
        self.side().send();
        self.shared.stock_spawners.end_tick();
        self.shared.link.flush();
    }

    /// Whether `peer` is known to have the object whose node is `object`.
    fn is_on_peer(&self, object: InstanceId, peer: PeerId) -> bool {
        self.shared.registry.of_key(object).is_some_and(|it| self.side().has_node(&it, peer))
    }

    /// Before any `_process`.
    pub fn begin_frame(&self) {
        self.follow_scene_change();
        let fraction = frame_fraction();
        match self.side() {
            Side::Authority(authority) => authority.publisher.publish(),
            Side::Mirror(mirror) => mirror.begin_frame(fraction),
        }
        let Shared { animators, predictions, attachments, inputs, .. } = &*self.shared;
        if animators.is_in_use() {
            animators.show(&self.shared, &self.side(), fraction);
        }
        if predictions.is_in_use() {
            predictions.smooth_visuals(Some(fraction as f32));
        }
        if attachments.is_in_use() {
            attachments.draw();
        }
        if let Some(mirror) = self.mirror() {
            mirror.prediction.membership.note_drawn(fraction as f32);
        }
        if inputs.is_in_use() {
            inputs.gather(self.side().view());
        }
        match self.side() {
            Side::Authority(authority) => authority.send(),
            Side::Mirror(mirror) => mirror.client.send_now(),
        }
    }

    pub fn on_message(&self, from: PeerId, topic: Topic, payload: &[u8]) {
        let result = match self.side() {
            Side::Authority(authority) => authority.receive(from, topic, payload),
            Side::Mirror(mirror) => {
                // The poll before a tick comes just as the client's count of steps is about to rise.
                let is_before_tick = !self.is_ticking.get() && is_in_physics_step();
                mirror.receive(if is_before_tick { 1.0 } else { frame_fraction() }, topic, payload)
            }
        };
        if let Err(why) = result {
            self.shared.link.count_malformed(from, &why);
        }
    }

    pub fn on_link_event(&self, event: LinkEvent) {
        self.shared.stock_spawners.on_link_event(event);
        match (self.side(), event) {
            (_, LinkEvent::Reset(role)) => self.take_role(role),
            (Side::Authority(authority), LinkEvent::Connected(peer)) => authority.add_client(peer),
            (Side::Authority(authority), LinkEvent::Greeted(peer)) => authority.greet_client(peer),
            (Side::Authority(authority), LinkEvent::Disconnected(peer)) => {
                authority.drop_client(peer)
            }
            (Side::Mirror(mirror), LinkEvent::Greeted(_)) => mirror.greet(),
            (Side::Mirror(_), LinkEvent::Connected(_) | LinkEvent::Disconnected(_)) => {}
        }
        self.side().send();
    }

    fn take_role(&self, role: Role) {
        match self.side() {
            // A server's objects outlive its connection, and single player can open into a room.
            Side::Authority(authority) if role != Role::Client => {
                return authority.drop_all_clients();
            }
            Side::Authority(authority) => authority.remove_players(),
            Side::Mirror(mirror) => mirror.bring_all_home(),
        }
        let shared = self.shared.clone();
        let old = self.side.replace(match role {
            Role::Client => Side::Mirror(Mirror::new(shared)),
            Role::Offline | Role::Server => {
                Side::Authority(Authority::new(shared, self.side().tick()))
            }
        });
        old.close();
        self.shared.attachments.clear();
        self.shared.branch.stop_waiting();
        self.shared.predictions.restart_all();
        self.hand_nodes_over(matches!(old, Side::Mirror(_)));
    }

    /// Frees what another server had spawned, and gives the other nodes to the new side.
    fn hand_nodes_over(&self, was_client: bool) {
        let (entities, mut gone) = (self.shared.registry.all(), Vec::new());
        for entity in &entities {
            if was_client && entity.spawned.get() && entity.id.get().is_some() {
                entity.phase.set(Phase::Dead);
                gone.push(entity);
            }
            self.shared.registry.unbind(entity);
            entity.published.take();
        }
        for entity in
            entities.iter().filter(|it| it.present.get() && it.phase.get() == Phase::Inert)
        {
            entity.owner.set(PeerId::SERVER);
            match self.side() {
                Side::Authority(authority) => authority.publisher.enrol(entity),
                Side::Mirror(mirror) => mirror.inherit(entity, !was_client),
            }
        }
        for entity in gone {
            self.shared.signals.despawned(entity);
            if entity.is_alive() {
                entity.node.clone().queue_free();
            }
        }
    }

    /// Makes everyone load a scene. Server only.
    pub fn change_scene(&self, path: &GString) -> Error {
        let Shared { link, branch, .. } = &*self.shared;
        if self.authority().is_none() && !link.is_stranded() {
            godot_error!("Only the server can call change_scene(); every client then follows.");
            return Error::ERR_UNAUTHORIZED;
        }
        let (scene, path) = match branch.instantiate_for_all(path) {
            Ok(found) => found,
            Err(error) => return error,
        };
        // A stranded client is no server until its level is out of the tree.
        if link.is_stranded() {
            branch.free_current_scene();
            link.end_stranding();
        }
        match self.authority() {
            Some(authority) => authority.change_scene(scene, &path),
            None => branch.begin_loading(scene, &path),
        }
        Error::OK
    }

    fn follow_scene_change(&self) {
        let Some(path) = self.shared.branch.finish_loading() else {
            return;
        };
        match self.side() {
            Side::Authority(authority) => authority.update_spawners(),
            Side::Mirror(mirror) => mirror.confirm_scene(),
        }
        (self.shared.events)(Event::SceneLoaded(path));
        if self.authority().is_some() && !self.shared.branch.is_loading() {
            (self.shared.events)(Event::PlayerLoaded(PeerId::SERVER, true));
        }
    }
}
