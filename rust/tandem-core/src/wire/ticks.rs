//! The headers of the packets of every tick: snapshots down, and replies up.

use super::{BitReader, BitWriter, DecodeError};
use crate::Tick;
use crate::state::codec::{Baseline, Orders};

/// How a client's packets have been arriving since the last snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feedback {
    /// Low bits of the client's step that would have just made the snapshot's tick, at the pace of
    /// the slowest packet.
    pub step: u16,
    pub lost: bool,
    /// Low bits of the step of the newest packet, if it held a press.
    pub press: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SnapshotHeader {
    pub packet: u16,
    pub tick: Tick,
    /// Low bits of the count of reliable messages sent, unless the client has confirmed them all.
    pub controls: Option<u16>,
    /// The updates build on those messages, so a client that lacks any must not read on.
    pub dependent: bool,
    pub feedback: Option<Feedback>,
    pub orders: Orders,
    /// The Exp-Golomb order of the steps from one slot to the next.
    pub stride: u32,
}

fn write_optional(value: Option<u16>, out: &mut BitWriter) {
    out.flag(value.is_some());
    if let Some(value) = value {
        out.bits(value.into(), 16);
    }
}

fn read_optional(reader: &mut BitReader) -> Result<Option<u16>, DecodeError> {
    Ok(if reader.flag()? { Some(reader.bits(16)? as u16) } else { None })
}

impl SnapshotHeader {
    pub fn write(&self, out: &mut BitWriter) {
        out.bits(self.packet.into(), 16);
        out.bits(self.tick.into(), 32);
        write_optional(self.controls, out);
        out.flag(self.dependent);
        write_optional(self.feedback.map(|feedback| feedback.step), out);
        if let Some(feedback) = self.feedback {
            out.flag(feedback.lost);
            write_optional(feedback.press, out);
        }
        self.orders.write(out);
        out.bits(self.stride.into(), 3);
    }

    pub fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        let (packet, tick) = (reader.bits(16)? as u16, reader.bits(32)? as Tick);
        let (controls, dependent) = (read_optional(reader)?, reader.flag()?);
        let feedback = match read_optional(reader)? {
            Some(step) => {
                Some(Feedback { step, lost: reader.flag()?, press: read_optional(reader)? })
            }
            None => None,
        };
        Ok(Self {
            packet,
            tick,
            controls,
            dependent,
            feedback,
            orders: Orders::read(reader)?,
            stride: reader.bits(3)? as u32,
        })
    }
}

/// Names the slot and the baseline of each update in a snapshot. Slots only rise, and a baseline
/// holds until another is named, so the usual update takes one bit here.
pub struct Cursor {
    next: u32,
    stride: u32,
    pub baseline: Baseline,
}

impl Cursor {
    const NEW_BASELINE: u32 = 1;
    const END: u32 = 2;
    /// The most bits that one `write` and the end take.
    pub const MAX_BITS: usize = 128;

    pub fn new(stride: u32) -> Self {
        Self { next: 0, stride, baseline: Baseline { age: 1, gap: 1 } }
    }

    #[inline]
    pub fn write(&mut self, slot: u32, baseline: Option<Baseline>, out: &mut BitWriter) {
        if let Some(baseline) = baseline.filter(|&baseline| baseline != self.baseline) {
            out.number(Self::NEW_BASELINE, self.stride);
            baseline.write(out);
            self.baseline = baseline;
        }
        let skipped = slot - self.next;
        if skipped == 0 {
            // The code for 0.
            out.bits(1, self.stride + 1);
        } else {
            out.number(skipped + Self::END, self.stride);
        }
        self.next = slot + 1;
    }

    pub fn end(&self, out: &mut BitWriter) {
        out.number(Self::END, self.stride);
    }

    /// The slot of the next update, or `None` at the end.
    #[inline]
    pub fn read(&mut self, reader: &mut BitReader) -> Result<Option<u32>, DecodeError> {
        loop {
            match reader.number(self.stride)? {
                Self::NEW_BASELINE => self.baseline = Baseline::read(reader)?,
                Self::END => return Ok(None),
                code => {
                    let slot = self.next.saturating_add(code.saturating_sub(Self::END));
                    self.next = slot.saturating_add(1);
                    return Ok(Some(slot));
                }
            }
        }
    }
}

/// What a client sends each tick in which it has something to say. Its inputs follow.
#[derive(Debug, PartialEq, Eq)]
pub struct Reply {
    /// Low bits of its count of physics steps.
    pub step: u16,
    /// Counts its replies modulo 16, which shows the server a loss.
    pub serial: u8,
    /// How many reliable messages it has had.
    pub controls: u32,
    /// Low bits of the newest snapshot packet that it decoded.
    pub packet: u16,
    /// From that one back, the lengths of runs of packets that it has, lacks, has, and so on.
    pub runs: smallvec::SmallVec<[u32; Reply::MAX_RUNS]>,
}

impl Reply {
    pub const MAX_RUNS: usize = 16;

    pub fn write(&self, out: &mut BitWriter) {
        out.bits(self.step.into(), 16);
        out.bits(self.serial.into(), 4);
        out.number(self.controls, 8);
        out.bits(self.packet.into(), 16);
        out.number(self.runs.len() as u32, 1);
        self.runs.iter().for_each(|&run| out.number(run, 2));
    }

    pub fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        let (step, serial) = (reader.bits(16)? as u16, reader.bits(4)? as u8);
        let (controls, packet, count) =
            (reader.number(8)?, reader.bits(16)? as u16, reader.number(1)?);
        if count as usize > Self::MAX_RUNS {
            return Err(DecodeError::Malformed("too many acknowledgements"));
        }
        let runs = (0..count).map(|_| reader.number(2)).collect::<Result<_, _>>()?;
        Ok(Self { step, serial, controls, packet, runs })
    }
}
