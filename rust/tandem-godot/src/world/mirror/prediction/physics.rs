//! The physics world of this client's group, as the core steps it between replayed ticks.

use std::cell::RefCell;
use std::rc::Rc;

use godot::classes::{PhysicsServer2D, PhysicsServer3D};
use godot::prelude::*;
use tandem_core::prediction::Physics;

use super::overlaps;
use super::reconcile::Subject;
use crate::engine::spatial::Spatial;
use crate::engine::stepping::{Dimension, Space, Stepper};
use crate::world::prediction::hold::Hold;
use crate::world::prediction::mode;
use crate::world::prediction::rigid::{RigidBody, flush_transform};

fn space_of(subject: &Subject) -> Option<Space> {
    let body = subject.predictor.body.as_ref().filter(|_| subject.entity.present.get())?;
    let dimension = Dimension::of(body.spatial.is_flat());
    Some((dimension, dimension.space_of(&subject.entity.node)?))
}

/// The spaces that the group's rigid bodies are in.
pub fn spaces_of(members: &[Subject]) -> Vec<Space> {
    let mut spaces = Vec::new();
    for member in members.iter().filter(|member| member.rigid().is_some()) {
        spaces.extend(space_of(member).filter(|space| !spaces.contains(space)));
    }
    spaces
}

/// A space that sits out the engine's steps until this is dropped.
pub struct Pause(Space, #[expect(dead_code, reason = "it keeps the space alive")] Gd<Resource>);

impl Pause {
    /// The spaces of these members, but for those that the game has stopped itself.
    pub fn of(members: &[Subject]) -> Vec<Self> {
        let pause = |body: &RigidBody| {
            let viewport = body.spatial().node().get_viewport()?;
            let (rid, world, is_active) = if body.spatial().is_flat() {
                let world = viewport.find_world_2d()?;
                let rid = world.get_space();
                (rid, world.upcast(), PhysicsServer2D::singleton().space_is_active(rid))
            } else {
                let world = viewport.find_world_3d()?;
                let rid = world.get_space();
                (rid, world.upcast(), PhysicsServer3D::singleton().space_is_active(rid))
            };
            let space = (Dimension::of(body.spatial().is_flat()), rid);
            is_active.then(|| {
                set_active(space, false);
                Self(space, world)
            })
        };
        members.iter().filter_map(Subject::rigid).filter_map(pause).collect()
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        set_active(self.0, true);
    }
}

fn set_active((dimension, space): Space, is_active: bool) {
    match dimension {
        Dimension::Flat => PhysicsServer2D::singleton().space_set_active(space, is_active),
        Dimension::Solid => PhysicsServer3D::singleton().space_set_active(space, is_active),
    }
}

pub struct GroupPhysics<'a> {
    members: Vec<&'a Subject<'a>>,
    /// Those of its rigid bodies.
    spaces: Vec<Space>,
    /// One for each space, or none if the bodies are forecast.
    steppers: Vec<Rc<dyn Stepper>>,
    delta: f32,
    holds: RefCell<Vec<Hold>>,
}

impl<'a> GroupPhysics<'a> {
    pub fn new(members: &'a [Subject<'a>]) -> Self {
        let spaces = spaces_of(members);
        let steppers: Option<_> = spaces.iter().map(|space| mode::stepper(space.0)).collect();
        let steppers = steppers.unwrap_or_default();
        Self { spaces, steppers, ..Self::unstepped(members.iter().collect()) }
    }

    /// For objects among which is no rigid body. Their replay leaves the physics alone.
    pub fn unstepped(members: Vec<&'a Subject<'a>>) -> Self {
        let present = members.iter().find(|it| it.entity.present.get());
        let delta = present.map_or(0.0, |it| it.entity.node.get_physics_process_delta_time());
        let (spaces, steppers, holds) = Default::default();
        Self { members, spaces, steppers, delta: delta as f32, holds }
    }

    pub fn is_forecast(&self) -> bool {
        self.steppers.len() < self.spaces.len()
    }

    /// Between two ticks of one physics step.
    pub fn step_once(&self) {
        if !self.is_forecast() {
            self.begin_replay();
            self.step();
            return self.end_replay();
        }
        self.step();
        for body in self.members.iter().filter_map(|it| it.rigid()) {
            body.restore(&body.read().coast(self.delta, &body.handling()));
        }
    }

    fn within(&self, space: Space) -> Vec<&'a Subject<'a>> {
        self.members.iter().copied().filter(|it| space_of(it) == Some(space)).collect()
    }
}

impl Physics for GroupPhysics<'_> {
    fn begin_replay(&self) {
        for (index, &space) in self.spaces.iter().enumerate() {
            let (members, stepper) = (self.within(space), self.steppers.get(index));
            members.iter().for_each(|member| member.is_stepped.set(stepper.is_some()));
            let bodies = members.iter().filter_map(|it| it.predictor.body.as_ref());
            let bodies: Vec<_> = bodies.map(|body| body.spatial.clone()).collect();
            if let Some(member) = members.first() {
                let hold = Hold::begin(space, &bodies, stepper, &member.prediction.shared.registry);
                self.holds.borrow_mut().push(hold);
            }
        }
    }

    fn rewound(&self) {
        if self.spaces.iter().any(|&it| overlaps::are_at_stake(it, &self.within(it))) {
            overlaps::rewind(&self.members, self.delta, || self.step());
        }
    }

    fn step(&self) {
        if let Some(member) = self.members.first() {
            member.prediction.shared.attachments.step(member.prediction.tick());
        }
        for member in self.members.iter().filter(|member| member.entity.present.get()) {
            let predictor = &member.predictor;
            match (&predictor.collider, &predictor.body) {
                (Some(collider), _)
                    if self.steppers.is_empty()
                        && predictor.rigid.is_none()
                        && predictor.is_member.get() =>
                {
                    collider.teleport()
                }
                (_, Some(body)) => flush_transform(&body.spatial),
                _ => {}
            }
            let inner = predictor.inner_colliders();
            let is_in_tree = |it: &&Spatial| it.is_valid() && it.node().is_inside_tree();
            inner.iter().filter(is_in_tree).for_each(flush_transform);
        }
        for ((_, space), stepper) in self.spaces.iter().zip(&self.steppers) {
            stepper.step(*space, self.delta);
        }
    }

    fn end_replay(&self) {
        if self.is_forecast() {
            self.members.iter().filter_map(|it| it.rigid()).for_each(RigidBody::drop_forces);
        }
        if let Some(member) = self.members.first() {
            member.prediction.is_replaying.set(false);
        }
        self.holds.take().into_iter().for_each(Hold::end);
    }
}
