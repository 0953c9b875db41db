//! Casts a ray at the hitboxes, as they are now or as one client saw them.

use std::rc::Rc;

use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::rewind::{Hit, Ray, Shape};
use tandem_core::server::Sight;

use super::hitboxes::Group;
use super::{Hitbox, Side, World};
use crate::engine::spatial::{transform_2d, transform_3d, vector_variant};

pub struct Query {
    pub flat: bool,
    pub origin: Vec3,
    pub direction: Vec3,
    pub distance: f32,
    /// 0 for the present.
    pub peer: PeerId,
    /// These, and all inside them, are passed through.
    pub ignore: Vec<Gd<Node>>,
    pub max_rewind_ms: f64,
    pub mask: u32,
}

impl Query {
    pub(super) fn ignores(&self, node: &Gd<Node>) -> bool {
        self.ignore.iter().any(|ignored| ignored == node || ignored.is_ancestor_of(node))
    }
}

/// `None` on a client, which sees the present.
fn sight_of(side: &Side, peer: PeerId, max_rewind_ms: f64) -> Option<Sight<'_>> {
    let Side::Server(server) = side else {
        return None;
    };
    server.sight(peer, max_rewind_ms.max(0.0) / 1000.0 * f64::from(server.timing().rate))
}

impl World {
    /// Visits the hitboxes of a group that `ray` may hit, each where `sight` had it or else where it is.
    fn visit_parts(
        &self,
        group: &Group,
        sight: Option<(&Sight, PeerId)>,
        ray: Option<&Ray>,
        mut visit: impl FnMut(&Rc<Hitbox>, Affine3A),
    ) {
        // A client draws what it simulates itself in the present.
        let is_own = |peer| {
            group.entity.as_ref().is_some_and(|entity| {
                entity.owner.get() == peer
                    && (entity.remote.get() || self.predictions.of(entity).is_some())
            })
        };
        if let Some((sight, _)) =
            sight.filter(|&(_, peer)| group.rig.has_history() && !is_own(peer))
        {
            if ray.is_none_or(|ray| group.rig.may_be_hit(ray, sight)) {
                group
                    .rig
                    .parts_as_seen(sight, ray)
                    .filter(|(part, _)| part.key.is_usable())
                    .for_each(|(part, at)| visit(&part.key, at));
            }
            return;
        }
        let mut parts = group.rig.parts.iter().filter(|part| part.key.is_usable()).peekable();
        let Some(first) = parts.peek() else {
            return;
        };
        if let Some((ray, radius)) = ray.zip(group.rig.radius()).filter(|_| first.key.is_node) {
            // SAFETY: a hitbox node that has not left the tree is still under its root.
            let center = unsafe { group.root.global_unchecked() }.translation;
            // The radius is from the last tick, so leave room for limbs that have moved since.
            if !ray.passes(center.into(), 1.25 * radius) {
                return;
            }
        }
        // SAFETY: a usable hitbox is alive, and `visit` runs no script.
        parts.for_each(|part| visit(&part.key, unsafe { part.key.spatial.global_unchecked() }));
    }

    pub fn raycast(&self, query: &Query) -> VarDictionary {
        let Some(mut ray) = Ray::new(query.origin, query.direction, query.distance) else {
            godot_error!(
                "A ray needs a finite origin, a finite direction that is not zero, and a finite distance of 0 or more."
            );
            return VarDictionary::new();
        };
        self.group_hitboxes();
        let (side, hitboxes) = (self.side.borrow(), self.hitboxes.borrow());
        let sight = sight_of(&side, query.peer, query.max_rewind_ms);
        let mut nearest: Option<(Hit, &Group, Rc<Hitbox>)> = None;
        for group in hitboxes.groups.iter().filter(|group| group.root.is_flat() == query.flat) {
            self.visit_parts(
                group,
                sight.as_ref().map(|sight| (sight, query.peer)),
                Some(&{ ray }),
                |hitbox, transform| {
                    let hit = (hitbox.layers.get() & query.mask != 0)
                        .then(|| hitbox.shape.get().cast(&transform, &ray))
                        .flatten();
                    if let Some(hit) = hit.filter(|_| {
                        query.ignore.is_empty() || !query.ignores(&hitbox.spatial.node())
                    }) {
                        ray.length = hit.distance;
                        nearest = Some((hit, group, hitbox.clone()));
                    }
                },
            );
        }
        let Some((hit, group, hitbox)) =
            nearest.filter(|(_, _, hitbox)| !self.is_blocked(&ray, query, &hitbox.spatial))
        else {
            return VarDictionary::new();
        };
        let (names, mut result) = (crate::engine::names::get(), VarDictionary::new());
        let collider = if hitbox.is_node { group.served.clone() } else { hitbox.spatial.node() };
        result.set(&names.collider, &collider.to_variant());
        result.set(&names.hitbox, &hitbox.spatial.node().to_variant());
        result.set(&names.position, &vector_variant(ray.at(hit.distance), query.flat));
        result.set(&names.normal, &vector_variant(hit.normal, query.flat));
        result.set(&names.distance, hit.distance);
        result
    }

    /// Every hitbox as `peer` saw it, for drawing.
    pub(super) fn rewound_hitboxes(
        &self,
        peer: PeerId,
        max_rewind_ms: f64,
    ) -> Array<VarDictionary> {
        self.group_hitboxes();
        let (side, mut all) = (self.side.borrow(), Array::new());
        let sight = sight_of(&side, peer, max_rewind_ms);
        for group in &self.hitboxes.borrow().groups {
            self.visit_parts(group, sight.as_ref().map(|sight| (sight, peer)), None, |hitbox, at| {
                let flat = hitbox.spatial.is_flat();
                let (shape, radius, size) = match hitbox.shape.get() {
                    Shape::Capsule { radius, half_height } => (i32::from(half_height > 0.0), radius, Vec3::splat(2.0 * radius) + Vec3::Y * 2.0 * half_height),
                    Shape::Box { half_size } => (2, 0.0, 2.0 * half_size),
                };
                let transform = if flat { transform_2d(&at).to_variant() } else { transform_3d(&at).to_variant() };
                all.push(&vdict! {
                    "collider" => &group.served, "hitbox" => &hitbox.spatial.node(), "transform" => &transform,
                    "shape" => shape, "radius" => radius, "height" => size.y, "size" => &vector_variant(size, flat),
                });
            });
        }
        all
    }
}
