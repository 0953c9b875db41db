//! Shorter ways into `MultiplayerAPIExtension._rpc` and `_poll`.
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

static SHORTCUTS: OnceLock<[(&str, Function); 2]> = OnceLock::new();

/// By a method's name without its underscore. A peer's `poll` is not that of an API.
pub(super) fn find(class: &str, method: &str) -> Option<Function> {
    let all = SHORTCUTS.get().filter(|_| class == "TandemMultiplayer")?;
    all.iter().find(|(name, _)| *name == method).map(|(_, function)| *function)
}

/// The one class that has such methods.
pub trait Api: GodotClass {
    /// What a call needs of the object, which is not bound meanwhile.
    type State;

    fn state(&self) -> Self::State;

    fn poll(state: &Self::State) -> Error;

    fn call_remotely(
        state: &Self::State,
        peer: i32,
        object: Option<&Gd<Object>>,
        method: &StringName,
        args: &VarArray,
    ) -> Error;
}

/// Before the engine first calls an object of the class.
pub fn take_shortcuts<T: Api>() {
    SHORTCUTS.get_or_init(|| [("rpc", call::<T>), ("poll", poll::<T>)]);
}

#[inline(always)]
unsafe fn run<T: Api>(
    method: &str,
    instance: sys::GDExtensionClassInstancePtr,
    result: sys::GDExtensionTypePtr,
    action: impl FnOnce(&T::State) -> Error,
) {
    let run = || {
        let state = as_storage::<T>(instance).get().state();
        action(&state)
    };
    let error = handle_panic(|| method.to_owned(), AssertUnwindSafe(run)).unwrap_or(Error::FAILED);
    *result.cast::<i64>() = error.ord().into();
}

unsafe extern "C" fn poll<T: Api>(
    instance: sys::GDExtensionClassInstancePtr,
    _arguments: *const sys::GDExtensionConstTypePtr,
    result: sys::GDExtensionTypePtr,
) {
    run::<T>("_poll", instance, result, T::poll);
}

unsafe extern "C" fn call<T: Api>(
    instance: sys::GDExtensionClassInstancePtr,
    arguments: *const sys::GDExtensionConstTypePtr,
    result: sys::GDExtensionTypePtr,
) {
    let [peer, object, method, args] = *arguments.cast::<[sys::GDExtensionConstTypePtr; 4]>();
    run::<T>("_rpc", instance, result, |state| {
        // The caller has the reference, if the object counts any.
        let pointer = object.cast::<sys::GDExtensionObjectPtr>().as_ref();
        let object = ManuallyDrop::new(Gd::<Object>::from_sys_init_opt(|own| {
            *own.cast() = pointer.copied().unwrap_or(std::ptr::null_mut());
        }));
        let (peer, args) = (*peer.cast::<i64>() as i32, VarArray::new_from_sys(args));
        T::call_remotely(state, peer, object.as_ref(), &*method.cast(), &args)
    });
}
