//! Finds the hitboxes that a shape touches, as they are now or as one client saw them.

use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::rewind::{Ray, Shape};

use super::{Hitboxes, Past, Scope};
use crate::engine::spatial::vector_variant;

impl Hitboxes {
    /// The nearest comes first.
    pub fn overlap(
        &self,
        shape: Shape,
        at: &Affine3A,
        scope: &Scope,
        past: Option<&Past>,
    ) -> Array<VarDictionary> {
        self.group();
        let (origin, mut found) = (Vec3::from(at.translation), Vec::new());
        // Twice the reach, which does not allow for shear.
        let around = Ray { origin, direction: Vec3::X, length: 0.0, girth: 2.0 * shape.reach(at) };
        self.visit_groups(&self.groups.borrow(), (around, scope.flat), past, |group| {
            self.visit_parts(group, past, Some(&around), |hitbox, transform| {
                if scope.includes(hitbox) && shape.touches(at, &hitbox.shape.get(), &transform) {
                    let position = Vec3::from(transform.translation);
                    let distance = position.distance(origin);
                    found.push((distance, vdict! {
                        "collider" => &group.collider_of(hitbox), "hitbox" => &hitbox.spatial.node(),
                        "position" => &vector_variant(position, scope.flat), "distance" => distance,
                    }));
                }
            });
        });
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        found.into_iter().map(|(_, hit)| hit).collect()
    }
}
