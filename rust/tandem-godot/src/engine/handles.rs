//! Getting hold of objects.

use std::ptr::from_mut;

use godot::prelude::*;
use godot::sys;

use super::classes::NODE;
use super::direct::{Direct, ObjectPtr};

/// Finds a `RefCounted` by its id, unless it is freed or another thread has dropped its last
/// reference. `Gd::try_from_instance_id` would then panic.
pub fn upgrade<T: Inherits<RefCounted>>(id: InstanceId) -> Option<Gd<T>> {
    hold(id)?.try_to().ok()
}

/// The same, only to keep it alive, which costs a fraction.
pub fn hold(id: InstanceId) -> Option<Variant> {
    let (mut value, mut object) = (Variant::nil(), look_up(id));
    // SAFETY: a Variant takes an object or null. While this thread has the guard's turn, no other can
    // finish destroying an object of Tandem's.
    unsafe {
        let wrap = (sys::thread_safe().get_variant_from_type_constructor)(
            sys::GDEXTENSION_VARIANT_TYPE_OBJECT,
        )?;
        wrap(from_mut(&mut value).cast(), from_mut(&mut object).cast());
    }
    value.booleanize().then_some(value)
}

/// The same as [`upgrade`], if anything is connected to that signal of it.
pub fn listened_to(id: InstanceId, signal: &StringName) -> Option<Gd<RefCounted>> {
    let held = hold(id)?;
    // SAFETY: it is held.
    let is_heard = unsafe { Direct::calls().has_connections(look_up(id), signal) };
    if is_heard { held.try_to().ok() } else { None }
}

#[inline]
pub(super) fn look_up(id: InstanceId) -> ObjectPtr {
    // SAFETY: the engine looks up any id.
    unsafe { (sys::thread_safe().object_get_instance_from_id)(id.to_i64() as u64) }
}

/// `None` if it is freed, or no node.
#[inline]
pub fn find_node(id: InstanceId) -> Option<Gd<Node>> {
    NODE.find(id)
}

/// As `is_instance_valid`, which goes the long way round through a utility function.
#[inline]
pub fn is_alive<T: GodotClass>(object: &Gd<T>) -> bool {
    !look_up(object.instance_id_unchecked()).is_null()
}

/// The node that an object is, unless it is freed.
#[inline]
pub fn as_node(object: &Gd<Object>) -> Option<Gd<Node>> {
    find_node(object.instance_id_unchecked())
}

/// For the result of a method that is an `Option` under `api-4-6`, and none under `api-4-7`.
pub fn nullable<T: GodotClass>(object: impl Into<Option<Gd<T>>>) -> Option<Gd<T>> {
    object.into()
}
