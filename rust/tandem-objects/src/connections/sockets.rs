//! Opens sockets that never block.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tandem_transport::{Host, Lookup, Remote, bind_socket};

/// How long each of a host's addresses is tried.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Without an address it takes both families, where the system has both.
pub fn bind(address: Option<IpAddr>, port: u16, kind: Type) -> io::Result<Socket> {
    // On Windows this option would let another program take the port.
    let reuse = cfg!(unix) && kind == Type::STREAM;
    bind_socket(kind, address, port, |socket| socket.set_reuse_address(reuse))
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
            let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            socket.set_nonblocking(true)?;
            // "In progress" has no stable kind, but a failure that is certain has one of these.
            use io::ErrorKind::{
                AddrNotAvailable, ConnectionRefused, HostUnreachable, NetworkUnreachable,
                PermissionDenied,
            };
            if let Err(error) = socket.connect(&address.into())
                && [
                    AddrNotAvailable,
                    ConnectionRefused,
                    HostUnreachable,
                    NetworkUnreachable,
                    PermissionDenied,
                ]
                .contains(&error.kind())
            {
                return Err(error);
            }
            self.attempt = Some((socket, now + CONNECT_TIMEOUT));
            return Ok(None);
        };
        if let Some(error) = socket.take_error()? {
            return Err(error);
        }
        if socket.peer_addr().is_ok() {
            return Ok(Some(socket.into()));
        }
        if now > deadline {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.attempt = Some((socket, deadline));
        Ok(None)
    }
}
