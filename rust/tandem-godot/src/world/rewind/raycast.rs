//! Casts a ray at the hitboxes, as they are now or as one client saw them.

use std::rc::Rc;

use glam::{Affine3A, Vec3};
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::rewind::{Hit, Ray, Shape};
use tandem_core::server::Sight;

use super::{Group, Hitbox, Hitboxes};
use crate::engine::spatial::{transform_2d, transform_3d, vector_variant};
use crate::world::Entity;

pub struct Query {
    pub origin: Vec3,
    pub direction: Vec3,
    pub distance: f32,
    pub scope: Scope,
    /// A node in the physics world whose geometry counts as a hit, and not only as cover.
    pub level: Option<Gd<Node>>,
}

/// Which hitboxes are tested, and when.
pub struct Scope {
    pub flat: bool,
    /// 0 for the present.
    pub peer: PeerId,
    /// These, and all inside them, are passed through.
    pub ignore: Vec<Gd<Node>>,
    pub max_rewind_ms: f64,
    pub mask: u32,
}

impl Scope {
    pub(super) fn includes(&self, hitbox: &Hitbox) -> bool {
        hitbox.layers.get() & self.mask != 0
            && (self.ignore.is_empty() || !self.ignores(&hitbox.spatial.node()))
    }

    pub(super) fn ignores(&self, node: &Gd<Node>) -> bool {
        self.ignore.iter().any(|ignored| ignored == node || ignored.is_ancestor_of(node))
    }
}

/// The world as one client saw it.
pub struct Past<'a> {
    pub sight: Sight<'a>,
    pub peer: PeerId,
    pub is_predicted: &'a dyn Fn(&Entity) -> bool,
}

impl Past<'_> {
    /// Whether that client simulates an object, which it then draws in the present.
    fn is_own(&self, entity: &Entity) -> bool {
        entity.owner.get() == self.peer && (entity.remote.get() || (self.is_predicted)(entity))
    }
}

impl Hitboxes {
    /// Visits the hitboxes of a group that `ray` may hit, each where `past` had it or else where it is.
    #[inline(always)]
    pub(super) fn visit_parts(
        &self,
        group: &Group,
        past: Option<&Past>,
        ray: Option<&Ray>,
        mut visit: impl FnMut(&Rc<Hitbox>, Affine3A),
    ) {
        if let Some(past @ Past { sight, .. }) = past
            && group.rig.has_history()
            && !group.entity.as_deref().is_some_and(|entity| past.is_own(entity))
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
        if let Some((ray, radius)) = ray.zip(group.rig.radius())
            && first.key.is_node
        {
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

    pub fn raycast(&self, mut ray: Ray, query: &Query, past: Option<&Past>) -> VarDictionary {
        self.group();
        let (groups, scope) = (self.groups.borrow(), &query.scope);
        let mut nearest: Option<(Hit, &Group, Rc<Hitbox>)> = None;
        self.visit_groups(&groups, (ray, scope.flat), past, |group| {
            self.visit_parts(group, past, Some(&{ ray }), |hitbox, transform| {
                if let Some(hit) = hitbox.shape.get().cast(&transform, &ray)
                    && scope.includes(hitbox)
                {
                    ray.length = hit.distance;
                    nearest = Some((hit, group, hitbox.clone()));
                }
            });
        });
        let inside = nearest.as_ref().map(|(.., hitbox)| hitbox.spatial.node());
        let cover = inside.or(query.level.clone()).and_then(|it| self.find_cover(&ray, scope, &it));
        let (hit, collider, hitbox) = match (cover, nearest) {
            (Some((hit, collider)), _) if query.level.is_some() => (hit, collider, Variant::nil()),
            (None, Some((hit, group, hitbox))) => {
                (hit, group.collider_of(&hitbox).to_variant(), hitbox.spatial.node().to_variant())
            }
            _ => return VarDictionary::new(),
        };
        let (names, mut result) = (crate::engine::names::get(), VarDictionary::new());
        result.set(&names.collider, &collider);
        result.set(&names.hitbox, &hitbox);
        result.set(&names.position, &vector_variant(ray.at(hit.distance), scope.flat));
        result.set(&names.normal, &vector_variant(hit.normal, scope.flat));
        result.set(&names.distance, hit.distance);
        result
    }

    /// Every hitbox as it was seen, for drawing.
    pub fn describe(&self, past: Option<&Past>) -> Array<VarDictionary> {
        self.group();
        let mut all = Array::new();
        for group in self.groups.borrow().values() {
            self.visit_parts(group, past, None, |hitbox, at| {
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
