//! A server and its clients on a perfect link, with each side's work in a method of its own so
//! that it can be measured. Once running, the swarm itself allocates nothing.

use std::hint::black_box;

use glam::{Quat, Vec3};
use tandem_core::client::{Client, Event};
use tandem_core::server::{Config, Description, Server};
use tandem_core::state::{Coding, Field, LaneField, Layout, Pose, Scope, Source};
use tandem_core::wire::{Kind, Origin, Place};
use tandem_core::{NetId, PeerId};

const RATE: u32 = 30;
const SIDE: f32 = 400.0;
/// Each object runs around a circle of this radius, once in `LAP_TICKS`.
const ORBIT: f32 = 3.0;
const LAP_TICKS: u32 = 4 * RATE;

struct Object {
    id: NetId,
    home: Vec3,
    phase: u32,
    pose: Pose,
    health: u8,
}

pub struct Swarm {
    pub server: Server,
    /// Client `n` is peer `n + 2`, and its pawn is object `n`.
    clients: Vec<Client>,
    objects: Vec<Object>,
    layout: Layout,
}

fn layout() -> Layout {
    Layout {
        lane_fields: vec![
            LaneField {
                source: Source::Position,
                coding: Coding::Step(0.001),
                lanes: 3,
                blended: true,
            },
            LaneField {
                source: Source::Rotation,
                coding: Coding::Quaternion,
                lanes: 4,
                blended: true,
            },
        ],
        values: vec![Field {
            source: Source::Property("health".into()),
            scope: Scope::Everyone,
            blended: false,
        }],
        interpolated: true,
        ..Layout::default()
    }
}

fn lanes(layout: &Layout, pose: &Pose) -> [i32; 7] {
    let mut lanes = [0; 7];
    layout.lane_ranges().for_each(|(field, range)| field.write_pose(pose, &mut lanes[range]));
    lanes
}

impl Swarm {
    /// Returns after two laps, when every client is in step and every buffer has its size.
    pub fn new(objects: usize, clients: usize, relevance_radius: f32) -> Self {
        let config = Config { tick_rate: RATE, relevance_radius, ..Config::default() };
        let (mut server, layout) = (Server::new(config, 1), layout());
        let kind = server.register_kind(Kind { scene: "object".into(), layout: layout.clone() });
        let mut random = fastrand::Rng::with_seed(1);
        let spawn = |index| {
            let home = Vec3::new(random.f32(), 0.0, random.f32()) * SIDE;
            let (id, pose) = (server.reserve().unwrap(), Pose { position: home, ..Pose::IDENTITY });
            let description = Description {
                kind: kind.unwrap(),
                parent: Place::default(),
                name: format!("Object{index}"),
                order: Default::default(),
                origin: Origin::Spawned { properties: Vec::new(), cause: None },
                owner: PeerId::SERVER,
                position: Some(home),
            };
            server.spawn(id, description, &lanes(&layout, &pose), vec![Default::default()]);
            Object { id, home, phase: random.u32(..LAP_TICKS), pose, health: 0 }
        };
        let objects: Vec<_> = (0..objects).map(spawn).collect();
        for (peer, pawn) in (2..).map(PeerId).zip(&objects[..clients]) {
            server.greet_client(peer);
            server.set_pawn(peer, Some(pawn.id));
        }
        let clients = std::iter::repeat_with(Client::default).take(clients).collect();
        let mut swarm = Self { server, clients, objects, layout };
        for _ in 0..2 * LAP_TICKS {
            swarm.simulate();
            swarm.serve();
            swarm.decode();
            swarm.draw();
        }
        swarm
    }

    /// The game's part of a tick: everything moves, and each health changes once a second.
    pub fn simulate(&mut self) {
        for object in &mut self.objects {
            object.phase = (object.phase + 1) % LAP_TICKS;
            let angle = std::f32::consts::TAU * object.phase as f32 / LAP_TICKS as f32;
            object.pose.rotation = Quat::from_rotation_y(angle);
            object.pose.position = object.home + object.pose.rotation * Vec3::X * ORBIT;
            object.health = (object.phase / RATE) as u8;
        }
    }

    /// The server's whole tick.
    pub fn serve(&mut self) {
        self.begin_tick();
        let positions = self.server.wants_positions();
        for object in &self.objects {
            self.server.set_lanes(object.id, &lanes(&self.layout, &object.pose));
            self.server.set_value(object.id, 0, &[object.health]);
            if positions {
                self.server.set_position(object.id, object.pose.position);
            }
        }
        self.server.finish_capture();
        self.server.send_snapshots();
    }

    /// The server reads the clients' replies and starts a tick.
    pub fn begin_tick(&mut self) {
        for (peer, client) in (2..).map(PeerId).zip(&mut self.clients) {
            for message in client.outbox.iter() {
                self.server.handle_packet(peer, message.topic, message.payload).unwrap();
            }
            client.outbox.clear();
        }
        self.server.begin_tick();
        while self.server.poll_event().is_some() {}
    }

    /// The clients read what the server sent.
    pub fn decode(&mut self) {
        for message in self.server.outbox.iter() {
            let client = &mut self.clients[message.to.0 as usize - 2];
            client.handle_packet(0.0, message.topic, message.payload).unwrap();
        }
        self.server.outbox.clear();
    }

    /// Each client takes a step, replies and draws a frame. Returns how many objects were drawn.
    pub fn draw(&mut self) -> usize {
        let mut drawn = 0;
        for client in &mut self.clients {
            while let Some(event) = client.poll_event().or_else(|| client.poll_due()) {
                if matches!(event, Event::Scene(_)) {
                    client.scene_loaded();
                }
            }
            client.begin_step();
            client.end_step();
            client.begin_frame(0.0);
            client.for_each_changing(|replica, drawing| {
                let sample = replica.span(drawing.time, &drawing.timing).current();
                black_box(replica.layout().read_pose(sample.lanes, &Pose::IDENTITY));
                replica.take_values(Some(sample.tick), drawing, |_, _, bytes| _ = black_box(bytes));
                drawn += 1;
                false
            });
        }
        drawn
    }
}
