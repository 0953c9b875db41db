//! UDP over IPv4, IPv6 or both.

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod mmsg;
mod port;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex};

use socket2::Type;

#[cfg(target_os = "linux")]
use self::mmsg::{Landing, send_all};
use self::port::{Lodger, Port};
use super::{Datagrams, Queue, RECEIVE_BUDGET};
use crate::sockets::bind_socket;
use crate::{Remote, lock};

/// How many datagrams one system call moves, where the system has such a call.
const GROUP: usize = 32;

/// Asked of the system, which may give less. A tick's burst to 256 clients has to fit.
const BUFFER_BYTES: usize = 4 << 20;

pub struct UdpSocket {
    port: Arc<Mutex<Port>>,
    /// Set once it has retired.
    lodger: Option<Arc<Lodger>>,
    is_ipv6: bool,
    outgoing: Queue<SocketAddr>,
    incoming: Landing,
}

impl UdpSocket {
    /// With no `ip`, takes every address of both families, or of IPv4 on a system without IPv6.
    pub fn bind(ip: Option<IpAddr>, port: u16) -> io::Result<Self> {
        let port = match Port::inherit(ip, port) {
            Some(port) => port,
            None => {
                let socket =
                    std::net::UdpSocket::from(bind_socket(Type::DGRAM, ip, port, |socket| {
                        // A smaller buffer still works.
                        let _ = socket.set_recv_buffer_size(BUFFER_BYTES);
                        let _ = socket.set_send_buffer_size(BUFFER_BYTES);
                        Ok(())
                    })?);
                let number = socket.local_addr()?.port();
                Port::new(socket, ip, number)
            }
        };
        let address = lock(&port).socket.as_ref().map(|socket| socket.local_addr()).transpose()?;
        Ok(Self {
            is_ipv6: address.is_some_and(|address| address.is_ipv6()),
            port,
            lodger: None,
            outgoing: Queue::new(),
            incoming: Landing::new(),
        })
    }

    pub fn port(&self) -> u16 {
        lock(&self.port).number
    }
}

impl Drop for UdpSocket {
    fn drop(&mut self) {
        if self.lodger.is_none() {
            lock(&self.port).has_owner = false;
        }
    }
}

impl Datagrams for UdpSocket {
    fn send(&mut self, to: Remote, datagram: &[u8]) {
        let to = match to {
            Remote::Ip(SocketAddr::V4(to)) if self.is_ipv6 => {
                (to.ip().to_ipv6_mapped(), to.port()).into()
            }
            Remote::Ip(to) => to,
            _ => return,
        };
        self.outgoing.push(to, datagram);
        if self.outgoing.len() == GROUP {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if !self.outgoing.is_empty() {
            if let Some(socket) = &lock(&self.port).socket {
                send_all(socket, &self.outgoing);
            }
            self.outgoing.clear();
        }
    }

    fn receive(&mut self, take: &mut dyn FnMut(Remote, &[u8])) {
        let port = lock(&self.port);
        let is_owner = self.lodger.is_none();
        if (is_owner || !port.has_owner)
            && let Some(socket) = &port.socket
        {
            let mut sort = |from: SocketAddr, datagram: &[u8]| {
                let from = Remote::from_socket(from);
                if !port.forward(from, datagram) && is_owner {
                    take(from, datagram);
                }
            };
            for _ in 0..RECEIVE_BUDGET / GROUP {
                if self.incoming.receive(socket, &mut sort) < GROUP {
                    break;
                }
            }
        }
        if let Some(lodger) = &self.lodger {
            let mut inbox = lock(&lodger.inbox);
            while let Some((from, datagram)) = inbox.pop() {
                take(from, datagram);
            }
        }
    }

    fn retire(&mut self, remotes: &[Remote]) {
        self.lodger.get_or_insert_with(|| Port::vacate(&self.port, remotes));
    }
}

#[cfg(not(target_os = "linux"))]
fn send_all(socket: &std::net::UdpSocket, datagrams: &Queue<SocketAddr>) {
    for (to, datagram) in datagrams.iter() {
        let _ = socket.send_to(datagram, to);
    }
}

#[cfg(not(target_os = "linux"))]
struct Landing(Vec<u8>);

#[cfg(not(target_os = "linux"))]
impl Landing {
    fn new() -> Self {
        Self(vec![0; GROUP * super::MAX_DATAGRAM_BYTES])
    }

    fn receive(
        &mut self,
        socket: &std::net::UdpSocket,
        take: &mut impl FnMut(SocketAddr, &[u8]),
    ) -> usize {
        crate::sockets::Inbox::drain(socket, GROUP, &mut self.0, |from, datagram| {
            if datagram.len() <= super::MAX_DATAGRAM_BYTES {
                take(from, datagram);
            }
        })
    }
}
