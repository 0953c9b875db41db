//! Tells a wrong prediction from one that differs only by rounding.

use godot::prelude::*;

use super::Numbers;

/// Whether two values differ by no more than rounding can explain.
pub fn is_close(a: &Variant, b: &Variant) -> bool {
    if let (Some(a), Some(b)) = (Numbers::of(a), Numbers::of(b)) {
        let near = |(&a, &b): (&f64, &f64)| {
            a.to_bits() == b.to_bits() || (a - b).abs() <= 1e-3 + 1e-6 * a.abs()
        };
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
        _ => a == b,
    }
}
