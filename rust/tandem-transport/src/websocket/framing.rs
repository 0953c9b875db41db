//! What a WebSocket is to the code above it, whether it is Tandem's own or a browser's.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use bytes::Bytes;
use tandem_core::session::Rejection;

use crate::secure::{Caller, Cipher, Progress};

/// For one poll of a client in the room, and for all of a handshake.
pub(super) const READ_ALLOWANCE: usize = 512 * 1024;

pub(super) enum Frame {
    Binary(Bytes),
    Ping(Bytes),
    Pong(Bytes),
    /// With a code and a reason.
    Close(Option<(u16, String)>),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    WouldBlock,
    TooLarge,
    Broken,
}

pub(super) trait Framing: Send {
    fn read(&mut self) -> Result<Frame, Fault>;

    /// A frame that would block is kept for the next [`flush`](Self::flush).
    fn write(&mut self, frame: Frame) -> Result<(), Fault>;

    fn flush(&mut self) -> Result<(), Fault>;

    /// Lets this much be read, and returns whether anything was since the last call.
    fn allow(&mut self, bytes: usize) -> bool;
}

/// The bytes of all of a transport's connections.
#[derive(Default)]
pub(super) struct Totals {
    pub sent: AtomicU64,
    pub received: AtomicU64,
}

pub(super) enum Call {
    Waiting,
    Broken,
    Done(Box<Cipher>),
}

/// Takes a client's side of the room's handshake as far as it goes now.
pub(super) fn call(
    now: Duration,
    framing: &mut dyn Framing,
    caller: &mut Caller,
) -> Result<Call, Rejection> {
    loop {
        match framing.read() {
            Ok(Frame::Binary(message)) => match caller.handle(&message) {
                Progress::Done(cipher) => return Ok(Call::Done(cipher)),
                Progress::Failed(rejection) => return Err(rejection),
                Progress::None | Progress::Advanced => {}
            },
            Err(Fault::WouldBlock) => break,
            Ok(Frame::Close(_)) | Err(_) => return Ok(Call::Broken),
            Ok(_) => {}
        }
    }
    if let Some(request) = caller.poll(now) {
        let _ = framing.write(Frame::Binary(request.to_vec().into()));
    }
    let _ = framing.flush();
    Ok(Call::Waiting)
}
