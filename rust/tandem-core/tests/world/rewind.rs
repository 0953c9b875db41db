//! The server rebuilds what a client drew.

use std::collections::BTreeMap;

use glam::{Affine3A, Vec3};
use tandem_core::PeerId;
use tandem_core::input::{Channel, Frame};
use tandem_core::rewind::{Ray, Rig, Shape};
use tandem_core::server::Config;
use tandem_core::state::Pose;

use crate::link::Link;
use crate::scenario::{Scenario, layout, metres};

/// The distance between the drawn and the rewound position, for each shot.
fn errors(link: Link, config: Config) -> Vec<f32> {
    let mut game = Scenario::new(1, config);
    let guest = game.join(link);
    game.guest(guest).held = Some(Vec::new());
    let target = game.spawn([0; 3], PeerId::SERVER, None);
    (0..20).for_each(|_| _ = game.spawn([0; 3], PeerId::SERVER, None));
    let mut rig = Rig::new(Some(target));
    rig.add((), Shape::Capsule { radius: 0.05, half_height: 0.0 }, 1);
    game.run(3.0);

    let (mut drawn, mut errors, mut speed) = (BTreeMap::new(), Vec::new(), 133);
    game.run_with(60.0, |game| {
        let tick = game.server.tick();
        let shot = game.server.input(guest).filter(|input| input.frame.press && !input.repeated);
        if let Some(fired) = shot.map(|input| input.frame.get(Channel::Raw).unwrap().to_vec()) {
            let (sight, aim): (_, Vec3) = (game.server.sight(guest, 60.0).unwrap(), drawn[&fired]);
            let ray = Ray::new(aim + Vec3::Z * 9.0, Vec3::NEG_Z, 100.0).unwrap();
            let error = aim.distance(rig.root_as_seen(&sight).unwrap().translation.into());
            let hit = rig.may_be_hit(&ray, &sight)
                && rig
                    .parts_as_seen(&sight, Some(&ray))
                    .any(|(part, at)| part.shape.cast(&at, &ray).is_some());
            assert!(hit || error > 0.05);
            errors.push(error);
        }
        if game.random.u8(..20) == 0 {
            speed = game.random.choice([-133, 0, 133]).unwrap();
        }
        game.things.values_mut().for_each(|thing| thing.state.position[0] += speed);
        let pose = Pose { position: metres(game.state(target).position), ..Pose::IDENTITY };
        rig.record(tick, 62, Affine3A::IDENTITY, pose, |()| Affine3A::IDENTITY);

        let client = &game.guests[&guest].client;
        if tick % 3 == 0 && tick > 65_240 {
            let span =
                client.replica(target).unwrap().span(client.view().time, &client.timing().unwrap());
            drawn.insert(
                tick.to_le_bytes().to_vec(),
                span.pose(&layout(), &Pose::IDENTITY).position,
            );
            game.guest(guest).press = Some(tick.to_le_bytes().to_vec());
        }
    });
    errors.sort_by(f32::total_cmp);
    errors
}

#[test]
fn the_rewound_pose_is_the_drawn_one() {
    let harsh = Link { rtt_ms: 300.0, jitter_ms: 40.0, loss: 0.1, duplication: 0.05 };
    for (link, config) in [
        (Link::CLEAN, Config::default()),
        (Link::TYPICAL, Config::default()),
        (harsh, Config::default()),
        (Link::TYPICAL, Config { snapshot_rate: 10.0, ..Config::default() }),
        (Link::TYPICAL, Config { bandwidth_limit: 2500, ..Config::default() }),
    ] {
        let errors = errors(link, config);
        let worst = errors[errors.len() * 99 / 100];
        assert!(
            errors.len() > 1000 && worst < 0.0005,
            "{worst} m over {} shots with {link:?} and {config:?}",
            errors.len()
        );
    }
}

#[test]
fn a_client_cannot_claim_a_view_that_its_delay_rules_out() {
    let mut game = Scenario::new(2, Config::default());
    let guest = game.join(Link { rtt_ms: 30.0, ..Link::CLEAN });
    game.run(3.0);
    for claimed_age in [55.0, -50.0] {
        let client = &mut game.guest(guest).client;
        let tick = client.begin_step().first;
        let mut frame = Frame::default();
        (frame.press, frame.view) = (true, client.view());
        frame.view.time -= claimed_age;
        assert!(frame.add(Channel::Raw, &[1]));
        client.set_input(tick, frame);
        client.end_step();

        let mut ages = Vec::new();
        game.run_with(1.0, |game| {
            if game.server.input(guest).is_some_and(|input| !input.repeated) {
                ages.push(
                    f64::from(game.server.tick()) - game.server.sight(guest, 60.0).unwrap().time(),
                );
            }
        });
        assert!(matches!(ages[..], [1.0..26.0]), "{ages:?}");
    }
}

#[test]
fn an_object_too_large_for_snapshots_is_not_rewound_too_far() {
    let mut game = Scenario::new(3, Config::default());
    let guest = game.join(Link::TYPICAL);
    game.guest(guest).held = Some(vec![0]);
    let target = game.spawn([0; 3], guest, None);
    let mut rig = Rig::<()>::new(Some(target));
    game.run_with(5.0, |game| {
        let tick = game.server.tick();
        game.state(target).position[0] += 100;
        game.state(target).values = [0; 2].map(|_| tick.to_le_bytes().repeat(60));
        let pose = Pose { position: metres(game.state(target).position), ..Pose::IDENTITY };
        rig.record(tick, 62, Affine3A::IDENTITY, pose, |()| Affine3A::IDENTITY);
    });

    let sight = game.server.sight(guest, 60.0).unwrap();
    let expected = 0.1 * (sight.time() - 65_000.0) as f32;
    assert!((rig.root_as_seen(&sight).unwrap().translation.x - expected).abs() < 0.2);
}

#[test]
fn with_reliable_replication_the_allowed_view_follows_a_rising_ping() {
    let mut game = Scenario::new(4, Config { reliable: true, ..Config::default() });
    let guest = game.join(Link { rtt_ms: 20.0, ..Link::CLEAN });
    game.guest(guest).held = Some(vec![0]);
    game.run(3.0);
    game.guest(guest).link.rtt_ms = 700.0;
    game.run(10.0);

    let age = f64::from(game.server.tick()) - game.server.sight(guest, 60.0).unwrap().time();
    assert!(age > 42.0, "{age}");
}
