//! The server's side of a world: the order of its tick, and what it does about its clients.

mod aside;
mod calls;
mod capture;
mod groups;
mod level;
mod ownership;
mod players;
mod polls;
mod publish;
mod ranks;
mod strays;
mod watch;
mod writes;

use std::cell::Cell;
use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::input::{Channel, View};
use tandem_core::server::{self, Config, Server};
use tandem_core::wire::{DecodeError, Topic};
use tandem_core::{NetId, PeerId, Tick};

pub use level::Home;
pub use ranks::Rank;

use super::entity::Phase;
use super::input::{Bytes, borrowed, owned};
use super::rewind::Past;
use super::side::Core;
use super::{Entity, Event, Order, Shared, spawning};
use aside::Aside;
use capture::Recorder;
use groups::Groups;
use players::Players;
use publish::Publisher;

pub struct Authority {
    pub shared: Rc<Shared>,
    pub server: Rc<Core<Server>>,
    pub players: Rc<Players>,
    pub recorder: Rc<Recorder>,
    pub publisher: Publisher,
    groups: Groups,
    /// The core holds some of the host's own.
    had_input: Cell<bool>,
    pub aside: Aside,
}

impl Authority {
    /// `tick` is the last one that has passed.
    pub(super) fn new(shared: Rc<Shared>, tick: Tick) -> Rc<Self> {
        let server = Core::new(
            Server::new(shared.config.get(), tick),
            |it| &mut it.outbox,
            shared.link.clone(),
        );
        let players = Rc::new(Players::new(server.clone()));
        let recorder = Rc::new(Recorder::new(server.clone(), shared.registry.clone()));
        let publisher = Publisher::new(&shared, server.clone(), recorder.clone(), players.clone());
        let groups = Groups::new(shared.clone(), server.clone());
        let aside = Aside::new(shared.link.clone(), server.clone());
        Rc::new(Self {
            shared,
            server,
            players,
            recorder,
            publisher,
            groups,
            had_input: Cell::new(false),
            aside,
        })
    }

    pub fn close(&self) {
        self.server.close();
        self.recorder.close();
        self.publisher.close();
    }

    pub fn send(&self) {
        self.server.send();
    }

    pub fn tick(&self) -> Tick {
        self.aside.tick()
    }

    pub fn view(&self) -> View {
        View::default()
    }

    pub fn input_on(&self, peer: PeerId, channel: Channel) -> Bytes {
        owned(self.server.get().input_on(peer, channel))
    }

    pub fn sees(&self, peer: PeerId, id: NetId) -> bool {
        peer == PeerId::SERVER || self.server.get().sees(peer, id)
    }

    pub fn is_in_use(&self) -> bool {
        if !self.shared.registry.is_empty() {
            return true;
        }
        let server = self.server.get();
        server.clients().any(|peer| server.input(peer).is_some())
    }

    pub fn begin_tick(&self) {
        let Shared { link, inputs, predictions, .. } = &*self.shared;
        let config = Config {
            tick_rate: crate::engine::pulse::tick_rate(),
            packet_overhead: link.packet_overhead(self.shared.room.get().is_encrypted),
            narrow_packets: self.shared.room.get().is_on_steam,
            ..self.shared.config.get()
        };
        self.shared.config.set(config);
        self.server.get().configure(config);
        self.groups.read_bodies();
        let tick = self.server.get().begin_tick();
        self.recorder.undo_write_backs();
        self.handle_events();
        self.update_spawners();

        if inputs.is_in_use() || self.had_input.take() {
            self.collect_own_input();
        }
        self.groups.send();
        if inputs.is_in_use() || predictions.is_in_use() {
            self.run_ticks();
        }
        if self.shared.attachments.is_in_use() {
            self.shared.attachments.step(tick);
        }
        self.shared.signals.ticked(tick);
    }

    #[inline(never)]
    fn collect_own_input(&self) {
        let mut own = ahash::AHashMap::new();
        self.shared.inputs.collect(View::default(), |channel, bytes| {
            own.insert(channel, bytes.to_vec()).is_none()
        });
        self.had_input.set(!own.is_empty());
        self.server.get().set_own_input(own);
    }

    #[inline(never)]
    fn run_ticks(&self) {
        let Shared { inputs, predictions, .. } = &*self.shared;
        let input_on = |peer, channel| self.input_on(peer, channel);
        inputs.for_each_ready(|controls, local| {
            let input = inputs.input_of(controls, input_on);
            if !local {
                controls.show(borrowed(&input), false);
            }
            inputs.share(controls, input, &self.server);
        });
        for (predictor, entity) in predictions.subjects() {
            if !entity.remote.get() && !self.server.is_closed() {
                predictor.begin_step();
                predictions.run_step(&predictor, &entity, input_on);
            }
        }
    }

    pub fn end_tick(&self) {
        let Shared { attachments, hitboxes, predictions, .. } = &*self.shared;
        if attachments.is_in_use() {
            attachments.tidy(self);
        }
        if hitboxes.is_in_use() {
            let history = self.server.get().timing().history();
            hitboxes.record(self.tick(), history);
        }
        self.publisher.file_changes();
        for object in self.shared.stock_spawners.poll_authorities() {
            if let Some(entity) = self.shared.registry.of_key(object) {
                self.announce_synchronizers(&entity);
            }
        }
        self.recorder.capture_all();
        if predictions.is_in_use() {
            self.capture_predicted();
        }
        // A handler of `property_changed` may have spawned, moved or freed something.
        for entity in self.publisher.file_changes() {
            self.recorder.capture(&entity, true);
        }
        if self.server.get().wants_positions() {
            self.players.follow_centers();
            self.recorder.file_positions();
        }
        // Groups are read, and stock nodes hidden from a client, as soon as relevance is settled.
        if self.groups.is_idle() && self.shared.synchronizers.is_empty() && self.aside.finish_tick()
        {
            return;
        }
        self.server.get().finish_capture();
        self.server.get().send_snapshots();
        self.groups.end_tick();
        self.send();
        self.handle_events();
    }

    /// The exact state of each object that a client predicts, after all that this tick did to it.
    fn capture_predicted(&self) {
        let outcomes = self.shared.predictions.subjects().filter_map(|(predictor, entity)| {
            let is_predicted = !entity.remote.get() && entity.owner.get() != PeerId::SERVER;
            let id = entity.id.get().filter(|_| is_predicted)?;
            let is_alone = predictor.rigid.is_none() && !self.server.get().is_in_owners_group(id);
            let read =
                || (self.shared.read_predicted(&predictor, &entity).motion, predictor.unit());
            Some(server::Outcome { id, motion: is_alone.then(read) })
        });
        let outcomes = outcomes.collect();
        self.server.get().set_outcomes(outcomes);
    }

    pub fn receive(&self, from: PeerId, topic: Topic, payload: &[u8]) -> Result<(), DecodeError> {
        if topic == Topic::Tick && self.server.is_away() {
            self.aside.keep_reply(from, payload);
            return Ok(());
        }
        let result = self.server.get().handle_packet(from, topic, payload);
        if topic != Topic::Tick {
            self.handle_events();
            self.send();
        }
        result
    }

    fn handle_events(&self) {
        while !self.server.is_closed() {
            let Some(event) = self.server.get().poll_event() else { break };
            self.handle(event);
        }
    }

    fn handle(&self, event: server::Event) -> Option<()> {
        let entity = |id| self.shared.registry.of_id(id);
        match event {
            server::Event::Loaded(peer) => {
                self.update_spawners();
                (self.shared.events)(Event::PlayerLoaded(peer, true));
            }
            server::Event::Call { from, call, mode } => self.receive_call(from, call, mode)?,
            server::Event::OwnershipRequested { from, object } => {
                _ = self.consider_request(&entity(object)?, from)
            }
            server::Event::OwnershipReleased(id) => self.set_owner(&entity(id)?, PeerId::SERVER),
            server::Event::Reported(id, state) => {
                let (entity, is_teleported) = (entity(id)?, state.teleported);
                self.recorder.apply_report(&entity, state);
                if is_teleported && entity.remote.get() {
                    self.shared.hitboxes.forget(entity.key);
                    self.shared.predictions.teleport(&entity);
                }
            }
            server::Event::AudienceChanged(id, peer) => {
                self.shared.synchronizers.refresh(&*entity(id)?, peer)
            }
            server::Event::Expelled { peer, detail } => self.shared.link.expel(peer, detail),
        }
        Some(())
    }

    pub fn on_replica_entered(&self, entity: &Rc<Entity>) {
        self.publisher.on_entered(entity);
    }

    pub fn on_replica_exited(&self, entity: &Rc<Entity>, is_being_freed: bool) {
        self.publisher.enqueue(entity);
        self.recorder.on_exited(entity, is_being_freed);
    }

    pub fn update_authority(&self, entity: &Rc<Entity>) {
        self.recorder.update_authority(entity);
    }

    pub fn has_node(&self, entity: &Entity, peer: PeerId) -> bool {
        // After a move, its path is one that the clients do not have yet.
        !entity.is_queued.get()
            && entity.id.get().is_some_and(|id| self.server.get().has_node(peer, id))
    }

    pub fn announce_synchronizers(&self, entity: &Entity) {
        self.publisher.announce_synchronizers(entity);
    }

    /// Spawns `node`, a new instance of a scene, for everyone. On failure it logs why and frees it.
    pub fn spawn(&self, node: Gd<Node>, order: Order) -> Option<Rc<Entity>> {
        if !self.players.is_present(order.owner) {
            return spawning::refuse(
                node,
                &format!("its owner, peer {}, is not connected", order.owner.0),
            );
        }
        let entity =
            spawning::spawn(&self.shared.registry, &self.shared.branch, node, order, |entity| {
                entity.spawned.set(true);
                self.publisher.enrol(entity);
            })?;
        self.shared.signals.spawned(&entity);
        entity.is_alive().then_some(entity)
    }

    pub fn spawn_from_tick(
        &self,
        node: &Gd<Node>,
        scene: &Gd<PackedScene>,
        transform: Variant,
        properties: AnyDictionary,
    ) -> Option<Gd<Node>> {
        let (_, source) = self.shared.predictions.source_of_effect(node, "spawn", |_| true)?;
        let order = Order::from_tick(&source, self.tick(), transform, properties);
        Some(self.spawn(scene.instantiate()?, order)?.node.clone())
    }

    /// Clients lose it now, and its node is freed at the end of the frame.
    pub fn despawn(&self, entity: &Rc<Entity>) -> Error {
        if self.shared.registry.is_stock(entity.key) {
            godot_error!(
                "Cannot despawn {}: a MultiplayerSpawner made it. Call queue_free() on it.",
                entity.label()
            );
            return Error::ERR_UNAUTHORIZED;
        }
        // What happened before must reach the clients first, and a level's node must be known before it
        // can be struck off.
        if entity.phase.get() != Phase::Fresh || !entity.spawned.get() {
            self.publisher.publish();
        }
        if entity.is_alive() {
            entity.node.clone().queue_free();
            self.publisher.retire_family(entity);
            self.send();
        }
        Error::OK
    }

    pub fn change_scene(&self, scene: Gd<Node>, path: &str) {
        let removed = self.publisher.leave_scene();
        self.server.get().change_scene(path.into(), |place| removed.contains(place));
        let clients = self.players.clients();
        self.send();
        self.shared.branch.begin_loading(scene, path);
        for peer in clients.into_iter().chain([PeerId::SERVER]) {
            (self.shared.events)(Event::PlayerLoaded(peer, false));
        }
    }

    /// Shows `look` the world as `peer` saw it, at most `max_rewind_ms` ago. It must run no script.
    pub fn rewind<R>(
        &self,
        peer: PeerId,
        max_rewind_ms: f64,
        look: impl FnOnce(Option<&Past>) -> R,
    ) -> R {
        let server = self.server.get();
        let is_predicted = &|entity: &Entity| self.shared.predictions.of(entity).is_some();
        let ticks = max_rewind_ms.max(0.0) / 1000.0 * f64::from(server.timing().rate);
        look(server.sight(peer, ticks).map(|sight| Past { sight, peer, is_predicted }).as_ref())
    }
}
