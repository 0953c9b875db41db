//! A server or a client: turns the connections of its transports into Godot's peers.
//!
//! Each peer is reported as connected once and as disconnected once, with its packets in between.

mod closing;
mod control;
mod intake;
mod ledger;
mod link;
mod outbox;
mod probe;
mod receive;
mod relaying;
mod resume;

use std::collections::VecDeque;
use std::time::Duration;

use ahash::AHashMap;
use tandem_core::PeerId;
use tandem_core::burst::Fill;
use tandem_core::session::{Application, DisconnectReason, Farewell, Rejection};

pub use intake::{Limits, Load};

use crate::{
    Connection, Dialect, Enet, Mode, Qos, Quality, Remote, Simulation, Traffic, Transport,
    TransportEvent,
};
use control::Control;
use link::{Handle, Link, Stage};

/// The same as Godot's own ENet peer claims.
pub const MAX_PACKET_BYTES: usize = 1 << 24;
/// Past this much reliable data on its way, a client [is busy](Endpoint::is_busy).
const MAX_UNSENT_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub from: PeerId,
    pub qos: Qos,
    pub data: Vec<u8>,
}

/// A client that waits for [`Endpoint::admit`] or [`Endpoint::reject`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applicant {
    handle: Handle,
    pub remote: Remote,
    /// At least 2, but perhaps in use.
    pub peer: PeerId,
    /// `None` for a stock client.
    pub application: Option<Application>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Only on a room's server.
    Applied(Box<Applicant>),
    Connected(PeerId),
    Packet(Packet),
    /// Its connection has timed out, and it stays a peer until it resumes or is disconnected.
    Suspended(PeerId),
    /// Only on a server, where it need not have been suspended first.
    Resumed(PeerId),
    Disconnected(PeerId, Farewell),
    /// Only on a client, in place of `Connected`.
    Failed(Rejection),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    #[error("there is no such peer")]
    UnknownPeer,
    #[error("the connection has transfer channels 0 to {0} only")]
    NoSuchChannel(u8),
    #[error("a packet can hold at most {MAX_PACKET_BYTES} bytes")]
    TooLarge,
}

enum Role {
    /// Has limits if it is a room's.
    Server(Option<Limits>),
    /// Has an application if it joins a room.
    Client(Option<Application<crate::Credential>>),
}

pub struct Endpoint {
    role: Role,
    transports: Vec<Box<dyn Transport>>,
    links: AHashMap<Handle, Link>,
    peers: AHashMap<PeerId, Handle>,
    events: VecDeque<Event>,
    /// The size of the packets among `events`.
    event_bytes: usize,
    arrivals: Vec<TransportEvent>,
    /// Whether a plain server turns new clients away.
    pub refusing: bool,
    /// Whether the clients that a room admits are suspended when they time out.
    pub resumable: bool,
    /// For how long a connection that this side has ended goes on delivering.
    pub flush_timeout: Duration,
    /// Set by [`finish`](Self::finish), with its deadline.
    closing: Option<(Farewell, Duration)>,
    wants_transport: bool,
    /// Of the transports that have been replaced.
    past_traffic: Traffic,
    malformed: u64,
    /// On a room's server, no client's backlog is above this.
    backlog_bound: usize,
}

impl Endpoint {
    /// A server that lets everyone in and limits nothing, like a stock one.
    pub fn server(transport: impl Transport + 'static) -> Self {
        Self::new(Role::Server(None), vec![Box::new(transport)])
    }

    pub fn client(transport: impl Transport + 'static) -> Self {
        Self::new(Role::Client(None), vec![Box::new(transport)])
    }

    pub fn room_server(transports: Vec<Box<dyn Transport>>, limits: Limits) -> Self {
        Self::new(Role::Server(Some(limits)), transports)
    }

    pub fn room_client(
        transport: Box<dyn Transport>,
        application: Application<crate::Credential>,
    ) -> Self {
        Self::new(Role::Client(Some(application)), vec![transport])
    }

    fn new(role: Role, transports: Vec<Box<dyn Transport>>) -> Self {
        let (links, peers, events, arrivals) = Default::default();
        Self {
            role,
            transports,
            links,
            peers,
            events,
            event_bytes: 0,
            arrivals,
            refusing: false,
            resumable: false,
            flush_timeout: Duration::from_secs(10),
            closing: None,
            wants_transport: false,
            past_traffic: Traffic::default(),
            malformed: 0,
            backlog_bound: 0,
        }
    }

    /// Moves all that has happened to the end of `events`.
    pub fn take_events(&mut self, events: &mut VecDeque<Event>) {
        events.append(&mut self.events);
        self.event_bytes = 0;
    }

    fn link(&mut self, handle: Handle) -> Option<(&mut Link, &mut dyn Transport)> {
        Some((self.links.get_mut(&handle)?, self.transports[handle.transport].as_mut()))
    }

    /// Queues a packet until the next [`flush`](Self::flush) or [`poll`](Self::poll).
    pub fn send(&mut self, peer: PeerId, qos: Qos, packet: &[u8]) -> Result<(), SendError> {
        self.send_for(None, peer, qos, packet)
    }

    /// The same for a packet that a server may be passing on for another client, the `sender`.
    pub fn send_for(
        &mut self,
        sender: Option<PeerId>,
        peer: PeerId,
        qos: Qos,
        packet: &[u8],
    ) -> Result<(), SendError> {
        let is_room_server = matches!(self.role, Role::Server(Some(_)));
        let handle = self.peers.get(&peer).copied();
        let (link, transport) =
            handle.and_then(|handle| self.link(handle)).ok_or(SendError::UnknownPeer)?;
        if qos.channel > link.last_channel {
            return Err(SendError::NoSuchChannel(link.last_channel));
        }
        if packet.len() > MAX_PACKET_BYTES {
            return Err(SendError::TooLarge);
        }
        if is_room_server && qos.mode == Mode::Reliable {
            link.relayed.count(sender, packet.len());
        }
        link.send(transport, qos, packet);
        self.backlog_bound = self.backlog_bound.saturating_add(packet.len() + intake::PACKET_COST);
        Ok(())
    }

    /// Whether a client has so much waiting for the server that it should be given no more.
    pub fn is_busy(&self) -> bool {
        let backlog = |link: &Link| link.backlog(self.transports[link.handle.transport].as_ref());
        !self.is_server() && self.links.values().any(|link| backlog(link) > MAX_UNSENT_BYTES)
    }

    /// On a room's server: how near a client is to being dropped for its backlog, with `bytes` more.
    pub fn fill(&self, peer: PeerId, bytes: usize) -> Fill {
        let link = self.peers.get(&peer).and_then(|handle| self.links.get(handle));
        let (Role::Server(Some(limits)), Some(link)) = (&self.role, link) else {
            return Fill::default();
        };
        let backlog = link.backlog(self.transports[link.handle.transport].as_ref());
        Fill::new(link.relayed.own(backlog), bytes, limits.backlog_bytes)
    }

    /// True only if every client keeps up, and has room for a packet of any size. Quick to tell.
    pub fn has_room_for_all(&self) -> bool {
        let Role::Server(Some(limits)) = &self.role else { return true };
        let fill = |bytes| Fill::new(self.backlog_bound, bytes, limits.backlog_bytes);
        fill(0).is_calm() && !fill(MAX_PACKET_BYTES).is_full()
    }

    /// For a server's owner that queues its clients' packets itself: says before each poll how much
    /// it holds, or `None` if it takes any amount. A client's reliable packets wait while that is a lot.
    pub fn set_loads(&mut self, mut load: impl FnMut(PeerId) -> Option<Load>) {
        if self.event_bytes > 0 {
            // What came during a stall is not in its figures yet.
            return;
        }
        for link in self.links.values_mut() {
            if let (Stage::Member(peer), Some(intake)) = (link.stage, &mut link.intake) {
                intake.load = load(peer);
            }
        }
    }

    fn finish_batches(&mut self, now: Duration) {
        for link in self.links.values_mut() {
            link.finish_batch(now, self.transports[link.handle.transport].as_mut());
        }
    }

    pub fn flush(&mut self, now: Duration) {
        self.finish_batches(now);
        self.transports.iter_mut().for_each(|transport| transport.flush(now));
    }

    /// Lets an applicant in. Fails if it has gone, or if its id is in use.
    pub fn admit(&mut self, applicant: &Applicant) -> bool {
        let Applicant { handle, peer, .. } = *applicant;
        if !self.is_waiting(applicant) || self.peers.contains_key(&peer) {
            return false;
        }
        let (window, resumable) = (self.window(), self.resumable);
        if let Some((link, transport)) = self.link(handle) {
            transport.admit(handle.connection, peer);
            if resumable && link.dialect == Dialect::Tandem {
                link.ticket = crate::secure::random().ok();
            }
            if link.ticket.is_some() || window != Limits::default().queued_bytes {
                let terms = Control::Terms { window: window as u64, ticket: link.ticket };
                link.send_control(transport, &terms);
            }
            link.send_control(transport, &Control::Admitted);
        }
        self.enrol(handle, peer);
        true
    }

    /// How much a client may have waiting on the server, as far as this side knows without being told.
    fn window(&self) -> usize {
        match &self.role {
            Role::Server(Some(limits)) => limits.queued_bytes,
            Role::Client(Some(_)) => Limits::default().queued_bytes,
            Role::Server(None) | Role::Client(None) => intake::PLAIN_QUEUED_BYTES,
        }
    }

    fn is_waiting(&self, applicant: &Applicant) -> bool {
        self.links.get(&applicant.handle).is_some_and(|link| link.stage == Stage::Applied)
    }

    pub fn reject(&mut self, now: Duration, applicant: &Applicant, rejection: Rejection) {
        if self.is_waiting(applicant) {
            log::debug!("Refused {}: {}", applicant.remote, rejection.detail);
            let farewell = Farewell::new(DisconnectReason::Kicked, rejection.detail.clone());
            self.hang_up(now, applicant.handle, &Control::Rejected(rejection), &farewell);
            self.forget(applicant.handle, farewell);
        }
    }

    fn enrol(&mut self, handle: Handle, peer: PeerId) {
        if let Some(link) = self.links.get_mut(&handle) {
            link.stage = Stage::Member(peer);
            self.peers.insert(peer, handle);
            self.events.push_back(Event::Connected(peer));
        }
    }

    /// Ends a connection at once, and reports that like any other end.
    fn end(&mut self, now: Duration, handle: Handle, farewell: Farewell) {
        if let Some(link) = self.links.get(&handle) {
            log::debug!("Ended the connection to {}: {}", link.remote, farewell.detail);
        }
        self.hang_up(now, handle, &Control::Goodbye(farewell.clone()), &farewell);
        self.forget(handle, farewell);
    }

    fn hang_up(&mut self, now: Duration, handle: Handle, last_word: &Control, farewell: &Farewell) {
        if let Some((link, transport)) = self.link(handle) {
            link.send_control(transport, last_word);
            link.finish_batch(now, transport);
            transport.disconnect(now, handle.connection, farewell);
        }
    }

    pub fn is_room(&self) -> bool {
        matches!(self.role, Role::Server(Some(_)) | Role::Client(Some(_)))
    }

    fn is_server(&self) -> bool {
        matches!(self.role, Role::Server(_))
    }

    pub fn remote(&self, peer: PeerId) -> Option<Remote> {
        Some(self.links.get(self.peers.get(&peer)?)?.remote)
    }

    /// The highest transfer channel of a peer's connection.
    pub fn last_channel(&self, peer: PeerId) -> Option<u8> {
        Some(self.links.get(self.peers.get(&peer)?)?.last_channel)
    }

    pub fn enet(&mut self) -> Option<&mut Enet> {
        self.transports.iter_mut().find_map(|transport| transport.as_enet())
    }

    /// `None` if the peer came another way.
    pub fn enet_of(&mut self, peer: PeerId) -> Option<(&mut Enet, Connection)> {
        let handle = self.peers.get(&peer)?;
        Some((self.transports[handle.transport].as_enet()?, handle.connection))
    }

    pub fn quality(&self, peer: PeerId) -> Option<Quality> {
        let link = self.links.get(self.peers.get(&peer)?)?;
        let quality = self.transports[link.handle.transport].quality(link.handle.connection);
        let probed = link.probe.as_ref().and_then(probe::Probe::round_trip);
        Some(Quality { round_trip: probed.unwrap_or(quality.round_trip), ..quality })
    }

    pub fn traffic(&self) -> Traffic {
        self.transports.iter().map(|transport| transport.traffic()).fold(
            self.past_traffic,
            |sum, part| Traffic {
                sent: sum.sent + part.sent,
                received: sum.received + part.received,
                sent_datagrams: sum.sent_datagrams + part.sent_datagrams,
                received_datagrams: sum.received_datagrams + part.received_datagrams,
            },
        )
    }

    /// How many batches and control frames could not be read.
    pub fn malformed(&self) -> u64 {
        self.malformed
    }

    pub fn simulate(&mut self, simulation: Simulation) {
        self.transports.iter_mut().for_each(|transport| transport.simulate(simulation));
    }

    fn deliver(&mut self, packet: Packet) {
        if packet.qos.mode == Mode::Reliable || self.event_bytes < receive::UNRELIABLE_BOUND {
            self.event_bytes += packet.data.len() + intake::PACKET_COST;
            self.events.push_back(Event::Packet(packet));
        } else {
            log::debug!("Dropped a packet from peer {}: the game is stalled.", packet.from.0);
        }
    }
}
