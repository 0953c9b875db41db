//! A client without Godot. It decodes and acknowledges all that the server sends, and draws nothing.

use std::collections::VecDeque;
use std::error::Error;
use std::net::Ipv4Addr;
use std::time::Duration;

use ahash::AHashMap;
use tandem_core::client::{self, Client, Replica};
use tandem_core::wire::{self, MARKED_PREFIX, PROTOCOL_VERSION, Topic};
use tandem_core::{NetId, PeerId, Tick};
use tandem_transport::{Endpoint, Enet, Event, Host, Lookup, PlainOptions, Qos, UdpSocket};

pub struct LightClient {
    pub id: PeerId,
    pub connected: bool,
    /// States of objects that it has decoded, first states included.
    pub updates: u64,
    endpoint: Endpoint,
    world: Client,
    names: AHashMap<NetId, String>,
    events: VecDeque<Event>,
    packet: Vec<u8>,
}

impl LightClient {
    /// Starts connecting to `port` on loopback.
    pub fn dial(id: PeerId, port: u16) -> std::io::Result<Self> {
        let loopback = Ipv4Addr::LOCALHOST.into();
        let server = Lookup::start(&Host::Ip(loopback), port);
        let socket = UdpSocket::bind(Some(loopback), 0)?;
        let endpoint = Endpoint::client(Enet::client(socket, server, id, PlainOptions::default())?);
        let (world, names, events, packet) = Default::default();
        Ok(Self { id, connected: false, updates: 0, endpoint, world, names, events, packet })
    }

    /// One physics step. A lost connection or a packet that does not decode is an error.
    pub fn step(&mut self, now: Duration) -> Result<(), Box<dyn Error>> {
        self.endpoint.poll(now);
        self.endpoint.take_events(&mut self.events);
        while let Some(event) = self.events.pop_front() {
            match event {
                Event::Connected(_) => self.connected = true,
                Event::Packet(packet) => self.receive(&packet.data)?,
                ending => return Err(format!("peer {}: {ending:?}", self.id.0).into()),
            }
        }
        self.world.begin_step();
        self.world.end_step();
        for message in self.world.outbox.iter() {
            wire::seal(message.topic, message.payload, &mut self.packet);
            self.endpoint.send(PeerId::SERVER, message.delivery().into(), &self.packet)?;
        }
        self.world.outbox.clear();
        self.endpoint.flush(now);
        Ok(())
    }

    /// The server's tick that it has got to, against which its updates are counted.
    pub fn newest_tick(&self) -> Tick {
        self.world.replicas().map(|replica| replica.newest().tick).max().unwrap_or(0)
    }

    /// Each object that it holds, with the name of its node.
    pub fn objects(&self) -> impl Iterator<Item = (&str, &Replica)> {
        self.world.replicas().map(|replica| (self.names[&replica.id].as_str(), replica))
    }

    fn receive(&mut self, packet: &[u8]) -> Result<(), Box<dyn Error>> {
        match packet.strip_prefix(&MARKED_PREFIX).and_then(wire::open) {
            // Godot's own packets tell of the other peers, as the session's do.
            None | Some((Topic::Session, _)) => {}
            Some((Topic::Hello, _)) => {
                wire::seal(Topic::Hello, &PROTOCOL_VERSION.to_le_bytes(), &mut self.packet);
                self.endpoint.send(PeerId::SERVER, Qos::RELIABLE, &self.packet)?;
            }
            Some((topic, payload)) => {
                self.world.handle_packet(0.0, topic, payload)?;
                self.follow_world();
            }
        }
        Ok(())
    }

    /// Runs after every packet, so that two updates of an object in one step count as two.
    fn follow_world(&mut self) {
        // It draws nothing, so no event has a moment to wait for.
        self.world.flush_events();
        while let Some(event) = self.world.poll_event().or_else(|| self.world.poll_due()) {
            match event {
                client::Event::Scene(_) => self.world.scene_loaded(),
                client::Event::Spawned(id, spawned) => _ = self.names.insert(id, spawned.name),
                client::Event::Despawned(id) => _ = self.names.remove(&id),
                _ => {}
            }
        }
        self.world.for_each_changing(|replica, drawing| {
            self.updates += 1;
            replica.take_values(None, drawing, |_, _, _| {});
            false
        });
    }
}
