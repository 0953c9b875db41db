//! TCP and UDP for a protocol of the game's own, framed as Panda3D's connection classes do.
//! Nothing here blocks.

mod sockets;
mod stream;
mod udp;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::time::Duration;

use sockets::Call;
use stream::Stream;
use tandem_transport::Host;
use udp::Udp;

/// Listeners, connections and UDP sockets together.
pub const MAX_SOCKETS: usize = 4096;
/// What may wait to be written to one connection.
pub const MAX_BACKLOG: usize = 4 << 20;
/// For each socket, so that one that floods with tiny datagrams cannot hold up a frame.
const DATAGRAMS_PER_POLL: usize = 1024;
/// How long a closed connection has to take what was queued for it.
const LINGER: Duration = Duration::from_secs(5);

/// Never 0, and never used twice.
pub type Handle = u64;

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    Opened(Handle),
    /// Also for a call that failed, but not for what this side closed.
    Lost(Handle, String),
    Received {
        handle: Handle,
        from: SocketAddr,
        datagram: Vec<u8>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error("that is not an open TCP connection")]
    NotConnected,
    #[error("that is not a UDP socket")]
    NotUdp,
    #[error("a datagram holds at most {0} bytes")]
    TooLarge(usize),
    #[error("the other side has yet to take the {MAX_BACKLOG} bytes that wait for it")]
    Backlog,
    #[error(transparent)]
    Socket(#[from] io::Error),
}

enum Socket {
    Listener(TcpListener),
    Calling(Call),
    Stream(Stream),
    Udp(Udp),
}

#[derive(Default)]
pub struct Connections {
    sockets: BTreeMap<Handle, Socket>,
    closing: Vec<(Duration, Stream)>,
    last_handle: Handle,
    events: VecDeque<Event>,
}

impl Connections {
    /// No `address` means all, and port 0 any that is free.
    pub fn listen_tcp(&mut self, address: Option<IpAddr>, port: u16) -> io::Result<Handle> {
        let socket = sockets::bind(address, port, socket2::Type::STREAM)?;
        socket.listen(128)?;
        self.add(Socket::Listener(socket.into()))
    }

    pub fn open_udp(&mut self, address: Option<IpAddr>, port: u16) -> io::Result<Handle> {
        self.add(Socket::Udp(Udp(sockets::bind(address, port, socket2::Type::DGRAM)?.into())))
    }

    pub fn connect_tcp(&mut self, host: &Host, port: u16) -> io::Result<Handle> {
        self.add(Socket::Calling(Call::new(host, port)))
    }

    fn add(&mut self, socket: Socket) -> io::Result<Handle> {
        if self.sockets.len() + self.closing.len() >= MAX_SOCKETS {
            return Err(io::Error::other(format!("{MAX_SOCKETS} sockets are open already")));
        }
        self.last_handle += 1;
        self.sockets.insert(self.last_handle, socket);
        Ok(self.last_handle)
    }

    pub fn local_port(&self, handle: Handle) -> Option<u16> {
        match self.sockets.get(&handle)? {
            Socket::Listener(listener) => listener.local_addr().ok(),
            Socket::Udp(udp) => udp.0.local_addr().ok(),
            _ => None,
        }
        .map(|address| address.port())
    }

    pub fn remote(&self, handle: Handle) -> Option<SocketAddr> {
        if let Socket::Stream(stream) = self.sockets.get(&handle)? {
            Some(stream.remote)
        } else {
            None
        }
    }

    pub fn send(&mut self, handle: Handle, datagram: &[u8]) -> Result<(), SendError> {
        let Some(Socket::Stream(stream)) = self.sockets.get_mut(&handle) else {
            return Err(SendError::NotConnected);
        };
        stream.queue(datagram)?;
        // A failure comes again in the next poll, which reports the loss.
        let _ = stream.write();
        Ok(())
    }

    pub fn send_to(
        &mut self,
        handle: Handle,
        to: SocketAddr,
        datagram: &[u8],
    ) -> Result<(), SendError> {
        let Some(Socket::Udp(udp)) = self.sockets.get(&handle) else {
            return Err(SendError::NotUdp);
        };
        udp.send(to, datagram)
    }

    /// Nothing more is heard of it, not even what has already come.
    pub fn close(&mut self, now: Duration, handle: Handle) {
        self.events.retain(
            |(Event::Opened(of) | Event::Lost(of, _) | Event::Received { handle: of, .. })| {
                *of != handle
            },
        );
        if let Some(Socket::Stream(stream)) = self.sockets.remove(&handle) {
            self.closing.push((now + LINGER, stream));
        }
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    pub fn poll(&mut self, now: Duration) {
        self.closing.retain_mut(|(deadline, stream)| {
            // Closing with unread data would reset the connection, and lose what was written.
            let is_open = stream.read(|_| {}).is_ok();
            let Ok(is_written) = stream.write() else { return false };
            if is_written {
                stream.finish();
            }
            (is_open || !is_written) && now < *deadline
        });
        let (mut events, mut accepted) = (Vec::new(), Vec::new());
        self.sockets.retain(|&handle, socket| {
            let outcome = socket.poll(now, handle, &mut events, &mut accepted);
            outcome.map_err(|error| events.push(Event::Lost(handle, error.to_string()))).is_ok()
        });
        events.extend(
            accepted
                .into_iter()
                .flat_map(|stream| self.add(Socket::Stream(stream)))
                .map(Event::Opened),
        );
        self.events.extend(events);
    }
}

impl Socket {
    fn poll(
        &mut self,
        now: Duration,
        handle: Handle,
        events: &mut Vec<Event>,
        accepted: &mut Vec<Stream>,
    ) -> io::Result<()> {
        let mut take = |from, datagram: &[u8]| {
            events.push(Event::Received { handle, from, datagram: datagram.to_vec() })
        };
        match self {
            Self::Listener(listener) => accepted
                .extend(listener.incoming().take(64).map_while(Result::ok).flat_map(Stream::new)),
            Self::Udp(udp) => udp.read(take),
            Self::Stream(stream) => {
                let from = stream.remote;
                stream.read(|datagram| take(from, datagram))?;
                // What has come is handed over before a failure to write ends the connection.
                if let Err(error) = stream.write()
                    && !stream.has_datagram()
                {
                    return Err(error);
                }
            }
            Self::Calling(call) => {
                if let Some(socket) = call.poll(now)? {
                    *self = Self::Stream(Stream::new(socket)?);
                    events.push(Event::Opened(handle));
                }
            }
        }
        Ok(())
    }
}
