//! Hitboxes, and rays and shapes that look into the past.

use glam::Affine3A;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::rewind::{Ray, Shape};

use super::TandemWorld;
use crate::engine::optional::{Optional, empty_array};
use crate::engine::spatial::{Spatial, affine_2d, affine_3d, from_2d, from_3d, vector_of};
use crate::world::rewind::Past;
use crate::world::{Query, Scope, World};

fn scope(flat: bool, peer: i32, ignore: &AnyArray, max_rewind_ms: i64, mask: i64) -> Scope {
    Scope {
        flat,
        peer: PeerId(peer),
        ignore: ignore.iter_shared().filter_map(|node| node.try_to().ok()).collect(),
        max_rewind_ms: max_rewind_ms as f64,
        mask: mask as u32,
    }
}

/// The shape of a resource at a transform of its own dimension, and whether that is 2D.
fn placed_shape(shape: &Gd<Resource>, transform: &Variant) -> Option<(Shape, Affine3A, bool)> {
    let flat = shape.is_class("Shape2D");
    let at = if flat {
        affine_2d(transform.try_to().ok()?)
    } else {
        affine_3d(transform.try_to().ok()?)
    };
    let length = |name| shape.get(name).try_to::<f32>().ok();
    let shape = match shape.get_class().to_string().as_str() {
        "SphereShape3D" | "CircleShape2D" => {
            Shape::Capsule { radius: length("radius")?, half_height: 0.0 }
        }
        "CapsuleShape3D" | "CapsuleShape2D" => {
            let radius = length("radius")?;
            Shape::Capsule { radius, half_height: (length("height")? / 2.0 - radius).max(0.0) }
        }
        "BoxShape3D" | "RectangleShape2D" => {
            Shape::Box { half_size: vector_of(&shape.get("size"))? / 2.0 }
        }
        _ => return None,
    };
    (at.is_finite() && shape.radius().is_finite()).then_some((shape, at, flat))
}

impl World {
    /// A client sees the present.
    fn rewind<R>(
        &self,
        peer: PeerId,
        max_rewind_ms: f64,
        look: impl FnOnce(Option<&Past>) -> R,
    ) -> R {
        match self.authority() {
            Some(authority) => authority.rewind(peer, max_rewind_ms, look),
            None => look(None),
        }
    }

    pub fn raycast(&self, query: &Query) -> VarDictionary {
        let Some(ray) = Ray::new(query.origin, query.direction, query.distance) else {
            godot_error!(
                "A ray needs a finite origin, a finite direction that is not zero, and a finite distance of 0 or more."
            );
            return VarDictionary::new();
        };
        self.rewind(query.scope.peer, query.scope.max_rewind_ms, |past| {
            self.shared.hitboxes.raycast(ray, query, past)
        })
    }
}

#[godot_api(secondary)]
impl TandemWorld {
    /// Gives a 2D or 3D node a hitbox on layer 1: a sphere, or a capsule whose caps are centred
    /// `half_height` up and down its local Y. A radius of 0 removes it.
    #[func]
    fn set_hitbox(
        &self,
        node: Option<Gd<Node>>,
        radius: f32,
        #[opt(default = 0.0)] half_height: f32,
    ) -> Error {
        let is_length = |length: f32| length.is_finite() && length >= 0.0;
        let (Some(spatial), true) =
            (node.as_ref().and_then(Spatial::of), is_length(radius) && is_length(half_height))
        else {
            godot_error!(
                "set_hitbox() takes a Node2D or a Node3D, and a finite radius and half height of 0 or more."
            );
            return Error::ERR_INVALID_PARAMETER;
        };
        self.world
            .shared
            .hitboxes
            .set(spatial, (radius > 0.0).then_some(Shape::Capsule { radius, half_height }));
        Error::OK
    }

    /// The first hitbox on a ray, as `peer` saw the world when it made its current input: `collider`
    /// (the node that the hitbox serves), `hitbox`, `position`, `normal` and `distance`. Empty on a
    /// miss, and if level geometry is in the way.
    ///
    /// For peer 0, for the host, and on a client, it sees the present. An older view than
    /// `max_rewind_ms` is brought forward to that. The nodes in `ignore` are passed through, with all
    /// inside them. `collision_mask` selects among hitboxes and geometry alike.
    #[func]
    #[expect(clippy::too_many_arguments)]
    fn raycast_past(
        &self,
        origin: Vector3,
        direction: Vector3,
        #[opt(default = 100.0)] distance: f32,
        #[opt(default = 0)] peer: i32,
        #[opt(default = empty_array())] ignore: Optional<AnyArray>,
        #[opt(default = 400)] max_rewind_ms: i64,
        #[opt(default = 0xFFFF_FFFF)] collision_mask: i64,
    ) -> VarDictionary {
        let scope = scope(false, peer, &ignore.0, max_rewind_ms, collision_mask);
        let (origin, direction) = (from_3d(origin), from_3d(direction));
        self.world.raycast(&Query { origin, direction, distance, scope, level: None })
    }

    /// [method raycast_past] for 2D hitboxes.
    #[func]
    #[expect(clippy::too_many_arguments)]
    fn raycast_past_2d(
        &self,
        origin: Vector2,
        direction: Vector2,
        #[opt(default = 100.0)] distance: f32,
        #[opt(default = 0)] peer: i32,
        #[opt(default = empty_array())] ignore: Optional<AnyArray>,
        #[opt(default = 400)] max_rewind_ms: i64,
        #[opt(default = 0xFFFF_FFFF)] collision_mask: i64,
    ) -> VarDictionary {
        let scope = scope(true, peer, &ignore.0, max_rewind_ms, collision_mask);
        let (origin, direction) = (from_2d(origin), from_2d(direction));
        self.world.raycast(&Query { origin, direction, distance, scope, level: None })
    }

    /// As [method raycast_past], in 2D or 3D, but level geometry that stops the ray is a hit too: its
    /// `hitbox` is `null`, and its `collider` the body. For bullet holes and tracers.
    #[func]
    #[expect(clippy::too_many_arguments)]
    fn trace_past(
        &self,
        origin: Variant,
        direction: Variant,
        #[opt(default = 100.0)] distance: f32,
        #[opt(default = 0)] peer: i32,
        #[opt(default = empty_array())] ignore: Optional<AnyArray>,
        #[opt(default = 400)] max_rewind_ms: i64,
        #[opt(default = 0xFFFF_FFFF)] collision_mask: i64,
    ) -> VarDictionary {
        let (flat, is_alike) =
            (origin.get_type() == VariantType::VECTOR2, origin.get_type() == direction.get_type());
        let (Some((origin, direction)), true) =
            (vector_of(&origin).zip(vector_of(&direction)), is_alike)
        else {
            godot_error!(
                "trace_past() takes an origin and a direction that are both Vector3 or both Vector2."
            );
            return VarDictionary::new();
        };
        let scope = scope(flat, peer, &ignore.0, max_rewind_ms, collision_mask);
        // The shooter knows best which viewport the level is in.
        let shooter = scope.ignore.iter().find(|node| node.is_inside_tree()).cloned();
        let level = shooter.or_else(|| self.world.shared.branch.root());
        self.world.raycast(&Query { origin, direction, distance, scope, level })
    }

    /// The hitboxes that `shape` touches at the global `transform`, as `peer` saw the world when it
    /// made its current input, the nearest first. Each has `collider`, `hitbox`, the `position` at which
    /// the hitbox was seen, and the `distance` to that. Level geometry is no cover.
    ///
    /// `shape` is a sphere, a capsule or a box with a [Transform3D], or a circle, a capsule or a
    /// rectangle with a [Transform2D]. The other arguments are those of [method raycast_past].
    #[func]
    fn overlap_past(
        &self,
        shape: Option<Gd<Resource>>,
        transform: Variant,
        #[opt(default = 0)] peer: i32,
        #[opt(default = empty_array())] ignore: Optional<AnyArray>,
        #[opt(default = 400)] max_rewind_ms: i64,
        #[opt(default = 0xFFFF_FFFF)] collision_mask: i64,
    ) -> Array<VarDictionary> {
        let Some((shape, at, flat)) = shape.and_then(|it| placed_shape(&it, &transform)) else {
            godot_error!(
                "overlap_past() takes a SphereShape3D, CapsuleShape3D or BoxShape3D with a finite Transform3D, or a CircleShape2D, CapsuleShape2D or RectangleShape2D with a finite Transform2D."
            );
            return Array::new();
        };
        let scope = scope(flat, peer, &ignore.0, max_rewind_ms, collision_mask);
        self.world.rewind(scope.peer, scope.max_rewind_ms, |past| {
            self.world.shared.hitboxes.overlap(shape, &at, &scope, past)
        })
    }

    /// Every hitbox where [method raycast_past] would find it for `peer`, to draw them: `collider`,
    /// `hitbox`, the global `transform`, and `shape`, `radius`, `height` and `size` as in [TandemHitbox3D].
    #[func]
    fn get_rewound_hitboxes(
        &self,
        #[opt(default = 0)] peer: i32,
        #[opt(default = 400)] max_rewind_ms: i64,
    ) -> Array<VarDictionary> {
        self.world.rewind(PeerId(peer), max_rewind_ms as f64, |past| {
            self.world.shared.hitboxes.describe(past)
        })
    }
}
