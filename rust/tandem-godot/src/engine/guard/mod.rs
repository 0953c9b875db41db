//! Stands between the engine and godot-rust, and checks every call that comes in.
//!
//! godot-rust gets the engine's functions through [`interpose`], which swaps the five that hand
//! callbacks to the engine. So each method, property, virtual, notification and callable of each
//! class passes through here, and the rest of the crate can rely on three things:
//!
//! - One thread at a time runs it, and that is the main one unless [`rules`] says otherwise.
//! - An object's Rust part outlives its own methods, even if a script frees it from inside one.
//! - Each argument has the declared type, and none is a freed object.
//!
//! A node that another thread frees gets its `PREDELETE` on the main thread, after it is gone.
//!
//! Every `unsafe` function here is a callback of the GDExtension interface or a part of one, and
//! asks only what the engine promises of that callback's pointers.

#![allow(unsafe_op_in_unsafe_fn)]

mod callables;
mod classes;
mod containers;
mod instance;
mod methods;
mod rules;
mod signature;
mod turn;
mod virtuals;

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::OnceLock;

use godot::prelude::*;
use godot::sys;

pub use turn::{adopt_main_thread, is_nested, run_postponed};

type Function = unsafe extern "C" fn();
type Lookup = unsafe extern "C" fn(*const c_char) -> Option<Function>;

static LOOKUP: OnceLock<Lookup> = OnceLock::new();

macro_rules! swapped {
    ($($name:ident: $Type:ident = $ours:path,)*) => {
        /// The engine's own versions of the functions that are swapped.
        struct Originals { $($name: sys::$Type,)* }

        fn originals() -> &'static Originals {
            static ORIGINALS: OnceLock<Originals> = OnceLock::new();
            ORIGINALS.get_or_init(|| Originals {
                // SAFETY: the interface gives the function of this name this type.
                $($name: unsafe {
                    let name = concat!(stringify!($name), "\0").as_ptr().cast();
                    let found = LOOKUP.get().and_then(|lookup| lookup(name));
                    transmute::<Function, sys::$Type>(found.expect(stringify!($name)))
                },)*
            })
        }

        unsafe extern "C" fn look_up(name: *const c_char) -> Option<Function> {
            match CStr::from_ptr(name).to_str() {
                $(Ok(stringify!($name)) => Some(transmute::<sys::$Type, Function>($ours)),)*
                _ => LOOKUP.get()?(name),
            }
        }
    };
}

swapped! {
    classdb_register_extension_class4: GDExtensionInterfaceClassdbRegisterExtensionClass4 = classes::register,
    classdb_register_extension_class_method: GDExtensionInterfaceClassdbRegisterExtensionClassMethod = methods::register,
    classdb_register_extension_class_property: GDExtensionInterfaceClassdbRegisterExtensionClassProperty = methods::register_property,
    object_set_instance: GDExtensionInterfaceObjectSetInstance = instance::attach,
    callable_custom_create2: GDExtensionInterfaceCallableCustomCreate2 = callables::create,
}

/// Returns what godot-rust is to get in place of the engine's `lookup`.
pub fn interpose(
    lookup: sys::GDExtensionInterfaceGetProcAddress,
) -> sys::GDExtensionInterfaceGetProcAddress {
    let lookup = lookup?;
    LOOKUP.get_or_init(|| lookup);
    adopt_main_thread();
    Some(look_up)
}

/// The engine's functions, for any thread.
fn engine() -> &'static sys::GDExtensionInterface {
    // SAFETY: the engine calls back only while godot-rust is initialised.
    unsafe { sys::thread_safe() }
}

unsafe fn text(name: sys::GDExtensionConstStringNamePtr) -> String {
    (*name.cast::<StringName>()).to_string()
}

#[cold]
fn report_wrong_thread(class: &str, method: &str) {
    godot_error!(
        "{class}.{method}() can only be called from the main thread. Use call_deferred()."
    );
}
