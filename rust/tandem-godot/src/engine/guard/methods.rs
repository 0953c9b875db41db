//! The methods that scripts call, which include each property's getter and setter.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};
use std::sync::OnceLock;

use godot::global::Error;
use godot::sys;

use super::classes::Class;
use super::instance::Instance;
use super::rules::{self, Kind, Reach};
use super::signature::{Mistake, Signature};
use super::turn::Turn;
use super::{original, report_wrong_thread, text};

pub struct Method {
    class: &'static Class,
    name: String,
    signature: Signature,
    /// `Shared` unless it is set.
    reach: OnceLock<Reach>,
    call: <sys::GDExtensionClassMethodCall as sys::Inner>::FnPtr,
    ptrcall: <sys::GDExtensionClassMethodPtrCall as sys::Inner>::FnPtr,
}

pub unsafe extern "C" fn register(
    library: sys::GDExtensionClassLibraryPtr,
    class_name: sys::GDExtensionConstStringNamePtr,
    inner: *const sys::GDExtensionClassMethodInfo,
) {
    let (class, inner) = (Class::named(class_name), *inner);
    let name = text(inner.name);
    let method = &*Box::leak(Box::new(Method {
        class,
        signature: Signature::of(&inner),
        reach: rules::reach_of(&class.name, &name).map(OnceLock::from).unwrap_or_default(),
        name,
        call: inner.call_func.expect("godot-rust gives each method both"),
        ptrcall: inner.ptrcall_func.expect("godot-rust gives each method both"),
    }));
    class.methods.lock().push(method);
    let guarded = sys::GDExtensionClassMethodInfo {
        method_userdata: from_ref(method).cast_mut().cast(),
        call_func: Some(call),
        ptrcall_func: Some(ptrcall),
        ..inner
    };
    original::classdb_register_extension_class_method()(library, class_name, &guarded);
}

pub unsafe extern "C" fn register_property(
    library: sys::GDExtensionClassLibraryPtr,
    class_name: sys::GDExtensionConstStringNamePtr,
    property: *const sys::GDExtensionPropertyInfo,
    setter: sys::GDExtensionConstStringNamePtr,
    getter: sys::GDExtensionConstStringNamePtr,
) {
    let (class, accessors) = (Class::named(class_name), [text(setter), text(getter)]);
    for method in class.methods.lock().iter() {
        if accessors.contains(&method.name) {
            method.reach.get_or_init(|| Reach::Own);
        }
    }
    let register = original::classdb_register_extension_class_property();
    register(library, class_name, property, setter, getter);
}

impl Method {
    /// Runs `body` with godot-rust's part of the instance, if this thread may call the method.
    #[inline]
    unsafe fn admit(
        &self,
        pointer: sys::GDExtensionClassInstancePtr,
        body: impl FnOnce(sys::GDExtensionClassInstancePtr) -> Result<(), Mistake>,
    ) -> Result<(), Mistake> {
        let reach = self.reach.get().copied().unwrap_or(Reach::Shared);
        if !pointer.is_null() {
            let _call = Instance::enter(pointer, reach).ok_or(Mistake::Thread)?;
            body(Instance::at(pointer).inner)
        } else if self.class.kind == Kind::Data {
            body(null_mut())
        } else {
            let _turn = Turn::on_main_thread().ok_or(Mistake::Thread)?;
            body(null_mut())
        }
    }

    /// Logs a mistake, and returns the result of a method that returns an `Error`.
    #[cold]
    fn report(&self, mistake: &Mistake) -> Error {
        if let Mistake::Value(problem) = mistake {
            godot::global::godot_error!("{}.{}(): {problem}.", self.class.name, self.name);
            Error::ERR_INVALID_PARAMETER
        } else {
            report_wrong_thread(&self.class.name, &self.name);
            Error::ERR_UNAVAILABLE
        }
    }
}

/// A call with Variants.
unsafe extern "C" fn call(
    method: *mut c_void,
    pointer: sys::GDExtensionClassInstancePtr,
    arguments: *const sys::GDExtensionConstVariantPtr,
    count: sys::GDExtensionInt,
    result: sys::GDExtensionVariantPtr,
    error: *mut sys::GDExtensionCallError,
) {
    let method = &*method.cast::<Method>();
    let outcome = method.admit(pointer, |inner| {
        method.signature.check_variants(arguments, count as usize, |arguments| {
            (method.call)(null_mut(), inner, arguments, count, result, error);
        })
    });
    match outcome {
        Ok(()) => {}
        Err(Mistake::Call(kind)) => *error = kind,
        Err(mistake) => method.signature.fail_as_variant(method.report(&mistake), result),
    }
}

/// A call with arguments of the declared types, as typed GDScript and other languages make.
unsafe extern "C" fn ptrcall(
    method: *mut c_void,
    pointer: sys::GDExtensionClassInstancePtr,
    arguments: *const sys::GDExtensionConstTypePtr,
    result: sys::GDExtensionTypePtr,
) {
    let method = &*method.cast::<Method>();
    let outcome = method.admit(pointer, |inner| {
        method.signature.check_values(arguments, |arguments| {
            (method.ptrcall)(null_mut(), inner, arguments, result);
        })
    });
    if let Err(mistake) = outcome {
        method.signature.fail_as_value(method.report(&mistake), result);
    }
}
