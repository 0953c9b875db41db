//! WebSockets, for Tandem's clients and for Godot's own `WebSocketMultiplayerPeer`.
//!
//! Tandem's clients ask for a subprotocol, and then go through the same handshake and encryption
//! as over UDP. They do so inside TLS too, which may end at a proxy short of the server.

#[cfg(feature = "sockets")]
mod dial;
mod framing;
#[cfg(feature = "sockets")]
mod listener;
mod page;
mod socket;
#[cfg(feature = "sockets")]
mod stream;
#[cfg(feature = "sockets")]
#[cfg_attr(not(feature = "tls"), path = "tls/absent.rs")]
mod tls;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Farewell, Rejection};

#[cfg(feature = "sockets")]
pub use {dial::Dial, listener::Listener, tls::*};

use crate::simulator::DelayLine;
use crate::{
    Binding, Connection, Dialect, Mode, Qos, Quality, Remote, Simulation, Traffic, Transport,
    TransportEvent,
};
use framing::Totals;
use socket::Socket;

const SUBPROTOCOL: &str = "tandem";
const BATCH_BYTES: usize = 16 * 1024;
/// As many as over ENet, so that a game need not know how each player came.
const LAST_CHANNEL: u8 = 253;

/// Where connections come from.
trait Source: Send {
    /// Those that have become ready, if any. `strangers` are those given earlier that are not in the room.
    fn poll(
        &mut self,
        now: Duration,
        totals: &Arc<Totals>,
        strangers: &[Remote],
    ) -> Option<Result<Vec<Socket>, Rejection>>;

    /// Otherwise it is spent with its first outcome.
    fn is_server(&self) -> bool {
        false
    }
}

enum Outgoing {
    Message(Qos, Vec<u8>),
    End(Farewell),
}

pub struct WebSocket {
    source: Option<Box<dyn Source>>,
    sockets: BTreeMap<Connection, Socket>,
    opened: u64,
    timeout: Duration,
    totals: Arc<Totals>,
    now: Duration,
    outward: DelayLine<(Connection, Outgoing)>,
    inward: DelayLine<TransportEvent>,
}

impl WebSocket {
    /// A connection ends after `timeout` of silence.
    fn new(source: impl Source + 'static, timeout: Duration) -> Self {
        let (sockets, opened, totals, now) = Default::default();
        Self {
            source: Some(Box::new(source)),
            sockets,
            opened,
            timeout,
            totals,
            now,
            outward: DelayLine::new(),
            inward: DelayLine::new(),
        }
    }

    fn accept(&mut self, now: Duration, events: &mut Vec<TransportEvent>) {
        let Some(source) = &mut self.source else { return };
        let strangers = self.sockets.values().filter(|socket| socket.is_stranger());
        let strangers: Vec<_> = strangers.map(|socket| socket.remote).collect();
        let Some(outcome) = source.poll(now, &self.totals, &strangers) else { return };
        self.source.take_if(|source| !source.is_server());
        let ready = match outcome {
            Ok(ready) => ready,
            Err(rejection) => return events.push(TransportEvent::Failed(rejection)),
        };
        for socket in ready {
            self.opened += 1;
            let (connection, remote) = (Connection(self.opened), socket.remote);
            let dialect = if socket.is_stock() { Dialect::Stock } else { Dialect::Tandem };
            events.push(TransportEvent::Opened { connection, remote, dialect, claimed: None });
            self.sockets.insert(connection, socket);
        }
    }

    fn read(&mut self, now: Duration) {
        let Self { sockets, inward, timeout, .. } = self;
        sockets.retain(|&connection, socket| {
            let was_ending = socket.is_ending();
            let result = socket.read(now, |qos, message| {
                let bytes = message.len();
                if !was_ending && (qos.mode == Mode::Reliable || !inward.loses(now, bytes)) {
                    let event = TransportEvent::Received { connection, qos, message };
                    inward.push_in_order(now, bytes, event);
                }
            });
            let is_gone = result.is_err() || socket.has_lingered(now);
            let farewell = match result {
                Ok(()) if socket.is_silent(now, *timeout) => Some(DisconnectReason::Timeout.into()),
                result => result.err(),
            };
            if !was_ending && let Some(farewell) = farewell {
                socket.end(now, &farewell);
                socket.write(now);
                inward.push_in_order(now, 0, TransportEvent::Closed { connection, farewell });
            }
            !is_gone
        });
    }

    /// Writes what the simulator has held until `due`.
    fn write(&mut self, now: Duration, due: Duration) {
        self.now = now;
        while let Some((connection, outgoing)) = self.outward.pop(due) {
            match (self.sockets.get_mut(&connection), outgoing) {
                (Some(socket), Outgoing::Message(qos, message)) => socket.queue(now, qos, message),
                (Some(socket), Outgoing::End(farewell)) => socket.end(now, &farewell),
                (None, _) => {}
            }
        }
        self.sockets.values_mut().for_each(|socket| socket.write(now));
    }
}

impl Transport for WebSocket {
    fn poll(&mut self, now: Duration, events: &mut Vec<TransportEvent>) {
        self.write(now, now);
        self.accept(now, events);
        self.read(now);
        events.extend(std::iter::from_fn(|| self.inward.pop(now)));
    }

    fn send(&mut self, connection: Connection, qos: Qos, message: &[u8]) {
        if qos.mode == Mode::Reliable || !self.outward.loses(self.now, message.len()) {
            let outgoing = Outgoing::Message(qos, message.to_vec());
            self.outward.push_in_order(self.now, message.len(), (connection, outgoing));
        }
    }

    fn flush(&mut self, now: Duration) {
        self.write(now, now);
    }

    fn admit(&mut self, connection: Connection, peer: PeerId) {
        if let Some(socket) = self.sockets.get_mut(&connection) {
            socket.admitted = true;
            if socket.is_stock() {
                socket.queue(self.now, Qos::RELIABLE, peer.0.to_le_bytes().into());
            }
        }
    }

    fn disconnect(&mut self, now: Duration, connection: Connection, farewell: &Farewell) {
        self.outward.push_in_order(now, 0, (connection, Outgoing::End(farewell.clone())));
    }

    fn abandon(&mut self, _now: Duration, connection: Connection) {
        self.sockets.remove(&connection);
    }

    fn close(&mut self, now: Duration, farewell: &Farewell) {
        self.write(now, Duration::MAX);
        self.sockets.values_mut().for_each(|socket| socket.end_at_once(now, farewell));
        self.write(now, Duration::MAX);
    }

    fn binding(&self, connection: Connection) -> Option<Binding> {
        self.sockets.get(&connection)?.binding()
    }

    fn batch_bytes(&self) -> usize {
        BATCH_BYTES
    }

    fn last_channel(&self, _connection: Connection) -> u8 {
        LAST_CHANNEL
    }

    fn quality(&self, connection: Connection) -> Quality {
        let round_trip =
            self.sockets.get(&connection).map_or(Duration::ZERO, |socket| socket.round_trip);
        Quality { round_trip, loss: 0.0 }
    }

    fn backlog(&self, connection: Connection) -> usize {
        self.sockets.get(&connection).map_or(0, |socket| socket.backlog)
    }

    fn retire(&mut self) {
        self.source = None;
    }

    /// Closing a TCP socket can discard what it has yet to send, so only the other side's answer tells.
    fn is_flushed(&self) -> bool {
        self.sockets.values().all(|socket| !socket.admitted)
    }

    fn traffic(&self) -> Traffic {
        Traffic {
            sent: self.totals.sent.load(Relaxed),
            received: self.totals.received.load(Relaxed),
            ..Traffic::default()
        }
    }

    fn simulate(&mut self, simulation: Simulation) {
        self.outward.configure(simulation, 3);
        self.inward.configure(simulation, 4);
    }
}
