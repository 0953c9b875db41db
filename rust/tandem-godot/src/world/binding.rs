//! Ties the fields of a layout to the properties of one node, to read them and to set them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use glam::{Affine3A, Vec3};
use godot::prelude::*;
use smallvec::SmallVec;
use tandem_core::state::{Layout, Pose, Range, Source, Value};

use super::Entity;
use super::describe::{Settings, property_name, sendable_value};
use super::property::Property;
use super::spatial::{Spatial, affine_3d, transform_3d};
use crate::direct::Direct;
use crate::value::{self, EncodeError, Numbers};

pub type Lanes = SmallVec<[i32; 10]>;

/// A property that travels as lanes.
pub struct LaneSlot {
    pub property: Property,
    /// Its place among the layout's lane fields, and among the lanes.
    pub field: usize,
    pub lanes: std::ops::Range<usize>,
    /// A value of its type.
    pub like: Numbers,
    pub interpolated: bool,
    /// A velocity, which a frozen rigid body must not be given.
    pub is_motion: bool,
}

/// A property that travels as a value.
pub struct ValueSlot {
    pub property: Property,
    /// Its place among the layout's values.
    pub index: usize,
    pub interpolated: bool,
    /// Set for one that is owner-only and quantised.
    range: Option<Box<Range>>,
    /// As last captured.
    pub bytes: RefCell<Value>,
}

/// Which parts of the pose are set here.
#[derive(Clone, Copy, Default)]
pub struct Parts {
    pub position: bool,
    pub rotation: bool,
    pub scale: bool,
}

/// What every update reads comes first, to share a cache line.
#[repr(C)]
pub struct Binding {
    pub layout: Rc<Layout>,
    pub parts: Parts,
    /// The node's own scale, where that is not replicated.
    scale: Cell<Vec3>,
    pub lane_slots: Vec<LaneSlot>,
    pub value_slots: Vec<ValueSlot>,
    /// As last drawn.
    pub pose: Cell<Option<Pose>>,
    /// As last captured, or last set.
    pub lanes: RefCell<Lanes>,
    /// The local transform that `lanes` were last captured from.
    transform: Cell<Affine3A>,
    /// The next capture or frame counts every lane as changed.
    pub is_stale: Cell<bool>,
}

/// What a capture found.
pub enum Change<'a> {
    Lanes(&'a [i32]),
    /// A quantised property; the lanes follow. With its value before.
    Quantized(&'a LaneSlot, &'a [i32]),
    /// With its bytes before and now.
    Value(&'a ValueSlot, &'a [u8], &'a [u8]),
    Unsendable(&'a ValueSlot, EncodeError),
    NotFinite,
}

impl Binding {
    /// Fields that this node cannot or may not take are left unbound, and each is said in a sentence.
    pub fn new(layout: Rc<Layout>, settings: &Settings, node: &Gd<Node>) -> (Self, Vec<String>) {
        let mut problems = Vec::new();
        let mut resolve = |source: &Source| {
            let name = property_name(source, node)?;
            let found = if settings.allows(source) {
                Property::resolve(node, name)
            } else {
                Err("this side does not list it".into())
            };
            let found = found.inspect_err(|why| {
                problems.push(format!(
                    "the server replicates \"{name}\", but {why}. Use the same scene on both sides."
                ))
            });
            Some((found.ok()?, settings.interpolated.iter().any(|listed| listed == name)))
        };
        let (mut lane_slots, mut value_slots) = (Vec::new(), Vec::new());
        for (index, (field, lanes)) in layout.lane_ranges().enumerate() {
            if let Some((property, interpolated)) = resolve(&field.source)
                && let Some(like) = property
                    .get()
                    .as_ref()
                    .and_then(Numbers::of)
                    .filter(|like| like.len() == lanes.len())
            {
                let is_motion = !matches!(field.source, Source::Property(_));
                lane_slots.push(LaneSlot {
                    property,
                    field: index,
                    lanes,
                    like,
                    interpolated,
                    is_motion,
                });
            }
        }
        for (index, field) in layout.values.iter().enumerate() {
            if let Some((property, interpolated)) = resolve(&field.source) {
                let range = property_name(&field.source, node)
                    .and_then(|name| settings.range(name)?.ok())
                    .map(Box::new);
                value_slots.push(ValueSlot {
                    property,
                    index,
                    interpolated,
                    range,
                    bytes: RefCell::default(),
                });
            }
        }
        let sources = || {
            layout
                .lane_fields
                .iter()
                .map(|field| &field.source)
                .chain(layout.values.iter().map(|field| &field.source))
        };
        for name in &settings.properties {
            if !sources().any(|source| matches!(source, Source::Property(sent) if sent == name))
                && sendable_value(node, name).is_ok_and(|value| !value.is_nil())
            {
                problems.push(format!("this side lists \"{name}\", but the server does not replicate it. Use the same scene on both sides."));
            }
        }
        let has =
            |source: Source| settings.allows(&source) && sources().any(|sent| *sent == source);
        let parts = Parts {
            position: has(Source::Position),
            rotation: has(Source::Rotation),
            scale: has(Source::Scale),
        };
        let lanes = RefCell::new(smallvec::smallvec![0; layout.lane_count()]);
        (
            Self {
                layout,
                parts,
                lanes,
                transform: Cell::new(Affine3A::NAN),
                is_stale: Cell::new(false),
                scale: Cell::new(Vec3::ONE),
                pose: Cell::new(None),
                lane_slots,
                value_slots,
            },
            problems,
        )
    }

    /// What was last captured or drawn no longer says what the node, or the core, has.
    pub fn forget(&self) {
        self.transform.set(Affine3A::NAN);
        self.pose.take();
        self.is_stale.set(true);
    }

    pub fn has_pose(&self) -> bool {
        self.parts.position || self.parts.scale
    }

    /// The name that scripts know a slot by.
    pub fn name_of(source: &Source) -> Option<&str> {
        if let Source::Property(name) = source { Some(name) } else { None }
    }

    /// Reads the node and reports what differs from the last capture. Getters and `change` may run
    /// scripts, so it stops once `alive` is false. Without `lanes`, it reads only values.
    #[inline]
    pub fn capture(
        &self,
        spatial: Option<&Spatial>,
        lanes: bool,
        scratch: &mut Vec<u8>,
        alive: impl Fn() -> bool,
        mut change: impl FnMut(Change),
    ) {
        if lanes {
            self.capture_lanes(spatial, &alive, &mut change);
        }
        for slot in self.value_slots.iter().take_while(|_| alive()) {
            let Some(mut value) = slot.property.get() else {
                continue;
            };
            if let Some((range, numbers)) =
                slot.range.as_ref().and_then(|range| Some((range, Numbers::of(&value)?)))
            {
                value = numbers.map(|_, number| range.restore(range.quantize(number))).to_variant();
            }
            match value::encode(&value, scratch) {
                Ok(()) if slot.bytes.borrow()[..] == scratch[..] => {}
                Ok(()) => {
                    let old = slot.bytes.replace(scratch[..].into());
                    change(Change::Value(slot, &old, scratch));
                }
                Err(error) => change(Change::Unsendable(slot, error)),
            }
        }
    }

    #[inline]
    fn capture_lanes(
        &self,
        spatial: Option<&Spatial>,
        alive: &impl Fn() -> bool,
        change: &mut impl FnMut(Change),
    ) {
        let moved = spatial.filter(|_| self.has_pose()).map(|spatial| (spatial, spatial.local()));
        let moved = moved.filter(|(_, local)| self.transform.replace(*local) != *local);
        if moved.is_none() && self.lane_slots.is_empty() {
            return;
        }
        let mut lanes = Lanes::from_slice(&self.lanes.borrow());
        match moved.map(|(spatial, local)| spatial.pose(&local)) {
            Some(pose) if pose.is_finite() => {
                self.layout
                    .lane_ranges()
                    .for_each(|(field, range)| field.write_pose(&pose, &mut lanes[range]));
            }
            Some(_) => change(Change::NotFinite),
            None => {}
        }
        for slot in self.lane_slots.iter().take_while(|_| alive()) {
            let (coding, own) =
                (self.layout.lane_fields[slot.field].coding, &mut lanes[slot.lanes.clone()]);
            let old = Lanes::from_slice(own);
            if let Some(numbers) = slot.property.get().as_ref().and_then(Numbers::of) {
                own.iter_mut()
                    .zip(numbers.as_slice())
                    .for_each(|(lane, &number)| *lane = coding.quantize(number));
            }
            if old[..] != *own && !slot.is_motion {
                change(Change::Quantized(slot, &old));
            }
        }
        if self.is_stale.take() || *self.lanes.borrow() != lanes {
            self.lanes.borrow_mut().copy_from_slice(&lanes);
            change(Change::Lanes(&lanes));
        }
    }

    /// A slot's value, from its own lanes.
    pub fn numbers(&self, slot: &LaneSlot, own: &[i32]) -> Numbers {
        let coding = self.layout.lane_fields[slot.field].coding;
        slot.like.map(|index, _| coding.restore(own[index]))
    }

    /// Sets the replicated parts of the pose, and leaves the rest as the node has them.
    #[inline]
    pub fn set_pose(&self, entity: &Entity, mut pose: Pose) {
        let Some(spatial) =
            entity.spatial.as_ref().filter(|_| self.has_pose() && entity.is_alive())
        else {
            return;
        };
        match (spatial, self.parts.position && self.parts.rotation) {
            (Spatial::Solid(node), true) => {
                let (direct, node) = (Direct::calls(), node.obj_sys());
                if !self.parts.scale {
                    // SAFETY: it is a live `Node3D`.
                    pose.scale = self.steady_scale(Pose::scale_of(&affine_3d(unsafe {
                        direct.transform(node)
                    })));
                }
                // SAFETY: the same.
                unsafe { direct.set_transform(node, &transform_3d(&pose.to_affine())) };
            }
            (Spatial::Flat(_), true) => {
                if !self.parts.scale {
                    pose.scale = self.steady_scale(spatial.scale());
                }
                spatial.clone().set_pose(&pose);
            }
            (_, false) => {
                self.parts.scale.then(|| spatial.clone().set_scale(pose.scale));
                (self.parts.position && spatial.is_valid())
                    .then(|| spatial.clone().set_position(pose.position));
            }
        }
    }

    /// A node's scale is derived from its basis, so setting it again and again would let it drift.
    fn steady_scale(&self, scale: Vec3) -> Vec3 {
        if !scale.abs_diff_eq(self.scale.get(), 1e-5 * scale.abs().max_element()) {
            self.scale.set(scale);
        }
        self.scale.get()
    }
}
