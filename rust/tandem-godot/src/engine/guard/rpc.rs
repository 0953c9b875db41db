//! A shorter way into `MultiplayerAPIExtension._rpc`.
//!
//! A method that runs scripts must not have its object bound, so godot-rust makes a `Gd` of that for
//! every call, with a cast by name. That and its conversions are a quarter of the cost of a remote call.

use std::mem::ManuallyDrop;
use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;

use godot::global::Error;
use godot::prelude::*;
use godot::private::{Storage, as_storage, handle_panic};
use godot::sys::{self, GodotFfi};

type Function = <sys::GDExtensionClassCallVirtual as sys::Inner>::FnPtr;

pub(super) static SHORTCUT: OnceLock<Function> = OnceLock::new();

/// The one class that has such a method.
pub trait RemoteCaller: GodotClass {
    /// What the call needs of the object, which is not bound meanwhile.
    type State;

    fn state(&self) -> Self::State;

    fn call_remotely(
        state: &Self::State,
        peer: i32,
        object: Option<&Gd<Object>>,
        method: &StringName,
        args: &VarArray,
    ) -> Error;
}

/// Before the engine first calls an object of the class.
pub fn take_shortcut<T: RemoteCaller>() {
    SHORTCUT.get_or_init(|| call::<T>);
}

unsafe extern "C" fn call<T: RemoteCaller>(
    instance: sys::GDExtensionClassInstancePtr,
    arguments: *const sys::GDExtensionConstTypePtr,
    result: sys::GDExtensionTypePtr,
) {
    let [peer, object, method, args] = *arguments.cast::<[sys::GDExtensionConstTypePtr; 4]>();
    let run = || {
        let state = as_storage::<T>(instance).get().state();
        // The caller has the reference, if the object counts any.
        let pointer = object.cast::<sys::GDExtensionObjectPtr>().as_ref();
        let object = ManuallyDrop::new(Gd::<Object>::from_sys_init_opt(|own| {
            *own.cast() = pointer.copied().unwrap_or(std::ptr::null_mut());
        }));
        let (peer, args) = (*peer.cast::<i64>() as i32, VarArray::new_from_sys(args));
        T::call_remotely(&state, peer, object.as_ref(), &*method.cast(), &args)
    };
    let error = handle_panic(|| "_rpc".to_owned(), AssertUnwindSafe(run)).unwrap_or(Error::FAILED);
    *result.cast::<i64>() = error.ord().into();
}
