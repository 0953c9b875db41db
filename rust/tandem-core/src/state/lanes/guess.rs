//! Where one field's lanes will be, from up to three states that the receiver has.
//!
//! Both sides must guess the very same. So all of this is integers, or those operations on floats
//! whose results IEEE 754 fixes, in a fixed order.

use wide::{f32x4, i32x4};

use crate::state::layout::QUATERNION_STEPS;

const UNIT: f32 = QUATERNION_STEPS as f32;
/// For a turn of fewer steps, a straight line is as good as an arc.
const SMALL_TURN: f32 = 32.0;

pub struct Times {
    gap: f32,
    span: f32,
    /// How far each guess goes on, in lengths of the way that led there.
    steady_reach: f32,
    recent_reach: f32,
}

impl Times {
    /// In ticks: from `near` to the update, and from `far` and from the anchor to `near`. The last
    /// two are 0 without that state.
    #[inline(always)]
    pub fn new(age: f32, gap: f32, span: f32) -> Self {
        let steady_reach = (age + 0.5 * gap) / (span - 0.5 * gap);
        Self { gap, span, steady_reach, recent_reach: if gap > 0.0 { age / gap } else { 0.0 } }
    }
}

/// Lanes that a field lacks are 0.
pub struct Past {
    pub near: i32x4,
    /// How far that lies beyond `far`, and beyond the anchor.
    short: f32x4,
    long: f32x4,
    /// A bit for each lane that differs between the two newest states, and between any two.
    pub moving: u32,
    pub changing: u32,
    /// They are the three smaller parts of a unit quaternion.
    is_turn: bool,
}

/// A bit for each lane in which they differ.
#[inline(always)]
pub fn differences(a: i32x4, b: i32x4) -> u32 {
    a.simd_eq(b).to_bitmask() ^ 15
}

impl Past {
    #[inline(always)]
    pub fn new([near, far, anchor]: [i32x4; 3], is_turn: bool) -> Self {
        let (short, long) = ((near - far).round_float(), (near - anchor).round_float());
        let moving = differences(near, far);
        Self { near, short, long, moving, changing: moving | differences(near, anchor), is_turn }
    }

    /// The guess for a field that has kept its speed since the anchor, if this one has. The speed
    /// over so long is nearly free of rounding, so the guess is mostly exact.
    #[inline(always)]
    pub fn steady(&self, &Times { gap, span, steady_reach, .. }: &Times) -> Option<i32x4> {
        let miss = (self.short * span - self.long * gap).abs();
        let slack = match self.is_turn {
            true => 1.5 * span + dot(self.long, self.long) * gap / (2.0 * UNIT),
            false => span,
        };
        if span == 0.0 || !miss.simd_le(f32x4::splat(slack)).all() {
            return None;
        }
        // The line runs through the middle of `far` and `near`, whose roundings partly cancel.
        let back = self.short * 0.5;
        Some(self.along(back, self.long - back, steady_reach))
    }

    /// The guess from the two newest states alone.
    #[inline(always)]
    pub fn recent(&self, times: &Times) -> i32x4 {
        self.along(f32x4::ZERO, self.short, times.recent_reach)
    }

    /// Goes on from a point that lies `back` behind `near`, by `reach` times the `way` that led there.
    #[inline(always)]
    fn along(&self, back: f32x4, way: f32x4, reach: f32) -> i32x4 {
        let mut ahead = way * reach - back;
        if self.is_turn && (way * (1.0 + reach)).abs().simd_ge(f32x4::splat(SMALL_TURN)).any() {
            ahead -= bend(self.near.round_float() - back, way, reach);
        }
        let most = f32x4::splat((1 << 22) as f32);
        // To the nearest, and a half to the even one.
        self.near + ahead.fast_max(-most).fast_min(most).fast_round_int()
    }
}

/// Of three parts. A library's adds them in an order that depends on the processor.
#[inline(always)]
fn dot(a: f32x4, b: f32x4) -> f32 {
    let [x, y, z, _] = (a * b).to_array();
    x + y + z
}

/// At a steady angular velocity each part of a quaternion swings like a pendulum: it is pulled toward
/// 0 by its own size, times the square of the speed. This is by how much that bends the line.
#[inline(never)]
fn bend(point: f32x4, way: f32x4, reach: f32) -> f32x4 {
    // The largest part has no lane, and moves so as to keep the quaternion's length.
    let middle = point - way * 0.5;
    let (outward, largest_squared) = (dot(middle, way), UNIT * UNIT - dot(middle, middle));
    let way_squared = dot(way, way) + outward * outward / largest_squared.max(UNIT * UNIT / 16.0);
    let pull = way_squared * (reach * (1.0 + reach)) / (2.0 * UNIT * UNIT);
    (point + way * ((reach - 1.0) / 3.0)) * pull
}

/// The last three of a quaternion's lanes, as they would be if its first were `first` and not `own`.
#[inline(always)]
pub fn recast(smaller: i32x4, own: i32, first: i32) -> i32x4 {
    let rest = UNIT * UNIT - dot(smaller.round_float(), smaller.round_float());
    let [x, y, z, _] = smaller.to_array();
    let parts = [(rest.max(0.0).sqrt() + 0.5) as i32, x, y, z];
    let part = |place: usize| parts[place.wrapping_add(first.wrapping_sub(own) as usize) % 4];
    let sign = i32x4::splat(part(0) >> 31);
    (i32x4::from_array([part(1), part(2), part(3), 0]) ^ sign) - sign
}
