//! An update's lanes as bits: by how much each misses a guess that the receiver can make too.
//!
//! The coding is lossless, so a bad guess costs only bits. It has no state that runs from one
//! object to the next, so the same bits serve every client that has the same baseline.

mod guess;
mod orders;

use std::array::from_fn;

use guess::{Lanes, Past, Times};
pub use orders::{Orders, Tuner};

use super::{Coding, Layout, Source};
use crate::wire::{BitReader, BitWriter, DecodeError, unzigzag, zigzag};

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
    #[inline]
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

impl Field {
    #[inline]
    fn of(&self, lanes: &[i32]) -> Lanes {
        match lanes[self.start.into()..][..self.len.into()] {
            [a, b, c, d] => [a, b, c, d],
            [a, b, c] => [a, b, c, 0],
            [a, b] => [a, b, 0, 0],
            [a] => [a, 0, 0, 0],
            _ => unreachable!("a valid field has one to four lanes"),
        }
    }

    /// A bit for each lane that is guessed. A quaternion's first says how to guess the others.
    #[inline]
    fn guessed(&self) -> u32 {
        (1 << self.len) - 1 - u32::from(self.is_quaternion)
    }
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
    span: u32,
    pub near: &'a [i32],
    far: &'a [i32],
    anchor: &'a [i32],
    pub classes: &'a Classes,
    orders: Orders,
}

/// A bit for each lane in which two states differ.
#[inline]
fn differing(a: &Lanes, b: &Lanes) -> u32 {
    (0..4).map(|lane| u32::from(a[lane] != b[lane]) << lane).sum()
}

#[inline]
fn each(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % 4)?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

/// How one field's lanes are coded, each as a set of bits.
struct Plan {
    past: Past,
    /// Those that differ between the two newest states.
    moving: u32,
    /// Those that are coded at all. The others are as in `near`.
    coded: u32,
    order: u32,
}

impl<'a> Predictor<'a> {
    #[inline]
    pub fn absolute(classes: &'a Classes, orders: Orders) -> Self {
        let [near, far, anchor] = [&ZEROS[..]; 3];
        Self { baseline: Baseline::NONE, span: 0, near, far, anchor, classes, orders }
    }

    #[inline]
    pub fn based_on(self, baseline: Baseline, near: &'a [i32], far: &'a [i32]) -> Self {
        Self { baseline, near, far, anchor: far, ..self }
    }

    /// Adds the state of `back` ticks before the update. `None` unless it is older than the others.
    #[inline]
    pub fn anchored(&self, back: u16, anchor: &'a [i32]) -> Option<Self> {
        let Baseline { age, gap } = self.baseline;
        let span = back.checked_sub(age).filter(|&span| gap > 0 && span > gap)?;
        Some(Self { span: span.into(), anchor, ..*self })
    }

    pub fn is_anchored(&self) -> bool {
        self.span > 0
    }

    /// Whether a lane has changed that was the same in all known states. Unless the update's head
    /// says so, such lanes take no bits.
    #[inline]
    pub fn wakes(&self, lanes: &[i32]) -> bool {
        let known = self.near.iter().zip(self.far).zip(self.anchor);
        (lanes.iter().zip(known)).fold(false, |wakes, (lane, ((near, far), anchor))| {
            wakes | ((near == far) & (near == anchor) & (near != lane))
        })
    }

    #[inline]
    fn plan(&self, field: &Field, wakes: bool, spread: u32) -> Plan {
        let Baseline { age, gap } = self.baseline;
        let times = Times { age: age.into(), gap: gap.into(), span: self.span };
        let (near, far, anchor) = (field.of(self.near), field.of(self.far), field.of(self.anchor));
        let moving = differing(&near, &far);
        Plan {
            past: Past { near, far, anchor, times, is_quaternion: field.is_quaternion },
            moving,
            coded: if wakes { (1 << field.len) - 1 } else { moving | differing(&near, &anchor) },
            order: (self.orders.of(field.class) + spread).min(24),
        }
    }

    #[inline]
    pub fn write(&self, lanes: &[i32], wakes: bool, tuner: &mut Tuner, out: &mut BitWriter) {
        let spread = self.baseline.spread();
        for field in &self.classes.0 {
            let Plan { past, moving, coded, order } = self.plan(field, wakes, spread);
            let lanes = field.of(lanes);
            if field.is_quaternion && coded & 1 == 1 {
                out.signed(lanes[0].wrapping_sub(past.near[0]), 0);
            }
            let coded = coded & field.guessed();
            if coded == 0 {
                continue;
            }
            let errors = |guess: Lanes| from_fn(|lane| lanes[lane].wrapping_sub(guess[lane]));
            if past.steady(lanes[0]).is_some_and(|guess| write_small(errors(guess), coded, out)) {
                continue;
            }
            let errors: Lanes = errors(past.recent(lanes[0]));
            for lane in each(coded) {
                let error = zigzag(errors[lane]);
                if moving >> lane & 1 == 1 {
                    out.residual(error, order);
                    tuner.note(field.class, error, spread);
                } else if out.flag(error != 0) {
                    out.number(error - 1, order);
                }
            }
        }
    }

    /// Appends the lanes to `out`.
    #[inline]
    pub fn read(
        &self,
        wakes: bool,
        reader: &mut BitReader,
        out: &mut Vec<i32>,
    ) -> Result<(), DecodeError> {
        let spread = self.baseline.spread();
        for field in &self.classes.0 {
            let Plan { past, moving, coded, order } = self.plan(field, wakes, spread);
            let mut lanes = past.near;
            if field.is_quaternion && coded & 1 == 1 {
                lanes[0] = lanes[0].wrapping_add(reader.signed(0)?);
            }
            let coded = coded & field.guessed();
            if coded == 0 {
            } else if let Some(guess) = past.steady(lanes[0])
                && let Some(errors) = read_small(coded, reader)?
            {
                each(coded).for_each(|lane| lanes[lane] = guess[lane].wrapping_add(errors[lane]));
            } else {
                let guess = past.recent(lanes[0]);
                for lane in each(coded) {
                    let error = match moving >> lane & 1 {
                        1 => reader.residual(order)?,
                        _ if reader.flag()? => reader.number(order)?.wrapping_add(1),
                        _ => 0,
                    };
                    lanes[lane] = guess[lane].wrapping_add(unzigzag(error));
                }
            }
            let end = out.len() + usize::from(field.len);
            out.extend_from_slice(&lanes);
            out.truncate(end);
        }
        Ok(())
    }
}

/// Writes errors of at most one step. If there is a larger one it says so, and returns false.
#[inline]
fn write_small(errors: Lanes, coded: u32, out: &mut BitWriter) -> bool {
    let is_small = each(coded).all(|lane| errors[lane].unsigned_abs() <= 1);
    if !out.flag(each(coded).all(|lane| errors[lane] == 0)) {
        for lane in each(coded) {
            if out.flag(is_small && errors[lane] != 0) {
                out.flag(errors[lane] < 0);
            }
        }
    }
    is_small
}

#[inline]
fn read_small(coded: u32, reader: &mut BitReader) -> Result<Option<Lanes>, DecodeError> {
    let mut errors = [0; 4];
    if reader.flag()? {
        return Ok(Some(errors));
    }
    for lane in each(coded) {
        if reader.flag()? {
            errors[lane] = if reader.flag()? { -1 } else { 1 };
        }
    }
    Ok((errors != [0; 4]).then_some(errors))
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
            let plain = Predictor::absolute(&classes, Orders::default());
            let plain = plain.based_on(Baseline { age, gap }, near, if gap > 0 { far } else { near });
            let predictor = plain.anchored(back, anchor).unwrap_or(plain);
            let (mut out, wakes) = (BitWriter::default(), predictor.wakes(lanes));
            predictor.write(lanes, wakes, &mut Tuner::default(), &mut out);

            let (bytes, mut found) = (out.to_bytes(), Vec::new());
            let mut reader = BitReader::new(&bytes);
            predictor.read(wakes, &mut reader, &mut found).unwrap();
            prop_assert_eq!((&found[..], reader.position()), (&lanes[..], out.bit_len()));
        }
    }
}
