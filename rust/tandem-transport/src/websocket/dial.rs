//! How a client gets its WebSocket: tries each address in turn until one gets through.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tandem_core::session::{Detail, RejectReason, Rejection};
use tungstenite::handshake::{HandshakeError, MidHandshake};
use tungstenite::{ClientHandshake, ClientRequestBuilder};

use super::framing::{Call, Totals, call};
use super::socket::Socket;
use super::stream::{Allowance, Framed, Metered, Stream, Upgraded, config};
use super::{SUBPROTOCOL, Source, Trust, WebSocket};
use crate::resolve::{Patience, STAGGER};
use crate::secure::Caller;
use crate::sockets::{is_connected, start_connecting};
use crate::{Host, Lookup, Remote, RoomOptions};

type Upgrade = ClientHandshake<Stream>;

enum Phase {
    Upgrading(Box<MidHandshake<Upgrade>>),
    Securing(Box<Upgraded>, Box<Caller>),
}

struct Attempt {
    address: SocketAddr,
    allowance: Allowance,
    phase: Phase,
}

enum Outcome {
    Waiting(Attempt),
    Broken,
    Ready(Box<Socket>),
}

pub struct Dial {
    host: Host,
    url: String,
    trust: Option<Trust>,
    password: String,
    lookup: Lookup,
    candidates: Vec<SocketAddr>,
    connecting: Vec<(SocketAddr, socket2::Socket)>,
    attempt: Option<Attempt>,
    tries: usize,
    next_try: Duration,
    patience: Patience,
    heard: bool,
}

impl WebSocket {
    pub fn client(dial: Dial, timeout: Duration) -> Self {
        Self::new(dial, timeout)
    }
}

impl Source for Dial {
    fn poll(
        &mut self,
        now: Duration,
        totals: &Arc<Totals>,
        _strangers: &[Remote],
    ) -> Option<Result<Vec<Socket>, Rejection>> {
        self.step(now, totals).map(|socket| Some(vec![socket?])).transpose()
    }
}

impl Dial {
    /// With `trust`, speaks `wss://`.
    pub fn new(
        host: Host,
        port: u16,
        path: &str,
        trust: Option<Trust>,
        options: RoomOptions,
    ) -> Self {
        let url = format!("{}://{host}:{port}{path}", if trust.is_some() { "wss" } else { "ws" });
        let lookup = Lookup::start(&host, port);
        let (candidates, connecting, attempt, tries, next_try, heard) = Default::default();
        Self {
            host,
            url,
            trust,
            password: options.password,
            lookup,
            candidates,
            connecting,
            attempt,
            tries,
            next_try,
            patience: Patience::new(options.connect_timeout),
            heard,
        }
    }

    fn step(&mut self, now: Duration, totals: &Arc<Totals>) -> Result<Option<Socket>, Rejection> {
        if self.candidates.is_empty()
            && let Some(answer) = self.lookup.poll()
        {
            self.candidates = answer?.into_iter().filter_map(Remote::socket).collect();
        }
        let outcome = match self.attempt.take() {
            Some(attempt) => self.advance(now, attempt)?,
            None => self.connect(now, totals)?,
        };
        match outcome {
            Outcome::Ready(socket) => return Ok(Some(*socket)),
            Outcome::Waiting(attempt) => self.attempt = Some(attempt),
            Outcome::Broken => {}
        }
        if self.patience.is_spent(now, self.heard) {
            return Err(self.lookup.no_answer());
        }
        Ok(None)
    }

    /// A refused connection is tried again, as the server may be starting or busy.
    fn connect(&mut self, now: Duration, totals: &Arc<Totals>) -> Result<Outcome, Rejection> {
        self.connecting.retain(|(_, tcp)| matches!(tcp.take_error(), Ok(None)));
        if now >= self.next_try && !self.candidates.is_empty() {
            let address = self.candidates[self.tries % self.candidates.len()];
            (self.tries, self.next_try) = (self.tries + 1, now + STAGGER);
            if self.connecting.iter().all(|(other, _)| *other != address) {
                self.connecting.extend(start_connecting(address).map(|tcp| (address, tcp)));
            }
        }
        let Some(index) = self.connecting.iter().position(|(_, tcp)| is_connected(tcp)) else {
            return Ok(Outcome::Broken);
        };
        let (address, tcp) = self.connecting.swap_remove(index);
        self.connecting.clear();
        let Ok((tcp, allowance)) = Metered::new(tcp.into(), totals) else {
            return Ok(Outcome::Broken);
        };
        let stream: Stream = match &self.trust {
            Some(trust) => trust.wrap(&self.host, tcp).map_err(|cause| insecure(&cause))?,
            None => Box::new(tcp),
        };
        let Ok(url) = self.url.parse() else {
            return Err(Rejection::new(RejectReason::Unreachable, Detail::InvalidUrl));
        };
        let request = ClientRequestBuilder::new(url).with_sub_protocol(SUBPROTOCOL);
        let result = tungstenite::client::client_with_config(request, stream, Some(config()));
        self.upgraded(address, allowance, result.map(|(framed, _)| framed))
    }

    fn upgraded(
        &mut self,
        address: SocketAddr,
        allowance: Allowance,
        result: Result<Framed, HandshakeError<Upgrade>>,
    ) -> Result<Outcome, Rejection> {
        let phase = match result {
            Ok(framed) => {
                self.heard = true;
                Phase::Securing(
                    Box::new(Upgraded(framed, allowance.clone())),
                    Box::new(Caller::new(&self.password, fastrand::u64(..))),
                )
            }
            Err(HandshakeError::Interrupted(upgrade)) => Phase::Upgrading(Box::new(upgrade)),
            Err(HandshakeError::Failure(error)) => {
                return refusal(&error).map_or(Ok(Outcome::Broken), Err);
            }
        };
        Ok(Outcome::Waiting(Attempt { address, allowance, phase }))
    }

    fn advance(
        &mut self,
        now: Duration,
        Attempt { address, allowance, phase }: Attempt,
    ) -> Result<Outcome, Rejection> {
        let (mut framed, mut caller) = match phase {
            Phase::Securing(framed, caller) => (framed, caller),
            Phase::Upgrading(upgrade) => {
                return self.upgraded(
                    address,
                    allowance,
                    upgrade.handshake().map(|(framed, _)| framed),
                );
            }
        };
        Ok(match call(now, &mut *framed, &mut caller)? {
            Call::Waiting => Outcome::Waiting(Attempt {
                address,
                allowance,
                phase: Phase::Securing(framed, caller),
            }),
            Call::Broken => Outcome::Broken,
            Call::Done(cipher) => {
                let remote = Remote::from_socket(address);
                Outcome::Ready(Box::new(Socket::to_server(now, framed, remote, cipher)))
            }
        })
    }
}

fn insecure(cause: &io::Error) -> Rejection {
    Rejection::new(RejectReason::Refused, Detail::TlsFailed { cause: cause.to_string() })
}

/// The answer that makes another try pointless, if the error is one.
fn refusal(error: &tungstenite::Error) -> Option<Rejection> {
    use tungstenite::Error::{Http, Io, Protocol};
    use tungstenite::error::ProtocolError::HandshakeIncomplete;
    let detail = match error {
        Io(error) => return (error.kind() == io::ErrorKind::InvalidData).then(|| insecure(error)),
        Protocol(HandshakeIncomplete) => return None,
        Http(response) => {
            let status = response.status().as_u16();
            let detail = Detail::HttpStatus { status: status.to_string() };
            // A proxy says so while the room behind it is down, and rejoining must outlast that.
            if (502..=504).contains(&status) {
                return Some(Rejection::new(RejectReason::Unreachable, detail));
            }
            detail
        }
        _ => Detail::NotARoom,
    };
    Some(Rejection::new(RejectReason::Refused, detail))
}
