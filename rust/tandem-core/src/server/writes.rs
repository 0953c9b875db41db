//! What the server itself changes in an object that its owner simulates.
//!
//! The owner is told reliably, with a new grant. Until its reports bear that grant they are ignored
//! for the fields that were written, and count for the rest.

use super::objects::Object;
use super::patches::Edition;
use super::{OwnerState, Server};
use crate::wire::messages::{Down, Write};
use crate::{NetId, PeerId};

/// Whether the owner is given the lanes that were written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Sent,
    /// The owner has better ones: the object only changed parent, and stays where it was.
    Withheld,
}

pub(super) struct Writes {
    /// For each lane field and each value, the grant that a report needs to change it.
    lane_grants: Vec<u32>,
    value_grants: Vec<u32>,
    /// As last written.
    lanes: Vec<i32>,
    unsent: Option<Write>,
}

impl Server {
    /// The writes of an object that a client simulates, and the message that will tell of them.
    fn writes(&mut self, id: NetId) -> Option<(&mut Writes, u32)> {
        let hot = self.objects.hot.get(id.index as usize)?;
        if !hot.owner_authority || hot.owner == PeerId::SERVER {
            return None;
        }
        let Object { kind, details, .. } = self.objects.get_mut(id)?;
        let writes = details.writes.get_or_insert_with(|| {
            Box::new(Writes {
                lane_grants: vec![0; kind.kind.layout.lane_fields.len()],
                value_grants: vec![0; kind.kind.layout.values.len()],
                lanes: vec![0; kind.classes.len()],
                unsent: None,
            })
        });
        if writes.unsent.is_none() {
            writes.unsent = Some(Write::default());
            self.written.push(id);
        }
        Some((writes, details.grant + 1))
    }

    /// Like [`Server::set_value`], for a change that the server made itself.
    pub fn write_value(&mut self, id: NetId, index: usize, bytes: &[u8]) {
        self.set_value(id, index, bytes);
        if let Some((writes, grant)) = self.writes(id) {
            writes.value_grants[index] = grant;
            let values = &mut writes.unsent.get_or_insert_default().values;
            values.retain(|(other, _)| *other as usize != index);
            values.push((index as u32, bytes.to_vec()));
        }
    }

    /// The server has set the lanes of one field. Give them to [`Server::set_lanes`] too.
    pub fn write_lanes(&mut self, id: NetId, field: usize, lanes: &[i32], delivery: Delivery) {
        let layout = self.objects.get(id).map(|object| &object.kind.kind.layout);
        let range = layout.and_then(|layout| Some(layout.lane_ranges().nth(field)?.1));
        if let Some((range, (writes, grant))) = range.zip(self.writes(id)) {
            writes.lane_grants[field] = grant;
            writes.lanes[range].copy_from_slice(lanes);
            let sent = &mut writes.unsent.get_or_insert_default().lanes;
            let was_sent = sent.extract_if(.., |(other, _)| *other as usize == field).count() > 0;
            if was_sent || delivery == Delivery::Sent {
                sent.push((field as u32, lanes.to_vec()));
            }
        }
    }

    /// Takes out of a report what the server has written since the owner made it.
    pub fn overrule(&self, id: NetId, state: &mut OwnerState) {
        let Some((object, writes)) =
            self.objects.get(id).and_then(|object| Some((object, object.writes.as_ref()?)))
        else {
            return;
        };
        state.values.retain(|(index, _)| writes.value_grants[*index] <= state.grant);
        let Some(lanes) = &mut state.lanes else {
            return;
        };
        for ((_, range), &grant) in object.kind.kind.layout.lane_ranges().zip(&writes.lane_grants) {
            if grant > state.grant {
                lanes[range.clone()].copy_from_slice(&writes.lanes[range]);
            }
        }
    }

    pub(super) fn send_writes(&mut self) {
        for id in std::mem::take(&mut self.written) {
            self.send_write(id);
        }
    }

    pub(super) fn send_write(&mut self, id: NetId) {
        let (tick, Some(owner)) = (self.moment(), self.owner(id)) else {
            return;
        };
        let object = self.objects.get_mut(id).expect("it has an owner");
        let Some(mut write) = object.writes.as_mut().and_then(|writes| writes.unsent.take()) else {
            return;
        };
        object.grant += 1;
        if let Some(viewer) = self.viewers.get_mut(&owner)
            && let Some(slot) = viewer.slot_of(id.index)
        {
            let teleported = object.teleported == tick && !write.lanes.is_empty();
            write.values.retain(|(index, bytes)| {
                let field = &object.kind.kind.layout.values[*index as usize];
                let Some(edition) = Edition::of(field, bytes) else { return true };
                write.patches.push((*index, viewer.ledger.advance(slot, *index, edition)));
                false
            });
            write.patches.sort_by_key(|(index, _)| *index);
            let write = Write { slot, grant: object.grant, tick, teleported, ..write };
            viewer.control(&Down::Write(write), self.tick, &mut self.outbox);
        }
    }
}
