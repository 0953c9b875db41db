//! Reads and restores a rigid body, and puts any other body in place without a step.

use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::prediction::{Handling, Precision, Rigid};
use tandem_core::state::Pose;

use super::body::FLAT_UNIT;
use super::server_body::{KINEMATIC, STATIC, ServerBody, State};
use crate::engine::spatial::{
    Spatial, affine_2d, affine_3d, transform_2d, transform_3d, vector_of, vector_variant,
};
use crate::engine::stepping::Dimension;
use crate::world::state::describe::is_rigid;

/// A physics body, as its node and its server have it.
#[derive(Clone)]
pub struct Collider {
    spatial: Spatial,
    server: ServerBody,
}

/// Gives the server the node's transform now, and not at the end of the frame.
pub fn flush_transform(spatial: &Spatial) {
    match spatial.clone() {
        Spatial::Flat(mut node) => {
            node.force_update_transform();
            // Until it is read, a further move is not noticed.
            node.get_global_transform();
        }
        Spatial::Solid(mut node) => node.force_update_transform(),
    }
}

impl Collider {
    pub fn of(node: &Gd<Node>) -> Option<Self> {
        if !node.is_class("PhysicsBody3D") && !node.is_class("PhysicsBody2D") {
            return None;
        }
        let rid = node.clone().call("get_rid", &[]).try_to().ok()?;
        let spatial = Spatial::of(node)?;
        let server = ServerBody { dimension: Dimension::of(spatial.is_flat()), rid };
        Some(Self { spatial, server })
    }

    /// Where it is in the world, which its node may have left already.
    pub fn global(&self) -> Affine3A {
        let transform = self.server.get(State::Transform);
        match transform.try_to() {
            Ok(flat) => affine_2d(flat),
            Err(_) => affine_3d(transform.try_to().unwrap_or_default()),
        }
    }

    /// Puts the body where its node is. A kinematic one would otherwise get there only in the next
    /// step, and at a speed that throws aside all on its way.
    pub fn teleport(&self) {
        flush_transform(&self.spatial);
        let global = self.spatial.global();
        let transform = match self.spatial.is_flat() {
            true => transform_2d(&global).to_variant(),
            false => transform_3d(&global).to_variant(),
        };
        if self.server.mode() == KINEMATIC {
            self.server.set_mode(STATIC);
            self.server.set(State::Transform, &transform);
            self.server.set_mode(KINEMATIC);
        }
        // Godot Physics takes the first move of a body that has just become kinematic for a jump.
        self.server.set(State::Transform, &transform);
    }
}

#[derive(Clone)]
pub struct RigidBody {
    body: Collider,
    pub is_vehicle: bool,
}

fn spin_of(value: &Variant) -> Vec3 {
    value.try_to::<f32>().map(|spin| Vec3::Z * spin).ok().or(vector_of(value)).unwrap_or_default()
}

impl RigidBody {
    pub fn of(node: &Gd<Node>) -> Option<Self> {
        if !is_rigid(node) {
            return None;
        }
        Some(Self { body: Collider::of(node)?, is_vehicle: node.is_class("VehicleBody3D") })
    }

    pub fn spatial(&self) -> &Spatial {
        &self.body.spatial
    }

    fn is_flat(&self) -> bool {
        self.spatial().is_flat()
    }

    /// For those who do not own it.
    pub fn precision(&self) -> Precision {
        if self.is_flat() { Precision::Pixels } else { Precision::Metres }
    }

    fn variants(&self, [velocity, spin]: [Vec3; 2]) -> [Variant; 2] {
        let flat = self.is_flat();
        let spin = if flat { spin.z.to_variant() } else { vector_variant(spin, false) };
        [vector_variant(velocity, flat), spin]
    }

    pub fn is_frozen(&self) -> bool {
        self.body.server.mode() <= KINEMATIC
    }

    /// As its server has it. The node hears of a change only after a step.
    pub fn is_asleep(&self) -> bool {
        self.body.server.is_asleep()
    }

    pub fn read(&self) -> Rigid {
        let pose = self.spatial().pose(&self.spatial().local());
        let is_frozen = self.is_frozen();
        let mut rigid = Rigid {
            position: pose.position,
            rotation: pose.rotation,
            is_frozen,
            is_asleep: !is_frozen && self.is_asleep(),
            ..Rigid::default()
        };
        if is_frozen || rigid.is_asleep {
            return rigid;
        }
        rigid.velocity = vector_of(&self.body.server.get(State::Velocity)).unwrap_or_default();
        rigid.spin = spin_of(&self.body.server.get(State::Spin));
        if self.is_vehicle {
            let node = self.spatial().node();
            let shown =
                ["linear_velocity", "angular_velocity"].map(|name| spin_of(&node.get(name)));
            rigid.shown = Some(shown).filter(|shown| *shown != [rigid.velocity, rigid.spin]);
        }
        rigid
    }

    fn set_velocities(&self, velocities: [Vec3; 2]) {
        let (mut node, [velocity, spin]) = (self.spatial().node(), self.variants(velocities));
        node.set("linear_velocity", &velocity);
        node.set("angular_velocity", &spin);
    }

    /// Before it is frozen: Godot Physics would keep the last velocity that was set, as a conveyor's.
    pub fn stop(&self) {
        self.set_velocities([Vec3::ZERO; 2]);
    }

    /// Puts it to sleep, and does not tell its node.
    pub fn lull(&self) {
        self.body.server.set(State::Sleeping, &true.to_variant());
    }

    /// Puts it to sleep where its node is.
    pub fn settle(&self) {
        self.body.teleport();
        self.stop();
        self.spatial().node().set("sleeping", &true.to_variant());
    }

    pub fn restore(&self, rigid: &Rigid) {
        let (mut node, mut spatial, now) =
            (self.spatial().node(), self.spatial().clone(), self.read());
        let is_still = |rigid: &Rigid| rigid.is_asleep || rigid.is_frozen;
        // Setting anything would wake it, and all that it touches.
        if is_still(rigid) && is_still(&now) && now.mismatch(rigid, self.unit(), 0.25).is_none() {
            return;
        }
        if rigid.is_frozen != now.is_frozen {
            self.stop();
            node.set("freeze", &rigid.is_frozen.to_variant());
        }
        let pose =
            Pose { position: rigid.position, rotation: rigid.rotation, scale: spatial.scale() };
        if self.is_flat() {
            spatial.set_position(pose.position);
            spatial.set_angles(Vec3::Z * pose.angle());
        } else {
            spatial.set_local(&pose.to_affine());
        }
        self.body.teleport();
        if rigid.is_frozen {
            return;
        }
        self.set_velocities(rigid.shown.unwrap_or([rigid.velocity, rigid.spin]));
        if rigid.shown.is_some() {
            let [velocity, spin] = self.variants([rigid.velocity, rigid.spin]);
            self.body.server.set(State::Velocity, &velocity);
            self.body.server.set(State::Spin, &spin);
        }
        if rigid.is_asleep || now.is_asleep {
            node.set("sleeping", &rigid.is_asleep.to_variant());
        }
    }

    fn unit(&self) -> f32 {
        if self.is_flat() { FLAT_UNIT } else { 0.001 }
    }

    /// Gravity is in the parent.
    pub fn handling(&self) -> Handling {
        let gravity = self.spatial().node().call("get_gravity", &[]);
        let gravity = vector_of(&gravity).unwrap_or_default();
        let gravity = self.spatial().frame().inverse().transform_vector3(gravity);
        let gravity = if gravity.is_finite() { gravity } else { Vec3::ZERO };
        Handling { gravity, is_vehicle: self.is_vehicle, unit: self.unit() }
    }

    /// The share of a straight move from `start` that meets nothing. It leaves the body at `start`.
    pub fn free_share(&self, start: &Rigid, motion: Vec3) -> f32 {
        // A body rests slightly inside the ground, which would stop any move along it.
        let lift = -self.handling().gravity.normalize_or_zero() * 50.0 * self.unit();
        self.restore(&Rigid { position: start.position + lift, ..*start });
        let motion = self.spatial().frame().transform_vector3(motion);
        let arguments = [vector_variant(motion, self.is_flat()), true.to_variant()];
        let collision = self.spatial().node().call("move_and_collide", &arguments);
        let travel = collision.try_to::<Gd<Object>>().map(|mut it| it.call("get_travel", &[]));
        let travel = travel.ok().as_ref().and_then(vector_of).unwrap_or(motion);
        (travel.dot(motion) / motion.length_squared().max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
    }

    /// Takes back the forces that replayed ticks have applied with no step to use them up.
    ///
    /// No server has a call for that. But each sums them in floating point, where adding a huge force
    /// and taking it away again leaves exactly nothing.
    pub fn drop_forces(&self) {
        const HUGE: f32 = (1u128 << 100) as f32;
        let (mut node, state) = (self.spatial().node(), self.read());
        if state.is_frozen {
            return;
        }
        for amount in [HUGE, -HUGE] {
            let [force, torque] = self.variants([Vec3::splat(amount); 2]);
            node.call("apply_central_force", &[force]);
            node.call("apply_torque", &[torque]);
        }
        // Those of its own callback were for the next step, and have gone with the rest.
        if !state.is_asleep && node.has_method("_integrate_forces") {
            let direct = self.body.server.direct_state();
            node.try_call("_integrate_forces", &[direct]).ok();
        }
        if node.is_instance_valid() && node.is_inside_tree() {
            self.restore(&state);
        }
    }
}
