//! Runs the ticks of what this client owns, and of what is near that, ahead of the server.

mod effects;
pub mod foreseen;
mod member;
mod membership;
mod overlaps;
mod physics;
mod platforms;
mod recall;
mod reconcile;
mod riding;
mod tempo;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tandem_core::client::Client;
use tandem_core::input::{Channel, Frame};
use tandem_core::prediction::{Predicted, forecast_group, predict, reconcile_group, remember};
use tandem_core::state::Value;
use tandem_core::{PeerId, Tick};

use super::perform::Presenter;
use super::reports::Reporter;
use crate::world::input::{Bytes, owned};
use crate::world::side::Core;
use crate::world::state::slot::Slot;
use crate::world::{Entity, Shared};
use membership::{Arrival, Membership};
use physics::{GroupPhysics, Pause};
use platforms::Platforms;
use reconcile::Subject;
use tempo::Tempo;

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
    /// A tick function runs that the server runs too.
    pub is_in_tick: Cell<bool>,
    pub membership: Membership,
    /// After a physics step without a tick, which the bodies must sit out too.
    pauses: RefCell<Vec<Pause>>,
    platforms: Platforms,
    tempo: Tempo,
    was_predicting: Cell<bool>,
}

/// [`TOLERANCE_SECONDS`] in ticks.
pub fn tolerance(client: &Core<Client>) -> u32 {
    client.get().timing().map_or(0, |timing| timing.ticks(TOLERANCE_SECONDS))
}

impl Prediction {
    pub(super) fn new(
        shared: Rc<Shared>,
        client: Rc<Core<Client>>,
        presenter: Rc<Presenter>,
        reporter: Rc<Reporter>,
    ) -> Self {
        Self {
            membership: Membership::new(shared.clone(), client.clone(), presenter, reporter),
            shared,
            client,
            current: Cell::new(None),
            is_replaying: Cell::new(false),
            is_in_tick: Cell::new(false),
            pauses: RefCell::default(),
            platforms: Platforms::default(),
            tempo: Tempo::default(),
            was_predicting: Cell::new(false),
        }
    }

    pub fn close(&self) {
        self.platforms.clear();
        self.tempo.release();
        self.pauses.take();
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

    /// A member goes on as it was, on another player's input.
    pub fn on_owner_changed(&self, entity: &Entity) {
        if self.shared.predictions.of(entity).is_some_and(|it| !it.is_member.get()) {
            self.restart(entity);
        }
    }

    pub fn teleport(&self, entity: &Entity) {
        self.shared.predictions.teleport(entity);
    }

    /// One physics step, which holds two ticks or none while the clock is steered.
    pub fn step(&self) {
        let (predictions, before) = (&self.shared.predictions, self.tick());
        self.pauses.take();
        self.remember_bodies(before);
        let steps = self.client.get().begin_step();
        if steps.jumped {
            predictions.all().iter().for_each(|predictor| predictor.log.borrow_mut().clear());
        }
        // A group can make a predictor of what has none, and the last to go leaves things to undo.
        let is_predicting = predictions.is_in_use() || self.client.get().has_group();
        if self.client.get().is_synced()
            && (self.was_predicting.replace(is_predicting) || is_predicting)
        {
            self.observe(steps.first);
            self.reconcile(if steps.jumped { steps.first - 1 } else { before });
        }
        self.tempo.follow();
        for (predictor, _) in predictions.subjects().filter(|(_, it)| !it.remote.get()) {
            predictor.begin_step();
        }
        if steps.count == 0 {
            self.pauses.replace(Pause::of(&self.members()));
        }
        for tick in steps.ticks().take_while(|_| !self.client.is_closed()) {
            if tick > steps.first && !self.membership.is_empty() {
                GroupPhysics::new(&self.members()).step_once();
                self.remember_bodies(tick - 1);
            }
            self.current.set(Some(tick));
            let (mut frame, view) = (Frame::default(), self.client.get().view());
            (frame.press, frame.view) =
                self.shared.inputs.collect(view, |channel, bytes| frame.add(channel, bytes));
            if let Some(receipt) = self.membership.receipt(frame.view.time)
                && !frame.add(Channel::Group, &receipt)
            {
                log::debug!("Left the group's receipt out of an input: that is full.");
            }
            self.client.get().set_input(tick, frame);
            if predictions.is_in_use() {
                self.run_ticks(tick);
            }
            if self.shared.attachments.is_in_use() {
                self.shared.attachments.step(tick);
            }
            self.shared.signals.ticked(tick);
        }
        self.current.set(None);
    }

    #[inline(never)]
    fn run_ticks(&self, tick: Tick) {
        let predictions = &self.shared.predictions;
        for (predictor, entity) in predictions.subjects() {
            if entity.remote.get() || self.client.is_closed() {
                continue;
            }
            if entity.binding().is_some_and(|binding| binding.layout.owner_authority) {
                predictions
                    .run_step(&predictor, &entity, |peer, channel| self.input_on(peer, channel));
            } else if predictor.is_running() && predictor.rigid.is_some() {
                Subject::new(self, predictor, entity).step(tick, None);
            } else if predictor.is_running() {
                let subject = Subject::new(self, predictor, entity);
                predict(&subject, tick, None);
                subject.claim(tick);
            }
        }
    }

    /// Keeps up with the platforms while a character is predicted. `next` is the next tick.
    #[inline(never)]
    fn observe(&self, next: Tick) {
        let own = self.shared.predictions.subjects().filter(|(_, entity)| !entity.remote.get());
        let own: Vec<_> = own.map(|(predictor, _)| predictor).collect();
        if own.is_empty() {
            self.tempo.release();
        }
        if own.iter().any(|it| it.body.as_ref().is_some_and(|body| body.is_character)) {
            self.platforms.observe(&self.shared, &self.client.get(), next);
        } else {
            self.platforms.clear();
        }
    }

    /// In the order in which they tick.
    fn members(&self) -> Vec<Subject<'_>> {
        if self.membership.is_empty() {
            return Vec::new();
        }
        let members = self.shared.predictions.subjects().filter(|(it, _)| it.is_member.get());
        members.map(|(predictor, entity)| Subject::new(self, predictor, entity)).collect()
    }

    /// The physics has stepped since `tick`, which completes that tick for the rigid bodies.
    fn remember_bodies(&self, tick: Tick) {
        if !self.shared.predictions.has_rigid() {
            return;
        }
        for (predictor, entity) in self.shared.predictions.subjects() {
            if predictor.rigid.is_some() && predictor.is_running() && !entity.remote.get() {
                remember(&Subject::new(self, predictor, entity), tick);
            }
        }
    }

    fn reconcile_members(&self, present: Tick, longest: u32) {
        let timing = self.client.get().timing();
        let (Some(arrivals), Some(timing)) = (self.membership.update(), timing) else {
            return;
        };
        let members = self.members();
        let physics = GroupPhysics::new(&members);
        if physics.is_forecast() {
            forecast_group(&members, &physics, present, longest, &timing);
        } else {
            reconcile_group(&members, &physics, present, longest);
        }
        members.iter().for_each(Subject::smooth_correction);
        arrivals.iter().for_each(Arrival::smooth);
    }

    /// `present` is the last tick that was predicted.
    #[inline(never)]
    fn reconcile(&self, present: Tick) {
        let predictions = &self.shared.predictions;
        let longest = self.client.get().timing().map_or(0, |it| it.ticks(LONGEST_REPLAY_SECONDS));
        let flights = self.membership.flights();
        self.reconcile_members(present, longest);
        let own = predictions.subjects().filter(|(predictor, entity)| {
            !entity.remote.get() && !predictor.is_member.get() && !predictor.is_awaited.get()
        });
        let subjects: Vec<_> =
            own.map(|(predictor, entity)| Subject::new(self, predictor, entity)).collect();
        let corrected = tandem_core::prediction::reconcile(
            &subjects,
            GroupPhysics::unstepped,
            present,
            longest,
        );
        self.current.set(None);
        self.is_replaying.set(false);
        corrected.into_iter().for_each(Subject::smooth_correction);
        self.membership.resume(flights);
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
