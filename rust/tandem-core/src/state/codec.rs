//! One object's update as bits: a head, the [lanes](super::lanes), and any extras.

use std::ops::Range;

use super::lanes::{Classes, Orders, Predictor, Tuner};
use crate::Tick;
use crate::wire::{BitReader, BitWriter, DecodeError};

/// What an update holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// If not, they are as the receiver last had them.
    pub lanes: bool,
    pub resting: bool,
    /// Whether a teleport or values follow the lanes.
    pub extras: bool,
    /// The lanes build on the snapshot's anchor too.
    pub anchored: bool,
    /// See [`Predictor::write`].
    pub wakes: bool,
}

impl Head {
    const MOVING: Self =
        Self { lanes: true, resting: false, extras: false, anchored: true, wakes: false };
    const ADRIFT: Self = Self { anchored: false, ..Self::MOVING };
    /// No head starts with this many zeros.
    pub const ZEROS: u32 = 3;

    /// For an object that has not moved since the receiver last heard of it.
    pub fn without_lanes(extras: bool) -> Self {
        Self { lanes: false, resting: true, extras, anchored: false, wakes: false }
    }

    #[inline(always)]
    pub fn write(self, out: &mut BitWriter) {
        if !out.flag(self == Self::MOVING) && !out.flag(self == Self::ADRIFT) {
            out.flag(true);
            out.flag(self.extras);
            if out.flag(self.lanes) {
                out.flag(self.resting);
                out.flag(self.anchored);
                out.flag(self.wakes);
            }
        }
    }

    #[inline(always)]
    pub fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        if reader.flag()? {
            return Ok(Self::MOVING);
        } else if reader.flag()? {
            return Ok(Self::ADRIFT);
        } else if !reader.flag()? {
            return Err(DecodeError::Malformed("an update has no head"));
        }
        let extras = reader.flag()?;
        if !reader.flag()? {
            return Ok(Self::without_lanes(extras));
        }
        let (resting, anchored, wakes) = (reader.flag()?, reader.flag()?, reader.flag()?);
        Ok(Self { lanes: true, resting, extras, anchored, wakes })
    }
}

/// Replaces the contents of `out` with a head and lanes.
#[inline]
pub fn write_lanes(
    predictor: &Predictor,
    lanes: &[i32],
    [resting, extras]: [bool; 2],
    tuner: &mut Tuner,
    out: &mut BitWriter,
) {
    let anchored = predictor.is_anchored();
    let mut head = Head { lanes: true, resting, extras, anchored, wakes: false };
    loop {
        out.clear();
        head.write(out);
        if predictor.write(lanes, head.wakes, tuner, out) {
            return;
        }
        head.wakes = true;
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
            predictor.read(head.wakes, reader, &mut self.lanes)?;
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
        classes: &Classes,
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
    classes: &Classes,
    teleport: Option<u32>,
    values: impl Iterator<Item = Option<&'a [u8]>>,
) -> Vec<u8> {
    let mut out = BitWriter::default();
    let predictor = Predictor::absolute(classes, Orders::default());
    write_lanes(&predictor, lanes, [resting, true], &mut Tuner::default(), &mut out);
    write_extras(teleport, values, &mut out);
    out.to_bytes()
}
