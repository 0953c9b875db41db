//! Decodes snapshots. A packet is applied and acknowledged whole, or not at all.

use prefetch_index::prefetch_index;

use super::{Client, Replica};
use crate::Tick;
use crate::clock::Timing;
use crate::state::codec::{Head, Update};
use crate::state::lanes::{Baseline, Predictor};
use crate::wire::ticks::{Cursor, Reply, SnapshotHeader, Stride, Updates};
use crate::wire::{BitReader, DecodeError, widen};

/// An update that waits for the rest of its packet to decode.
pub(super) struct Pending {
    index: u32,
    /// It had no baseline, as a refresh has none.
    whole: bool,
    bits: u32,
    update: Update,
}

/// Which of the last packets were decoded.
#[derive(Default)]
pub(super) struct Received {
    newest: u32,
    /// Bit `n` is for the packet `n` before the newest.
    bits: [u128; 2],
    /// `newest` as it was in each of the last replies. A packet is acknowledged in that many.
    reported: [u32; 8],
}

impl Received {
    const DEPTH: u32 = 256;

    pub fn newest(&self) -> u32 {
        self.newest
    }

    pub fn missing(&self) -> u8 {
        !(self.bits[0] >> 1) as u8
    }

    fn has(&self, age: u32) -> bool {
        self.bits[age as usize / 128] >> (age % 128) & 1 == 1
    }

    fn is_new(&self, number: u32) -> bool {
        self.newest.checked_sub(number).is_none_or(|age| age < Self::DEPTH && !self.has(age))
    }

    /// Calls `shifted` for each packet that is now too old to be merely late, with whether it is lost.
    fn insert(&mut self, number: u32, mut shifted: impl FnMut(bool)) {
        for _ in 0..number.saturating_sub(self.newest).min(Self::DEPTH) {
            self.newest += 1;
            self.bits = [self.bits[0] << 1, self.bits[1] << 1 | self.bits[0] >> 127];
            if self.newest > 4 {
                shifted(!self.has(4));
            }
        }
        self.newest = self.newest.max(number);
        let age = self.newest - number;
        self.bits[age as usize / 128] |= 1 << (age % 128);
    }

    pub fn reply(&mut self, step: u32, serial: u32, controls: Option<u32>) -> Reply {
        let before = std::mem::replace(&mut self.reported[serial as usize % 8], self.newest);
        let mut runs = smallvec::smallvec![0];
        for age in 0..(self.newest - before + 4).min(Self::DEPTH) {
            if self.has(age) != (runs.len() % 2 == 1) {
                if runs.len() == Reply::MAX_RUNS {
                    break;
                }
                runs.push(0);
            }
            let last = runs.len() - 1;
            runs[last] += 1;
        }
        Reply {
            step: step as u16,
            serial: (serial % 16) as u8,
            controls,
            packet: self.newest as u16,
            runs,
        }
    }
}

/// Where nearly every slot has an update, starts loading what the next ones will need. Their
/// indices mostly follow each other too.
#[inline]
fn prefetch(replicas: &[Replica], index: usize, Baseline { age, gap }: Baseline, anchor: u16) {
    prefetch_index(replicas, index + 8);
    if let Some(replica) = replicas.get(index + 4) {
        let near = i32::from(age) - 1;
        [-1, 0, near, near + i32::from(gap), i32::from(anchor) - 1]
            .into_iter()
            .for_each(|age| replica.history.prefetch(age));
    }
}

/// Its lanes as of `back` ticks before `tick`.
#[inline(always)]
fn lanes_at(replica: &Replica, tick: Tick, back: u32) -> Option<&[i32]> {
    Some(replica.history.at(tick.checked_sub(back)?)?.lanes)
}

impl Client {
    pub(super) fn receive_snapshot(
        &mut self,
        now: f64,
        payload: &[u8],
        reliable: bool,
    ) -> Result<(), DecodeError> {
        let mut reader = BitReader::new(payload);
        let header = SnapshotHeader::read(self.view_clock.newest(), &mut reader)?;
        let Some(timing) = self.timing else {
            return Ok(());
        };
        let number = widen(header.packet, self.received.newest);
        let controls = header.controls.map_or(self.controls, |low| widen(low, self.controls));
        let is_new = self.received.is_new(number) && number < u32::MAX - Received::DEPTH;
        let usable = reliable || (is_new && (!header.dependent || controls <= self.controls));
        if !usable || !self.decode_updates(&header, &mut reader)? {
            return Ok(());
        }
        for pending in self.updates.drain(..) {
            let replica = &mut self.replicas[pending.index];
            replica.apply(header.tick, &pending.update, &self.decoded, pending.whole, &timing);
            replica.bits += u64::from(pending.bits);
            self.replicas.changing.insert(pending.index as usize);
        }
        if is_new {
            self.received.insert(number, |lost| self.view_clock.loss.count(lost));
        }
        self.reply_due = true;
        self.is_confirmed = header.controls.is_none() && !reliable;
        self.view_clock.observe(now, header.tick, &timing);
        if controls <= self.controls {
            self.complete = self.complete.max(header.tick);
        } else {
            self.completing.get_or_insert((header.tick, controls));
        }
        self.take_feedback(&header, &timing);
        Ok(())
    }

    fn take_feedback(&mut self, header: &SnapshotHeader, timing: &Timing) {
        if let Some(feedback) = header.feedback {
            // The step may lie just before our first.
            let step = i64::from(self.step)
                + i64::from(feedback.step.wrapping_sub(self.step as u16) as i16);
            self.lead.report(self.step, i64::from(header.tick) - step, feedback.lost, timing);
            self.inputs.confirm(widen(feedback.heard, self.step));
            if feedback.wants_views {
                self.inputs.stir();
            }
        }
    }

    /// Returns false for a packet that came so late that what it builds on is gone.
    fn decode_updates(
        &mut self,
        header: &SnapshotHeader,
        reader: &mut BitReader,
    ) -> Result<bool, DecodeError> {
        self.decoded.clear();
        self.updates.clear();
        let Some(Updates { orders, anchor, stride }) = header.updates else {
            return reader.finish().map(|()| true);
        };
        let mut cursor = Cursor::new(stride);
        while let Some(slot) = cursor.read(reader)? {
            let replica = self
                .replicas
                .in_slot(slot)
                .ok_or(DecodeError::Malformed("an update is for no object"))?;
            if stride == Stride::DENSE {
                prefetch(&self.replicas.all, replica.index as usize, cursor.baseline, anchor);
            }
            let start = reader.position();
            let head = Head::read(reader)?;
            let Baseline { age, gap } = if head.lanes { cursor.baseline } else { Baseline::NONE };
            let mut predictor = Predictor::absolute(&replica.kind.classes, orders);
            let whole = head.lanes && age == 0;
            if header.tick <= replica.since {
                return Ok(false);
            } else if !whole {
                let Some((near, far)) = lanes_at(replica, header.tick, age.into()).zip(lanes_at(
                    replica,
                    header.tick,
                    u32::from(age) + u32::from(gap),
                )) else {
                    return Ok(false);
                };
                predictor.base_on(cursor.baseline, near, far);
            }
            if head.anchored {
                let Some(lanes) = lanes_at(replica, header.tick, anchor.into()) else {
                    return Ok(false);
                };
                (predictor.anchor_on(anchor, lanes))
                    .ok_or(DecodeError::Malformed("an anchor is not the oldest state"))?;
            }
            let update = self.decoded.read(
                head,
                header.tick,
                &predictor,
                replica.layout().values.len(),
                reader,
            )?;
            if head.lanes || head.extras {
                self.inputs.stir();
            }
            self.updates.push(Pending {
                index: replica.index,
                whole,
                bits: (reader.position() - start) as u32,
                update,
            });
        }
        reader.finish()?;
        Ok(true)
    }
}
