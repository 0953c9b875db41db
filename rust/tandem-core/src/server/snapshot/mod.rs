//! Packs each client's updates for a tick into packets that each decode alone.

mod choice;

use std::collections::BTreeMap;

use super::acks::SlotSet;
use super::columns::Columns;
use super::encoder::Encoder;
use super::objects::Objects;
use super::viewer::{Sent, Stage, Viewer};
use super::{Config, Server};
use crate::clock::Timing;
use crate::wire::messages::Down;
use crate::wire::ticks::{Cursor, SnapshotHeader, Stride, Updates};
use crate::wire::{BitWriter, Outbox, Topic};
use crate::{PeerId, Tick, limits};
use choice::Pick;

#[derive(Default)]
pub(super) struct Scratch {
    picks: Vec<Pick>,
    dependent: Vec<Pick>,
    merging: Vec<Pick>,
    others: Vec<u32>,
    writer: BitWriter,
    spare_sets: Vec<SlotSet>,
}

struct Pass<'a> {
    now: Tick,
    config: &'a Config,
    timing: &'a Timing,
    objects: &'a mut Objects,
    encoder: &'a mut Encoder,
    columns: &'a Columns,
    scratch: &'a mut Scratch,
    outbox: &'a mut Outbox,
    workload: usize,
}

impl Server {
    /// About what it cost to make and send the last snapshots, counted in updates.
    pub fn workload(&self) -> usize {
        self.workload
    }

    /// Ends the tick.
    pub fn send_snapshots(&mut self) {
        for viewer in self.viewers.values_mut() {
            viewer.earn_credit(self.tick, &self.config, &self.timing);
        }
        self.send_moved_states();
        self.sweep();
        self.publish();
        self.publish_mentioned();
        self.send_writes();
        self.end_events();
        self.ended = self.tick;

        let rate = self.config.snapshot_rate;
        self.snapshot_due += if rate > 0.0 {
            (rate / self.timing.rate as f32).clamp(1.0 / self.timing.interval as f32, 1.0)
        } else {
            1.0
        };
        if self.snapshot_due < 0.9999 {
            return;
        }
        self.snapshot_due = (self.snapshot_due - 1.0).max(0.0);

        self.send_patches();
        self.encoder.begin(self.captured, self.timing.history());
        self.columns.clear();
        each_viewer(&mut self.viewers, |viewer| self.columns.want(viewer, &self.objects));
        self.columns.fill(self.captured, &self.objects, &mut self.encoder);
        let mut pass = Pass {
            now: self.captured,
            config: &self.config,
            timing: &self.timing,
            objects: &mut self.objects,
            encoder: &mut self.encoder,
            columns: &self.columns,
            scratch: &mut self.scratch,
            outbox: &mut self.outbox,
            workload: 0,
        };
        each_viewer(&mut self.viewers, |viewer| pass.serve(viewer));
        self.workload = pass.workload;
    }
}

impl Viewer {
    fn earn_credit(&mut self, now: Tick, config: &Config, timing: &Timing) {
        let is_holding_back = self.held_back != [0.0; 2] || self.credit < 0.0;
        let link = self.congestion.advance(is_holding_back, now, timing);
        let game = (config.bandwidth_limit > 0).then_some(config.bandwidth_limit as f32);
        let lower = link.into_iter().chain(game).reduce(f32::min);
        self.limit = if config.reliable { 0.0 } else { lower.unwrap_or(0.0) };
        let allowance = self.limit / timing.rate as f32;
        let most =
            (allowance * (timing.interval + 1) as f32).max(2.0 * limits::UPDATE_BYTES as f32);
        // Calls never wait. They take at most half, and for at most two seconds, so that they starve
        // no object.
        let paid = self.call_debt.min(allowance / 2.0);
        self.call_debt = (self.call_debt - paid).min(self.limit);
        self.credit =
            if allowance > 0.0 { (self.credit + allowance - paid).min(most) } else { 0.0 };
    }
}

/// Visits those that are sent snapshots, while the next one is fetched.
fn each_viewer(viewers: &mut BTreeMap<PeerId, Viewer>, mut visit: impl FnMut(&mut Viewer)) {
    let mut viewers =
        viewers.values_mut().filter(|viewer| viewer.stage >= Stage::Loading).peekable();
    while let Some(viewer) = viewers.next() {
        if let Some(next) = viewers.peek() {
            next.prefetch();
        }
        visit(viewer);
    }
}

/// Writes updates for as long as the packet stays within `room` bits. Returns how many.
fn pack(
    picks: &[Pick],
    room: usize,
    encoder: &Encoder,
    cursor: &mut Cursor,
    out: &mut BitWriter,
) -> usize {
    let fits = |pick: &&Pick, length: usize| length + usize::from(pick.code.bits) <= room;
    let mut count = 0;
    loop {
        // Nearly all are short, and have the baseline of the one before.
        let mut own = *cursor;
        out.extend(|length| {
            let pick = picks.get(count).filter(|pick| fits(pick, length))?;
            let is_usual = pick.code.baseline().is_none_or(|baseline| baseline == own.baseline);
            let bits = pick.code.after(own.step_to(pick.slot)).filter(|_| is_usual)?;
            own.pass(pick.slot);
            count += 1;
            Some(bits)
        });
        *cursor = own;
        let Some(pick) = picks.get(count).filter(|pick| fits(pick, out.bit_len())) else {
            return count;
        };
        cursor.write(pick.slot, pick.code.baseline(), out);
        encoder.copy(&pick.code, out);
        count += 1;
    }
}

impl Pass<'_> {
    fn serve(&mut self, viewer: &mut Viewer) {
        let oldest = self.now.saturating_sub(self.timing.history().max(4 * self.timing.interval));
        let ago = |seconds| {
            self.now.saturating_sub(self.timing.ticks(seconds) + 4 * self.timing.interval)
        };
        let overdue = ago(limits::LAG_SECONDS).saturating_sub(viewer.inbox.round_trip as u32);
        let lost = ago(limits::ROUND_TRIP_SECONDS);
        let heard = viewer.heard.min(overdue);
        // A slow client's acknowledgements must still count, or it would be sent everything again.
        while let Some(sent) = viewer
            .sent
            .pop_front_if(|sent| sent.tick < oldest && (sent.acked || sent.tick < lost.max(heard)))
        {
            self.scratch.spare_sets.push(sent.slots);
        }
        let (mut picks, mut dependent) =
            (std::mem::take(&mut self.scratch.picks), std::mem::take(&mut self.scratch.dependent));
        picks.clear();
        dependent.clear();

        let mut partial = viewer.heard < overdue && !self.config.reliable;
        if !partial {
            viewer.held_back = [viewer.held_back[1], 0.0];
            self.pick(viewer, &mut picks);
            partial = viewer.limit > 0.0 && self.fit_budget(viewer, &mut picks);
        }
        if self.objects.metering {
            picks.iter().for_each(|pick| self.meter(viewer, pick));
        }
        // An update that builds on a reliable message may overtake it. It goes in a packet of its
        // own, which the client can then drop without losing the rest.
        if viewer.confirmed < viewer.controls && !self.config.reliable {
            dependent.extend(picks.extract_if(.., |pick| pick.is_dependent));
        }

        // A client's clocks need a packet now and then, and each tick while its player acts.
        let has_room = !partial && (viewer.limit == 0.0 || viewer.credit > 0.0);
        let pause = if viewer.inputs.is_active() && has_room { 0 } else { self.timing.ticks(0.1) };
        let is_owed = std::mem::take(&mut viewer.snapshot_owed);
        if !picks.is_empty() || is_owed || self.now - viewer.spoke >= pause {
            let credit = viewer.credit;
            self.write(viewer, &picks, false, partial);
            // Under a very small limit, these alone would starve every object.
            if picks.is_empty() && !has_room {
                viewer.credit = credit;
            }
        }
        if !dependent.is_empty() {
            self.write(viewer, &dependent, true, partial);
        }
        (self.scratch.picks, self.scratch.dependent) = (picks, dependent);
    }

    /// Writes one packet or more.
    fn write(&mut self, viewer: &mut Viewer, mut picks: &[Pick], dependent: bool, partial: bool) {
        self.workload += picks.len();
        let updates = picks.first().zip(picks.last()).map(|(first, last)| Updates {
            orders: self.encoder.orders,
            anchor: self.encoder.anchor_age(viewer.acks.common()[2]).unwrap_or(0),
            stride: Stride::fitting(last.slot + 1 - first.slot, picks.len() as u32),
        });
        loop {
            viewer.packets += 1;
            let out = &mut self.scratch.writer;
            out.clear();
            let header = SnapshotHeader {
                packet: viewer.packets as u16,
                tick: self.now,
                is_near: viewer.inbox.round_trip > 0.0 && self.now - viewer.heard < 1 << 14,
                controls: (viewer.confirmed < viewer.controls).then_some(viewer.controls as u16),
                dependent,
                feedback: viewer.inbox.take_feedback(self.now, self.timing),
                updates,
            };
            header.write(out);
            let mut cursor = Cursor::new(updates.map_or(Stride::DENSE, |updates| updates.stride));
            let mut slots = self.scratch.spare_sets.pop().unwrap_or_default();
            slots.clear();
            let room = 8 * self.config.packet_bytes() - Cursor::MAX_BITS;
            let written;
            (written, picks) = picks.split_at(pack(picks, room, self.encoder, &mut cursor, out));
            slots.extend(written.iter().map(|pick| pick.slot));
            for pick in written.iter().filter(|pick| pick.is_repeat) {
                viewer.entries[pick.slot as usize].sent = self.now;
            }
            if updates.is_some() {
                cursor.end(out);
            }
            let size = out.bit_len().div_ceil(8) + self.config.packet_overhead as usize;
            viewer.sent.push_back(Sent {
                bytes: (size + std::mem::take(&mut viewer.unnumbered)) as u32,
                number: viewer.packets,
                tick: self.now,
                acked: false,
                partial,
                slots,
            });
            self.transmit(viewer);
            if picks.is_empty() {
                return;
            }
        }
    }

    fn transmit(&mut self, viewer: &mut Viewer) {
        const UPDATES_FOR_A_PACKET: usize = 100;
        self.workload += UPDATES_FOR_A_PACKET;
        viewer.spoke = self.now;
        if self.config.reliable {
            viewer.control(&Down::Snapshot(&self.scratch.writer.to_bytes()), self.now, self.outbox);
            // It will arrive, and before whatever builds on it.
            let position = viewer.sent.len() - 1;
            viewer.acknowledge(position, self.timing);
            for slot in viewer.sent[position].slots.iter() {
                viewer.acks.single_out(slot);
                viewer.entries[slot as usize].needs = viewer.controls;
            }
        } else {
            let size = self
                .outbox
                .write(viewer.peer, Topic::Tick, |bytes| self.scratch.writer.append_bytes(bytes));
            viewer.credit -= (size as u32 + self.config.packet_overhead) as f32;
        }
    }
}
