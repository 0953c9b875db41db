//! A server or a client: turns the connections of its transports into Godot's peers.
//!
//! Each peer is reported as connected once and as disconnected once, with its packets in between.

mod control;
mod intake;
mod link;
mod probe;
mod receive;

use std::collections::VecDeque;
use std::time::Duration;

use ahash::AHashMap;
use tandem_core::PeerId;
use tandem_core::session::{Application, DisconnectReason, Farewell, Rejection};

pub use intake::Limits;

use crate::{Lane, Mode, Quality, Remote, Simulation, Traffic, Transport, TransportEvent};
use control::Control;
use link::{Handle, Link, Stage};

/// The same as Godot's own ENet peer claims.
pub const MAX_PACKET_BYTES: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub from: PeerId,
    pub lane: Lane,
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
        Self { role, transports, links, peers, events, event_bytes: 0, arrivals, refusing: false }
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
    pub fn send(&mut self, peer: PeerId, lane: Lane, packet: &[u8]) -> Result<(), SendError> {
        let handle = self.peers.get(&peer).copied();
        let (link, transport) =
            handle.and_then(|handle| self.link(handle)).ok_or(SendError::UnknownPeer)?;
        if lane.channel > link.last_channel {
            return Err(SendError::NoSuchChannel(link.last_channel));
        }
        if packet.len() > MAX_PACKET_BYTES {
            return Err(SendError::TooLarge);
        }
        link.send(transport, lane, packet);
        Ok(())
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
        if let Some((link, transport)) = self.link(handle) {
            transport.admit(handle.connection, peer);
            link.send_control(transport, &Control::Admitted);
        }
        self.enrol(handle, peer);
        true
    }

    fn is_waiting(&self, applicant: &Applicant) -> bool {
        self.links.get(&applicant.handle).is_some_and(|link| link.stage == Stage::Applied)
    }

    pub fn reject(&mut self, now: Duration, applicant: &Applicant, rejection: Rejection) {
        if self.is_waiting(applicant) {
            let farewell = Farewell::new(DisconnectReason::Kicked, &rejection.detail);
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

    /// Ends a connection after what is queued on it, and reports that like any other end.
    pub fn disconnect(&mut self, now: Duration, peer: PeerId, farewell: Farewell) {
        if let Some(&handle) = self.peers.get(&peer) {
            self.end(now, handle, farewell);
        }
    }

    fn end(&mut self, now: Duration, handle: Handle, farewell: Farewell) {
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

    /// Ends every connection at once and frees the ports. Nothing is reported after this.
    pub fn close(&mut self, now: Duration, farewell: &Farewell) {
        for (handle, mut link) in self.links.drain() {
            let transport = self.transports[handle.transport].as_mut();
            link.send_control(transport, &Control::Goodbye(farewell.clone()));
            link.finish_batch(now, transport);
        }
        for mut transport in self.transports.drain(..) {
            transport.close(now, farewell);
        }
        self.peers.clear();
        self.events.clear();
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

    pub fn quality(&self, peer: PeerId) -> Option<Quality> {
        let link = self.links.get(self.peers.get(&peer)?)?;
        let quality = self.transports[link.handle.transport].quality(link.handle.connection);
        let probed = link.probe.as_ref().and_then(probe::Probe::round_trip);
        Some(Quality { round_trip: probed.unwrap_or(quality.round_trip), ..quality })
    }

    pub fn traffic(&self) -> Traffic {
        self.transports.iter().map(|transport| transport.traffic()).fold(
            Traffic::default(),
            |sum, part| Traffic {
                sent: sum.sent + part.sent,
                received: sum.received + part.received,
            },
        )
    }

    pub fn simulate(&mut self, simulation: Simulation) {
        self.transports.iter_mut().for_each(|transport| transport.simulate(simulation));
    }

    fn deliver(&mut self, packet: Packet) {
        if packet.lane.mode == Mode::Reliable || self.event_bytes < receive::UNRELIABLE_BOUND {
            self.event_bytes += packet.data.len() + intake::PACKET_COST;
            self.events.push_back(Event::Packet(packet));
        }
    }
}
