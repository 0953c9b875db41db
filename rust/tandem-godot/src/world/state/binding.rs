//! Ties the fields of a layout to one node, to read its state and to set its pose.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use glam::{Vec3, Vec3A};
use godot::prelude::*;
use smallvec::SmallVec;
use tandem_core::state::{Coding, Grasp, Layout, Pose, PoseExtras, Scope, Source};

use super::changes::{Changes, Problem};
use super::describe::{Settings, is_animatable, is_rigid, property_name};
use super::property::Property;
use super::slot::{Announcement, Carrier, Slot};
use crate::engine::placement::{Parts, Placement};
use crate::engine::spatial::Spatial;
use crate::value::{Codec, Numbers};
use crate::world::animation::is_part;
use crate::world::{Controls, Entity};

pub type Lanes = SmallVec<[i32; 10]>;

/// What every update reads comes first, to share a cache line.
#[repr(C)]
pub struct Binding {
    pub layout: Rc<Layout>,
    pub parts: Parts,
    /// The next frame sets every lane, whether or not it has changed.
    pub is_stale: Cell<bool>,
    /// The same for the extras.
    pub has_new_extras: Cell<bool>,
    pub has_lane_slots: bool,
    pub has_blended_values: bool,
    /// The node's own scale, where that is not replicated.
    size: Cell<Vec3>,
    /// As last drawn, zoomed as in the lanes.
    pub pose: Cell<Option<Pose>>,
    pub extras: Cell<PoseExtras>,
    pub slots: Vec<Rc<Slot>>,
    /// As last read, or last set.
    pub lanes: RefCell<Lanes>,
    /// The place of the extras among the layout's values.
    pub extras_index: Option<usize>,
    /// On a client, once it has been sent any: the input nodes of the object.
    pub inputs: RefCell<Vec<Rc<Controls>>>,
    pub undoes_client_writes: bool,
    pub sends_server_writes: bool,
    pub is_rigid: bool,
    /// The physics gives a body that it moves whatever scale cancels its parent's.
    pub is_sized_by_physics: bool,
    /// It is among the bodies whose pose each frame checks.
    pub is_guarded: Cell<bool>,
    /// On its owner: a quantised property has changed since the last call.
    pub has_unflushed_lanes: Cell<bool>,
}

impl Binding {
    /// Fields that this side does not let a peer set are left unbound.
    pub fn new(layout: Rc<Layout>, settings: &Settings, node: &Gd<Node>) -> Self {
        let name_of =
            |source| if settings.allows(source) { property_name(source, node) } else { None };
        let is_blended = |name: &str| settings.interpolated.iter().any(|listed| listed == name);
        let mut slots = Vec::new();
        for (index, (field, lanes)) in layout.lane_ranges().enumerate() {
            if let Some(name) = name_of(&field.source) {
                let carrier = Carrier::Lanes { field: index, lanes, coding: field.coding };
                let range =
                    if let Coding::Range(range) = field.coding { Some(range) } else { None };
                let is_velocity = !matches!(field.source, Source::Property(_));
                slots.push(Rc::new(Slot::new(name, carrier).with(
                    is_velocity,
                    is_blended(name),
                    range,
                )));
            }
        }
        let has_lane_slots = !slots.is_empty();
        for (index, field) in layout.values.iter().enumerate() {
            match (&field.source, field.scope) {
                (Source::Property(name), Scope::Spawn) if settings.spawn_only.contains(name) => {
                    slots.push(Rc::new(Slot::new(name, Carrier::Spawn(index))));
                }
                (Source::Property(name), _) if settings.allows(&field.source) => {
                    let range = settings.range(name).and_then(Result::ok);
                    let slot = Slot::new(name, Carrier::Value(index));
                    if settings.announced.contains(name) {
                        slot.announcement.set(Announcement::Made);
                    }
                    let is_blended = is_blended(name) || (is_part(name) && field.blended);
                    slots.push(Rc::new(slot.with(false, is_blended, range)));
                }
                _ => {}
            }
        }
        let is_rigid = is_rigid(node);
        let is_placed = Placement::of(node).is_some();
        let has = |source| {
            is_placed
                && settings.allows(&source)
                && layout.lane_fields.iter().any(|it| it.source == source)
        };
        let parts = Parts {
            position: has(Source::Position),
            rotation: has(Source::Position) && has(Source::Rotation),
            scale: has(Source::Scale),
        };
        Self {
            lanes: RefCell::new(smallvec::smallvec![0; layout.lane_count()]),
            extras_index: if parts.position {
                layout.value_index(&Source::PoseExtras)
            } else {
                None
            },
            has_blended_values: slots
                .iter()
                .any(|slot| slot.is_blended && slot.value_index().is_some()),
            layout,
            parts,
            is_stale: Cell::new(false),
            has_new_extras: Cell::new(false),
            has_lane_slots,
            size: Cell::new(Vec3::ONE),
            pose: Cell::new(None),
            extras: Cell::default(),
            slots,
            inputs: RefCell::default(),
            undoes_client_writes: settings.undoes_client_writes,
            sends_server_writes: settings.sends_server_writes,
            is_rigid,
            is_sized_by_physics: is_rigid || is_animatable(node),
            is_guarded: Cell::new(false),
            has_unflushed_lanes: Cell::new(false),
        }
    }

    /// A sentence for each property that only one side lists.
    pub fn mismatches(&self, settings: &Settings, node: &Gd<Node>) -> Vec<String> {
        let lanes = self.layout.lane_fields.iter().map(|field| &field.source);
        let values = self.layout.values.iter().filter(|field| field.scope != Scope::Spawn);
        let sent = lanes.chain(values.map(|field| &field.source));
        let unlisted = sent.filter(|source| !settings.allows(source));
        let mut problems: Vec<_> = unlisted
            .filter_map(|source| property_name(source, node))
            .map(|name| format!("the server replicates \"{name}\", but this side does not list it. Use the same scene on both sides."))
            .collect();
        for name in settings
            .properties
            .iter()
            .filter(|name| self.slots.iter().all(|slot| slot.name != **name))
        {
            if Property::resolve(node, name).is_ok_and(|property| !property.is_read_only()) {
                problems.push(format!("this side lists \"{name}\", but the server does not replicate it. Use the same scene on both sides."));
            }
        }
        problems
    }

    /// What was last drawn no longer says what the node has.
    pub fn forget(&self) {
        self.pose.take();
        self.is_stale.set(true);
    }

    pub fn has_pose(&self) -> bool {
        self.parts.position || self.parts.scale
    }

    pub fn value_slot(&self, index: usize) -> Option<&Rc<Slot>> {
        self.slots.iter().find(|slot| slot.value_index() == Some(index))
    }

    /// Takes nothing for sent, but getters run scripts. Without `with_lanes` it reads only values.
    #[inline]
    pub fn read(&self, entity: &Entity, with_lanes: bool, codec: &Codec) -> Changes {
        let mut changes = Changes::default();
        if with_lanes {
            let mut lanes = self.lanes.borrow().clone();
            let is_finite = self.read_pose(entity, &mut lanes, &mut changes.extras);
            if !is_finite {
                changes.problems.push(Problem::NotFinite);
            }
            changes.lanes = (is_finite || self.has_lane_slots).then_some(lanes);
        }
        for slot in &self.slots {
            let is_lanes = slot.value_index().is_none();
            if (is_lanes && changes.lanes.is_none())
                || slot.announcement.get() == Announcement::Awaited
            {
                continue;
            }
            slot.announcement.update(Announcement::heard);
            let Some(value) = slot.get(entity) else {
                if entity.is_alive() && !slot.was_ever_found() {
                    changes.problems.push(Problem::Missing(slot.clone()));
                }
                continue;
            };
            if let (Carrier::Lanes { lanes: range, coding, .. }, Some(lanes)) =
                (&slot.carrier, &mut changes.lanes)
            {
                let numbers = Numbers::of(&value);
                for (lane, &number) in
                    lanes[range.clone()].iter_mut().zip(numbers.iter().flat_map(Numbers::as_slice))
                {
                    *lane = coding.quantize(number);
                }
                continue;
            }
            match slot.change_of(&value, codec) {
                Ok(None) => slot.announcement.update(Announcement::settled),
                Ok(Some(bytes)) => changes.values.push((slot.clone(), bytes)),
                Err(error) => changes.problems.push(Problem::Unsendable(slot.clone(), error)),
            }
        }
        changes
    }

    /// Returns false, and leaves the lanes, if the pose is not finite.
    fn read_pose(
        &self,
        entity: &Entity,
        lanes: &mut [i32],
        changed: &mut Option<PoseExtras>,
    ) -> bool {
        let (Some(placement), true) = (&entity.placement, self.has_pose() && entity.is_alive())
        else {
            return true;
        };
        let ((pose, shear), old) = (placement.read(self.parts), self.extras.get());
        if !pose.is_finite() {
            return false;
        }
        let mut extras = old;
        if self.extras_index.is_some() {
            (extras.top_level, extras.shear) = (placement.is_top_level(), shear);
            extras.grasp = entity.grasp.get().unwrap_or(old.grasp);
            // Whoever simulates it chooses.
            if !entity.remote.get() {
                extras.zoom = if extras.top_level { 0 } else { entity.zoom.get() };
            }
            let (size, sent) = (pose.scale.abs(), old.scale.map(Vec3::from_array));
            let differs = |other: Vec3| !size.abs_diff_eq(other, 1e-3 * size.min_element());
            let is_resized = match sent {
                // The physics is at work on a body that is not frozen, and that is no write.
                _ if self.is_rigid && entity.remote.get() && !entity.takeover.is_frozen() => false,
                Some(sent) => differs(sent),
                None => {
                    entity.was_rescaled.get()
                        || entity.size_at_exit.get().is_some_and(differs)
                        || extras.top_level != old.top_level
                        || (self.is_sized_by_physics && !entity.remote.get() && differs(Vec3::ONE))
                }
            };
            if is_resized && !self.parts.scale {
                extras.scale = Some(size.to_array());
            }
        }
        *changed = Some(extras).filter(|extras| *extras != old);
        self.write_pose(&extras.zoom_in(pose), lanes);
        true
    }

    pub fn write_pose(&self, pose: &Pose, lanes: &mut [i32]) {
        self.layout.write_pose(pose, lanes);
    }

    /// Whether two sets of lanes hold one value of a field of the pose, give or take rounding.
    pub fn is_same_pose(&self, source: &Source, a: &[i32], b: &[i32]) -> bool {
        if *source == Source::Rotation {
            let [a, b] = [a, b].map(|lanes| {
                let pose = self.layout.read_pose(lanes, &Pose::IDENTITY);
                Pose { scale: pose.scale.signum(), ..pose }.to_affine().matrix3
            });
            return a.abs_diff_eq(b, 4e-3);
        }
        let (_, range) = self
            .layout
            .lane_ranges()
            .find(|(field, _)| field.source == *source)
            .expect("it is of the layout");
        // Far from the origin a float is coarser than a step.
        let is_near = |(a, b): (&i32, &i32)| a.abs_diff(*b) <= 1 + (a.unsigned_abs() >> 21);
        a[range.clone()].iter().zip(&b[range]).all(is_near)
    }

    /// The name of the first part of the node's transform that is not as in `drawn`.
    pub fn pose_mismatch(&self, entity: &Entity, drawn: &Pose) -> Option<&'static str> {
        let (placement, extras) = (entity.placement.as_ref()?, self.extras.get());
        if entity.is_held.get() {
            return None;
        } else if self.extras_index.is_some() && placement.is_top_level() != extras.top_level {
            return Some("top_level");
        }
        let (pose, shear) = placement.read(self.parts);
        let (mut own, mut wanted) = (self.lanes.borrow().clone(), self.lanes.borrow().clone());
        self.write_pose(&extras.zoom_in(pose), &mut own);
        self.write_pose(drawn, &mut wanted);
        let [shear, wanted_shear] =
            [shear, extras.shear].map(|it| Vec3::from_array(it.unwrap_or_default()));
        // A node that is scaled to nothing has lost its rotation.
        let has_rotation = self.parts.rotation && pose.scale.abs().min_element() > 1e-4;
        if has_rotation && !shear.abs_diff_eq(wanted_shear, 4e-3) {
            return Some("skew");
        }
        let parts = [
            (self.parts.position && !placement.is_laid_out(), Source::Position, "position"),
            (
                self.parts.scale && own != wanted && !self.is_same_transform(&pose, drawn),
                Source::Scale,
                "scale",
            ),
            (has_rotation, Source::Rotation, "rotation"),
        ];
        let differs = |(is_set, source, _): &(bool, Source, &str)| {
            *is_set && !self.is_same_pose(source, &own, &wanted)
        };
        if own == wanted { None } else { parts.into_iter().find(differs).map(|(.., name)| name) }
    }

    /// Whether its scale, where that is not replicated, is other than the one that it was given.
    pub fn has_wrong_size(&self, entity: &Entity) -> bool {
        let size = self.size.get();
        !self.parts.scale
            && entity
                .placement
                .as_ref()
                .is_some_and(|own| !own.size().abs_diff_eq(size, 1e-3 * size.max_element()))
    }

    /// One mirror can be held in several ways, each with its own signs.
    fn is_same_transform(&self, own: &Pose, drawn: &Pose) -> bool {
        let drawn = self.extras.get().zoom_out(*drawn).scale;
        own.scale.abs().abs_diff_eq(drawn.abs(), 2e-3)
            && (own.scale.element_product() < 0.0) == (drawn.element_product() < 0.0)
    }

    /// Sets the replicated parts of a pose from the lanes, and leaves the rest as the node has them.
    #[inline(always)]
    pub fn set_pose(&self, entity: &Entity, pose: Pose) {
        let (Some(placement), true) = (&entity.placement, self.has_pose() && entity.is_alive())
        else {
            return;
        };
        let mut rescales = self.parts.scale;
        if self.has_new_extras.get() {
            let Some(has_size) = self.take_new_extras(entity, placement) else { return };
            rescales |= has_size;
        } else if entity.is_held.get() {
            return;
        } else if !rescales && !entity.takeover.is_written_back.get() {
            self.follow_size(placement.size());
        }
        let extras = self.extras.get();
        let mut pose = extras.zoom_out(pose);
        if !self.parts.scale {
            pose.scale = self.size.get().copysign(pose.scale);
        }
        match placement.spatial().filter(|_| entity.takeover.syncs_to_physics.get()) {
            Some(spatial) => self.place(entity, spatial, &pose, rescales),
            None => placement.write(&pose, extras.shear, self.parts, rescales),
        }
    }

    #[inline(never)]
    fn place(&self, entity: &Entity, spatial: &Spatial, pose: &Pose, rescales: bool) {
        let (placement, shear) = (Placement::Spatial(spatial.clone()), self.extras.get().shear);
        entity.takeover.place(spatial, || placement.write(pose, shear, self.parts, rescales));
    }

    /// Returns whether they gave the node a size, or `None` if its pose is not to be set.
    #[cold]
    fn take_new_extras(&self, entity: &Entity, placement: &Placement) -> Option<bool> {
        let extras = self.extras.get();
        if extras.grasp != Grasp::Free
            && let Some(world) = entity.world.upgrade().filter(|it| it.mirror().is_some())
        {
            world.shared.attachments.watch(entity.key);
        }
        if entity.is_held.get() {
            return None;
        }
        self.has_new_extras.set(false);
        let mut size = extras.scale.map(Vec3::from_array);
        if placement.is_top_level() != extras.top_level {
            size = size.or(Some(placement.size()));
            placement.set_top_level(extras.top_level);
            entity.is_alive().then_some(())?;
        }
        match size {
            Some(size) => self.size.set(size),
            None => self.follow_size(placement.size()),
        }
        Some(size.is_some())
    }

    /// A node's scale is derived from its basis, so setting it again and again would let it drift.
    #[inline(always)]
    fn follow_size(&self, size: Vec3) {
        let wide = Vec3A::from(size);
        if !wide.abs_diff_eq(self.size.get().into(), 1e-5 * wide.max_element()) {
            self.size.set(size);
        }
    }
}
