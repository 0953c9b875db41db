//! The virtual methods that the classes implement, such as `MultiplayerAPIExtension._rpc`.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};

use godot::global::Error;
use godot::prelude::*;
use godot::sys;

use super::classes::Class;
use super::instance::Instance;
use super::rules::Reach;
use super::signature::{TRANSFER_MODES, is_freed};
use super::{report_wrong_thread, text};

/// An argument that the engine passes on from a script as it is. A method that has one returns an
/// `Error` or nothing.
#[derive(Clone, Copy)]
enum Unchecked {
    Object(usize),
    TransferMode,
}

pub struct Virtual {
    /// Without its underscore, which is how a script calls it.
    name: String,
    unchecked: Option<Unchecked>,
    inner: <sys::GDExtensionClassCallVirtual as sys::Inner>::FnPtr,
}

/// The engine asks this once for each object and virtual method.
pub unsafe extern "C" fn find(
    class: *mut c_void,
    name: sys::GDExtensionConstStringNamePtr,
    hash: u32,
) -> *mut c_void {
    let class = &*class.cast::<Class>();
    let find = class.inner.get_virtual_func;
    let Some(inner) = find.and_then(|find| find(class.inner.class_userdata, name, hash)) else {
        return null_mut();
    };
    let name = text(name).trim_start_matches('_').to_owned();
    let mut known = class.virtuals.lock();
    let found = known.iter().copied().find(|known| known.name == name).unwrap_or_else(|| {
        let unchecked = match name.as_str() {
            "rpc" => Some(Unchecked::Object(1)),
            "set_transfer_mode" => Some(Unchecked::TransferMode),
            "object_configuration_add" | "object_configuration_remove" => {
                Some(Unchecked::Object(0))
            }
            _ => None,
        };
        let inner = super::shortcuts::find(&class.name, &name).unwrap_or(inner);
        let new = &*Box::leak(Box::new(Virtual { name, unchecked, inner }));
        known.push(new);
        new
    });
    from_ref(found).cast_mut().cast()
}

pub unsafe extern "C" fn call(
    pointer: sys::GDExtensionClassInstancePtr,
    _name: sys::GDExtensionConstStringNamePtr,
    method: *mut c_void,
    arguments: *const sys::GDExtensionConstTypePtr,
    result: sys::GDExtensionTypePtr,
) {
    let (instance, method) = (Instance::at(pointer), &*method.cast::<Virtual>());
    let Some(_call) = Instance::enter(pointer, Reach::Shared) else {
        return refuse(instance.class, &method.name, result);
    };
    let problem = match method.unchecked {
        Some(Unchecked::Object(index)) if is_freed(*arguments.add(index)) => {
            "object has been freed"
        }
        Some(Unchecked::TransferMode) if !TRANSFER_MODES.contains(&*(*arguments).cast::<i64>()) => {
            "mode must be one of the TRANSFER_MODE_ constants"
        }
        _ => return (method.inner)(instance.inner, arguments, result),
    };
    godot_error!("{}.{}(): {problem}.", instance.class.name, method.name);
    if let Some(result) = result.cast::<i64>().as_mut() {
        *result = Error::ERR_INVALID_PARAMETER.ord().into();
    }
}

/// The engine leaves a result that is a number uninitialised, and does not tell its type.
#[cold]
unsafe fn refuse(class: &Class, method: &str, result: sys::GDExtensionTypePtr) {
    report_wrong_thread(&class.name, method);
    match method {
        _ if result.is_null() => {}
        "poll"
        | "rpc"
        | "object_configuration_add"
        | "object_configuration_remove"
        | "get_packet"
        | "put_packet" => *result.cast::<i64>() = Error::ERR_UNAVAILABLE.ord().into(),
        "is_server" | "is_refusing_new_connections" | "is_server_relay_supported" => {
            *result.cast::<u8>() = 0;
        }
        "get_unique_id"
        | "get_remote_sender_id"
        | "get_available_packet_count"
        | "get_max_packet_size"
        | "get_packet_peer"
        | "get_packet_channel"
        | "get_packet_mode"
        | "get_transfer_channel"
        | "get_transfer_mode"
        | "get_connection_status" => {
            *result.cast::<i64>() = 0;
        }
        _ => {}
    }
}
