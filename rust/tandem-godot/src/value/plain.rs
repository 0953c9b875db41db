//! The types that are sent as their bytes in memory. Every platform of Godot is little-endian.

use godot::prelude::*;

/// # Safety
/// The type has no padding, and any bytes make a valid value.
pub(super) unsafe trait Plain: Copy {
    fn bytes_of(values: &[Self]) -> &[u8] {
        // SAFETY: there is no padding, so all these bytes are initialised.
        unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
    }

    /// As many values as `bytes` hold.
    fn all_in(bytes: &[u8]) -> impl Iterator<Item = Self> {
        // SAFETY: each chunk has enough bytes, and any bytes make a valid value.
        let read = |chunk: &[u8]| unsafe { chunk.as_ptr().cast::<Self>().read_unaligned() };
        bytes.chunks_exact(size_of::<Self>()).map(read)
    }
}

macro_rules! plain {
    ($($type:ty),*) => {
        // SAFETY: each is a number, or `repr(C)` with fields of one number type.
        $(unsafe impl Plain for $type {})*
    };
}

plain!(u8, i32, i64, f32, f64, Vector2i, Vector3i, Vector4i, Rect2i);
plain!(Vector2, Vector3, Vector4, Rect2, Plane, Quaternion, Aabb, Color);
plain!(Transform2D, Basis, Transform3D, Projection);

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
pub(super) use match_plain;
