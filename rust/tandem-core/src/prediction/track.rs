//! Where a platform was in each recent tick, and where it will be in the next ones.

use std::collections::VecDeque;

use glam::{Quat, Vec3};

use crate::Tick;
use crate::state::Pose;

/// The polynomials that are tried, as their degree and the seconds between their points. The ones
/// that magnify rounding the least come first.
const CURVES: [(usize, f32); 5] = [(1, 0.4), (1, 0.15), (2, 0.3), (2, 0.15), (3, 0.2)];
/// A curve is judged by how it would have foretold the last this many seconds.
const TRIAL_SECONDS: f32 = 0.15;
/// Without a curve that fits, the speed of the last this many seconds is kept up.
const LATEST_SECONDS: f32 = 0.035;
/// No guess reaches further, and no more is remembered.
const SPAN_SECONDS: f32 = 2.0;
/// In radians, what rounding does to a rotation.
const ANGLE_STEP: f32 = 1.5e-3;

/// A polynomial through evenly spaced points, as its backward differences at the last of them.
#[derive(Clone, Copy)]
struct Curve {
    differences: [Vec3; 4],
    spacing: f32,
}

impl Curve {
    const STILL: Self = Self { differences: [Vec3::ZERO; 4], spacing: 1.0 };

    /// `value` gives the point of so many ticks ago.
    fn through(degree: usize, spacing: f32, value: impl Fn(f32) -> Option<Vec3>) -> Option<Self> {
        let mut differences = [Vec3::ZERO; 4];
        for (index, point) in differences.iter_mut().enumerate().take(degree + 1) {
            *point = value(index as f32 * spacing)?;
        }
        for order in 1..=degree {
            for index in (order..=degree).rev() {
                differences[index] = differences[index - 1] - differences[index];
            }
        }
        Some(Self { differences, spacing })
    }

    fn after(&self, ticks: f32) -> Vec3 {
        let (steps, mut weight, mut sum) = (ticks / self.spacing, 1.0, Vec3::ZERO);
        for (order, difference) in self.differences.into_iter().enumerate() {
            sum += difference * weight;
            weight *= (steps + order as f32) / (order + 1) as f32;
        }
        sum
    }

    /// `value` is zero at present, and rounded to `step`.
    fn choose(rate: f32, step: f32, value: impl Fn(f32) -> Option<Vec3> + Copy) -> Self {
        let ticks = |seconds: f32| (seconds * rate).round().max(1.0);
        let (trial, latest) = (ticks(TRIAL_SECONDS), ticks(LATEST_SECONDS));
        let straight = Self::through(1, latest, value).unwrap_or(Self::STILL);
        let mut best = (10.0 * step, straight);
        for (degree, seconds) in CURVES {
            let error_at = |end: f32| {
                let earlier =
                    Self::through(degree, ticks(seconds), |ago| value(end + trial + ago))?;
                Some(earlier.after(trial).distance(value(end)?))
            };
            let Some((error, curve)) =
                error_at(0.0).zip(Self::through(degree, ticks(seconds), value))
            else {
                continue;
            };
            // A wrong curve is right for a moment whenever its error changes sign.
            let error = error.max(error_at(2.0 * trial).unwrap_or(0.0));
            if error <= 1.5 * step {
                return curve;
            } else if error < best.0 {
                best = (error, curve);
            }
        }
        best.1
    }
}

pub struct Track {
    rate: f32,
    /// A length too small to see.
    unit: f32,
    samples: VecDeque<(Tick, Pose)>,
    /// From the newest sample on.
    travel: Curve,
    turn: Curve,
    /// The corners of all that it has covered. It is expected to turn back at them again.
    covered: [Vec3; 2],
    /// Where it was first seen, if it was then on its way. That is no place where it turns.
    passed: Vec3,
    last_move: Option<Tick>,
}

impl Track {
    pub fn new(rate: u32, unit: f32) -> Self {
        Self {
            rate: rate as f32,
            unit,
            samples: VecDeque::new(),
            travel: Curve::STILL,
            turn: Curve::STILL,
            covered: [Vec3::INFINITY, Vec3::NEG_INFINITY],
            passed: Vec3::NAN,
            last_move: None,
        }
    }

    /// After a teleport.
    pub fn clear(&mut self) {
        *self = Self::new(self.rate as u32, self.unit);
    }

    pub fn newest_tick(&self) -> Option<Tick> {
        self.samples.back().map(|(tick, _)| *tick)
    }

    /// Whether it has moved in the time that is remembered.
    pub fn is_moving(&self) -> bool {
        self.last_move.zip(self.samples.front()).is_some_and(|(last, (first, _))| last > *first)
    }

    /// Replaces what was recorded for this and later ticks.
    pub fn record(&mut self, tick: Tick, pose: Pose) {
        if !pose.is_finite() || self.samples.back() == Some(&(tick, pose)) {
            return;
        }
        while self.samples.pop_back_if(|(last, _)| *last >= tick).is_some() {}
        let oldest = tick.saturating_sub((SPAN_SECONDS * self.rate) as Tick);
        while self.samples.pop_front_if(|(first, _)| *first < oldest).is_some() {}
        if let Some((_, last)) = self.samples.back().filter(|(_, last)| *last != pose) {
            if self.last_move.is_none() && self.samples.len() == 1 {
                self.passed = last.position;
            }
            self.last_move = Some(tick);
        }
        self.samples.push_back((tick, pose));
        self.covered = [self.covered[0].min(pose.position), self.covered[1].max(pose.position)];
        (self.travel, self.turn) = (Curve::STILL, Curve::STILL);
        if !self.is_moving() {
            return;
        }
        let past = |ago: f32| self.known(tick.checked_sub(ago as Tick)?);
        let travel =
            Curve::choose(self.rate, self.unit, |ago| Some(past(ago)?.position - pose.position));
        let turn = Curve::choose(self.rate, ANGLE_STEP, |ago| {
            Some(turn_between(pose.rotation, past(ago)?.rotation))
        });
        (self.travel, self.turn) = (travel, turn);
    }

    fn known(&self, tick: Tick) -> Option<Pose> {
        let index = self.samples.partition_point(|(at, _)| *at < tick);
        let (to_tick, to) = self.samples.get(index)?;
        if *to_tick == tick {
            return Some(*to);
        }
        let (from_tick, from) = self.samples.get(index.checked_sub(1)?)?;
        Some(from.lerp(to, (tick - from_tick) as f32 / (to_tick - from_tick) as f32))
    }

    /// `None` only if nothing is recorded.
    pub fn at(&self, tick: Tick) -> Option<Pose> {
        let (&(_, first), &(newest, last)) = (self.samples.front()?, self.samples.back()?);
        if tick <= newest {
            return Some(self.known(tick).unwrap_or(first));
        }
        let ahead = ((tick - newest) as f32).min(SPAN_SECONDS * self.rate);
        // At an edge of what it has covered, it is breaking new ground.
        let [low, high] = self.covered;
        let is_open = |edge: Vec3| edge.cmpeq(last.position) | edge.cmpeq(self.passed);
        let low = Vec3::select(is_open(low), Vec3::NEG_INFINITY, low);
        let high = Vec3::select(is_open(high), Vec3::INFINITY, high);
        Some(Pose {
            position: (last.position + self.travel.after(ahead)).clamp(low, high),
            rotation: (Quat::from_scaled_axis(self.turn.after(ahead)) * last.rotation).normalize(),
            scale: last.scale,
        })
    }
}

/// The shorter way, as an axis whose length is the angle.
pub fn turn_between(from: Quat, to: Quat) -> Vec3 {
    let turn = to * from.inverse();
    let (axis, cosine) = (turn.xyz() * turn.w.signum(), turn.w.abs());
    axis.normalize_or_zero() * 2.0 * axis.length().atan2(cosine)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The worst errors of the position and of the angle, 13 ticks ahead, from `from` seconds on.
    fn worst_errors(from: f32, path: impl Fn(f32) -> (f32, f32)) -> (f32, f32) {
        let pose = |(x, angle): (f32, f32)| Pose {
            position: Vec3::X * x,
            rotation: Quat::from_rotation_y(angle),
            scale: Vec3::ONE,
        };
        let (mut track, mut worst) = (Track::new(60, 0.001), (0f32, 0f32));
        for tick in (1..1200).filter(|tick| tick % 17 != 0) {
            let (x, angle) = path(tick as f32 / 60.0);
            track.record(tick, pose(((x * 1e3).round() / 1e3, (angle * 1e3).round() / 1e3)));
            let (guess, truth) =
                (track.at(tick + 13).unwrap(), pose(path((tick + 13) as f32 / 60.0)));
            if tick as f32 / 60.0 >= from {
                worst.0 = worst.0.max(guess.position.distance(truth.position));
                worst.1 = worst.1.max(turn_between(guess.rotation, truth.rotation).length());
            }
        }
        worst
    }

    #[test]
    fn a_steady_motion_is_foretold_as_well_as_it_is_known() {
        let (position, angle) = worst_errors(1.0, |time| (time * 2.37, time * 1.13));
        assert!(position < 0.002 && angle < 0.002, "{position} {angle}");
    }

    #[test]
    fn a_swaying_one_is_foretold_within_two_centimetres() {
        let (position, _) = worst_errors(1.2, |time| (3.0 * time.sin(), 0.0));
        assert!(position < 0.02, "{position}");
    }

    #[test]
    fn a_lift_is_not_expected_beyond_where_it_has_turned_back() {
        let mut track = Track::new(60, 0.001);
        for tick in 30..600 {
            let height = (tick % 120).min(120 - tick % 120) as f32 / 20.0;
            track.record(tick, Pose { position: Vec3::Y * height, ..Pose::IDENTITY });
            let guess = track.at(tick + 13).unwrap().position.y;
            assert!(tick < 120 || tick % 60 == 0 || (0.0..=3.0).contains(&guess), "{tick} {guess}");
        }
        assert_eq!(track.at(590).unwrap().position.y, 0.5);
    }

    #[test]
    fn it_stops_counting_as_moving_once_it_has_long_been_still() {
        let mut track = Track::new(60, 0.001);
        let moving: Vec<_> = (0..200)
            .filter(|&tick| {
                let position = Vec3::X * tick.clamp(10, 20) as f32;
                track.record(tick, Pose { position, ..Pose::IDENTITY });
                track.is_moving()
            })
            .collect();
        assert_eq!(moving, (11..140).collect::<Vec<_>>());
        assert_eq!(track.at(300).unwrap().position.x, 20.0);
    }
}
