//! Has the processor load memory before it is needed. In a large world the loops over all objects
//! otherwise spend most of their time waiting for it.

use std::rc::Rc;
use std::sync::OnceLock;

use godot::classes::ClassDb;
use godot::prelude::*;

use super::direct::ObjectPtr;
use super::guard::binds::has_class;

const LINE: usize = 64;
/// About the size of a node.
const NODE_LINES: usize = 18;

/// The first `lines` cache lines at an address.
#[inline(always)]
pub fn prefetch<T>(_address: *const T, _lines: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0.._lines {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads nothing, and faults at no address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(_address.cast::<i8>().wrapping_add(LINE * line)) };
    }
}

/// The same, from the counts that lie before the value.
#[inline(always)]
pub fn prefetch_shared<T>(value: &Rc<T>, lines: usize) {
    prefetch(Rc::as_ptr(value).wrapping_byte_sub(2 * size_of::<usize>()), lines);
}

#[inline(always)]
pub fn prefetch_node(node: ObjectPtr) {
    prefetch(node, NODE_LINES);
}

/// Where nodes keep what is asked of them in every tick, in bytes. Nothing is read by these, so a
/// wrong one costs only time.
#[derive(Clone, Copy)]
pub struct Fetcher {
    solid: usize,
    flat: usize,
    tree: usize,
}

/// Where a live object holds `value`. It must have been given that, so the search ends inside it.
unsafe fn place_of<T: PartialEq + Copy>(object: ObjectPtr, value: T) -> Option<usize> {
    // SAFETY: the caller's promise.
    let holds =
        |&offset: &usize| unsafe { object.byte_add(offset).cast::<T>().read_unaligned() } == value;
    (0..2 * NODE_LINES * LINE).step_by(size_of::<f32>()).find(holds)
}

fn place_of_transform<T: PartialEq + Copy + ToGodot>(class: &str, transform: T) -> Option<usize> {
    let class = Some(StringName::from(class)).filter(has_class)?;
    let mut node: Gd<Node> = ClassDb::singleton().instantiate(&class).try_to().ok()?;
    node.set("transform", &transform.to_variant());
    // SAFETY: it has just been given it.
    let place = unsafe { place_of(node.obj_sys(), transform) };
    node.free();
    place
}

impl Fetcher {
    pub fn get() -> Self {
        static FOUND: OnceLock<Fetcher> = OnceLock::new();
        *FOUND.get_or_init(|| {
            let solid = Transform3D::IDENTITY.translated(Vector3::new(7.0, 11.0, 13.0));
            let flat = Transform2D::IDENTITY.translated(Vector2::new(7.0, 11.0));
            let tree = super::scene_tree().and_then(|tree| {
                let root = super::nullable(tree.get_root()).filter(|root| root.is_inside_tree())?;
                // SAFETY: a node that is inside a tree points to it.
                unsafe { place_of(root.obj_sys(), tree.obj_sys()) }
            });
            Self {
                solid: place_of_transform("Node3D", solid).unwrap_or(0),
                flat: place_of_transform("Node2D", flat).unwrap_or(0),
                tree: tree.unwrap_or(0),
            }
        })
    }

    /// For reading a node's transform. A `Node3D` first looks at flags that lie a little after it.
    #[inline(always)]
    pub fn for_reading(&self, node: ObjectPtr, is_flat: bool) {
        let start = node.wrapping_byte_add(if is_flat { self.flat } else { self.solid });
        prefetch(start, 1);
        prefetch(start.wrapping_byte_add(44), 1);
        prefetch(start.wrapping_byte_add(if is_flat { 0 } else { 2 * LINE }), 1);
    }

    /// For reading it and then setting it.
    #[inline(always)]
    pub fn for_moving(&self, node: ObjectPtr, is_flat: bool) {
        if is_flat {
            return prefetch_node(node);
        }
        prefetch(node.wrapping_byte_add(self.tree), 1);
        prefetch(node.wrapping_byte_add(self.solid), 4);
    }
}
