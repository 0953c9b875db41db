//! Chooses each client's updates for a tick, and packs them into packets that each decode alone.

use super::encoder::Encoder;
use super::objects::Objects;
use super::viewer::{Entry, NONE, Sent, Stage, Viewer};
use super::{Config, Server};
use crate::clock::Timing;
use crate::wire::messages::Down;
use crate::wire::ticks::{Cursor, SnapshotHeader};
use crate::wire::{BitWriter, Outbox, Topic};
use crate::{Tick, limits};

/// About what a packet's header, and naming one update in it, take.
const HEADER_BYTES: f32 = 13.0;
const CURSOR_BITS: u32 = 10;

#[derive(Clone, Copy)]
struct Pick {
    slot: u32,
    encoding: u32,
}

#[derive(Default)]
pub(super) struct Scratch {
    picks: Vec<Pick>,
    dependent: Vec<Pick>,
    awake: Vec<(usize, Entry)>,
    writer: BitWriter,
    spare_lists: Vec<Vec<u32>>,
}

struct Pass<'a> {
    now: Tick,
    config: &'a Config,
    timing: &'a Timing,
    objects: &'a mut Objects,
    encoder: &'a mut Encoder,
    scratch: &'a mut Scratch,
    outbox: &'a mut Outbox,
}

impl Server {
    /// Ends the tick.
    pub fn send_snapshots(&mut self) {
        let allowance = self.config.bandwidth_limit as f32 / self.timing.rate as f32;
        let most =
            (allowance * (self.timing.interval + 1) as f32).max(2.0 * limits::UPDATE_BYTES as f32);
        for viewer in self.viewers.values_mut() {
            viewer.credit =
                if allowance > 0.0 { (viewer.credit + allowance).min(most) } else { 0.0 };
        }
        self.sweep();
        self.publish();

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

        self.encoder.begin(self.captured, self.timing.history());
        let mut pass = Pass {
            now: self.captured,
            config: &self.config,
            timing: &self.timing,
            objects: &mut self.objects,
            encoder: &mut self.encoder,
            scratch: &mut self.scratch,
            outbox: &mut self.outbox,
        };
        for viewer in self.viewers.values_mut().filter(|viewer| viewer.stage >= Stage::Loading) {
            pass.serve(viewer);
        }
        if self.encoder.metering {
            self.encoder.meter(&mut self.objects);
        }
    }
}

impl Pass<'_> {
    fn serve(&mut self, viewer: &mut Viewer) {
        let oldest = self.now.saturating_sub(self.timing.history().max(4 * self.timing.interval));
        let overdue = self
            .now
            .saturating_sub(self.timing.ticks(limits::LAG_SECONDS) + 4 * self.timing.interval);
        // A slow client's acknowledgements must still count, or it would be sent everything again.
        while let Some(sent) = viewer
            .sent
            .pop_front_if(|sent| sent.tick < oldest && (sent.acked || sent.tick < overdue))
        {
            self.scratch.spare_lists.push(sent.slots);
        }
        let (mut picks, mut dependent) =
            (std::mem::take(&mut self.scratch.picks), std::mem::take(&mut self.scratch.dependent));
        picks.clear();
        dependent.clear();

        let mut partial = viewer.heard < overdue && !self.config.reliable;
        if !partial {
            self.pick(viewer, &mut picks);
            partial = self.config.bandwidth_limit > 0
                && !self.config.reliable
                && self.fit_budget(viewer, &mut picks);
        }
        // An update that builds on a reliable message may overtake it. It goes in a packet of its
        // own, which the client can then drop without losing the rest.
        if viewer.confirmed < viewer.controls && !self.config.reliable {
            dependent.extend(picks.extract_if(.., |pick| {
                viewer.entries[pick.slot as usize].needs > viewer.confirmed
            }));
        }

        // A client's clocks need a packet now and then, and each tick while it predicts.
        let pause =
            if viewer.inputs.current().is_some() && !partial { 0 } else { self.timing.ticks(0.1) };
        if !picks.is_empty() || self.now - viewer.spoke >= pause {
            self.write(viewer, &picks, false, partial);
        }
        if !dependent.is_empty() {
            self.write(viewer, &dependent, true, partial);
        }
        (self.scratch.picks, self.scratch.dependent) = (picks, dependent);
    }

    fn pick(&mut self, viewer: &mut Viewer, picks: &mut Vec<Pick>) {
        let now = self.now;
        let refresh = self.refresh(viewer);
        // A loop that only copies lets the processor wait for many cache misses at once.
        let mut awake = std::mem::take(&mut self.scratch.awake);
        awake.extend(viewer.awake.ones().map(|slot| (slot, viewer.entries[slot])));
        let mut bulky = Vec::new();
        for (slot, entry) in awake.drain(..) {
            let hot = &self.objects.hot[entry.object as usize];
            let owns = hot.owner == viewer.peer;
            let settles = if owns { hot.settles.max(hot.settles_for_owner) } else { hot.settles };
            let mut acked = entry.acked;
            if owns && hot.owner_authority {
                viewer.awake.remove(slot);
                continue;
            } else if acked[0] >= settles {
                viewer.awake.remove(slot);
                if !refresh.contains(&slot) || acked[0] >= now {
                    continue;
                }
                acked = [0, 0];
            } else if acked[0] >= now || entry.sent > settles.max(viewer.heard) {
                // Its last change has gone out twice, and nothing says yet that both were lost.
                continue;
            }
            let for_owner = owns && hot.settles_for_owner > 0;
            let encoding = self.encoder.find(self.objects, entry.object, acked, for_owner);
            if self.encoder.get(encoding).bits as usize > 8 * limits::UPDATE_BYTES {
                bulky.push((slot, acked[0], self.encoder.get(encoding).bits));
            } else {
                picks.push(Pick { slot: slot as u32, encoding });
            }
        }
        self.scratch.awake = awake;
        for (slot, since, bits) in bulky {
            self.send_bulky(viewer, slot, since, bits);
        }
    }

    /// Wakes the slots whose turn it is, so that each is sent whole about every two seconds.
    fn refresh(&self, viewer: &mut Viewer) -> std::ops::Range<usize> {
        if !self.config.incremental {
            return 0..0;
        }
        let turns = (self.timing.ticks(2.0) / self.timing.interval).max(1) as usize;
        let turn = viewer.next_refresh as usize % turns;
        viewer.next_refresh = turn as u32 + 1;
        let slots = viewer.entries.len() * turn / turns..viewer.entries.len() * (turn + 1) / turns;
        viewer.awake.extend(slots.clone().filter(|&slot| viewer.entries[slot].object != NONE));
        slots
    }

    /// One large state of an object is on its way at a time, so a value that changes in every
    /// tick cannot fill the link.
    fn send_bulky(&mut self, viewer: &mut Viewer, slot: usize, since: Tick, bits: u32) {
        let entry = viewer.entries[slot];
        let has_room = entry.needs <= viewer.confirmed
            && (self.config.bandwidth_limit == 0 || viewer.credit > 0.0);
        if has_room || self.config.reliable {
            let owner = self.objects.hot[entry.object as usize].owner;
            let object =
                self.objects.all[entry.object as usize].as_mut().expect("views hold live objects");
            viewer.send_state(object, owner, since, self.now, self.outbox);
            object.charge(bits, since, owner == viewer.peer, 1);
        }
    }

    /// Keeps the most urgent picks that the limit allows. Returns whether any were left out.
    fn fit_budget(&mut self, viewer: &mut Viewer, picks: &mut Vec<Pick>) -> bool {
        for pick in picks.iter() {
            let entry = &mut viewer.entries[pick.slot as usize];
            let object = self.objects.at(entry.object).expect("views hold live objects");
            // A predicting owner is corrected late without its own objects.
            let boost = if self.objects.owner_of(object) == viewer.peer { 8.0 } else { 1.0 };
            entry.urgency += object.priority * boost;
        }
        let urgency = |pick: &Pick| viewer.entries[pick.slot as usize].urgency;
        picks.sort_by(|a, b| urgency(b).total_cmp(&urgency(a)));
        let overhead = HEADER_BYTES + self.config.packet_overhead as f32;
        let mut room = viewer.credit / (1.0 + overhead / limits::PACKET_BYTES as f32) - overhead;
        let fitting = picks.iter().take_while(|pick| {
            room -= (self.encoder.get(pick.encoding).bits + CURSOR_BITS) as f32 / 8.0;
            room >= 0.0
        });
        let (fitting, wanted) = (fitting.count(), picks.len());
        picks.truncate(fitting);
        picks.sort_unstable_by_key(|pick| pick.slot);
        picks.iter().for_each(|pick| viewer.entries[pick.slot as usize].urgency = 0.0);
        fitting < wanted
    }

    /// Writes one packet or more.
    fn write(&mut self, viewer: &mut Viewer, mut picks: &[Pick], dependent: bool, partial: bool) {
        let spacing = picks.last().map_or(1, |last| (last.slot + 1) / picks.len() as u32);
        let stride = if spacing < 3 { 0 } else { spacing.ilog2().min(7) };
        loop {
            viewer.packets += 1;
            let out = &mut self.scratch.writer;
            out.clear();
            let header = SnapshotHeader {
                packet: viewer.packets as u16,
                tick: self.now,
                controls: (viewer.confirmed < viewer.controls).then_some(viewer.controls as u16),
                dependent,
                feedback: viewer.inbox.take_feedback(self.now),
                orders: self.encoder.orders,
                stride,
            };
            header.write(out);
            let (mut cursor, mut slots) =
                (Cursor::new(stride), self.scratch.spare_lists.pop().unwrap_or_default());
            slots.clear();
            for pick in picks {
                let encoding = self.encoder.get(pick.encoding);
                if out.bit_len() + encoding.bits as usize + Cursor::MAX_BITS
                    > 8 * limits::PACKET_BYTES
                {
                    break;
                }
                cursor.write(pick.slot, encoding.baseline, out);
                self.encoder.copy(pick.encoding, out);
                viewer.entries[pick.slot as usize].sent = self.now;
                slots.push(pick.slot);
            }
            cursor.end(out);
            picks = &picks[slots.len()..];
            viewer.sent.push_back(Sent {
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
        viewer.spoke = self.now;
        if self.config.reliable {
            viewer.control(&Down::Snapshot(&self.scratch.writer.to_bytes()), self.now, self.outbox);
            // It will arrive, and before whatever builds on it.
            let position = viewer.sent.len() - 1;
            viewer.acknowledge(position);
            for &slot in &viewer.sent[position].slots {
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
