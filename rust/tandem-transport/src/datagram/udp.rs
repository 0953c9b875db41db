//! UDP over IPv4, IPv6 or both.

use std::io;
use std::net::{IpAddr, SocketAddr};

use socket2::Type;

#[cfg(target_os = "linux")]
use super::mmsg::{receive_group, send_all};
use super::{Datagrams, MAX_DATAGRAM_BYTES, Queue, RECEIVE_BUDGET};
use crate::Remote;
use crate::sockets::bind_socket;

/// How many datagrams one system call moves, where the system has such a call.
pub(super) const GROUP: usize = 32;

/// Asked of the system, which may give less. A tick's burst to 256 clients has to fit.
const BUFFER_BYTES: usize = 4 << 20;

pub struct UdpSocket {
    socket: std::net::UdpSocket,
    is_ipv6: bool,
    outgoing: Queue<SocketAddr>,
    incoming: Vec<u8>,
}

impl UdpSocket {
    /// With no `ip`, takes every address of both families, or of IPv4 on a system without IPv6.
    pub fn bind(ip: Option<IpAddr>, port: u16) -> io::Result<Self> {
        let socket = bind_socket(Type::DGRAM, ip, port, |socket| {
            // A smaller buffer still works.
            let _ = socket.set_recv_buffer_size(BUFFER_BYTES);
            let _ = socket.set_send_buffer_size(BUFFER_BYTES);
            Ok(())
        })?;
        let socket = std::net::UdpSocket::from(socket);
        Ok(Self {
            is_ipv6: socket.local_addr()?.is_ipv6(),
            socket,
            outgoing: Queue::new(),
            incoming: vec![0; GROUP * MAX_DATAGRAM_BYTES],
        })
    }

    pub fn port(&self) -> u16 {
        self.socket.local_addr().map_or(0, |address| address.port())
    }
}

impl Datagrams for UdpSocket {
    fn send(&mut self, to: Remote, datagram: &[u8]) {
        let to = match to {
            Remote::Ip(SocketAddr::V4(to)) if self.is_ipv6 => {
                (to.ip().to_ipv6_mapped(), to.port()).into()
            }
            Remote::Ip(to) => to,
            Remote::Steam(_) => return,
        };
        self.outgoing.push(to, datagram);
        if self.outgoing.len() == GROUP {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if !self.outgoing.is_empty() {
            send_all(&self.socket, &self.outgoing);
            self.outgoing.clear();
        }
    }

    fn receive(&mut self, take: &mut dyn FnMut(Remote, &[u8])) {
        let mut take =
            |from: SocketAddr, datagram: &[u8]| take(Remote::from_socket(from), datagram);
        for _ in 0..RECEIVE_BUDGET / GROUP {
            if receive_group(&self.socket, &mut self.incoming, &mut take) < GROUP {
                break;
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn send_all(socket: &std::net::UdpSocket, datagrams: &Queue<SocketAddr>) {
    for (to, datagram) in datagrams.iter() {
        let _ = socket.send_to(datagram, to);
    }
}

#[cfg(not(target_os = "linux"))]
fn receive_group(
    socket: &std::net::UdpSocket,
    buffer: &mut [u8],
    take: &mut impl FnMut(SocketAddr, &[u8]),
) -> usize {
    for count in 0..GROUP {
        match socket.recv_from(buffer) {
            Ok((length, from)) if length <= MAX_DATAGRAM_BYTES => take(from, &buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return count,
            // Windows reports here that an earlier datagram found its port closed.
            Ok(_) | Err(_) => {}
        }
    }
    GROUP
}
