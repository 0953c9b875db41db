//! Two endpoints on a network in memory. No socket is opened.

use std::collections::{BTreeSet, VecDeque};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Detail, DisconnectReason, Farewell, text};
use tandem_core::wire::{self, Topic};
use tandem_transport::{
    Endpoint, Enet, Event, Host, Limits, Lookup, MemoryNetwork, Mode, PlainOptions, Qos, Remote,
    RoomOptions, Transport, TransportEvent, player_key,
};

use super::room::application;
use super::{GUEST, Moment};
use crate::handshake::{Keys, PLAYER_KEY};

pub const SERVER: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1));
pub const CLIENT: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 2));
pub const STEP: Duration = Duration::from_millis(60);
pub const STEPS: u32 = 12;
/// Just enough to take a detour.
pub static TRANSFER: [u8; 25_000] = [5; 25_000];

pub fn options(password: &str, allow_stock: bool) -> RoomOptions {
    let (connect_timeout, timeout) = (Duration::from_secs(5), Duration::from_secs(10));
    RoomOptions { password: password.into(), allow_stock, connect_timeout, timeout }
}

/// Plain ENet, or that of a room. It always draws the same random numbers, so recorded datagrams fit.
pub fn enet(network: &MemoryNetwork, is_server: bool, room: Option<&RoomOptions>) -> Enet {
    fastrand::seed(1);
    let socket = network.bind(if is_server { SERVER } else { CLIENT });
    let (server, plain) =
        (Lookup::start(&Host::Ip(SERVER.ip()), SERVER.port()), PlainOptions::default());
    match (is_server, room) {
        (true, None) => Enet::server(socket, 4, plain),
        (true, Some(room)) => Enet::room_server(socket, 4, room),
        (false, None) => Enet::client(socket, server, GUEST, plain),
        (false, Some(room)) => Enet::room_client(socket, server, GUEST, room),
    }
    .unwrap()
}

/// An endpoint that admits everyone, and holds it to its promises about events.
pub struct Side {
    pub is_server: bool,
    pub endpoint: Endpoint,
    pub events: Vec<Event>,
    pub now: Duration,
    /// Whether its game sends a [`TRANSFER`].
    pub transfers: bool,
    peers: BTreeSet<PeerId>,
    steps: u32,
}

impl Side {
    pub fn new(is_server: bool, endpoint: Endpoint) -> Self {
        Self {
            is_server,
            endpoint,
            events: Vec::new(),
            now: Duration::ZERO,
            transfers: false,
            peers: BTreeSet::new(),
            steps: 0,
        }
    }

    pub fn of_room(is_server: bool, transport: impl Transport + 'static) -> Self {
        Self::new(
            is_server,
            match is_server {
                true => Endpoint::room_server(vec![Box::new(transport)], Limits::default()),
                false => Endpoint::room_client(
                    Box::new(transport),
                    application(GUEST).with_key(player_key(PLAYER_KEY)),
                ),
            },
        )
    }

    /// Takes in what has come, while no time passes.
    pub fn poll(&mut self) {
        let mut events = VecDeque::new();
        self.endpoint.poll(self.now);
        self.endpoint.take_events(&mut events);
        while let Some(event) = events.pop_front() {
            let is_clean = |detail: &Detail| {
                let sentence = detail.to_string();
                sentence == text::clean_and_cut(&sentence, text::MAX_DETAIL_BYTES)
            };
            let is_right = match &event {
                Event::Applied(applicant) => {
                    self.endpoint.admit(applicant);
                    self.endpoint.take_events(&mut events);
                    applicant.peer.0 >= 2
                }
                Event::Connected(peer) => self.peers.insert(*peer),
                Event::Packet(packet) => {
                    self.peers.contains(&packet.from) && !crate::heap::holds_unwritten(&packet.data)
                }
                Event::Disconnected(peer, why) => self.peers.remove(peer) && is_clean(&why.detail),
                Event::Suspended(_) => !self.is_server || self.endpoint.resumable,
                Event::Resumed(_) => self.endpoint.resumable,
                Event::Failed(why) => !self.is_server && is_clean(&why.detail),
            };
            assert!(is_right, "{event:?} came after {:?}", self.events);
            self.events.push(event);
        }
        self.peers.iter().for_each(|&peer| _ = self.endpoint.quality(peer));
    }

    /// Lets time pass, and says what the game says in that step.
    pub fn step(&mut self) {
        (self.now, self.steps) = (self.now + STEP, self.steps + 1);
        let mut hello = Vec::new();
        wire::seal(Topic::Hello, &wire::PROTOCOL_VERSION.to_le_bytes(), &mut hello);
        let ordered = Qos { channel: 3, mode: Mode::UnreliableOrdered };
        for &peer in &self.peers {
            let mut send = |qos, packet: &[u8]| _ = self.endpoint.send(peer, qos, packet);
            match self.steps {
                4 if self.transfers => send(Qos { channel: 1, ..Qos::RELIABLE }, &TRANSFER),
                6 => [&hello[..], &[1; 20], b"end"]
                    .iter()
                    .for_each(|bytes| send(Qos::RELIABLE, bytes)),
                7 => [Qos::UNRELIABLE, ordered].into_iter().for_each(|qos| send(qos, b"hi")),
                8 => send(Qos::RELIABLE, &[8; 1400]),
                10 if self.is_server && !self.transfers && !self.endpoint.resumable => {
                    let farewell = Farewell::new(DisconnectReason::Kicked, "Bye.");
                    self.endpoint.disconnect(self.now, peer, farewell);
                }
                _ => {}
            }
        }
        self.poll();
    }
}

/// The datagrams between a room's endpoints, with no encryption unless there is a `room`.
pub fn play(room: Option<&RoomOptions>) -> Vec<Moment> {
    play_with(room, |_| {})
}

/// The same without encryption, while one side sends a [`TRANSFER`].
pub fn play_transfer(from_server: bool) -> Vec<Moment> {
    play_with(None, |side| side.transfers = side.is_server == from_server)
}

fn play_with(room: Option<&RoomOptions>, prepare: impl FnMut(&mut Side)) -> Vec<Moment> {
    let (network, mut moments) = (MemoryNetwork::default(), Vec::new());
    let mut sides =
        [true, false].map(|is_server| Side::of_room(is_server, enet(&network, is_server, room)));
    sides.iter_mut().for_each(prepare);
    network.take_recording();
    for _ in 0..STEPS {
        moments.push(Moment::Step);
        sides.iter_mut().for_each(Side::step);
        sides.iter_mut().for_each(Side::poll);
        moments.extend(network.take_recording().into_iter().map(|(_, to, datagram)| {
            if to == Remote::Ip(SERVER) { Moment::Up(datagram) } else { Moment::Down(datagram) }
        }));
    }
    moments
}

/// A side with nobody at the other end, so that any datagram can come from there.
pub struct Lone {
    pub side: Side,
    /// Where datagrams come from.
    pub from: SocketAddr,
    network: MemoryNetwork,
}

impl Lone {
    pub fn new(
        is_server: bool,
        room: Option<&RoomOptions>,
        side: impl FnOnce(Enet) -> Side,
    ) -> Self {
        let network = MemoryNetwork::default();
        let side = side(enet(&network, is_server, room));
        Self { side, from: if is_server { CLIENT } else { SERVER }, network }
    }

    pub fn of_room(is_server: bool, room: Option<&RoomOptions>) -> Self {
        Self::new(is_server, room, |enet| Side::of_room(is_server, enet))
    }

    /// Returns the answers.
    pub fn send(&mut self, datagram: &[u8]) -> Vec<Vec<u8>> {
        let to = if self.side.is_server { SERVER } else { CLIENT };
        self.network.take_recording();
        self.network.deliver(Remote::Ip(self.from), Remote::Ip(to), datagram);
        self.side.poll();
        self.network.take_recording().into_iter().map(|(_, _, answer)| answer).collect()
    }

    /// Goes through a room's handshake. Also returns the answers to its last message.
    pub fn secure(&mut self, password: &str) -> (Keys, Vec<Vec<u8>>) {
        if self.side.is_server {
            return (Keys::call(password, |request| self.send(request).remove(0)), Vec::new());
        }
        let knock = self.send(&[]).remove(0);
        let (keys, welcome) = Keys::answer(password, &knock, |answer| self.send(answer).remove(0));
        (keys, self.send(&welcome))
    }
}

/// A bare transport that is connected to a [`Side`], and so can say anything to it.
pub struct Tap {
    pub side: Side,
    /// Each batch that the side has sent, after its channel and mode.
    pub heard: Vec<Vec<u8>>,
    network: MemoryNetwork,
    bare: Enet,
    connection: Option<tandem_transport::Connection>,
}

impl Tap {
    pub fn new(is_server: bool) -> Self {
        let network = MemoryNetwork::default();
        Self::of(Side::of_room(is_server, enet(&network, is_server, None)), network)
    }

    fn of(side: Side, network: MemoryNetwork) -> Self {
        let is_server = side.is_server;
        let mut tap = Self {
            side,
            heard: Vec::new(),
            bare: enet(&network, !is_server, None),
            network,
            connection: None,
        };
        (0..4).for_each(|_| tap.exchange());
        tap
    }

    /// Sends a batch, which follows its channel and mode as in a WebSocket message.
    pub fn say(&mut self, message: &[u8]) {
        if let [channel, mode, batch @ ..] = message {
            let mode =
                [Mode::Unreliable, Mode::UnreliableOrdered, Mode::Reliable][usize::from(mode % 3)];
            self.bare.send(self.connection.unwrap(), Qos { channel: *channel, mode }, batch);
            self.exchange();
        }
    }

    pub fn step(&mut self) {
        self.side.step();
        self.exchange();
    }

    /// Ends the connection as a time-out does, and makes another.
    fn reconnect(&mut self) {
        let is_server = self.side.is_server;
        self.bare.close(self.side.now, &DisconnectReason::Timeout.into());
        self.side.poll();
        // The old socket goes first, or it would take the new one's address with it.
        self.bare = enet(&MemoryNetwork::default(), !is_server, None);
        self.bare = enet(&self.network, !is_server, None);
        if !is_server {
            let fresh = Side::of_room(false, enet(&self.network, false, None));
            self.side.endpoint.redial(fresh.endpoint);
        }
        (0..4).for_each(|_| self.exchange());
    }

    fn exchange(&mut self) {
        let mut events = Vec::new();
        self.bare.poll(self.side.now, &mut events);
        self.side.poll();
        for event in events {
            match event {
                TransportEvent::Opened { connection, .. } => self.connection = Some(connection),
                TransportEvent::Received { qos, message, .. } => {
                    self.heard.push([&[qos.channel, qos.mode as u8], &message[..]].concat())
                }
                _ => {}
            }
        }
    }
}

/// The batches of the same game, each after its channel and mode.
pub fn play_batches() -> Vec<Moment> {
    play_taps(&mut Tap::new(true), &mut Tap::new(false), STEPS)
}

/// The same in a room with a small window, which holds slots. Its connection is lost, just after
/// both sides have sent something, and resumed. Also returns the server and the client.
pub fn play_outage() -> (Vec<Moment>, [Side; 2]) {
    let network = MemoryNetwork::default();
    let limits = Limits { queued_bytes: 300, ..Limits::default() };
    let mut endpoint = Endpoint::room_server(vec![Box::new(enet(&network, true, None))], limits);
    endpoint.resumable = true;
    let (mut server, mut client) = (Tap::of(Side::new(true, endpoint), network), Tap::new(false));
    let mut moments = play_taps(&mut server, &mut client, 7);
    for tap in [&mut server, &mut client] {
        tap.step();
        tap.heard.clear();
        tap.reconnect();
    }
    moments.extend(play_taps(&mut server, &mut client, 4));
    (moments, [server.side, client.side])
}

fn play_taps(server: &mut Tap, client: &mut Tap, steps: u32) -> Vec<Moment> {
    let mut moments = Vec::new();
    for _ in 0..steps {
        moments.push(Moment::Step);
        server.step();
        client.step();
        for message in std::mem::take(&mut client.heard) {
            server.say(&message);
            moments.push(Moment::Up(message));
        }
        for message in std::mem::take(&mut server.heard) {
            client.say(&message);
            moments.push(Moment::Down(message));
        }
    }
    moments
}
