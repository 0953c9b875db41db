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

/// What reads datagrams without blocking.
pub trait Inbox {
    fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)>;

    /// Reads at most `budget` times, and returns how often it did before nothing was left.
    ///
    /// An error is about one datagram, and never a reason to stop: Windows reports here that an
    /// earlier one met a closed port (10054), or that this one was too long (10040).
    fn drain(
        &self,
        budget: usize,
        buffer: &mut [u8],
        mut take: impl FnMut(SocketAddr, &[u8]),
    ) -> usize {
        for count in 0..budget {
            match self.recv_from(buffer) {
                Ok((length, from)) => take(from, &buffer[..length]),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return count,
                Err(_) => {}
            }
        }
        budget
    }
}

impl Inbox for std::net::UdpSocket {
    fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        Self::recv_from(self, buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// A Windows socket that has these results in store: a datagram of one byte, or an error.
    struct Scripted(RefCell<std::vec::IntoIter<Result<u8, i32>>>);

    impl Inbox for Scripted {
        fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
            let next = self.0.borrow_mut().next().ok_or(io::ErrorKind::WouldBlock)?;
            buffer[0] = next.map_err(|number| match number {
                10054 => io::ErrorKind::ConnectionReset.into(),
                _ => io::Error::from_raw_os_error(number),
            })?;
            Ok((1, (Ipv4Addr::LOCALHOST, 1).into()))
        }
    }

    fn drain(results: Vec<Result<u8, i32>>, budget: usize) -> (usize, Vec<u8>) {
        let (socket, mut taken) = (Scripted(results.into_iter().into()), Vec::new());
        (socket.drain(budget, &mut [0; 8], |_, datagram| taken.extend(datagram)), taken)
    }

    #[test]
    fn a_closed_port_or_a_long_datagram_holds_up_no_other_peer() {
        let results = vec![Err(10054), Ok(1), Err(10054), Err(10040), Ok(2)];
        assert_eq!(drain(results, 32), (5, vec![1, 2]));
    }

    #[test]
    fn a_flood_of_errors_ends_with_the_budget() {
        assert_eq!(drain(vec![Err(10054); 1000], 32), (32, vec![]));
    }
}
