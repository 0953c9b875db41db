//! `TandemRayCast3D` and `TandemRayCast2D`.

use glam::Vec3;
use godot::prelude::*;
use tandem_core::PeerId;

use crate::engine::label;
use crate::engine::spatial::{Spatial, from_2d, from_3d};
use crate::world::{Query, Scope};

fn cast(
    spatial: &Spatial,
    target: Vec3,
    mask: u32,
    max_rewind_ms: i32,
    hits_level: bool,
) -> VarDictionary {
    let node = spatial.node();
    let world = if node.is_inside_tree() { super::world_of(&node) } else { None };
    let Some(world) = world else {
        godot_error!("{}: cast() works only inside the tree of a running game.", label(&node));
        return VarDictionary::new();
    };
    let (shooter, transform) = (world.shared.registry.around(&node), spatial.global());
    let direction = transform.transform_vector3(target);
    world.raycast(&Query {
        origin: transform.translation.into(),
        direction,
        distance: direction.length(),
        level: hits_level.then_some(node),
        scope: Scope {
            flat: spatial.is_flat(),
            peer: shooter.as_ref().map_or(PeerId::SERVER, |entity| entity.owner.get()),
            ignore: shooter.map(|entity| entity.node.clone()).into_iter().collect(),
            max_rewind_ms: max_rewind_ms.into(),
            mask,
        },
    })
}

/// A ray that hits [TandemHitbox3D]s where the owner of its object saw them.
#[derive(GodotClass)]
#[class(tool, init, base = Node3D)]
pub struct TandemRayCast3D {
    /// Where the ray ends, relative to this node.
    #[export]
    #[init(val = Vector3::new(0.0, 0.0, -100.0))]
    target_position: Vector3,
    /// The layers of the hitboxes that it hits, and of the level geometry that stops it.
    #[export(flags_3d_physics)]
    #[init(val = u32::MAX)]
    collision_mask: u32,
    /// An older view is brought forward to this.
    #[export(range = (0.0, 1000.0, 1.0, suffix = "ms"))]
    #[init(val = 400)]
    max_rewind_ms: i32,
    /// If on, level geometry that stops the ray is returned as a hit whose `hitbox` is `null`.
    #[export]
    hit_level: bool,
    base: Base<Node3D>,
}

#[godot_api]
impl INode3D for TandemRayCast3D {
    fn get_configuration_warnings(&self) -> PackedStringArray {
        super::warnings::ray(
            &self.to_gd().upcast(),
            from_3d(self.target_position),
            self.collision_mask,
        )
    }
}

#[godot_api]
impl TandemRayCast3D {
    /// Returns what [method TandemWorld.raycast_past] does for the owner, leaving out the shooter.
    #[func]
    fn cast(&self) -> VarDictionary {
        cast(
            &Spatial::Solid(self.to_gd().upcast()),
            from_3d(self.target_position),
            self.collision_mask,
            self.max_rewind_ms,
            self.hit_level,
        )
    }
}

/// A ray that hits [TandemHitbox2D]s where the owner of its object saw them.
#[derive(GodotClass)]
#[class(tool, init, base = Node2D)]
pub struct TandemRayCast2D {
    /// Where the ray ends, relative to this node.
    #[export]
    #[init(val = Vector2::new(1000.0, 0.0))]
    target_position: Vector2,
    /// The layers of the hitboxes that it hits, and of the level geometry that stops it.
    #[export(flags_2d_physics)]
    #[init(val = u32::MAX)]
    collision_mask: u32,
    /// An older view is brought forward to this.
    #[export(range = (0.0, 1000.0, 1.0, suffix = "ms"))]
    #[init(val = 400)]
    max_rewind_ms: i32,
    /// If on, level geometry that stops the ray is returned as a hit whose `hitbox` is `null`.
    #[export]
    hit_level: bool,
    base: Base<Node2D>,
}

#[godot_api]
impl INode2D for TandemRayCast2D {
    fn get_configuration_warnings(&self) -> PackedStringArray {
        super::warnings::ray(
            &self.to_gd().upcast(),
            from_2d(self.target_position),
            self.collision_mask,
        )
    }
}

#[godot_api]
impl TandemRayCast2D {
    /// Returns what [method TandemWorld.raycast_past_2d] does for the owner, leaving out the shooter.
    #[func]
    fn cast(&self) -> VarDictionary {
        cast(
            &Spatial::Flat(self.to_gd().upcast()),
            from_2d(self.target_position),
            self.collision_mask,
            self.max_rewind_ms,
            self.hit_level,
        )
    }
}
