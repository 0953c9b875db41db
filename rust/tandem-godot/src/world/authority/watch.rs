//! The server's look at every object in every tick, which is most of what a large world costs.
//!
//! It runs over one flat table, and touches an entity only if a property changed. An object with
//! anything unusual in it is simply passed on each time.

use std::cell::RefCell;
use std::rc::Rc;

use ahash::{AHashMap, AHashSet};
use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::NetId;
use tandem_core::server::Server;
use tandem_core::state::{Layout, Pose, PoseExtras};

use super::polls::Polls;
use crate::engine::classes::{CANVAS_ITEM, NODE_3D};
use crate::engine::direct::{Direct, ObjectPtr};
use crate::engine::prefetch::Fetcher;
use crate::engine::spatial::{
    Spatial, affine_2d, affine_3d, flat_pose, is_identical, transform_3d,
};
use crate::engine::variables::Places;
use crate::world::Entity;
use crate::world::registry::Registry;
use crate::world::state::binding::Lanes;

/// Under a parent that does not move it, `top_level` makes no difference that can be seen. So it is
/// asked for only once in this many ticks.
const TOP_LEVEL_TICKS: u32 = 64;

#[derive(Clone, Copy, PartialEq)]
enum Motion {
    None,
    Flat,
    Solid,
}

/// An object whose replica is in the tree, so that its node is alive.
struct Row {
    node: ObjectPtr,
    id: NetId,
    motion: Motion,
    /// It needs the full capture: in this tick, or always.
    due: bool,
    unusual: bool,
    /// The table codes its pose itself.
    is_plain: bool,
    /// As last captured.
    top_level: bool,
    zoom: u8,
    /// Its parent's place among the frames.
    frame: u32,
    /// As last captured, if its scale is not replicated and yet may have to be sent.
    size: Option<Box<Vec3>>,
    /// As last seen.
    transform: Transform3D,
    layout: Rc<Layout>,
    properties: Polls,
    has_position: bool,
    has_rotation: bool,
}

impl Row {
    fn is_flat(&self) -> bool {
        self.motion == Motion::Flat
    }

    /// Its parent, if its position counts for relevance and is that of `transform` in there.
    fn frame(&self) -> Option<u32> {
        (self.has_position && self.motion != Motion::None && !self.top_level).then_some(self.frame)
    }

    /// Returns whether it has moved in a way that the table can code.
    #[inline(always)]
    fn look_at_pose(&mut self, direct: &Direct, asks_top_level: bool) -> bool {
        // SAFETY: a row's node is alive, and `motion` was chosen by its class.
        let transform = match self.motion {
            Motion::None => return false,
            Motion::Flat => transform_3d(&affine_2d(unsafe { direct.transform_2d(self.node) })),
            Motion::Solid => unsafe { direct.transform(self.node) },
        };
        if self.has_position && asks_top_level {
            // SAFETY: the same.
            self.due |= unsafe { direct.is_top_level(self.node, self.is_flat()) } != self.top_level;
        }
        if is_identical(&transform, &self.transform) {
            return false;
        }
        self.transform = transform;
        self.due |= !self.is_plain;
        !self.due
    }

    fn take_extras(&mut self, extras: &PoseExtras) {
        self.top_level = extras.top_level;
        self.is_plain = self.motion != Motion::None
            && self.has_rotation
            && extras.zoom == 0
            && extras.shear.is_none();
        if self.size.is_some() || extras.scale.is_some() {
            self.size = Some(Box::new(extras.scale.map_or(Vec3::ONE, Vec3::from_array)));
        }
    }
}

/// An object that needs more than the look at the table.
#[derive(Clone, Copy)]
struct Due {
    id: NetId,
    with_lanes: bool,
    has_changed: bool,
}

/// A parent of watched objects, as of this tick.
#[derive(Default)]
struct Frame {
    /// `None` if it passes no transform on to them.
    parent: Option<(Gd<Node>, bool)>,
    rows: u32,
    is_moved: bool,
    zoom: u8,
}

#[derive(Default)]
pub struct Watch {
    /// By `NetId::index`.
    rows: Vec<Option<Row>>,
    frames: Vec<Frame>,
    frame_places: AHashMap<(InstanceId, bool), u32>,
    free_frames: Vec<u32>,
    /// Shared between the rows, and only ever added to.
    names: AHashSet<Rc<StringName>>,
    /// The plain objects that have moved in this tick.
    moved: Vec<NetId>,
    ticks: u32,
}

impl Frame {
    fn refresh(&mut self) {
        let frame = self.parent.as_ref().map(|(parent, flat)| {
            let (direct, parent) = (Direct::calls(), parent.obj_sys());
            // SAFETY: the parent of a row's node is alive, and `enter_frame` has checked its class.
            match flat {
                true => affine_2d(unsafe { direct.global_transform_2d(parent) }),
                false => affine_3d(unsafe { direct.global_transform(parent) }),
            }
        });
        self.is_moved = frame.is_some_and(|frame| frame != Affine3A::IDENTITY);
        self.zoom = frame.map_or(0, |frame| PoseExtras::zoom_under(Pose::scale_of(&frame)));
    }
}

impl Watch {
    /// The first frame is that of all objects whose parents pass on no transform.
    fn enter_frame(&mut self, entity: &Entity) -> u32 {
        self.frames.resize_with(self.frames.len().max(1), Frame::default);
        let flat = entity.placement.as_ref().map(|placement| placement.is_flat());
        let passes_on = |(parent, flat): &(Gd<Node>, bool)| {
            if *flat { CANVAS_ITEM.has(parent) } else { NODE_3D.has(parent) }
        };
        let Some((parent, flat)) = entity.node.get_parent().zip(flat).filter(passes_on) else {
            return 0;
        };
        let place = *self.frame_places.entry((parent.instance_id(), flat)).or_insert_with(|| {
            let place = self.free_frames.pop().unwrap_or(self.frames.len() as u32);
            self.frames.resize_with(self.frames.len().max(place as usize + 1), Frame::default);
            self.frames[place as usize] =
                Frame { parent: Some((parent, flat)), ..Frame::default() };
            self.frames[place as usize].refresh();
            place
        });
        self.frames[place as usize].rows += 1;
        place
    }

    fn leave_frame(&mut self, place: u32) {
        let frame = &mut self.frames[place as usize];
        frame.rows = frame.rows.saturating_sub(1);
        if frame.rows == 0
            && let Some((parent, flat)) = frame.parent.take()
        {
            self.frame_places.remove(&(parent.instance_id_unchecked(), flat));
            self.free_frames.push(place);
        }
    }

    /// Starts or resumes watching a published entity that is in the tree.
    pub fn add(&mut self, entity: &Entity) {
        let (Some(id), Some(binding), true) =
            (entity.id.get(), entity.binding(), entity.present.get())
        else {
            return;
        };
        self.remove(entity);
        let mut shared = |name: &StringName| {
            let name = self.names.get(name).cloned().unwrap_or_else(|| Rc::new(name.clone()));
            self.names.insert(name.clone());
            name
        };
        let values = binding.slots.iter().filter(|slot| slot.is_polled());
        let properties: Option<Vec<_>> =
            values.map(|slot| slot.known_property()?.own_name().map(&mut shared)).collect();
        let is_control = binding.has_pose() && entity.spatial().is_none();
        let unusual = properties.is_none()
            || binding.layout.owner_authority
            || binding.has_lane_slots
            || is_control;
        let spatial = if binding.has_pose() && !unusual { entity.spatial() } else { None };
        let frame = self.enter_frame(entity);
        let zoom = self.frames[frame as usize].zoom;
        entity.zoom.set(zoom);
        let mut row = Row {
            node: entity.node.obj_sys(),
            id,
            motion: spatial.map_or(Motion::None, |spatial| {
                if spatial.is_flat() { Motion::Flat } else { Motion::Solid }
            }),
            due: true,
            unusual,
            is_plain: false,
            top_level: false,
            zoom,
            frame,
            size: (binding.is_sized_by_physics && !binding.parts.scale).then(Box::default),
            transform: spatial.map(|spatial| transform_3d(&spatial.local())).unwrap_or_default(),
            layout: binding.layout.clone(),
            properties: Polls::new(properties.filter(|_| !unusual).into_iter().flatten()),
            has_position: binding.parts.position,
            has_rotation: binding.parts.rotation,
        };
        row.take_extras(&binding.extras.get());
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
        if let Some(row) = self.row_of(entity).and_then(Option::take) {
            self.leave_frame(row.frame);
        }
    }

    pub fn note_extras(&mut self, entity: &Entity, extras: &PoseExtras) {
        self.row_of(entity).into_iter().flatten().for_each(|row| row.take_extras(extras));
    }

    /// Has it captured in this tick, whether or not it looks changed.
    pub fn touch(&mut self, entity: &Entity) {
        self.row_of(entity).into_iter().flatten().for_each(|row| row.due = true);
    }

    /// The objects that need a capture, each with whether that must include the lanes.
    pub fn look(table: &RefCell<Self>, registry: &Registry) -> Vec<(NetId, bool)> {
        let (mut due, questioned) = table.borrow_mut().glance(registry);
        for position in questioned {
            due[position].has_changed |= Self::ask(table, due[position].id);
        }
        due.iter().filter(|it| it.has_changed).map(|it| (it.id, it.with_lanes)).collect()
    }

    /// Whether a property has changed that only the engine can tell. A getter is a script, and may
    /// do anything to the table.
    fn ask(table: &RefCell<Self>, id: NetId) -> bool {
        let (mut next, mut has_changed) = (0, false);
        let question = |start| {
            let watch = table.borrow();
            watch.row(id).and_then(|row| Some((row.node, row.properties.question(start)?)))
        };
        while let Some((node, (number, name))) = question(next) {
            // SAFETY: the row is still there, so its node is alive.
            let value = unsafe { Direct::calls().get(node, &name) };
            if let Some(Some(row)) = table.borrow_mut().rows.get_mut(id.index as usize) {
                has_changed |= row.properties.answer(number, &value);
            }
            next = number + 1;
        }
        has_changed
    }

    /// Looks at all that takes no script, so that the processor can wait for several nodes at once.
    /// Also gives the positions of those that have more to be asked.
    fn glance(&mut self, registry: &Registry) -> (Vec<Due>, Vec<usize>) {
        const AHEAD: usize = 8;
        let (mut due, mut questioned) = (Vec::new(), Vec::new());
        if self.rows.is_empty() {
            return (due, questioned);
        }
        let (direct, fetcher, places) = (Direct::calls(), Fetcher::get(), Places::get());
        self.frames.iter_mut().for_each(Frame::refresh);
        self.ticks = self.ticks.wrapping_add(1);
        for ahead in 0..self.rows.len() + AHEAD {
            if let Some(Some(row)) = self.rows.get(ahead) {
                if row.motion != Motion::None {
                    fetcher.for_reading(row.node, row.is_flat());
                }
                row.properties.prefetch(row.node, places.as_ref());
            }
            let Some(Some(row)) = self.rows.get_mut(ahead.wrapping_sub(AHEAD)) else {
                continue;
            };
            let frame = &self.frames[row.frame as usize];
            if row.zoom != frame.zoom {
                (row.zoom, row.due) = (frame.zoom, true);
                if let Some(entity) = registry.of_id(row.id) {
                    entity.zoom.set(frame.zoom);
                }
            }
            let asks_top_level =
                frame.is_moved || self.ticks.wrapping_add(row.id.index) % TOP_LEVEL_TICKS == 0;
            if row.look_at_pose(direct, asks_top_level) {
                self.moved.push(row.id);
            }
            // SAFETY: a row's node is alive.
            let glance = unsafe { row.properties.glance(row.node, places.as_ref()) };
            let with_lanes = std::mem::take(&mut row.due) || row.unusual;
            if glance.has_questions {
                questioned.push(due.len());
            }
            if with_lanes || glance.has_changed || glance.has_questions {
                due.push(Due {
                    id: row.id,
                    with_lanes,
                    has_changed: with_lanes || glance.has_changed,
                });
            }
        }
        (due, questioned)
    }

    /// With no script in this loop, the processor works on several objects at once. Returns
    /// those whose transform is not plain after all.
    pub fn code_moves(&mut self, server: &mut Server) -> Vec<NetId> {
        let (mut lanes, mut broken) = (Lanes::new(), Vec::new());
        for row in self.moved.iter().filter_map(|&id| self.row(id)) {
            let transform = affine_3d(row.transform);
            let has_size = |pose: &Pose| {
                let size = row.size.as_deref();
                size.is_none_or(|it| pose.scale.abs().abs_diff_eq(*it, 1e-3 * it.min_element()))
            };
            let Some(mut pose) = Pose::of_plain(&transform).filter(has_size) else {
                broken.push(row.id);
                continue;
            };
            if row.is_flat() {
                // SAFETY: a row's node is alive, and `motion` was chosen by its class.
                pose = flat_pose(&transform, unsafe { Direct::calls().angle_and_scale(row.node) });
            }
            lanes.resize(row.layout.lane_count(), 0);
            row.layout.write_pose(&pose, &mut lanes);
            server.set_lanes(row.id, &lanes);
        }
        self.moved.clear();
        broken
    }

    /// Where each object is in the world, before a sweep for relevance.
    pub fn file_positions(&self, registry: &Registry, server: &mut Server) {
        // Siblings mostly come in a row, and their local positions were just captured.
        let mut known: Option<(u32, bool, Affine3A)> = None;
        for row in self.rows.iter().flatten() {
            let position = match known {
                Some((parent, flat, frame))
                    if row.frame() == Some(parent) && flat == row.is_flat() =>
                {
                    let local = Vec3::from_array(row.transform.origin.to_array());
                    Spatial::on_ground(frame.transform_point3(local), flat)
                }
                _ => {
                    let entity = registry.of_id(row.id);
                    let (Some(spatial), true) =
                        (entity.as_deref().and_then(Entity::spatial), row.has_position)
                    else {
                        continue;
                    };
                    if let Some(parent) = row.frame() {
                        known = Some((parent, spatial.is_flat(), spatial.frame()));
                    }
                    spatial.ground_position()
                }
            };
            if position.is_finite() {
                server.set_position(row.id, position);
            }
        }
    }
}
