//! Takes in the state of the objects. Give lanes between `begin_tick` and `finish_capture`.

use std::sync::Arc;

use prefetch_index::prefetch_index;

use super::objects::{Object, SharedKind};
use super::patches::Edition;
use super::{KindId, Server, Traffic};
use crate::state::lanes::Classes;
use crate::state::{Sample, Scope, Source};
use crate::wire::Kind;
use crate::{NetId, Tick, limits};

/// This tick's lanes. They are filed together, so that the histories can be fetched ahead.
#[derive(Default)]
pub(super) struct Staged {
    /// Each with the end of its lanes.
    objects: Vec<(NetId, usize)>,
    lanes: Vec<i32>,
}

impl Server {
    /// `None` if the layout is not valid, or there are too many kinds.
    pub fn register_kind(&mut self, kind: Kind) -> Option<KindId> {
        let kinds = &mut self.objects.kinds;
        let index = kinds.iter().position(|known| known.kind == kind).unwrap_or(kinds.len());
        if index == kinds.len() {
            if index == limits::KINDS || !kind.layout.is_valid() {
                return None;
            }
            let has_steps = kind.layout.lane_fields.iter().any(|field| !field.blended);
            let classes = Classes::of(&kind.layout);
            kinds.push(Arc::new(SharedKind { classes, has_steps, kind }));
        }
        Some(KindId(index as u32))
    }

    #[inline]
    pub fn set_lanes(&mut self, id: NetId, lanes: &[i32]) {
        self.staged.lanes.extend_from_slice(lanes);
        self.staged.objects.push((id, self.staged.lanes.len()));
    }

    /// Every change of this tick has been given.
    pub fn finish_capture(&mut self) {
        let (mut staged, mut start) = (std::mem::take(&mut self.staged), 0);
        for (position, &(id, end)) in staged.objects.iter().enumerate() {
            let upcoming = |ahead| Some(staged.objects.get::<usize>(position + ahead)?.0.index);
            self.objects.prefetch(upcoming, &[-1, 0]);
            let lanes = &staged.lanes[std::mem::replace(&mut start, end)..end];
            self.file_lanes(id, lanes, self.tick);
        }
        staged.objects.clear();
        staged.lanes.clear();
        (self.staged, self.captured) = (staged, self.tick);
    }

    #[inline]
    fn file_lanes(&mut self, id: NetId, lanes: &[i32], tick: Tick) {
        let Some(object) = self.objects.get_mut(id) else {
            return;
        };
        let (last, kind) = (object.latest(), &object.kind);
        if last.lanes.iter().eq(lanes) {
            return;
        }
        let is_step = last.tick + 1 < tick
            || (kind.has_steps && kind.kind.layout.steps_between(last.lanes, lanes));
        object.history.insert(Sample { tick, resting: false, lanes });
        if is_step {
            object.lanes_stepped = tick;
            self.objects.hot[id.index as usize].stepped = tick;
        }
        self.unsettle(id.index, tick, tick + 1);
    }

    /// For an object that is about to be despawned, and so will miss the next capture.
    pub fn set_last_lanes(&mut self, id: NetId, lanes: &[i32]) {
        self.file_lanes(id, lanes, self.moment());
    }

    /// Starts loading what [`Server::set_value`] reads of a few objects, a link at a time.
    pub fn prefetch_values(&self, ids: impl Iterator<Item = NetId> + Clone) {
        for index in ids.clone().map(|id| id.index as usize) {
            prefetch_index(&self.objects.all, index);
            prefetch_index(&self.objects.hot, index);
        }
        let objects = ids.filter_map(|id| self.objects.get(id));
        objects.clone().for_each(Object::prefetch_details);
        objects.for_each(Object::prefetch_values);
    }

    pub fn set_value(&mut self, id: NetId, index: usize, bytes: &[u8]) {
        let now = self.moment();
        let Some(object) = self.objects.get_mut(id) else {
            return;
        };
        let (value, field) =
            (&mut object.details.values[index], &object.kind.kind.layout.values[index]);
        let (changed, scope) = (value.bytes[..] != *bytes, field.scope);
        let is_prediction = field.source == Source::Predicted;
        if changed {
            value.bytes.clear();
            value.bytes.extend_from_slice(bytes);
            value.edition = Edition::of(field, bytes);
            if value.edition.is_some() {
                for viewer in self.viewers.values_mut() {
                    if let Some(slot) = viewer.slot_of(id.index) {
                        viewer.ledger.note_change(slot);
                    }
                }
            }
        }
        if scope == Scope::Spawn || !(changed || is_prediction) {
            return;
        }
        if changed {
            let is_motion = field.blended && (is_prediction || value.changed + 1 >= now);
            (value.changed, object.values_changed) = (now, now);
            if field.blended && !is_motion {
                object.details.lanes_stepped = now;
            }
            if !is_motion {
                self.objects.hot[id.index as usize].stepped = now;
                self.pull_mentioned(id, bytes);
            }
        }
        if scope == Scope::Owner {
            let hot = &mut self.objects.hot[id.index as usize];
            let owner = self.viewers.get_mut(&hot.owner);
            // An owner that predicts must hear that nothing happened too, unless it expects just that.
            if !changed && owner.as_ref().is_some_and(|owner| owner.inputs.is_idle()) {
                return;
            }
            hot.settles_for_owner = now;
            if let Some(viewer) = owner {
                viewer.wake(id.index);
            }
        } else {
            self.unsettle(id.index, now, now);
        }
    }

    /// This tick's pose does not follow from the last: nothing is drawn or rewound in between.
    pub fn teleport(&mut self, id: NetId) {
        let now = self.moment();
        if let Some(object) = self.objects.get_mut(id) {
            (object.teleported, object.lanes_stepped) = (now, now);
            self.objects.hot[id.index as usize].stepped = now;
            self.unsettle(id.index, now, now);
        }
    }

    #[inline]
    fn unsettle(&mut self, index: u32, now: Tick, until: Tick) {
        let hot = &mut self.objects.hot[index as usize];
        // No client can have acknowledged this tick, so an object that keeps moving stays awake.
        if hot.settles < now {
            self.viewers.values_mut().for_each(|viewer| viewer.wake(index));
        }
        hot.settles = hot.settles.max(until);
    }

    /// Starts counting each object's traffic.
    pub fn meter_traffic(&mut self) {
        self.objects.metering = true;
    }

    pub fn stop_metering(&mut self) {
        self.objects.metering = false;
    }

    pub fn traffic(&self, id: NetId) -> Option<&Traffic> {
        Some(&self.objects.get(id)?.traffic)
    }
}
