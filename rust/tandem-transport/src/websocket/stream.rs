//! A TCP connection that counts its bytes, and that can be read only so much in one poll.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use socket2::SockRef;
use tungstenite::protocol::WebSocketConfig;

/// For one poll of a client in the room, and for all of a handshake.
pub(super) const READ_ALLOWANCE: usize = 512 * 1024;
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

/// The bytes of all of a transport's connections.
#[derive(Default)]
pub(super) struct Totals {
    pub sent: AtomicU64,
    pub received: AtomicU64,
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
