//! Reads and sets the pose of a replicated node: a `Node3D`, a `Node2D` or a `Control`.

use glam::{Quat, Vec3};
use godot::classes::{Container, Control};
use godot::prelude::*;
use tandem_core::state::{Pose, PoseExtras};

use crate::engine::classes::{CANVAS_ITEM, CONTROL, NODE_3D};
use crate::engine::direct::Direct;
use crate::engine::spatial::{
    Spatial, affine_2d, affine_3d, from_2d, to_2d, transform_2d, transform_3d,
};

/// Which parts of the pose are replicated.
#[derive(Clone, Copy, Default)]
pub struct Parts {
    pub position: bool,
    pub rotation: bool,
    pub scale: bool,
}

/// The node must be alive for every call.
#[derive(Clone)]
pub enum Placement {
    Spatial(Spatial),
    /// Its position is its offset from its anchors, which holds for a window of any size.
    Control(Gd<Control>),
}

/// The global transform that a node passes on to children of one kind, if it does.
fn frame_of(parent: &Gd<Node>, flat: bool) -> Option<glam::Affine3A> {
    if flat {
        Some(affine_2d(CANVAS_ITEM.cast(parent)?.get_global_transform()))
    } else {
        Some(affine_3d(NODE_3D.cast(parent)?.get_global_transform()))
    }
}

impl Placement {
    pub fn of(node: &Gd<Node>) -> Option<Self> {
        Spatial::of(node).map(Self::Spatial).or_else(|| CONTROL.cast(node).map(Self::Control))
    }

    pub fn spatial(&self) -> Option<&Spatial> {
        if let Self::Spatial(spatial) = self { Some(spatial) } else { None }
    }

    pub fn is_flat(&self) -> bool {
        self.spatial().is_none_or(Spatial::is_flat)
    }

    pub fn is_top_level(&self) -> bool {
        match self {
            Self::Spatial(spatial) => spatial.is_top_level(),
            Self::Control(control) => control.is_set_as_top_level(),
        }
    }

    pub fn set_top_level(&self, top_level: bool) {
        match self.clone() {
            Self::Spatial(Spatial::Solid(mut node)) => node.set_as_top_level(top_level),
            Self::Spatial(Spatial::Flat(mut node)) => node.set_as_top_level(top_level),
            Self::Control(mut node) => node.set_as_top_level(top_level),
        }
    }

    /// The zoom that its parent calls for. It must be inside the tree.
    pub fn zoom(&self, node: &Gd<Node>) -> u8 {
        let frame = node.get_parent().and_then(|parent| frame_of(&parent, self.is_flat()));
        frame.map_or(0, |frame| PoseExtras::zoom_under(Pose::scale_of(&frame)))
    }

    /// Its scale, without any mirror.
    #[inline(always)]
    pub fn size(&self) -> Vec3 {
        match self {
            Self::Spatial(Spatial::Solid(node)) => {
                // SAFETY: it is a live `Node3D`.
                let [a, b, c] = unsafe { Direct::calls().transform(node.obj_sys()) }.basis.rows;
                let squares = a * a + b * b + c * c;
                Vec3::new(squares.x.sqrt(), squares.y.sqrt(), squares.z.sqrt())
            }
            Self::Spatial(Spatial::Flat(node)) => {
                // SAFETY: it is a live `Node2D`.
                let local = unsafe { Direct::calls().transform_2d(node.obj_sys()) };
                Vec3::new(from_2d(local.a).length(), from_2d(local.b).length(), 1.0)
            }
            Self::Control(control) => from_2d(control.get_scale()).with_z(1.0).abs(),
        }
    }

    /// A container places its children by itself, on each peer for its own window.
    pub fn is_laid_out(&self) -> bool {
        matches!(self, Self::Control(control) if !control.is_set_as_top_level()
            && control.get_parent().is_some_and(|parent| parent.try_cast::<Container>().is_ok()))
    }

    /// The pose in the parent, and the shear.
    pub fn read(&self, parts: Parts) -> (Pose, Option<[f32; 3]>) {
        let (mut pose, shear, axes) = match self {
            Self::Spatial(spatial) => {
                let local = spatial.local();
                let pose = spatial.pose(&local);
                let axes = Vec3::from_array([0, 1, 2].map(|axis| local.matrix3.col(axis)[axis]));
                (pose, Pose::with_shear(&local, pose.scale).1, axes)
            }
            Self::Control(control) => {
                let position = if self.is_laid_out() { Vector2::ZERO } else { control.get_begin() };
                let (angle, scale) =
                    (control.get_rotation(), from_2d(control.get_scale()).with_z(1.0));
                let rotation = Quat::from_rotation_z(angle);
                (Pose { position: from_2d(position), rotation, scale }, None, scale)
            }
        };
        if parts.rotation {
            return (pose, shear);
        }
        // The engine may hold a mirror as a half turn and another mirror, and the turn is not sent.
        let is_mirrored = pose.scale.element_product() < 0.0;
        pose.scale = pose.scale.abs();
        if is_mirrored {
            pose.scale[axes.min_position()] *= -1.0;
        }
        (pose, None)
    }

    /// Sets the position and the rotation as far as `parts` has them, and the scale if `rescales`
    /// or along with the rotation.
    #[inline(always)]
    pub fn write(&self, pose: &Pose, shear: Option<[f32; 3]>, parts: Parts, rescales: bool) {
        match self {
            Self::Spatial(Spatial::Solid(node)) if parts.rotation => {
                let transform = transform_3d(&pose.to_sheared(shear));
                // SAFETY: it is a live `Node3D`.
                unsafe { Direct::calls().set_transform(node.obj_sys(), &transform) };
            }
            Self::Spatial(Spatial::Flat(node))
                if parts.rotation && pose.scale.min_element() > 0.0 =>
            {
                let transform = transform_2d(&pose.to_sheared(shear));
                // SAFETY: it is a live `Node2D`.
                unsafe { Direct::calls().set_transform_2d(node.obj_sys(), &transform) };
            }
            _ => self.write_in_parts(pose, shear, parts, rescales),
        }
    }

    #[inline(never)]
    fn write_in_parts(&self, pose: &Pose, shear: Option<[f32; 3]>, parts: Parts, rescales: bool) {
        match self {
            Self::Spatial(Spatial::Flat(node)) if parts.rotation => {
                // So that a script finds the mirror on the axis where the server has it.
                let mut node = node.clone();
                node.set_scale(to_2d(pose.scale));
                node.set_skew(shear.map_or(0.0, |[lean, ..]| -lean.clamp(-1.0, 1.0).asin()));
                node.set_rotation(pose.angle());
                node.set_position(to_2d(pose.position));
            }
            Self::Spatial(spatial) => {
                if rescales {
                    spatial.clone().set_scale(pose.scale);
                }
                if parts.position && spatial.is_valid() {
                    spatial.clone().set_position(pose.position);
                }
            }
            Self::Control(control) => {
                let mut control = control.clone();
                if rescales || parts.rotation {
                    control.set_scale(to_2d(pose.scale));
                }
                if parts.rotation {
                    control.set_rotation(pose.angle());
                }
                if parts.position && !self.is_laid_out() {
                    shift(control, to_2d(pose.position));
                }
            }
        }
    }
}

/// Moves a control's offsets and keeps its size. Each move emits signals, which may free it.
fn shift(mut control: Gd<Control>, begin: Vector2) {
    let span = control.get_end() - control.get_begin();
    // Moving both corners at once spares it a change of size in between.
    let position = control.get_position() + begin - control.get_begin();
    control.set_position(position);
    if control.is_instance_valid() && control.get_begin() != begin {
        control.set_begin(begin);
    }
    if control.is_instance_valid() && control.get_end() != begin + span {
        control.set_end(begin + span);
    }
}
