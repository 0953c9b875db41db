//! An update's lanes as bits: by how much each misses a guess that the receiver can make too.
//!
//! The coding is lossless, so a bad guess costs only bits. It has no state that runs from one
//! object to the next, so the same bits serve every client that has the same baseline.

mod field;
mod guess;
mod orders;

use field::{Coder, Plan, Reader, Writer, load};
use guess::{Past, Times, recast};
pub use orders::{Orders, Tuner};

use super::{Coding, Layout, Source};
use crate::wire::{BitReader, BitWriter, DecodeError};

/// Which earlier states the lanes are predicted from, counted back from the update's tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// 0 for none.
    pub age: u16,
    /// How much older the second state is; 0 for none.
    pub gap: u16,
}

impl Baseline {
    pub const NONE: Self = Self { age: 0, gap: 0 };

    pub fn write(self, out: &mut BitWriter) {
        out.number(self.age.into(), 1);
        out.number(self.gap.into(), 1);
    }

    pub fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        let mut part = || {
            u16::try_from(reader.number(1)?)
                .map_err(|_| DecodeError::Malformed("a baseline is too old"))
        };
        Ok(Self { age: part()?, gap: part()? })
    }

    /// About how many more bits the error takes than when predicting one tick ahead.
    #[inline(always)]
    fn spread(self) -> u32 {
        let (age, gap) = (u64::from(self.age), u64::from(self.gap));
        match (age, gap) {
            (0, _) => 8,
            (_, 0) => age.ilog2() + 3,
            _ => ((age * (age + gap)).ilog2() - 1) * 7 / 8,
        }
    }
}

struct Field {
    start: u16,
    len: u8,
    /// Positions, rotations and all other fields each have their own typical error.
    class: u8,
    is_quaternion: bool,
}

/// What the coding needs of a valid layout.
pub struct Classes(Vec<Field>);

impl Classes {
    pub fn of(layout: &Layout) -> Self {
        let fields = layout.lane_ranges().map(|(field, lanes)| Field {
            start: lanes.start as u16,
            len: field.lanes,
            class: match field.source {
                Source::Position => 0,
                Source::Rotation => 1,
                _ => 2,
            },
            is_quaternion: field.coding == Coding::Quaternion,
        });
        Self(fields.collect())
    }

    /// The number of lanes.
    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |field| usize::from(field.start) + usize::from(field.len))
    }
}

/// Enough zeros for any layout.
static ZEROS: [i32; 4 * crate::limits::FIELDS] = [0; 4 * crate::limits::FIELDS];

/// The states of a [`Baseline`], and an older one. A missing state equals the one before it.
pub struct Predictor<'a> {
    pub baseline: Baseline,
    /// How much older the anchor is than `near`; 0 for none.
    span: u16,
    pub near: &'a [i32],
    far: &'a [i32],
    anchor: &'a [i32],
    pub classes: &'a Classes,
    orders: Orders,
}

impl<'a> Predictor<'a> {
    #[inline]
    pub fn absolute(classes: &'a Classes, orders: Orders) -> Self {
        let [near, far, anchor] = [&ZEROS[..]; 3];
        Self { baseline: Baseline::NONE, span: 0, near, far, anchor, classes, orders }
    }

    #[inline(always)]
    pub fn base_on(&mut self, baseline: Baseline, near: &'a [i32], far: &'a [i32]) {
        (self.baseline, self.near, self.far, self.anchor) = (baseline, near, far, far);
    }

    /// Adds the state of `back` ticks before the update. `None` unless it is older than the others.
    #[inline(always)]
    pub fn anchor_on(&mut self, back: u16, anchor: &'a [i32]) -> Option<()> {
        let Baseline { age, gap } = self.baseline;
        self.span = back.checked_sub(age).filter(|&span| gap > 0 && span > gap)?;
        self.anchor = anchor;
        Some(())
    }

    pub fn is_anchored(&self) -> bool {
        self.span > 0
    }

    /// Lanes that were the same in all known states take no bits, unless the update `wakes`. Returns
    /// false, having written a part, if it must.
    #[inline]
    #[must_use]
    pub fn write(
        &self,
        lanes: &[i32],
        wakes: bool,
        tuner: &mut Tuner,
        out: &mut BitWriter,
    ) -> bool {
        self.code(wakes, &mut Writer { lanes, tuner, out }).is_ok()
    }

    /// Appends the lanes to `out`.
    #[inline]
    pub fn read(
        &self,
        wakes: bool,
        reader: &mut BitReader,
        out: &mut Vec<i32>,
    ) -> Result<(), DecodeError> {
        // A copy can stay in registers.
        let mut coder = Reader { reader: *reader, out };
        self.code(wakes, &mut coder)?;
        *reader = coder.reader;
        Ok(())
    }

    #[inline(always)]
    fn code<C: Coder>(&self, wakes: bool, coder: &mut C) -> Result<(), C::Error> {
        let (Baseline { age, gap }, spread) = (self.baseline, self.baseline.spread());
        let times = &Times::new(age.into(), gap.into(), self.span.into());
        for field in &self.classes.0 {
            let how = (wakes, times, spread);
            match field.len {
                3 => self.code_field::<3, false, C>(field, how, coder),
                4 if field.is_quaternion => self.code_field::<3, true, C>(field, how, coder),
                2 => self.code_field::<2, false, C>(field, how, coder),
                1 => self.code_field::<1, false, C>(field, how, coder),
                _ => self.code_field::<4, false, C>(field, how, coder),
            }?;
        }
        Ok(())
    }

    /// `N` lanes, which in a quaternion follow its first.
    #[inline(always)]
    fn code_field<const N: usize, const IS_QUATERNION: bool, C: Coder>(
        &self,
        &Field { start: first, class, .. }: &Field,
        (mut wakes, times, spread): (bool, &Times, u32),
        coder: &mut C,
    ) -> Result<(), C::Error> {
        let (first, count) = (usize::from(first), self.near.len());
        let (near, far, anchor) = (self.near, &self.far[..count], &self.anchor[..count]);
        let start = first + usize::from(IS_QUATERNION);
        let mut states = [load::<N>(near, start), load::<N>(far, start), load::<N>(anchor, start)];
        if IS_QUATERNION {
            let firsts = [near[first], far[first], anchor[first]];
            let is_alike = (firsts[1] == firsts[0]) & (firsts[2] == firsts[0]);
            let own = coder.first_lane(first, firsts[0], wakes || !is_alike)?;
            if !is_alike || own != firsts[0] {
                states.iter_mut().zip(firsts).for_each(|(it, first)| *it = recast(*it, first, own));
                wakes = true;
            }
        }
        let (past, order) = (Past::new(states, IS_QUATERNION), self.orders.of(class) + spread);
        let coded = if wakes { (1 << N) - 1 } else { past.changing };
        coder.field::<N>(&Plan { start, class, spread, order: order.min(24), coded, past, times })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::state::LaneField;

    fn lane() -> impl Strategy<Value = i32> {
        prop_oneof![4 => -2..3, 2 => -2048..2048, 1 => any::<i32>(), 1 => Just(i32::MIN)]
    }

    fn ticks() -> impl Strategy<Value = u16> {
        prop_oneof![4 => 0..20u16, 1 => any::<u16>()]
    }

    proptest! {
        #[test]
        fn any_lanes_come_back_from_any_past(
            states in prop::array::uniform4(prop::array::uniform8(lane())),
            [age, gap, back] in prop::array::uniform3(ticks()),
        ) {
            let field = |source, coding, lanes| LaneField { source, coding, lanes, blended: true };
            let lane_fields = vec![
                field(Source::Position, Coding::Step(1.0), 3),
                field(Source::Rotation, Coding::Quaternion, 4),
                field(Source::Velocity, Coding::Step(1.0), 1),
            ];
            let classes = Classes::of(&Layout { lane_fields, ..Layout::default() });
            let [lanes, near, far, anchor] = &states;
            let mut predictor = Predictor::absolute(&classes, Orders::default());
            predictor.base_on(Baseline { age, gap }, near, if gap > 0 { far } else { near });
            predictor.anchor_on(back, anchor);
            let written = |wakes| {
                let mut out = BitWriter::default();
                predictor.write(lanes, wakes, &mut Tuner::default(), &mut out).then_some((out, wakes))
            };
            let (out, wakes) = written(false).or(written(true)).unwrap();

            let (bytes, mut found) = (out.to_bytes(), Vec::new());
            let mut reader = BitReader::new(&bytes);
            predictor.read(wakes, &mut reader, &mut found).unwrap();
            prop_assert_eq!((&found[..], reader.position()), (&lanes[..], out.bit_len()));
        }
    }
}
