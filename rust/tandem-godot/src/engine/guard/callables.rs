//! The closures that are connected to signals or deferred.

use std::ffi::c_void;

use godot::prelude::*;
use godot::sys;

use super::original;
use super::turn::{self, Turn};

type Info = sys::GDExtensionCallableCustomInfo2;

pub unsafe extern "C" fn create(callable: sys::GDExtensionUninitializedTypePtr, inner: *mut Info) {
    let create = original::callable_custom_create2();
    // One that compares itself to others is no closure, and must be given their own data.
    if (*inner).equal_func.is_some() || !turn::is_main_thread() {
        return create(callable, inner);
    }
    let inner = *inner;
    let mut guarded = Info {
        callable_userdata: Box::into_raw(Box::new(inner)).cast(),
        call_func: Some(call),
        is_valid_func: Some(is_valid),
        free_func: Some(free),
        to_string_func: inner.to_string_func.and(Some(to_string)),
        hash_func: None,
        less_than_func: None,
        get_argument_count_func: None,
        ..inner
    };
    create(callable, &mut guarded);
}

unsafe extern "C" fn call(
    inner: *mut c_void,
    arguments: *const sys::GDExtensionConstVariantPtr,
    count: sys::GDExtensionInt,
    result: sys::GDExtensionVariantPtr,
    error: *mut sys::GDExtensionCallError,
) {
    let inner = *inner.cast::<Info>();
    if let Some((_turn, call)) = Turn::on_main_thread().zip(inner.call_func) {
        call(inner.callable_userdata, arguments, count, result, error);
    } else {
        (*error).error = sys::GDEXTENSION_CALL_OK;
        godot_error!(
            "Tandem ignored a signal from another thread. A MultiplayerPeer that it uses can only \
             be polled from the main thread."
        );
    }
}

unsafe extern "C" fn is_valid(inner: *mut c_void) -> sys::GDExtensionBool {
    let inner = *inner.cast::<Info>();
    inner.is_valid_func.map_or(sys::conv::SYS_TRUE, |is_valid| is_valid(inner.callable_userdata))
}

unsafe extern "C" fn to_string(
    inner: *mut c_void,
    valid: *mut sys::GDExtensionBool,
    out: sys::GDExtensionStringPtr,
) {
    let inner = *inner.cast::<Info>();
    inner.to_string_func.expect("checked in `create`")(inner.callable_userdata, valid, out);
}

unsafe extern "C" fn free(inner: *mut c_void) {
    let inner = *Box::from_raw(inner.cast::<Info>());
    let Some(free) = inner.free_func else { return };
    match Turn::on_main_thread() {
        Some(_turn) => free(inner.callable_userdata),
        None => turn::postpone(move || free(inner.callable_userdata)),
    }
}
