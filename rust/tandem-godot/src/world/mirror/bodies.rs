//! Keeps the bodies that the engine moves back before each tick where they are drawn.

use std::cell::RefCell;
use std::rc::Rc;

use glam::Affine3A;
use tandem_core::NetId;
use tandem_core::state::Pose;

use crate::world::Entity;

/// With its transform and its drawn pose as last seen.
type Body = (Rc<Entity>, Affine3A, Option<Pose>);

#[derive(Default)]
pub struct Bodies(RefCell<Vec<Body>>);

impl Bodies {
    pub fn add(&self, entity: &Rc<Entity>) {
        self.0.borrow_mut().push((entity.clone(), Affine3A::NAN, None));
    }

    /// At the start of a tick. If a body's parent moves before the physics steps, the body is sent to
    /// wherever its node then is, and so would never get to where it is drawn.
    pub fn place_nested(&self, is_nested: impl Fn(NetId) -> bool) {
        let nested =
            |(entity, ..): &Body| entity.id.get().is_some_and(&is_nested).then(|| entity.clone());
        let bodies: Vec<_> = self.0.borrow().iter().filter_map(nested).collect();
        for entity in bodies.iter().filter(|entity| entity.present.get() && entity.remote.get()) {
            if let Some(binding) = entity.binding()
                && let Some(pose) = binding.pose.get()
                && binding.pose_mismatch(entity, &pose).is_some()
            {
                binding.set_pose(entity, pose);
            }
        }
    }

    /// After the frame's poses are set: those at rest may be where the engine has put them.
    pub fn undo_engine_moves(&self) {
        let mut bodies = self.0.take();
        bodies.retain_mut(|(entity, seen, drawn)| {
            let Some(binding) = entity.binding().filter(|it| it.is_guarded.get()) else {
                return false;
            };
            if !entity.takeover.is_written_back.get() {
                binding.is_guarded.set(false);
                return false;
            }
            let is_at_rest = std::mem::replace(drawn, binding.pose.get()) == *drawn;
            if !is_at_rest {
                *seen = Affine3A::NAN;
            }
            if is_at_rest
                && entity.present.get()
                && let Some((pose, spatial)) = drawn.zip(entity.spatial())
                && std::mem::replace(seen, spatial.local()) != *seen
                && (binding.pose_mismatch(entity, &pose).is_some()
                    || binding.has_wrong_size(entity))
            {
                entity.takeover.renew(&entity.node);
                binding.set_pose(entity, pose);
                *seen = Affine3A::NAN;
            }
            true
        });
        self.0.borrow_mut().append(&mut bodies);
    }
}
