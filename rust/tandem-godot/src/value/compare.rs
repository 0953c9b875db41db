//! Tells a wrong prediction from one that differs only by rounding.

use godot::prelude::*;

use super::Numbers;
use crate::engine::spatial::{affine_2d, affine_3d};

fn is_near(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a - b).abs() <= 1e-3 + 1e-6 * a.abs()
}

/// Whether two values differ by no more than rounding can explain.
pub fn is_close(a: &Variant, b: &Variant) -> bool {
    if let (Some(a), Some(b)) = (Numbers::of(a), Numbers::of(b)) {
        let near = |(&a, &b): (&f64, &f64)| is_near(a, b);
        return if a.is_integer() && b.is_integer() {
            a.as_slice() == b.as_slice()
        } else {
            a.len() == b.len() && a.as_slice().iter().zip(b.as_slice()).all(near)
        };
    }
    match (a.get_type(), b.get_type()) {
        (VariantType::ARRAY, VariantType::ARRAY) => {
            let (a, b) = (a.to::<AnyArray>(), b.to::<AnyArray>());
            a.len() == b.len()
                && a.iter_shared().zip(b.iter_shared()).all(|(a, b)| is_close(&a, &b))
        }
        (VariantType::TRANSFORM2D | VariantType::TRANSFORM3D | VariantType::BASIS, other)
            if other == a.get_type() =>
        {
            let numbers = |value: &Variant| match value.get_type() {
                VariantType::TRANSFORM2D => affine_2d(value.to()),
                VariantType::TRANSFORM3D => affine_3d(value.to()),
                _ => affine_3d(Transform3D::new(value.to(), Vector3::ZERO)),
            };
            let mut pairs = numbers(a).to_cols_array().into_iter().zip(numbers(b).to_cols_array());
            pairs.all(|(a, b)| is_near(a.into(), b.into()))
        }
        (VariantType::NIL | VariantType::OBJECT, VariantType::NIL | VariantType::OBJECT) => {
            a == b || !(a.booleanize() || b.booleanize())
        }
        _ => a == b,
    }
}
