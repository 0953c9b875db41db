//! 2D and 3D nodes behind one face. A 2D node lies in the plane z = 0.

use glam::{Affine3A, Mat3A, Quat, Vec3, Vec3A};
use godot::prelude::*;
use tandem_core::state::Pose;

use crate::engine::classes::{CANVAS_ITEM, NODE_2D, NODE_3D, to_node};
use crate::engine::direct::Direct;
use crate::engine::is_alive;

#[derive(Clone)]
pub enum Spatial {
    Flat(Gd<Node2D>),
    Solid(Gd<Node3D>),
}

pub fn from_3d(vector: Vector3) -> Vec3 {
    Vec3::new(vector.x, vector.y, vector.z)
}

pub fn from_2d(vector: Vector2) -> Vec3 {
    Vec3::new(vector.x, vector.y, 0.0)
}

pub fn to_3d(vector: Vec3) -> Vector3 {
    Vector3::new(vector.x, vector.y, vector.z)
}

pub fn to_2d(vector: Vec3) -> Vector2 {
    Vector2::new(vector.x, vector.y)
}

/// A `Vector2` or a `Vector3`.
pub fn vector_of(value: &Variant) -> Option<Vec3> {
    value.try_to().map(from_3d).or_else(|_| value.try_to().map(from_2d)).ok()
}

pub fn vector_variant(vector: Vec3, flat: bool) -> Variant {
    if flat { to_2d(vector).to_variant() } else { to_3d(vector).to_variant() }
}

/// Bit for bit, which takes no branch for each number.
#[inline(always)]
pub fn is_identical(a: &Transform3D, b: &Transform3D) -> bool {
    // SAFETY: a transform is twelve floats.
    let bits = |transform| unsafe { std::mem::transmute::<Transform3D, [u32; 12]>(transform) };
    bits(*a) == bits(*b)
}

#[inline(always)]
pub fn affine_3d(
    Transform3D { basis: Basis { rows: [a, b, c] }, origin }: Transform3D,
) -> Affine3A {
    Affine3A::from_cols(
        Vec3A::new(a.x, b.x, c.x),
        Vec3A::new(a.y, b.y, c.y),
        Vec3A::new(a.z, b.z, c.z),
        Vec3A::new(origin.x, origin.y, origin.z),
    )
}

pub fn affine_2d(transform: Transform2D) -> Affine3A {
    Affine3A::from_cols(
        from_2d(transform.a).into(),
        from_2d(transform.b).into(),
        Vec3A::Z,
        from_2d(transform.origin).into(),
    )
}

#[inline(always)]
pub fn transform_3d(affine: &Affine3A) -> Transform3D {
    let Mat3A { x_axis: x, y_axis: y, z_axis: z } = affine.matrix3;
    let rows =
        [Vector3::new(x.x, y.x, z.x), Vector3::new(x.y, y.y, z.y), Vector3::new(x.z, y.z, z.z)];
    Transform3D { basis: Basis { rows }, origin: to_3d(affine.translation.into()) }
}

pub fn transform_2d(affine: &Affine3A) -> Transform2D {
    let [a, b, _, origin] = affine.to_cols_array_2d().map(|[x, y, _]| Vector2::new(x, y));
    Transform2D::from_cols(a, b, origin)
}

/// A 2D node keeps its angle and scale, so a mirrored one stays mirrored along the same axis.
#[inline]
pub fn flat_pose(local: &Affine3A, (angle, scale): (f32, Vector2)) -> Pose {
    Pose {
        position: local.translation.into(),
        rotation: Quat::from_rotation_z(angle),
        scale: from_2d(scale).with_z(1.0),
    }
}

impl Spatial {
    pub fn of(node: &Gd<Node>) -> Option<Self> {
        NODE_3D.cast(node).map(Self::Solid).or_else(|| NODE_2D.cast(node).map(Self::Flat))
    }

    pub fn is_flat(&self) -> bool {
        matches!(self, Self::Flat(_))
    }

    pub fn is_valid(&self) -> bool {
        match self {
            Self::Flat(node) => is_alive(node),
            Self::Solid(node) => is_alive(node),
        }
    }

    pub fn is_top_level(&self) -> bool {
        match self {
            Self::Flat(node) => node.is_set_as_top_level(),
            Self::Solid(node) => node.is_set_as_top_level(),
        }
    }

    pub fn node(&self) -> Gd<Node> {
        match self {
            Self::Flat(node) => to_node(node),
            Self::Solid(node) => to_node(node),
        }
    }

    #[inline]
    pub fn local(&self) -> Affine3A {
        match self {
            Self::Flat(node) => affine_2d(node.get_transform()),
            Self::Solid(node) => affine_3d(node.get_transform()),
        }
    }

    /// The node must be inside the tree.
    pub fn global(&self) -> Affine3A {
        match self {
            Self::Flat(node) => affine_2d(node.get_global_transform()),
            Self::Solid(node) => affine_3d(node.get_global_transform()),
        }
    }

    /// As [`Spatial::global`], for a node that the caller knows to be alive.
    #[inline(always)]
    pub unsafe fn global_unchecked(&self) -> Affine3A {
        match self {
            // SAFETY: the caller's promise.
            Self::Solid(node) => {
                affine_3d(unsafe { Direct::calls().global_transform(node.obj_sys()) })
            }
            Self::Flat(_) => self.global(),
        }
    }

    /// What takes the local transform to the global one.
    pub fn frame(&self) -> Affine3A {
        match self {
            Self::Flat(node) if !node.is_set_as_top_level() => {
                let parent = node.get_parent().and_then(|parent| CANVAS_ITEM.cast(&parent));
                parent.map(|parent| affine_2d(parent.get_global_transform()))
            }
            Self::Flat(_) => None,
            Self::Solid(node) => {
                node.get_parent_node_3d().map(|parent| affine_3d(parent.get_global_transform()))
            }
        }
        .unwrap_or(Affine3A::IDENTITY)
    }

    /// The local pose. `local` is the local transform, which the caller has read already.
    #[inline]
    pub fn pose(&self, local: &Affine3A) -> Pose {
        match self {
            Self::Flat(node) => flat_pose(local, (node.get_rotation(), node.get_scale())),
            Self::Solid(_) => Pose::from_affine(local),
        }
    }

    pub fn position(&self) -> Vec3 {
        match self {
            Self::Flat(node) => from_2d(node.get_position()),
            Self::Solid(node) => from_3d(node.get_position()),
        }
    }

    pub fn set_position(&mut self, position: Vec3) {
        match self {
            Self::Flat(node) => node.set_position(to_2d(position)),
            Self::Solid(node) => node.set_position(to_3d(position)),
        }
    }

    /// Euler angles as the node keeps them; in 2D, only z.
    pub fn angles(&self) -> Vec3 {
        match self {
            Self::Flat(node) => Vec3::Z * node.get_rotation(),
            Self::Solid(node) => from_3d(node.get_rotation()),
        }
    }

    pub fn set_angles(&mut self, angles: Vec3) {
        match self {
            Self::Flat(node) => node.set_rotation(angles.z),
            Self::Solid(node) => node.set_rotation(to_3d(angles)),
        }
    }

    pub fn scale(&self) -> Vec3 {
        match self {
            Self::Flat(node) => from_2d(node.get_scale()).with_z(1.0),
            Self::Solid(node) => from_3d(node.get_scale()),
        }
    }

    pub fn set_scale(&mut self, scale: Vec3) {
        match self {
            Self::Flat(node) => node.set_scale(to_2d(scale)),
            Self::Solid(node) => node.set_scale(to_3d(scale)),
        }
    }

    pub fn set_local(&mut self, transform: &Affine3A) {
        match self {
            Self::Flat(node) => node.set_transform(transform_2d(transform)),
            Self::Solid(node) => node.set_transform(transform_3d(transform)),
        }
    }

    /// Where relevance measures a world position: the core's grid is over x and z.
    pub fn on_ground(position: Vec3, flat: bool) -> Vec3 {
        if flat { Vec3::new(position.x, 0.0, position.y) } else { position }
    }

    pub fn ground_position(&self) -> Vec3 {
        Self::on_ground(self.global().translation.into(), self.is_flat())
    }
}
