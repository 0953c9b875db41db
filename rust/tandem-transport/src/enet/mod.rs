//! ENet, wire-compatible with Godot's own peer, over any [`Datagrams`](crate::Datagrams).

mod abbreviation;
#[cfg_attr(target_os = "emscripten", path = "bulk/absent.rs")]
mod bulk;
mod channels;
mod codes;
mod compression;
mod dial;
mod fragments;
mod guard;
mod header;
mod resends;
mod setup;
mod tuning;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rusty_enet::{EventNoRef, Host, Peer, PeerID, PeerState};
use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Farewell, Rejection};

pub use compression::{Codec, RangeCoder, Zlib};
pub use setup::{PlainOptions, RoomOptions};
pub use tuning::Statistics;

use crate::silence::{self, Attendance, STALL_PATIENCE};
use crate::{
    Connection, Dialect, Qos, Quality, Remote, Simulation, Traffic, Transport, TransportEvent,
};
use bulk::Bulk;
use channels::Backlog;
use dial::Dial;
use wire::{Drained, Wire};

/// How long an ended connection may take to deliver what is queued.
const LINGER: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_millis(100);
/// Nothing will be resent after a close, so its last datagrams go out this many times.
const CLOSING_COPIES: usize = 3;

struct Slot {
    connection: Connection,
    remote: Remote,
    backlog: Backlog,
    /// `None` for a stock peer.
    bulk: Option<Bulk>,
    /// The silence that ends an encrypted connection; the others have ENet's own rule.
    timeout: Option<Duration>,
    /// The count of datagrams received, and when it was last seen to change.
    heard: (u64, Duration),
    /// Set once this side has ended the connection.
    linger_until: Option<Duration>,
}

impl Slot {
    fn backlog(&self) -> usize {
        self.backlog.bytes() + self.bulk.as_ref().map_or(0, Bulk::backlog)
    }
}

pub struct Enet {
    host: Host<Wire>,
    /// The time in milliseconds, for ENet to read.
    clock: Arc<AtomicU64>,
    /// By ENet's peer index, which is also the low bits of the connection's number.
    slots: Vec<Option<Slot>>,
    opened: u64,
    /// A client's attempt, until it ends either way.
    dial: Option<Dial>,
    /// What each encrypted connection starts with.
    timeout: Option<Duration>,
    next_sweep: Duration,
    /// Set in a browser, where nothing keeps the connection up between polls.
    attendance: Option<Attendance>,
}

fn index_of(connection: Connection) -> usize {
    usize::from(connection.0 as u16)
}

impl Enet {
    /// For an owner that flushes right after each poll: acknowledgements wait for that, and share a
    /// datagram with what it sends.
    pub fn holding_acks(mut self) -> Self {
        self.host.socket_mut().holds_acks = true;
        self
    }

    fn set_time(&mut self, now: Duration) {
        self.clock.store(now.as_millis() as u64, Relaxed);
        self.host.socket_mut().now = now;
    }

    fn slot(&self, connection: Connection) -> Option<&Slot> {
        self.slots.get(index_of(connection))?.as_ref().filter(|slot| slot.connection == connection)
    }

    fn slot_mut(&mut self, connection: Connection) -> Option<(&mut Slot, &mut Peer<Wire>)> {
        let index = index_of(connection);
        let slot = self.slots.get_mut(index)?.as_mut().filter(|it| it.connection == connection)?;
        Some((slot, self.host.peer_mut(PeerID(index))))
    }

    fn open(&mut self, now: Duration, peer: PeerID, data: u32, events: &mut Vec<TransportEvent>) {
        let Some(remote) = self.host.peer(peer).address() else { return };
        if self.dial.take().is_some() {
            // Before anything is acknowledged, so that a server reached twice admits one.
            self.host
                .peers_mut()
                .filter(|other| other.id() != peer)
                .for_each(|other| other.reset());
        }
        let guard = &mut self.host.socket_mut().guard;
        let dialect = guard.dialect(remote, data);
        let own_timeout = if guard.cipher(remote).is_some() { self.timeout } else { None };
        if let Some(gate) = guard.gate() {
            gate.hold(remote);
        }
        // With no deceleration the throttle stays open. It would drop unreliable packets for
        // seconds whenever the ping jitters.
        self.host.peer_mut(peer).set_throttle(5000, 32, 0);
        if let Some(timeout) = own_timeout {
            tuning::outlast(self.host.peer_mut(peer), timeout);
        }
        self.host.socket_mut().resends.open(remote);
        let mtu = self.host.peer(peer).mtu();
        self.host.socket_mut().fragments.open(peer.0, mtu);
        self.opened += 1;
        let connection = Connection(self.opened << 16 | peer.0 as u64);
        self.slots[peer.0] = Some(Slot {
            connection,
            remote,
            backlog: Backlog::default(),
            bulk: (dialect == Dialect::Tandem).then(Bulk::default),
            timeout: own_timeout,
            heard: (0, now),
            linger_until: None,
        });
        let claimed = Some(PeerId((data & !header::TANDEM_BIT) as i32));
        events.push(TransportEvent::Opened { connection, remote, dialect, claimed });
    }

    /// Frees a slot, and returns the news of that unless this side had ended its connection.
    fn vacate(
        &mut self,
        now: Duration,
        index: usize,
        reason: DisconnectReason,
    ) -> Option<TransportEvent> {
        let slot = self.slots[index].take()?;
        self.host.socket_mut().fragments.close(index);
        self.host.socket_mut().resends.close(slot.remote);
        if let Some(gate) = self.host.socket_mut().guard.gate() {
            gate.release(now, slot.remote);
        }
        let (connection, farewell) = (slot.connection, reason.into());
        slot.linger_until.is_none().then_some(TransportEvent::Closed { connection, farewell })
    }

    fn handle(&mut self, now: Duration, event: EventNoRef, events: &mut Vec<TransportEvent>) {
        match event {
            EventNoRef::Connect { peer, data } => self.open(now, peer, data, events),
            EventNoRef::Receive { peer, channel_id, packet } => {
                let Some(slot @ Slot { linger_until: None, .. }) = &mut self.slots[peer.0] else {
                    return;
                };
                let (from, message) = (self.host.peer_mut(peer), packet.data());
                if !slot.bulk.as_mut().is_some_and(|it| {
                    it.intercept(now, from, &mut slot.backlog, channel_id, message)
                }) {
                    let (connection, qos) = (slot.connection, channels::qos_of(channel_id));
                    events.push(TransportEvent::Received {
                        connection,
                        qos,
                        message: message.to_vec(),
                    });
                }
            }
            EventNoRef::Disconnect { peer, data } => {
                let hangups = &self.host.socket().hangups;
                let hung_up =
                    self.slots[peer.0].as_ref().is_some_and(|slot| hangups.contains(&slot.remote));
                let unstated =
                    if hung_up { DisconnectReason::Quit } else { DisconnectReason::Timeout };
                let reason = DisconnectReason::from_number(data).unwrap_or(unstated);
                events.extend(self.vacate(now, peer.0, reason));
                if let Some(dial) = &self.dial
                    && self.host.peers().all(|peer| peer.state() == PeerState::Disconnected)
                {
                    self.fail(dial.unreachable(self.host.socket()), events);
                }
            }
        }
    }

    fn fail(&mut self, rejection: Rejection, events: &mut Vec<TransportEvent>) {
        self.dial = None;
        self.host.peers_mut().for_each(|peer| peer.reset());
        events.push(TransportEvent::Failed(rejection));
    }

    /// Hands over what has come by a detour, and ends the connections whose detours are broken.
    fn drain_detours(&mut self, now: Duration, events: &mut Vec<TransportEvent>) {
        for index in 0..self.slots.len() {
            let Some(Slot { connection, remote, bulk: Some(bulk), linger_until: None, .. }) =
                &mut self.slots[index]
            else {
                continue;
            };
            let connection = *connection;
            bulk.drain(|channel, message| {
                let qos = channels::qos_of(channel);
                events.push(TransportEvent::Received { connection, qos, message });
            });
            if bulk.is_broken() {
                log::debug!("Ended the connection to {remote}: its transfer broke the protocol.");
                let reason = DisconnectReason::ProtocolViolation;
                self.host.peer_mut(PeerID(index)).disconnect_now(reason as u32);
                events.extend(self.vacate(now, index, reason));
            }
        }
    }

    /// Returns whether any connection has taken a detour.
    fn feed_detours(&mut self, now: Duration) -> bool {
        let mut any = false;
        for (index, slot) in self.slots.iter_mut().enumerate() {
            if let Some(Slot { bulk: Some(bulk), backlog, linger_until: None, .. }) = slot
                && bulk.is_in_use()
            {
                bulk.transmit(now, self.host.peer_mut(PeerID(index)), backlog);
                any = true;
            }
        }
        any
    }

    fn sweep(&mut self, now: Duration, events: &mut Vec<TransportEvent>) {
        let counts_silence = self.attendance.as_mut().is_none_or(|it| it.attend(now));
        for index in 0..self.slots.len() {
            let Some(slot) = &mut self.slots[index] else { continue };
            let mut is_over = slot.linger_until.is_some_and(|until| now >= until);
            if let (Some(timeout), Some(cipher)) =
                (slot.timeout, self.host.socket().guard.cipher(slot.remote))
            {
                if slot.heard.0 != cipher.received() {
                    slot.heard = (cipher.received(), now);
                }
                let router = self.host.socket().router.as_ref();
                let vouched = router.map_or(Duration::ZERO, |router| router.vouched(slot.remote));
                is_over |=
                    counts_silence && now > silence::deadline(slot.heard.1, vouched, timeout);
                if !vouched.is_zero() || self.attendance.is_some() {
                    tuning::outlast(self.host.peer_mut(PeerID(index)), timeout * STALL_PATIENCE);
                }
            }
            if is_over {
                let reason = DisconnectReason::Timeout;
                self.host.peer_mut(PeerID(index)).disconnect_now(reason as u32);
                events.extend(self.vacate(now, index, reason));
            }
        }
        // ENet would wait six times as long as the gate for a half-open connection, so that one
        // address could fill every spare slot.
        let lapsed = self.host.socket_mut().guard.sweep(now);
        if !lapsed.is_empty() {
            let is_half_open = |peer: &&mut Peer<Wire>| {
                peer.state() == PeerState::AcknowledgingConnect
                    && peer.address().is_some_and(|remote| lapsed.contains(&remote))
            };
            self.host.peers_mut().filter(is_half_open).for_each(Peer::reset);
        }
    }
}

impl Transport for Enet {
    fn poll(&mut self, now: Duration, events: &mut Vec<TransportEvent>) {
        self.set_time(now);
        self.host.socket_mut().fill();
        if let Some(Err(rejection)) = self.dial.as_mut().map(|dial| dial.poll(now, &mut self.host))
        {
            self.fail(rejection, events);
        }
        loop {
            let served = self.host.service().map(|event| event.map(|event| event.no_ref()));
            let mut next = served
                .unwrap_or_else(|Drained| self.host.check_events().map(|event| event.no_ref()));
            // Any other event cuts ENet's pass short, with acknowledgements still to send.
            let whole_pass = matches!(next, None | Some(EventNoRef::Receive { .. }));
            while let Some(event) = next {
                self.handle(now, event, events);
                next = self.host.check_events().map(|event| event.no_ref());
            }
            if whole_pass && self.host.socket().is_drained() {
                break;
            }
        }
        self.drain_detours(now, events);
        if !self.host.socket().holds_acks && self.feed_detours(now) {
            self.host.flush();
        }
        self.host.socket_mut().resend();
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP_INTERVAL;
            self.sweep(now, events);
        }
        self.host.socket_mut().pipe.flush(now);
    }

    fn send(&mut self, connection: Connection, qos: Qos, message: &[u8]) {
        let (now, has_limit) = (self.host.socket().now, self.host.bandwidth_limit().1.is_some());
        let Some((Slot { bulk, backlog, .. }, peer)) = self.slot_mut(connection) else { return };
        // A bandwidth limit works through ENet's window, so nothing may go round that.
        let is_limited = has_limit || peer.incoming_bandwidth() != 0;
        if !bulk.as_mut().is_some_and(|bulk| {
            (!is_limited || bulk.is_open(qos)) && bulk.divert(now, peer, backlog, qos, message)
        }) {
            channels::send(peer, backlog, qos, message);
        }
    }

    fn flush(&mut self, now: Duration) {
        self.set_time(now);
        self.feed_detours(now);
        self.host.flush();
        self.host.socket_mut().pipe.flush(now);
    }

    fn admit(&mut self, connection: Connection, _peer: PeerId) {
        let remote = self.slot(connection).map(|slot| slot.remote);
        if let (Some(remote), Some(gate)) = (remote, self.host.socket_mut().guard.gate()) {
            gate.admit(remote);
        }
    }

    fn disconnect(&mut self, now: Duration, connection: Connection, farewell: &Farewell) {
        if let Some((slot, peer)) = self.slot_mut(connection) {
            slot.linger_until = Some(now + LINGER);
            peer.disconnect_later(farewell.reason as u32);
        }
    }

    fn abandon(&mut self, now: Duration, connection: Connection) {
        if self.slot(connection).is_some() {
            self.host.peer_mut(PeerID(index_of(connection))).reset();
            self.vacate(now, index_of(connection), DisconnectReason::Kicked);
        }
    }

    fn close(&mut self, now: Duration, farewell: &Farewell) {
        self.flush(now);
        self.host.socket_mut().pipe.flush(Duration::MAX);
        self.host.socket_mut().copies = CLOSING_COPIES;
        for peer in self.host.peers_mut() {
            peer.disconnect_now(farewell.reason as u32);
        }
        self.host.socket_mut().close();
    }

    fn binding(&self, connection: Connection) -> Option<crate::Binding> {
        Some(self.host.socket().guard.cipher(self.slot(connection)?.remote)?.binding)
    }

    fn batch_bytes(&self) -> usize {
        usize::from(self.host.mtu()) - fragments::HEADER_BYTES
    }

    fn last_channel(&self, connection: Connection) -> u8 {
        let channels =
            self.host.get_peer(PeerID(index_of(connection))).map_or(0, |peer| peer.channel_count());
        channels.saturating_sub(channels::SYSTEM_CHANNELS) as u8
    }

    fn quality(&self, connection: Connection) -> Quality {
        let Some(slot) = self.slot(connection) else { return Quality::default() };
        let peer = self.host.peer(PeerID(index_of(connection)));
        let loss = match self.host.socket().guard.cipher(slot.remote) {
            Some(cipher) => cipher.loss(),
            None => peer.packet_loss() as f32 / rusty_enet::consts::PEER_PACKET_LOSS_SCALE as f32,
        };
        Quality { round_trip: peer.round_trip_time(), loss }
    }

    fn backlog(&self, connection: Connection) -> usize {
        self.slot(connection).map_or(0, Slot::backlog)
    }

    fn retire(&mut self) {
        let remotes: Vec<_> = self.slots.iter().flatten().map(|slot| slot.remote).collect();
        self.host.socket_mut().retire(&remotes);
    }

    fn is_flushed(&self) -> bool {
        self.slots.iter().flatten().all(|slot| slot.backlog() == 0)
    }

    fn as_enet(&mut self) -> Option<&mut Enet> {
        Some(self)
    }

    fn traffic(&self) -> Traffic {
        self.host.socket().pipe.traffic
    }

    fn simulate(&mut self, simulation: Simulation) {
        self.host.socket_mut().pipe.simulate(simulation);
    }
}
