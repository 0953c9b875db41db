//! Looks each of the engine's methods up when it is first called.
//!
//! godot-rust asks for them all at the start, and panics if one is missing, as some are in every
//! export template that was built with less. So what it gets is a note of what it asked for.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use godot::prelude::*;
use godot::sys;

use super::{engine, original, text};

struct Bind {
    found: AtomicPtr<()>,
    class: String,
    method: String,
    hash: i64,
}

pub fn has_class(name: &StringName) -> bool {
    // SAFETY: the name outlives the call.
    !unsafe { (engine().classdb_get_class_tag)(name.string_sys()) }.is_null()
}

/// The engine's own pointer, for [`call_directly`]. Null if it lacks the class or the method.
pub fn find(class: &str, method: &str, hash: i64) -> sys::GDExtensionMethodBindPtr {
    let (class, method) = (StringName::from(class), StringName::from(method));
    if !has_class(&class) {
        return std::ptr::null();
    }
    // SAFETY: both names outlive the call.
    unsafe { original::classdb_get_method_bind()(class.string_sys(), method.string_sys(), hash) }
}

pub fn call_directly() -> sys::GDExtensionInterfaceObjectMethodBindPtrcall {
    original::object_method_bind_ptrcall()
}

impl Bind {
    #[inline]
    unsafe fn resolve(
        note: sys::GDExtensionMethodBindPtr,
    ) -> Option<sys::GDExtensionMethodBindPtr> {
        let bind = &*note.cast::<Self>();
        let found = bind.found.load(Relaxed);
        if found.is_null() { bind.look_up() } else { Some(found.cast_const().cast()) }
    }

    #[cold]
    fn look_up(&self) -> Option<sys::GDExtensionMethodBindPtr> {
        let Self { class, method, hash, .. } = self;
        let found = find(class, method, *hash);
        if found.is_null() {
            godot_error!("Tandem needs {class}.{method}(), which this build of Godot lacks.");
            return None;
        }
        self.found.store(found.cast_mut().cast(), Relaxed);
        Some(found)
    }
}

pub unsafe extern "C" fn note(
    class: sys::GDExtensionConstStringNamePtr,
    method: sys::GDExtensionConstStringNamePtr,
    hash: sys::GDExtensionInt,
) -> sys::GDExtensionMethodBindPtr {
    let (class, method) = (text(class), text(method));
    Box::into_raw(Box::new(Bind { found: AtomicPtr::new(null_mut()), class, method, hash })).cast()
}

/// A missing method leaves `result` at the default that godot-rust has put there.
pub unsafe extern "C" fn call_typed(
    note: sys::GDExtensionMethodBindPtr,
    object: sys::GDExtensionObjectPtr,
    arguments: *const sys::GDExtensionConstTypePtr,
    result: sys::GDExtensionTypePtr,
) {
    if let Some(method) = Bind::resolve(note) {
        call_directly()(method, object, arguments, result);
    }
}

pub unsafe extern "C" fn call(
    note: sys::GDExtensionMethodBindPtr,
    object: sys::GDExtensionObjectPtr,
    arguments: *const sys::GDExtensionConstVariantPtr,
    count: sys::GDExtensionInt,
    result: sys::GDExtensionUninitializedVariantPtr,
    error: *mut sys::GDExtensionCallError,
) {
    match Bind::resolve(note) {
        Some(method) => {
            original::object_method_bind_call()(method, object, arguments, count, result, error);
        }
        None => (engine().variant_new_nil)(result),
    }
}
