//! The physics world of this client's group, as the core steps it between replayed ticks.

use std::cell::RefCell;
use std::rc::Rc;

use godot::classes::{PhysicsServer2D, PhysicsServer3D};
use godot::prelude::*;
use tandem_core::prediction::Physics;

use super::overlaps;
use super::reconcile::Subject;
use crate::engine::stepping::{Dimension, Stepper};
use crate::world::prediction::hold::Hold;
use crate::world::prediction::mode;
use crate::world::prediction::rigid::{RigidBody, flush_transform};

pub type Space = (Dimension, Rid);

fn space_of(subject: &Subject) -> Option<Space> {
    let body = subject.predictor.body.as_ref().filter(|_| subject.entity.present.get())?;
    let dimension = Dimension::of(body.spatial.is_flat());
    Some((dimension, dimension.space_of(&subject.entity.node)?))
}

fn within<'a>(space: Space, members: &[&'a Subject<'a>]) -> Vec<&'a Subject<'a>> {
    members.iter().copied().filter(|it| space_of(it) == Some(space)).collect()
}

fn with_stepper(space: Space) -> Option<(Space, Rc<dyn Stepper>)> {
    Some((space, mode::stepper(space.0)?))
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
    /// Empty if the group has no rigid body, or if those are forecast.
    steppers: Vec<(Space, Rc<dyn Stepper>)>,
    pub is_forecast: bool,
    pub delta: f32,
    /// In a forecast's replay: the bodies that drop the forces which ticks apply again.
    numbed: RefCell<Vec<&'a Subject<'a>>>,
    holds: RefCell<Vec<Hold>>,
}

impl<'a> GroupPhysics<'a> {
    pub fn new(members: &'a [Subject<'a>]) -> Self {
        let spaces = spaces_of(members);
        if spaces.is_empty() {
            return Self::for_areas(members.iter().collect());
        }
        let steppers: Option<Vec<_>> = spaces.into_iter().map(with_stepper).collect();
        let is_forecast = steppers.is_none();
        Self { is_forecast, ..Self::of(members.iter().collect(), steppers.unwrap_or_default()) }
    }

    /// For objects among which is no rigid body. It steps only if they may enter or leave an area.
    pub fn for_areas(members: Vec<&'a Subject<'a>>) -> Self {
        let mut spaces = Vec::new();
        for space in members.iter().filter_map(|it| space_of(it)) {
            if !spaces.contains(&space) {
                spaces.push(space);
            }
        }
        spaces.retain(|&space| overlaps::are_at_stake(space, &within(space, &members)));
        Self::of(members, spaces.into_iter().filter_map(with_stepper).collect())
    }

    fn of(members: Vec<&'a Subject<'a>>, steppers: Vec<(Space, Rc<dyn Stepper>)>) -> Self {
        let present = members.iter().find(|it| it.entity.present.get());
        let delta = present.map_or(0.0, |it| it.entity.node.get_physics_process_delta_time());
        let (numbed, holds) = Default::default();
        Self { members, is_forecast: false, steppers, delta: delta as f32, numbed, holds }
    }

    /// Between two ticks of one physics step.
    pub fn step_once(&self) {
        if !self.is_forecast {
            self.begin_replay();
            self.step();
            return self.end_replay();
        }
        self.step();
        for body in self.members.iter().filter_map(|it| it.rigid()) {
            body.restore(&body.read().coast(self.delta, &body.handling()));
        }
    }
}

impl Physics for GroupPhysics<'_> {
    fn begin_replay(&self) {
        if self.is_forecast {
            let numb = |member: &&Subject| {
                member.rigid().is_some_and(|body| !body.read().is_asleep && !body.omit_forces(true))
            };
            self.numbed.replace(self.members.iter().copied().filter(numb).collect());
        }
        let hold = |(space, _): &(Space, _)| {
            let members = within(*space, &self.members);
            let bodies = members.iter().filter_map(|it| it.predictor.body.as_ref());
            Hold::begin(space.1, &bodies.map(|body| body.spatial.clone()).collect::<Vec<_>>())
        };
        self.holds.replace(self.steppers.iter().map(hold).collect());
    }

    fn rewound(&self) {
        let is_at_stake = |(space, _): &(Space, _)| {
            overlaps::are_at_stake(*space, &within(*space, &self.members))
        };
        if self.steppers.iter().any(is_at_stake) {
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
            let inner = predictor.inner_colliders.borrow().clone();
            let is_in_tree = |it: &&_| {
                crate::engine::spatial::Spatial::is_valid(it) && it.node().is_inside_tree()
            };
            inner.iter().filter(is_in_tree).for_each(flush_transform);
        }
        for ((_, space), stepper) in &self.steppers {
            stepper.step(*space, self.delta);
        }
    }

    fn end_replay(&self) {
        for body in self.numbed.take().into_iter().filter_map(Subject::rigid) {
            body.omit_forces(false);
        }
        if let Some(member) = self.members.first() {
            member.prediction.is_replaying.set(false);
        }
        self.holds.take().into_iter().for_each(Hold::end);
    }
}
