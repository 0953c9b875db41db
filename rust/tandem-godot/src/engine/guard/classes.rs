//! Registers each class with callbacks that go through the guard.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};

use godot::builtin::StringName;
use godot::sys;
use godot::sys::conv::{SYS_FALSE, SYS_TRUE};
use parking_lot::{Mutex, RwLock};

use super::instance::{self, Instance};
use super::methods::Method;
use super::rules::{self, Kind, Reach};
use super::virtuals::{self, Virtual};
use super::{binds, original, report_wrong_thread, text, turn};

pub struct Class {
    pub name: String,
    pub kind: Kind,
    /// godot-rust's callbacks.
    pub inner: sys::GDExtensionClassCreationInfo4,
    pub methods: Mutex<Vec<&'static Method>>,
    pub virtuals: Mutex<Vec<&'static Virtual>>,
}

// SAFETY: godot-rust leaves the two data pointers in `inner` null.
unsafe impl Sync for Class {}

/// By the address of the interned name, which the engine keeps for as long as the class.
static CLASSES: RwLock<Vec<(usize, &'static Class)>> = RwLock::new(Vec::new());

impl Class {
    pub unsafe fn named(name: sys::GDExtensionConstStringNamePtr) -> &'static Self {
        let classes = CLASSES.read();
        let found = classes.iter().rfind(|(interned, _)| *interned == *name.cast::<usize>());
        found.expect("every class is registered through the guard").1
    }
}

/// `VERSION` is the number in the name of the function that this stands for.
pub unsafe extern "C" fn register<const VERSION: u8>(
    library: sys::GDExtensionClassLibraryPtr,
    class_name: sys::GDExtensionConstStringNamePtr,
    base_name: sys::GDExtensionConstStringNamePtr,
    inner: *const sys::GDExtensionClassCreationInfo4,
) {
    let (inner, name) = (*inner, text(class_name));
    assert!(
        inner.set_func.is_none()
            && inner.get_func.is_none()
            && inner.get_property_list_func.is_none()
            && inner.property_get_revert_func.is_none()
            && inner.to_string_func.is_none(),
        "{name} has a callback that the guard does not pass on. Add it like `validate_property`."
    );
    let kind = rules::kind_of(&name, &text(base_name));
    let (methods, virtuals) = Default::default();
    let class = &*Box::leak(Box::new(Class { name, kind, inner, methods, virtuals }));
    let interned = *class_name.cast::<usize>();
    CLASSES.write().push((interned, class));

    let guarded = sys::GDExtensionClassCreationInfo4 {
        validate_property_func: inner.validate_property_func.and(Some(validate_property)),
        // godot-rust only logs these.
        reference_func: None,
        unreference_func: None,
        notification_func: Some(instance::notify),
        create_instance_func: inner.create_instance_func.and(Some(create)),
        free_instance_func: Some(instance::free),
        // The library is not reloadable.
        recreate_instance_func: None,
        get_virtual_func: None,
        get_virtual_call_data_func: Some(virtuals::find),
        call_virtual_with_data_func: Some(virtuals::call),
        class_userdata: from_ref(class).cast_mut().cast(),
        ..inner
    };
    let register = match VERSION {
        5 => original::classdb_register_extension_class5(),
        _ => original::classdb_register_extension_class6(),
    };
    if binds::has_class(&*base_name.cast()) {
        register(library, class_name, base_name, &guarded);
    } else {
        // As for `Node3D` without 3D. Its methods are registered next, and need a class to go to.
        let unusable = sys::GDExtensionClassCreationInfo4 {
            is_abstract: SYS_TRUE,
            create_instance_func: None,
            ..guarded
        };
        register(library, class_name, StringName::from("Node").string_sys(), &unusable);
    }
}

unsafe extern "C" fn create(
    class: *mut c_void,
    notify: sys::GDExtensionBool,
) -> sys::GDExtensionObjectPtr {
    let class = &*class.cast::<Class>();
    if class.kind == Kind::Service && !turn::is_main_thread() {
        report_wrong_thread(&class.name, "new");
        return null_mut();
    }
    let create = class.inner.create_instance_func.expect("checked in `register`");
    create(class.inner.class_userdata, notify)
}

unsafe extern "C" fn validate_property(
    pointer: sys::GDExtensionClassInstancePtr,
    property: *mut sys::GDExtensionPropertyInfo,
) -> sys::GDExtensionBool {
    let instance = Instance::at(pointer);
    match (Instance::enter(pointer, Reach::Own), instance.class.inner.validate_property_func) {
        (Some(_call), Some(validate)) => validate(instance.inner, property),
        _ => SYS_FALSE,
    }
}
