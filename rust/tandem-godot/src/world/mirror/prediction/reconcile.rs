//! A predicted node, as the core's schedule of replays saves, restores and steps it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use glam::{Affine3A, Vec3};
use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::input::Channel;
use tandem_core::prediction::{Log, Motion, Predicted};
use tandem_core::{PeerId, Tick};

use super::riding::Ride;
use super::{Prediction, foreseen};
use crate::value::Codec;
use crate::world::Entity;
use crate::world::input::{Bytes, owned};
use crate::world::prediction::body::Ground;
use crate::world::prediction::{Mismatch, Predictor, State, Step};

/// A platform without a track cannot be wound back, so for one tick a body is brought to it instead.
#[derive(Clone, Copy)]
struct Detour {
    platform: InstanceId,
    /// Where the platform is to be at the end of the tick.
    then: Affine3A,
    back: Vec3,
}

pub struct Subject<'a> {
    pub(super) prediction: &'a Prediction,
    pub(super) predictor: Rc<Predictor>,
    pub(super) entity: Rc<Entity>,
    /// The server's state follows on the last, so that a correction is to be smoothed.
    pub(super) is_smooth: Cell<bool>,
    /// It is the first after a pause, which this client has kept up for a round trip too long.
    pub(super) has_resumed: Cell<bool>,
    is_restored: Cell<bool>,
    /// The physics is stepped between its replayed ticks.
    pub(super) is_stepped: Cell<bool>,
    /// What the last tick has led to, if that was not run.
    recalled: RefCell<Option<State>>,
    /// Once a correction has moved it: where in the world it was before, if it has a place.
    was_at: Cell<Option<Option<Affine3A>>>,
    detour: Cell<Option<Detour>>,
    ride: Cell<Option<Ride>>,
}

impl<'a> Subject<'a> {
    pub fn new(prediction: &'a Prediction, predictor: Rc<Predictor>, entity: Rc<Entity>) -> Self {
        Self {
            prediction,
            predictor,
            entity,
            is_smooth: Cell::default(),
            has_resumed: Cell::default(),
            is_restored: Cell::default(),
            is_stepped: Cell::default(),
            recalled: RefCell::default(),
            was_at: Cell::default(),
            detour: Cell::default(),
            ride: Cell::default(),
        }
    }

    pub(super) fn codec(&self) -> Codec<'_> {
        self.prediction.shared.registry.own_codec()
    }

    fn is_there(&self) -> bool {
        !self.prediction.client.is_closed()
            && self.prediction.shared.predictions.subject(&self.predictor).is_some()
    }

    /// Before a correction moves it.
    pub(super) fn note_move(&self) {
        if self.was_at.get().is_none() {
            self.was_at.set(Some(self.predictor.body.as_ref().map(|body| body.spatial.global())));
        }
    }

    pub fn smooth_correction(&self) {
        let Some(was_at) = self.was_at.get().filter(|_| self.is_there()) else {
            return;
        };
        match was_at.filter(|_| self.is_smooth.get()).zip(self.predictor.body.as_ref()) {
            Some((was_at, body)) => self.predictor.smoothing.absorb(&body.spatial, &was_at),
            None => {
                self.predictor.smoothing.skip();
                self.entity.skip_interpolation();
            }
        }
    }

    /// A platform in the same group is wound back with its rider, and needs no detour.
    fn is_rewound(&self, ground: &Ground) -> bool {
        let shared = &self.prediction.shared;
        self.predictor.is_member.get()
            && (shared.registry.of_key(ground.platform))
                .and_then(|platform| shared.predictions.of(&platform))
                .is_some_and(|platform| platform.is_member.get())
    }

    /// The server's newest state, if that is later than `checked`. A member's is that of its group.
    fn received(&self, checked: Tick) -> Option<(Tick, Motion)> {
        let (client, id) = (self.prediction.client.get(), self.entity.id.get()?);
        let replica = client.replica(id)?;
        if self.predictor.is_member.get() {
            let group = self.prediction.membership.group.borrow();
            // A rigid body is read as the next tick begins, and so may have that tick's teleport.
            self.is_smooth
                .set(checked > 0 && !replica.jumps(checked, group.tick.saturating_add(1)));
            return Some((group.tick, Motion::decode(&group.member(id)?.state).ok()?));
        }
        let (tick, layout) = (replica.newest().tick, replica.layout());
        if tick <= checked || layout.owner_authority || replica.is_leaving() {
            return None;
        }
        self.is_smooth.set(checked > 0 && !replica.jumps(checked, tick));
        Some((tick, client.confirmed_motion(id, tick)?))
    }

    /// Tells the server what was predicted for the newest tick.
    pub(super) fn claim(&self, tick: Tick) {
        if !self.predictor.is_member.get()
            && let Some((id, state)) = self.entity.id.get().zip(self.log().borrow().get(tick))
        {
            let (motion, unit) = (state.motion.clone(), self.predictor.unit());
            self.prediction.client.get().claim(tick, id, motion, unit);
        }
    }

    fn hear_pace(&self, confirmed: &State) {
        let pace = confirmed.motion.pace.unwrap_or(1.0);
        let paused = self.predictor.paused.replace((pace == 0.0).then(|| confirmed.clone()));
        if pace > 0.0 {
            self.has_resumed.set(paused.is_some());
            self.prediction.tempo.hear(pace);
        }
    }

    /// The server's state of a rigid body that is paused there. The physics here goes on moving it.
    fn held_still(&self) -> Option<State> {
        self.predictor.paused.borrow().clone().filter(|state| state.motion.rigid.is_some())
    }

    fn input_on(&self, tick: Tick, peer: PeerId, channel: Channel) -> Bytes {
        if peer == self.prediction.shared.link.local_id() {
            return self.prediction.input_on(peer, channel);
        }
        owned(self.prediction.membership.group.borrow().input(self.entity.id.get()?, tick))
    }

    /// The platform that is to carry the body in this tick, and where that is then to be.
    fn platform(&self, before: Option<&State>) -> Option<(Ground, Affine3A)> {
        let start = self.predictor.ground.get();
        if self.is_restored.get() {
            // A platform that was first stepped on in this replay has no past here, and stands still.
            return match (start, before.and_then(|state| state.ground)) {
                (Some(start), Some(then)) if start.platform == then.platform => {
                    Some((start, then.transform))
                }
                (start, then) => start.or(then).map(|ground| (ground, ground.transform)),
            };
        }
        // The engine carries a rider once for each physics step, but steering runs two ticks in one
        // step, or none.
        let frame = Engine::singleton().get_physics_frames();
        if self.predictor.last_frame.replace(frame) + 1 == frame {
            return None;
        }
        Some((start?, start?.now(self.predictor.body.as_ref())?))
    }

    /// The last state of a free body that has not woken since. Most members are such, and reading one
    /// in each replayed tick would cost more than the physics.
    fn slept_on(&self) -> Option<State> {
        let body = self.rigid().filter(|_| matches!(self.predictor.step, Step::Free))?;
        let log = self.log().borrow();
        let last = log.last().filter(|state| state.motion.rigid.is_some_and(|it| it.is_asleep))?;
        let is_same =
            self.prediction.shared.attachments.read(&self.entity) == last.motion.attachments;
        (is_same && body.is_asleep() && !body.is_frozen()).then(|| last.clone())
    }

    fn put_back(&self, tick: Tick, state: &State) {
        if self.entity.present.get() {
            self.note_move();
            let attachments = &self.prediction.shared.attachments;
            attachments.restore(&self.entity, &state.motion.attachments, tick);
        }
        if self.entity.present.get() {
            self.restore_among_platforms(tick, state);
        }
    }

    fn take_detour(&self, (ground, then): (Ground, Affine3A)) -> Option<Detour> {
        let body = self.predictor.body.as_ref()?;
        let (now, position) = (ground.now(Some(body))?, body.spatial.position());
        let standing = body.is_on_floor();
        let on_platform =
            if standing { ground.transform } else { then }.inverse().transform_point3(position);
        let here = now.transform_point3(on_platform);
        body.shift(here - body.carry(&ground, here) - position);
        Some(Detour {
            platform: ground.platform,
            then,
            back: then.transform_point3(on_platform) - here,
        })
    }
}

impl Predicted for Subject<'_> {
    type State = State;

    fn log(&self) -> &RefCell<Log<State>> {
        &self.predictor.log
    }

    fn confirmed(&self, checked: Tick) -> Option<(Tick, State)> {
        let (tick, mut motion) = self.received(checked)?;
        if !self.is_there() || motion.rigid.is_some() != self.predictor.rigid.is_some() {
            return None;
        }
        self.predictor.prepare(&self.entity);
        self.prediction.shared.attachments.keep_known(&self.entity, &mut motion.attachments);
        let ground = self.log().borrow().get(tick).and_then(|state| state.ground);
        let ground = ground.filter(|ground| !self.is_rewound(ground));
        let reach = self.predictor.body.as_ref().map_or(0.0, |body| 20_000.0 * body.unit());
        let position = motion.position;
        motion.rebase(ground.map(|ground| ground.transform), reach);
        // In the air, it is where the server has it whatever a tracked platform does.
        if !motion.contacts.floor
            && ground.is_some_and(|it| self.prediction.platforms.get(it.platform).is_some())
        {
            motion.position = position;
        }
        let state = State { ground: motion.ground.and(ground), motion, overlaps: None };
        self.hear_pace(&state);
        Some((tick, state))
    }

    fn agrees(&self, predicted: &State, confirmed: &State) -> bool {
        if self.held_still().is_some() {
            return true;
        }
        let Some(mismatch) =
            self.predictor.mismatch(&predicted.motion, &confirmed.motion, &self.codec())
        else {
            return true;
        };
        let stats = &mut *self.predictor.stats.borrow_mut();
        match mismatch {
            Mismatch::Margin => stats.adjustments += 1,
            Mismatch::Real { name, error } => {
                stats.corrections += 1;
                (stats.last_error, stats.max_error, stats.last_mismatch) =
                    (error, stats.max_error.max(error), name);
            }
        }
        false
    }

    fn restore(&self, tick: Tick, state: &State) {
        self.is_restored.set(true);
        if self.entity.present.get() && !matches!(self.predictor.step, Step::Free) {
            self.predictor.find_colliders();
        }
        self.put_back(tick, state);
        self.predictor.ledger.borrow_mut().rewind(tick);
    }

    fn step(&self, tick: Tick, before: Option<&Log<State>>) {
        let held_still = self.held_still();
        if (held_still.is_none() && matches!(self.predictor.step, Step::Free)) || !self.is_there() {
            return;
        } else if let Some(state) = held_still {
            return self.predictor.restore(&state, &self.codec());
        }
        let (prediction, is_replay) = (self.prediction, self.is_restored.get());
        prediction.current.set(Some(tick));
        prediction.is_replaying.set(is_replay);
        self.predictor.stats.borrow_mut().replayed_ticks += u64::from(is_replay);
        if let Some(state) = self.recall(tick, before) {
            self.put_back(tick, &state);
            self.predictor.ledger.borrow_mut().keep(tick);
            // A rigid body has yet to be moved.
            self.recalled.replace(self.predictor.rigid.is_none().then_some(state));
            return;
        }
        let ride = self.begin_ride(tick);
        let platform = self.platform(before.and_then(|log| log.get(tick))).filter(|(ground, _)| {
            !self.is_rewound(ground) && !ride.as_ref().is_some_and(|ride| ride.has(ground))
        });
        self.ride.set(ride);
        if self.predictor.paused.borrow().is_some() {
            return;
        }
        self.detour.set(platform.and_then(|platform| self.take_detour(platform)));
        let watched = foreseen::Watched::before_tick(&self.predictor, &self.entity, &self.codec());
        let input_on = |peer, channel| self.input_on(tick, peer, channel);
        prediction.is_in_tick.set(true);
        prediction.shared.predictions.run_step(&self.predictor, &self.entity, input_on);
        prediction.is_in_tick.set(false);
        watched.after_tick(&self.entity, tick, is_replay, &self.codec());
    }

    fn save(&self) -> Option<State> {
        let ride = self.ride.take();
        if let Some(state) = self.slept_on() {
            return Some(state);
        } else if !self.is_there() {
            return None;
        } else if let Some(state) = self.recalled.take() {
            return Some(state);
        }
        let mut state = self.prediction.shared.read_predicted(&self.predictor, &self.entity);
        if let Some((Detour { platform, then, back }, body)) =
            self.detour.take().zip(self.predictor.body.as_ref())
        {
            body.shift(back);
            state.motion.position += back;
            if let Some(ground) = state.ground.as_mut().filter(|ground| ground.platform == platform)
            {
                (ground.transform, state.motion.ground) = (then, Some(then));
                self.predictor.ground.set(Some(*ground));
            }
        }
        if let Some(ride) = ride {
            self.end_ride(ride, &mut state, self.is_restored.get());
        }
        Some(state)
    }
}
