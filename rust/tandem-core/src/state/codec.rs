//! One object's update as bits.
//!
//! Lanes are predicted from up to two states that the receiver is known to have, along a straight
//! line, and only the error is sent. The coding is lossless, so a bad guess costs only bits.

use std::ops::Range;

use super::{Layout, Source};
use crate::Tick;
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
    fn spread(self) -> u32 {
        let (age, gap) = (u64::from(self.age), u64::from(self.gap));
        match (age, gap) {
            (0, _) => 8,
            (_, 0) => age.ilog2() + 3,
            _ => ((age * (age + gap)).ilog2() - 1) * 7 / 8,
        }
    }
}

/// Positions, rotations and all other lanes each have their own typical error.
const CLASSES: usize = 3;

/// The class of each lane of a layout.
pub fn classes(layout: &Layout) -> Vec<u8> {
    let class = |source: &Source| match source {
        Source::Position => 0,
        Source::Rotation => 1,
        _ => 2,
    };
    layout.lane_ranges().flat_map(|(field, lanes)| lanes.map(|_| class(&field.source))).collect()
}

/// The Exp-Golomb order of each class, at most 15.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orders(pub [u8; CLASSES]);

impl Default for Orders {
    fn default() -> Self {
        Self([3; CLASSES])
    }
}

impl Orders {
    pub fn write(self, out: &mut BitWriter) {
        self.0.iter().for_each(|&order| out.bits(order.into(), 4));
    }

    pub fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        Ok(Self([reader.bits(4)? as u8, reader.bits(4)? as u8, reader.bits(4)? as u8]))
    }
}

/// Fits the orders to the errors that were seen lately.
#[derive(Default)]
pub struct Tuner {
    widths: [i32; CLASSES],
    counts: [i32; CLASSES],
}

impl Tuner {
    pub fn retune(&mut self, orders: &mut Orders) {
        for ((order, width), count) in
            orders.0.iter_mut().zip(&mut self.widths).zip(&mut self.counts)
        {
            if *count >= 32 {
                *order = (*width / *count).clamp(0, 15) as u8;
                (*width, *count) = (0, 0);
            }
        }
    }
}

/// The two states of a [`Baseline`]. With one state, both are that one; with none, both are zeros.
pub struct Predictor<'a> {
    pub baseline: Baseline,
    pub near: &'a [i32],
    pub far: &'a [i32],
    pub classes: &'a [u8],
    pub orders: Orders,
}

/// Enough zeros for any layout.
pub static ZEROS: [i32; 4 * crate::limits::FIELDS] = [0; 4 * crate::limits::FIELDS];

impl<'a> Predictor<'a> {
    pub fn absolute(classes: &'a [u8], orders: Orders) -> Self {
        Self { baseline: Baseline::NONE, near: &ZEROS, far: &ZEROS, classes, orders }
    }

    /// For each lane: the guess, whether it has been still, its class and its order.
    #[inline]
    fn guesses(&self) -> impl Iterator<Item = (i32, bool, usize, u32)> {
        let spread = self.baseline.spread();
        let reach = i64::from(
            (u32::from(self.baseline.age) << 8).checked_div(self.baseline.gap.into()).unwrap_or(0),
        );
        self.classes.iter().zip(self.near).zip(self.far).map(move |((&class, &near), &far)| {
            let ahead = (i64::from(near.wrapping_sub(far)) * reach + 128) >> 8;
            let class = usize::from(class);
            let order = (u32::from(self.orders.0[class]) + spread).min(24);
            (near.wrapping_add(ahead as i32), near == far, class, order)
        })
    }

    #[inline]
    pub fn write(&self, lanes: &[i32], tuner: &mut Tuner, out: &mut BitWriter) {
        let spread = self.baseline.spread() as i32;
        for ((guess, still, class, order), &lane) in self.guesses().zip(lanes) {
            let error = zigzag(lane.wrapping_sub(guess));
            if !still {
                out.number(error, order);
                tuner.widths[class] += (32 - error.leading_zeros()) as i32 - spread;
                tuner.counts[class] += 1;
            } else if out.flag(error != 0) {
                out.number(error - 1, order);
            }
        }
    }

    /// Appends the lanes to `out`.
    #[inline]
    pub fn read(&self, reader: &mut BitReader, out: &mut Vec<i32>) -> Result<(), DecodeError> {
        for (guess, still, _, order) in self.guesses() {
            let error = match still {
                false => reader.number(order)?,
                true if reader.flag()? => reader.number(order)?.wrapping_add(1),
                true => 0,
            };
            out.push(guess.wrapping_add(unzigzag(error)));
        }
        Ok(())
    }
}

/// What an update holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// If not, they are as the receiver last had them.
    pub lanes: bool,
    pub resting: bool,
    /// Whether a teleport or values follow the lanes.
    pub extras: bool,
}

impl Head {
    const MOVING: Self = Self { lanes: true, resting: false, extras: false };

    #[inline]
    pub fn write(self, out: &mut BitWriter) {
        if !out.flag(self == Self::MOVING) {
            if out.flag(self.lanes) {
                out.flag(self.resting);
            }
            out.flag(self.extras);
        }
    }

    #[inline]
    pub fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        if reader.flag()? {
            return Ok(Self::MOVING);
        }
        let lanes = reader.flag()?;
        Ok(Self { lanes, resting: !lanes || reader.flag()?, extras: reader.flag()? })
    }
}

/// `teleport` is how many ticks ago the object last teleported, if the receiver may not know.
pub fn write_extras<'a>(
    teleport: Option<u32>,
    values: impl Iterator<Item = Option<&'a [u8]>>,
    out: &mut BitWriter,
) {
    out.flag(teleport.is_some());
    if let Some(age) = teleport {
        out.number(age, 1);
    }
    for value in values {
        out.flag(value.is_some());
        if let Some(bytes) = value {
            out.bytes(bytes);
        }
    }
}

/// The contents of decoded updates, in flat buffers that are used again for each packet.
#[derive(Default)]
pub struct Decoded {
    pub lanes: Vec<i32>,
    /// The index of a value in its layout, and its place in `bytes`.
    pub values: Vec<(usize, Range<usize>)>,
    pub bytes: Vec<u8>,
}

/// One update, by its places in a [`Decoded`].
pub struct Update {
    pub resting: bool,
    pub lanes: Range<usize>,
    pub teleport: Option<Tick>,
    pub values: Range<usize>,
}

impl Decoded {
    pub fn clear(&mut self) {
        self.lanes.clear();
        self.values.clear();
        self.bytes.clear();
    }

    /// Reads what follows `head`. Without lanes of its own, the update gets `predictor.near`.
    #[inline]
    pub fn read(
        &mut self,
        head: Head,
        tick: Tick,
        predictor: &Predictor,
        value_count: usize,
        reader: &mut BitReader,
    ) -> Result<Update, DecodeError> {
        let (first_lane, first_value, mut teleport) = (self.lanes.len(), self.values.len(), None);
        if head.lanes {
            predictor.read(reader, &mut self.lanes)?;
        } else {
            self.lanes.extend_from_slice(&predictor.near[..predictor.classes.len()]);
        }
        if head.extras {
            if reader.flag()? {
                teleport = Some(tick.saturating_sub(reader.number(1)?));
            }
            for index in 0..value_count {
                if reader.flag()? {
                    let start = self.bytes.len();
                    reader.bytes(&mut self.bytes)?;
                    self.values.push((index, start..self.bytes.len()));
                }
            }
        }
        Ok(Update {
            resting: head.resting,
            lanes: first_lane..self.lanes.len(),
            teleport,
            values: first_value..self.values.len(),
        })
    }

    /// Reads an update that stands alone in `bytes` and needs no baseline.
    pub fn read_alone(
        &mut self,
        bytes: &[u8],
        tick: Tick,
        classes: &[u8],
        value_count: usize,
    ) -> Result<Update, DecodeError> {
        self.clear();
        let mut reader = BitReader::new(bytes);
        let head = Head::read(&mut reader)?;
        let predictor = Predictor::absolute(classes, Orders::default());
        let update = self.read(head, tick, &predictor, value_count, &mut reader)?;
        reader.finish()?;
        if head.lanes { Ok(update) } else { Err(DecodeError::Malformed("a state has no lanes")) }
    }

    pub fn values_of(&self, update: &Update) -> impl Iterator<Item = (usize, &[u8])> {
        self.values[update.values.clone()]
            .iter()
            .map(|(index, bytes)| (*index, &self.bytes[bytes.clone()]))
    }
}

/// Codes an update that [`Decoded::read_alone`] reads.
pub fn write_alone<'a>(
    lanes: &[i32],
    resting: bool,
    classes: &[u8],
    teleport: Option<u32>,
    values: impl Iterator<Item = Option<&'a [u8]>>,
) -> Vec<u8> {
    let mut out = BitWriter::default();
    Head { lanes: true, resting, extras: true }.write(&mut out);
    Predictor::absolute(classes, Orders::default()).write(lanes, &mut Tuner::default(), &mut out);
    write_extras(teleport, values, &mut out);
    out.to_bytes()
}
