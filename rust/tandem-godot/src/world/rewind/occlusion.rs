//! Where the level stops a ray.

use godot::classes::{PhysicsRayQueryParameters2D, PhysicsRayQueryParameters3D};
use godot::prelude::*;
use tandem_core::rewind::{Hit, Ray};

use super::{Hitboxes, Scope, serving};
use crate::engine::spatial::{to_2d, to_3d, vector_of};

const MOVING: [&str; 6] = [
    "CharacterBody3D",
    "RigidBody3D",
    "CharacterBody2D",
    "RigidBody2D",
    "PhysicalBone3D",
    "SoftBody3D",
];

impl Hitboxes {
    /// The first geometry on the ray, in the physics world of `inside`, and its collider.
    pub(super) fn find_cover(
        &self,
        ray: &Ray,
        scope: &Scope,
        inside: &Gd<Node>,
    ) -> Option<(Hit, Variant)> {
        let (names, mut passed) = (crate::engine::names::get(), Array::<Rid>::new());
        while ray.length > 0.0
            && let Some(found) = intersect(ray, scope, inside, &passed)
            && let Some(collider) = found.get(&names.collider)
        {
            let is_open =
                collider.try_to().is_ok_and(|it| scope.ignores(&it) || self.has_moved(&it));
            // Each turn excludes one more body, so the loop ends.
            match found.get("rid").and_then(|rid| rid.try_to::<Rid>().ok()) {
                Some(rid) if is_open && !passed.contains(rid) => passed.push(rid),
                _ => {
                    let vector = |key| found.get(key).as_ref().and_then(vector_of);
                    let distance = vector(&names.position)?.distance(ray.origin);
                    return Some((Hit { distance, normal: vector(&names.normal)? }, collider));
                }
            }
        }
        None
    }

    /// Bodies that move by themselves, and those with hitboxes, were somewhere else at the time.
    fn has_moved(&self, body: &Gd<Node>) -> bool {
        let (own, parent) = (body.instance_id(), body.get_parent().map(|node| node.instance_id()));
        MOVING.iter().any(|class| body.is_class(*class))
            || self.serves(own)
            || parent.is_some_and(|parent| {
                self.groups.borrow().range(serving(parent)).any(|(_, group)| group.entity.is_some())
            })
    }
}

/// The engine's own ray.
fn intersect(
    ray: &Ray,
    scope: &Scope,
    inside: &Gd<Node>,
    excluded: &Array<Rid>,
) -> Option<VarDictionary> {
    let (end, viewport) = (ray.at(ray.length), inside.get_viewport()?);
    if scope.flat {
        let query = PhysicsRayQueryParameters2D::create_ex(to_2d(ray.origin), to_2d(end))
            .collision_mask(scope.mask)
            .exclude(excluded)
            .done()?;
        Some(viewport.find_world_2d()?.get_direct_space_state()?.intersect_ray(&query))
    } else {
        let query = PhysicsRayQueryParameters3D::create_ex(to_3d(ray.origin), to_3d(end))
            .collision_mask(scope.mask)
            .exclude(excluded)
            .done()?;
        Some(viewport.find_world_3d()?.get_direct_space_state()?.intersect_ray(&query))
    }
}
