//! Sends large values to each client, as patches to what that client was last sent.
//!
//! No snapshot, state or keyframe holds such a value. So the rest of its object never waits for it,
//! and a slow client is sent one patch for many changes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use ahash::AHashMap;

use super::Server;
use super::objects::{Object, Objects};
use super::viewer::{SPAWN_WINDOW, Viewer};
use crate::state::Field;
use crate::state::patch::{self, Patches};
use crate::wire::Outbox;
use crate::wire::messages::Down;
use crate::{Tick, limits};

/// One state of a large value. Clients that were sent the same one share it, and the patch from it.
pub(super) struct Edition {
    bytes: Box<[u8]>,
    /// From each base that has been asked for.
    patches: Mutex<Vec<(Weak<Edition>, Vec<u8>)>>,
}

impl Edition {
    /// `None` for a value that travels whole.
    #[inline]
    pub fn of(field: &Field, bytes: &[u8]) -> Option<Arc<Self>> {
        patch::is_patched(field, bytes)
            .then(|| Arc::new(Self { bytes: bytes.into(), patches: Mutex::default() }))
    }

    fn patch_from(&self, base: &Arc<Self>) -> Vec<u8> {
        let mut patches = self.patches.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, patch)) = patches.iter().find(|(it, _)| it.as_ptr() == Arc::as_ptr(base)) {
            return patch.clone();
        }
        let patch = patch::diff(&base.bytes, &self.bytes);
        patches.push((Arc::downgrade(base), patch.clone()));
        patch
    }
}

/// The bases of one object's values on one client.
#[derive(Default)]
struct Held {
    /// By index in the layout, and with whether the client is known to show it.
    bases: BTreeMap<u32, (Arc<Edition>, bool)>,
    /// It has them once it has this many reliable messages.
    needs: u32,
}

/// The large values of one client, by slot.
#[derive(Default)]
pub(super) struct Ledger {
    held: AHashMap<u32, Held>,
    /// Those that may have changed since, each with an urgency that grows while it waits.
    due: BTreeMap<u32, f32>,
}

impl Ledger {
    pub fn note_change(&mut self, slot: u32) {
        self.due.entry(slot).or_default();
    }

    /// The client may show something else, so it is to be given the slot's values even if they are
    /// as it was last sent them.
    pub fn doubt(&mut self, slot: u32) {
        if let Some(held) = self.held.get_mut(&slot) {
            held.bases.values_mut().for_each(|(_, is_shown)| *is_shown = false);
            self.note_change(slot);
        }
    }

    #[inline]
    pub fn remove(&mut self, slot: u32) {
        self.held.remove(&slot);
        self.due.remove(&slot);
    }

    fn base(&self, slot: u32, index: u32) -> Option<&(Arc<Edition>, bool)> {
        self.held.get(&slot)?.bases.get(&index)
    }

    fn patch(&self, slot: u32, index: u32, edition: &Edition) -> Vec<u8> {
        match self.base(slot, index) {
            Some((base, _)) => edition.patch_from(base),
            None => patch::diff(&[], &edition.bytes),
        }
    }

    /// The patch that the client must now be sent.
    pub fn advance(&mut self, slot: u32, index: u32, edition: Arc<Edition>) -> Vec<u8> {
        let patch = self.patch(slot, index, &edition);
        self.held.entry(slot).or_default().bases.insert(index, (edition, true));
        patch
    }

    pub fn is_due(&self, slot: u32) -> bool {
        self.due.contains_key(&slot)
    }

    /// The object's large values that the client is to have and lacks, each with its index.
    fn lacked<'a>(
        &self,
        slot: u32,
        object: &'a Object,
        for_owner: bool,
    ) -> Vec<(u32, &'a Arc<Edition>)> {
        let values = (0..).zip(object.values.iter().zip(&object.kind.kind.layout.values));
        let lacked = values.filter_map(|(index, (value, field))| {
            let edition = value.edition.as_ref()?;
            let is_shown =
                matches!(self.base(slot, index), Some((base, true)) if Arc::ptr_eq(base, edition));
            (field.scope.includes(for_owner) && !is_shown).then_some((index, edition))
        });
        lacked.collect()
    }
}

impl Viewer {
    /// Sends the object's large values that the client lacks, as of `tick`. Returns the patches.
    ///
    /// In the middle of a tick, follow it with [`Viewer::rebase`]. The value may still become a small
    /// one, whose snapshot must not overtake this.
    pub fn send_patches(
        &mut self,
        object: &Object,
        for_owner: bool,
        mut tick: Tick,
        outbox: &mut Outbox,
    ) -> Patches {
        let (mut patches, now) = (Patches::new(), tick);
        let Some(slot) = self.slot_of(object.id.index) else {
            return patches;
        };
        self.ledger.due.remove(&slot);
        for (index, edition) in self.ledger.lacked(slot, object, for_owner) {
            patches.push((index, self.ledger.advance(slot, index, edition.clone())));
            tick = tick.max(object.values[index as usize].changed);
        }
        if !patches.is_empty() {
            self.control(&Down::Patches { slot, tick, patches: patches.clone() }, now, outbox);
            self.ledger.held.entry(slot).or_default().needs = self.controls;
        }
        patches
    }

    /// Whether the slot's last patches may still be on their way, among more than `window` bytes.
    fn is_behind(&self, slot: u32, window: usize) -> bool {
        self.unconfirmed_bytes > window
            && self.ledger.held.get(&slot).is_some_and(|held| held.needs > self.confirmed)
    }

    /// The slots with changes and their objects' indices, the most urgent first.
    fn take_turns(&mut self, objects: &Objects) -> Vec<(u32, u32, f32)> {
        let mut turns = Vec::new();
        self.ledger.due.retain(|&slot, urgency| {
            let index = self.objects[slot as usize];
            let object = objects.at(index).filter(|_| !objects.is_simulated_by(index, self.peer));
            if let Some(object) = object {
                *urgency += object.priority;
                turns.push((slot, index, *urgency));
            }
            object.is_some()
        });
        turns.sort_by(|a, b| b.2.total_cmp(&a.2));
        turns
    }

    /// Sends the changes that this tick's events must find, within `room` bytes. Returns false
    /// if earlier ones must first get through.
    pub fn send_patches_for_events(
        &mut self,
        objects: &mut Objects,
        now: Tick,
        room: &mut f32,
        outbox: &mut Outbox,
    ) -> bool {
        let mut is_complete = true;
        for (slot, index, _) in self.take_turns(objects) {
            let size = || {
                let object = objects.at(index).expect("views hold live objects");
                let lacked =
                    self.ledger.lacked(slot, object, objects.owner_of(object) == self.peer);
                lacked
                    .iter()
                    .map(|(index, it)| self.ledger.patch(slot, *index, it).len())
                    .sum::<usize>()
            };
            if room.is_finite() && !self.open.called.contains(&slot) && size() as f32 > *room {
                continue;
            } else if self.is_behind(slot, SPAWN_WINDOW) {
                is_complete = false;
            } else {
                *room -= self.send_changes(objects, index, now, outbox) as f32;
            }
        }
        is_complete
    }

    /// Returns the size of the patches.
    fn send_changes(
        &mut self,
        objects: &mut Objects,
        index: u32,
        now: Tick,
        outbox: &mut Outbox,
    ) -> usize {
        let for_owner = objects.hot[index as usize].owner == self.peer;
        let object = objects.all[index as usize].as_mut().expect("views hold live objects");
        let mut size = 0;
        for (index, patch) in self.send_patches(object, for_owner, now, outbox) {
            if objects.metering {
                object.traffic.values[index as usize] += 8 * patch.len() as u64;
                object.traffic.total += 8 * patch.len() as u64;
            }
            size += patch.len();
        }
        size
    }
}

impl Server {
    /// Just before a tick's snapshots. A value that changes wholly in every tick cannot fill the link,
    /// and under a limit it waits its turn like any update.
    pub(super) fn send_patches(&mut self) {
        let (now, interval) = (self.captured, self.timing.interval);
        let refreshes = self.config.incremental && now % self.timing.ticks(2.0).max(1) < interval;
        for viewer in self.viewers.values_mut() {
            if refreshes {
                let slots: Vec<_> = viewer.ledger.held.keys().copied().collect();
                slots.into_iter().for_each(|slot| viewer.ledger.doubt(slot));
            }
            if viewer.ledger.due.is_empty() {
                continue;
            }
            let most_urgent = viewer.held_back[1];
            for (slot, index, urgency) in viewer.take_turns(&self.objects) {
                if !self.config.reliable && viewer.is_behind(slot, limits::PATCH_WINDOW_BYTES) {
                    continue;
                } else if viewer.limit > 0.0 && (viewer.credit <= 0.0 || urgency < most_urgent) {
                    viewer.held_back[1] = viewer.held_back[1].max(urgency);
                } else {
                    viewer.send_changes(&mut self.objects, index, now, &mut self.outbox);
                }
            }
        }
    }
}
