//! A TCP connection that counts its bytes, and that can be read only so much in one poll.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use socket2::SockRef;
use tungstenite::Message;
use tungstenite::protocol::{CloseFrame, WebSocketConfig};

use super::framing::{Fault, Frame, Framing, READ_ALLOWANCE, Totals};

/// Small, so that a client which stops reading is noticed before much stale state has piled up.
const SEND_BUFFER_BYTES: usize = 128 * 1024;
/// The largest message that a stock client may send. Tandem's own are split far below this.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// TCP, or TLS over it.
pub(super) trait Duplex: Read + Write + Send {}

impl<T: Read + Write + Send> Duplex for T {}

pub(super) type Stream = Box<dyn Duplex>;
pub(super) type Framed = tungstenite::WebSocket<Stream>;

pub(super) fn config() -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(8 * 1024)
        .write_buffer_size(32 * 1024)
        .max_message_size(Some(MAX_MESSAGE_BYTES))
        .max_frame_size(Some(MAX_MESSAGE_BYTES))
}

pub(super) fn would_block(error: &tungstenite::Error) -> bool {
    matches!(error, tungstenite::Error::Io(error) if error.kind() == ErrorKind::WouldBlock)
}

fn fault(error: tungstenite::Error) -> Fault {
    match error {
        _ if would_block(&error) => Fault::WouldBlock,
        tungstenite::Error::Capacity(_) => Fault::TooLarge,
        _ => Fault::Broken,
    }
}

/// A WebSocket on such a connection.
pub(super) struct Upgraded(pub Framed, pub Allowance);

impl Framing for Upgraded {
    fn read(&mut self) -> Result<Frame, Fault> {
        Ok(match self.0.read().map_err(fault)? {
            Message::Binary(bytes) => Frame::Binary(bytes),
            Message::Ping(bytes) => Frame::Ping(bytes),
            Message::Pong(bytes) => Frame::Pong(bytes),
            Message::Close(frame) => {
                Frame::Close(frame.map(|frame| (frame.code.into(), frame.reason.to_string())))
            }
            Message::Text(_) | Message::Frame(_) => Frame::Other,
        })
    }

    fn write(&mut self, frame: Frame) -> Result<(), Fault> {
        let message = match frame {
            Frame::Binary(bytes) => Message::Binary(bytes),
            Frame::Ping(bytes) => Message::Ping(bytes),
            Frame::Close(frame) => Message::Close(
                frame.map(|(code, reason)| CloseFrame { code: code.into(), reason: reason.into() }),
            ),
            Frame::Pong(_) | Frame::Other => return Ok(()),
        };
        self.0.write(message).map_err(fault)
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.0.flush().map_err(fault)
    }

    fn allow(&mut self, bytes: usize) -> bool {
        self.1.renew(bytes)
    }
}

/// How much more may be read from one connection. Without it, a sender who never pauses could
/// keep `tungstenite` inside one call for ever.
#[derive(Clone, Default)]
pub(super) struct Allowance {
    left: Arc<AtomicUsize>,
    granted: usize,
}

impl Allowance {
    /// Returns whether anything was read since the last call.
    pub fn renew(&mut self, bytes: usize) -> bool {
        self.left.swap(bytes, Relaxed) < std::mem::replace(&mut self.granted, bytes)
    }
}

pub(super) struct Metered {
    tcp: TcpStream,
    totals: Arc<Totals>,
    allowance: Allowance,
}

impl Metered {
    pub fn new(tcp: TcpStream, totals: &Arc<Totals>) -> io::Result<(Self, Allowance)> {
        tcp.set_nonblocking(true)?;
        tcp.set_nodelay(true)?;
        SockRef::from(&tcp).set_send_buffer_size(SEND_BUFFER_BYTES)?;
        let mut allowance = Allowance::default();
        allowance.renew(READ_ALLOWANCE);
        Ok((Self { tcp, totals: Arc::clone(totals), allowance: allowance.clone() }, allowance))
    }
}

/// Some systems say this of a connection that is still being made.
fn not_yet(error: io::Error) -> io::Error {
    if error.kind() == ErrorKind::NotConnected { ErrorKind::WouldBlock.into() } else { error }
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let allowed = self.allowance.left.load(Relaxed).min(buffer.len());
        if allowed == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        let length = self.tcp.read(&mut buffer[..allowed]).map_err(not_yet)?;
        self.allowance.left.fetch_sub(length, Relaxed);
        self.totals.received.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

impl Write for Metered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.tcp.write(bytes).map_err(not_yet)?;
        self.totals.sent.fetch_add(length as u64, Relaxed);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Metered {
    /// Closing with bytes unread resets the connection, which can cost the other side our last words.
    fn drop(&mut self) {
        self.allowance.renew(READ_ALLOWANCE);
        let _ = io::copy(self, &mut io::sink());
    }
}
