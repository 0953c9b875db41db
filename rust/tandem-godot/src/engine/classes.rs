//! Tells the class of a node by the engine's tag for it.
//!
//! godot-rust's casts, even those to a base, make a string of the class's name each time and have the
//! engine compare it with every base's.

use std::marker::PhantomData;
use std::sync::OnceLock;

use godot::classes::{CanvasItem, Control};
use godot::prelude::*;
use godot::sys;

use super::direct::ObjectPtr;
use super::handles::look_up;

/// One of the engine's own classes of node. `T` is that, or a base of it.
pub struct Class<T> {
    name: &'static str,
    /// 0 in an engine that lacks the class.
    tag: OnceLock<usize>,
    _type: PhantomData<fn() -> T>,
}

pub static NODE: Class<Node> = Class::named("Node");
pub static NODE_2D: Class<Node2D> = Class::named("Node2D");
pub static NODE_3D: Class<Node3D> = Class::named("Node3D");
pub static CANVAS_ITEM: Class<CanvasItem> = Class::named("CanvasItem");
pub static CONTROL: Class<Control> = Class::named("Control");
pub static RIGID_BODIES: [Class<Node>; 2] =
    [Class::named("RigidBody3D"), Class::named("RigidBody2D")];
pub static ANIMATABLE_BODIES: [Class<Node>; 2] =
    [Class::named("AnimatableBody3D"), Class::named("AnimatableBody2D")];

impl<T: Inherits<Node>> Class<T> {
    const fn named(name: &'static str) -> Self {
        Self { name, tag: OnceLock::new(), _type: PhantomData }
    }

    /// Null unless the object is alive and of this class.
    #[inline]
    fn pointer_to(&self, id: InstanceId) -> ObjectPtr {
        // SAFETY: the name outlives the call, and the engine casts null to null.
        unsafe {
            let engine = sys::thread_safe();
            let find = || (engine.classdb_get_class_tag)(StringName::from(self.name).string_sys());
            match *self.tag.get_or_init(|| find() as usize) {
                0 => std::ptr::null_mut(),
                tag => (engine.object_cast_to)(look_up(id), tag as _),
            }
        }
    }

    /// `None` if it is freed, or of another class.
    #[inline]
    pub fn find(&self, id: InstanceId) -> Option<Gd<T>> {
        // SAFETY: it is a `T` or null, and a node has no count of references to raise.
        unsafe { Gd::from_sys_init_opt(|result| *result.cast() = self.pointer_to(id)) }
    }

    #[inline]
    pub fn cast(&self, object: &Gd<impl GodotClass>) -> Option<Gd<T>> {
        self.find(object.instance_id_unchecked())
    }

    #[inline]
    pub fn has(&self, object: &Gd<impl GodotClass>) -> bool {
        !self.pointer_to(object.instance_id_unchecked()).is_null()
    }
}

/// As `upcast`, which is also what a freed node gets.
#[inline]
pub fn to_node<T: Inherits<Node>>(node: &Gd<T>) -> Gd<Node> {
    NODE.cast(node).unwrap_or_else(|| node.clone().upcast())
}
