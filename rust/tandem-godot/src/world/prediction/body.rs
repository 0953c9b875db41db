//! Reads and restores a node's motion, with the private state of a character body.
//!
//! `CharacterBody2D` and `CharacterBody3D` have the same members, so they are called by name.

use glam::{Affine3A, Vec3};
use godot::classes::{PhysicsServer2D, PhysicsServer3D};
use godot::prelude::*;
use tandem_core::prediction::{Contacts, Motion};
use tandem_core::state::Pose;

use super::rigid::Collider;
use crate::engine::spatial::{Spatial, from_2d, from_3d, to_2d, to_3d, vector_of, vector_variant};
use crate::world::state::describe::is_animatable;

/// In pixels, a length too small to see.
pub const FLAT_UNIT: f32 = 1.0 / 32.0;

/// In units: how far a rigid body may have moved on, in the step since a character touched it.
const BODY_STEP: f32 = 250.0;

/// A length too small to see.
pub fn unit_of(spatial: &Spatial) -> f32 {
    if spatial.is_flat() { FLAT_UNIT } else { 0.001 }
}

pub struct Body {
    pub spatial: Spatial,
    pub is_character: bool,
}

/// The moving platform that a body last stood on.
#[derive(Clone, Copy)]
pub struct Ground {
    pub platform: InstanceId,
    /// In the body's parent, without scale.
    pub transform: Affine3A,
}

fn is_movable(body: &Gd<Node>) -> bool {
    let is_static = body.is_class("StaticBody3D") || body.is_class("StaticBody2D");
    (body.is_class("PhysicsBody3D") || body.is_class("PhysicsBody2D"))
        && (is_animatable(body) || !is_static)
}

impl Ground {
    fn node(&self) -> Option<Gd<Node>> {
        Gd::<Node>::try_from_instance_id(self.platform).ok().filter(|node| node.is_inside_tree())
    }

    /// Where the platform is now.
    pub fn now(&self, body: Option<&Body>) -> Option<Affine3A> {
        let node = self.node()?;
        let global = match is_animatable(&node) {
            true => Collider::of(&node)?.global(),
            false => Spatial::of(&node)?.global(),
        };
        Some(body?.as_ground(&global)).filter(Affine3A::is_finite)
    }

    /// Where a point on the platform is once that has got to `transform`.
    pub fn carry_to(&self, transform: &Affine3A, point: Vec3) -> Vec3 {
        let moved = (*transform * self.transform.inverse()).transform_point3(point);
        if *transform == self.transform || !moved.is_finite() { point } else { moved }
    }
}

impl Body {
    pub fn of(node: &Gd<Node>) -> Option<Self> {
        Some(Self {
            spatial: Spatial::of(node)?,
            is_character: node.is_class("CharacterBody3D") || node.is_class("CharacterBody2D"),
        })
    }

    pub fn unit(&self) -> f32 {
        unit_of(&self.spatial)
    }

    /// A platform's transform in the world, as [`Ground`] has it.
    pub fn as_ground(&self, global: &Affine3A) -> Affine3A {
        let relative = self.spatial.frame().inverse() * *global;
        Pose { scale: Vec3::ONE, ..Pose::from_affine(&relative) }.to_affine()
    }

    pub fn is_on_floor(&self) -> bool {
        self.ask("is_on_floor").booleanize()
    }

    /// Zero unless it is a character.
    pub fn velocity(&self) -> Vec3 {
        if self.is_character { self.vector("get_velocity") } else { Vec3::ZERO }
    }

    fn ask(&self, method: &str) -> Variant {
        self.spatial.node().call(method, &[])
    }

    fn vector(&self, method: &str) -> Vec3 {
        vector_of(&self.ask(method)).unwrap_or_default()
    }

    fn set_velocity(&self, velocity: Vec3) {
        self.spatial.node().set("velocity", &vector_variant(velocity, self.spatial.is_flat()));
    }

    pub fn shift(&self, offset: Vec3) {
        if offset != Vec3::ZERO && self.spatial.is_valid() {
            self.spatial.clone().set_position(self.spatial.position() + offset);
        }
    }

    fn contacts(&self) -> Contacts {
        let (floor, ceiling) = (self.is_on_floor(), self.ask("is_on_ceiling").booleanize());
        let wall = self.ask("is_on_wall").booleanize().then(|| self.vector("get_wall_normal"));
        Contacts {
            floor,
            ceiling,
            wall,
            leans: floor && wall.is_some() && self.has_wall_as_platform(),
        }
    }

    /// The engine takes the last body that it hit for the platform, even a crate that is being pushed.
    fn has_wall_as_platform(&self) -> bool {
        let velocity = self.vector("get_platform_velocity");
        let last = self.ask("get_last_slide_collision").try_to::<Gd<Object>>();
        let (Ok(mut last), true) = (last, velocity != Vec3::ZERO) else {
            return false;
        };
        let steepest = self.ask("get_floor_max_angle").try_to::<f32>().unwrap_or_default();
        let mut of_last = |method| vector_of(&last.call(method, &[])).unwrap_or_default();
        // The platform's may be that of another point on the same body.
        of_last("get_collider_velocity").distance(velocity) < 0.1 * velocity.length()
            && of_last("get_normal").dot(self.vector("get_up_direction")) < steepest.cos()
    }

    pub fn read(&self, motion: &mut Motion) {
        (motion.position, motion.angles) = (self.spatial.position(), self.spatial.angles());
        let basis = self.spatial.local().matrix3;
        (motion.scale, motion.basis) =
            (self.spatial.scale(), [basis.x_axis, basis.y_axis, basis.z_axis].map(Vec3::from));
        if self.is_character {
            (motion.velocity, motion.contacts) = (self.vector("get_velocity"), self.contacts());
        }
    }

    /// A platform stays the ground through a jump, until the body lands on something else.
    pub fn find_ground(&self, on_floor: bool, previous: Option<Ground>) -> Option<Ground> {
        let mut platform = previous.map(|ground| ground.platform);
        if on_floor && (previous.is_some() || self.vector("get_platform_velocity") != Vec3::ZERO) {
            let probe = vector_variant(
                self.vector("get_up_direction") * -50.0 * self.unit(),
                self.spatial.is_flat(),
            );
            let margin = self.ask("get_safe_margin");
            let collision = self
                .spatial
                .node()
                .call("move_and_collide", &[probe, true.to_variant(), margin, true.to_variant()]);
            if let Some(collider) = collision
                .try_to::<Gd<Object>>()
                .ok()
                .and_then(|mut found| found.call("get_collider", &[]).try_to::<Gd<Node>>().ok())
            {
                platform = is_movable(&collider).then(|| collider.instance_id());
            }
        }
        let ground = Ground { platform: platform?, transform: Affine3A::IDENTITY };
        Some(Ground { transform: ground.now(Some(self))?, ..ground })
    }

    /// How far, in the parent, the next `move_and_slide` will carry the body along with `ground`.
    pub fn carry(&self, ground: &Ground, position: Vec3) -> Vec3 {
        let (Some(mut platform), true) = (ground.node(), self.is_on_floor()) else {
            return Vec3::ZERO;
        };
        let frame = self.spatial.frame();
        let (rid, point) = (
            platform.call("get_rid", &[]).try_to().unwrap_or(Rid::Invalid),
            frame.transform_point3(position),
        );
        let velocity =
            if self.spatial.is_flat() {
                let state = PhysicsServer2D::singleton().body_get_direct_state(rid);
                state.map(|state| {
                    from_2d(state.get_velocity_at_local_position(
                        to_2d(point) - state.get_transform().origin,
                    ))
                })
            } else {
                let state = PhysicsServer3D::singleton().body_get_direct_state(rid);
                state.map(|state| {
                    from_3d(state.get_velocity_at_local_position(
                        to_3d(point) - state.get_transform().origin,
                    ))
                })
            };
        // A conveyor belt carries without moving, in every tick alike.
        let belt = vector_of(&platform.get("constant_linear_velocity")).unwrap_or_default();
        let delta = platform.get_physics_process_delta_time() as f32;
        frame
            .inverse()
            .transform_vector3(velocity.map_or(Vec3::ZERO, |velocity| velocity - belt) * delta)
    }

    pub fn restore(&self, motion: &Motion, ground: Option<Ground>) {
        if self.is_character {
            self.restore_transform(motion);
            // The contacts are found on the platform where it is now.
            let moved = ground
                .and_then(|ground| Some(ground.now(Some(self))? * ground.transform.inverse()));
            self.restore_contacts(
                moved.map_or(motion.position, |moved| moved.transform_point3(motion.position)),
                motion.contacts,
            );
            self.set_velocity(motion.velocity);
        }
        self.restore_transform(motion);
    }

    fn restore_transform(&self, motion: &Motion) {
        let (mut spatial, [x, y, z]) = (self.spatial.clone(), motion.basis.map(Into::into));
        spatial.set_local(&Affine3A::from_cols(x, y, z, motion.position.into()));
        // If the basis does not give these back, it was derived from them.
        if (spatial.angles(), spatial.scale()) != (motion.angles, motion.scale) {
            spatial.set_angles(motion.angles);
            spatial.set_scale(motion.scale);
        }
    }

    /// The engine has no setters for these, so make it find them: first none, by a move that can
    /// hit nothing, and then those that are wanted, by a short move against them.
    fn restore_contacts(&self, position: Vec3, wanted: Contacts) {
        let (mut node, mut spatial) = (self.spatial.node(), self.spatial.clone());
        let (mask, up) = (node.get("collision_mask"), self.vector("get_up_direction"));
        node.set("collision_mask", &0.to_variant());
        self.set_velocity(Vec3::ZERO);
        self.ask("move_and_slide");
        node.set("collision_mask", &mask);

        // Clear of the floor, which would otherwise become the platform.
        let lifted = position + if wanted.leans { up * 20.0 * self.unit() } else { Vec3::ZERO };
        let toward = if wanted.ceiling { up } else { Vec3::ZERO } - wanted.wall.unwrap_or_default();
        if toward != Vec3::ZERO {
            let reach = 4.0 * self.ask("get_safe_margin").try_to::<f32>().unwrap_or_default()
                + if wanted.leans { BODY_STEP } else { 4.0 } * self.unit();
            spatial.set_position(lifted);
            self.set_velocity(
                toward * reach / (node.get_physics_process_delta_time() as f32).max(1e-4),
            );
            self.ask("move_and_slide");
        }
        let take_wall_for_floor = || {
            if let Some(wall) = wanted.wall.filter(|wall| wall.is_normalized()) {
                let [wall, up] = [wall, up].map(|it| vector_variant(it, self.spatial.is_flat()));
                self.spatial.node().set("up_direction", &wall);
                self.snap(lifted);
                self.spatial.node().set("up_direction", &up);
            }
        };
        if wanted.leans {
            take_wall_for_floor();
        }
        // The engine also leaves a body on the floor that a steep wall has lifted off it.
        if wanted.floor && !self.snap(position) {
            take_wall_for_floor();
        }
    }

    /// Looks for a floor below `position`, unless it has one. Returns whether it then has.
    fn snap(&self, position: Vec3) -> bool {
        let mut node = self.spatial.node();
        self.spatial.clone().set_position(position);
        // A body may have snapping turned off and still stand.
        let snap = node.get("floor_snap_length");
        let length = snap.try_to::<f32>().unwrap_or_default().max(BODY_STEP * self.unit());
        node.set("floor_snap_length", &length.to_variant());
        self.ask("apply_floor_snap");
        node.set("floor_snap_length", &snap);
        self.is_on_floor()
    }
}
