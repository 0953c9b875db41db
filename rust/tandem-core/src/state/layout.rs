//! The list of what one kind of object replicates. The server sends it, so a client can decode
//! an object whose scene it lacks or lists other properties for.

use serde::{Deserialize, Serialize};

use crate::limits;

/// Where in the game a field comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Position,
    Rotation,
    Scale,
    Velocity,
    AngularVelocity,
    /// The exact state that the owner checks its prediction against.
    Predicted,
    Property(String),
    /// The parts of a transform that seldom change: [`super::PoseExtras`].
    PoseExtras,
    /// The variables of the object's nth input node, for those who watch it.
    Input(u32),
}

/// Evenly spaced numbers from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    pub min: f64,
    pub max: f64,
    pub bits: u8,
}

impl Range {
    pub fn is_valid(&self) -> bool {
        self.min < self.max && (self.max - self.min).is_finite() && (1..=32).contains(&self.bits)
    }

    /// A range that is symmetric about zero gives up one level, so that zero is exact.
    fn steps(&self) -> f64 {
        let all = (1u64 << self.bits) - 1;
        (all - u64::from(self.min == -self.max && self.bits > 1)) as f64
    }

    /// Clamps to the range. NaN counts as zero.
    pub fn quantize(&self, value: f64) -> u32 {
        let value = if value.is_nan() { 0.0 } else { value };
        let share = ((value - self.min) / (self.max - self.min)).clamp(0.0, 1.0);
        (share * self.steps()).round() as u32
    }

    pub fn restore(&self, level: u32) -> f64 {
        let share = (f64::from(level) / self.steps()).min(1.0);
        self.min * (1.0 - share) + self.max * share
    }
}

/// How numbers become lanes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coding {
    /// Multiples of a step, up to 2³¹ steps either way.
    Step(f64),
    Range(Range),
    /// The index of the largest component, then the other three.
    Quaternion,
}

impl Coding {
    #[inline]
    pub fn quantize(&self, value: f64) -> i32 {
        match self {
            Self::Step(step) => round(value / step),
            Self::Range(range) => range.quantize(value) as i32,
            Self::Quaternion => round(value * QUATERNION_STEPS),
        }
    }

    #[inline]
    pub fn restore(&self, lane: i32) -> f64 {
        match self {
            Self::Step(step) => f64::from(lane) * step,
            Self::Range(range) => range.restore(lane as u32),
            Self::Quaternion => f64::from(lane) / QUATERNION_STEPS,
        }
    }
}

/// Steps of about 0.06 degrees.
pub(super) const QUATERNION_STEPS: f64 = 2048.0;

/// Saturates, and takes NaN to 0. `f64::round` is a library call on baseline x86-64.
#[inline]
fn round(value: f64) -> i32 {
    (value + 0.5f64.copysign(value)) as i32
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaneField {
    pub source: Source,
    pub coding: Coding,
    /// From 1 to 4.
    pub lanes: u8,
    /// Whether it is drawn as motion. If not it steps, and an event must find it in place.
    pub blended: bool,
}

/// Which clients are sent a value, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Everyone,
    Owner,
    /// Everyone, but only with the spawn.
    Spawn,
}

impl Scope {
    /// Whether a client is sent the value's changes.
    pub fn includes(self, is_owner: bool) -> bool {
        self == Self::Everyone || (self == Self::Owner && is_owner)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub source: Source,
    pub scope: Scope,
    /// As for a [`LaneField`].
    pub blended: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub lane_fields: Vec<LaneField>,
    pub values: Vec<Field>,
    /// Whether clients draw it at the view time, and not as it arrives.
    pub interpolated: bool,
    /// Whether the owner simulates it and reports its state.
    pub owner_authority: bool,
    /// For each of its input nodes, a digest of the variables. A client's must be the same.
    pub inputs: Vec<u32>,
}

impl Layout {
    pub fn lane_count(&self) -> usize {
        self.lane_fields.iter().map(|field| usize::from(field.lanes)).sum()
    }

    /// Each lane field with the place of its lanes.
    pub fn lane_ranges(&self) -> impl Iterator<Item = (&LaneField, std::ops::Range<usize>)> {
        self.lane_fields.iter().scan(0, |next, field| {
            let start = std::mem::replace(next, *next + usize::from(field.lanes));
            Some((field, start..*next))
        })
    }

    /// Whether a lane that steps differs between two states.
    pub fn steps_between(&self, from: &[i32], to: &[i32]) -> bool {
        self.lane_ranges().any(|(field, range)| !field.blended && from[range.clone()] != to[range])
    }

    pub fn value_index(&self, source: &Source) -> Option<usize> {
        self.values.iter().position(|field| field.source == *source)
    }

    pub fn is_valid(&self) -> bool {
        let valid = |field: &LaneField| match field.coding {
            Coding::Step(step) => step > 0.0 && step < 1e9 && (1..=4).contains(&field.lanes),
            // Its ends can lie beyond what a pose can hold.
            Coding::Range(_) if !matches!(field.source, Source::Property(_)) => false,
            Coding::Range(range) => range.is_valid() && (1..=4).contains(&field.lanes),
            Coding::Quaternion => field.lanes == 4,
        };
        self.lane_fields.len() + self.values.len() <= limits::FIELDS
            && self.lane_fields.iter().all(valid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_keeps_its_ends_and_its_zero_and_clamps_the_rest() {
        for bits in [2, 8, 32] {
            let range = Range { min: -3.0, max: 3.0, bits };
            let through = |value| range.restore(range.quantize(value));
            assert_eq!([-3.0, 0.0, 3.0].map(through), [-3.0, 0.0, 3.0]);
            assert_eq!([f64::NEG_INFINITY, f64::NAN, 9.0].map(through), [-3.0, 0.0, 3.0]);
            assert_eq!(range.restore(u32::MAX), 3.0);
        }
    }
}
