//! The server's look at every object in every tick, which is most of what a large world costs.
//!
//! It runs over one flat table, and touches an entity only if a property changed. An object with
//! anything unusual in it is simply passed on each time.

use std::rc::Rc;

use godot::prelude::*;
use smallvec::SmallVec;
use tandem_core::NetId;
use tandem_core::server::Server;
use tandem_core::state::{Layout, Pose};

use super::binding::Lanes;
use super::spatial::{affine_2d, affine_3d, transform_3d};
use super::{Entity, World};
use crate::direct::{Bits, Direct, ObjectPtr, prefetch};

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    None,
    Flat,
    /// The table codes this kind itself.
    Solid,
}

/// An object whose replica is in the tree, so that its node is alive.
pub struct Row {
    node: ObjectPtr,
    pub id: NetId,
    motion: Motion,
    /// It needs the full capture: in this tick, or always.
    due: bool,
    unusual: bool,
    /// As last seen.
    pub transform: Transform3D,
    /// For one whose position counts for relevance and is in `transform`: its parent.
    pub frame: Option<InstanceId>,
    layout: Rc<Layout>,
    /// Each by its place among the table's names, with what it last was.
    properties: SmallVec<[(u32, Option<Bits>); 1]>,
}

impl Row {
    pub fn is_flat(&self) -> bool {
        self.motion == Motion::Flat
    }
}

#[derive(Default)]
pub struct Watch {
    /// By `NetId::index`.
    pub rows: Vec<Option<Row>>,
    /// Only ever added to.
    names: Vec<Rc<StringName>>,
    /// The solid objects that have moved in this tick.
    moved: Vec<NetId>,
}

impl Watch {
    /// Starts or resumes watching a published entity that is in the tree.
    pub fn add(&mut self, entity: &Entity) {
        let Some((id, binding)) =
            entity.id.get().zip(entity.binding()).filter(|_| entity.present.get())
        else {
            return;
        };
        let mut number = |name: &StringName| {
            let position =
                self.names.iter().position(|known| **known == *name).unwrap_or(self.names.len());
            self.names.extend((position == self.names.len()).then(|| Rc::new(name.clone())));
            (position as u32, None)
        };
        let properties: Option<_> = binding
            .value_slots
            .iter()
            .map(|slot| slot.property.own_name().map(&mut number))
            .collect();
        let unusual = properties.is_none()
            || binding.layout.owner_authority
            || !binding.lane_slots.is_empty();
        let spatial = entity.spatial.as_ref().filter(|_| binding.has_pose() && !unusual);
        let has_frame =
            binding.parts.position && spatial.is_some_and(|spatial| !spatial.is_top_level());
        let row = Row {
            node: entity.node.obj_sys(),
            id,
            motion: spatial.map_or(Motion::None, |spatial| {
                if spatial.is_flat() { Motion::Flat } else { Motion::Solid }
            }),
            due: true,
            unusual,
            transform: spatial.map(|spatial| transform_3d(&spatial.local())).unwrap_or_default(),
            frame: entity
                .node
                .get_parent()
                .filter(|_| has_frame)
                .map(|parent| parent.instance_id()),
            layout: binding.layout.clone(),
            properties: properties.filter(|_| !unusual).unwrap_or_default(),
        };
        self.rows.resize_with(self.rows.len().max(id.index as usize + 1), || None);
        self.rows[id.index as usize] = Some(row);
    }

    fn row(&self, id: NetId) -> Option<&Row> {
        self.rows.get(id.index as usize)?.as_ref().filter(|row| row.id == id)
    }

    fn row_of(&mut self, entity: &Entity) -> Option<&mut Option<Row>> {
        let id = entity.id.get()?;
        self.rows
            .get_mut(id.index as usize)
            .filter(|row| row.as_ref().is_some_and(|row| row.id == id))
    }

    pub fn remove(&mut self, entity: &Entity) {
        self.row_of(entity).and_then(Option::take);
    }

    /// Has it captured in this tick, whether or not it looks changed.
    pub fn touch(&mut self, entity: &Entity) {
        self.row_of(entity).into_iter().flatten().for_each(|row| row.due = true);
    }
}

impl World {
    /// Calls `capture` for each object that needs it, with whether that must include the pose.
    pub(super) fn watch_objects(&self, mut capture: impl FnMut(NetId, bool)) {
        let direct = Direct::calls();
        let mut watch = self.watch.borrow_mut();
        let mut next = 0;
        while next < watch.rows.len() {
            let Watch { rows, moved, .. } = &mut *watch;
            if let Some(Some(ahead)) = rows.get(next + 6) {
                prefetch(ahead.node, 4);
            }
            let index = next;
            next += 1;
            let Some(row) = &mut rows[index] else {
                continue;
            };
            let (id, node, motion) = (row.id, row.node, row.motion);
            let mut due = std::mem::take(&mut row.due) || row.unusual;
            // SAFETY: a row's node is alive, and `motion` was chosen by its class.
            let transform = match motion {
                Motion::None => row.transform,
                Motion::Flat => transform_3d(&affine_2d(unsafe { direct.transform_2d(node) })),
                Motion::Solid => unsafe { direct.transform(node) },
            };
            if due || transform != row.transform {
                row.transform = transform;
                moved.extend((motion == Motion::Solid).then_some(id));
                due |= motion == Motion::Flat;
            }
            for property in 0..row.properties.len() {
                let Some(row) = watch.row(id) else {
                    break;
                };
                let name = watch.names[row.properties[property].0 as usize].clone();
                // A getter is a script, and may do anything to the table.
                drop(watch);
                // SAFETY: the row is still there, so its node is alive.
                let value = unsafe { direct.plain_property(node, &name) };
                watch = self.watch.borrow_mut();
                let row = watch.rows.get_mut(index).and_then(Option::as_mut);
                if let Some((_, last)) = row.and_then(|row| row.properties.get_mut(property)) {
                    due |= value.is_none() || *last != value;
                    *last = value;
                }
            }
            if due {
                drop(watch);
                capture(id, motion != Motion::Solid);
                watch = self.watch.borrow_mut();
            }
        }
        let broken = self.server(|server| watch.code_moves(server));
        drop(watch);
        broken.into_iter().flatten().for_each(|id| capture(id, true));
    }
}

impl Watch {
    /// With no engine call in this loop, the processor works on several objects at once. Returns
    /// those whose transform is not finite.
    fn code_moves(&mut self, server: &mut Server) -> Vec<NetId> {
        let (mut lanes, mut broken) = (Lanes::new(), Vec::new());
        for row in self.moved.iter().filter_map(|&id| self.row(id)) {
            let pose = Pose::from_affine(&affine_3d(row.transform));
            if !pose.is_finite() {
                broken.push(row.id);
                continue;
            }
            lanes.resize(row.layout.lane_count(), 0);
            for (field, range) in row.layout.lane_ranges() {
                field.write_pose(&pose, &mut lanes[range]);
            }
            server.set_lanes(row.id, &lanes);
        }
        self.moved.clear();
        broken
    }
}
