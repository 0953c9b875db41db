//! Stands between a room's socket and its encryption, and takes what is the relay's, TURN's or a path's.
//!
//! A sealed datagram can start with any byte, so those of the relay and the TURN server are known
//! by their sender. What belongs to none of these passes unchanged: the room's other clients.

use std::borrow::Cow;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tandem_core::session::{Detail, RejectReason, Rejection};
use tandem_rendezvous::{Answer, Guest, Kind, Member};

use super::interfaces::{Survey, is_reachable};
use super::note::{self, MAX_OFFERED, Offer};
use super::path::{Path, Way};
use super::paths::{Keys, Paths};
use super::registration::Registration;
use super::relay::RelayClient;
use super::turn::Turn;
use super::visit::{HOST, Visit};
use super::{JoinCode, Outbox, RelayOptions};
use crate::datagram::Pipe;
use crate::{Remote, secure};

enum Role {
    Host(Registration),
    Guest(Visit),
}

pub(crate) struct Router {
    role: Role,
    relay: RelayClient,
    turn: Turn,
    paths: Paths,
    survey: Survey,
    always_relay: bool,
    outbox: Outbox,
    scratch: Vec<u8>,
}

impl Router {
    /// `timeout` is how long the relay's first answer may take.
    pub fn host(options: RelayOptions, code: JoinCode, timeout: Duration) -> io::Result<Self> {
        Self::new(options, |relay| Registration::new(code, timeout, relay).map(Role::Host))
    }

    pub fn guest(options: RelayOptions, code: &JoinCode) -> io::Result<Self> {
        Self::new(options, |relay| Visit::new(code.room, relay).map(Role::Guest))
    }

    fn new(
        RelayOptions { url, game_id, interfaces, always_relay }: RelayOptions,
        role: impl FnOnce(&mut RelayClient) -> io::Result<Role>,
    ) -> io::Result<Self> {
        let always_relay = always_relay || url.is_tunnelled();
        let mut relay = RelayClient::new(url, &game_id);
        Ok(Self {
            role: role(&mut relay)?,
            relay,
            turn: Turn::default(),
            paths: Paths::new(),
            survey: Survey::new(interfaces),
            always_relay,
            outbox: Vec::new(),
            scratch: Vec::new(),
        })
    }

    pub fn code(&self) -> Option<Result<&JoinCode, &Detail>> {
        match &self.role {
            Role::Host(registration) => registration.code(),
            Role::Guest(_) => None,
        }
    }

    pub fn list(&mut self, advert: Option<Vec<u8>>) {
        if let Role::Host(registration) = &mut self.role {
            registration.list(advert, &mut self.relay);
        }
    }

    /// `None` while there is no way to that peer.
    pub fn is_relayed(&self, remote: Remote) -> Option<bool> {
        self.paths.way_to(remote).map(|way| !way.is_direct())
    }

    /// When the relay last spoke for a page that is not running. That has no proof, and buys no more
    /// than a longer timeout.
    pub fn vouched(&self, remote: Remote) -> Duration {
        self.paths.vouched(remote)
    }

    /// For a guest: why the relay will not bring it to the room.
    pub fn refusal(&self) -> Option<Rejection> {
        let detail = match &self.role {
            Role::Guest(Visit { found: Some(Err(detail)), .. }) => Some(detail),
            _ => self.relay.fault(),
        };
        Some(Rejection::new(RejectReason::Unreachable, detail?.clone()))
    }

    /// For a guest that has waited long enough: how far it got.
    pub fn explain_silence(&self) -> Rejection {
        let detail = match &self.role {
            _ if self.paths.iter().next().is_some() => Detail::NoRoute,
            Role::Guest(Visit { found: Some(_), .. }) => Detail::HostSilent,
            _ => self.relay.explain_silence(),
        };
        Rejection::new(RejectReason::Unreachable, detail)
    }

    /// Returns what the room's handshake or encryption is to get of a datagram, and as whose.
    pub fn receive<'a>(
        &mut self,
        now: Duration,
        from: Remote,
        datagram: &'a [u8],
        keys: &mut dyn Keys,
    ) -> Option<(Remote, Cow<'a, [u8]>)> {
        let Remote::Ip(address) = from else { return None };
        let is_turn = self.turn.server() == Some(address);
        let (way, payload) = if is_turn || self.relay.addresses().contains(&address) {
            match Kind::of(datagram)? {
                Kind::Rendezvous => {
                    let (remote, message) = self.hear_relay(now, address, datagram, keys)?;
                    return Some((remote, message.into()));
                }
                Kind::Stun if is_turn => {
                    self.turn.handle(now, datagram);
                    return None;
                }
                Kind::ChannelData if is_turn => {
                    let (peer, payload) = self.turn.unwrap(datagram)?;
                    (Way::Relayed(peer), payload)
                }
                _ => return None,
            }
        } else {
            (Way::Direct(address), datagram)
        };
        if let Some(note) = note::split(payload) {
            if !(self.always_relay && way.is_direct()) {
                self.paths.take_probe(now, way, note, keys);
            }
            return None;
        }
        let remote = self.paths.behind(way).or(way.is_direct().then_some(from))?;
        if payload.is_empty() && !way.is_direct() {
            self.paths.vouch(now, remote);
            return None;
        }
        Some((remote, payload.into()))
    }

    /// Returns a handshake message that came as a signal.
    fn hear_relay(
        &mut self,
        now: Duration,
        from: SocketAddr,
        datagram: &[u8],
        keys: &mut dyn Keys,
    ) -> Option<(Remote, Vec<u8>)> {
        let answer = self.relay.handle(from, datagram, &mut self.outbox)?;
        let (remote, signal) = match (&mut self.role, answer) {
            (Role::Host(_), Answer::FromGuest { guest: Guest { member, seen }, signal }) => {
                let address = Remote::from_socket(seen).socket()?;
                (Remote::Introduced { address, member: member.0 }, signal)
            }
            (Role::Guest(_), Answer::FromHost { signal }) => (HOST, signal),
            (Role::Host(registration), answer) => {
                registration.handle(now, &answer, &mut self.relay);
                return None;
            }
            (Role::Guest(visit), answer) => {
                visit.handle(&answer, &mut self.relay);
                return None;
            }
        };
        let Some(note) = note::split(&signal) else {
            return secure::is_handshake(&signal).then_some((remote, signal));
        };
        self.paths.open(remote, remote == HOST, keys);
        // Only where the relay is on this machine can loopback be what it saw of the peer.
        let is_near = |to: &SocketAddr| to.ip().is_loopback() && from.ip().is_loopback();
        let allows = |to: &SocketAddr| is_reachable(to.ip()) || is_near(to);
        self.paths.take_offer(now, note, keys, |to| !self.always_relay && allows(to));
        None
    }

    /// Sends for the room's handshake or encryption. With no way to the peer yet, it is lost.
    pub fn send(&mut self, pipe: &mut Pipe, now: Duration, to: Remote, datagram: &[u8]) {
        match to {
            Remote::Introduced { .. } if secure::is_handshake(datagram) => {
                self.signal(to, datagram.to_vec());
                self.flush(pipe, now);
            }
            Remote::Introduced { .. } => {
                if let Some(way) = self.paths.way_to(to) {
                    self.send_by(pipe, now, way, datagram);
                }
            }
            _ => pipe.send(now, to, datagram),
        }
    }

    fn send_by(&mut self, pipe: &mut Pipe, now: Duration, way: Way, datagram: &[u8]) {
        match way {
            Way::Direct(address) => pipe.send(now, Remote::Ip(address), datagram),
            Way::Relayed(peer) => {
                if let Some(server) = self.turn.wrap(peer, datagram, &mut self.scratch) {
                    pipe.send(now, Remote::Ip(server), &self.scratch);
                }
            }
        }
    }

    fn signal(&mut self, to: Remote, signal: Vec<u8>) {
        let ask = match (&self.role, to) {
            (Role::Guest(visit), _) => visit.signal(signal),
            (Role::Host(registration), Remote::Introduced { member, .. }) => {
                registration.signal(Member(member), signal)
            }
            _ => return,
        };
        self.relay.tell(ask, &mut self.outbox);
    }

    fn flush(&mut self, pipe: &mut Pipe, now: Duration) {
        for (to, datagram) in self.outbox.drain(..) {
            pipe.send(now, Remote::Ip(to), &datagram);
        }
    }

    /// Runs the timers, and sends what they and the datagrams since the last call ask for.
    pub fn poll(&mut self, pipe: &mut Pipe, now: Duration, keys: &mut dyn Keys) {
        match &mut self.role {
            Role::Host(registration) => registration.poll(now, &self.relay),
            Role::Guest(_) => self.paths.open(HOST, true, keys),
        }
        self.paths.advance(now, !self.always_relay, keys);
        if self.paths.iter().any(Path::is_broken) {
            self.relay.doubt(now);
            self.turn.doubt(now);
        }
        self.relay.poll(now, &mut self.outbox);
        for path in self.paths.iter().filter(|path| path.wants_turn(now)) {
            self.turn.want(now, path.relayed());
        }
        self.turn.poll(now, &mut self.relay, &mut self.outbox);
        self.flush(pipe, now);

        let is_exploring = self.paths.iter().any(|path| path.is_exploring(now));
        let own = is_exploring.then(|| self.offer(now));
        self.paths.write(now, own.as_ref());
        for (to, way, note) in std::mem::take(&mut self.paths.letters) {
            let Some(sealed) = keys.cipher_mut(to).and_then(|it| note.seal(it)) else { continue };
            match way {
                Some(way) => self.send_by(pipe, now, way, &sealed),
                None => self.signal(to, sealed),
            }
        }
        self.flush(pipe, now);
    }

    fn offer(&mut self, now: Duration) -> Offer {
        let mut addresses = Vec::new();
        if !self.always_relay {
            self.survey.poll(now, self.relay.addresses());
            let local = self.survey.addresses.iter().filter(|&&it| Some(it) != self.relay.seen);
            addresses.extend(local.take(MAX_OFFERED - 1).chain(&self.relay.seen));
        }
        Offer { addresses, relayed: self.turn.relayed(), wants_turn: false }
    }

    /// Closes the room on the relay, and returns the senders that must still be heard for `remotes`.
    pub fn retire(&mut self, pipe: &mut Pipe, now: Duration, remotes: &[Remote]) -> Vec<Remote> {
        if let Role::Host(registration) = &self.role {
            registration.close(&mut self.relay, &mut self.outbox);
        }
        self.flush(pipe, now);
        let senders = self.paths.ways_from(remotes).filter_map(|way| match way {
            Way::Direct(address) => Some(address),
            Way::Relayed(_) => self.turn.server(),
        });
        senders.map(Remote::Ip).chain(remotes.iter().copied()).collect()
    }

    /// Gives up the room and the allocation. Nothing is called after this.
    pub fn close(&mut self, pipe: &mut Pipe, now: Duration) {
        self.turn.release(&mut self.outbox);
        self.retire(pipe, now, &[]);
    }
}
