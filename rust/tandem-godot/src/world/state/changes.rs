//! What a read of a node has found, on the peer that simulates it.

use std::rc::Rc;

use smallvec::SmallVec;
use tandem_core::state::{PoseExtras, Value};

use super::binding::{Binding, Lanes};
use super::describe::not_replicated;
use super::property::Property;
use super::slot::{Announcement, Carrier, Slot};
use crate::value::{Codec, EncodeError};
use crate::world::Entity;

/// A property is reported as missing at this read. Until then a deferred call may still make it.
const READS_UNTIL_MISSING: u8 = 3;

/// What has changed in a node since it was last read or set.
#[derive(Default)]
pub struct Changes {
    /// All of them, changed or not; `None` if they were not read.
    pub lanes: Option<Lanes>,
    pub extras: Option<PoseExtras>,
    pub values: SmallVec<[(Rc<Slot>, Value); 2]>,
    pub problems: Vec<Problem>,
}

pub enum Problem {
    NotFinite,
    Missing(Rc<Slot>),
    Unsendable(Rc<Slot>, EncodeError),
}

impl Changes {
    /// Each changed value, the extras too, by its place in the layout.
    pub fn by_index(&self, binding: &Binding) -> impl Iterator<Item = (usize, Value)> {
        let extras = binding.extras_index.zip(self.extras.map(|extras| extras.encode()));
        let values = self.values.iter();
        values.filter_map(|(slot, bytes)| Some((slot.value_index()?, bytes.clone()))).chain(extras)
    }

    /// Whether the pose is now measured otherwise, so that it cannot be blended with the last.
    pub fn is_reframed(&self, binding: &Binding) -> bool {
        self.extras.is_some_and(|extras| !extras.has_frame_of(&binding.extras.get()))
    }

    /// The changes are no longer news. Emits `property_changed` where they were made, so that one
    /// script serves host and client.
    #[inline]
    pub fn commit(self, entity: &Entity, binding: &Binding, codec: &Codec) {
        let mut changed = Vec::new();
        if let Some(lanes) = self.lanes {
            let old = binding.lanes.replace(lanes);
            if binding.has_lane_slots && entity.is_listened_to() {
                for slot in binding.slots.iter().filter(|slot| slot.is_listed()) {
                    if let Carrier::Lanes { lanes, .. } = &slot.carrier
                        && old[lanes.clone()] != binding.lanes.borrow()[lanes.clone()]
                    {
                        let old = slot
                            .get(entity)
                            .and_then(|like| slot.restore(&old[lanes.clone()], &like));
                        changed.extend(old.map(|old| (slot.clone(), old)));
                    }
                }
            }
        }
        if let Some(extras) = self.extras {
            binding.extras.set(extras);
            entity.was_rescaled.set(entity.was_rescaled.get() || extras.scale.is_some());
        }
        for (slot, bytes) in self.values {
            let old = slot.held.replace(bytes);
            slot.announcement.update(Announcement::settled);
            if slot.is_listed() && !old.is_empty() && entity.is_listened_to() {
                changed.extend(codec.decode(&old).map(|old| (slot, old)));
            }
        }
        self.problems.iter().for_each(|problem| problem.report(entity));
        changed.into_iter().for_each(|(slot, old)| entity.emit_changed(&slot.name, old));
    }
}

impl Problem {
    pub fn report(&self, entity: &Entity) {
        let sentence = match self {
            _ if !entity.is_alive() => return,
            Self::NotFinite => {
                "its transform is NaN or infinite, so the others keep its last good one.".into()
            }
            Self::Missing(slot) => {
                slot.failures.update(|count| count.saturating_add(1));
                match Property::resolve(&entity.node, &slot.name) {
                    Err(why) if slot.failures.get() == READS_UNTIL_MISSING => {
                        not_replicated(&slot.name, &why)
                    }
                    _ => return,
                }
            }
            Self::Unsendable(slot, error) if slot.held.borrow().is_empty() => {
                not_replicated(&slot.name, error)
            }
            Self::Unsendable(slot, error) => {
                format!("the others keep the last good value of \"{}\": {error}.", slot.name)
            }
        };
        entity.complain(&sentence);
    }
}
