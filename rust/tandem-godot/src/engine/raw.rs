//! Packets, channels and modes in the forms in which the engine passes them to a peer.

use godot::classes::multiplayer_peer::TransferMode;
use godot::meta::conv::RawPtr;
use tandem_transport::{Mode, Qos};

/// # Safety
/// The arguments are those of `_put_packet`, and the result does not outlive that call.
pub unsafe fn borrow<'a>(buffer: RawPtr<*const u8>, size: i32) -> &'a [u8] {
    match usize::try_from(size) {
        // SAFETY: the engine passes `size` bytes, which it keeps for the length of the call.
        Ok(size @ 1..) => unsafe { std::slice::from_raw_parts(buffer.ptr(), size) },
        _ => &[],
    }
}

/// # Safety
/// The pointers are the arguments of `_get_packet`, and `packet` stays until the next such call.
pub unsafe fn lend(packet: &[u8], buffer: RawPtr<*mut RawPtr<*const u8>>, size: RawPtr<*mut i32>) {
    // SAFETY: the engine passes pointers to two of its own variables.
    unsafe {
        buffer.ptr().write(RawPtr::new(packet.as_ptr()));
        size.ptr().write(packet.len() as i32);
    }
}

pub fn qos(channel: i32, mode: TransferMode) -> Qos {
    let mode = match mode {
        TransferMode::UNRELIABLE => Mode::Unreliable,
        TransferMode::UNRELIABLE_ORDERED => Mode::UnreliableOrdered,
        _ => Mode::Reliable,
    };
    Qos { channel: channel.clamp(0, 255) as u8, mode }
}

pub fn transfer_mode(qos: Qos) -> TransferMode {
    match qos.mode {
        Mode::Unreliable => TransferMode::UNRELIABLE,
        Mode::UnreliableOrdered => TransferMode::UNRELIABLE_ORDERED,
        Mode::Reliable => TransferMode::RELIABLE,
    }
}
