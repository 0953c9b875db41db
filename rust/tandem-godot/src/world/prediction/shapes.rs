//! The shapes of a collision object, in 2D or 3D.

use glam::Affine3A;
use godot::prelude::*;

use crate::engine::spatial::{Spatial, affine_2d, affine_3d, vector_of};
use crate::engine::stepping::Dimension;

#[derive(PartialEq)]
pub struct Shape {
    pub rid: Rid,
    pub transform: Variant,
    pub is_disabled: bool,
    /// In 2D, the margin of one that is solid from one side only.
    pub one_way: Option<f32>,
}

/// In the order that the physics server has them.
pub fn of(object: &Spatial) -> Vec<Shape> {
    let ask = |method, arguments: &[Variant]| object.node().call(method, arguments);
    let owners = ask("get_shape_owners", &[]).try_to::<PackedInt32Array>().unwrap_or_default();
    let mut shapes = Vec::new();
    for &owner in owners.as_slice() {
        let ask_owner = |method| ask(method, vslice![owner]);
        let is_one_way =
            object.is_flat() && ask_owner("is_shape_owner_one_way_collision_enabled").booleanize();
        let margin = || ask_owner("get_shape_owner_one_way_collision_margin").try_to().ok();
        for own in 0..ask_owner("shape_owner_get_shape_count").try_to().unwrap_or(0) {
            let ask_shape = |method| ask(method, vslice![owner, own]);
            let Ok(resource) = ask_shape("shape_owner_get_shape").try_to::<Gd<Resource>>() else {
                continue;
            };
            let shape = Shape {
                rid: resource.get_rid(),
                transform: ask_owner("shape_owner_get_transform"),
                is_disabled: ask_owner("is_shape_owner_disabled").booleanize(),
                one_way: if is_one_way { margin() } else { None },
            };
            shapes.push((ask_shape("shape_owner_get_shape_index").try_to().unwrap_or(0), shape));
        }
    }
    shapes.sort_by_key(|(index, _)| *index);
    shapes.into_iter().map(|(_, shape)| shape).collect()
}

/// A distance from the object's origin that none of its shapes reaches past.
pub fn reach(object: &Spatial) -> f32 {
    let scale = |affine: &Affine3A| {
        let [x, y, z] = [affine.x_axis, affine.y_axis, affine.z_axis].map(|axis| axis.length());
        if object.is_flat() { x.max(y) } else { x.max(y).max(z) }
    };
    let reach = |shape: &Shape| {
        let transform = match shape.transform.try_to() {
            Ok(flat) => affine_2d(flat),
            Err(_) => affine_3d(shape.transform.try_to().unwrap_or_default()),
        };
        let data = Dimension::of(object.is_flat()).call("shape_get_data", vslice![shape.rid]);
        transform.translation.length() + radius(&data) * scale(&transform)
    };
    of(object).iter().map(reach).fold(0.0, f32::max) * scale(&object.global())
}

/// Without end for a mesh, a plane and the like.
fn radius(data: &Variant) -> f32 {
    let number = |value: Option<Variant>| value?.try_to::<f32>().ok();
    let of_capsule = || {
        let data = data.try_to::<VarDictionary>().ok()?;
        Some(number(data.get("radius"))? + number(data.get("height"))? / 2.0)
    };
    match data.get_type() {
        VariantType::PACKED_VECTOR2_ARRAY => data
            .to::<PackedVector2Array>()
            .as_slice()
            .iter()
            .map(|it| it.length())
            .fold(0.0, f32::max),
        VariantType::PACKED_VECTOR3_ARRAY => data
            .to::<PackedVector3Array>()
            .as_slice()
            .iter()
            .map(|it| it.length())
            .fold(0.0, f32::max),
        _ => (data.try_to().ok().or(vector_of(data).map(|size| size.length())))
            .or_else(of_capsule)
            .unwrap_or(f32::INFINITY),
    }
}
