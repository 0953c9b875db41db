//! Where one field's lanes will be, from up to three states that the receiver has.
//!
//! Both sides must guess the very same. So all of this is integers, or those operations on floats
//! whose results IEEE 754 fixes, in a fixed order.

use std::array::from_fn;

use crate::state::layout::QUATERNION_STEPS;

/// One field's lanes. Those that it lacks are 0.
pub type Lanes = [i32; 4];

/// In ticks: from `near` to the update, and from `far` and from `anchor` to `near`. The last two are
/// 0 without that state, which then equals the one before it.
#[derive(Clone, Copy)]
pub struct Times {
    pub age: u32,
    pub gap: u32,
    pub span: u32,
}

pub struct Past {
    pub near: Lanes,
    pub far: Lanes,
    pub anchor: Lanes,
    pub times: Times,
    pub is_quaternion: bool,
}

/// By how many steps a quaternion's `far` may miss the straight line, and the arc.
const LINE_SLACK: i64 = 8;
const ARC_SLACK: f32 = 1.5;
/// For a turn of fewer steps, a straight line is as good as an arc.
const SMALL_TURN: u32 = 96;

impl Past {
    /// How far `near` lies beyond another state.
    #[inline]
    fn since(&self, other: &Lanes, lane: usize) -> i64 {
        self.near[lane].wrapping_sub(other[lane]).into()
    }

    #[inline]
    fn is_straight(&self, slack: i64) -> bool {
        let (gap, span) = (i64::from(self.times.gap), i64::from(self.times.span));
        let miss = |lane| self.since(&self.far, lane) * span - self.since(&self.anchor, lane) * gap;
        (0..4).all(|lane| miss(lane).abs() <= slack * span)
    }

    /// The guess for a field that has kept its speed since the anchor, if this one has. The speed
    /// over so long is nearly free of rounding, so the guess is mostly exact. `first` is the
    /// update's first lane, which says how a quaternion's others are to be read.
    #[inline]
    pub fn steady(&self, first: i32) -> Option<Lanes> {
        let Times { age, gap, span } = self.times;
        if span == 0 {
            return None;
        } else if self.is_quaternion {
            return self.steady_turn(first);
        } else if !self.is_straight(1) {
            return None;
        }
        // The line runs through the middle of `far` and `near`, whose roundings partly cancel.
        let reach = (i64::from(2 * age + gap) << 12) / i64::from(2 * span - gap);
        Some(from_fn(|lane| {
            let (recent, whole) = (self.since(&self.far, lane), self.since(&self.anchor, lane));
            let ahead = (2 * whole - recent).wrapping_mul(reach) - (recent << 12);
            self.near[lane].wrapping_add((ahead.wrapping_add(1 << 12) >> 13) as i32)
        }))
    }

    fn steady_turn(&self, first: i32) -> Option<Lanes> {
        let is_alike = self.near[0] == self.far[0] && self.near[0] == self.anchor[0];
        if is_alike && !self.is_straight(LINE_SLACK) {
            return None;
        }
        let [age, gap, span] =
            [self.times.age, self.times.gap, self.times.span].map(|it| it as f32);
        let near = Turn::of(&self.near);
        let (far, anchor) =
            (Turn::of(&self.far).beside(&near), Turn::of(&self.anchor).beside(&near));
        let expected = anchor.through(&near, -gap / span);
        let is_steady = (0..4).all(|part| (expected.0[part] - far.0[part]).abs() <= ARC_SLACK);
        let middle = Turn(from_fn(|part| (near.0[part] + far.0[part]) * 0.5));
        is_steady
            .then(|| anchor.through(&middle, (2.0 * age + gap) / (2.0 * span - gap)).lanes(first))
    }

    /// The guess from the two newest states alone.
    #[inline]
    pub fn recent(&self, first: i32) -> Lanes {
        let Times { age, gap, .. } = self.times;
        let reach = i64::from((age << 8).checked_div(gap).unwrap_or(0));
        let ahead: Lanes =
            from_fn(|lane| ((self.since(&self.far, lane) * reach + 128) >> 8) as i32);
        if self.is_quaternion && gap > 0 {
            let is_alike = first == self.near[0] && first == self.far[0];
            if !is_alike || ahead.iter().any(|steps| steps.unsigned_abs() >= SMALL_TURN) {
                let near = Turn::of(&self.near);
                let far = Turn::of(&self.far).beside(&near);
                return far.through(&near, age as f32 / gap as f32).lanes(first);
            }
        }
        from_fn(|lane| self.near[lane].wrapping_add(ahead[lane]))
    }
}

/// A unit quaternion, in the steps of its lanes.
struct Turn([f32; 4]);

impl Turn {
    const UNIT_SQUARED: f32 = (QUATERNION_STEPS * QUATERNION_STEPS) as f32;

    fn of(lanes: &Lanes) -> Self {
        let [a, b, c] = [lanes[1] as f32, lanes[2] as f32, lanes[3] as f32];
        let largest = (Self::UNIT_SQUARED - (a * a + b * b + c * c)).max(0.0).sqrt();
        Self(match lanes[0] & 3 {
            0 => [largest, a, b, c],
            1 => [c, largest, a, b],
            2 => [b, c, largest, a],
            _ => [a, b, c, largest],
        })
    }

    fn lanes(&self, first: i32) -> Lanes {
        let largest = (first & 3) as usize;
        let sign = if self.0[largest] < 0.0 { -1.0 } else { 1.0 };
        let lane = |other: usize| {
            let part = self.0[(largest + other) % 4] * sign;
            (part + 0.5f32.copysign(part)) as i32
        };
        [first, lane(1), lane(2), lane(3)]
    }

    fn dot(&self, other: &Self) -> f32 {
        let [a, b, c, d] = from_fn(|part| self.0[part] * other.0[part]);
        (a + b) + (c + d)
    }

    /// The same rotation, with the sign that is nearer to `other`.
    fn beside(self, other: &Self) -> Self {
        if self.dot(other) < 0.0 { Self(self.0.map(|part| -part)) } else { self }
    }

    /// Turns on past `to` at the same angular velocity, by `beyond` times the way to there.
    fn through(&self, to: &Self, beyond: f32) -> Self {
        let way = Self(from_fn(|part| to.0[part] - self.0[part]));
        let chord_squared = way.dot(&way) / Self::UNIT_SQUARED;
        let angle_squared = chord_squared * (1.0 + chord_squared / 12.0);
        // The sine of a multiple of the angle, divided by the angle. Libraries' sines differ.
        let [whole, back, on] = [1.0, beyond, 1.0 + beyond].map(|times: f32| {
            let squared = (times * times * angle_squared).min(6.0);
            times * (1.0 - squared / 6.0 * (1.0 - squared / 20.0 * (1.0 - squared / 42.0)))
        });
        Self(from_fn(|part| (on * to.0[part] - back * self.0[part]) / whole))
    }
}
