//! What every way of connecting has in common.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Farewell, Rejection};
use tandem_core::wire::Delivery;

use crate::{Binding, Enet, Remote, Simulation};

/// Names a connection within its transport, which never uses the same value twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Connection(pub u64);

/// Godot's transfer modes, with Godot's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Unreliable = 0,
    UnreliableOrdered = 1,
    Reliable = 2,
}

impl Mode {
    pub(crate) fn from_number(number: u8) -> Option<Self> {
        [Self::Unreliable, Self::UnreliableOrdered, Self::Reliable]
            .get(usize::from(number))
            .copied()
    }
}

/// A packet's quality of service: Godot's transfer channel and mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Qos {
    pub channel: u8,
    pub mode: Mode,
}

impl Qos {
    pub const RELIABLE: Self = Self { channel: 0, mode: Mode::Reliable };
    pub const UNRELIABLE: Self = Self { channel: 0, mode: Mode::Unreliable };
}

impl From<Delivery> for Qos {
    fn from(delivery: Delivery) -> Self {
        match delivery {
            Delivery::Reliable => Self::RELIABLE,
            Delivery::OnChannel(channel) => Self { channel, ..Self::RELIABLE },
            Delivery::Unreliable => Self::UNRELIABLE,
        }
    }
}

/// What the other end of a connection understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// One of Godot's own peers: each message is one packet.
    Stock,
    /// Each message is a batch of packets and control frames.
    Tandem,
}

#[derive(Debug)]
pub enum TransportEvent {
    Opened {
        connection: Connection,
        remote: Remote,
        dialect: Dialect,
        /// The id that the client picked, where the transport carries one. Not yet checked.
        claimed: Option<PeerId>,
    },
    /// The mode in `qos` is the transport's best guess; a batch carries the true one.
    Received { connection: Connection, qos: Qos, message: Vec<u8> },
    /// Not given for a connection that this side ended.
    Closed { connection: Connection, farewell: Farewell },
    /// A client's attempt ended before its connection opened.
    Failed(Rejection),
}

/// Bytes and datagrams since the start, as the sockets saw them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub sent: u64,
    pub received: u64,
    pub sent_datagrams: u64,
    pub received_datagrams: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quality {
    pub round_trip: Duration,
    /// The share of recent datagrams that were lost, from 0 to 1.
    pub loss: f32,
}

/// Connections that carry messages. No method blocks, and all ignore an unknown connection.
pub trait Transport: Send {
    /// Reads what has arrived, runs the timers, and sends what those call for.
    fn poll(&mut self, now: Duration, events: &mut Vec<TransportEvent>);

    /// Queues a message until the next [`flush`](Self::flush) or [`poll`](Self::poll).
    fn send(&mut self, connection: Connection, qos: Qos, message: &[u8]);

    fn flush(&mut self, now: Duration);

    /// Tells a server's transport that the client was let in, and as whom.
    fn admit(&mut self, connection: Connection, peer: PeerId);

    /// Ends a connection once what is queued on it has been delivered, or in a few seconds.
    fn disconnect(&mut self, now: Duration, connection: Connection, farewell: &Farewell);

    /// Forgets a connection without a word, as stock ENet does with one that it refuses.
    fn abandon(&mut self, now: Duration, connection: Connection);

    /// Ends every connection, sending now all that can be sent. Nothing is called after this.
    fn close(&mut self, now: Duration, farewell: &Farewell);

    /// `None` unless the connection is encrypted, as is every one between a room and its Tandem clients.
    fn binding(&self, connection: Connection) -> Option<Binding>;

    /// The size up to which it pays to join packets into one message.
    fn batch_bytes(&self) -> usize;

    /// The highest transfer channel that a connection has.
    fn last_channel(&self, connection: Connection) -> u8;

    fn quality(&self, connection: Connection) -> Quality;

    /// The bytes of reliable messages that the other side has yet to take.
    fn backlog(&self, connection: Connection) -> usize;

    /// Lets another transport have the port. The connections that there are go on.
    fn retire(&mut self);

    /// Whether a [`close`](Self::close) would now lose nothing reliable.
    fn is_flushed(&self) -> bool;

    fn as_enet(&mut self) -> Option<&mut Enet> {
        None
    }

    fn traffic(&self) -> Traffic;

    fn simulate(&mut self, simulation: Simulation);
}
