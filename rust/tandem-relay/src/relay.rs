//! Hands each datagram to the part that it is for.

use std::net::SocketAddr;
use std::time::Duration;

use tandem_rendezvous::Kind;

use crate::browsers::Browsers;
use crate::exchange::{Outcome, Shared};
use crate::metrics::{Counters, Dropped, Gauges};
use crate::parties::Parties;
use crate::rendezvous::Rendezvous;
use crate::tickets::Tickets;
use crate::turn::Turn;
use crate::{Config, Path, StreamId, ToBrowser};

const MAX_DATAGRAM_BYTES: usize = 1500;

/// Datagrams and the time go in, and at most one datagram comes out for each. Those for a browser wait
/// until [its stream is polled](Self::poll_stream).
pub struct Relay {
    shared: Shared,
    rendezvous: Rendezvous,
    turn: Turn,
    browsers: Browsers,
}

impl Relay {
    /// `secret` is random, and need not outlast the relay.
    pub fn new(config: Config, secret: [u8; 32]) -> Self {
        Self {
            rendezvous: Rendezvous::new(&secret, config.rooms),
            turn: Turn::new(&secret, config.allocations),
            browsers: Browsers::new(config.browsers),
            shared: Shared {
                parties: Parties::new(&config),
                tickets: Tickets::new(&secret, config.coturn),
                counters: Counters::default(),
            },
        }
    }

    /// `now` counts from any start, and never goes back.
    pub fn handle(
        &mut self,
        now: Duration,
        from: Path,
        datagram: &[u8],
        send: &mut dyn FnMut(Path, &[u8]),
    ) {
        let shared = &mut self.shared;
        shared.counters.received += 1;
        let outcome = match Kind::of(datagram) {
            _ if datagram.len() > MAX_DATAGRAM_BYTES => Err(Dropped::Malformed),
            Some(Kind::ChannelData) => self.turn.handle_channel_data(shared, now, from, datagram),
            Some(Kind::Stun) => self.turn.handle_stun(shared, now, from, datagram),
            Some(Kind::Rendezvous) => self.rendezvous.handle(shared, now, from, datagram),
            None => Err(Dropped::Malformed),
        };
        let mut send = |to: Path, bytes: &[u8]| match to.stream {
            Some(stream) => self.browsers.deliver(now, stream, bytes),
            None => send(to, bytes),
        };
        match outcome {
            Ok(Outcome::Relayed(to, bytes)) => send(to, bytes),
            Ok(Outcome::Answer(to, bytes)) if bytes.len() <= datagram.len() => send(to, &bytes),
            Ok(Outcome::Answer(..)) => shared.counters.count_dropped(Dropped::Unpadded),
            Err(reason) => shared.counters.count_dropped(reason),
        }
    }

    /// Forgets what has expired. Call it before the first datagram, and then about once a second.
    /// coturn's credentials go by `unix_time`, the time since 1970.
    pub fn tick(&mut self, now: Duration, unix_time: Duration) {
        self.shared.tickets.unix_time = unix_time;
        self.rendezvous.rooms.expire(now, &mut self.shared.parties);
        self.turn.allocations.expire(now, &mut self.shared.parties);
        self.shared.parties.expire(now);
    }

    /// Counts datagrams that came out, but that the system would not send.
    pub fn count_unsent(&mut self, datagrams: u64) {
        self.shared.counters.unsent += datagrams;
    }

    /// In Prometheus's text format.
    pub fn metrics(&self) -> String {
        self.shared.counters.text(&Gauges {
            rooms: self.rendezvous.rooms.len(),
            listed_rooms: self.rendezvous.rooms.listed(),
            allocations: self.turn.allocations.len(),
            browsers: self.browsers.len(),
            addresses: self.shared.parties.len(),
        })
    }
}

/// Browsers.
impl Relay {
    /// `None` past a limit.
    pub fn open_stream(&mut self, now: Duration, from: SocketAddr) -> Option<StreamId> {
        let stream = self.browsers.open(&mut self.shared.parties, now, from);
        self.shared.counters.refused_browsers += u64::from(stream.is_none());
        stream
    }

    pub fn close_stream(&mut self, stream: StreamId) {
        if let Some(path) = self.browsers.close(&mut self.shared.parties, stream) {
            self.turn.allocations.remove(&mut self.shared.parties, path.origin());
        }
    }

    /// Takes a binary message.
    pub fn handle_message(
        &mut self,
        now: Duration,
        stream: StreamId,
        message: &[u8],
        send: &mut dyn FnMut(Path, &[u8]),
    ) {
        if let Some(datagram) = self.browsers.get(stream).and_then(|it| it.take(now, message)) {
            self.handle_for(now, stream, datagram, send);
        }
    }

    pub fn handle_pong(
        &mut self,
        now: Duration,
        stream: StreamId,
        send: &mut dyn FnMut(Path, &[u8]),
    ) {
        if let Some(datagram) = self.browsers.get(stream).and_then(|it| it.take_pong(now)) {
            self.handle_for(now, stream, &datagram, send);
        }
    }

    fn handle_for(
        &mut self,
        now: Duration,
        stream: StreamId,
        datagram: &[u8],
        send: &mut dyn FnMut(Path, &[u8]),
    ) {
        let Some(browser) = self.browsers.get(stream) else { return };
        let (path, party) = (browser.path, browser.party);
        let is_turns = matches!(Kind::of(datagram), Some(Kind::Stun | Kind::ChannelData));
        match browser.coturn {
            Some(coturn) if is_turns && datagram.len() <= MAX_DATAGRAM_BYTES => {
                if self.shared.parties.may_send(now, party, datagram.len()) {
                    send(Path { remote: coturn, ..path }, datagram);
                } else {
                    self.shared.counters.count_dropped(Dropped::Bandwidth);
                }
            }
            _ => self.handle(now, path, datagram, send),
        }
    }

    /// Takes what coturn has sent to a browser's UDP socket.
    pub fn handle_coturn(&mut self, now: Duration, stream: StreamId, datagram: &[u8]) {
        if matches!(Kind::of(datagram), Some(Kind::Stun | Kind::ChannelData)) {
            self.browsers.deliver(now, stream, datagram);
        }
    }

    /// A stream that has been given something to send.
    pub fn next_woken(&mut self) -> Option<StreamId> {
        self.browsers.next_woken()
    }

    /// What to write next. Call it when the stream is woken or has been read, and twenty times a second.
    pub fn poll_stream(&mut self, now: Duration, stream: StreamId) -> Option<ToBrowser> {
        self.browsers.get(stream)?.poll(now)
    }

    /// Whether the stream is to be closed for its silence.
    pub fn is_gone(&mut self, now: Duration, stream: StreamId) -> bool {
        self.browsers.get(stream).is_none_or(|browser| browser.is_gone(now))
    }
}
