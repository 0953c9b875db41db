//! Hides corrections, and the steps between ticks, by offsetting what is drawn and never the collider.

use std::cell::{Cell, RefCell};

use glam::{Affine3A, Quat, Vec3};
use godot::prelude::*;
use tandem_core::state::Pose;

use crate::engine::spatial::Spatial;
use crate::world::nodes::replica_of;

/// How long a correction takes to fade.
const CORRECTION_SECONDS: f32 = 0.1;
/// How long an object takes to get from the past, where others are drawn, to the predicted present.
const HANDOVER_SECONDS: f32 = 0.5;

/// From where a body is to where it is drawn, in the world.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Offset {
    shift: Vec3,
    /// A rotation vector, about the body's origin.
    turn: Vec3,
}

impl Offset {
    /// Between two transforms in the world.
    pub fn between(body: &Affine3A, drawn: &Affine3A) -> Self {
        let shift = (drawn.translation - body.translation).into();
        if body.matrix3 == drawn.matrix3 {
            return Self { shift, turn: Vec3::ZERO };
        }
        let Pose { rotation, scale, .. } = Pose::from_affine(&(*drawn * body.inverse()));
        let turn = if rotation.w < 0.0 { -rotation } else { rotation }.to_scaled_axis();
        // A flip is no turn.
        Self { shift, turn: if scale.min_element() > 0.0 { turn } else { Vec3::ZERO } }
    }

    fn times(self, factor: f32) -> Self {
        // Each further correction starts the fade anew, and a turn would shrink until it has no axis.
        let turn = self.turn * factor;
        Self {
            shift: self.shift * factor,
            turn: if turn.length() < 1e-7 { Vec3::ZERO } else { turn },
        }
    }

    fn and(self, other: Self) -> Self {
        Self { shift: self.shift + other.shift, turn: self.turn + other.turn }
    }

    /// `origin` is the body's.
    fn as_transform(self, origin: Vec3) -> Affine3A {
        let turn = Quat::from_scaled_axis(self.turn);
        Affine3A::from_rotation_translation(turn, origin + self.shift - turn * origin)
    }

    pub fn apply(self, body: &Affine3A) -> Affine3A {
        self.as_transform(body.translation.into()) * *body
    }
}

/// An offset, and the seconds left to close it.
#[derive(Default)]
struct Fade(Cell<(Offset, f32)>);

impl Fade {
    fn offset(&self) -> Offset {
        self.0.get().0
    }

    fn add(&self, offset: Offset, seconds: f32) {
        self.0.set((self.offset().and(offset), seconds));
    }

    fn advance(&self, seconds: f32) {
        let (offset, left) = self.0.take();
        if seconds < left {
            self.0.set((offset.times(1.0 - seconds / left), left - seconds));
        }
    }
}

/// A visual's own position or angles, and those that it was given.
type Change = [Vec3; 2];

#[derive(Default)]
pub struct Smoothing {
    correction: Fade,
    handover: Fade,
    /// Without a list of visuals, all in the node that may be seen is smoothed.
    pub finds_visuals: Cell<bool>,
    /// In its parent: where the body was a physics step ago, and for a rigid body where it is.
    previous: Cell<Option<Affine3A>>,
    latest: Cell<Option<Affine3A>>,
    applied: RefCell<Vec<(Spatial, Change, Option<Change>)>>,
    /// Visuals that a script turns between ticks, such as a camera. They keep their own rotation.
    steered: RefCell<Vec<InstanceId>>,
}

impl Smoothing {
    /// Before the ticks of a physics step. The engine has already moved a rigid body.
    pub fn begin_step(&self, body: Option<&Spatial>, is_rigid: bool) {
        let now = body.map(Spatial::local);
        self.previous.set(if is_rigid { self.latest.replace(now) } else { now });
    }

    /// A correction has moved the body from `before`, which is in the world.
    pub fn absorb(&self, body: &Spatial, before: &Affine3A) {
        let now = body.global();
        self.correction.add(Offset::between(&now, before), CORRECTION_SECONDS);
        let moved = |latest: Affine3A| {
            let frame = body.frame();
            frame.inverse() * Offset::between(before, &now).apply(&(frame * latest))
        };
        self.latest.set(self.latest.get().map(moved).filter(Affine3A::is_finite));
    }

    /// The body has entered or left the prediction, and was last `drawn` there, in the world.
    pub fn hand_over(&self, body: &Spatial, drawn: &Affine3A) {
        self.skip();
        self.handover.add(Offset::between(&body.global(), drawn), HANDOVER_SECONDS);
    }

    pub fn end_fades(&self) {
        self.correction.0.take();
        self.handover.0.take();
    }

    pub fn skip(&self) {
        self.end_fades();
        self.previous.take();
        self.latest.take();
    }

    pub fn is_handing_over(&self) -> bool {
        self.handover.0.get().1 > 0.0
    }

    /// With the share of a tick that has passed, unless the engine interpolates the node.
    fn offset(&self, body: &Spatial, fraction: Option<f32>) -> Offset {
        let faded = self.correction.offset().and(self.handover.offset());
        let Some((fraction, previous)) = fraction.zip(self.previous.get()) else {
            return faded;
        };
        let now = body.local();
        if now == previous {
            return faded;
        }
        let frame = body.frame();
        faded.and(Offset::between(&(frame * now), &(frame * previous)).times(1.0 - fraction))
    }

    /// Where in the world a frame at `fraction` of a tick shows the body.
    pub fn drawn(&self, body: &Spatial, fraction: f32) -> Affine3A {
        self.offset(body, Some(fraction)).apply(&body.global())
    }

    pub fn remove_offsets(&self) {
        for (mut spatial, [own, given], angles) in self.applied.take() {
            if !spatial.is_valid() {
                continue;
            }
            // A script may have moved it meanwhile.
            let position = spatial.position();
            spatial.set_position(Vec3::select(position.cmpeq(given), own, position));
            let Some([own, given]) = angles else {
                continue;
            };
            let angles = spatial.angles();
            if angles != given {
                self.steered.borrow_mut().push(spatial.node().instance_id());
            }
            // Turning it about one axis changes the other angles a little.
            let is_kept = (angles - given).abs().cmple(0.25 * (given - own).abs());
            spatial.set_angles(Vec3::select(is_kept, own, angles));
        }
    }

    /// `fraction` is as for [`Smoothing::offset`].
    pub fn show(
        &self,
        body: &Spatial,
        fraction: Option<f32>,
        visuals: impl FnOnce() -> Vec<Spatial>,
    ) {
        self.remove_offsets();
        let seconds = match fraction {
            Some(_) => body.node().get_process_delta_time(),
            None => body.node().get_physics_process_delta_time(),
        };
        self.correction.advance(seconds as f32);
        self.handover.advance(seconds as f32);
        let offset = self.offset(body, fraction);
        if offset == Offset::default() {
            return;
        }
        let mut visuals = visuals();
        // One inside another moves with it.
        let nodes: Vec<_> = visuals.iter().map(Spatial::node).collect();
        visuals.retain(|it| {
            it.is_top_level() || !nodes.iter().any(|other| other.is_ancestor_of(&it.node()))
        });
        let origin = body.global().translation.into();
        for spatial in visuals {
            let keeps_rotation = offset.turn == Vec3::ZERO
                || spatial.is_top_level()
                || self.steered.borrow().contains(&spatial.node().instance_id());
            let turn = if keeps_rotation { Vec3::ZERO } else { offset.turn };
            self.offset_visual(spatial, Offset { turn, ..offset }, origin);
        }
    }

    fn offset_visual(&self, mut spatial: Spatial, offset: Offset, origin: Vec3) {
        let (frame, own) = (spatial.frame(), spatial.position());
        let inverse = frame.inverse();
        let turn = Quat::from_scaled_axis(offset.turn);
        let arm = frame.transform_point3(own) - origin;
        let given = own + inverse.transform_vector3(offset.shift + turn * arm - arm);
        if !given.is_finite() {
            return;
        }
        spatial.set_position(given);
        let mut angles = None;
        if offset.turn != Vec3::ZERO {
            let (before, sense) = (spatial.angles(), 1f32.copysign(frame.matrix3.determinant()));
            let axis = inverse.transform_vector3(offset.turn).normalize_or_zero();
            let turn = axis * offset.turn.length() * sense;
            match &mut spatial {
                Spatial::Flat(node) => node.set_rotation(before.z + turn.z),
                Spatial::Solid(node) => {
                    let Quaternion { x, y, z, w } = node.get_quaternion();
                    let turned = Quat::from_scaled_axis(turn) * Quat::from_xyzw(x, y, z, w);
                    let [x, y, z, w] = turned.normalize().to_array();
                    node.set_quaternion(Quaternion::new(x, y, z, w));
                }
            }
            angles = Some([before, spatial.angles()]);
        }
        self.applied.borrow_mut().push((spatial, [own, given], angles));
    }
}

/// The node under `parent` that an entry of `visuals` names, from `predictor` or else from `parent`.
pub fn find_visual(predictor: &Gd<Node>, parent: &Gd<Node>, path: &NodePath) -> Option<Gd<Node>> {
    let node = predictor.get_node_or_null(path).or_else(|| parent.get_node_or_null(path))?;
    parent.is_ancestor_of(&node).then_some(node)
}

/// The topmost nodes in `parent` that take no part in the physics.
pub fn find_all_visuals(parent: &Gd<Node>, found: &mut Vec<Spatial>) {
    const SHAPES: [[&str; 3]; 2] = [
        ["CollisionShape2D", "CollisionPolygon2D", "VehicleWheel3D"],
        ["CollisionShape3D", "CollisionPolygon3D", "VehicleWheel3D"],
    ];
    const PHYSICS: [[&str; 4]; 2] = [
        ["CollisionObject2D", "Joint2D", "RayCast2D", "ShapeCast2D"],
        ["CollisionObject3D", "Joint3D", "RayCast3D", "ShapeCast3D"],
    ];
    for child in parent.get_children().iter_shared() {
        let Some(spatial) = Spatial::of(&child).filter(|it| !it.is_top_level()) else {
            continue;
        };
        let is_one_of = |classes: &[&str]| classes.iter().any(|class| child.is_class(*class));
        let dimension = usize::from(!spatial.is_flat());
        if is_one_of(&SHAPES[dimension]) {
            find_all_visuals(&child, found);
        } else if !is_one_of(&PHYSICS[dimension]) && replica_of(&child).is_none() {
            found.push(spatial);
        }
    }
}
