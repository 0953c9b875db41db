//! The UDP socket. It reads many datagrams a call, and answers from the address that was asked.

use std::io::{self, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};
use quinn_udp::{BATCH_SIZE, RecvMeta, Transmit, UdpSocketState};
use socket2::{Domain, Type};
use tandem_relay::Path;

/// Asked of the system, which may give less.
const BUFFER_BYTES: usize = 8 << 20;
/// The system may join one sender's datagrams, up to this.
const SLOT_BYTES: usize = 1 << 16;

pub struct Socket {
    pub address: SocketAddr,
    socket: UdpSocket,
    state: UdpSocketState,
    poll: Poll,
    events: Events,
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

fn open(address: SocketAddr) -> io::Result<socket2::Socket> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    Ok(socket)
}

impl Socket {
    /// With no `ip`, takes every address of both families, or of IPv4 on a system without IPv6.
    pub fn bind(ip: Option<IpAddr>, port: u16) -> io::Result<Self> {
        let mut address = SocketAddr::new(ip.unwrap_or(Ipv6Addr::UNSPECIFIED.into()), port);
        let socket = match open(address) {
            Err(_) if ip.is_none() => {
                address.set_ip(Ipv4Addr::UNSPECIFIED.into());
                open(address)?
            }
            socket => socket?,
        };
        let _ = socket.set_recv_buffer_size(BUFFER_BYTES);
        let _ = socket.set_send_buffer_size(BUFFER_BYTES);
        socket.bind(&address.into())?;
        let state = UdpSocketState::new((&socket).into())?;
        let mut socket = UdpSocket::from_std(socket.into());
        let poll = Poll::new()?;
        poll.registry().register(&mut socket, Token(0), Interest::READABLE)?;
        Ok(Self {
            address: socket.local_addr()?,
            socket,
            state,
            poll,
            events: Events::with_capacity(1),
        })
    }

    /// Reads what has arrived. If nothing has, it waits for that, a signal or the time-out, and
    /// leaves the batch empty.
    pub fn receive(&mut self, batch: &mut Batch, timeout: Duration) -> io::Result<()> {
        let mut slots = batch.slots.chunks_mut(SLOT_BYTES);
        let mut slots: [_; BATCH_SIZE] =
            std::array::from_fn(|_| IoSliceMut::new(slots.next().unwrap_or_default()));
        let read = || self.state.recv((&self.socket).into(), &mut slots, &mut batch.metas);
        let outcome = self.socket.try_io(read);
        batch.count = *outcome.as_ref().unwrap_or(&0);
        // Any other error is about one datagram, such as Windows's report of a closed port.
        if outcome.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
            && let Err(error) = self.poll.poll(&mut self.events, Some(timeout))
            && error.kind() != io::ErrorKind::Interrupted
        {
            return Err(error);
        }
        Ok(())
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
