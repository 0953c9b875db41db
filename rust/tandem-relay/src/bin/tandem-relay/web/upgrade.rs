//! From a TCP connection to a WebSocket, with TLS if the client begins with that.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read, Write};
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;

use mio::net::TcpStream;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tandem_rendezvous::SUBPROTOCOL;
use tungstenite::ServerHandshake;
use tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tungstenite::handshake::{HandshakeError, MidHandshake};
use tungstenite::http::header::SEC_WEBSOCKET_PROTOCOL;
use tungstenite::http::{HeaderValue, StatusCode};
use tungstenite::protocol::WebSocketConfig;

const TLS_HANDSHAKE: u8 = 0x16;
/// A longer one is no datagram.
const MAX_MESSAGE_BYTES: usize = 2048;
/// Only answers to pings can fill this, since nothing else is written to a full socket.
const WRITE_BUFFER_BYTES: usize = 64 * 1024;

pub trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

pub type Framed = tungstenite::WebSocket<Box<dyn Duplex>>;

/// How much more may be read, so that a sender who never pauses cannot hold up the others.
pub type Allowance = Rc<Cell<usize>>;

struct Metered(TcpStream, Allowance);

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let allowed = self.1.get().min(buffer.len());
        if allowed == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        let length = self.0.read(&mut buffer[..allowed])?;
        self.1.update(|left| left - length);
        Ok(length)
    }
}

impl Write for Metered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Answers the HTTP request, and notes for whom that says it was forwarded.
#[derive(Clone, Default)]
pub struct Greeter(Rc<Cell<Option<IpAddr>>>);

impl Callback for Greeter {
    fn on_request(
        self,
        request: &Request,
        mut response: Response,
    ) -> Result<Response, ErrorResponse> {
        let values = |name: &str| {
            let lines = request.headers().get_all(name).iter();
            lines.flat_map(|line| line.to_str().unwrap_or_default().split(',')).map(str::trim)
        };
        if !values(SEC_WEBSOCKET_PROTOCOL.as_str()).any(|asked| asked == SUBPROTOCOL) {
            let mut refusal = ErrorResponse::new(Some("This is a relay, and no room.\n".into()));
            *refusal.status_mut() = StatusCode::BAD_REQUEST;
            return Err(refusal);
        }
        // The proxy adds the last. Those before it are the client's own word.
        self.0.set(values("x-forwarded-for").next_back().and_then(|last| {
            last.parse().ok().or_else(|| last.parse().ok().map(|it: std::net::SocketAddr| it.ip()))
        }));
        response
            .headers_mut()
            .insert(SEC_WEBSOCKET_PROTOCOL, HeaderValue::from_static(SUBPROTOCOL));
        Ok(response)
    }
}

pub enum Upgrade {
    Unread(TcpStream),
    Asking(Box<MidHandshake<ServerHandshake<Box<dyn Duplex>, Greeter>>>, Greeter),
}

pub enum Progress {
    Waiting(Upgrade),
    /// With the address in `X-Forwarded-For`.
    Done(Box<Framed>, Option<IpAddr>),
}

impl Upgrade {
    /// `None` if it has failed.
    pub fn advance(
        self,
        tls: Option<&Arc<ServerConfig>>,
        allowance: &Allowance,
    ) -> Option<Progress> {
        let (outcome, greeter) = match self {
            Self::Asking(handshake, greeter) => (handshake.handshake(), greeter),
            Self::Unread(tcp) => {
                let mut first = [0];
                match tcp.peek(&mut first) {
                    Ok(1) => {}
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        return Some(Progress::Waiting(Self::Unread(tcp)));
                    }
                    _ => return None,
                }
                let tcp = Metered(tcp, Rc::clone(allowance));
                let stream: Box<dyn Duplex> = match first {
                    [TLS_HANDSHAKE] => Box::new(StreamOwned::new(
                        ServerConnection::new(Arc::clone(tls?)).ok()?,
                        tcp,
                    )),
                    _ => Box::new(tcp),
                };
                let config = WebSocketConfig::default()
                    .read_buffer_size(4096)
                    .write_buffer_size(16 * 1024)
                    .max_write_buffer_size(WRITE_BUFFER_BYTES)
                    .max_message_size(Some(MAX_MESSAGE_BYTES))
                    .max_frame_size(Some(MAX_MESSAGE_BYTES));
                let greeter = Greeter::default();
                (
                    tungstenite::accept_hdr_with_config(stream, greeter.clone(), Some(config)),
                    greeter,
                )
            }
        };
        match outcome {
            Ok(framed) => Some(Progress::Done(Box::new(framed), greeter.0.get())),
            Err(HandshakeError::Interrupted(handshake)) => {
                Some(Progress::Waiting(Self::Asking(Box::new(handshake), greeter)))
            }
            Err(HandshakeError::Failure(_)) => None,
        }
    }
}
