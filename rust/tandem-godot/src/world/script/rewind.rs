//! Hitboxes, and rays that look into the past.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::rewind::{Ray, Shape};

use super::TandemWorld;
use crate::engine::optional::{Optional, empty_array};
use crate::engine::spatial::{Spatial, from_2d, from_3d};
use crate::world::rewind::Past;
use crate::world::{Query, World};

fn nodes(list: &AnyArray) -> Vec<Gd<Node>> {
    list.iter_shared().filter_map(|node| node.try_to().ok()).collect()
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
        self.rewind(query.peer, query.max_rewind_ms, |past| {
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
        let (origin, direction, ignore) = (from_3d(origin), from_3d(direction), nodes(&ignore.0));
        self.world.raycast(&Query {
            flat: false,
            origin,
            direction,
            distance,
            peer: PeerId(peer),
            ignore,
            max_rewind_ms: max_rewind_ms as f64,
            mask: collision_mask as u32,
        })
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
        let (origin, direction, ignore) = (from_2d(origin), from_2d(direction), nodes(&ignore.0));
        self.world.raycast(&Query {
            flat: true,
            origin,
            direction,
            distance,
            peer: PeerId(peer),
            ignore,
            max_rewind_ms: max_rewind_ms as f64,
            mask: collision_mask as u32,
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
