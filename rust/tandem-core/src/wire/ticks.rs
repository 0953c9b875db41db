//! The headers of the packets of every tick: snapshots down, and replies up.

use super::bits::number_code;
use super::{BitReader, BitWriter, DecodeError, widen};
use crate::Tick;
use crate::state::codec::Head;
use crate::state::lanes::{Baseline, Orders};

/// How a client's packets have been arriving since the last snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feedback {
    /// Low bits of the client's step that would have just made the snapshot's tick, at the pace of
    /// the slowest packet.
    pub step: u16,
    pub lost: bool,
    /// Low bits of the step of the packet that came last.
    pub heard: u16,
    /// The server has lately rewound for this client, so it needs the view of every tick.
    pub wants_views: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SnapshotHeader {
    pub packet: u16,
    pub tick: Tick,
    /// The client knows a tick so near that the low bits will do.
    pub is_near: bool,
    /// Low bits of the count of reliable messages sent, unless the client has confirmed them all.
    pub controls: Option<u16>,
    /// The updates build on those messages, so a client that lacks any must not read on.
    pub dependent: bool,
    pub feedback: Option<Feedback>,
    /// `None` if the packet has no updates.
    pub updates: Option<Updates>,
}

/// How the updates of a packet are coded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Updates {
    pub orders: Orders,
    /// How many ticks back the state lies that anchored updates also build on.
    pub anchor: u16,
    pub stride: Stride,
}

/// 0 where nearly every slot has an update. Otherwise one more than the Exp-Golomb order of the steps
/// from one slot to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride(pub u32);

impl Stride {
    pub const DENSE: Self = Self(0);

    /// For `count` updates among that many slots.
    pub fn fitting(slots: u32, count: u32) -> Self {
        match slots / count {
            _ if slots <= count + count / 4 => Self::DENSE,
            ..3 => Self(1),
            spacing => Self(1 + spacing.ilog2().min(6)),
        }
    }
}

impl SnapshotHeader {
    pub fn write(&self, out: &mut BitWriter) {
        out.bits(self.packet.into(), 16);
        match out.flag(self.is_near) {
            true => out.bits((self.tick as u16).into(), 16),
            false => out.bits(self.tick.into(), 32),
        }
        out.optional(self.controls, 16);
        out.flag(self.dependent);
        out.optional(self.feedback.map(|feedback| feedback.step), 16);
        if let Some(feedback) = self.feedback {
            out.flag(feedback.lost);
            out.signed((feedback.heard.wrapping_sub(feedback.step) as i16).into(), 1);
            out.flag(feedback.wants_views);
        }
        out.flag(self.updates.is_some());
        if let Some(Updates { orders, anchor, stride }) = self.updates {
            orders.write(out);
            out.number(anchor.into(), 4);
            out.bits(stride.0.into(), 3);
        }
    }

    /// `newest` is the tick of the newest snapshot that the client has.
    pub fn read(newest: Tick, reader: &mut BitReader) -> Result<Self, DecodeError> {
        let (packet, is_near) = (reader.bits(16)? as u16, reader.flag()?);
        let tick =
            if is_near { widen(reader.bits(16)? as u16, newest) } else { reader.bits(32)? as Tick };
        let (controls, dependent) = (reader.optional(16)?, reader.flag()?);
        let feedback = match reader.optional(16)? {
            Some(step) => Some(Feedback {
                step,
                lost: reader.flag()?,
                heard: step.wrapping_add(reader.signed(1)? as u16),
                wants_views: reader.flag()?,
            }),
            None => None,
        };
        let updates = match reader.flag()? {
            true => Some(Updates {
                orders: Orders::read(reader)?,
                anchor: reader.number(4)?.try_into().unwrap_or(0),
                stride: Stride(reader.bits(3)? as u32),
            }),
            false => None,
        };
        Ok(Self { packet, tick, is_near, controls, dependent, feedback, updates })
    }
}

/// Names the slot and the baseline of each update in a snapshot. Slots only rise, and a baseline
/// holds until another is named. In a dense packet the usual update takes no bits here, and all else
/// starts as no update can.
#[derive(Clone, Copy)]
pub struct Cursor {
    next: u32,
    is_dense: bool,
    order: u32,
    pub baseline: Baseline,
}

impl Cursor {
    const NEW_BASELINE: u32 = 1;
    const END: u32 = 2;
    /// The most bits that one `write` and the end take.
    pub const MAX_BITS: usize = 128;

    pub fn new(stride: Stride) -> Self {
        let (is_dense, order) = (stride == Stride::DENSE, stride.0.saturating_sub(1));
        Self { next: 0, is_dense, order, baseline: Baseline { age: 1, gap: 1 } }
    }

    /// With their count. The code 0 takes none in a dense packet.
    #[inline(always)]
    fn bits_of(&self, code: u32) -> (u64, u32) {
        let dense = u32::from(self.is_dense);
        let (zeros, rest, count) = number_code(code.saturating_sub(dense), self.order);
        let (zeros, written) = (zeros + dense * Head::ZEROS, u32::from(code >= dense));
        ((rest << zeros) * u64::from(written), (zeros + count) * written)
    }

    fn code(&self, code: u32, out: &mut BitWriter) {
        let (bits, count) = self.bits_of(code);
        out.bits(bits, count);
    }

    /// The bits that lead to the slot, with their count.
    #[inline(always)]
    pub fn step_to(&self, slot: u32) -> (u64, u32) {
        let skipped = slot - self.next;
        self.bits_of(skipped + Self::END * u32::from(skipped > 0))
    }

    /// Those have been written.
    #[inline(always)]
    pub fn pass(&mut self, slot: u32) {
        self.next = slot + 1;
    }

    pub fn write(&mut self, slot: u32, baseline: Option<Baseline>, out: &mut BitWriter) {
        if let Some(baseline) = baseline.filter(|&baseline| baseline != self.baseline) {
            self.code(Self::NEW_BASELINE, out);
            baseline.write(out);
            self.baseline = baseline;
        }
        let (bits, count) = self.step_to(slot);
        out.bits(bits, count);
        self.pass(slot);
    }

    pub fn end(&self, out: &mut BitWriter) {
        self.code(Self::END, out);
    }

    /// The slot of the next update, or `None` at the end.
    #[inline]
    pub fn read(&mut self, reader: &mut BitReader) -> Result<Option<u32>, DecodeError> {
        loop {
            let code = match self.is_dense {
                false => reader.number(self.order)?,
                true if reader.skip_zeros(Head::ZEROS)? => reader.number(0)?.saturating_add(1),
                true => 0,
            };
            match code {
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
    /// How many reliable messages it has had, unless the server knows.
    pub controls: Option<u32>,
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
        if out.flag(self.controls.is_some()) {
            out.number(self.controls.unwrap_or(0), 8);
        }
        out.bits(self.packet.into(), 16);
        out.number(self.runs.len() as u32, 1);
        self.runs.iter().for_each(|&run| out.number(run, 2));
    }

    pub fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        let (step, serial) = (reader.bits(16)? as u16, reader.bits(4)? as u8);
        let controls = reader.flag()?.then(|| reader.number(8)).transpose()?;
        let (packet, count) = (reader.bits(16)? as u16, reader.number(1)?);
        if count as usize > Self::MAX_RUNS {
            return Err(DecodeError::Malformed("too many acknowledgements"));
        }
        let runs = (0..count).map(|_| reader.number(2)).collect::<Result<_, _>>()?;
        Ok(Self { step, serial, controls, packet, runs })
    }
}
