//! A property's value between two of its states.

use std::f64::consts::{PI, TAU};

use godot::prelude::*;
use tandem_core::state::Pose;

use super::Numbers;
use crate::engine::spatial::{affine_3d, transform_3d};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blend {
    Linear,
    /// The short way round, where a whole turn is this much.
    Angle(f64),
}

impl Blend {
    pub const RADIANS: Self = Self::Angle(TAU);
    pub const DEGREES: Self = Self::Angle(360.0);

    /// `None` where it can only step.
    pub fn between(self, from: &Variant, to: &Variant, weight: f64) -> Option<Variant> {
        if from.get_type() == to.get_type()
            && let Some(transform) = between_transforms(from, to, weight as f32)
        {
            return Some(transform);
        }
        let is_quaternion = from.get_type() == VariantType::QUATERNION;
        let (from, to) = (Numbers::of(from)?, Numbers::of(to)?);
        let pairs = || from.as_slice().iter().zip(to.as_slice()).map(|(&from, &to)| (from, to));
        let to = match self {
            _ if from.len() != to.len() => return None,
            // A quaternion and its negative are one rotation.
            _ if is_quaternion && pairs().map(|(a, b)| a * b).sum::<f64>() < 0.0 => {
                to.map(|_, it| -it)
            }
            Self::Angle(turn) => {
                let short =
                    |from: f64, to: f64| (to - from + turn / 2.0).rem_euclid(turn) - turn / 2.0;
                // As Euler angles pass the pole, two of them jump although the node hardly turns.
                if pairs().filter(|&(from, to)| short(from, to).abs() > turn / 4.0).count() > 1 {
                    return None;
                }
                to.map(|index, to| from.as_slice()[index] + short(from.as_slice()[index], to))
            }
            Self::Linear if from.len() == 1 && !from.is_integer() && pairs().any(may_wrap) => {
                return None;
            }
            Self::Linear => to,
        };
        let like = if from.is_integer() { to } else { from };
        let mix = |index: usize, _| {
            from.as_slice()[index] * (1.0 - weight) + to.as_slice()[index] * weight
        };
        Some(like.map(mix).to_variant())
    }
}

/// Nothing says whether a script's number is an angle. One that leaps from one end of a usual range
/// of angles to the other steps, which is right either way.
fn may_wrap((from, to): (f64, f64)) -> bool {
    [(-PI, PI), (0.0, TAU), (-180.0, 180.0), (0.0, 360.0)].into_iter().any(|(low, high)| {
        let (edge, slack) = ((high - low) / 8.0, (high - low) / 1000.0);
        (low - slack..low + edge).contains(&from.min(to))
            && (high - edge..high + slack).contains(&from.max(to))
    })
}

fn between_transforms(from: &Variant, to: &Variant, weight: f32) -> Option<Variant> {
    let solid = |from: Transform3D, to: Transform3D| {
        let [from, to] = [from, to].map(affine_3d);
        let (pose, shear) = Pose::with_shear(&from, Pose::scale_of(&from));
        transform_3d(&pose.lerp(&Pose::from_affine(&to), weight).to_sheared(shear))
    };
    Some(match from.get_type() {
        VariantType::TRANSFORM3D => solid(from.to(), to.to()).to_variant(),
        VariantType::BASIS => {
            let [from, to] = [from, to].map(|basis| Transform3D::new(basis.to(), Vector3::ZERO));
            solid(from, to).basis.to_variant()
        }
        VariantType::TRANSFORM2D => {
            let [from, to] = [from, to].map(Variant::to::<Transform2D>);
            if from.determinant() * to.determinant() > 0.0 {
                from.interpolate_with(&to, weight).to_variant()
            } else {
                Transform2D { origin: from.origin.lerp(to.origin, weight), ..from }.to_variant()
            }
        }
        _ => return None,
    })
}
