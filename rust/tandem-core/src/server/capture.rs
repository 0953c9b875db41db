//! Takes in the state of the objects. Call these between `begin_tick` and `finish_capture`.

use std::sync::Arc;

use super::objects::SharedKind;
use super::{KindId, Server, Traffic};
use crate::state::{Sample, Source, codec};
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
            kinds.push(Arc::new(SharedKind { classes: codec::classes(&kind.layout), kind }));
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
            if let Some(object) = self.objects.get_mut(id)
                && object.history.get(0).is_some_and(|last| !last.lanes.iter().eq(lanes))
            {
                object.history.insert(Sample { tick: self.tick, resting: false, lanes });
                self.unsettle(id.index, self.tick + 1);
            }
        }
        staged.objects.clear();
        staged.lanes.clear();
        (self.staged, self.captured) = (staged, self.tick);
    }

    pub fn set_value(&mut self, id: NetId, index: usize, bytes: &[u8]) {
        let Some(object) = self.objects.get_mut(id) else {
            return;
        };
        let (value, field) =
            (&mut object.details.values[index], &object.kind.kind.layout.values[index]);
        let changed = value.bytes[..] != *bytes;
        if changed {
            value.bytes.clear();
            value.bytes.extend_from_slice(bytes);
            (value.changed, object.values_changed) = (self.tick, self.tick);
        }
        // An owner that predicts must hear that nothing happened, too.
        if field.owner_only && (changed || field.source == Source::Predicted) {
            let hot = &mut self.objects.hot[id.index as usize];
            hot.settles_for_owner = self.tick;
            if let Some(viewer) = self.viewers.get_mut(&hot.owner) {
                viewer.wake(id.index);
            }
        } else if changed {
            self.unsettle(id.index, self.tick);
        }
    }

    /// This tick's pose does not follow from the last: nothing is drawn or rewound in between.
    pub fn teleport(&mut self, id: NetId) {
        if let Some(object) = self.objects.get_mut(id) {
            object.teleported = self.tick;
            self.unsettle(id.index, self.tick);
        }
    }

    #[inline]
    fn unsettle(&mut self, index: u32, until: Tick) {
        let hot = &mut self.objects.hot[index as usize];
        // No client can have acknowledged this tick, so an object that keeps moving stays awake.
        if hot.settles < self.tick {
            self.viewers.values_mut().for_each(|viewer| viewer.wake(index));
        }
        hot.settles = hot.settles.max(until);
    }

    /// Starts counting each object's traffic.
    pub fn meter_traffic(&mut self) {
        self.metering = true;
    }

    pub fn stop_metering(&mut self) {
        self.metering = false;
    }

    pub fn traffic(&self, id: NetId) -> Option<&Traffic> {
        Some(&self.objects.get(id)?.traffic)
    }
}
