//! One browser's open WebSocket.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};
use tandem_relay::{Path, Relay, StreamId, ToBrowser};
use tungstenite::Message;

use super::upgrade::Framed;
use crate::socket::{Socket, any_port_towards};

/// A socket that stays full for this long is closed.
const BLOCKED_TIMEOUT: Duration = Duration::from_secs(30);

/// What a connection is handed whenever it is served.
pub struct Turn<'a> {
    pub now: Duration,
    pub relay: &'a mut Relay,
    pub socket: &'a Socket,
    pub registry: &'a Registry,
}

pub struct Line {
    framed: Box<Framed>,
    stream: StreamId,
    token: Token,
    /// coturn tells its clients apart by their ports.
    coturn: Option<(SocketAddr, UdpSocket)>,
    blocked_since: Option<Duration>,
}

fn would_block(error: &tungstenite::Error) -> bool {
    matches!(error, tungstenite::Error::Io(error) if error.kind() == ErrorKind::WouldBlock)
}

impl Line {
    pub fn new(framed: Box<Framed>, stream: StreamId, token: Token) -> Self {
        Self { framed, stream, token, coturn: None, blocked_since: None }
    }

    /// Returns whether the connection goes on.
    pub fn read(&mut self, Turn { now, relay, socket, registry }: &mut Turn) -> bool {
        let (stream, mut buffer, mut unsent) = (self.stream, [0; 2048], 0);
        while let Some(Ok(length)) = self.coturn.as_ref().map(|(_, udp)| udp.recv(&mut buffer)) {
            relay.handle_coturn(*now, stream, &buffer[..length]);
        }
        let goes_on = loop {
            let message = self.framed.read();
            let mut send = |to: Path, datagram: &[u8]| {
                let is_sent = match to.stream {
                    Some(_) => self.send_to_coturn(registry, to.remote, datagram).is_ok(),
                    None => socket.send(to, datagram),
                };
                unsent += u64::from(!is_sent);
            };
            match message {
                Ok(Message::Binary(bytes)) => relay.handle_message(*now, stream, &bytes, &mut send),
                Ok(Message::Pong(_)) => relay.handle_pong(*now, stream, &mut send),
                Ok(_) => {}
                Err(error) => break would_block(&error),
            }
        };
        relay.count_unsent(unsent);
        goes_on
    }

    fn send_to_coturn(
        &mut self,
        registry: &Registry,
        server: SocketAddr,
        datagram: &[u8],
    ) -> io::Result<usize> {
        let udp = match &self.coturn {
            Some((known, udp)) if *known == server => udp,
            _ => {
                let mut udp = UdpSocket::bind(any_port_towards(server))?;
                udp.connect(server)?;
                registry.register(&mut udp, self.token, Interest::READABLE)?;
                &self.coturn.insert((server, udp)).1
            }
        };
        udp.send(datagram)
    }

    /// Returns whether the connection goes on. While the socket is full, datagrams wait in the relay,
    /// which drops the stale ones.
    pub fn write(&mut self, Turn { now, relay, .. }: &mut Turn) -> bool {
        let mut outcome = if self.blocked_since.is_some() { self.framed.flush() } else { Ok(()) };
        while outcome.is_ok()
            && let Some(next) = relay.poll_stream(*now, self.stream)
        {
            outcome = self.framed.write(match next {
                ToBrowser::Message(bytes) => Message::binary(bytes),
                ToBrowser::Ping => Message::Ping(Default::default()),
            });
        }
        let Err(error) = outcome.and_then(|()| self.framed.flush()) else {
            self.blocked_since = None;
            return true;
        };
        would_block(&error) && *now < *self.blocked_since.get_or_insert(*now) + BLOCKED_TIMEOUT
    }
}
