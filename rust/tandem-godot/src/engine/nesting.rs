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

fn any_too_deep(array: &AnyArray, depth: usize) -> bool {
    (0..array.len()).any(|index| {
        // SAFETY: the index is in range, and nothing here changes the array or runs a script.
        // Every RPC comes through here, and `iter_shared` would copy each item.
        let (item, kind) = unsafe {
            let engine = sys::thread_safe();
            let item = (engine.array_operator_index_const)(array.sys(), index as i64);
            (&*item.cast::<Variant>(), (engine.variant_get_type)(item))
        };
        match kind {
            _ if depth > MAX_DEPTH => true,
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
        }
    })
}
