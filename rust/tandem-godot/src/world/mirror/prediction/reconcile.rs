//! A predicted node, as the core's schedule of replays saves, restores and steps it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use glam::{Affine3A, Vec3};
use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::Tick;
use tandem_core::prediction::{Log, Motion, Predicted};
use tandem_core::state::Source;

use super::{Prediction, foreseen};
use crate::value::Codec;
use crate::world::Entity;
use crate::world::prediction::body::Ground;
use crate::world::prediction::{Mismatch, Predictor, State};

/// The physics world cannot be wound back, so for one tick a body is brought to its platform instead.
#[derive(Clone, Copy)]
struct Detour {
    platform: InstanceId,
    /// Where the platform is to be at the end of the tick.
    then: Affine3A,
    back: Vec3,
}

pub struct Subject<'a> {
    prediction: &'a Prediction,
    predictor: Rc<Predictor>,
    entity: Rc<Entity>,
    /// The server's state follows on the last, so that a correction is to be smoothed.
    is_smooth: Cell<bool>,
    is_restored: Cell<bool>,
    was_at: Cell<Option<Vec3>>,
    detour: Cell<Option<Detour>>,
}

impl<'a> Subject<'a> {
    pub fn new(prediction: &'a Prediction, predictor: Rc<Predictor>, entity: Rc<Entity>) -> Self {
        Self {
            prediction,
            predictor,
            entity,
            is_smooth: Cell::default(),
            is_restored: Cell::default(),
            was_at: Cell::default(),
            detour: Cell::default(),
        }
    }

    fn codec(&self) -> Codec<'_> {
        self.prediction.shared.registry.own_codec()
    }

    fn is_there(&self) -> bool {
        !self.prediction.client.is_closed()
            && self.prediction.shared.predictions.subject(&self.predictor).is_some()
    }

    fn position(&self) -> Option<Vec3> {
        Some(self.predictor.body.as_ref()?.spatial.global().translation.into())
    }

    pub fn smooth_correction(&self) {
        if !self.is_there() {
            return;
        }
        match self.was_at.get().zip(self.position()) {
            Some((was_at, now)) => self.predictor.smoothing.absorb(was_at - now),
            None => {
                self.predictor.smoothing.skip();
                self.entity.skip_interpolation();
            }
        }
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

    fn take_detour(&self, (ground, then): (Ground, Affine3A)) -> Option<Detour> {
        let body = self.predictor.body.as_ref()?;
        let (now, position) = (ground.now(Some(body))?, body.spatial.position());
        let standing = self.entity.node.clone().call("is_on_floor", &[]).booleanize();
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
        let (tick, mut motion) = {
            let client = self.prediction.client.get();
            let replica = client.replica(self.entity.id.get()?)?;
            let (tick, layout) = (replica.newest().tick, replica.layout());
            if tick <= checked || layout.owner_authority || replica.is_leaving() {
                return None;
            }
            self.is_smooth.set(checked > 0 && !replica.jumps(checked, tick));
            let bytes = replica.value_at(layout.value_index(&Source::Predicted)?, tick)?;
            (tick, Motion::decode(bytes).ok()?)
        };
        if !self.is_there() {
            return None;
        }
        self.predictor.prepare(&self.entity);
        let ground = self.log().borrow().get(tick).and_then(|state| state.ground);
        let reach = self.predictor.body.as_ref().map_or(0.0, |body| 20_000.0 * body.unit());
        motion.rebase(ground.map(|ground| ground.transform), reach);
        Some((tick, State { ground: motion.ground.and(ground), motion }))
    }

    fn agrees(&self, predicted: &State, confirmed: &State) -> bool {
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
        if self.entity.present.get() {
            if self.is_smooth.get() {
                self.was_at.set(self.position());
            }
            self.predictor.restore(state, &self.codec());
        }
        self.predictor.ledger.borrow_mut().rewind(tick);
    }

    fn step(&self, tick: Tick, before: Option<&State>) {
        if !self.is_there() {
            return;
        }
        let (prediction, is_replay) = (self.prediction, self.is_restored.get());
        prediction.current.set(Some(tick));
        prediction.is_replaying.set(is_replay);
        self.predictor.stats.borrow_mut().replayed_ticks += u64::from(is_replay);
        self.detour.set(self.platform(before).and_then(|platform| self.take_detour(platform)));
        let watched = foreseen::Watched::before_tick(&self.predictor, &self.entity, &self.codec());
        let input_on = |peer, channel| prediction.input_on(peer, channel);
        prediction.shared.predictions.run_step(&self.predictor, &self.entity, input_on);
        watched.after_tick(&self.entity, tick, is_replay, &self.codec());
    }

    fn save(&self) -> Option<State> {
        if !self.is_there() {
            return None;
        }
        let mut state = self.predictor.read(&self.codec());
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
        Some(state)
    }
}
