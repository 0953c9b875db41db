//! A client's side of a world: the order of its tick and its frame, and the server's events, each run
//! at its moment with its state in place.

mod action;
mod audit;
mod bodies;
mod first_values;
mod objects;
mod order;
mod pace;
mod perform;
mod plan;
mod prediction;
mod references;
mod removal;
mod reports;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use godot::classes::Engine;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::calls::Route;
use tandem_core::client::{Client, Event};
use tandem_core::input::{Channel, View};
use tandem_core::wire::{Call, CallMode, Callee, DecodeError, Topic};
use tandem_core::{NetId, PeerId, Tick};

use super::input::Bytes;
use super::side::Core;
use super::state::assign::Stage;
use super::{Controls, Entity, Shared};
use crate::engine::scenes::load_scene;
use audit::Audit;
use objects::Objects;
use pace::Pace;
use perform::Presenter;
use plan::Pass;
use prediction::Prediction;
use removal::Removals;
use reports::Reporter;

pub struct Mirror {
    shared: Rc<Shared>,
    pub client: Rc<Core<Client>>,
    presenter: Rc<Presenter>,
    reporter: Rc<Reporter>,
    pub prediction: Rc<Prediction>,
    objects: Rc<Objects>,
    removals: Removals,
    audit: Audit,
    pace: RefCell<Pace>,
    /// The engine's tick rate from before it took the server's.
    own_tick_rate: Cell<Option<i32>>,
    is_running_events: Cell<bool>,
}

impl Mirror {
    pub(super) fn new(shared: Rc<Shared>) -> Rc<Self> {
        let client = Core::new(Client::default(), |it| &mut it.outbox, shared.link.clone());
        let presenter = Rc::new(Presenter::new(&shared, client.clone()));
        let reporter = Rc::new(Reporter::new(&shared, client.clone(), presenter.clone()));
        let prediction = Rc::new(Prediction::new(
            shared.clone(),
            client.clone(),
            presenter.clone(),
            reporter.clone(),
        ));
        let objects = Rc::new(Objects::new(
            &shared,
            client.clone(),
            presenter.clone(),
            reporter.clone(),
            prediction.clone(),
        ));
        Rc::new(Self {
            removals: Removals::new(&shared, objects.clone()),
            audit: Audit::new(shared.registry.clone(), presenter.clone(), prediction.clone()),
            pace: RefCell::default(),
            own_tick_rate: Cell::new(None),
            is_running_events: Cell::new(false),
            shared,
            client,
            presenter,
            reporter,
            prediction,
            objects,
        })
    }

    pub fn close(&self) {
        self.client.close();
        *self.client.get() = Client::default();
        self.prediction.close();
        self.objects.close();
        self.removals.close();
        if let Some(rate) = self.own_tick_rate.take() {
            Engine::singleton().set_physics_ticks_per_second(rate);
        }
    }

    pub fn greet(&self) {
        self.client.get().greet(self.shared.link.local_id());
    }

    pub fn send(&self) {
        self.client.send();
    }

    pub fn tick(&self) -> Tick {
        self.prediction.tick()
    }

    pub fn view(&self) -> View {
        self.client.get().view()
    }

    pub fn input_on(&self, peer: PeerId, channel: Channel) -> Bytes {
        self.prediction.input_on(peer, channel)
    }

    pub fn begin_tick(&self) {
        self.pace.borrow_mut().count_step();
        self.objects.finish_unready();
        self.reporter.bodies.place_nested(|id| self.objects.is_nested(id));
        self.shared.inputs.for_each_present(Controls::show_next_press);
        self.prediction.step();
    }

    pub fn end_tick(&self) {
        self.reporter.report_all();
        if self.shared.predictions.is_in_use() {
            self.prediction.announce_changes();
        }
        let timing = self.client.get().timing();
        if let Some(timing) = timing {
            self.audit.step(&timing);
        }
        self.client.get().end_step();
    }

    pub fn begin_frame(&self, fraction: f64) {
        self.client.get().skip_steps(self.pace.borrow_mut().count_lost_steps());
        self.objects.finish_unready();
        self.retry_waiting();
        let clock = {
            let client = self.client.get();
            client.timing().map(|timing| (client.complete_tick(), timing))
        };
        if let Some((complete, timing)) = clock {
            self.removals.free_unclaimed(complete, &timing);
        }
        self.client.get().begin_frame(fraction);
        self.presenter.present(Pass::Everything);
        self.run_events(true);
        if self.shared.attachments.is_in_use() {
            self.shared.attachments.show(self.view().time, prediction::tolerance(&self.client));
        }
        self.reporter.bodies.undo_engine_moves();
    }

    fn retry_waiting(&self) {
        self.objects.release_departed();
        if self.objects.is_search_due(self.removals.awaited()) {
            self.removals.retry();
            self.objects.retry();
        }
    }

    /// For a script that asks, perhaps from inside a `_ready`.
    pub fn retry_now(&self) {
        self.objects.tree_changed.set(true);
        self.objects.urge(|| self.retry_waiting());
    }

    pub fn hasten_spawn(&self, id: NetId) -> Option<Rc<Entity>> {
        self.objects.hasten(id)
    }

    /// A node from before connecting, which the server's object of the same path and scene takes
    /// over. `is_own` if this game was its server until now.
    pub fn inherit(&self, entity: &Rc<Entity>, is_own: bool) {
        self.objects.inherit(entity);
        if is_own {
            self.removals.await_claim(entity);
        }
    }

    pub fn bring_all_home(&self) {
        self.removals.bring_all_home();
    }

    pub fn on_replica_entered(&self, entity: &Rc<Entity>) {
        if entity.id.get().is_none() {
            self.objects.tree_changed.set(true);
        }
    }

    pub fn on_replica_exited(&self, entity: &Rc<Entity>, _is_being_freed: bool) {
        self.objects.note_departure(entity);
    }

    pub fn update_authority(&self, entity: &Rc<Entity>) {
        self.reporter.update_authority(entity);
    }

    pub fn has_node(&self, entity: &Entity, peer: PeerId) -> bool {
        let Some(id) = entity.id.get() else {
            // A client's own instance is no business of Tandem's, unless the server is to take it over.
            return entity.made.borrow().is_none();
        };
        peer == PeerId::SERVER
            || self.client.get().replica(id).is_some_and(|it| it.audience.contains(&peer))
    }

    pub fn announce_synchronizers(&self, entity: &Entity) {
        self.objects.announce_synchronizers(entity);
    }

    pub fn release_ownership(&self, entity: &Rc<Entity>, id: NetId) {
        self.reporter.report_last(entity);
        self.client.get().release_ownership(id);
        self.send();
    }

    #[inline]
    pub fn prepare_call(&self) {
        self.reporter.report_before_call();
    }

    pub fn send_call(&self, call: &mut Call, mode: CallMode, route: Route) -> Error {
        if let Some(error) = self.shared.link.refuse_burst(call, mode) {
            return error;
        }
        let (name, arguments) = (call.name.clone(), std::mem::take(&mut call.arguments));
        if !self.client.get().call(Call { name, arguments, peer: route.target, ..*call }, mode) {
            godot_error!(
                "Cannot call the RPC \"{}\": the server has not answered, and too many calls wait. Does it use Tandem?",
                call.name
            );
            return Error::ERR_BUSY;
        }
        self.send();
        Error::OK
    }

    pub fn emit_event(&self, node: &Gd<Node>, name: &str, args: &AnyArray) {
        self.prediction.emit_event(node, name, args);
    }

    pub fn spawn_from_tick(
        &self,
        node: &Gd<Node>,
        scene: &Gd<PackedScene>,
        transform: Variant,
        properties: AnyDictionary,
    ) -> Option<Gd<Node>> {
        self.prediction.spawn(node, scene, transform, properties)
    }

    /// At `fraction` of the way to the next physics step.
    pub fn receive(&self, fraction: f64, topic: Topic, payload: &[u8]) -> Result<(), DecodeError> {
        let result = self.client.get().handle_packet(fraction, topic, payload);
        if topic != Topic::Tick {
            loop {
                let Some(event) = self.client.get().poll_event() else { break };
                self.handle(event);
            }
            self.send();
        }
        result
    }

    /// At the end of a poll.
    #[inline]
    pub fn run_urgent_events(&self) {
        if self.client.get().has_urgent_events() {
            self.run_events(false);
            self.send();
        }
    }

    /// The connection is about to end. Returns whether that must wait for the end of this poll.
    pub fn flush_events(&self) -> bool {
        !self.is_running_events.get() && self.client.get().flush_events()
    }

    /// `is_drawn` if every pose is that of the view time already.
    fn run_events(&self, is_drawn: bool) {
        if self.is_running_events.replace(true) {
            return;
        }
        let (mut packets, mut has_run) = (Vec::new(), false);
        while !self.client.is_closed() {
            // A row of packets is given to the engine at once.
            if !packets.is_empty() && !self.client.get().is_packet_next() {
                self.shared.link.replay(std::mem::take(&mut packets));
                continue;
            }
            let event = self.client.get().poll_due();
            match event {
                Some(Event::Packet(packet)) => packets.push(packet),
                Some(Event::States) => {
                    let has_poses = is_drawn && !self.client.get().is_ahead_of_view();
                    self.presenter.present(if has_poses { Pass::Values } else { Pass::Everything });
                }
                Some(event) => self.handle(event),
                None if packets.is_empty() => break,
                None => {}
            }
            self.objects.retry_hastened();
            has_run = true;
        }
        self.is_running_events.set(false);
        if has_run && is_drawn {
            self.presenter.present(Pass::Values);
        }
    }

    fn handle(&self, event: Event) {
        match event {
            Event::TickRate(rate) => self.adopt_tick_rate(rate as i32),
            Event::ReliableStates => {
                self.client.get().begin_frame(0.0);
                self.presenter.present(Pass::Everything);
            }
            Event::Foreseeable(call) => {
                if !self
                    .object_of(&call)
                    .is_some_and(|entity| self.prediction.confirm_event(&entity, &call))
                {
                    self.client.get().schedule_call(call);
                }
            }
            Event::AudienceChanged(id, peer) => {
                if let Some(entity) = self.shared.registry.of_id(id) {
                    self.shared.synchronizers.refresh(&entity, peer);
                }
            }
            Event::Scene(None) => self.confirm_scene(),
            Event::Scene(Some(path)) => self.load_scene(&path),
            Event::Spawned(id, spawned) => self.objects.on_spawned(id, spawned),
            Event::Despawned(id) => {
                if let Some(entity) = self.shared.registry.of_id(id).filter(|it| it.present.get()) {
                    self.prediction.membership.dismiss(&entity);
                    self.reporter.show_latest(&entity);
                }
                self.reporter.forget(id);
                self.removals.on_despawned(id);
            }
            Event::Presence(place, presence) => self.removals.on_presence(place, presence),
            Event::Moved { id, parent, name, order } => {
                self.objects.on_moved(id, parent, name, order)
            }
            Event::Ordered(id, order) => self.objects.on_ordered(id, order),
            Event::OwnerChanged(id) => self.on_owner_changed(id),
            Event::Call(call) => self.run_call(&call),
            Event::States | Event::Packet(_) => {}
        }
    }

    /// A call may name an object that has been waiting for a node that is now there.
    fn object_of(&self, call: &Call) -> Option<Rc<Entity>> {
        let id = call.object?;
        if self.shared.registry.of_id(id).is_none() {
            self.retry_now();
        }
        self.shared.registry.of_id(id)
    }

    fn run_call(&self, call: &Call) {
        let (caller, calls) = (PeerId(call.peer), &self.shared.calls);
        match (call.callee, self.object_of(call)) {
            (Callee::Named, entity) => calls.run_named(caller, call, entity.as_deref()),
            (Callee::Event(tick), Some(entity)) => {
                self.prediction.receive_event(&entity, tick, call)
            }
            (Callee::Method, Some(entity)) => {
                if let Some(admitted) = calls.admit(&entity, caller, call) {
                    calls.run(caller, admitted);
                }
            }
            (_, None) => {
                log::debug!("Dropped the call {:?}: this client lacks its node.", call.name)
            }
        }
    }

    fn on_owner_changed(&self, id: NetId) {
        let owner = self.client.get().replica(id).map(|replica| replica.owner);
        let Some((entity, owner)) = self.shared.registry.of_id(id).zip(owner) else {
            return;
        };
        let was_simulated = self.reporter.simulates(&entity);
        entity.owner.set(owner);
        self.prediction.on_owner_changed(&entity);
        self.reporter.update_authority(&entity);
        if was_simulated || self.reporter.simulates(&entity) {
            // The server's values were passed over while this client had its own.
            self.presenter.restart_values(&entity);
        }
        if !entity.remote.get() {
            self.presenter.present_now(&entity, Stage::Running);
        }
        self.shared.signals.owner_changed(&entity);
    }

    fn load_scene(&self, path: &str) {
        self.removals.forget_awaited();
        let Some(node) = load_scene(path).and_then(|scene| scene.instantiate()) else {
            godot_error!(
                "The server's scene is {path:?}, which this game does not have. Use the same build on both sides."
            );
            return (self.shared.events)(super::Event::SceneMissing);
        };
        self.shared.branch.begin_loading(node, path);
    }

    pub fn confirm_scene(&self) {
        self.client.get().scene_loaded();
        self.send();
    }

    fn adopt_tick_rate(&self, rate: i32) {
        let mut engine = Engine::singleton();
        let own = engine.get_physics_ticks_per_second();
        if own != rate && self.shared.branch.is_whole_tree() {
            self.own_tick_rate.set(self.own_tick_rate.get().or(Some(own)));
            engine.set_physics_ticks_per_second(rate);
        } else if own != rate {
            godot_warn!(
                "The server runs {rate} physics ticks a second and this client {own}. Set Engine.physics_ticks_per_second to match."
            );
        }
    }
}
