//! Runs each object's tick function: on the server, and ahead of it on the owner.

mod announce;
mod body;
mod effects;
mod foreseen;
mod predictor;
mod reconcile;
mod visuals;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ahash::AHashMap;
use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::client::Client;
use tandem_core::state::Source;
use tandem_core::{PeerId, Tick};

pub use predictor::{Predictor, Step};

use super::entity::Phase;
use super::inputs::borrowed;
use super::{Entity, World};

#[derive(Default)]
pub struct Predictions {
    /// In the order in which they tick.
    list: RefCell<Vec<Rc<Predictor>>>,
    by_node: RefCell<AHashMap<InstanceId, Rc<Predictor>>>,
    /// On a client: the tick that is being simulated, and whether it was simulated before.
    current: Cell<Option<(Tick, bool)>>,
}

impl Predictions {
    pub fn tick(&self) -> Option<Tick> {
        self.current.get().map(|(tick, _)| tick)
    }

    pub fn is_replaying(&self) -> bool {
        self.current.get().is_some_and(|(_, replaying)| replaying)
    }

    pub fn of(&self, entity: &Entity) -> Option<Rc<Predictor>> {
        self.by_node.borrow().get(&entity.key).cloned()
    }

    fn all(&self) -> Vec<Rc<Predictor>> {
        self.list.borrow().clone()
    }
}

impl World {
    /// Replaces the node's predictor, if it has one.
    pub fn add_predictor(&self, predictor: Rc<Predictor>) {
        self.remove_predictor(predictor.key);
        self.predictions.by_node.borrow_mut().insert(predictor.key, predictor.clone());
        self.predictions.list.borrow_mut().push(predictor.clone());
        let entity = self.registry.borrow().of_node(predictor.key);
        entity.inspect(|entity| self.update_authority(entity));
    }

    pub fn remove_predictor(&self, node: InstanceId) {
        let Some(predictor) = self.predictions.by_node.borrow_mut().remove(&node) else {
            return;
        };
        self.predictions.list.borrow_mut().retain(|other| !Rc::ptr_eq(other, &predictor));
        predictor.removed.set(true);
        predictor.smoothing.remove_offsets();
        self.cancel_spawns(&predictor);
        let entity = self.registry.borrow().of_node(node);
        entity
            .filter(|entity| entity.present.get())
            .inspect(|entity| self.update_authority(entity));
    }

    /// The predictor's entity, if both are there to be ticked.
    fn subject(&self, predictor: &Predictor) -> Option<Rc<Entity>> {
        if predictor.removed.get() {
            return None;
        } else if !predictor.node.is_instance_valid() {
            self.remove_predictor(predictor.key);
            return None;
        }
        let entity = self.entity(&predictor.node);
        if entity.is_none()
            && predictor.node.is_inside_tree()
            && super::child_of_class::<crate::nodes::TandemReplica>(&predictor.node).is_none()
        {
            self.complain(
                &predictor.node,
                "it cannot be predicted without a TandemReplica. Add one as its child.",
            );
        }
        entity.filter(|entity| {
            entity.present.get() && entity.phase.get() != Phase::Dead && entity.node.is_node_ready()
        })
    }

    /// Calls the tick function with the current tick's input.
    fn run_step(&self, predictor: &Predictor, entity: &Rc<Entity>) {
        predictor.prepare(entity).iter().for_each(|problem| self.complain(&entity.node, problem));
        if !entity.present.get()
            || !entity.node.can_process()
            || entity.node.is_queued_for_deletion()
        {
            return;
        }
        let cached =
            predictor.controls.borrow().upgrade().filter(|controls| controls.present.get());
        let controls = cached.or_else(|| self.controls_of(entity, &predictor.step));
        predictor.controls.replace(controls.as_ref().map(Rc::downgrade).unwrap_or_default());
        let input = match controls {
            Some(controls) => {
                controls.prepare().iter().for_each(|problem| self.complain(&entity.node, problem));
                controls.copy(borrowed(&self.input_of(&controls)))
            }
            None => PackedByteArray::from(self.raw_input(entity.owner.get())).to_variant(),
        };
        if entity.present.get() {
            predictor.run(&input, entity.node.get_physics_process_delta_time(), &self.own_codec());
        }
    }

    pub(super) fn simulate_on_server(&self) {
        for predictor in self.predictions.all() {
            if let Some(entity) = self
                .subject(&predictor)
                .filter(|entity| !entity.remote.get() && self.is_authority())
            {
                predictor.smoothing.begin_step(predictor.body.as_ref());
                self.run_step(&predictor, &entity);
            }
        }
    }

    /// On the server: the exact state of each object that a client predicts, after all that this
    /// tick did to it.
    pub(super) fn capture_predicted(&self) {
        for predictor in self.predictions.all() {
            let entity = self
                .subject(&predictor)
                .filter(|entity| !entity.remote.get() && entity.owner.get() != PeerId::SERVER);
            let index = |entity: &Entity| entity.binding()?.layout.value_index(&Source::Predicted);
            if let Some((id, index)) =
                entity.as_ref().and_then(|entity| entity.id.get().zip(index(entity)))
            {
                let bytes = predictor.read(&self.own_codec()).motion.encode();
                self.server(|server| server.set_value(id, index, &bytes));
            }
        }
    }

    pub(super) fn begin_client_step(&self) {
        let (era, before) = (self.era.get(), self.tick());
        let Some(steps) = self.client(Client::begin_step) else {
            return;
        };
        self.show_watched_presses();
        if steps.jumped {
            self.predictions.all().iter().for_each(|predictor| predictor.log.borrow_mut().clear());
        }
        if self.client(|client| client.is_synced()) == Some(true) {
            self.reconcile(if steps.jumped { steps.first - 1 } else { before });
        }
        for predictor in
            self.predictions.all().iter().filter(|predictor| self.subject(predictor).is_some())
        {
            predictor.smoothing.begin_step(predictor.body.as_ref());
        }
        for tick in steps.ticks().take_while(|_| self.era.get() == era) {
            self.predictions.current.set(Some((tick, false)));
            self.submit_input(tick);
            for predictor in self.predictions.all() {
                if let Some(entity) = self.subject(&predictor).filter(|_| self.era.get() == era) {
                    self.predict_tick(&predictor, &entity, tick);
                }
            }
            self.emit("ticked", &[tick.to_variant()]);
        }
        self.predictions.current.set(None);
    }

    fn predict_tick(&self, predictor: &Predictor, entity: &Rc<Entity>, tick: Tick) {
        let has_authority = !entity.remote.get()
            && entity.binding().is_some_and(|binding| binding.layout.owner_authority);
        if has_authority {
            self.run_step(predictor, entity);
        } else if predictor.is_running() && !entity.remote.get() {
            // The engine carries a rider once for each physics step, but steering runs two ticks in
            // one step, or none.
            let frame = Engine::singleton().get_physics_frames();
            let irregular = predictor.last_frame.replace(frame) + 1 != frame;
            let ground = predictor
                .ground
                .get()
                .filter(|_| irregular)
                .map(|ground| (ground, ground.now(predictor.body.as_ref())));
            self.step_and_record(
                predictor,
                entity,
                tick,
                ground.and_then(|(ground, now)| Some((ground, now?))),
            );
        }
    }

    pub(super) fn end_client_step(&self) {
        self.report_owned();
        self.announce_predicted();
        self.audit();
        self.client(Client::end_step);
    }

    /// What was predicted no longer holds: start again from the server's next state.
    pub(super) fn restart_prediction(&self, entity: &Entity) {
        if let Some(predictor) = self.predictions.of(entity) {
            predictor.log.borrow_mut().clear();
            predictor.provisional.set(false);
        }
    }

    pub(super) fn reset_predictions(&self) {
        self.predictions.current.set(None);
        for predictor in self.predictions.all() {
            predictor.log.borrow_mut().clear();
            predictor.provisional.set(false);
            self.cancel_spawns(&predictor);
        }
    }
}
