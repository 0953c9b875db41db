//! Hands each datagram to the part that it is for.

use std::time::Duration;

use tandem_rendezvous::Kind;

use crate::exchange::{Outcome, Shared};
use crate::metrics::{Counters, Dropped, Gauges};
use crate::parties::Parties;
use crate::rendezvous::Rendezvous;
use crate::tickets::Tickets;
use crate::turn::Turn;
use crate::{Config, Path};

const MAX_DATAGRAM_BYTES: usize = 1500;

/// Datagrams and the time go in, and at most one datagram comes out for each.
pub struct Relay {
    shared: Shared,
    rendezvous: Rendezvous,
    turn: Turn,
}

impl Relay {
    /// `secret` is random, and need not outlast the relay.
    pub fn new(config: Config, secret: [u8; 32]) -> Self {
        Self {
            rendezvous: Rendezvous::new(&secret, config.rooms),
            turn: Turn::new(&secret, config.allocations),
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
            addresses: self.shared.parties.len(),
        })
    }
}
