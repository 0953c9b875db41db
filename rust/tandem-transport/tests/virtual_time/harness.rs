//! A server and its clients, stepped in virtual time.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Application, Farewell, Rejection};
use tandem_transport::steam::{Lobby, LobbyOptions, Steam};
use tandem_transport::*;

use crate::fake_steam::{Cloud, FakeSteam};

pub const SERVER: &str = "10.0.0.1:7777";
pub const STEP: Duration = Duration::from_millis(10);
pub const LOBBY_OPTIONS: LobbyOptions =
    LobbyOptions { timeout: Duration::from_secs(15), memory: Duration::from_secs(20) };

pub fn address(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

pub fn lossy(latency_ms: u64, loss: f64) -> Simulation {
    let latency = Duration::from_millis(latency_ms);
    Simulation { latency, jitter: latency / 5, loss, seed: 7, ..Simulation::default() }
}

pub fn room_options(password: &str) -> RoomOptions {
    RoomOptions {
        password: password.to_owned(),
        allow_stock: false,
        connect_timeout: Duration::from_secs(5),
        timeout: Duration::from_secs(10),
    }
}

pub struct Side {
    pub id: PeerId,
    pub endpoint: Endpoint,
    pub events: VecDeque<Event>,
    pub frozen: bool,
}

impl Side {
    fn new(id: PeerId, endpoint: Endpoint) -> Self {
        Self { id, endpoint, events: VecDeque::new(), frozen: false }
    }

    pub fn packets(&self) -> Vec<&Packet> {
        self.events
            .iter()
            .filter_map(|event| if let Event::Packet(packet) = event { Some(packet) } else { None })
            .collect()
    }

    pub fn data(&self) -> Vec<Vec<u8>> {
        self.packets().into_iter().map(|packet| packet.data.clone()).collect()
    }

    pub fn connected(&self) -> usize {
        self.events.iter().filter(|event| matches!(event, Event::Connected(_))).count()
    }

    pub fn farewells(&self) -> Vec<&Farewell> {
        self.events
            .iter()
            .filter_map(
                |event| if let Event::Disconnected(_, why) = event { Some(why) } else { None },
            )
            .collect()
    }

    pub fn rejection(&self) -> Option<&Rejection> {
        self.events
            .iter()
            .find_map(|event| if let Event::Failed(why) = event { Some(why) } else { None })
    }
}

#[derive(Default)]
pub struct OnSteam {
    pub cloud: Arc<Mutex<Cloud>>,
    pub accounts: Vec<Rc<Steam>>,
    /// The server's is the first.
    pub lobbies: Vec<Lobby>,
}

pub struct Scenario {
    pub steam: Option<OnSteam>,
    pub network: MemoryNetwork,
    pub now: Duration,
    /// The peers' clocks move in steps of this much, however often they poll.
    pub grain: Duration,
    pub server: Side,
    pub clients: Vec<Side>,
    /// A room's server admits everyone while this is set, and otherwise leaves them waiting.
    pub admits: bool,
    pub waiting: Vec<Applicant>,
}

impl Scenario {
    pub fn new(make: impl FnOnce(MemorySocket) -> Endpoint) -> Self {
        let network = MemoryNetwork::default();
        let server = Side::new(PeerId::SERVER, make(network.bind(address(SERVER))));
        Self {
            steam: None,
            network,
            now: Duration::ZERO,
            grain: STEP,
            server,
            clients: Vec::new(),
            admits: true,
            waiting: Vec::new(),
        }
    }

    pub fn plain() -> Self {
        Self::new(|socket| {
            Endpoint::server(Enet::server(socket, 32, PlainOptions::default()).unwrap())
        })
    }

    pub fn room(password: &str) -> Self {
        Self::room_with(&room_options(password), Limits::default())
    }

    pub fn room_with(options: &RoomOptions, limits: Limits) -> Self {
        Self::new(|socket| {
            Endpoint::room_server(
                vec![Box::new(Enet::room_server(socket, 256, options).unwrap())],
                limits,
            )
        })
    }

    pub fn steam_room(options: &RoomOptions, limits: Limits) -> Self {
        let mut game = Self { steam: Some(OnSteam::default()), ..Self::plain() };
        let lobby = game.sign_in(1).host(false, 256, LOBBY_OPTIONS);
        let enet = Enet::room_server(lobby.listen(), 256, options).unwrap();
        game.server.endpoint = Endpoint::room_server(vec![Box::new(enet)], limits);
        game.steam.as_mut().unwrap().lobbies.push(lobby);
        game.run(0.1);
        game
    }

    pub fn sign_in(&mut self, account: u64) -> Rc<Steam> {
        self.sign_in_with(account, &[])
    }

    pub fn sign_in_with(&mut self, account: u64, arguments: &[&str]) -> Rc<Steam> {
        let OnSteam { cloud, accounts, .. } = self.steam.as_mut().unwrap();
        accounts.push(FakeSteam::sign_in(cloud, &self.network, account, arguments));
        accounts.last().unwrap().clone()
    }

    fn add(&mut self, ip: &str, make: impl FnOnce(MemorySocket, PeerId) -> Endpoint) -> usize {
        let index = self.clients.len();
        let (id, from) = (PeerId(100 + index as i32), address(&format!("{ip}:{}", 1000 + index)));
        self.clients.push(Side::new(id, make(self.network.bind(from), id)));
        index
    }

    pub fn dial_plain(&mut self, server: Lookup, options: PlainOptions) -> usize {
        self.add("10.0.0.2", |socket, id| {
            Endpoint::client(Enet::client(socket, server, id, options).unwrap())
        })
    }

    pub fn connect_plain(&mut self) -> usize {
        let client = self.dial_plain(lookup(), PlainOptions::default());
        self.settle(client)
    }

    pub fn knock_from(&mut self, ip: &str, password: &str) -> usize {
        if self.steam.is_none() {
            return self.add(ip, |socket, peer| room_client(socket, lookup(), peer, password));
        }
        let lobby = self.sign_in(100 + self.clients.len() as u64).join(1000, LOBBY_OPTIONS.timeout);
        let (socket, host) = lobby.dial();
        self.steam.as_mut().unwrap().lobbies.push(lobby);
        self.knock_over(socket, host, password)
    }

    pub fn knock_over(
        &mut self,
        socket: impl Datagrams + 'static,
        host: Lookup,
        password: &str,
    ) -> usize {
        self.add("10.0.0.2", |_, peer| room_client(socket, host, peer, password))
    }

    pub fn knock(&mut self, password: &str) -> usize {
        self.knock_from("10.0.0.2", password)
    }

    pub fn join(&mut self, password: &str) -> usize {
        let client = self.knock(password);
        self.settle(client)
    }

    /// Runs until the client is in or has failed, and a little longer.
    pub fn settle(&mut self, client: usize) -> usize {
        self.run_until(|game| !game.clients[client].events.is_empty());
        self.run(0.1);
        client
    }

    pub fn step(&mut self) {
        self.now += STEP;
        if let Some(steam) = &self.steam {
            steam.accounts.iter().for_each(|account| account.poll(self.now));
        }
        let shown = self.grain * (self.now.as_micros() / self.grain.as_micros()) as u32;
        for side in [&mut self.server].into_iter().chain(&mut self.clients) {
            if !side.frozen {
                side.endpoint.poll(shown);
                side.endpoint.take_events(&mut side.events);
            }
        }
        self.server.events.retain(|event| {
            let Event::Applied(applicant) = event else { return true };
            self.waiting.push(*applicant.clone());
            false
        });
        if self.admits {
            for applicant in self.waiting.drain(..) {
                self.server.endpoint.admit(&applicant);
            }
        }
    }

    pub fn run(&mut self, seconds: f64) {
        (0..(seconds / STEP.as_secs_f64()) as u32).for_each(|_| self.step());
    }

    /// Returns the seconds that it took.
    #[track_caller]
    pub fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> f64 {
        let start = self.now;
        while !done(self) {
            assert!(self.now - start < Duration::from_secs(90), "it never happened");
            self.step();
        }
        (self.now - start).as_secs_f64()
    }

    pub fn send_down(&mut self, client: usize, qos: Qos, packet: &[u8]) {
        self.server.endpoint.send(self.clients[client].id, qos, packet).unwrap();
    }

    pub fn send_up(&mut self, client: usize, qos: Qos, packet: &[u8]) {
        self.clients[client].endpoint.send(PeerId::SERVER, qos, packet).unwrap();
    }

    /// Flushes the server, and returns the sizes of the datagrams.
    pub fn flush_server(&mut self) -> Vec<usize> {
        self.network.take_recording();
        self.server.endpoint.flush(self.now);
        self.network.take_recording().iter().map(|(_, _, datagram)| datagram.len()).collect()
    }
}

fn room_client(
    socket: impl Datagrams + 'static,
    host: Lookup,
    peer: PeerId,
    password: &str,
) -> Endpoint {
    let enet = Enet::room_client(socket, host, peer, &room_options(password)).unwrap();
    let [game_id, game_version, name] = ["game", "1", "Secret Name"].map(String::from);
    let key = player_key("key");
    let application = Application { peer, game_id, game_version, name, key, resuming: false };
    Endpoint::room_client(Box::new(enet), application)
}

pub fn lookup() -> Lookup {
    let server = address(SERVER);
    Lookup::start(&Host::Ip(server.ip()), server.port())
}
