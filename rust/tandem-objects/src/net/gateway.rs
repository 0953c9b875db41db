//! A server on its sockets.

use std::collections::VecDeque;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashMap;
use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Farewell, RejectReason, Rejection};
use tandem_transport::websocket::{Listener, WebSocket};
use tandem_transport::{
    Applicant, Driver, Endpoint, Enet, Event, Limits, Qos, Remote, Transport, UdpSocket,
};

use super::newcomers::Newcomers;
use super::{GAME_ID, room_options, version};
use crate::bus::Bus;
use crate::schema::Schema;
use crate::server::Server;
use crate::{ClientId, limits};

/// How long a client waits for a server that has not reached the bus yet, or for a newcomer's place.
const PATIENCE: Duration = Duration::from_secs(4);

/// Where to listen. For ENet, port 0 is any free one.
#[derive(Clone, Copy, Debug)]
pub struct Ports {
    /// `None` for all addresses.
    pub address: Option<IpAddr>,
    pub enet: u16,
    pub websocket: Option<u16>,
}

pub struct Gateway {
    pub server: Server,
    /// With the ports that were really taken.
    pub ports: Ports,
    driver: Driver,
    version: String,
    max_clients: usize,
    applicants: Vec<(Duration, Box<Applicant>)>,
    newcomers: Newcomers,
    clients: AHashMap<PeerId, ClientId>,
    peers: AHashMap<ClientId, PeerId>,
    events: VecDeque<Event>,
}

impl Gateway {
    pub fn listen(
        schema: Arc<Schema>,
        bus: Box<dyn Bus>,
        mut ports: Ports,
        max_clients: usize,
    ) -> io::Result<Self> {
        let max_clients = max_clients.clamp(1, limits::CLIENTS);
        let socket = UdpSocket::bind(ports.address, ports.enet)?;
        ports.enet = socket.port();
        let options = room_options();
        let mut transports: Vec<Box<dyn Transport>> =
            vec![Box::new(Enet::room_server(socket, max_clients, &options)?.holding_acks())];
        if let Some(port) = ports.websocket {
            let listener = Listener::bind(ports.address, port, None, &options)?;
            transports.push(Box::new(WebSocket::server(listener, options.timeout)));
        }
        let limits = Limits { backlog_bytes: limits::CLIENT_BACKLOG, ..Limits::default() };
        let driver = Driver::new(Endpoint::room_server(transports, limits), limits::STALL)?;
        let (version, (applicants, clients, peers, events)) =
            (version(&schema), Default::default());
        Ok(Self {
            server: Server::new(schema, bus),
            ports,
            driver,
            version,
            max_clients,
            applicants,
            newcomers: Newcomers::default(),
            clients,
            peers,
            events,
        })
    }

    /// Does all that there is to do. Gives the clients that it ejected.
    pub fn poll(&mut self, now: Duration) -> Vec<(ClientId, Farewell)> {
        self.driver.poll(&mut self.events);
        self.server.poll(now);
        while let Some(event) = self.events.pop_front() {
            self.take(now, event);
        }
        self.admit(now);
        self.driver.with(|endpoint, time| {
            self.server.flush(|client, packet| {
                // A peer that has just gone is reported by the next poll.
                if let Some(&peer) = self.peers.get(&client) {
                    let _ = endpoint.send(peer, Qos::RELIABLE, packet);
                }
            });
            let ejections = self.server.take_ejections();
            for (client, farewell) in &ejections {
                if let Some(&peer) = self.peers.get(client) {
                    endpoint.disconnect(time, peer, farewell.clone());
                }
            }
            endpoint.flush(time);
            ejections
        })
    }

    fn take(&mut self, now: Duration, event: Event) {
        match event {
            Event::Applied(applicant) => self.applicants.push((now, applicant)),
            Event::Connected(peer) => {
                let client = self.server.add_client();
                let remote = self.driver.endpoint().remote(peer);
                self.newcomers.add(client, remote.map_or(0, Remote::party), now);
                self.clients.insert(peer, client);
                self.peers.insert(client, peer);
            }
            Event::Packet(packet) => {
                if let Some(&client) = self.clients.get(&packet.from) {
                    self.server.handle_packet(client, &packet.data);
                }
            }
            Event::Disconnected(peer, _) => {
                if let Some(client) = self.clients.remove(&peer) {
                    self.peers.remove(&client);
                    self.server.remove_client(client);
                }
            }
            Event::Failed(_) | Event::Suspended(_) | Event::Resumed(_) => {}
        }
    }

    fn admit(&mut self, now: Duration) {
        self.newcomers.retain(|client| self.server.awaits_sign_in(client));
        let mut room = self.max_clients.saturating_sub(self.server.client_count());
        let mut applicants = std::mem::take(&mut self.applicants);
        applicants.sort_by_key(|(_, applicant)| self.newcomers.places_of(applicant.remote.party()));
        for (since, applicant) in applicants {
            let may_wait = now <= since + PATIENCE;
            let rejection = if let Some(rejection) = self.check_version(&applicant) {
                rejection
            } else if !self.server.is_ready() {
                if may_wait {
                    self.applicants.push((since, applicant));
                    continue;
                }
                Rejection::new(RejectReason::Refused, "The server cannot reach its bus.")
            } else if room > 0 {
                if self.driver.endpoint().admit(&applicant) {
                    room -= 1;
                    continue;
                }
                Rejection::new(RejectReason::Refused, "Please try again.")
            } else if self.displace(now, &applicant) {
                continue;
            } else if may_wait && !self.newcomers.is_empty() {
                self.applicants.push((since, applicant));
                continue;
            } else {
                Rejection::new(RejectReason::ServerFull, "The server is full.")
            };
            self.driver.with(|endpoint, time| endpoint.reject(time, &applicant, rejection));
        }
    }

    fn check_version(&self, applicant: &Applicant) -> Option<Rejection> {
        let application = applicant.application.as_ref();
        let Some(application) = application.filter(|theirs| theirs.game_id == GAME_ID) else {
            let detail = "This server is for distributed objects, not for a room.";
            return Some(Rejection::new(RejectReason::Refused, detail));
        };
        if application.game_version == self.version {
            return None;
        }
        let detail = format!(
            "The schema hash or the protocol differs, so this is another version of the game: \
             the server has {}; you have {}.",
            self.version, application.game_version
        );
        Some(Rejection::new(RejectReason::VersionMismatch, detail))
    }

    /// Gives the applicant the place of a client that has not signed in, if one must give way.
    fn displace(&mut self, now: Duration, applicant: &Applicant) -> bool {
        let Some(idler) = self.newcomers.displaced_by(applicant.remote.party(), now) else {
            return false;
        };
        if !self.driver.endpoint().admit(applicant) {
            return false;
        }
        let detail = "The server is full, and you had not signed in. Please join again.";
        self.server.eject(idler, DisconnectReason::Timeout, detail);
        self.newcomers.retain(|client| client != idler);
        true
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let farewell = Farewell::new(DisconnectReason::ServerShutdown, "The server has shut down.");
        self.driver.with(|endpoint, time| endpoint.finish(time, &farewell));
    }
}

impl std::fmt::Display for Ports {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "UDP port {}", self.enet)?;
        self.websocket.map_or(Ok(()), |port| write!(out, " and TCP port {port}"))
    }
}
