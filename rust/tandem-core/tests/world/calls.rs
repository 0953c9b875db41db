//! Where calls go, under whose name, and on which channel.

use tandem_core::calls::{NamedRule, Route, Target};
use tandem_core::client::Client;
use tandem_core::server::Config;
use tandem_core::wire::{Call, CallMode, Callee};
use tandem_core::{NetId, PeerId, limits};

use crate::link::Link;
use crate::scenario::Scenario;

fn call(object: Option<NetId>, name: impl ToString, bytes: usize) -> Call {
    Call {
        object,
        callee: Callee::Method,
        name: name.to_string(),
        arguments: vec![0; bytes],
        peer: 1,
    }
}

fn names(game: &Scenario, guest: PeerId) -> Vec<&str> {
    game.guests[&guest].calls.iter().map(|call| call.name.as_str()).collect()
}

#[test]
fn a_call_reaches_its_route_under_the_id_of_its_true_caller() {
    let mut game = Scenario::new(1, Config::default());
    let [caller, owner, other] = [(); 3].map(|()| game.join(Link::CLEAN));
    game.run(1.0);
    let named = |target| {
        NamedRule { target, owner_only: false, server_only: false }
            .route(caller, Some(owner))
            .unwrap()
    };
    let method = |target, relays| Route { caller, target, call_local: false, relays };
    for (route, on_server, clients) in [
        (named(Target::Server), true, vec![]),
        (named(Target::Owner), false, vec![owner]),
        (named(Target::All), true, vec![caller, owner, other]),
        (named(Target::Others), true, vec![owner, other]),
        (method(-owner.0, true), true, vec![other]),
        (method(0, false), true, vec![]),
        (method(other.0, false), false, vec![]),
    ] {
        assert_eq!(route.runs_on(PeerId::SERVER), on_server, "{route:?}");
        game.server.route(&mut call(None, "wave", 0), CallMode::Reliable, route, None);
        game.run(1.0);
        for peer in [caller, owner, other] {
            let callers: Vec<_> = game.guest(peer).calls.drain(..).map(|call| call.peer).collect();
            assert_eq!(callers, vec![caller.0; clients.contains(&peer).into()], "{route:?}");
        }
    }
}

#[test]
fn calls_from_before_the_hello_wait_for_it_within_a_bound() {
    let mut client = Client::default();
    let taken =
        (0..10_000).filter(|_| client.call(call(None, "early", 0), CallMode::Reliable)).count();
    assert_eq!((taken, client.outbox.iter().count()), (limits::QUEUED_MESSAGES, 0));
    client.greet(PeerId(2));
    assert_eq!(client.outbox.iter().count(), taken);
}

#[test]
fn a_large_call_on_a_channel_holds_up_only_that_channel() {
    let mut game = Scenario::new(1, Config::default());
    let (guest, thing) = (game.join(Link::CLEAN), game.spawn([0; 3], PeerId::SERVER, None));
    game.run(2.0);
    game.guest(guest).down.delay_reliable(120.0);
    game.server.call(guest, &call(Some(thing), "map", 1 << 20), CallMode::OnChannel(1));
    game.server.call(guest, &call(Some(thing), "done", 0), CallMode::OnChannel(1));
    game.server.call(guest, &call(Some(thing), "ping", 0), CallMode::Reliable);
    game.run(0.5);
    assert_eq!(names(&game, guest), ["ping"]);
    game.run(2.0);
    assert_eq!(names(&game, guest), ["ping", "map", "done"]);

    // A small one is an event again, and so comes before the despawn however late it is.
    game.guest(guest).down.delay_reliable(30.0);
    game.server.call(guest, &call(Some(thing), "last", 0), CallMode::OnChannel(1));
    game.despawn(thing);
    game.run(2.0);
    assert_eq!(names(&game, guest).last(), Some(&"last"));
}

#[test]
fn calls_on_a_channel_all_arrive_in_order_and_after_their_spawn() {
    for seed in 0..5 {
        let mut game = Scenario::new(seed, Config::default());
        let guest = game.join(Link::AWFUL);
        game.run(5.0);
        let mut sent = Vec::new();
        game.run_with(2.0, |game| {
            let (thing, bytes) = (
                game.spawn([0; 3], PeerId::SERVER, None),
                [0, 0, 0, 50_000][game.random.usize(..4)],
            );
            sent.push(sent.len().to_string());
            game.server.call(
                guest,
                &call(Some(thing), sent.len() - 1, bytes),
                CallMode::OnChannel(3),
            );
        });
        game.run(20.0);
        assert_eq!(names(&game, guest), sent);
    }
}
