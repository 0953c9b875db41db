//! Registers each class with callbacks that go through the guard.

use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};

use godot::sys::{self, conv::SYS_FALSE};
use parking_lot::{Mutex, RwLock};

use super::instance::{self, Instance};
use super::methods::Method;
use super::rules::{self, Kind, Reach};
use super::virtuals::{self, Virtual};
use super::{original, report_wrong_thread, text, turn};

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

/// A callback that passes its arguments on to godot-rust's of the same name, if that has one.
/// A thread that may not use the instance gets the result after `else`.
macro_rules! forward {
    ($inner:ident.$field:ident($($argument:ident: $Type:ty),*) -> $Result:ty, else $refused:expr) => {{
        unsafe extern "C" fn callback(
            pointer: sys::GDExtensionClassInstancePtr,
            $($argument: $Type),*
        ) -> $Result {
            let instance = Instance::at(pointer);
            let Some(_call) = Instance::enter(pointer, Reach::Own) else { return $refused };
            instance.class.inner.$field.expect("checked below")(instance.inner, $($argument),*)
        }
        $inner.$field.and(Some(callback))
    }};
}

/// `VERSION` is the number in the name of the function that this stands for.
pub unsafe extern "C" fn register<const VERSION: u8>(
    library: sys::GDExtensionClassLibraryPtr,
    class_name: sys::GDExtensionConstStringNamePtr,
    base_name: sys::GDExtensionConstStringNamePtr,
    inner: *const sys::GDExtensionClassCreationInfo4,
) {
    type Name = sys::GDExtensionConstStringNamePtr;
    type Value = sys::GDExtensionVariantPtr;
    type Flag = sys::GDExtensionBool;
    type Property = sys::GDExtensionPropertyInfo;

    let (inner, name) = (*inner, text(class_name));
    let kind = rules::kind_of(&name, &text(base_name));
    let (methods, virtuals) = Default::default();
    let class = &*Box::leak(Box::new(Class { name, kind, inner, methods, virtuals }));
    let interned = *class_name.cast::<usize>();
    CLASSES.write().push((interned, class));

    let guarded = sys::GDExtensionClassCreationInfo4 {
        set_func: forward!(inner.set_func(name: Name, value: sys::GDExtensionConstVariantPtr) -> Flag, else SYS_FALSE),
        get_func: forward!(inner.get_func(name: Name, value: Value) -> Flag, else SYS_FALSE),
        get_property_list_func: forward!(inner.get_property_list_func(count: *mut u32) -> *const Property, else { *count = 0; null() }),
        free_property_list_func: inner.free_property_list_func.and(Some(free_property_list)),
        property_can_revert_func: forward!(inner.property_can_revert_func(name: Name) -> Flag, else SYS_FALSE),
        property_get_revert_func: forward!(inner.property_get_revert_func(name: Name, value: Value) -> Flag, else SYS_FALSE),
        validate_property_func: forward!(inner.validate_property_func(property: *mut Property) -> Flag, else SYS_FALSE),
        to_string_func: forward!(inner.to_string_func(valid: *mut Flag, out: sys::GDExtensionStringPtr) -> (), else *valid = SYS_FALSE),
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
        4 => original::classdb_register_extension_class4(),
        _ => original::classdb_register_extension_class6(),
    };
    register(library, class_name, base_name, &guarded);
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

unsafe extern "C" fn free_property_list(
    pointer: sys::GDExtensionClassInstancePtr,
    list: *const sys::GDExtensionPropertyInfo,
    count: u32,
) {
    let instance = Instance::at(pointer);
    if !list.is_null()
        && let Some(free) = instance.class.inner.free_property_list_func
    {
        free(instance.inner, list, count);
    }
}
