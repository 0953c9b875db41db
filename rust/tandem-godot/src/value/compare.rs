//! Tells a wrong prediction from one that differs only a little.

use godot::meta::PackedElement;
use godot::prelude::*;

use super::Numbers;
use crate::engine::spatial::{affine_2d, affine_3d};

/// Whether two values differ by no more than rounding can explain.
pub fn is_close(a: &Variant, b: &Variant) -> bool {
    compare(a, b, &|a, b| {
        let is_near = |(a, b): (&f64, &f64)| {
            a.to_bits() == b.to_bits() || (a - b).abs() <= 1e-3 + 1e-6 * a.abs()
        };
        a.iter().zip(b).all(is_near)
    })
}

/// Whether two values could come from one event on two peers, as the point of a hit does. Real
/// numbers may differ by a tenth, or by a half, and a position in 2D by 16 pixels. All else is equal.
pub fn is_similar(a: &Variant, b: &Variant) -> bool {
    is_close(a, b)
        || compare(a, b, &|a, b| {
            let length = |parts: &mut dyn Iterator<Item = f64>| parts.fold(0.0, f64::hypot);
            let size = length(&mut a.iter().copied()).max(length(&mut b.iter().copied()));
            // A short vector in 2D is a direction.
            let least = if a.len() == 2 && size > 1.5 { 16.0 } else { 0.5 };
            length(&mut a.iter().zip(b).map(|(a, b)| a - b)) <= (size / 10.0).max(least)
        })
}

/// Whether two numbers, vectors or the like count as equal.
type Rule = dyn Fn(&[f64], &[f64]) -> bool;

fn compare(a: &Variant, b: &Variant, rule: &Rule) -> bool {
    if let (Some(a), Some(b)) = (Numbers::of(a), Numbers::of(b)) {
        return if a.is_integer() && b.is_integer() {
            a.as_slice() == b.as_slice()
        } else {
            a.len() == b.len() && rule(a.as_slice(), b.as_slice())
        };
    }
    match (a.get_type(), b.get_type()) {
        (VariantType::NIL | VariantType::OBJECT, VariantType::NIL | VariantType::OBJECT) => {
            a == b || !(a.booleanize() || b.booleanize())
        }
        (kind, other) if kind != other => a == b,
        (VariantType::ARRAY, _) => {
            let (a, b) = (a.to::<AnyArray>(), b.to::<AnyArray>());
            a.len() == b.len()
                && a.iter_shared().zip(b.iter_shared()).all(|(a, b)| compare(&a, &b, rule))
        }
        (VariantType::DICTIONARY, _) => {
            let (a, b) = (a.to::<AnyDictionary>(), b.to::<AnyDictionary>());
            let has =
                |(key, a): (Variant, Variant)| b.get(&key).is_some_and(|b| compare(&a, &b, rule));
            a.len() == b.len() && a.iter_shared().all(has)
        }
        (VariantType::PACKED_FLOAT32_ARRAY, _) => compare_packed::<f32>(a, b, rule),
        (VariantType::PACKED_FLOAT64_ARRAY, _) => compare_packed::<f64>(a, b, rule),
        (VariantType::PACKED_VECTOR2_ARRAY, _) => compare_packed::<Vector2>(a, b, rule),
        (VariantType::PACKED_VECTOR3_ARRAY, _) => compare_packed::<Vector3>(a, b, rule),
        (kind @ (VariantType::TRANSFORM2D | VariantType::TRANSFORM3D | VariantType::BASIS), _) => {
            let columns = |value: &Variant| {
                let affine = match kind {
                    VariantType::TRANSFORM2D => affine_2d(value.to()),
                    VariantType::TRANSFORM3D => affine_3d(value.to()),
                    _ => affine_3d(Transform3D::new(value.to(), Vector3::ZERO)),
                };
                affine.to_cols_array_2d().map(|column| column.map(f64::from))
            };
            let len = if kind == VariantType::TRANSFORM2D { 2 } else { 3 };
            columns(a).iter().zip(&columns(b)).all(|(a, b)| rule(&a[..len], &b[..len]))
        }
        _ => a == b,
    }
}

fn compare_packed<T: PackedElement + ToGodot>(a: &Variant, b: &Variant, rule: &Rule) -> bool {
    let (a, b) = (a.to::<PackedArray<T>>(), b.to::<PackedArray<T>>());
    let is_equal = |(a, b): (&T, &T)| compare(&a.to_variant(), &b.to_variant(), rule);
    a.len() == b.len() && a.as_slice().iter().zip(b.as_slice()).all(is_equal)
}
