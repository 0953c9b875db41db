//! Checks the owner's predictions against the server's states, and replays those that were wrong.

use std::rc::Rc;

use glam::{Affine3A, Vec3};
use tandem_core::Tick;
use tandem_core::prediction::{Motion, Verdict};
use tandem_core::state::Source;

use super::Predictor;
use super::body::Ground;
use super::predictor::{Mismatch, State};
use crate::world::{Entity, World};

/// A longer gap is not replayed; the next state from the server closes it.
const LONGEST_REPLAY_SECONDS: f32 = 2.0;

struct Replay {
    predictor: Rc<Predictor>,
    /// The tick that was restored.
    from: Tick,
    /// The ground of each later tick, as it was when that tick was first simulated.
    grounds: Vec<Option<Ground>>,
    /// Where it was before, if the difference is to be smoothed.
    was_at: Option<Vec3>,
}

impl World {
    /// `present` is the last tick that was predicted.
    pub(super) fn reconcile(&self, present: Tick) {
        let era = self.era.get();
        let replays: Vec<_> = self
            .predictions
            .all()
            .into_iter()
            .filter_map(|predictor| self.check(predictor, present))
            .collect();
        let first = replays.iter().map(|replay| replay.from).min().unwrap_or(present);
        for tick in (first.saturating_add(1)..=present).take_while(|_| self.era.get() == era) {
            self.predictions.current.set(Some((tick, true)));
            for replay in replays.iter().filter(|replay| replay.from < tick) {
                let Some(entity) = self.subject(&replay.predictor) else {
                    continue;
                };
                let (start, then) = (
                    replay.predictor.ground.get(),
                    replay.grounds[(tick - replay.from - 1) as usize],
                );
                // A platform that was first stepped on in this replay has no past here, and stands still.
                let platform = match (start, then) {
                    (Some(start), Some(then)) if start.platform == then.platform => {
                        Some((start, then.transform))
                    }
                    _ => start.or(then).map(|ground| (ground, ground.transform)),
                };
                self.step_and_record(&replay.predictor, &entity, tick, platform);
                replay.predictor.stats.borrow_mut().replayed_ticks += 1;
            }
        }
        self.predictions.current.set(None);
        for replay in replays.iter().filter(|replay| self.subject(&replay.predictor).is_some()) {
            match replay.was_at.zip(replay.predictor.body.as_ref()) {
                Some((was_at, body)) => replay
                    .predictor
                    .smoothing
                    .absorb(was_at - Vec3::from(body.spatial.global().translation)),
                None => {
                    replay.predictor.smoothing.skip();
                    replay.predictor.node.clone().reset_physics_interpolation();
                }
            }
        }
        self.predictions.all().iter().for_each(|predictor| self.expire_effects(predictor));
    }

    /// Restores the server's newest state if the prediction of it was wrong.
    fn check(&self, predictor: Rc<Predictor>, present: Tick) -> Option<Replay> {
        let entity = self.subject(&predictor).filter(|entity| !entity.remote.get())?;
        let checked = predictor.log.borrow().checked();
        let (tick, mut motion, teleported, longest) = self.client(|client| {
            let replica = client
                .replica(entity.id.get()?)
                .filter(|replica| !replica.layout().owner_authority && !replica.is_leaving())?;
            let tick = Some(replica.newest().tick).filter(|&tick| tick > checked)?;
            let motion = Motion::decode(
                replica.value_at(replica.layout().value_index(&Source::Predicted)?, tick)?,
            )
            .ok()?;
            Some((
                tick,
                motion,
                replica.jumps(checked, tick),
                client.timing()?.ticks(LONGEST_REPLAY_SECONDS),
            ))
        })??;
        predictor.prepare(&entity).iter().for_each(|problem| self.complain(&entity.node, problem));

        let from = if present.saturating_sub(tick) > longest { present } else { tick };
        let (ground, grounds, verdict) = {
            let mut log = predictor.log.borrow_mut();
            let ground_at = |tick| log.get(tick).and_then(|state: &State| state.ground);
            let (ground, grounds) =
                (ground_at(tick), (from.saturating_add(1)..=present).map(ground_at).collect());
            motion.rebase(
                ground.map(|ground| ground.transform),
                predictor.body.as_ref().map_or(0.0, |body| 20_000.0 * body.unit()),
            );
            let mismatch =
                |ours: &State| predictor.mismatch(&ours.motion, &motion, &self.own_codec());
            (ground, grounds, log.check(tick, mismatch))
        };
        let smooth = !teleported && checked > 0;
        match verdict {
            Verdict::Keep => return None,
            Verdict::Adopt => {}
            Verdict::Correct(Mismatch::Margin) => predictor.stats.borrow_mut().adjustments += 1,
            Verdict::Correct(Mismatch::Real { name, error }) => {
                let stats = &mut *predictor.stats.borrow_mut();
                stats.corrections += 1;
                (stats.last_error, stats.max_error, stats.last_mismatch) =
                    (error, stats.max_error.max(error), name);
            }
        }
        let was_at = predictor
            .body
            .as_ref()
            .filter(|_| smooth && entity.present.get())
            .map(|body| body.spatial.global().translation.into());
        let state = State { ground: ground.filter(|_| motion.ground.is_some()), motion };
        entity.present.get().then(|| predictor.restore(&state, &self.own_codec()));
        predictor.log.borrow_mut().record(from, state);
        predictor.ledger.borrow_mut().rewind(tick);
        Some(Replay { predictor, from, grounds, was_at })
    }

    /// Simulates one tick. With `platform`, it is to move in this tick from the ground's transform to
    /// the other one, wherever it really is now.
    ///
    /// The physics world cannot be wound back, so the body is brought to the platform instead.
    pub(super) fn step_and_record(
        &self,
        predictor: &Predictor,
        entity: &Rc<Entity>,
        tick: Tick,
        platform: Option<(Ground, Affine3A)>,
    ) {
        let body = predictor.body.as_ref();
        let detour = platform.zip(body).and_then(|((ground, then), body)| {
            let (now, position) = (ground.now(Some(body))?, body.spatial.position());
            let standing = entity.node.clone().call("is_on_floor", &[]).booleanize();
            let on_platform =
                if standing { ground.transform } else { then }.inverse().transform_point3(position);
            let here = now.transform_point3(on_platform);
            body.shift(here - body.carry(&ground, here) - position);
            Some((ground.platform, then, then.transform_point3(on_platform) - here))
        });
        self.foresee(predictor, entity, tick, || self.run_step(predictor, entity));
        if !entity.present.get() {
            return;
        }
        let mut state = predictor.read(&self.own_codec());
        if let Some(((platform, then, back), body)) = detour.zip(body) {
            body.shift(back);
            state.motion.position += back;
            if let Some(ground) = state.ground.as_mut().filter(|ground| ground.platform == platform)
            {
                (ground.transform, state.motion.ground) = (then, Some(then));
                predictor.ground.set(Some(*ground));
            }
        }
        predictor.log.borrow_mut().record(tick, state);
    }
}
