//! Who gets what, and at what cost.

use tandem_core::server::{Config, Event, Visibility};
use tandem_core::wire::{Call, CallMode, Callee};
use tandem_core::{NetId, PeerId};

use crate::link::Link;
use crate::scenario::{PUBLIC, SECRET, Scenario};

fn crowd(game: &mut Scenario, count: i32) -> Vec<NetId> {
    (0..count).map(|index| game.spawn([index * 100, 0, 0], PeerId::SERVER, None)).collect()
}

fn wander(game: &mut Scenario) {
    for thing in game.things.values_mut() {
        thing.state.position.iter_mut().for_each(|lane| *lane += 100 + game.random.i32(-10..10));
    }
}

fn bytes_a_second(game: &mut Scenario, peer: PeerId, simulate: impl FnMut(&mut Scenario)) -> f64 {
    let before = game.guest(peer).down.bytes;
    game.run_with(5.0, simulate);
    (game.guest(peer).down.bytes - before) as f64 / 5.0
}

fn call(object: Option<NetId>, number: u8) -> Call {
    Call { object, callee: Callee::Method, name: "f".into(), arguments: vec![number], peer: 1 }
}

#[test]
fn late_joiner_sees_the_door_already_open() {
    let mut game = Scenario::new(7, Config::default());
    let door = game.spawn([0; 3], PeerId::SERVER, None);
    game.run_with(2.0, |game| game.state(door).values[PUBLIC] = b"open".to_vec());

    let guest = game.join(Link::AWFUL);
    game.run(5.0);

    assert_eq!(game.guest(guest).copies[&door].history, [b"open"]);
}

#[test]
fn a_world_at_rest_costs_only_clock_packets() {
    let mut game = Scenario::new(1, Config::default());
    let guest = game.join(Link::TYPICAL);
    crowd(&mut game, 500);
    game.run_with(2.0, wander);
    game.run(2.0);

    assert!(bytes_a_second(&mut game, guest, |_| {}) <= 10.0 * 12.0);
}

#[test]
fn only_the_owner_is_ever_sent_a_secret() {
    let mut game = Scenario::new(2, Config::default());
    let (owner, other) = (game.join(Link::TYPICAL), game.join(Link::TYPICAL));
    let thing = game.spawn([0; 3], owner, None);
    game.run_with(2.0, |game| game.state(thing).values[SECRET] = b"ace".to_vec());
    assert_eq!(game.guest(owner).copies[&thing].state.values[SECRET], b"ace");
    assert_eq!(game.guest(other).client.replica(thing).unwrap().value_at(SECRET, u32::MAX), None);

    game.server.set_owner(thing, other);
    game.run_with(2.0, |game| game.state(thing).values[SECRET] = b"king".to_vec());
    assert_eq!(game.guest(other).copies[&thing].state.values[SECRET], b"king");
    assert_eq!(game.guest(owner).copies[&thing].state.values[SECRET], b"ace");
}

#[test]
fn a_quarter_of_the_bandwidth_is_kept_to_and_starves_nothing() {
    let mut game = Scenario::new(3, Config::default());
    let guest = game.join(Link::TYPICAL);
    let things = crowd(&mut game, 200);
    game.server.set_priority(things[0], 10.0);
    game.server.set_priority(things[1], 0.2);
    game.run_with(2.0, wander);
    let limit = bytes_a_second(&mut game, guest, wander) / 4.0;
    game.server.configure(Config { bandwidth_limit: limit as u32, ..Config::default() });
    game.run_with(1.0, wander);

    let (mut updates, mut newest) = (vec![0; 200], vec![0; 200]);
    let rate = bytes_a_second(&mut game, guest, |game| {
        wander(game);
        for (index, &id) in things.iter().enumerate() {
            let tick = game.guest(guest).client.replica(id).unwrap().newest().tick;
            updates[index] += u32::from(std::mem::replace(&mut newest[index], tick) != tick);
        }
    });

    assert!((0.95..=1.05).contains(&(rate / limit)), "{rate} against {limit}");
    assert!(updates[2..].iter().all(|&count| count >= 25), "{updates:?}");
    assert!(
        updates[0] > 3 * updates[2] && (5..updates[2] / 2).contains(&updates[1]),
        "{updates:?}"
    );
    game.run(3.0);
    game.assert_synced(guest, |_| true);
}

/// How many new states of each thing the guest gets in ten seconds.
fn updates(
    game: &mut Scenario,
    guest: PeerId,
    things: &[NetId],
    mut simulate: impl FnMut(&mut Scenario),
) -> Vec<u32> {
    let mut seen = vec![(0, 0); things.len()];
    game.run_with(10.0, |game| {
        wander(game);
        simulate(game);
        for ((count, newest), &id) in seen.iter_mut().zip(things) {
            let tick = game.guest(guest).client.replica(id).unwrap().newest().tick;
            *count += u32::from(std::mem::replace(newest, tick) != tick);
        }
    });
    seen.into_iter().map(|(count, _)| count).collect()
}

fn limited(bandwidth_limit: u32) -> (Scenario, PeerId, Vec<NetId>) {
    let mut game =
        Scenario::new(12, Config { bandwidth_limit, packet_overhead: 35, ..Config::default() });
    let guest = game.join(Link { rtt_ms: 100.0, ..Link::CLEAN });
    game.guest(guest).held = Some(vec![0]);
    let things = crowd(&mut game, 5);
    game.run(3.0);
    (game, guest, things)
}

#[test]
fn large_values_take_turns_with_each_other_and_with_the_rest() {
    let (mut game, guest, things) = limited(6000);
    let counts = updates(&mut game, guest, &things, |game| {
        let large = game.server.tick().to_le_bytes().repeat(250);
        things[..2].iter().for_each(|&id| game.state(id).values[PUBLIC] = large.clone());
    });
    let copies = &game.guest(guest).copies;
    let counts =
        [counts, things[..2].iter().map(|id| copies[id].history.len() as u32).collect()].concat();
    assert!(counts.iter().all(|&count| count >= 15), "{counts:?}");
}

#[test]
fn calls_beyond_the_limit_leave_the_objects_half_of_it() {
    let (mut game, guest, things) = limited(6000);
    let voice = Call { arguments: vec![0; 500], ..call(None, 0) };
    let counts = updates(&mut game, guest, &things, |game| {
        game.server.call(guest, &voice, CallMode::Reliable)
    });
    assert!(counts.iter().all(|&count| count >= 100), "{counts:?}");
}

#[test]
fn a_resting_world_runs_up_no_debt_under_a_small_limit() {
    let (mut game, guest, things) = limited(300);
    game.run(120.0);
    let counts = updates(&mut game, guest, &things, |_| {});
    assert!(counts.iter().all(|&count| count >= 5), "{counts:?}");
}

#[test]
fn an_object_is_hidden_from_a_client_that_never_finishes_loading() {
    let (mut game, guest, things) = limited(0);
    game.guest(guest).never_loads = true;
    game.server.change_scene("level".into(), |_| false);
    let mut visibility = Visibility::default();
    visibility.set(None, false);
    game.server.set_visibility(things[0], &visibility);
    game.run(0.5);
    assert!(!game.server.is_loaded(guest));
    game.assert_synced(guest, |id| id != things[0]);
}

#[test]
fn reliable_replication_shows_every_state_in_order() {
    let mut game =
        Scenario::new(4, Config { reliable: true, bandwidth_limit: 100, ..Config::default() });
    let guest = game.join(Link::AWFUL);
    let counter = game.spawn([0; 3], PeerId::SERVER, None);
    game.run(4.0);
    let mut sent = vec![Vec::new()];
    game.run_with(8.0, |game| {
        game.guest(guest).frozen = (100..300).contains(&sent.len());
        sent.push(sent.len().to_le_bytes().repeat(if sent.len() % 50 == 0 { 200 } else { 1 }));
        game.state(counter).values[PUBLIC] = sent.last().unwrap().clone();
    });
    game.run(5.0);

    assert_eq!(game.guest(guest).copies[&counter].history, sent);
}

#[test]
fn a_client_that_cannot_keep_up_with_reliable_replication_is_dropped() {
    let mut game = Scenario::new(5, Config { reliable: true, ..Config::default() });
    let guest = game.join(Link::CLEAN);
    game.run(1.0);
    game.guest(guest).frozen = true;
    game.run(29.0);
    assert_eq!(game.events, [Event::Loaded(guest)]);
    game.run(2.0);
    assert!(matches!(game.events[1], Event::Expelled { peer, .. } if peer == guest));
}

#[test]
fn snapshots_pause_for_a_silent_client_and_it_catches_up() {
    let mut game = Scenario::new(6, Config::default());
    let guest = game.join(Link::TYPICAL);
    crowd(&mut game, 100);
    game.run_with(1.0, wander);
    game.guest(guest).frozen = true;
    game.run_with(3.0, wander);
    assert!(bytes_a_second(&mut game, guest, wander) < 200.0);

    game.guest(guest).frozen = false;
    game.run(1.0);
    game.assert_synced(guest, |_| true);
}

#[test]
fn a_client_over_a_second_away_is_not_sent_resting_objects_again_and_again() {
    let mut game = Scenario::new(11, Config::default());
    let guest = game.join(Link { rtt_ms: 1500.0, ..Link::CLEAN });
    crowd(&mut game, 500);
    game.run_with(4.0, wander);
    game.run(0.1);

    assert!(bytes_a_second(&mut game, guest, |_| {}) < 200.0);
    game.assert_synced(guest, |_| true);
}

#[test]
fn a_new_object_moves_before_its_spawn_is_confirmed() {
    let mut game = Scenario::new(7, Config::default());
    let guest = game.join(Link { rtt_ms: 300.0, ..Link::CLEAN });
    game.run(1.0);
    let rocket = game.spawn([0; 3], PeerId::SERVER, None);
    game.run_with(0.25, wander);

    assert!(game.guest(guest).client.replica(rocket).unwrap().newest().lanes[0] > 400);
}

#[test]
fn calls_follow_the_spawn_wait_for_a_loading_client_and_skip_hidden_objects() {
    let mut game = Scenario::new(8, Config::default());
    let guest = game.join(Link::AWFUL);
    let [shown, hidden, freed] = crowd(&mut game, 3)[..] else { unreachable!() };
    let mut visibility = Visibility::default();
    visibility.set(Some(guest), false);
    game.server.set_visibility(hidden, &visibility);
    for (number, object) in [shown, hidden, freed, shown].into_iter().enumerate() {
        game.server.call(guest, &call(Some(object), number as u8), CallMode::Reliable);
    }
    game.despawn(freed);
    game.run(5.0);

    assert_eq!(game.guest(guest).calls, [call(Some(shown), 0), call(Some(shown), 3)]);
}

#[test]
fn ordered_calls_never_go_back() {
    let mut game = Scenario::new(9, Config::default());
    let guest = game.join(Link::AWFUL);
    game.run(3.0);
    let mut numbers = 0..;
    game.run_with(4.0, |game| {
        game.server.call(guest, &call(None, numbers.next().unwrap()), CallMode::Ordered)
    });

    let arrived: Vec<_> = game.guest(guest).calls.iter().map(|call| call.arguments[0]).collect();
    assert!(arrived.len() > 60 && arrived.is_sorted_by(|a, b| a < b));
}

#[test]
fn calls_past_the_rate_wait_their_turn_and_a_flood_is_expelled() {
    let mut game = Scenario::new(10, Config::default());
    let guest = game.join(Link::CLEAN);
    game.run(1.0);
    let calls = |game: &Scenario| {
        game.events.iter().filter(|event| matches!(event, Event::Call { .. })).count()
    };
    (0..3000).for_each(|_| _ = game.guest(guest).client.call(call(None, 0), CallMode::Reliable));
    game.run(0.5);
    assert!((1000..=1500).contains(&calls(&game)));
    game.run(2.0);
    assert_eq!(calls(&game), 3000);

    (0..10_000).for_each(|_| _ = game.guest(guest).client.call(call(None, 0), CallMode::Reliable));
    game.run(0.1);
    assert!(game.events.iter().any(|event| matches!(event, Event::Expelled { .. })));
}
