//! Chooses one client's updates for a tick.

use super::Pass;
use crate::Tick;
use crate::server::acks::{Acked, ones};
use crate::server::encoder::Code;
use crate::server::viewer::{NONE, Viewer};

/// About what a packet's header, and naming one update in it, take.
const HEADER_BYTES: f32 = 13.0;
const CURSOR_BITS: u32 = 10;

#[derive(Clone, Copy)]
pub(super) struct Pick {
    pub code: Code,
    pub slot: u32,
    /// The object had not changed in this tick.
    pub is_repeat: bool,
    /// It builds on a reliable message that the client may not have yet.
    pub is_dependent: bool,
    /// It builds on nothing.
    pub is_whole: bool,
}

/// Sorts picks by slot, given that they are sorted before `middle` and from there on.
fn merge(picks: &mut Vec<Pick>, middle: usize, scratch: &mut Vec<Pick>) {
    let (mut many, few) = picks.split_at(middle);
    scratch.clear();
    for pick in few {
        let (before, after) = many.split_at(many.partition_point(|other| other.slot < pick.slot));
        scratch.extend_from_slice(before);
        scratch.push(*pick);
        many = after;
    }
    scratch.extend_from_slice(many);
    std::mem::swap(picks, scratch);
}

impl Pass<'_> {
    pub(super) fn pick(&mut self, viewer: &mut Viewer, picks: &mut Vec<Pick>) {
        let refresh = self.refresh(viewer);
        let (column, hot) = (self.columns.get(viewer.acks.common()), &self.objects.hot);
        let mut others = std::mem::take(&mut self.scratch.others);
        let words = viewer.awake.as_slice().iter().zip(viewer.acks.in_step());
        for (place, (awake, in_step)) in words.enumerate() {
            let mut rest = awake & !in_step;
            for slot in ones(place, awake & in_step) {
                let index = viewer.objects[slot as usize] as usize;
                match column.get(index) {
                    Some(&Some(code))
                        if !(code.spares_owner && hot[index].owner == viewer.peer) =>
                    {
                        let [is_repeat, is_dependent, is_whole] = [false; 3];
                        picks.push(Pick { code, slot, is_repeat, is_dependent, is_whole });
                    }
                    _ => rest |= 1 << (slot % usize::BITS),
                }
            }
            others.extend(ones(place, rest));
        }
        let shared = picks.len();
        others.iter().for_each(|&slot| viewer.prefetch_slot(slot));
        let age = self.now.wrapping_sub(viewer.acks.common()[0]) as i32;
        for (position, &slot) in others.iter().enumerate() {
            let upcoming =
                |ahead| Some(viewer.objects[*others.get::<usize>(position + ahead)? as usize]);
            self.objects.prefetch(upcoming, &[0, age, age + 1]);
            picks.extend(self.pick_one(viewer, slot, refresh.contains(&(slot as usize))));
        }
        if shared > 0 && picks.len() > shared {
            merge(picks, shared, &mut self.scratch.merging);
        }
        others.clear();
        self.scratch.others = others;
    }

    fn pick_one(&mut self, viewer: &mut Viewer, slot: u32, refresh: bool) -> Option<Pick> {
        let (now, index, entry) =
            (self.now, viewer.objects[slot as usize], viewer.entries[slot as usize]);
        let (hot, mut acked) = (self.objects.hot[index as usize], viewer.acks.get(slot));
        let owns = hot.owner == viewer.peer;
        let settles = if owns { hot.settles.max(hot.settles_for_owner) } else { hot.settles };
        if owns && hot.owner_authority {
            viewer.awake.remove(slot as usize);
            return None;
        } else if acked[0] >= settles {
            viewer.awake.remove(slot as usize);
            if !refresh || acked[0] >= now {
                return None;
            }
            acked = Acked::default();
        } else if acked[0] >= now || entry.sent > settles.max(viewer.heard) {
            // It was sent after its last change, and nothing says yet that this was lost.
            return None;
        }
        let for_owner = owns && hot.settles_for_owner > 0;
        let Some(code) = self.encoder.find(self.objects, index, acked, for_owner) else {
            self.send_bulky(viewer, slot as usize, acked[0]);
            return None;
        };
        let (is_repeat, is_dependent) = (settles < now, entry.needs > viewer.confirmed);
        Some(Pick { code, slot, is_repeat, is_dependent, is_whole: acked[0] == 0 })
    }

    pub(super) fn meter(&mut self, viewer: &Viewer, pick: &Pick) {
        let index = viewer.objects[pick.slot as usize] as usize;
        let since = if pick.is_whole { 0 } else { viewer.acks.get(pick.slot)[0] };
        if let Some(object) = &mut self.objects.all[index] {
            object.charge(
                pick.code.bits.into(),
                since,
                self.objects.hot[index].owner == viewer.peer,
            );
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
        for slot in slots.clone().filter(|&slot| viewer.objects[slot] != NONE) {
            viewer.awake.insert(slot);
            viewer.acks.single_out(slot as u32);
        }
        slots
    }

    /// One large state of an object is on its way at a time, so a value that changes in every
    /// tick cannot fill the link. Under a limit it waits its turn like any update.
    fn send_bulky(&mut self, viewer: &mut Viewer, slot: usize, since: Tick) {
        if !self.config.reliable {
            if viewer.entries[slot].needs > viewer.confirmed {
                return;
            }
            if viewer.limit > 0.0 {
                let urgency = self.raise_urgency(viewer, slot);
                if viewer.credit <= 0.0 || urgency < viewer.held_back[0] {
                    viewer.held_back[1] = viewer.held_back[1].max(urgency);
                    return;
                }
            }
        }
        let index = viewer.objects[slot] as usize;
        let owner = self.objects.hot[index].owner;
        let object = self.objects.all[index].as_mut().expect("views hold live objects");
        let bytes = viewer.send_state(object, owner, since, self.now, self.outbox);
        object.charge(8 * bytes, since, owner == viewer.peer);
    }

    fn raise_urgency(&self, viewer: &mut Viewer, slot: usize) -> f32 {
        let object = self.objects.at(viewer.objects[slot]).expect("views hold live objects");
        // A predicting owner is corrected late without its own objects.
        let boost = if self.objects.owner_of(object) == viewer.peer { 8.0 } else { 1.0 };
        viewer.entries[slot].urgency += object.priority * boost;
        viewer.entries[slot].urgency
    }

    /// Keeps the most urgent picks that the limit allows. Returns whether any were left out.
    pub(super) fn fit_budget(&mut self, viewer: &mut Viewer, picks: &mut Vec<Pick>) -> bool {
        picks.iter().for_each(|pick| _ = self.raise_urgency(viewer, pick.slot as usize));
        let urgency = |pick: &Pick| viewer.entries[pick.slot as usize].urgency;
        picks.sort_by(|a, b| urgency(b).total_cmp(&urgency(a)));
        let overhead = HEADER_BYTES + self.config.packet_overhead as f32;
        let mut room =
            viewer.credit / (1.0 + overhead / self.config.packet_bytes() as f32) - overhead;
        let fitting = picks.iter().take_while(|pick| {
            room -= (u32::from(pick.code.bits) + CURSOR_BITS) as f32 / 8.0;
            room >= 0.0
        });
        let (fitting, wanted) = (fitting.count(), picks.len());
        viewer.held_back[1] = viewer.held_back[1].max(picks.get(fitting).map_or(0.0, urgency));
        picks.truncate(fitting);
        picks.sort_unstable_by_key(|pick| pick.slot);
        picks.iter().for_each(|pick| viewer.entries[pick.slot as usize].urgency = 0.0);
        fitting < wanted
    }
}
