//! Events run in the server's order, each at its moment of the drawn motion and with its state.

use tandem_core::calls::Route;
use tandem_core::server::{Config, Event, WriteDelivery};
use tandem_core::state::Layout;
use tandem_core::wire::value::{Leaf, write_leaf};
use tandem_core::wire::{Call, CallMode, Callee, Kind};
use tandem_core::{NetId, PeerId, Tick};

use crate::link::Link;
use crate::scenario::{PUBLIC, SECRET, Scenario, Seen, layout};

const LOSSY: Link = Link { rtt_ms: 120.0, jitter_ms: 30.0, loss: 0.2, duplication: 0.05 };

fn call(game: &mut Scenario, peer: PeerId, object: Option<NetId>, name: impl ToString) {
    let (name, arguments) = (name.to_string(), Vec::new());
    let call = Call { object, callee: Callee::Method, name, arguments, peer: 1 };
    game.server.call(peer, &call, CallMode::Reliable);
}

/// A guest that has one thing, and has seen nothing yet.
fn start(link: Link, snapshot_rate: f32) -> (Scenario, PeerId, NetId) {
    let mut game = Scenario::new(5, Config { snapshot_rate, ..Config::default() });
    let (guest, thing) = (game.join(link), game.spawn([0; 3], PeerId::SERVER, None));
    game.run(4.0);
    game.guest(guest).seen.clear();
    (game, guest, thing)
}

fn spawn_simulated(game: &mut Scenario, owner: PeerId) -> NetId {
    let kind = Kind { scene: "cart".into(), layout: Layout { owner_authority: true, ..layout() } };
    let usual = std::mem::replace(&mut game.kind, game.server.register_kind(kind).unwrap());
    let cart = game.spawn([0; 3], owner, None);
    game.kind = usual;
    game.run(2.0);
    game.guest(owner).seen.clear();
    cart
}

fn names(seen: &[Seen]) -> Vec<&str> {
    seen.iter().map(|seen| seen.what.as_str()).collect()
}

#[test]
fn a_call_finds_the_state_that_was_set_before_it_on_any_object() {
    for rate in [0.0, 20.0, 3.0] {
        let (mut game, guest, thing) = start(LOSSY, rate);
        let mut round = 0u8;
        game.run_with(3.0, |game| {
            round += 1;
            game.state(thing).values[PUBLIC] = vec![round];
            call(game, guest, None, round);
        });
        game.run(5.0);
        let seen = &game.guests[&guest].seen;
        assert_eq!(seen.len(), 180);
        for (seen, round) in seen.iter().zip(1u8..) {
            assert_eq!(seen.what, round.to_string());
            assert!(seen.states[&thing].values[PUBLIC] >= vec![round], "at {rate} a second");
        }
    }
}

#[test]
fn each_event_runs_in_the_frame_that_draws_its_tick() {
    for rate in [0.0, 20.0] {
        let (mut game, guest, thing) = start(Link { loss: 0.0, ..Link::TYPICAL }, rate);
        let (mut ticks, mut shell) = (Vec::<Tick>::new(), thing);
        for round in 0..20 {
            game.run_with(1.0 / 60.0, |game| {
                match round % 4 {
                    0 => shell = game.spawn([0; 3], PeerId::SERVER, None),
                    1 => call(game, guest, Some(shell), "call"),
                    2 => game.reparent(shell, Some(thing)),
                    _ => game.despawn(shell),
                }
                ticks.push(game.server.tick());
            });
            game.run(0.1);
        }
        game.run(1.0);
        let seen = &game.guests[&guest].seen;
        assert_eq!(names(seen), ["spawn", "call", "move", "despawn"].repeat(5));
        for (seen, tick) in seen.iter().zip(ticks) {
            assert!((0.0..2.0).contains(&(seen.view - f64::from(tick))), "{} at {rate}", seen.what);
        }
    }
}

#[test]
fn an_object_is_despawned_in_its_last_state() {
    for rate in [0.0, 20.0] {
        let (mut game, guest, shell) = start(LOSSY, rate);
        game.run_with(0.5, |game| game.state(shell).position[0] += 1000);
        game.state(shell).position[0] += 400;
        game.state(shell).values[PUBLIC] = vec![7];
        let last = game.state(shell).clone();
        game.despawn(shell);
        game.run(3.0);
        assert_eq!(game.guests[&guest].seen[0].states[&shell], last);
    }
}

#[test]
fn a_resent_event_does_not_stall_the_motion() {
    let (mut game, guest, thing) = start(Link::CLEAN, 0.0);
    game.guest(guest).down.delay_reliable(60.0);
    call(&mut game, guest, Some(thing), "late");
    game.run_with(0.5, |game| game.state(thing).position[0] += 100);
    assert!(game.guests[&guest].seen.is_empty());
    assert!(game.guests[&guest].copies[&thing].state.position[0] >= 2600);
    game.run(1.0);
    assert_eq!(names(&game.guests[&guest].seen), ["late"]);
}

#[test]
fn an_event_on_a_simulated_object_does_not_wait_and_keeps_its_place_in_the_order() {
    let (mut game, guest, thing) = start(Link::CLEAN, 5.0);
    let cart = spawn_simulated(&mut game, guest);
    game.run_with(1.0 / 60.0, |game| {
        game.state(thing).values[PUBLIC] = vec![3];
        call(game, guest, Some(thing), "before");
        call(game, guest, Some(cart), "own");
        call(game, guest, Some(thing), "after");
    });
    let tick = game.server.tick();
    game.run(1.0);
    let seen = &game.guests[&guest].seen;
    assert_eq!(names(seen), ["before", "own", "after"]);
    assert_eq!((seen[1].now, &seen[1].states[&thing].values[PUBLIC]), (tick, &vec![3]));
    assert!(seen[2].view >= f64::from(tick) && seen[2].now > tick + 5);
}

#[test]
fn a_value_that_names_an_object_comes_no_sooner_than_that() {
    let (mut game, guest, hunter) = start(LOSSY, 0.0);
    let (mut preys, mut checked) = (Vec::new(), 0);
    game.run_with(10.0, |game| {
        if game.server.tick().is_multiple_of(7) {
            let (prey, mut bytes) = (game.spawn([0; 3], PeerId::SERVER, None), Vec::new());
            write_leaf(&Leaf::Int(prey.to_number()), &mut bytes);
            game.state(hunter).values[PUBLIC].clone_from(&bytes);
            preys.push((prey, bytes));
        }
        let copies = &game.guests[&guest].copies;
        if let Some((prey, _)) =
            preys.iter().find(|it| it.1 == copies[&hunter].state.values[PUBLIC])
        {
            assert!(copies.contains_key(prey));
            checked += 1;
        }
    });
    assert!(checked > 500);
}

#[test]
fn a_held_packet_keeps_its_place_among_the_events() {
    let (mut game, guest, thing) = start(Link::CLEAN, 5.0);
    game.run_with(1.0 / 60.0, |game| call(game, guest, Some(thing), "first"));
    assert!(game.guests[&guest].client.has_waiting_events());
    game.guest(guest).client.hold_packet(vec![1]);
    call(&mut game, guest, Some(thing), "last");
    game.run(1.0);
    assert_eq!(names(&game.guests[&guest].seen), ["first", "packet", "last"]);
}

#[test]
fn a_write_overrules_the_reports_that_crossed_it_and_no_others() {
    let (mut game, guest, _) = start(Link { loss: 0.0, ..Link::TYPICAL }, 0.0);
    let cart = spawn_simulated(&mut game, guest);
    let report = |game: &mut Scenario, number: u8| {
        let values = [Some([number][..].into()), Some([number][..].into())];
        game.guest(guest).client.report(cart, &[number.into(); 3], &values, false);
        game.run(1.0);
        let Some(Event::Reported(_, mut state)) = game.events.pop() else { panic!("no report") };
        game.server.overrule(cart, &mut state);
        game.events.clear();
        (state.lanes.unwrap(), state.values)
    };
    game.server.write_value(cart, PUBLIC, &[40]);
    game.server.write_lanes(cart, 0, &[9, 9, 9], WriteDelivery::Sent);
    game.state(cart).values[PUBLIC] = vec![40];
    assert_eq!(report(&mut game, 1), (vec![9; 3], vec![(SECRET, vec![1])]));
    let write = &game.guests[&guest].writes[0];
    assert_eq!((&write.lanes, &write.values), (&vec![(0, vec![9; 3])], &vec![(0, vec![40])]));
    assert_eq!(report(&mut game, 2), (vec![2; 3], vec![(PUBLIC, vec![2]), (SECRET, vec![2])]));
}

#[test]
fn a_client_without_a_pawn_sees_from_its_last_one_and_at_first_nothing() {
    let mut game = Scenario::new(1, Config { relevance_radius: 10.0, ..Config::default() });
    let [near, far] = [2_000, 90_000].map(|x| game.spawn([x, 0, 0], PeerId::SERVER, None));
    let beacon = game.spawn([-90_000, 0, 0], PeerId::SERVER, None);
    game.server.set_always_relevant(beacon, true);
    let guest = game.join(Link::TYPICAL);
    game.run(2.0);
    game.assert_synced(guest, |id| id == beacon);
    let pawn = game.spawn([0; 3], guest, None);
    game.run(2.0);
    game.despawn(pawn);
    game.run(2.0);
    game.assert_synced(guest, |id| id != far);
    assert!(game.guests[&guest].copies.contains_key(&near));
}

#[test]
fn a_call_that_the_server_runs_too_finds_the_values_from_before_that_run() {
    let (mut game, guest, _) = start(Link { loss: 0.0, ..Link::TYPICAL }, 0.0);
    let thing = game.spawn([0; 3], guest, None);
    game.run(1.0);
    game.guest(guest).seen.clear();
    game.run_with(1.0 / 60.0, |game| {
        let (name, arguments) = ("hurt".to_string(), Vec::new());
        let call = Call { object: Some(thing), callee: Callee::Method, name, arguments, peer: 1 };
        for before in [9, 8] {
            let fresh = [(SECRET, [before][..].into())];
            game.server.route(
                &mut call.clone(),
                CallMode::Reliable,
                Route::BROADCAST,
                Some(&fresh),
            );
        }
        game.state(thing).values[SECRET] = vec![7];
    });
    game.run(1.0);
    let guest = &game.guests[&guest];
    let found: Vec<_> = guest.seen.iter().map(|it| it.states[&thing].values[SECRET][0]).collect();
    assert_eq!((found, &guest.copies[&thing].state.values[SECRET]), (vec![9, 8], &vec![7]));
}

#[test]
fn only_so_many_events_wait() {
    use tandem_core::limits::{WAITING_EVENT_BYTES, WAITING_EVENTS};
    for (count, size) in [(WAITING_EVENTS, 1), (32, WAITING_EVENT_BYTES / 32)] {
        let (mut game, guest, _) = start(Link::CLEAN, 0.0);
        let client = &mut game.guest(guest).client;
        (0..count).for_each(|_| client.hold_packet(vec![0; size]));
        assert!(!client.has_urgent_events());
        client.hold_packet(vec![0]);
        assert!(client.has_urgent_events());
    }
}
