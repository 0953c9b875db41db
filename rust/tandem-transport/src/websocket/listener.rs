//! Takes in TCP connections, and sees each through its handshakes.

use std::io;
use std::net::{IpAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use socket2::Type;
use tandem_core::Bucket;
use tandem_core::session::Rejection;
use tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tungstenite::handshake::{HandshakeError, MidHandshake};
use tungstenite::http::header::{CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, SEC_WEBSOCKET_PROTOCOL};
use tungstenite::http::{HeaderValue, StatusCode};
use tungstenite::{Message, ServerHandshake};

use super::framing::Totals;
use super::socket::Socket;
use super::stream::{Allowance, Framed, Metered, Stream, Upgraded, config, would_block};
use super::{Identity, SUBPROTOCOL, Source, WebSocket};
use crate::secure::Gate;
use crate::sockets::bind_socket;
use crate::{Remote, RoomOptions};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Connections of clients that are not in the room: new ones, and those on their way out.
const MAX_STRANGERS: usize = 256;
const MAX_STRANGERS_PER_PARTY: usize = 64;
/// Each can cost a TLS handshake. The rest wait in the system's queue.
const ACCEPTS_PER_SECOND: f64 = 200.0;
const ACCEPT_BURST: f64 = 32.0;

/// Answers the HTTP request, and notes whether it came from Tandem.
struct Greeter {
    allow_stock: bool,
    is_tandem: Arc<AtomicBool>,
}

impl Callback for Greeter {
    fn on_request(
        self,
        request: &Request,
        mut response: Response,
    ) -> Result<Response, ErrorResponse> {
        if request.headers().get(SEC_WEBSOCKET_PROTOCOL).is_some_and(|asked| asked == SUBPROTOCOL) {
            self.is_tandem.store(true, Relaxed);
            response
                .headers_mut()
                .insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(SUBPROTOCOL));
        } else if !self.allow_stock {
            let text = "This room does not allow stock clients.\n";
            let mut refusal = ErrorResponse::new(Some(text.into()));
            *refusal.status_mut() = StatusCode::FORBIDDEN;
            refusal.headers_mut().extend([
                (CONNECTION, HeaderValue::from_static("close")),
                (CONTENT_TYPE, HeaderValue::from_static("text/plain")),
                (CONTENT_LENGTH, text.len().into()),
            ]);
            return Err(refusal);
        }
        Ok(response)
    }
}

type Upgrade = ServerHandshake<Stream, Greeter>;

enum Phase {
    Upgrading(Box<MidHandshake<Upgrade>>),
    Securing(Box<Framed>),
}

impl Phase {
    fn after(result: Result<Framed, HandshakeError<Upgrade>>) -> Option<Self> {
        match result {
            Ok(framed) => Some(Self::Securing(Box::new(framed))),
            Err(HandshakeError::Interrupted(upgrade)) => Some(Self::Upgrading(Box::new(upgrade))),
            Err(HandshakeError::Failure(_)) => None,
        }
    }
}

struct Visitor {
    phase: Phase,
    remote: Remote,
    allowance: Allowance,
    is_tandem: Arc<AtomicBool>,
    deadline: Duration,
}

pub struct Listener {
    tcp: TcpListener,
    identity: Option<Identity>,
    allow_stock: bool,
    gate: Gate,
    visitors: Vec<Visitor>,
    accepts: Bucket,
}

impl Listener {
    /// With no `ip`, takes every address of both families. With an `identity`, speaks `wss://`.
    pub fn bind(
        ip: Option<IpAddr>,
        port: u16,
        identity: Option<Identity>,
        options: &RoomOptions,
    ) -> io::Result<Self> {
        // Lets a room reopen at once. On Windows that needs no option, and this one would share the port.
        let socket =
            bind_socket(Type::STREAM, ip, port, |socket| socket.set_reuse_address(cfg!(unix)))?;
        socket.listen(1024)?;
        Ok(Self {
            tcp: socket.into(),
            identity,
            allow_stock: options.takes_stock(),
            gate: Gate::new(&options.password)?,
            visitors: Vec::new(),
            accepts: Bucket::new(ACCEPTS_PER_SECOND, ACCEPT_BURST),
        })
    }

    /// Of interest after binding port 0.
    pub fn port(&self) -> u16 {
        self.tcp.local_addr().map_or(0, |address| address.port())
    }
}

impl WebSocket {
    pub fn server(listener: Listener, timeout: Duration) -> Self {
        Self::new(listener, timeout)
    }
}

impl Source for Listener {
    fn is_server(&self) -> bool {
        true
    }

    fn poll(
        &mut self,
        now: Duration,
        totals: &Arc<Totals>,
        strangers: &[Remote],
    ) -> Option<Result<Vec<Socket>, Rejection>> {
        while self.accepts.has_token(now)
            && let Ok((tcp, from)) = self.tcp.accept()
        {
            let remote = Remote::from_socket(from);
            let all =
                strangers.iter().copied().chain(self.visitors.iter().map(|visitor| visitor.remote));
            let same = all.clone().filter(|other| other.party() == remote.party()).count();
            if same < MAX_STRANGERS_PER_PARTY && all.count() < MAX_STRANGERS {
                self.accepts.spend(1.0);
                let visitor = Metered::new(tcp, totals)
                    .ok()
                    .and_then(|(tcp, allowance)| self.greet(now, tcp, allowance, remote));
                self.visitors.extend(visitor);
            } else {
                self.accepts.spend(0.1);
            }
        }
        let mut ready = Vec::new();
        for visitor in std::mem::take(&mut self.visitors) {
            let waiting = self.advance(now, visitor, &mut ready);
            self.visitors.extend(waiting.filter(|visitor| now < visitor.deadline));
        }
        self.gate.sweep(now);
        Some(Ok(ready))
    }
}

impl Listener {
    fn greet(
        &self,
        now: Duration,
        tcp: Metered,
        allowance: Allowance,
        remote: Remote,
    ) -> Option<Visitor> {
        let stream: Stream = match &self.identity {
            Some(identity) => identity.wrap(tcp)?,
            None => Box::new(tcp),
        };
        let is_tandem = Arc::new(AtomicBool::new(false));
        let greeter = Greeter { allow_stock: self.allow_stock, is_tandem: Arc::clone(&is_tandem) };
        let phase =
            Phase::after(tungstenite::accept_hdr_with_config(stream, greeter, Some(config())))?;
        Some(Visitor { phase, remote, allowance, is_tandem, deadline: now + HANDSHAKE_TIMEOUT })
    }

    /// Gives the visitor back if it is neither ready nor gone. Its allowance is never renewed, so
    /// that is all that a stranger can make the server read.
    fn advance(
        &mut self,
        now: Duration,
        visitor: Visitor,
        ready: &mut Vec<Socket>,
    ) -> Option<Visitor> {
        let phase = match visitor.phase {
            Phase::Upgrading(upgrade) => Phase::after(upgrade.handshake())?,
            securing => securing,
        };
        let Phase::Securing(mut framed) = phase else {
            return Some(Visitor { phase, ..visitor });
        };
        let mut cipher = None;
        while cipher.is_none() && visitor.is_tandem.load(Relaxed) {
            match framed.read() {
                Ok(message) => {
                    if let Some(answer) =
                        self.gate.handle(now, visitor.remote, &message.into_data())
                    {
                        let _ = framed.send(Message::binary(answer));
                    }
                    cipher = self.gate.take_cipher(now, visitor.remote);
                }
                Err(error) if would_block(&error) => {
                    return Some(Visitor { phase: Phase::Securing(framed), ..visitor });
                }
                Err(_) => return None,
            }
        }
        let framing = Box::new(Upgraded(*framed, visitor.allowance));
        ready.push(Socket::new(now, framing, visitor.remote, cipher));
        None
    }
}
