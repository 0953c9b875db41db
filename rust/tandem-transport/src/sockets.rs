//! Opens sockets that never block, alike on every system.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use socket2::{Domain, Socket, Type};

/// Binds a non-blocking socket, with `ip` as in [`crate::UdpSocket::bind`].
pub fn bind_socket(
    kind: Type,
    ip: Option<IpAddr>,
    port: u16,
    prepare: impl Fn(&Socket) -> io::Result<()>,
) -> io::Result<Socket> {
    let bind = |ip: IpAddr| {
        let address = SocketAddr::new(ip, port);
        let socket = Socket::new(Domain::for_address(address), kind, None)?;
        if ip == Ipv6Addr::UNSPECIFIED {
            socket.set_only_v6(false)?;
        }
        // Otherwise both families can be bound while another program has the port for IPv4.
        #[cfg(windows)]
        socket.set_exclusive_address(kind == Type::DGRAM)?;
        socket.set_nonblocking(true)?;
        prepare(&socket)?;
        socket.bind(&address.into())?;
        Ok(socket)
    };
    match ip {
        Some(ip) => bind(ip),
        None => bind(Ipv6Addr::UNSPECIFIED.into()).or_else(|error: io::Error| match error.kind() {
            io::ErrorKind::AddrInUse => Err(error),
            _ => bind(Ipv4Addr::UNSPECIFIED.into()),
        }),
    }
}

/// Begins a TCP connection. Ask [`is_connected`] and [`Socket::take_error`] how it goes.
pub fn start_connecting(address: SocketAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    match socket.connect(&address.into()) {
        #[cfg(unix)]
        Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => Ok(socket),
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
        _ => Ok(socket),
    }
}

pub fn is_connected(socket: &Socket) -> bool {
    // Windows names the peer while it is still connecting, but refuses data and options.
    socket.peer_addr().is_ok()
        && (cfg!(unix) || (socket.send(&[]).is_ok() && socket.set_tcp_nodelay(true).is_ok()))
}
