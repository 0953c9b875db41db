//! Corrects a group where the physics cannot be stepped by hand.
//!
//! A rigid body is never replayed. A share of each error is added to its present and to its history,
//! since the whole of it would overshoot. The other members are replayed along that history.

use glam::{Quat, Vec3};

use super::group::{Member, Physics, replay_tick, rewind_all, start_of};
use super::replay::{Verdict, check};
use super::{Motion, Rigid};
use crate::Tick;
use crate::clock::Timing;

/// The share of an error that is left after a second: 30% is taken in each thirtieth. With half, a
/// car on its wheels overshoots and takes longer.
const LEFT_AFTER_A_SECOND: f32 = 2.3e-5;
/// In units. A body that is further off than this starts again from the server's state.
const LOST: f32 = 3000.0;
/// Within this height, in units, and this tilt, in radians, a vehicle is left to its springs.
const SPRUNG: (f32, f32) = (300.0, 0.3);

/// What a forecast must know of a body.
#[derive(Clone, Copy)]
pub struct Handling {
    pub gravity: Vec3,
    pub is_vehicle: bool,
    /// A length too small to see.
    pub unit: f32,
}

/// A member whose rigid body can be moved without a step.
pub trait Forecast: Member<State: AsRef<Motion> + AsMut<Motion>> {
    fn handling(&self) -> Handling;

    /// Whether the server's state is not to be blended in, as after a teleport.
    fn has_jumped(&self) -> bool;

    /// Whether its own properties are as predicted.
    fn has_same_values(&self, predicted: &Motion, confirmed: &Motion) -> bool;

    fn place(&self, rigid: &Rigid);

    /// The share of a straight move from `start` that meets nothing.
    fn free_share(&self, start: &Rigid, motion: Vec3) -> f32;
}

impl Rigid {
    /// Where it is after `seconds` without a contact. One that neither rises nor falls is taken to
    /// have ground under it.
    pub fn coast(&self, seconds: f32, handling: &Handling) -> Self {
        if self.is_asleep || self.is_frozen {
            return *self;
        }
        let rise = self.velocity.dot(handling.gravity.normalize_or_zero());
        let is_flying = rise.abs() > 500.0 * handling.unit && !handling.is_vehicle;
        let gain = if is_flying { handling.gravity * seconds } else { Vec3::ZERO };
        Self {
            position: self.position + (self.velocity + 0.5 * gain) * seconds,
            rotation: (Quat::from_scaled_axis(self.spin * seconds) * self.rotation).normalize(),
            velocity: self.velocity + gain,
            shown: None,
            ..*self
        }
    }
}

/// A share of the error of one tick, as it bears on that tick and the later ones.
struct Nudge {
    /// The predicted position in that tick.
    origin: Vec3,
    shift: Vec3,
    velocity: Vec3,
    /// The part of `velocity` that adds up to a distance. Along gravity, the ground ends that.
    drift: Vec3,
    spin: Vec3,
    /// A vehicle goes where it points, so this turns its whole path, about the vertical.
    yaw: Vec3,
    /// In the body's own frame, which a rolling ball carries round.
    turn: Quat,
    is_sprung: bool,
}

impl Nudge {
    fn new(ours: &Rigid, theirs: &Rigid, share: f32, handling: &Handling) -> Self {
        let up = -handling.gravity.normalize_or_zero();
        let level = |vector: Vec3| vector - up * vector.dot(up);
        let shortest = |turn: Quat| if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis();
        let (shift, spin) = (theirs.position - ours.position, theirs.spin - ours.spin);
        let turn = shortest(theirs.rotation * ours.rotation.inverse());
        let is_sprung = handling.is_vehicle
            && up != Vec3::ZERO
            && shift.dot(up).abs() < SPRUNG.0 * handling.unit
            && level(turn).length() < SPRUNG.1;
        let yaw = if is_sprung { turn - level(turn) } else { Vec3::ZERO };
        let velocity = theirs.velocity - Quat::from_scaled_axis(yaw) * ours.velocity;
        let own_turn = if is_sprung { Vec3::ZERO } else { ours.rotation.inverse() * turn };
        Self {
            origin: ours.position,
            shift: share * if is_sprung { level(shift) } else { shift },
            velocity: share * if is_sprung { level(velocity) } else { velocity },
            drift: share * level(velocity),
            spin: share * if is_sprung { spin - level(spin) } else { spin },
            yaw: share * yaw,
            turn: Quat::from_scaled_axis(share * own_turn),
            is_sprung,
        }
    }

    /// `rigid` is the state of `seconds` after the error.
    fn apply(&self, rigid: &mut Rigid, seconds: f32) {
        let yaw = Quat::from_scaled_axis(self.yaw);
        let heading = if self.is_sprung { self.spin * seconds } else { Vec3::ZERO };
        *rigid = Rigid {
            position: self.origin
                + yaw * (rigid.position - self.origin)
                + self.shift
                + self.drift * seconds,
            rotation: (Quat::from_scaled_axis(heading) * yaw * rigid.rotation * self.turn)
                .normalize(),
            velocity: yaw * rigid.velocity + self.velocity,
            spin: yaw * rigid.spin + self.spin,
            shown: None,
            is_asleep: false,
            ..*rigid
        };
    }
}

fn rigid_at<M: Forecast>(member: &M, tick: Tick) -> Option<Rigid> {
    member.log().borrow().get(tick)?.as_ref().rigid
}

/// Rewrites a body's history from the server's state on. `since` is the tick of the state before.
fn correct<M: Forecast>(
    member: &M,
    verdict: &Verdict<M::State>,
    [since, from, present]: [Tick; 3],
    timing: &Timing,
) {
    let (Some(theirs), handling) = (verdict.state.as_ref().rigid, member.handling()) else {
        return;
    };
    let seconds = |ticks: u32| ticks as f32 / timing.rate as f32;
    let ours = rigid_at(member, verdict.tick).filter(|ours| {
        ours.position.distance(theirs.position) < LOST * handling.unit
            && !(ours.is_frozen || theirs.is_frozen || member.has_jumped())
    });
    if let Some(ours) = ours {
        let elapsed = seconds(verdict.tick.saturating_sub(since)).min(0.1);
        let nudge = Nudge::new(&ours, &theirs, 1.0 - LEFT_AFTER_A_SECOND.powf(elapsed), &handling);
        for (tick, state) in &mut member.log().borrow_mut().states {
            if let Some(rigid) = &mut state.as_mut().rigid {
                nudge.apply(rigid, seconds(tick.saturating_sub(verdict.tick)));
            }
        }
        return;
    }
    let age = seconds(present.saturating_sub(from));
    let motion = theirs.coast(age, &handling).position - theirs.position;
    let free = if motion == Vec3::ZERO { age } else { age * member.free_share(&theirs, motion) };
    let log = &mut *member.log().borrow_mut();
    let before = log.take();
    for tick in from..=present.max(from) {
        let mut state = before.get(tick).unwrap_or(&verdict.state).clone();
        state.as_mut().rigid = Some(theirs.coast(seconds(tick - from).min(free), &handling));
        log.record(tick, state);
    }
}

/// Brings the group nearer to the server's state. Returns whether any member was moved.
pub fn forecast_group<M: Forecast>(
    members: &[M],
    physics: &impl Physics,
    present: Tick,
    longest: u32,
    timing: &Timing,
) -> bool {
    let (mut bodies, mut verdicts, mut must_replay) = (Vec::new(), Vec::new(), false);
    let mut from = present;
    for member in members {
        let since = member.log().borrow().checked;
        let Some(mut verdict) = check(member) else {
            continue;
        };
        from = start_of(verdict.tick, present, longest);
        if !member.is_rigid() {
            must_replay |= !verdict.agrees || member.has_new_input();
            verdicts.push((member, verdict));
            continue;
        }
        bodies.push((member, !verdict.agrees));
        if verdict.agrees {
            continue;
        }
        let predicted = member.log().borrow().get(verdict.tick).cloned();
        correct(member, &verdict, [since, from, present], timing);
        if !predicted.is_some_and(|it| member.has_same_values(it.as_ref(), verdict.state.as_ref()))
        {
            verdict.state.as_mut().rigid = rigid_at(member, from);
            verdicts.push((member, verdict));
            must_replay = true;
        }
    }
    // A replay records the bodies anew, from where these put them.
    let paths: Vec<Vec<_>> = bodies
        .iter()
        .map(|(member, _)| {
            let first = if must_replay { from.min(present) } else { present };
            (first..=present).rev().map(|tick| rigid_at(*member, tick)).collect()
        })
        .collect();
    let place = |tick: Tick| {
        for ((member, is_corrected), path) in bodies.iter().zip(&paths) {
            if let Some(Some(rigid)) = path.get(present.saturating_sub(tick) as usize)
                && (must_replay || *is_corrected)
            {
                member.place(rigid);
            }
        }
    };
    if !must_replay {
        place(present);
        return bodies.iter().any(|(_, is_corrected)| *is_corrected);
    }
    physics.begin_replay();
    place(from);
    let replays = rewind_all(verdicts, from);
    for tick in from.saturating_add(1)..=present {
        replay_tick(&replays, tick, || {
            place(tick);
            physics.step();
        });
    }
    physics.end_replay();
    true
}
