//! The TCP port on which browsers connect.

mod line;
mod tls;
mod upgrade;

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use mio::net::TcpListener;
use mio::{Interest, Registry, Token};
use socket2::{SockRef, Type};
use tandem_relay::StreamId;

pub use line::Turn;
pub use tls::Certificate;

use crate::socket;
use line::Line;
use upgrade::{Allowance, Progress, Upgrade};

/// Those below are the UDP socket's.
const LISTENER: Token = Token(1);
const SWEEP_INTERVAL: Duration = Duration::from_millis(50);
/// Each can cost a TLS handshake. The rest wait in the system's queue.
const ACCEPTS_PER_SWEEP: usize = 10;
/// One that is closed at once counts as this much less.
const REFUSALS_PER_ACCEPT: usize = 20;
const MAX_UPGRADES: usize = 1024;
const UPGRADE_TIMEOUT: Duration = Duration::from_secs(10);
/// From one connection: in all of its handshakes, and after those between two sweeps.
const READ_BYTES: usize = 128 * 1024;
const SEND_BUFFER_BYTES: usize = 64 * 1024;

enum Phase {
    /// Until this time.
    Upgrading(Upgrade, Duration),
    Open(Line),
}

struct Connection {
    phase: Phase,
    from: SocketAddr,
    /// `None` while a proxy has not said whose it is.
    stream: Option<StreamId>,
    allowance: Allowance,
}

pub struct Web {
    pub address: SocketAddr,
    pub certificate: Option<Certificate>,
    /// Their `X-Forwarded-For` is believed.
    pub proxies: Vec<IpAddr>,
    listener: TcpListener,
    connections: HashMap<Token, Connection>,
    tokens: HashMap<StreamId, Token>,
    last_token: Token,
    upgrades: usize,
    accept_credit: usize,
    next_sweep: Duration,
    has_named_proxy: bool,
}

impl Web {
    /// With no `ip`, takes every address.
    pub fn bind(ip: Option<IpAddr>, port: u16) -> io::Result<Self> {
        let (socket, address) = socket::open(Type::STREAM, ip, port)?;
        // Lets the relay restart at once. On Windows that needs no option, and this one would share the port.
        socket.set_reuse_address(cfg!(unix))?;
        socket.bind(&address.into())?;
        socket.listen(1024)?;
        socket.set_nonblocking(true)?;
        let listener = TcpListener::from_std(socket.into());
        Ok(Self {
            address: listener.local_addr()?,
            certificate: None,
            proxies: Vec::new(),
            listener,
            connections: HashMap::new(),
            tokens: HashMap::new(),
            last_token: LISTENER,
            upgrades: 0,
            accept_credit: 0,
            next_sweep: Duration::ZERO,
            has_named_proxy: false,
        })
    }

    pub fn register(&mut self, registry: &Registry) -> io::Result<()> {
        registry.register(&mut self.listener, LISTENER, Interest::READABLE)
    }

    /// When [`keep_up`](Self::keep_up) is next needed, even if nothing arrives.
    pub fn deadline(&self) -> Option<Duration> {
        let is_busy = !self.connections.is_empty() || self.accept_credit == 0;
        is_busy.then_some(self.next_sweep)
    }

    /// Takes an event.
    pub fn handle(&mut self, turn: &mut Turn, token: Token) {
        if token == LISTENER { self.accept(turn) } else { self.serve(turn, token, true) }
    }

    /// Writes what the relay has for browsers, and runs the timers.
    pub fn keep_up(&mut self, turn: &mut Turn) {
        if turn.now >= self.next_sweep {
            self.next_sweep = turn.now + SWEEP_INTERVAL;
            self.accept_credit = ACCEPTS_PER_SWEEP * REFUSALS_PER_ACCEPT;
            self.accept(turn);
            let sweep = |(&token, connection): (&Token, &Connection)| match connection.phase {
                // No event comes for what was left unread.
                Phase::Open(_) => (token, connection.allowance.replace(READ_BYTES) == 0),
                Phase::Upgrading(..) => (token, false),
            };
            for (token, has_unread) in self.connections.iter().map(sweep).collect::<Vec<_>>() {
                self.serve(turn, token, has_unread);
            }
        }
        while let Some(stream) = turn.relay.next_woken() {
            if let Some(&token) = self.tokens.get(&stream) {
                self.serve(turn, token, false);
            }
        }
    }

    fn accept(&mut self, turn: &mut Turn) {
        while self.accept_credit > 0
            && let Ok((mut tcp, mut from)) = self.listener.accept()
        {
            self.accept_credit -= 1;
            from.set_ip(from.ip().to_canonical());
            let token = Token(self.last_token.0.checked_add(1).unwrap_or(LISTENER.0 + 1));
            let is_ready = self.upgrades < MAX_UPGRADES
                && !self.connections.contains_key(&token)
                && tcp.set_nodelay(true).is_ok()
                && SockRef::from(&tcp).set_send_buffer_size(SEND_BUFFER_BYTES).is_ok()
                && turn
                    .registry
                    .register(&mut tcp, token, Interest::READABLE | Interest::WRITABLE)
                    .is_ok();
            self.last_token = token;
            let is_proxy = self.proxies.contains(&from.ip());
            let stream =
                if is_ready && !is_proxy { turn.relay.open_stream(turn.now, from) } else { None };
            if is_ready && (is_proxy || stream.is_some()) {
                self.accept_credit = self.accept_credit.saturating_sub(REFUSALS_PER_ACCEPT - 1);
                self.upgrades += 1;
                let phase = Phase::Upgrading(Upgrade::Unread(tcp), turn.now + UPGRADE_TIMEOUT);
                let allowance = Allowance::new(READ_BYTES.into());
                self.connections.insert(token, Connection { phase, from, stream, allowance });
            }
        }
    }

    fn serve(&mut self, turn: &mut Turn, token: Token, may_read: bool) {
        let Some(Connection { phase, from, mut stream, allowance }) =
            self.connections.remove(&token)
        else {
            return;
        };
        let phase = match phase {
            Phase::Open(line) => Some(Phase::Open(line)),
            Phase::Upgrading(upgrade, deadline) => {
                let tls = self.certificate.as_ref().map(|certificate| &certificate.config);
                let progress = if may_read {
                    upgrade.advance(tls, &allowance)
                } else {
                    Some(Progress::Waiting(upgrade))
                };
                let phase = match progress {
                    Some(Progress::Waiting(upgrade)) if turn.now < deadline => {
                        Some(Phase::Upgrading(upgrade, deadline))
                    }
                    Some(Progress::Done(framed, forwarded)) => {
                        stream = self.identify(turn, from, stream, forwarded);
                        self.tokens.extend(stream.map(|stream| (stream, token)));
                        stream.map(|stream| Phase::Open(Line::new(framed, stream, token)))
                    }
                    _ => None,
                };
                self.upgrades -= usize::from(!matches!(phase, Some(Phase::Upgrading(..))));
                phase
            }
        };
        let mut kept = phase;
        if let (Some(Phase::Open(line)), Some(stream)) = (&mut kept, stream) {
            let goes_on = (!may_read || line.read(turn)) && line.write(turn);
            if !goes_on || turn.relay.is_gone(turn.now, stream) {
                kept = None;
            }
        }
        if let Some(phase) = kept {
            self.connections.insert(token, Connection { phase, from, stream, allowance });
        } else if let Some(stream) = stream {
            self.tokens.remove(&stream);
            turn.relay.close_stream(stream);
        }
    }

    /// The stream of a connection whose request has been read.
    fn identify(
        &mut self,
        turn: &mut Turn,
        from: SocketAddr,
        stream: Option<StreamId>,
        forwarded: Option<IpAddr>,
    ) -> Option<StreamId> {
        if stream.is_none() {
            return turn
                .relay
                .open_stream(turn.now, (forwarded.unwrap_or(from.ip()), from.port()).into());
        }
        if forwarded.is_some() && !std::mem::replace(&mut self.has_named_proxy, true) {
            crate::warn(
                "a browser came through a proxy that --proxy does not name, so all behind it share one address's limits",
            );
        }
        stream
    }
}
