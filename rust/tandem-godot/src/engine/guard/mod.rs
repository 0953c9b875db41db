//! Stands between the engine and godot-rust, and checks every call that comes in.
//!
//! godot-rust gets the engine's functions through [`interpose`], which swaps those that hand
//! callbacks to the engine. So each method, property, virtual, notification and callable of each
//! class passes through here, and the rest of the crate can rely on four things:
//!
//! - One thread at a time runs it, and that is the main one unless [`rules`] says otherwise.
//! - While it runs, no other thread destroys a node of Tandem's that has been in the tree, or an
//!   ancestor of one. Such a node gets its `PREDELETE` on the main thread, after it is gone.
//! - An object's Rust part outlives its own methods, even if a script frees it from inside one.
//! - Each argument has the declared type, and none is a freed object.
//!
//! Which functions godot-rust calls is no part of its API, so `Cargo.toml` pins its version.
//!
//! Every `unsafe` function here is a callback of the GDExtension interface or a part of one, and
//! asks only what the engine promises of that callback's pointers.

#![allow(unsafe_op_in_unsafe_fn)]

pub mod binds;
mod callables;
mod classes;
mod containers;
mod deprecated;
mod instance;
mod methods;
mod rules;
pub mod shortcuts;
mod signature;
mod turn;
mod virtuals;

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::OnceLock;

use godot::prelude::*;
use godot::sys;

#[cfg(feature = "objects")]
pub use instance::lock_unbound;
pub use turn::{adopt_main_thread, is_nested, run_postponed};

type Function = unsafe extern "C" fn();
type Lookup = unsafe extern "C" fn(*const c_char) -> Option<Function>;

static LOOKUP: OnceLock<Lookup> = OnceLock::new();

macro_rules! swapped {
    ($($name:ident: $Type:ident = $ours:expr,)*) => {
        /// The engine's own versions of the functions that are swapped.
        mod original {
            use super::*;

            $(pub fn $name() -> sys::$Type {
                static FOUND: OnceLock<sys::$Type> = OnceLock::new();
                // SAFETY: the interface gives the function of this name this type.
                *FOUND.get_or_init(|| unsafe {
                    let name = concat!(stringify!($name), "\0").as_ptr().cast();
                    let found = LOOKUP.get().and_then(|lookup| lookup(name));
                    transmute::<Function, sys::$Type>(found.expect("every supported engine has it"))
                })
            })*
        }

        unsafe extern "C" fn look_up(name: *const c_char) -> Option<Function> {
            let text = CStr::from_ptr(name).to_str().ok()?;
            if let Some(ours) = deprecated::stand_in(text) {
                return Some(ours);
            }
            let original = LOOKUP.get()?(name)?;
            Some(match text {
                $(stringify!($name) => transmute::<sys::$Type, Function>($ours),)*
                _ => original,
            })
        }
    };
}

swapped! {
    get_godot_version2: GDExtensionInterfaceGetGodotVersion2 = original::get_godot_version2(),
    classdb_register_extension_class5: GDExtensionInterfaceClassdbRegisterExtensionClass5 = classes::register::<5>,
    // A binding for 4.7 calls this one. Its argument has the same layout, and no Rust type for 4.6.
    classdb_register_extension_class6: GDExtensionInterfaceClassdbRegisterExtensionClass4 = classes::register::<6>,
    classdb_register_extension_class_method: GDExtensionInterfaceClassdbRegisterExtensionClassMethod = methods::register,
    classdb_register_extension_class_property: GDExtensionInterfaceClassdbRegisterExtensionClassProperty = methods::register_property,
    object_set_instance: GDExtensionInterfaceObjectSetInstance = instance::attach,
    classdb_get_method_bind: GDExtensionInterfaceClassdbGetMethodBind = binds::note,
    object_method_bind_ptrcall: GDExtensionInterfaceObjectMethodBindPtrcall = binds::call_typed,
    object_method_bind_call: GDExtensionInterfaceObjectMethodBindCall = binds::call,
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
