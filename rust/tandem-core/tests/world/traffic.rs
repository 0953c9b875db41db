//! What kinds of motion cost, and that each arrives exactly.

use std::collections::BTreeMap;
use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use glam::{Quat, Vec3};
use tandem_core::PeerId;
use tandem_core::client::{Client, Event};
use tandem_core::server::{Config, Description, Server};
use tandem_core::state::{Coding, LaneField, Layout, Pose, Source};
use tandem_core::wire::{Kind, Origin, Place};

use crate::link::{Link, RATE, Wire};

const TICK_RATE: u32 = 30;
const DELTA: f32 = 1.0 / TICK_RATE as f32;
const BODIES: usize = 250;
const GUEST: PeerId = PeerId(2);

#[derive(Default)]
struct Body {
    position: Vec3,
    rotation: Quat,
    velocity: Vec3,
    spin: Vec3,
}

fn between(random: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * random.f32()
}

fn direction(random: &mut Rng) -> Vec3 {
    let (height, angle) = (between(random, -1.0, 1.0), between(random, 0.0, TAU));
    (glam::Vec2::from_angle(angle) * (1.0 - height * height).sqrt()).extend(height)
}

/// Each is knocked onto a new course about every ten seconds.
fn drift(body: &mut Body, random: &mut Rng) {
    if body.velocity == Vec3::ZERO || random.f32() < DELTA / 10.0 {
        body.velocity = direction(random) * between(random, 1.0, 4.0);
        body.spin = direction(random) * between(random, 0.0, PI / 4.0);
    }
}

/// Each walks on the ground, and changes its speed and its rate of turning in every tick.
fn wander(body: &mut Body, random: &mut Rng) {
    body.spin.y = body.spin.y * 0.9 + between(random, -0.6, 0.6);
    body.rotation = Quat::from_xyzw(0.0, body.rotation.y, 0.0, body.rotation.w).normalize();
    let speed = (body.velocity.length() + between(random, -0.3, 0.3)).clamp(2.0, 8.0);
    body.velocity = body.rotation * Vec3::Z * speed;
}

/// Each is thrown up every two seconds, spinning fast.
fn tumble(body: &mut Body, random: &mut Rng) {
    body.velocity.y -= 9.8 * DELTA;
    if random.f32() < DELTA / 2.0 {
        body.velocity = direction(random) * 4.0 + Vec3::Y * 8.0;
        body.spin = direction(random) * between(random, 0.0, 8.0);
    }
}

/// The bits for each body and tick, over twenty seconds.
fn bits(steer: fn(&mut Body, &mut Rng), step: f64, rtt_ms: f64, loss: f64) -> f64 {
    let field = |source, coding, lanes| LaneField { source, coding, lanes, blended: true };
    let lane_fields = vec![
        field(Source::Position, Coding::Step(step), 3),
        field(Source::Rotation, Coding::Quaternion, 4),
    ];
    let layout = Layout { lane_fields, interpolated: true, ..Layout::default() };
    let lanes = |body: &Body| {
        let pose = Pose { position: body.position, rotation: body.rotation, ..Pose::IDENTITY };
        let mut lanes = [0; 7];
        layout.lane_ranges().for_each(|(field, range)| field.write_pose(&pose, &mut lanes[range]));
        lanes
    };
    let (mut random, mut client) = (Rng::with_seed(4), Client::default());
    let mut server = Server::new(Config { tick_rate: TICK_RATE, ..Config::default() }, 1);
    let kind = server.register_kind(Kind { scene: "body".into(), layout: layout.clone() }).unwrap();
    let spawn = |_| {
        let rotation = Quat::from_scaled_axis(direction(&mut random) * PI * random.f32());
        let body = Body { position: direction(&mut random) * 30.0, rotation, ..Body::default() };
        let (id, origin) =
            (server.reserve().unwrap(), Origin::Spawned { properties: Vec::new(), cause: None });
        let (parent, name, order, owner) =
            (Place::default(), format!("Body{}", id.index), Default::default(), PeerId::SERVER);
        let description = Description { kind, parent, name, order, origin, owner, position: None };
        server.spawn(id, description, &lanes(&body), Vec::new());
        (id, body)
    };
    let mut bodies: Vec<_> = (0..BODIES).map(spawn).collect();
    server.greet_client(GUEST);

    let rtt_ms = rtt_ms * f64::from(TICK_RATE) / f64::from(RATE);
    let link = Link { rtt_ms, loss, ..Link::CLEAN };
    let (mut down, mut up, mut truth) = (Wire::default(), Wire::default(), BTreeMap::new());
    let (warm_up, ticks) = (3 * TICK_RATE, 20 * TICK_RATE);
    for round in 0..warm_up + ticks {
        let now = f64::from(round);
        for (topic, payload) in up.receive(now) {
            server.handle_packet(GUEST, topic, &payload).unwrap();
        }
        let tick = server.begin_tick();
        for (id, body) in &mut bodies {
            steer(body, &mut random);
            body.position += body.velocity * DELTA;
            body.rotation = (Quat::from_scaled_axis(body.spin * DELTA) * body.rotation).normalize();
            server.set_lanes(*id, &lanes(body));
            truth.insert((tick, *id), lanes(body));
        }
        server.finish_capture();
        server.send_snapshots();
        server.outbox.iter().for_each(|message| down.send(&message, now, &link, &mut random));
        server.outbox.clear();

        let arrival = (link.rtt_ms * f64::from(RATE) / 2000.0).fract() + 0.01;
        for (topic, payload) in down.receive(now + arrival) {
            client.handle_packet(0.0, topic, &payload).unwrap();
        }
        client.begin_step();
        client.begin_frame(0.0);
        while let Some(event) = client.poll_event().or_else(|| client.poll_due()) {
            if matches!(event, Event::Scene(_)) {
                client.scene_loaded();
            }
        }
        client.outbox.iter().for_each(|it| up.send(&it, now + arrival, &link, &mut random));
        client.outbox.clear();
        if round < warm_up {
            down.bytes = 0;
            continue;
        }
        assert_eq!(client.replicas().count(), BODIES);
        for replica in client.replicas() {
            let newest = replica.newest();
            assert_eq!(newest.lanes, truth[&(newest.tick, replica.id)]);
            assert!(tick - newest.tick < 8, "an update is overdue");
        }
    }
    8.0 * down.bytes as f64 / f64::from(ticks) / BODIES as f64
}

#[test]
fn each_kind_of_motion_arrives_exactly_and_within_its_bits() {
    let found = [
        bits(drift, 0.01, 50.0, 0.0),
        bits(drift, 0.001, 150.0, 0.02),
        bits(wander, 0.001, 0.0, 0.0),
        bits(wander, 0.001, 150.0, 0.02),
        bits(tumble, 0.001, 0.0, 0.0),
        bits(tumble, 0.001, 150.0, 0.02),
    ];
    let most = [9.0, 11.5, 17.0, 27.0, 24.5, 48.0];
    assert!(found.iter().zip(most).all(|(found, most)| *found <= most), "{found:.1?}");
}
