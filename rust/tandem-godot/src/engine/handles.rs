//! Getting hold of objects.

use std::ptr::from_mut;

use godot::prelude::*;
use godot::sys;

/// Finds a `RefCounted` by its id, unless it is freed or another thread has dropped its last
/// reference. `Gd::try_from_instance_id` would then panic.
pub fn upgrade<T: Inherits<RefCounted>>(id: InstanceId) -> Option<Gd<T>> {
    let mut value = Variant::nil();
    // SAFETY: the engine looks up any id, and a Variant takes an object or null. While this thread
    // has the guard's turn, no other can finish destroying an object of Tandem's.
    unsafe {
        let engine = sys::thread_safe();
        let mut object = (engine.object_get_instance_from_id)(id.to_i64() as u64);
        let wrap =
            (engine.get_variant_from_type_constructor)(sys::GDEXTENSION_VARIANT_TYPE_OBJECT)?;
        wrap(from_mut(&mut value).cast(), from_mut(&mut object).cast());
    }
    value.try_to().ok()
}

/// For the result of a method that is an `Option` under `api-4-6`, and none under `api-4-7`.
pub fn nullable<T: GodotClass>(object: impl Into<Option<Gd<T>>>) -> Option<Gd<T>> {
    object.into()
}
