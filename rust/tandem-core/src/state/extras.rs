//! The parts of a transform that most objects never change, and that so travel as one value.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{Pose, Value};
use crate::NetId;

/// A node inside an object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Socket {
    pub holder: NetId,
    /// A digest of its path in there.
    pub path: u32,
}

/// Whether an object is attached to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Grasp {
    #[default]
    Free,
    Held(Socket),
    /// It was let go with this velocity, for its owner to simulate.
    Thrown([f32; 3]),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PoseExtras {
    pub top_level: bool,
    /// The lanes hold the position and the scale times two to this power, so that a parent's
    /// scale does not magnify their steps.
    pub zoom: u8,
    /// As [`Pose::with_shear`] finds it.
    pub shear: Option<[f32; 3]>,
    /// For an object whose scale is not replicated: the one that a change of parent gave it.
    pub scale: Option<[f32; 3]>,
    pub grasp: Grasp,
}

impl PoseExtras {
    const MAX_ZOOM: u8 = 20;

    /// The zoom for the children of a node with this scale in the world.
    pub fn zoom_under(scale: Vec3) -> u8 {
        // Rounding must not make a scale of 2 flicker between two zooms.
        let largest = scale.abs().max_element() * 1.01;
        (largest as u32).checked_ilog2().unwrap_or(0).min(Self::MAX_ZOOM.into()) as u8
    }

    /// The usual ones take no bytes.
    pub fn encode(&self) -> Value {
        if *self == Self::default() {
            return Value::new();
        }
        postcard::to_stdvec(self).expect("a vector takes any value").into()
    }

    /// Anything malformed counts as the usual ones.
    pub fn decode(bytes: &[u8]) -> Self {
        if bytes.is_empty() {
            return Self::default();
        }
        let is_valid = |extras: &Self| {
            let thrown =
                if let Grasp::Thrown(velocity) = extras.grasp { Some(velocity) } else { None };
            let mut numbers = [extras.shear, extras.scale, thrown].into_iter().flatten().flatten();
            extras.zoom <= Self::MAX_ZOOM && numbers.all(|number| number.is_finite())
        };
        postcard::from_bytes(bytes).ok().filter(is_valid).unwrap_or_default()
    }

    /// From the pose in the parent to the one in the lanes.
    pub fn zoom_in(&self, pose: Pose) -> Pose {
        pose.magnified((1u32 << self.zoom) as f32)
    }

    #[inline]
    pub fn zoom_out(&self, pose: Pose) -> Pose {
        if self.zoom == 0 { pose } else { pose.magnified(((1u32 << self.zoom) as f32).recip()) }
    }

    /// Whether the lanes mean the same under both.
    pub fn has_frame_of(&self, other: &Self) -> bool {
        (self.top_level, self.zoom) == (other.top_level, other.zoom)
    }
}
