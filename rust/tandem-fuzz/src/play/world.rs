//! A world of a few objects. Each message is its topic and then its payload.

use std::collections::{BTreeMap, VecDeque};

use glam::{Quat, Vec3};
use tandem_core::calls::Route;
use tandem_core::client::{self, Client};
use tandem_core::input::{Channel, Frame};
use tandem_core::prediction::Motion;
use tandem_core::server::{Config, Description, Event, Server, WriteDelivery};
use tandem_core::siblings::Order;
use tandem_core::state::{Coding, Field, LaneField, Layout, Pose, Range, Scope, Source};
use tandem_core::wire::messages::Up;
use tandem_core::wire::{self, Call, CallMode, Callee, Kind, Origin, Outbox, Place, Presence};
use tandem_core::{NetId, PeerId};

use super::{GUEST, Moment};

/// The guest predicts this one, simulates the next, and asks for the third.
pub const HERO: NetId = NetId { index: 0, generation: 1 };
pub const CART: NetId = NetId { index: 1, generation: 1 };
pub const DOOR: NetId = NetId { index: 2, generation: 1 };
const ARROW: NetId = NetId { index: 3, generation: 1 };
/// The last thing happens before this many steps are over.
pub const STEPS: u32 = 40;

/// Unreliable snapshots; reliable ones; and few of them, under a bandwidth limit.
pub fn configs() -> [Config; 3] {
    let usual = Config::default();
    let thrifty = Config { snapshot_rate: 20.0, bandwidth_limit: 3000, incremental: true, ..usual };
    [usual, Config { reliable: true, ..usual }, thrifty]
}

fn kind(scene: &str) -> Kind {
    let lanes = |source, coding, lanes| LaneField { source, coding, lanes, blended: lanes > 1 };
    let value = |source, scope| Field { blended: source == Source::Predicted, source, scope };
    let mut lane_fields = vec![lanes(Source::Position, Coding::Step(0.001), 3)];
    let mut values = vec![value(Source::Property("label".into()), Scope::Everyone)];
    match scene {
        "hero" => {
            let range = Coding::Range(Range { min: -1.0, max: 3.0, bits: 7 });
            lane_fields.push(lanes(Source::Rotation, Coding::Quaternion, 4));
            lane_fields.push(lanes(Source::Property("aim".into()), range, 1));
            values.push(value(Source::Predicted, Scope::Owner));
        }
        "cart" => lane_fields.extend(
            [Source::Scale, Source::Velocity, Source::AngularVelocity]
                .map(|source| lanes(source, Coding::Step(0.5), 1)),
        ),
        _ => {}
    }
    let (interpolated, owner_authority) = (!scene.is_empty(), scene == "cart");
    Kind {
        scene: scene.into(),
        layout: Layout { lane_fields, values, interpolated, owner_authority, inputs: vec![7] },
    }
}

fn call(object: Option<NetId>, callee: Callee, name: &str) -> Call {
    Call { object, callee, name: name.into(), arguments: vec![28, 0, 1, 2, 14], peer: -3 }
}

/// A value that travels as a patch, and differs by a byte from step to step.
fn large(step: u32) -> Vec<u8> {
    [&[29, 0x9a, 3][..], &[7; 200], &[step as u8], &[8; 209]].concat()
}

fn place(base: Option<NetId>, path: &str) -> Place {
    Place { base, path: path.into() }
}

/// What an outbox has for `to`.
pub fn messages(outbox: &Outbox, to: PeerId) -> impl Iterator<Item = Vec<u8>> {
    let theirs = outbox.iter().filter(move |message| message.to == to);
    theirs.map(|message| [&[message.topic as u8], message.payload].concat())
}

pub struct Host {
    pub server: Server,
    pub lanes: BTreeMap<NetId, Vec<i32>>,
    pub steps: u32,
}

impl Host {
    /// Its ticks soon pass 2^16, where the short numbers on the wire wrap.
    pub fn new(config: Config) -> Self {
        let mut host =
            Self { server: Server::new(config, 65_520), lanes: BTreeMap::new(), steps: 0 };
        host.server.change_scene("res://level.tscn".into(), |_| false);
        let spawned = Origin::Spawned { properties: vec![27, 0, 0, 0], cause: None };
        let placed = Origin::Placed { home: Some((place(None, "Level"), "Gate".into())) };
        host.spawn("hero", None, spawned.clone(), GUEST);
        host.spawn("cart", None, spawned, GUEST);
        host.spawn("", None, placed, PeerId::SERVER);
        host.server.greet_client(GUEST);
        host
    }

    fn spawn(&mut self, scene: &str, base: Option<NetId>, origin: Origin, owner: PeerId) {
        let (id, kind) = (self.server.reserve().unwrap(), kind(scene));
        let lanes: Vec<_> =
            (0..kind.layout.lane_count() as i32).map(|lane| 1 - 300 * lane).collect();
        let values = vec![[2, id.index as u8][..].into(); kind.layout.values.len()];
        let (kind, name) = (self.server.register_kind(kind).unwrap(), format!("N{}", id.index));
        let parent = place(base, "Things");
        let order = Order::Unchanged;
        let description = Description { kind, parent, name, order, origin, owner, position: None };
        self.server.spawn(id, description, &lanes, values);
        self.lanes.insert(id, lanes);
    }

    /// Runs one tick, and returns what the clients did in it.
    pub fn step(&mut self) -> Vec<Event> {
        self.steps += 1;
        self.server.begin_tick();
        let events: Vec<_> = std::iter::from_fn(|| self.server.poll_event()).collect();
        events.iter().for_each(|event| self.obey(event));
        self.simulate();
        self.lanes.iter().for_each(|(&id, lanes)| self.server.set_lanes(id, lanes));
        self.server.finish_capture();
        if self.steps == 20 {
            let order = Order::Ranked { rank: -64, before: "Sky".into() };
            self.server.move_object(ARROW, place(None, "Ground"), "Stuck".into(), order);
        }
        self.server.send_snapshots();
        events
    }

    /// Another client comes, makes the hero's node, and goes.
    fn watch_hero(&mut self) {
        const OTHER: PeerId = PeerId(77);
        self.server.greet_client(OTHER);
        for message in [Up::Loaded { epoch: 1 }, Up::HasNode(HERO)] {
            let payload = postcard::to_stdvec(&message).unwrap();
            self.server.handle_packet(OTHER, wire::Topic::Control, &payload).unwrap();
            self.server.publish();
        }
        self.server.remove_client(OTHER);
    }

    fn obey(&mut self, event: &Event) {
        match *event {
            Event::OwnershipRequested { from, object: DOOR } => self.server.set_owner(DOOR, from),
            Event::OwnershipReleased(id) => self.server.set_owner(id, PeerId::SERVER),
            Event::Reported(id, ref state) => {
                assert_eq!(id, CART, "a client set the state of what it does not simulate");
                self.lanes.extend(state.lanes.clone().map(|lanes| (id, lanes)));
                for (index, bytes) in &state.values {
                    self.server.set_value(id, *index, bytes);
                }
            }
            _ => {}
        }
    }

    fn simulate(&mut self) {
        let (step, tick) = (self.steps as i32, self.server.tick());
        for (id, lanes) in self.lanes.iter_mut().filter(|_| step < 32) {
            match *id {
                HERO => (lanes[0], lanes[4], lanes[7]) = (7 * step * step, -9 * step, step / 5),
                ARROW => lanes[2] -= 500,
                _ => {}
            }
        }
        let motion = Motion { position: Vec3::new(0.25, 1.0, 0.0), ..Motion::default() };
        let arrow = Origin::Spawned { properties: Vec::new(), cause: Some((HERO, tick)) };
        match step {
            10 => self.spawn("arrow", Some(HERO), arrow, PeerId::SERVER),
            12 => self.server.set_value(HERO, 1, &motion.encode()),
            14 => self.server.teleport(HERO),
            16 => {
                let server = &mut self.server;
                let mut hurt = call(Some(HERO), Callee::Method, "hurt");
                server.route(&mut hurt, CallMode::Reliable, Route::BROADCAST, Some(&[]));
                server.call(GUEST, &call(None, Callee::Named, "wind"), CallMode::Unreliable);
                server.call(
                    GUEST,
                    &call(Some(HERO), Callee::Event(tick), "bang"),
                    CallMode::Ordered,
                );
            }
            17 => {
                self.server.write_value(CART, 0, &[2, 9]);
                self.server.write_lanes(CART, 1, &[5], WriteDelivery::Sent);
            }
            18 => {
                self.server.set_value(DOOR, 0, &[64]);
                self.server.mark_call(|_| true);
            }
            19 => {
                self.server.set_senders(HERO, vec![GUEST]);
                self.watch_hero();
            }
            22 => self.server.set_presence(&place(None, "Level/Tree"), Presence::Freed),
            23 => self.server.set_order(CART, Order::Ranked { rank: 128, before: String::new() }),
            24 | 25 => self.server.set_value(HERO, 0, &large(self.steps)),
            27 | 28 => self.server.write_value(CART, 0, &large(self.steps)),
            26 => {
                self.server.despawn(ARROW);
                self.lanes.remove(&ARROW);
            }
            34 => self.spawn("arrow", None, Origin::Placed { home: None }, PeerId::SERVER),
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Guest {
    pub client: Client,
    steps: u32,
}

impl Guest {
    pub fn take_events(&mut self) -> Vec<client::Event> {
        self.client.greet(GUEST);
        let next = || self.client.poll_event().or_else(|| self.client.poll_due());
        let events: Vec<_> = std::iter::from_fn(next).collect();
        if events.iter().any(|event| matches!(event, client::Event::Scene(_))) {
            self.client.scene_loaded();
        }
        events
    }

    /// The input that [`Guest::step`] gives in its nth step: raw bytes, the hero's, and a press.
    pub fn input(step: u32) -> ([u8; 3], Option<[u8; 1]>, bool) {
        ([9, (step / 2) as u8, 7], (step > 20).then_some([0x55]), step.is_multiple_of(9))
    }

    /// Returns the ticks that it gave an input for.
    pub fn step(&mut self) -> std::ops::Range<u32> {
        self.steps += 1;
        let ticks = self.client.begin_step().ticks();
        for tick in ticks.clone() {
            let (mut frame, (raw, node, press)) = (Frame::default(), Self::input(self.steps));
            assert!(frame.add(Channel::Raw, &raw));
            assert!(node.is_none_or(|bytes| frame.add(Channel::Node(HERO, 1), &bytes)));
            (frame.press, frame.view) = (press, self.client.view());
            self.client.set_input(tick, frame);
            if self.steps.is_multiple_of(4) {
                self.client.claim(tick, HERO, Motion::default(), 0.001);
            }
        }
        self.drive_cart();
        let client = &mut self.client;
        match self.steps {
            12 => _ = client.call(call(Some(HERO), Callee::Method, "jump"), CallMode::Reliable),
            13 => _ = client.call(call(None, Callee::Named, "wave"), CallMode::Unreliable),
            14 => _ = client.call(call(None, Callee::Named, "look"), CallMode::Ordered),
            11 => client.flush_reports(),
            15 => client.announce_node(HERO),
            16 => client.request_ownership(DOOR),
            28 => client.release_ownership(DOOR),
            _ => {}
        }
        client.end_step();
        ticks
    }

    fn drive_cart(&mut self) {
        let Some(layout) = self.client.replica(CART).map(|cart| cart.layout()) else { return };
        let lanes = vec![40 * self.steps.min(14) as i32; layout.lane_count()];
        let value = match self.steps {
            11 => Some([2, 6][..].into()),
            21 | 22 => Some(large(self.steps).into()),
            _ => None,
        };
        let values = vec![value; layout.values.len()];
        self.client.report(CART, &lanes, &values, self.steps == 12);
    }

    /// Reads all that a game reads in a frame, and returns the poses.
    pub fn draw(&mut self) -> Vec<Pose> {
        let mut poses = Vec::new();
        self.client.begin_frame(0.5);
        self.client.for_each_changing(|replica, drawing| {
            let (time, timing) = (drawing.time, &drawing.timing);
            let span = replica.span(time, timing);
            let (tick, ticks) = (span.current().tick, [span.from.tick, span.to.tick]);
            poses.push(span.pose(replica.layout(), &Pose::IDENTITY));
            replica.value_span(0, ticks, time, timing);
            replica.take_values(Some(tick), drawing, |_, _, _| {});
            while replica.take_write(drawing).is_some() {}
            false
        });
        poses
    }
}

/// Delivers a step late, and loses every seventh snapshot or reply.
#[derive(Default)]
struct Wire {
    flying: VecDeque<(u32, Vec<u8>)>,
    unreliable: u32,
}

impl Wire {
    fn carry(&mut self, step: u32, outbox: &mut Outbox, to: PeerId) -> Vec<Vec<u8>> {
        for message in messages(outbox, to) {
            let is_tick = message[0] == wire::Topic::Tick as u8;
            self.unreliable += u32::from(is_tick);
            if !is_tick || !self.unreliable.is_multiple_of(7) {
                self.flying.push_back((step + 1, message));
            }
        }
        outbox.clear();
        let due = std::iter::from_fn(|| self.flying.pop_front_if(|(due, _)| *due <= step));
        due.map(|(_, message)| message).collect()
    }
}

pub fn play(config: Config) -> Vec<Moment> {
    play_with(Host::new(config), |_| {})
}

/// The same among others that mostly rest, so that snapshots skip slots.
pub fn play_crowd() -> Vec<Moment> {
    play_with(Host::new(Config::default()), |host| {
        for _ in 0..if host.steps == 10 { 24 } else { 0 } {
            host.spawn("arrow", None, Origin::Placed { home: None }, PeerId::SERVER);
        }
        for (id, lanes) in host.lanes.iter_mut().filter(|(id, _)| id.index % 13 == 12) {
            lanes[1] = lanes[1].wrapping_mul(-7).wrapping_add(id.index as i32);
        }
    })
}

/// The same at a rate at which anchors soon come into use, among others that drift and spin.
pub fn play_drift() -> Vec<Moment> {
    play_with(Host::new(Config { tick_rate: 30, ..Config::default() }), |host| {
        for _ in 0..if host.steps == 11 { 4 } else { 0 } {
            host.spawn("hero", None, Origin::Placed { home: None }, PeerId::SERVER);
        }
        let layout = kind("hero").layout;
        let others =
            host.lanes.iter_mut().filter(|(id, it)| id.index > ARROW.index && it.len() == 8);
        for (id, lanes) in others {
            let (speed, time) = (id.index as f32 - 3.5, host.steps.min(36) as f32);
            let position = Vec3::new(0.0173, 0.0, -0.0004) * speed * time;
            let turn =
                Quat::from_axis_angle(Vec3::new(0.6, 0.0, 0.8), 0.011 * speed * speed * time);
            let pose =
                Pose { position, rotation: turn * Quat::from_rotation_y(1.0), ..Pose::IDENTITY };
            layout
                .lane_ranges()
                .for_each(|(field, range)| field.write_pose(&pose, &mut lanes[range]));
        }
    })
}

fn play_with(mut host: Host, meddle: impl Fn(&mut Host)) -> Vec<Moment> {
    let mut guest = Guest::default();
    let (mut down, mut up, mut moments) = (Wire::default(), Wire::default(), Vec::new());
    for step in 0..STEPS {
        meddle(&mut host);
        host.step();
        guest.step();
        guest.draw();
        moments.push(Moment::Step);
        for message in down.carry(step, &mut host.server.outbox, GUEST) {
            let (topic, payload) = wire::open(&message).unwrap();
            guest.client.handle_packet(0.0, topic, payload).unwrap();
            guest.take_events();
            moments.push(Moment::Down(message));
        }
        for message in up.carry(step, &mut guest.client.outbox, PeerId::SERVER) {
            let (topic, payload) = wire::open(&message).unwrap();
            host.server.handle_packet(GUEST, topic, payload).unwrap();
            moments.push(Moment::Up(message));
        }
    }
    moments
}
