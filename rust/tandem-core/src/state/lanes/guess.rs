//! Where one field's lanes will be, from up to three states that the receiver has.
//!
//! Both sides must guess the very same. So all of this is integers, or those operations on floats
//! whose results IEEE 754 fixes, in a fixed order.

use glam::{IVec4, Vec4};

use crate::state::layout::QUATERNION_STEPS;

const UNIT: f32 = QUATERNION_STEPS as f32;
/// For a turn of fewer steps, a straight line is as good as an arc.
const SMALL_TURN: f32 = 32.0;

/// In ticks: from `near` to the update, and from `far` and from the anchor to `near`. The last two are
/// 0 without that state.
pub struct Times {
    pub age: f32,
    pub gap: f32,
    pub span: f32,
}

/// Lanes that a field lacks are 0.
pub struct Past {
    pub near: IVec4,
    /// How far that lies beyond `far`, and beyond the anchor.
    short: Vec4,
    long: Vec4,
    /// They are the three smaller parts of a unit quaternion.
    is_turn: bool,
}

impl Past {
    #[inline(always)]
    pub fn new([near, far, anchor]: [IVec4; 3], is_turn: bool) -> Self {
        let since = |other| near.wrapping_sub(other).as_vec4();
        Self { near, short: since(far), long: since(anchor), is_turn }
    }

    /// A bit for each lane that differs between the two newest states.
    #[inline(always)]
    pub fn moving(&self) -> u32 {
        self.short.cmpne(Vec4::ZERO).bitmask()
    }

    /// The same for any two.
    #[inline(always)]
    pub fn changing(&self) -> u32 {
        self.moving() | self.long.cmpne(Vec4::ZERO).bitmask()
    }

    /// The guess for a field that has kept its speed since the anchor, if this one has. The speed
    /// over so long is nearly free of rounding, so the guess is mostly exact.
    #[inline(always)]
    pub fn steady(&self, &Times { age, gap, span }: &Times) -> Option<IVec4> {
        let miss = (self.short * span - self.long * gap).abs();
        let slack = match self.is_turn {
            true => 1.5 * span + dot(self.long, self.long) * gap / (2.0 * UNIT),
            false => span,
        };
        // The line runs through the middle of `far` and `near`, whose roundings partly cancel.
        let (back, reach) = (self.short * 0.5, (age + 0.5 * gap) / (span - 0.5 * gap));
        (span > 0.0 && miss.cmple(Vec4::splat(slack)).all())
            .then(|| self.along(back, self.long - back, reach))
    }

    /// The guess from the two newest states alone.
    #[inline(always)]
    pub fn recent(&self, &Times { age, gap, .. }: &Times) -> IVec4 {
        if gap > 0.0 { self.along(Vec4::ZERO, self.short, age / gap) } else { self.near }
    }

    /// Goes on from a point that lies `back` behind `near`, by `reach` times the `way` that led there.
    #[inline(always)]
    fn along(&self, back: Vec4, way: Vec4, reach: f32) -> IVec4 {
        let mut ahead = way * reach - back;
        if self.is_turn && (way * (1.0 + reach)).abs().cmpge(Vec4::splat(SMALL_TURN)).any() {
            ahead -= bend(self.near.as_vec4() - back, way, reach);
        }
        self.near.wrapping_add(round(ahead))
    }
}

/// Of three parts. A library's adds them in an order that depends on the processor.
#[inline(always)]
fn dot(a: Vec4, b: Vec4) -> f32 {
    let products = a * b;
    products.x + products.y + products.z
}

/// To the nearest, and a half to the even one. Floats as large as `WHOLE` have no fractions.
#[inline(always)]
fn round(steps: Vec4) -> IVec4 {
    const WHOLE: f32 = (3 << 22) as f32;
    let most = Vec4::splat((1 << 22) as f32);
    let sums = (steps.max(-most).min(most) + WHOLE).to_array();
    IVec4::from_array(sums.map(|sum| sum.to_bits().wrapping_sub(WHOLE.to_bits()) as i32))
}

/// At a steady angular velocity each part of a quaternion swings like a pendulum: it is pulled toward
/// 0 by its own size, times the square of the speed. This is by how much that bends the line.
#[inline(always)]
fn bend(point: Vec4, way: Vec4, reach: f32) -> Vec4 {
    // The largest part has no lane, and moves so as to keep the quaternion's length.
    let middle = point - way * 0.5;
    let (outward, largest_squared) = (dot(middle, way), UNIT * UNIT - dot(middle, middle));
    let way_squared = dot(way, way) + outward * outward / largest_squared.max(UNIT * UNIT / 16.0);
    let pull = way_squared * (reach * (1.0 + reach)) / (2.0 * UNIT * UNIT);
    (point + way * ((reach - 1.0) / 3.0)) * pull
}

/// The last three of a quaternion's lanes, as they would be if its first were `first` and not `own`.
#[cold]
pub fn recast(smaller: IVec4, own: i32, first: i32) -> IVec4 {
    let rest = UNIT * UNIT - dot(smaller.as_vec4(), smaller.as_vec4());
    let mut parts = [(rest.max(0.0).sqrt() + 0.5) as i32, smaller.x, smaller.y, smaller.z];
    parts.rotate_left((first.wrapping_sub(own) & 3) as usize);
    let [largest, a, b, c] = parts;
    IVec4::new(a, b, c, 0).wrapping_mul(IVec4::splat(if largest < 0 { -1 } else { 1 }))
}
