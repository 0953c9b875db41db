//! Opens sockets that never block.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use socket2::{Socket, Type};
use tandem_transport::sockets::{bind_socket, is_connected, start_connecting};
use tandem_transport::{Host, Lookup, Remote};

/// How long each of a host's addresses is tried.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Without an address it takes both families, where the system has both.
pub fn bind(address: Option<IpAddr>, port: u16, kind: Type) -> io::Result<Socket> {
    // On Windows this option would let another program take the port.
    let reuse = cfg!(unix) && kind == Type::STREAM;
    bind_socket(kind, address, port, |socket| {
        // macOS sends no datagram that is larger than the buffer, which starts at 9 KiB.
        if kind == Type::DGRAM && cfg!(target_vendor = "apple") {
            let _ = socket.set_send_buffer_size(256 << 10);
        }
        socket.set_reuse_address(reuse)
    })
}

/// A TCP connection in the making.
pub struct Call {
    lookup: Option<Lookup>,
    /// The addresses that are left, the next one last.
    candidates: Vec<SocketAddr>,
    attempt: Option<(Socket, Duration)>,
}

impl Call {
    pub fn new(host: &Host, port: u16) -> Self {
        Self { lookup: Some(Lookup::start(host, port)), candidates: Vec::new(), attempt: None }
    }

    pub fn poll(&mut self, now: Duration) -> io::Result<Option<TcpStream>> {
        if let Some(lookup) = &self.lookup {
            let Some(found) = lookup.poll() else { return Ok(None) };
            let found = found.map_err(|rejection| io::Error::other(rejection.detail))?;
            let ip = |remote| if let Remote::Ip(address) = remote { Some(address) } else { None };
            self.candidates = found.into_iter().rev().filter_map(ip).collect();
            self.lookup = None;
        }
        match self.advance(now) {
            Err(_) if !self.candidates.is_empty() => Ok(None),
            outcome => outcome,
        }
    }

    fn advance(&mut self, now: Duration) -> io::Result<Option<TcpStream>> {
        let Some((socket, deadline)) = self.attempt.take() else {
            let address = self.candidates.pop().ok_or(io::ErrorKind::NotFound)?;
            self.attempt = Some((start_connecting(address)?, now + CONNECT_TIMEOUT));
            return Ok(None);
        };
        if let Some(error) = socket.take_error()? {
            return Err(error);
        }
        if is_connected(&socket) {
            return Ok(Some(socket.into()));
        }
        if now > deadline {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.attempt = Some((socket, deadline));
        Ok(None)
    }
}
