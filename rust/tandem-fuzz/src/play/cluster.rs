//! A server, an AI and two clients of distributed objects, on a bus in memory.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tandem_objects::ai::Ai;
use tandem_objects::bus::{Bus, Bytes, Hub, Status, Subject};
use tandem_objects::client::Client;
use tandem_objects::schema::{Field, Schema};
use tandem_objects::server::Server;
use tandem_objects::smooth::DECLARATION;
use tandem_objects::wire::{self, CatchUp, Header, Note, Rest, ToServer};
use tandem_objects::{ClientId, Location, ObjectId};

use super::Moment;

pub const STEP: Duration = Duration::from_millis(300);
pub const START: Duration = Duration::from_secs(1000);
const GATE: ObjectId = ObjectId(9);

pub static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let source = format!(
        "dclass Gate {{ knock(string(0-8)) clsend; motto(uint8 = 3) required broadcast; }};
         dclass Thing {{
           setHp(uint8(0-100) = 50) required broadcast;
           setGold(uint8) required ownrecv;
           setX(int16/10) ram broadcast ownsend;
           setY(int16/10) ram broadcast ownsend;
           setXY : setX, setY;
           say(string, uint8[]) clsend broadcast airecv;
           notice(uint8) clrecv;
           {DECLARATION}
         }};"
    );
    let mut schema = Schema::default();
    schema.parse("cluster.dc", source.as_bytes()).unwrap();
    Arc::new(schema)
});

pub fn field(name: &str) -> &'static Field {
    SCHEMA.dclasses().find_map(|class| class.field_named(name).ok()).unwrap()
}

/// Has asked for the gate and for two zones.
pub fn client() -> Client {
    let mut client = Client::new(SCHEMA.clone());
    client.follow_global(SCHEMA.dclass_named("Gate").unwrap(), GATE).unwrap();
    client.add_interest(1, vec![1, 2]).unwrap();
    client
}

/// Keeps a copy of all that is published, and lets the silent be taken for dead.
struct Tapped(Box<dyn Bus>, Rc<RefCell<Vec<Vec<u8>>>>, Option<Vec<u8>>);

impl Bus for Tapped {
    fn subscribe(&mut self, subject: Subject) {
        self.0.subscribe(subject);
    }

    fn unsubscribe(&mut self, subject: Subject) {
        self.0.unsubscribe(subject);
    }

    fn publish(&mut self, subject: Subject, frame: Vec<u8>) {
        self.1.borrow_mut().push(frame.clone());
        self.0.publish(subject, frame);
    }

    fn set_heartbeat(&mut self, frame: Option<Vec<u8>>) {
        self.1.borrow_mut().extend(frame.clone());
        self.2 = frame;
    }

    fn poll(&mut self, frames: &mut Vec<Bytes>) -> Status {
        self.2.iter().for_each(|frame| self.0.publish(Subject::Everyone, frame.clone()));
        self.0.poll(frames)
    }

    fn is_remote(&self) -> bool {
        true
    }
}

pub struct Cluster {
    pub hub: Hub,
    pub server: Server,
    pub ai: Ai,
    pub guest: ClientId,
    pub bystander: (ClientId, Client),
    /// The guest owns the first, and only sees the second.
    pub things: [ObjectId; 2],
    /// All that the two have published.
    pub frames: Rc<RefCell<Vec<Vec<u8>>>>,
    pub now: Duration,
    steps: u32,
}

impl Default for Cluster {
    fn default() -> Self {
        fastrand::seed(1);
        let (hub, frames) = (Hub::default(), Rc::default());
        let bus = || Box::new(Tapped(hub.join(), Rc::clone(&frames), None));
        let mut server = Server::new(SCHEMA.clone(), bus());
        server.require_authentication = false;
        let mut ai = Ai::new(SCHEMA.clone(), bus(), None, START).unwrap();
        let class = |name| SCHEMA.dclass_named(name).unwrap();
        ai.create_global(class("Gate"), GATE).unwrap();
        let things = [1, 2].map(|zone| {
            ai.create(class("Thing"), Location { parent: 1, zone }, &[], false).unwrap()
        });
        let (guest, bystander) = (server.add_client(), (server.add_client(), client()));
        ai.set_owner(things[0], Some(guest)).unwrap();
        Self { hub, server, ai, guest, bystander, things, frames, now: START, steps: 0 }
    }
}

impl Cluster {
    /// Returns the packets for the guest.
    pub fn step(&mut self) -> Vec<Vec<u8>> {
        (self.now, self.steps) = (self.now + STEP, self.steps + 1);
        let Self { server, ai, guest, bystander: (bystander, client), things, now, .. } = self;
        ai.poll(*now);
        while ai.next_event().is_some() {}
        let _ = match self.steps {
            1 => {
                ai.authenticate(*guest);
                Ok(())
            }
            5 => ai.send_update(things[0], field("setGold"), &[7]),
            6 => ai.send_update_to(*guest, things[1], field("notice"), &[1]),
            7 => things.iter().try_for_each(|&id| ai.send_update(id, field("setPose"), &[1; 25])),
            8 => ai.set_location(things[1], Location { parent: 1, zone: 1 }),
            9 => ai.delete(things[1], false),
            _ => Ok(()),
        };
        ai.flush();
        server.poll(*now);
        client.flush(*now, |packet| server.handle_packet(*bystander, packet));
        let mut packets = Vec::new();
        server.flush(|to, packet| match to == *bystander {
            true => client.handle_packet(*now, packet.to_vec()),
            false => packets.push(packet.to_vec()),
        });
        packets
    }
}

/// The first publisher, on a new link, asks for what it missed and repeats a frame of its own.
fn catching_up(frames: &[Vec<u8>]) -> Vec<u8> {
    let header: Header = wire::read(&mut &frames[0][..]).unwrap();
    let body = &wire::to_bytes(&Note::Left(ClientId(1 << 40)));
    let notes = [
        CatchUp::Ask { ask: 1, after: 0 },
        CatchUp::Frame { ask: 1, serial: 900, subject: Subject::Ais, age_msec: 20, body },
        CatchUp::End { ask: 1, through: 900, rest: Rest::More },
    ];
    Header { link: 1, ..header }.frame(&wire::to_bytes(&notes.map(Note::CatchUp)))
}

/// The guest's traffic, and the frames on the bus.
pub fn play() -> (Vec<Moment>, Vec<Vec<u8>>) {
    let (mut cluster, mut guest, mut moments) = (Cluster::default(), client(), Vec::new());
    let [own, other] = cluster.things;
    for step in 1..=11 {
        moments.push(Moment::Step);
        for packet in cluster.step() {
            guest.handle_packet(cluster.now, packet.clone());
            moments.push(Moment::Down(packet));
        }
        while guest.next_event().unwrap().is_some() {}
        match step {
            4 => guest.send_update(GATE, field("knock"), b"\x02\0me").unwrap(),
            5 => guest.send_update(own, field("setXY"), &[1, 0, 2, 0]).unwrap(),
            6 => guest.send_update(other, field("say"), b"\x02\0hi\x01\0\x05").unwrap(),
            7 => guest.send_update(own, field("setPose"), &[2; 25]).unwrap(),
            8 => {
                let question = wire::to_bytes(&ToServer::Settle { id: own, through: 0 });
                cluster.server.handle_packet(cluster.guest, &question);
                moments.push(Moment::Up(question));
            }
            10 => guest.remove_interest(1).unwrap(),
            _ => {}
        }
        guest.flush(cluster.now, |packet| {
            cluster.server.handle_packet(cluster.guest, packet);
            moments.push(Moment::Up(packet.to_vec()));
        });
    }
    assert_eq!(cluster.server.take_ejections(), []);
    cluster.ai.eject(cluster.guest, "Bye.");
    cluster.step();
    let frames = cluster.frames.clone();
    drop(cluster);
    let outage = catching_up(&frames.borrow());
    frames.borrow_mut().insert(3, outage);
    (moments, frames.take())
}
