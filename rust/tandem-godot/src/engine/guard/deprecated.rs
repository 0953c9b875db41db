//! Stands in for the interface's deprecated functions. godot-rust insists on finding them all, and
//! an engine that was built with `deprecated=no` has none.

use std::mem::{MaybeUninit, transmute};

use godot::sys;

use super::{Function, original};

const NEVER_CALLED: [&str; 11] = [
    "array_ref",
    "callable_custom_create",
    "classdb_construct_object",
    "classdb_register_extension_class",
    "classdb_register_extension_class2",
    "classdb_register_extension_class3",
    "mem_alloc",
    "mem_free",
    "mem_realloc",
    "script_instance_create",
    "script_instance_create2",
];

pub unsafe fn stand_in(name: &str) -> Option<Function> {
    use sys::{
        GDExtensionInterfaceClassdbRegisterExtensionClass4 as Register,
        GDExtensionInterfaceGetGodotVersion as Version,
    };
    match name {
        "get_godot_version" => Some(transmute::<Version, Function>(version)),
        "classdb_register_extension_class4" => {
            Some(transmute::<Register, Function>(super::classes::register::<5>))
        }
        _ => NEVER_CALLED.contains(&name).then_some(never_called),
    }
}

unsafe extern "C" fn version(result: *mut sys::GDExtensionGodotVersion) {
    let mut whole = MaybeUninit::uninit();
    original::get_godot_version2()(whole.as_mut_ptr());
    let sys::GDExtensionGodotVersion2 { major, minor, patch, string, .. } = whole.assume_init();
    result.write(sys::GDExtensionGodotVersion { major, minor, patch, string });
}

unsafe extern "C" fn never_called() {
    unreachable!("godot-rust calls a deprecated function");
}
