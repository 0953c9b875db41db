//! A quick way to tell that nothing has changed in a node.

use std::hash::{BuildHasher, Hash, Hasher};

use godot::prelude::*;

use super::direct::{Bits, Direct};
use super::spatial::Spatial;

/// A hash of the node's transform, `top_level` and properties. `None` if one of those can change in
/// place, or the node is gone.
///
/// # Safety
/// `spatial` is the same node, and `is_alive` is true only while that is alive. A getter may free it.
#[inline]
pub unsafe fn fingerprint(
    node: &Gd<Node>,
    spatial: Option<&Spatial>,
    properties: &[StringName],
    is_alive: impl Fn() -> bool,
) -> Option<u64> {
    let (direct, node) = (Direct::calls(), node.obj_sys());
    let mut hasher = ahash::RandomState::with_seeds(1, 2, 3, 4).build_hasher();
    if let (Some(spatial), true) = (spatial, is_alive()) {
        // SAFETY: it is alive, and `spatial` tells its class.
        let transform = unsafe {
            direct.is_top_level(node, spatial.is_flat()).hash(&mut hasher);
            match spatial {
                Spatial::Flat(_) => super::spatial::affine_2d(direct.transform_2d(node)),
                Spatial::Solid(_) => super::spatial::affine_3d(direct.transform(node)),
            }
        };
        transform.to_cols_array().map(f32::to_bits).hash(&mut hasher);
    }
    for name in properties {
        if !is_alive() {
            return None;
        }
        // SAFETY: it is alive.
        let value = unsafe { direct.get(node, name) };
        Bits::is_plain(value.get_type()).then(|| Bits::of(&value).hash(&mut hasher))?;
    }
    is_alive().then(|| hasher.finish())
}
