//! Whether the level stands between a shooter and the hitbox that the ray found.

use godot::classes::{PhysicsRayQueryParameters2D, PhysicsRayQueryParameters3D};
use godot::prelude::*;
use tandem_core::rewind::Ray;

use super::{Hitboxes, Query};
use crate::engine::spatial::{Spatial, to_2d, to_3d};

const MOVING: [&str; 6] = [
    "CharacterBody3D",
    "RigidBody3D",
    "CharacterBody2D",
    "RigidBody2D",
    "PhysicalBone3D",
    "SoftBody3D",
];

impl Hitboxes {
    pub(super) fn is_blocked(&self, ray: &Ray, query: &Query, target: &Spatial) -> bool {
        let mut passed = Array::<Rid>::new();
        while ray.length > 0.0
            && let Some(found) = intersect(ray, query.mask, target, &passed)
            && let Some(collider) = found.get(&crate::engine::names::get().collider)
        {
            if !collider.try_to().is_ok_and(|body| query.ignores(&body) || self.has_moved(&body)) {
                return true;
            }
            // Each turn excludes one more body, so the loop ends.
            match found.get("rid").and_then(|rid| rid.try_to::<Rid>().ok()) {
                Some(rid) if !passed.contains(rid) => passed.push(rid),
                _ => return true,
            }
        }
        false
    }

    /// Bodies that move by themselves, and those with hitboxes, were somewhere else at the time.
    fn has_moved(&self, body: &Gd<Node>) -> bool {
        let (own, parent) = (body.instance_id(), body.get_parent().map(|node| node.instance_id()));
        MOVING.iter().any(|class| body.is_class(*class))
            || self.groups.borrow().iter().any(|group| {
                let served = group.served.instance_id_unchecked();
                served == own || (group.entity.is_some() && Some(served) == parent)
            })
    }
}

/// The engine's own ray, in the physics world of `target`.
fn intersect(
    ray: &Ray,
    mask: u32,
    target: &Spatial,
    excluded: &Array<Rid>,
) -> Option<VarDictionary> {
    let end = ray.at(ray.length);
    match target {
        Spatial::Flat(node) => {
            let query = PhysicsRayQueryParameters2D::create_ex(to_2d(ray.origin), to_2d(end))
                .collision_mask(mask)
                .exclude(excluded)
                .done()?;
            Some(node.get_world_2d()?.get_direct_space_state()?.intersect_ray(&query))
        }
        Spatial::Solid(node) => {
            let query = PhysicsRayQueryParameters3D::create_ex(to_3d(ray.origin), to_3d(end))
                .collision_mask(mask)
                .exclude(excluded)
                .done()?;
            Some(node.get_world_3d()?.get_direct_space_state()?.intersect_ray(&query))
        }
    }
}
