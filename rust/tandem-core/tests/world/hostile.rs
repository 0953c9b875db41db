//! Nothing that a peer sends causes a panic, and what is malformed changes nothing.

use tandem_core::PeerId;
use tandem_core::client::Client;
use tandem_core::server::Config;
use tandem_core::state::Pose;
use tandem_core::wire::{Call, CallMode, Callee, Topic};

use crate::convergence::do_anything;
use crate::link::Link;
use crate::scenario::Scenario;

fn damage(payload: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = payload.to_vec();
    for _ in 0..random.u8(1..4) {
        let at = random.usize(..=bytes.len());
        match random.u8(..5) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(..)),
            2 => bytes.iter_mut().skip(at).take(5).for_each(|byte| *byte = 0xff),
            3 => bytes.iter_mut().skip(at).take(4).for_each(|byte| *byte = 0),
            _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
        }
    }
    bytes
}

fn recorded_game(seed: u64) -> (Scenario, Vec<(bool, Topic, Vec<u8>)>) {
    let mut game = Scenario::new(seed, Config::default());
    game.recording = Some(Vec::new());
    let guest = game.join(Link::TYPICAL);
    game.guest(guest).held = Some(vec![1, 2, 3]);
    game.run_with(3.0, |game| {
        do_anything(game, Link::TYPICAL);
        game.guests.retain(|&peer, _| peer == guest);
        let (object, mode) = (
            game.things.keys().next().copied(),
            game.random.choice([CallMode::Reliable, CallMode::Ordered]).unwrap(),
        );
        let call =
            Call { object, callee: Callee::Named, name: "f".into(), arguments: vec![1], peer: 0 };
        game.server.call(guest, &call, mode);
        game.guest(guest).client.call(call, mode);
        game.guest(guest).press = Some(vec![4]);
    });
    let recording = game.recording.take().unwrap();
    (game, recording)
}

#[test]
fn a_damaged_stream_never_panics_a_client() {
    let mut refused = 0;
    for seed in 0..200 {
        let (mut game, recording) = recorded_game(seed);
        let mut client = Client::default();
        for (_, topic, payload) in recording.iter().filter(|(up, ..)| !up) {
            for _ in 0..game.random.u8(..10) / 8 {
                let known = client.replicas().count();
                if client.handle_packet(0.0, *topic, &damage(payload, &mut game.random)).is_err() {
                    assert_eq!((client.poll_event(), client.replicas().count()), (None, known));
                    refused += 1;
                }
                while client.poll_event().is_some() {}
            }
            let _ = client.handle_packet(0.0, *topic, payload);
            while client.poll_event().is_some() {}
            client.begin_step().ticks().for_each(|tick| _ = client.input(tick));
            client.end_step();
            client.begin_frame(0.5);
            while client.poll_due().is_some() {}
            client.for_each_changing(|replica, drawing| {
                let (time, timing) = (drawing.time, &drawing.timing);
                replica.span(time, timing).pose(replica.layout(), &Pose::IDENTITY);
                replica.take_values(Some(time as u32), drawing, |_, _, _| {});
                false
            });
        }
    }
    assert!(refused > 1000);
}

#[test]
fn a_hostile_client_disturbs_neither_the_server_nor_another_client() {
    let mut refused = 0;
    for seed in 0..40 {
        let (mut game, recording) = recorded_game(seed);
        let hostile: PeerId = *game.guests.keys().next().unwrap();
        game.guest(hostile).frozen = true;
        let honest = game.join(Link::TYPICAL);
        let sent_up: Vec<_> = recording.iter().filter(|(up, ..)| *up).collect();
        game.run_with(4.0, |game| {
            for _ in 0..30 {
                let (_, topic, payload) = game.random.choice(&sent_up).unwrap();
                refused += u32::from(
                    game.server
                        .handle_packet(hostile, *topic, &damage(payload, &mut game.random))
                        .is_err(),
                );
            }
            if let Some(sight) = game.server.sight(hostile, 60.0) {
                game.things.keys().for_each(|&id| _ = sight.drawn_pose(id, &Pose::IDENTITY));
            }
            game.things.values_mut().for_each(|thing| thing.state.position[1] += 7);
        });
        game.run(2.0);
        game.assert_synced(honest, |_| true);
    }
    assert!(refused > 10_000);
}
