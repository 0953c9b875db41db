//! Runs the ticks of what this client owns, ahead of the server.

mod effects;
pub mod foreseen;
mod reconcile;

use std::cell::Cell;
use std::rc::Rc;

use tandem_core::client::Client;
use tandem_core::input::{Channel, Frame};
use tandem_core::prediction::predict;
use tandem_core::state::Value;
use tandem_core::{PeerId, Tick};

use crate::world::input::{Bytes, owned};
use crate::world::side::Core;
use crate::world::state::slot::Slot;
use crate::world::{Entity, Shared};
use reconcile::Subject;

/// How far a late input may move an effect.
const TOLERANCE_SECONDS: f32 = 0.25;
/// A longer gap is not replayed; the next state from the server closes it.
const LONGEST_REPLAY_SECONDS: f32 = 2.0;

pub struct Prediction {
    shared: Rc<Shared>,
    client: Rc<Core<Client>>,
    /// The tick that is being simulated.
    current: Cell<Option<Tick>>,
    pub is_replaying: Cell<bool>,
}

/// [`TOLERANCE_SECONDS`] in ticks.
pub fn tolerance(client: &Core<Client>) -> u32 {
    client.get().timing().map_or(0, |timing| timing.ticks(TOLERANCE_SECONDS))
}

impl Prediction {
    pub(super) fn new(shared: Rc<Shared>, client: Rc<Core<Client>>) -> Self {
        Self { shared, client, current: Cell::new(None), is_replaying: Cell::new(false) }
    }

    pub fn tick(&self) -> Tick {
        self.current.get().unwrap_or_else(|| self.client.get().tick())
    }

    /// A client knows only its own.
    pub fn input_on(&self, peer: PeerId, channel: Channel) -> Bytes {
        let tick = self.tick();
        if peer == self.shared.link.local_id() {
            owned(self.client.get().input_on(tick, channel))
        } else {
            None
        }
    }

    /// What was predicted no longer holds: start again from the server's next state.
    pub fn restart(&self, entity: &Entity) {
        if let Some(predictor) = self.shared.predictions.of(entity) {
            predictor.restart();
        }
    }

    pub fn teleport(&self, entity: &Entity) {
        self.shared.predictions.teleport(entity);
    }

    /// One physics step, which holds two ticks or none while the clock is steered.
    pub fn step(&self) {
        let (predictions, before) = (&self.shared.predictions, self.tick());
        let steps = self.client.get().begin_step();
        if steps.jumped {
            predictions.all().iter().for_each(|predictor| predictor.log.borrow_mut().clear());
        }
        if self.client.get().is_synced() {
            self.reconcile(if steps.jumped { steps.first - 1 } else { before });
        }
        for (predictor, _) in predictions.subjects() {
            predictor.smoothing.begin_step(predictor.body.as_ref());
        }
        for tick in steps.ticks().take_while(|_| !self.client.is_closed()) {
            self.current.set(Some(tick));
            let (mut frame, view) = (Frame::default(), self.client.get().view());
            (frame.press, frame.view) =
                self.shared.inputs.collect(view, |channel, bytes| frame.add(channel, bytes));
            self.client.get().set_input(tick, frame);
            for (predictor, entity) in predictions.subjects() {
                if entity.remote.get() || self.client.is_closed() {
                    continue;
                }
                if entity.binding().is_some_and(|binding| binding.layout.owner_authority) {
                    predictions.run_step(&predictor, &entity, |peer, channel| {
                        self.input_on(peer, channel)
                    });
                } else if predictor.is_running() {
                    predict(&Subject::new(self, predictor, entity), tick, None);
                }
            }
            self.shared.signals.ticked(tick);
        }
        self.current.set(None);
    }

    /// `present` is the last tick that was predicted.
    fn reconcile(&self, present: Tick) {
        let predictions = &self.shared.predictions;
        let longest = self.client.get().timing().map_or(0, |it| it.ticks(LONGEST_REPLAY_SECONDS));
        let own = predictions.subjects().filter(|(_, entity)| !entity.remote.get());
        let subjects: Vec<_> =
            own.map(|(predictor, entity)| Subject::new(self, predictor, entity)).collect();
        let corrected = tandem_core::prediction::reconcile(&subjects, present, longest);
        self.current.set(None);
        self.is_replaying.set(false);
        corrected.into_iter().for_each(Subject::smooth_correction);
        predictions.all().iter().for_each(|predictor| self.expire_effects(predictor));
    }

    /// Whether this client's own prediction accounts for the property's value.
    pub fn accounts_for(&self, entity: &Entity, slot: &Slot) -> bool {
        let (Some(predictor), false) = (self.shared.predictions.of(entity), entity.remote.get())
        else {
            return false;
        };
        let complete = self.client.get().complete_tick();
        foreseen::is_ahead(slot, complete.saturating_sub(tolerance(&self.client)))
            || predictor.covers_name(&slot.name)
    }

    /// Emits `property_changed` for what the prediction sets. That is done at the end of a step, so
    /// that a replay which ends where it began is silent.
    pub fn announce_changes(&self) {
        let codec = self.shared.registry.own_codec();
        for (predictor, entity) in self.shared.predictions.subjects() {
            let mut announced = predictor.announced.take();
            let is_heard =
                !entity.remote.get() && predictor.is_running() && entity.is_listened_to();
            let (Some(binding), true) = (entity.binding(), is_heard) else {
                continue;
            };
            announced.resize(binding.slots.len(), Value::new());
            for (slot, last) in binding.slots.iter().zip(&mut announced) {
                let bytes =
                    slot.get(&entity).map(|now| slot.bytes_of(&now, &codec)).unwrap_or_default();
                if !bytes.is_empty()
                    && bytes != *last
                    && let Some(old) = codec.decode(&std::mem::replace(last, bytes))
                    && predictor.covers_name(&slot.name)
                {
                    entity.emit_changed(&slot.name, old);
                }
            }
            predictor.announced.set(announced);
        }
    }
}
