//! A body that takes a platform's place during one tick.
//!
//! The platform's own body cannot be moved there and back: that would lose its speed, and the move
//! that it is to make in the next step.

use std::cell::{Cell, RefCell};

use glam::Vec3;
use godot::prelude::*;
use tandem_core::prediction::turn_between;
use tandem_core::state::Pose;

use super::shapes::{self, Shape};
use crate::engine::spatial::{Spatial, transform_2d, transform_3d, vector_of, vector_variant};
use crate::engine::stepping::Dimension;

/// Both servers number their states and modes alike.
const TRANSFORM: i32 = 0;
const VELOCITY: i32 = 1;
const SPIN: i32 = 2;
const STATIC: i32 = 0;
const KINEMATIC: i32 = 1;

pub struct StandIn {
    platform: Spatial,
    dimension: Dimension,
    real: Rid,
    own: Rid,
    /// It keeps the space alive. Jolt crashes on a body whose space was freed first.
    world: RefCell<Option<Gd<Resource>>>,
    shapes: RefCell<Vec<Shape>>,
    /// Of mass, which is what a body's velocity belongs to.
    center: Cell<Vec3>,
}

impl StandIn {
    pub fn new(platform: Spatial) -> Self {
        let dimension = Dimension::of(platform.is_flat());
        let rid = |value: Variant| value.try_to().unwrap_or(Rid::Invalid);
        let (real, own) =
            (rid(platform.node().call("get_rid", &[])), rid(dimension.call("body_create", &[])));
        let id = platform.node().instance_id().to_i64();
        let this = Self {
            platform,
            dimension,
            real,
            own,
            world: RefCell::default(),
            shapes: RefCell::default(),
            center: Cell::default(),
        };
        this.set("body_set_mode", STATIC);
        this.set("body_set_collision_layer", 0);
        this.set("body_set_collision_mask", 0);
        this.set("body_attach_object_instance_id", id);
        this
    }

    fn set(&self, method: &str, value: impl ToGodot) {
        self.dimension.call(method, vslice![self.own, value]);
    }

    fn set_state(&self, state: i32, value: Variant) {
        self.dimension.call("body_set_state", vslice![self.own, state, value]);
    }

    /// Takes on the platform's space and shapes.
    pub fn refresh(&self) {
        let call = |method, arguments: &[Variant]| self.dimension.call(method, arguments);
        let world = self.dimension.world_of(&self.platform.node());
        // A platform whose processing is off has left the space.
        let space = self.dimension.space_of(&self.platform.node());
        let space =
            space.filter(|it| call("body_get_space", vslice![self.real]) == it.to_variant());
        let space = space.unwrap_or(Rid::Invalid).to_variant();
        let is_new_space = call("body_get_space", vslice![self.own]) != space;
        let shapes = shapes::of(&self.platform);
        if !is_new_space && shapes == *self.shapes.borrow() {
            return;
        }
        call("body_clear_shapes", vslice![self.own]);
        for (index, shape) in (0..).zip(&shapes) {
            call(
                "body_add_shape",
                vslice![self.own, shape.rid, shape.transform, shape.is_disabled],
            );
            if let Some(margin) = shape.one_way {
                call("body_set_shape_as_one_way_collision", vslice![self.own, index, true, margin]);
            }
        }
        self.shapes.replace(shapes);
        self.set("body_set_space", space);
        self.world.replace(world);
        self.set("body_set_collision_priority", self.platform.node().get("collision_priority"));
        let state = call("body_get_direct_state", vslice![self.own]).try_to::<Gd<Object>>();
        let center = state.ok().and_then(|state| vector_of(&state.get("center_of_mass_local")));
        self.center.set(center.unwrap_or_default());
    }

    /// Hides the platform, and is at `now` as if it had come from `before` in `seconds`.
    pub fn enter(&self, before: &Pose, now: &Pose, seconds: f32) {
        let (node, is_flat) = (self.platform.node(), self.platform.is_flat());
        let center = |pose: &Pose| pose.to_affine().transform_point3(self.center.get());
        // A conveyor belt carries without moving.
        let belt = vector_of(&node.get("constant_linear_velocity")).unwrap_or_default();
        let belt_spin = node.get("constant_angular_velocity");
        let velocity = (center(now) - center(before)) / seconds + belt;
        let spin = turn_between(before.rotation, now.rotation) / seconds;
        if is_flat {
            self.set("body_set_mode", STATIC);
            self.set_state(TRANSFORM, transform_2d(&now.to_affine()).to_variant());
            // Only then does a one-way shape allow for its own motion.
            self.set("body_set_mode", KINEMATIC);
            self.set_state(SPIN, (spin.z + belt_spin.try_to().unwrap_or(0.0)).to_variant());
        } else {
            self.set_state(TRANSFORM, transform_3d(&now.to_affine()).to_variant());
            self.set_state(
                SPIN,
                vector_variant(spin + vector_of(&belt_spin).unwrap_or_default(), false),
            );
        }
        self.set_state(VELOCITY, vector_variant(velocity, is_flat));
        self.set("body_set_collision_layer", node.get("collision_layer"));
        self.dimension.call("body_set_collision_layer", vslice![self.real, 0]);
    }

    pub fn leave(&self) {
        self.set("body_set_collision_layer", 0);
        if self.platform.is_valid() {
            let layer = self.platform.node().get("collision_layer");
            self.dimension.call("body_set_collision_layer", vslice![self.real, layer]);
        }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.dimension.call("free_rid", vslice![self.own]);
    }
}
