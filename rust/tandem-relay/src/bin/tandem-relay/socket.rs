//! The UDP socket. It reads many datagrams a call, and answers from the address that was asked.

use std::io::{self, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};
use quinn_udp::{BATCH_SIZE, RecvMeta, Transmit, UdpSocketState};
use socket2::{Domain, Type};
use tandem_relay::Path;

pub const TOKEN: Token = Token(0);
/// Asked of the system, which may give less.
const BUFFER_BYTES: usize = 8 << 20;
/// The system may join one sender's datagrams, up to this.
const SLOT_BYTES: usize = 1 << 16;

pub struct Socket {
    pub address: SocketAddr,
    socket: UdpSocket,
    state: UdpSocketState,
}

/// What one call read.
pub struct Batch {
    slots: Vec<u8>,
    metas: [RecvMeta; BATCH_SIZE],
    count: usize,
}

impl Batch {
    pub fn new() -> Self {
        Self { slots: vec![0; BATCH_SIZE * SLOT_BYTES], metas: [RecvMeta::default(); _], count: 0 }
    }

    pub fn datagrams(&self) -> impl Iterator<Item = (Path, &[u8])> {
        self.metas[..self.count].iter().zip(self.slots.chunks(SLOT_BYTES)).flat_map(
            |(meta, slot)| {
                let path = Path { local: meta.dst_ip, ..meta.addr.into() };
                slot[..meta.len].chunks(meta.stride.max(1)).map(move |datagram| (path, datagram))
            },
        )
    }
}

/// An unbound socket, and the address to bind it to. With no `ip`, that is every address of both
/// families, or of IPv4 on a system without IPv6.
pub fn open(
    kind: Type,
    ip: Option<IpAddr>,
    port: u16,
) -> io::Result<(socket2::Socket, SocketAddr)> {
    let address = SocketAddr::new(ip.unwrap_or(Ipv6Addr::UNSPECIFIED.into()), port);
    let socket =
        socket2::Socket::new(Domain::for_address(address), kind, None).and_then(|socket| {
            if address.is_ipv6() {
                socket.set_only_v6(false)?;
            }
            Ok(socket)
        });
    match socket {
        Err(_) if ip.is_none() => open(kind, Some(Ipv4Addr::UNSPECIFIED.into()), port),
        socket => Ok((socket?, address)),
    }
}

/// What to bind a socket to that only talks to `server`.
pub fn any_port_towards(server: SocketAddr) -> SocketAddr {
    if server.is_ipv4() {
        (Ipv4Addr::UNSPECIFIED, 0).into()
    } else {
        (Ipv6Addr::UNSPECIFIED, 0).into()
    }
}

impl Socket {
    pub fn bind(ip: Option<IpAddr>, port: u16) -> io::Result<Self> {
        let (socket, address) = open(Type::DGRAM, ip, port)?;
        let _ = socket.set_recv_buffer_size(BUFFER_BYTES);
        let _ = socket.set_send_buffer_size(BUFFER_BYTES);
        socket.bind(&address.into())?;
        let state = UdpSocketState::new((&socket).into())?;
        let socket = UdpSocket::from_std(socket.into());
        Ok(Self { address: socket.local_addr()?, socket, state })
    }

    pub fn register(&mut self, registry: &Registry) -> io::Result<()> {
        registry.register(&mut self.socket, TOKEN, Interest::READABLE)
    }

    /// Reads what has arrived, and returns whether there may be more.
    pub fn receive(&mut self, batch: &mut Batch) -> bool {
        let mut slots = batch.slots.chunks_mut(SLOT_BYTES);
        let mut slots: [_; BATCH_SIZE] =
            std::array::from_fn(|_| IoSliceMut::new(slots.next().unwrap_or_default()));
        let read = || self.state.recv((&self.socket).into(), &mut slots, &mut batch.metas);
        let outcome = self.socket.try_io(read);
        batch.count = *outcome.as_ref().unwrap_or(&0);
        // Any other error is about one datagram, such as Windows's report of a closed port.
        !outcome.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    /// Whether the system took it.
    pub fn send(&self, to: Path, contents: &[u8]) -> bool {
        let mut destination = to.remote;
        if let (IpAddr::V4(ip), true) = (destination.ip(), self.address.is_ipv6()) {
            destination.set_ip(ip.to_ipv6_mapped().into());
        }
        let src_ip = to.local.filter(|_| self.address.ip().is_unspecified());
        let transmit = Transmit { destination, ecn: None, contents, segment_size: None, src_ip };
        self.state.try_send((&self.socket).into(), &transmit).is_ok()
    }
}
