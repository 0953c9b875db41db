//! Finds the arguments that the engine cannot encode for an RPC. It does not notice when it fails
//! to, and then writes past the end of its buffer.

use godot::prelude::*;
use godot::sys::{self, GodotFfi};

/// The engine's `Variant::MAX_RECURSION_DEPTH`.
pub const MAX_DEPTH: usize = 1024;

/// Whether an argument is nested deeper than that, as one that contains itself is.
pub fn is_too_deep(arguments: &VarArray) -> bool {
    any_too_deep(arguments, 0)
}

/// Every RPC comes through here, so the items are looked at in place.
fn any_too_deep(array: &AnyArray, depth: usize) -> bool {
    let count = array.len();
    if count == 0 {
        return false;
    }
    // SAFETY: an array's items lie side by side, and nothing here changes it or runs a script.
    let (items, type_of) = unsafe {
        let engine = sys::thread_safe();
        let first = (engine.array_operator_index_const)(array.sys(), 0);
        (std::slice::from_raw_parts(first.cast::<Variant>(), count), engine.variant_get_type)
    };
    depth > MAX_DEPTH
        // SAFETY: it takes any Variant.
        || items.iter().any(|item| match unsafe { type_of(std::ptr::from_ref(item).cast()) } {
            sys::GDEXTENSION_VARIANT_TYPE_ARRAY => {
                item.try_to::<AnyArray>().is_ok_and(|inner| any_too_deep(&inner, depth + 1))
            }
            sys::GDEXTENSION_VARIANT_TYPE_DICTIONARY => {
                item.try_to::<AnyDictionary>().is_ok_and(|inner| {
                    any_too_deep(&inner.keys_array(), depth + 1)
                        || any_too_deep(&inner.values_array(), depth + 1)
                })
            }
            _ => false,
        })
}
