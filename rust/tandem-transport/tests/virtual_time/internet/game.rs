//! A relay, a host and its guests, stepped in virtual time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Application, Detail};
use tandem_relay::{Config, Relay};
use tandem_transport::*;

use super::net::{Datagram, Nat, Net, RELAY, Socket};
use super::web::Web;
use crate::harness::{Side, room_options};

const STEP: Duration = Duration::from_millis(5);

pub fn relay_url() -> RelayUrl {
    RelayUrl::parse(&RELAY.to_string()).unwrap().unwrap()
}

pub fn relay_options(socket: &Socket) -> RelayOptions {
    let interfaces = Interfaces::Only(socket.addresses.clone());
    RelayOptions { url: relay_url(), game_id: "game".into(), interfaces, always_relay: false }
}

fn side(id: PeerId, endpoint: Endpoint) -> Side {
    Side { id, endpoint, events: VecDeque::new(), frozen: false }
}

pub struct Game {
    net: Arc<Mutex<Net>>,
    pub now: Duration,
    /// `None` while it is down.
    pub relay: Option<Relay>,
    /// The host is the first.
    pub sides: Vec<Side>,
    pub web: Web,
    pub searches: Vec<RelaySearch>,
    /// Changes the options of the sides that are made from now on.
    pub adjust: fn(&mut RelayOptions),
    starts: u8,
}

pub const HOST: usize = 0;

impl Game {
    pub fn new() -> Self {
        let net = Arc::new(Mutex::new(Net::new()));
        let (now, relay, sides, web, searches) = Default::default();
        let mut game = Self { net, now, relay, sides, web, searches, adjust: |_| {}, starts: 0 };
        game.start_relay(Config::default());
        game
    }

    /// The host has its code, and home 0.
    pub fn hosted(nat: Nat, password: &str) -> Self {
        let mut game = Self::new();
        let home = game.home(nat);
        game.host(home, password);
        game.run_until(|game| game.standing(HOST).is_some());
        game
    }

    /// Side 1 has joined from home 1.
    pub fn playing(host: Nat, guest: Nat) -> Self {
        let mut game = Self::hosted(host, "");
        let home = game.home(guest);
        game.join(home);
        game
    }

    pub fn net(&self) -> MutexGuard<'_, Net> {
        self.net.lock().unwrap()
    }

    pub fn start_relay(&mut self, config: Config) {
        self.starts += 1;
        let mut relay = Relay::new(config, [self.starts; 32]);
        relay.tick(self.now, self.now);
        self.relay = Some(relay);
    }

    pub fn home(&mut self, nat: Nat) -> usize {
        self.net().add_home(nat)
    }

    pub fn socket(&self, home: usize) -> (Socket, RelayOptions) {
        let socket = Net::bind(&self.net, home);
        let mut options = relay_options(&socket);
        (self.adjust)(&mut options);
        (socket, options)
    }

    pub fn host(&mut self, home: usize, password: &str) -> usize {
        let (socket, relay) = self.socket(home);
        let enet = Enet::room_server_with_code(socket, 32, &room_options(password), relay);
        let endpoint = Endpoint::room_server(vec![Box::new(enet.unwrap())], Limits::default());
        self.sides.push(side(PeerId::SERVER, endpoint));
        self.sides.len() - 1
    }

    pub fn enet(&mut self, side: usize) -> &mut Enet {
        self.sides[side].endpoint.enet().unwrap()
    }

    pub fn standing(&mut self, host: usize) -> Option<Result<String, Detail>> {
        Some(self.enet(host).join_code()?.map(JoinCode::to_string).map_err(Detail::clone))
    }

    pub fn code(&mut self) -> String {
        self.standing(HOST).unwrap().unwrap()
    }

    fn client(&self, enet: impl FnOnce(PeerId) -> Enet) -> Side {
        let peer = PeerId(100 + self.sides.len() as i32);
        let [game_id, game_version, name] = ["game", "1", "Ann"].map(String::from);
        let key = player_key("key");
        let application = Application { peer, game_id, game_version, name, key, resuming: false };
        side(peer, Endpoint::room_client(Box::new(enet(peer)), application))
    }

    /// A client that has not been polled.
    pub fn caller(&self, home: usize, code: &str, password: &str) -> Side {
        let code = JoinCode::recognise(&format!("code:{code}"), true).unwrap().unwrap();
        let ((socket, relay), options) = (self.socket(home), room_options(password));
        self.client(|id| Enet::room_client_with_code(socket, &code, id, &options, relay).unwrap())
    }

    pub fn tunnel(&self) -> (Tunnel, RelayUrl) {
        relay_url().through(Box::new(self.web.browser.clone())).unwrap()
    }

    /// A client in the browser that has not been polled.
    pub fn page(&self, code: &str, password: &str) -> Side {
        let code = JoinCode::recognise(&format!("code:{code}"), true).unwrap().unwrap();
        let ((tunnel, url), options) = (self.tunnel(), room_options(password));
        let interfaces = Interfaces::of(None, 0);
        let relay = RelayOptions { url, game_id: "game".into(), interfaces, always_relay: false };
        self.client(|id| Enet::room_client_with_code(tunnel, &code, id, &options, relay).unwrap())
    }

    /// Runs until the client is in or has failed.
    pub fn add(&mut self, client: Side) -> usize {
        self.sides.push(client);
        let index = self.sides.len() - 1;
        self.run_until(|game| !game.sides[index].events.is_empty());
        index
    }

    /// Joins by the host's private address, from its home.
    pub fn join_next_door(&mut self) -> usize {
        let lookup = Lookup::start(&Host::parse("10.0.0.2").unwrap(), 7777);
        let (socket, options) = (self.socket(0).0, room_options(""));
        self.add(self.client(|id| Enet::room_client(socket, lookup, id, &options).unwrap()))
    }

    /// Returns why it failed, if it did.
    pub fn attempt(&mut self, home: usize, code: &str, password: &str) -> Option<Detail> {
        let client = self.add(self.caller(home, code, password));
        self.sides[client].rejection().map(|rejection| rejection.detail.clone())
    }

    #[track_caller]
    pub fn join(&mut self, home: usize) -> usize {
        let code = self.code();
        assert_eq!(self.attempt(home, &code, ""), None);
        self.sides.len() - 1
    }

    pub fn remote(&self, guest: usize) -> Remote {
        self.sides[HOST].endpoint.remote(self.sides[guest].id).unwrap()
    }

    /// As the host sees it.
    pub fn is_relayed(&mut self, guest: usize) -> bool {
        let remote = self.remote(guest);
        self.enet(HOST).is_relayed(remote)
    }

    /// Sends a packet each way, and returns the seconds until both have come.
    #[track_caller]
    pub fn exchange(&mut self, guest: usize) -> f64 {
        let (id, word) = (self.sides[guest].id, self.now.as_micros().to_le_bytes().to_vec());
        self.sides[HOST].endpoint.send(id, Qos::RELIABLE, &word).unwrap();
        self.sides[guest].endpoint.send(PeerId::SERVER, Qos::RELIABLE, &word).unwrap();
        self.run_until(|game| {
            assert_eq!(game.sides[guest].farewells(), [] as [&tandem_core::session::Farewell; 0]);
            [HOST, guest].iter().all(|&side| game.sides[side].data().contains(&word))
        })
    }

    /// A line of the relay's metrics, such as `tandem_relay_rooms`.
    pub fn metric(&self, name: &str) -> u64 {
        let metrics = self.relay.as_ref().unwrap().metrics();
        let value = metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {name} in {metrics}")).parse().unwrap()
    }

    fn step(&mut self) {
        self.now += STEP;
        let (now, mut net) = (self.now, self.net.lock().unwrap());
        let arrived = net.advance(now);
        if let Some(relay) = &mut self.relay {
            if now.subsec_millis() == 0 {
                relay.tick(now, now);
            }
            let mut send = |to: tandem_relay::Path, bytes: &[u8]| {
                net.launch(Datagram { from: RELAY, to: to.remote, bytes: bytes.to_vec() });
            };
            for Datagram { from, bytes, .. } in arrived {
                relay.handle(now, from.into(), &bytes, &mut send);
            }
            self.web.carry(now, relay, &mut send);
        }
        drop(net);
        self.searches.iter_mut().for_each(|search| _ = search.poll(now));
        for Side { endpoint, events, .. } in self.sides.iter_mut().filter(|side| !side.frozen) {
            endpoint.poll(now);
            endpoint.take_events(events);
            events.retain(|event| !matches!(event, Event::Applied(it) if endpoint.admit(it)));
            endpoint.flush(now);
        }
    }

    pub fn run(&mut self, seconds: f64) {
        (0..(seconds / STEP.as_secs_f64()) as u32).for_each(|_| self.step());
    }

    /// Returns the seconds that it took.
    #[track_caller]
    pub fn run_until(&mut self, done: impl Fn(&mut Self) -> bool) -> f64 {
        let start = self.now;
        while !done(self) {
            assert!(self.now - start < Duration::from_secs(60), "it never happened");
            self.step();
        }
        (self.now - start).as_secs_f64()
    }

    /// The seconds that `action` takes.
    pub fn time(&mut self, action: impl FnOnce(&mut Self)) -> f64 {
        let start = self.now;
        action(self);
        (self.now - start).as_secs_f64()
    }
}
