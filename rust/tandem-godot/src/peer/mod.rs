//! `TandemPeer`: an endpoint of the transport crate as a `MultiplayerPeer`.

mod codecs;
mod connection;
mod create;
mod events;
mod filter;
mod host;
mod room;
mod screened;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use godot::classes::multiplayer_peer::{ConnectionStatus, TransferMode};
use godot::classes::{EngineDebugger, MultiplayerPeerExtension};
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::burst::Fill;
use tandem_core::session::{Detail, DisconnectReason, Ending, Farewell, Rejection};
use tandem_core::wire::Delivery;
use tandem_transport::{
    Applicant, Driver, Endpoint, Errand, Event, Packet, Remote, Simulation, Traffic,
};

pub use create::{describe_bind_error, parse_bind_ip};
pub use filter::{Filter, WeakFilter};
pub use screened::TandemScreenedPeer;

use crate::engine::raw;
use crate::settings;
use connection::TandemPacketPeer;
use host::TandemHost;

/// What a peer has only while it is connecting or connected.
struct Active {
    driver: Driver,
    id: PeerId,
    /// Those that Godot has heard of, and has not yet heard leave, with where they came from.
    peers: BTreeMap<PeerId, Option<Remote>>,
    events: VecDeque<Event>,
    packets: VecDeque<Packet>,
    /// Peers that have gone, to be announced once Godot has had their last packets.
    departures: VecDeque<(PeerId, Farewell)>,
    /// Peers that this side has dropped, whose packets are ignored.
    dropped: BTreeSet<PeerId>,
    applicants: VecDeque<Applicant>,
    /// The `Suspended` and `Resumed` events, which are for the session.
    outages: VecDeque<Event>,
    compression: i32,
    /// What a client has given to `set_timeout`, which it may do before it is connected.
    timeouts: Option<[u32; 3]>,
    /// What `pop_statistic` has already given.
    popped: Traffic,
    unflushed: bool,
    /// The engine has polled this connection, and so knows its status.
    is_known: bool,
    /// For the poll that is about to come.
    has_received: bool,
    earliest_failure: Instant,
}

/// A [MultiplayerPeer] that can stand in for [ENetMultiplayerPeer], and talks to it both ways.
///
/// It sends the packets of a frame in as few datagrams as they fit, works over IPv4 and IPv6, and
/// keeps its connections alive while the main thread is busy, for up to the project setting
/// `tandem/max_stall_seconds`. [method TandemSession.host] and [method TandemSession.join] make one
/// for you, with admission and encryption; one made by hand has neither, like the stock peer.
#[derive(GodotClass)]
#[class(tool, base = MultiplayerPeerExtension)]
pub struct TandemPeer {
    /// As [member ENetMultiplayerPeer.host]; `null` while this peer is closed.
    #[var(get, no_set)]
    host: PhantomVar<Option<Gd<TandemHost>>>,
    active: Option<Active>,
    /// Set while this is the peer of a `TandemMultiplayer`.
    pub filter: WeakFilter,
    /// Tells one connection from the next, though both may begin and end within a frame.
    pub openings: u32,
    /// As in a browser, no thread is to keep its connection up. Set it before the start.
    pub sleeps_between_polls: bool,
    ending: Option<Ending>,
    /// The peer whose `peer_disconnected` was emitted last, and why it went.
    last_departure: Option<(PeerId, DisconnectReason)>,
    bind_ip: Option<IpAddr>,
    local_port: u16,
    simulation: Simulation,
    refusing: bool,
    target: i32,
    mode: TransferMode,
    channel: i32,
    /// The packet that Godot holds a pointer to.
    current: Vec<u8>,
    flush_queued: bool,
    base: Base<MultiplayerPeerExtension>,
}

// Declared here because it needs a macro that the class above defines.
mod virtuals;

/// Checks the arguments of `set_simulation`. The error says what is wrong with them.
pub fn simulation(
    latency_ms: f64,
    jitter_ms: f64,
    loss_percent: f64,
    bytes_per_second: i32,
    queue_bytes: i32,
    loss_burst: f64,
) -> Result<Simulation, String> {
    let is_delay = |milliseconds: f64| (0.0..=60_000.0).contains(&milliseconds);
    if !(is_delay(latency_ms) && is_delay(jitter_ms) && (0.0..=100.0).contains(&loss_percent)) {
        return Err(format!(
            "set_simulation({latency_ms}, {jitter_ms}, {loss_percent}): latency and jitter must be \
             from 0 to 60000 ms, and loss from 0 to 100 percent"
        ));
    }
    if bytes_per_second < 0 || queue_bytes < 0 || !(1.0..=10_000.0).contains(&loss_burst) {
        return Err(format!(
            "set_simulation(): bytes_per_second ({bytes_per_second}) and queue_bytes \
             ({queue_bytes}) must be 0 or more, and loss_burst ({loss_burst}) from 1 to 10000"
        ));
    }
    Ok(Simulation {
        latency: Duration::from_secs_f64(latency_ms / 1000.0),
        jitter: Duration::from_secs_f64(jitter_ms / 1000.0),
        loss: loss_percent / 100.0,
        loss_burst,
        rate: bytes_per_second as u32,
        queue_bytes: queue_bytes as u32,
        // From Godot's generator, so that `seed()` makes the losses repeat.
        seed: godot::global::randi() as u64,
    })
}

#[godot_api]
impl TandemPeer {
    /// Sends now what is waiting to be batched. That happens by itself at the end of the physics
    /// step or frame, so this is needed only before the main thread blocks.
    #[func]
    fn flush(&mut self) {
        self.flush_queued = false;
        self.flush_now();
    }

    #[func]
    fn get_host(&self) -> Option<Gd<TandemHost>> {
        self.active.as_ref().map(|_| TandemHost::of(self.opening()))
    }

    /// The connection to the peer `id`, as [method ENetMultiplayerPeer.get_peer]. A client has one
    /// only to the server, whose id is 1. Logs an error and returns `null` if there is none.
    #[func]
    fn get_peer(&mut self, id: i32) -> Option<Gd<TandemPacketPeer>> {
        let connection = TandemPacketPeer::of(self, PeerId(id));
        if connection.is_none() {
            self.log_error(&format!("TandemPeer.get_peer(): there is no connection to peer {id}."));
        }
        connection
    }

    /// The UDP port in use, which is of interest after `create_server(0)`; 0 when closed.
    #[func]
    fn get_local_port(&self) -> i32 {
        self.active.as_ref().map_or(0, |_| self.local_port.into())
    }

    /// Why this peer closed or could not connect, as a sentence fit to show a player. Empty while
    /// it is connecting or connected.
    #[func]
    fn get_close_reason(&self) -> GString {
        match &self.ending {
            Some(
                Ending::NeverConnected(Rejection { detail, .. })
                | Ending::Closed(Farewell { detail, .. }),
            ) => (&detail.to_string()).into(),
            None => GString::new(),
        }
    }

    /// Makes this peer's connections worse, for testing. See [method TandemSession.set_simulation].
    #[func]
    fn set_simulation(
        &mut self,
        latency_ms: f64,
        jitter_ms: f64,
        loss_percent: f64,
        #[opt(default = 0)] bytes_per_second: i32,
        #[opt(default = 65536)] queue_bytes: i32,
        #[opt(default = 1.0)] loss_burst: f64,
    ) {
        match simulation(
            latency_ms,
            jitter_ms,
            loss_percent,
            bytes_per_second,
            queue_bytes,
            loss_burst,
        ) {
            Ok(simulation) => self.simulate(simulation),
            Err(problem) => self.log_error(&format!("{problem}.")),
        }
    }
}

/// For the rest of Tandem. None of the public ones runs a script.
impl TandemPeer {
    /// `None` while it is closed.
    pub fn id(&self) -> Option<PeerId> {
        self.active.as_ref().map(|active| active.id)
    }

    /// Makes these the next packets that Godot gets.
    pub fn put_back(&mut self, packets: impl DoubleEndedIterator<Item = Packet>) {
        if let Some(Active { packets: queue, dropped, .. }) = &mut self.active {
            let wanted = packets.filter(|packet| !dropped.contains(&packet.from));
            wanted.rev().for_each(|packet| queue.push_front(packet));
        }
    }

    /// Like `put_packet` on channel 0, and in the same order. Ignores an unknown peer. The
    /// caller follows it with [`Self::flush_now`] or [`Self::queue_flush`].
    pub fn send_direct(&mut self, peer: PeerId, delivery: Delivery, packet: &[u8]) {
        if let Some(active) = &mut self.active {
            active.unflushed |= active.driver.sender().send(peer, delivery.into(), packet).is_ok();
        }
    }

    /// See [`Driver::send_aside`].
    pub fn send_aside<T: Send + 'static>(
        &mut self,
        cargo: T,
        prepare: fn(&mut T),
        send: fn(&mut T, &mut Endpoint),
    ) -> Result<Errand<T>, T> {
        let Some(active) = &mut self.active else { return Err(cargo) };
        let errand = active.driver.send_aside(cargo, prepare, send)?;
        active.unflushed = false;
        Ok(errand)
    }

    /// Whether this is a client that has too much waiting for the server to be given more.
    pub fn is_busy(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.driver.endpoint().is_busy())
    }

    /// See [`Endpoint::fill`].
    pub fn fill(&self, peer: PeerId, bytes: usize) -> Fill {
        self.active.as_ref().map_or_else(Fill::default, |it| it.driver.endpoint().fill(peer, bytes))
    }

    /// See [`Endpoint::has_room_for_all`].
    pub fn has_room_for_all(&self) -> bool {
        self.active.as_ref().is_none_or(|active| active.driver.endpoint().has_room_for_all())
    }

    /// How many messages the transport could not read.
    pub fn malformed(&self) -> u64 {
        self.active.as_ref().map_or(0, |active| active.driver.endpoint().malformed())
    }

    pub fn flush_now(&mut self) {
        if let Some(active) = &mut self.active
            && std::mem::take(&mut active.unflushed)
        {
            active.driver.with(Endpoint::flush);
        }
    }

    /// Drops a peer that broke the protocol.
    pub fn expel(&mut self, peer: PeerId, detail: Detail) {
        // One that is cut off has only fallen behind, and keeps its slot.
        let is_away =
            self.active.as_ref().is_some_and(|it| it.driver.endpoint().is_suspended(peer));
        let reason =
            if is_away { DisconnectReason::Timeout } else { DisconnectReason::ProtocolViolation };
        self.drop_peer(peer, Farewell::new(reason, detail));
    }

    /// Takes over an endpoint, as the peer `id`.
    pub fn start(&mut self, mut endpoint: Endpoint, id: PeerId, local_port: u16) -> io::Result<()> {
        let max_stall = if self.sleeps_between_polls {
            Duration::ZERO
        } else if EngineDebugger::singleton().is_active() {
            Duration::MAX
        } else {
            Duration::try_from_secs_f64(settings::MAX_STALL_SECONDS.get()).unwrap_or_default()
        };
        endpoint.simulate(self.simulation);
        let timeout =
            Duration::try_from_secs_f64(settings::TIMEOUT_SECONDS.get().clamp(1.0, 86_400.0));
        endpoint.flush_timeout = timeout.unwrap_or(endpoint.flush_timeout);
        self.active = Some(Active {
            driver: Driver::new(endpoint, max_stall)?,
            id,
            peers: BTreeMap::new(),
            events: VecDeque::new(),
            packets: VecDeque::new(),
            departures: VecDeque::new(),
            dropped: BTreeSet::new(),
            applicants: VecDeque::new(),
            outages: VecDeque::new(),
            compression: 0,
            timeouts: None,
            popped: Traffic::default(),
            unflushed: false,
            is_known: false,
            has_received: false,
            earliest_failure: Instant::now(),
        });
        (self.ending, self.refusing, self.local_port) = (None, false, local_port);
        self.openings = self.openings.wrapping_add(1);
        Ok(())
    }

    pub fn simulate(&mut self, simulation: Simulation) {
        self.simulation = simulation;
        if let Some(active) = &self.active {
            active.driver.endpoint().simulate(simulation);
        }
    }

    /// Ends a connection and tells the other side why. The next poll emits `peer_disconnected`.
    pub fn drop_peer(&mut self, peer: PeerId, farewell: Farewell) {
        if let Some(active) = self.active.as_mut().filter(|active| active.peers.contains_key(&peer))
        {
            active.driver.with(|endpoint, now| {
                endpoint.disconnect(now, peer, farewell);
                endpoint.flush(now);
            });
            active.dropped.insert(peer);
            active.packets.retain(|packet| packet.from != peer);
        }
    }

    /// Closes this peer at once. What it has sent still arrives, and then the others are told why.
    pub fn close_with(&mut self, farewell: Farewell) {
        if let Some(active) = self.active.take() {
            active.driver.with(|endpoint, now| endpoint.finish(now, &farewell));
            self.ending = Some(Ending::Closed(farewell));
            self.refusing = false;
        }
    }

    /// A game's logger may send the message somewhere, and so call back in.
    fn log_error(&mut self, message: &str) {
        let _unbound = self.base_mut();
        godot_error!("{message}");
    }

    fn status(&self) -> ConnectionStatus {
        match &self.active {
            None => ConnectionStatus::DISCONNECTED,
            Some(active) if active.id != PeerId::SERVER && active.peers.is_empty() => {
                ConnectionStatus::CONNECTING
            }
            Some(_) => ConnectionStatus::CONNECTED,
        }
    }

    /// Deferred calls run at the end of this physics step or frame, so a batch waits no longer.
    pub fn queue_flush(&mut self) {
        if !std::mem::replace(&mut self.flush_queued, true) {
            self.base_mut().call_deferred("flush", &[]);
        }
    }
}
