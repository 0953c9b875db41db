//! Any Variant but an object, as compact bytes. The first byte is Godot's number for its type.

mod decode;
mod encode;
mod numbers;

use godot::prelude::*;

pub use decode::{decode, decode_finite, decode_with_objects};
pub use encode::{encode, encode_with_objects};
pub use numbers::Numbers;

/// Tags beyond Godot's own.
const TRUE: u8 = 64;
const SHORT_FLOAT: u8 = 65;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeError {
    #[error("it holds a value of type {}, which cannot be sent; send an id or a path instead", .0.godot_type_name())]
    Unsendable(VariantType),
    #[error("it is nested more than {} deep, or holds itself", tandem_core::limits::VALUE_DEPTH)]
    TooDeep,
    #[error("it is larger than {} bytes", tandem_core::limits::VALUE_BYTES)]
    TooLarge,
}

/// Types that are sent as their bytes in memory. Every platform of Godot is little-endian.
///
/// # Safety
/// The type has no padding, and any bytes make a valid value.
unsafe trait Plain: Copy {
    /// The size of its floats; 0 if it has none.
    const FLOAT_BYTES: usize;
}

macro_rules! plain {
    ($bytes:literal: $($type:ty),*) => {
        // SAFETY: each is a number, or `repr(C)` with fields of one number type.
        $(unsafe impl Plain for $type { const FLOAT_BYTES: usize = $bytes; })*
    };
}

plain!(0: u8, i32, i64, Vector2i, Vector3i, Vector4i, Rect2i);
plain!(4: f32, Vector2, Vector3, Vector4, Rect2, Transform2D, Plane, Quaternion, Aabb, Basis, Transform3D, Projection, Color);
plain!(8: f64);

/// Runs `$one` with `T` as the type of a plain Variant, or `$many` with that of a packed array's elements.
macro_rules! match_plain {
    ($kind:expr, $T:ident, $one:expr, $many:expr, $other:expr) => {
        match_plain!(@ $kind, $T, $other,
            ($one; VECTOR2 Vector2, VECTOR2I Vector2i, VECTOR3 Vector3, VECTOR3I Vector3i, VECTOR4 Vector4,
                VECTOR4I Vector4i, RECT2 Rect2, RECT2I Rect2i, TRANSFORM2D Transform2D, PLANE Plane,
                QUATERNION Quaternion, AABB Aabb, BASIS Basis, TRANSFORM3D Transform3D,
                PROJECTION Projection, COLOR Color),
            ($many; PACKED_BYTE_ARRAY u8, PACKED_INT32_ARRAY i32, PACKED_INT64_ARRAY i64,
                PACKED_FLOAT32_ARRAY f32, PACKED_FLOAT64_ARRAY f64, PACKED_VECTOR2_ARRAY Vector2,
                PACKED_VECTOR3_ARRAY Vector3, PACKED_VECTOR4_ARRAY Vector4, PACKED_COLOR_ARRAY Color))
    };
    (@ $kind:expr, $T:ident, $other:expr, $(($body:expr; $($name:ident $type:ty),*)),*) => {
        match $kind {
            $($(VariantType::$name => {
                type $T = $type;
                $body
            })*)*
            _ => $other,
        }
    };
}
use match_plain;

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
