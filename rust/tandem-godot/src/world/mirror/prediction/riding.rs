//! A character's tick among platforms that have a track.

use glam::Vec3;
use tandem_core::Tick;

use super::platforms::Staged;
use super::reconcile::Subject;
use crate::world::prediction::State;
use crate::world::prediction::body::{Body, Ground};

/// The platforms of one tick.
pub struct Ride {
    tick: Tick,
    staged: Staged,
}

impl Ride {
    pub fn has(&self, ground: &Ground) -> bool {
        self.staged.get(ground.platform).is_some()
    }
}

impl Subject<'_> {
    fn character(&self) -> Option<&Body> {
        self.predictor.body.as_ref().filter(|body| body.is_character && self.entity.present.get())
    }

    fn stage(&self, body: &Body, position: Vec3, ground: Option<Ground>, tick: Tick) -> Staged {
        let at = body.spatial.frame().transform_point3(position);
        self.prediction.platforms.stage(body, at, ground.map(|it| it.platform), tick)
    }

    /// Restores the server's state of `tick`, on its platform as that is now known to have been.
    pub(super) fn restore_among_platforms(&self, tick: Tick, state: &State) {
        let Some(body) = self.character() else {
            return self.predictor.restore(state, &self.codec());
        };
        let seat = &self.predictor.seat;
        seat.rise(body);
        if !self.is_smooth.get() {
            seat.forget();
        }
        let staged = self.stage(body, state.motion.position, state.ground, tick);
        match state.ground.and_then(|ground| Some((ground, staged.get(ground.platform)?))) {
            Some((ground, platform)) => {
                let (mut state, transform) = (state.clone(), platform.transform(tick, body));
                if state.motion.contacts.floor {
                    state.motion.position = ground.carry_to(&transform, state.motion.position);
                }
                state.ground = None;
                self.predictor.restore(&state, &self.codec());
                self.predictor.ground.set(Some(Ground { transform, ..ground }));
            }
            None => self.predictor.restore(state, &self.codec()),
        }
        if let Some(body) = self.character() {
            seat.sit(body);
        }
    }

    pub(super) fn begin_ride(&self, tick: Tick) -> Option<Ride> {
        let (body, ground) = (self.character()?, self.predictor.ground.get());
        self.predictor.seat.rise(body);
        let position = body.spatial.position();
        let staged = self.stage(body, position, ground, tick);
        // The guess of where the platform was may have changed since the last tick.
        if let Some((ground, platform)) = ground.and_then(|it| Some((it, staged.get(it.platform)?)))
            && body.is_on_floor()
        {
            let transform = platform.transform(tick.saturating_sub(1), body);
            body.shift(ground.carry_to(&transform, position) - position);
        }
        Some(Ride { tick, staged })
    }

    /// `state` is what the tick has led to.
    pub(super) fn end_ride(&self, ride: Ride, state: &mut State, is_replay: bool) {
        let Some(body) = self.character() else { return };
        let mut seat = None;
        if let Some(ground) = &mut state.ground
            && let Some(platform) = ride.staged.get(ground.platform)
        {
            ground.transform = platform.transform(ride.tick, body);
            state.motion.ground = Some(ground.transform);
            self.predictor.ground.set(Some(*ground));
            if platform.is_replicated {
                let position = state.motion.position;
                let drawn = ground.carry_to(&platform.drawn(body), position);
                seat = Some((ground.platform, drawn - position));
            }
        }
        if !is_replay {
            self.predictor.seat.aim(body, seat);
        }
        self.predictor.seat.sit(body);
    }
}
