//! Servers, AIs and clients in virtual time, on a bus that behaves like a remote one.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tandem_core::session::Farewell;
use tandem_objects::ai::{self, Ai};
use tandem_objects::bus::{Bus, Bytes, Hub, Status, Subject};
use tandem_objects::client::{self, Client};
use tandem_objects::database::Database;
use tandem_objects::schema::{Field, Schema};
use tandem_objects::server::Server;
use tandem_objects::{ClientId, Location, ObjectId};

const SCHEMA: &str = "
    dclass Thing {
        setHp(uint8(0-100) hp) required broadcast;
        setGold(uint8) required ownrecv;
        setColor(uint8(0-9) color) ram broadcast ownsend;
        say(string(0-8) text) clsend broadcast airecv;
        setA(blob32) ram clsend; setB(blob32) ram clsend; setC(blob32) ram clsend;
        aim(float64 angle, float64/10 path[]) clsend broadcast;
        shout(blob32) clsend broadcast;
        setX(uint8) required broadcast clsend; setY(uint8) required broadcast clsend;
        setXY : setX, setY;
        count(uint16) clsend broadcast airecv;
        setMark(uint8) db broadcast clsend;
        setDiary(uint8) db ownrecv ownsend;
        setNote(uint8) ram clrecv clsend; setTitle(uint8) required clrecv ownsend;
        setBadge(uint8) required clrecv; setLetter(uint8) db clrecv clsend;
    };
    dclass Gate { knock(uint8) clsend; setSign(uint8) ram broadcast clsend; };";
pub const GATE: ObjectId = ObjectId(7);
pub const STEP: Duration = Duration::from_millis(50);

/// The share of a repository's frames that are lost.
pub type Loss = Rc<Cell<f64>>;

/// A repository's connection, which the test can cut.
pub type Plug = Rc<Cell<bool>>;

struct Lossy {
    plug: Plug,
    status: Status,
    links: u32,
    bus: Box<dyn Bus>,
    loss: Loss,
    heartbeat: Option<Vec<u8>>,
}

impl Lossy {
    fn carries(&self) -> bool {
        self.plug.get() && matches!(self.status, Status::Up(_))
    }
}

impl Bus for Lossy {
    fn subscribe(&mut self, subject: Subject) {
        self.bus.subscribe(subject);
    }

    fn unsubscribe(&mut self, subject: Subject) {
        self.bus.unsubscribe(subject);
    }

    fn publish(&mut self, subject: Subject, frame: Vec<u8>) {
        if self.carries() && fastrand::f64() >= self.loss.get() {
            self.bus.publish(subject, frame);
        }
    }

    fn set_heartbeat(&mut self, frame: Option<Vec<u8>>) {
        self.heartbeat = frame;
    }

    fn poll(&mut self, frames: &mut Vec<Bytes>) -> Status {
        if let Some(frame) = self.heartbeat.clone() {
            self.publish(Subject::Everyone, frame);
        }
        self.bus.poll(frames);
        if !self.carries() {
            frames.clear();
            self.links += 1;
            self.status =
                if self.plug.get() { Status::Up(self.links) } else { Status::Down("cut".into()) };
        }
        self.status.clone()
    }

    fn is_remote(&self) -> bool {
        true
    }
}

pub struct Player {
    pub id: ClientId,
    pub server: usize,
    pub client: Client,
    pub events: Vec<client::Event>,
    pub ejection: Option<Farewell>,
}

pub struct Cluster {
    pub schema: Arc<Schema>,
    pub hub: Hub,
    pub now: Duration,
    /// The servers', then the AIs'.
    pub losses: Vec<Loss>,
    pub plugs: Vec<Plug>,
    pub servers: Vec<Server>,
    pub ais: Vec<Ai>,
    pub ai_events: Vec<ai::Event>,
    pub players: Vec<Player>,
}

pub fn at(zone: u32) -> Location {
    Location { parent: 1, zone }
}

impl Cluster {
    /// Two servers and two AIs, which have met.
    pub fn new(seed: u64) -> Self {
        Self::with_database(seed, None)
    }

    pub fn with_database(seed: u64, file: Option<&Path>) -> Self {
        fastrand::seed(seed);
        let mut schema = Schema::default();
        schema.parse("test.dc", SCHEMA.as_bytes()).unwrap();
        let (schema, hub, now) = (Arc::new(schema), Hub::default(), Duration::from_secs(1000));
        let losses: Vec<Loss> = (0..4).map(|_| Loss::default()).collect();
        let plugs: Vec<Plug> = (0..4).map(|_| Rc::new(Cell::new(true))).collect();
        let bus = |at: usize| {
            let (loss, plug) = (losses[at].clone(), plugs[at].clone());
            Box::new(Lossy {
                bus: hub.join(),
                loss,
                plug,
                status: Status::Up(1),
                links: 1,
                heartbeat: None,
            })
        };
        let mut servers: Vec<Server> =
            (0..2).map(|at| Server::new(schema.clone(), bus(at))).collect();
        servers.iter_mut().for_each(|server| server.require_authentication = false);
        let database = || file.map(|file| Database::open(file).unwrap());
        let ais =
            (2..4).map(|at| Ai::new(schema.clone(), bus(at), database(), now).unwrap()).collect();
        let mut cluster = Self {
            schema,
            hub,
            now,
            losses,
            plugs,
            servers,
            ais,
            ai_events: Vec::new(),
            players: Vec::new(),
        };
        cluster.run(1.5);
        cluster.ai_events.clear();
        cluster
    }

    pub fn field(&self, name: &str) -> Arc<Field> {
        self.schema.dclasses().find_map(|class| class.field_named(name).ok()).unwrap().clone()
    }

    pub fn create(&mut self, ai: usize, zone: u32) -> ObjectId {
        self.ais[ai]
            .create(self.schema.dclass_named("Thing").unwrap(), at(zone), &[], false)
            .unwrap()
    }

    /// Has an AI make the global object [`GATE`].
    pub fn create_gate(&mut self, ai: usize) {
        self.ais[ai].create_global(self.schema.dclass_named("Gate").unwrap(), GATE).unwrap();
    }

    pub fn follow_gate(&mut self, player: usize) {
        let gate = self.schema.dclass_named("Gate").unwrap();
        self.players[player].client.follow_global(gate, GATE).unwrap();
    }

    /// Has a player send a field.
    pub fn send(&mut self, player: usize, id: ObjectId, name: &str, args: &[u8]) {
        let field = self.field(name);
        self.players[player].client.send_update(id, &field, args).unwrap();
    }

    /// The arguments of each field that has come to the player.
    pub fn heard_by(&self, player: usize) -> Vec<&[u8]> {
        let events = self.players[player].events.iter();
        events
            .filter_map(|event| match event {
                client::Event::Field { args, .. } => Some(&args[..]),
                _ => None,
            })
            .collect()
    }

    pub fn heard_by_ais(&self) -> Vec<&[u8]> {
        let events = self.ai_events.iter();
        events
            .filter_map(|event| match event {
                ai::Event::Field { args, .. } => Some(&args[..]),
                _ => None,
            })
            .collect()
    }

    pub fn lose_everywhere(&self, share: f64) {
        self.losses.iter().for_each(|loss| loss.set(share));
    }

    pub fn plug_all(&self, is_in: bool) {
        self.plugs.iter().for_each(|plug| plug.set(is_in));
    }

    /// Has the first AI set a field.
    pub fn set(&mut self, id: ObjectId, name: &str, args: &[u8]) {
        let field = self.field(name);
        self.ais[0].set_field(id, &field, args).unwrap();
    }

    pub fn join(&mut self, server: usize, zones: &[u32]) -> usize {
        let (id, mut client) =
            (self.servers[server].add_client(), Client::new(self.schema.clone()));
        if !zones.is_empty() {
            client.add_interest(1, zones.to_vec()).unwrap();
        }
        self.players.push(Player { id, server, client, events: Vec::new(), ejection: None });
        self.players.len() - 1
    }

    pub fn send_raw(&mut self, player: usize, packet: &[u8]) {
        let player = &self.players[player];
        self.servers[player.server].handle_packet(player.id, packet);
    }

    pub fn run(&mut self, seconds: f64) {
        (0..(seconds / STEP.as_secs_f64()).round() as usize).for_each(|_| self.step());
    }

    pub fn step(&mut self) {
        self.now += STEP;
        let now = self.now;
        for ai in &mut self.ais {
            ai.poll(now);
            self.ai_events.extend(std::iter::from_fn(|| ai.next_event()));
            ai.flush();
        }
        self.servers.iter_mut().for_each(|server| server.poll(now));
        for Player { id, server, client, .. } in &mut self.players {
            client.flush(now, |packet| self.servers[*server].handle_packet(*id, packet));
        }
        let mut players: BTreeMap<_, _> =
            self.players.iter_mut().map(|player| (player.id, player)).collect();
        for server in &mut self.servers {
            server.flush(|id, packet| {
                players.get_mut(&id).unwrap().client.handle_packet(now, packet.to_vec())
            });
            for (id, farewell) in server.take_ejections() {
                players.get_mut(&id).unwrap().ejection = Some(farewell);
            }
        }
        for Player { client, events, .. } in &mut self.players {
            events.extend(std::iter::from_fn(|| client.next_event().unwrap()));
        }
    }

    pub fn sees(&self, player: usize, id: ObjectId) -> bool {
        self.players[player].client.object(id).is_some()
    }
}

/// The argument of a `blob32` field, of this many zeros.
pub fn blob(bytes: u32) -> Vec<u8> {
    [&bytes.to_le_bytes()[..], &vec![0; bytes as usize]].concat()
}

/// A thing of the first AI, and one player who sees it.
pub fn watched_thing() -> (Cluster, ObjectId, usize) {
    let mut cluster = Cluster::new(1);
    let (id, player) = (cluster.create(0, 5), cluster.join(0, &[5]));
    cluster.run(0.3);
    (cluster, id, player)
}

/// A thing of the first AI, and a player who sees it on each server.
pub fn world(seed: u64) -> (Cluster, ObjectId) {
    let mut cluster = Cluster::new(seed);
    let id = cluster.create(0, 5);
    cluster.join(0, &[5]);
    cluster.join(1, &[5]);
    cluster.run(0.3);
    cluster.players.iter_mut().for_each(|player| player.events.clear());
    (cluster, id)
}
