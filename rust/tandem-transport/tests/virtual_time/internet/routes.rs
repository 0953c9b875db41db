//! Which route each pair of routers gets.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Detail, DisconnectReason};
use tandem_relay::Config;
use tandem_transport::Qos;

use super::game::{Game, HOST};
use super::net::Nat::{KeepsPorts, RandomPorts};
use super::net::RELAY;

#[test]
fn routers_that_keep_their_ports_are_punched_and_the_relay_then_carries_nothing() {
    let mut game = Game::hosted(KeepsPorts, "");
    let home = game.home(KeepsPorts);
    let seconds = game.time(|game| _ = game.join(home));
    assert!(seconds < 1.0, "{seconds}");
    assert!(!game.is_relayed(1));
    assert!(game.exchange(1) < 0.05);

    game.run(6.0);
    game.net().log.clear();
    game.run(60.0);
    assert_eq!(game.metric("tandem_relay_allocations"), 0);
    let registrations = game.net().log.iter().filter(|it| it.to == RELAY).count();
    assert!((11..=13).contains(&registrations), "{registrations}");
}

#[test]
fn a_router_with_random_ports_on_either_side_is_relayed() {
    for (host, guest) in
        [(RandomPorts, KeepsPorts), (KeepsPorts, RandomPorts), (RandomPorts, RandomPorts)]
    {
        let mut game = Game::hosted(host, "");
        let home = game.home(guest);
        let seconds = game.time(|game| _ = game.join(home));
        assert!(seconds < 2.0, "{seconds}");
        assert!(game.is_relayed(1));
        assert!(game.exchange(1) < 0.1);
    }
}

#[test]
fn two_behind_one_router_without_a_hairpin_are_direct() {
    let mut game = Game::hosted(RandomPorts, "");
    let guest = game.join(0);
    assert!(!game.is_relayed(guest));
    assert!(game.exchange(guest) < 0.02);
}

#[test]
fn ipv6_is_direct_where_ipv4_would_be_relayed() {
    let mut game = Game::new();
    let homes = [game.home(RandomPorts), game.home(RandomPorts)];
    game.net().homes.iter_mut().for_each(|home| home.has_ipv6 = true);
    game.host(homes[0], "");
    game.run(1.0);
    let guest = game.join(homes[1]);
    assert!(!game.is_relayed(guest));
    assert!(game.exchange(guest) < 0.05);
}

#[test]
fn a_host_that_always_relays_shows_its_address_to_nobody() {
    let mut game = Game::new();
    let homes = [game.home(KeepsPorts), game.home(KeepsPorts)];
    game.adjust = |options| options.always_relay = true;
    game.host(homes[0], "");
    game.adjust = |_| {};
    game.run(1.0);
    let guest = game.join(homes[1]);
    game.run(30.0);
    assert!(game.is_relayed(guest));
    assert!(game.net().log.iter().all(|it| it.to == RELAY || it.from == RELAY));
}

#[test]
fn both_routes_are_found_over_a_slow_and_lossy_link() {
    for nat in [KeepsPorts, RandomPorts] {
        let mut game = Game::hosted(KeepsPorts, "");
        let mut net = game.net();
        (net.one_way, net.loss) = (Duration::from_millis(100), 0.05);
        drop(net);
        for _ in 0..4 {
            let home = game.home(nat);
            game.join(home);
        }
        game.run(3.0);
        for _ in 0..30 {
            game.run(1.0);
            assert!((1..=4).all(|guest| game.is_relayed(guest) == (nat == RandomPorts)));
        }
        (1..=4).for_each(|guest| _ = game.exchange(guest));
    }
}

#[test]
fn a_relayed_transfer_arrives_in_datagrams_that_fit_any_link() {
    let mut game = Game::playing(RandomPorts, RandomPorts);
    let map: Vec<u8> = (0..500_000).map(|index| (index % 251) as u8).collect();
    game.sides[1].endpoint.send(PeerId::SERVER, Qos::RELIABLE, &map).unwrap();
    game.sides[HOST].endpoint.send(PeerId(101), Qos::RELIABLE, &map[..5000]).unwrap();
    game.run_until(|game| !game.sides[HOST].packets().is_empty());
    assert!(game.sides[HOST].data() == [&map[..]] && game.sides[1].data() == [&map[..5000]]);
    assert_eq!(game.net().log.iter().map(|it| it.bytes.len()).max(), Some(1232));
}

#[test]
fn a_relayed_game_outlasts_its_ticket_its_permission_and_its_allocation() {
    let mut game = Game::playing(RandomPorts, RandomPorts);
    for _ in 0..700 {
        game.run(1.0);
        assert!(game.exchange(1) < 0.1);
        game.sides.iter_mut().for_each(|side| side.events.clear());
        game.net().log.clear();
    }
}

#[test]
fn allocations_and_the_room_are_given_back() {
    let mut game = Game::playing(RandomPorts, RandomPorts);
    assert_eq!(game.metric("tandem_relay_allocations"), 2);
    game.sides[1].endpoint.finish(game.now, &DisconnectReason::Quit.into());
    game.run(0.5);
    assert_eq!(game.sides[HOST].farewells()[0].reason, DisconnectReason::Quit);
    assert_eq!(game.metric("tandem_relay_allocations"), 1);
    game.run(12.0);
    assert_eq!(game.metric("tandem_relay_allocations"), 0);

    let guest = game.join(1);
    let id = game.sides[guest].id;
    game.sides[HOST].endpoint.send(id, Qos::RELIABLE, &[7; 40_000]).unwrap();
    game.sides[HOST].endpoint.finish(game.now, &DisconnectReason::ServerShutdown.into());
    game.run(3.0);
    assert_eq!(game.sides[guest].data(), [[7; 40_000]]);
    assert_eq!(game.sides[guest].farewells()[0].reason, DisconnectReason::ServerShutdown);
    assert_eq!(game.metric("tandem_relay_rooms"), 0);
}

#[test]
fn with_neither_route_the_guest_is_told_so() {
    let mut game = Game::hosted(RandomPorts, "");
    game.start_relay(Config { allocations: 0, ..Config::default() });
    game.run(6.0);
    let (home, code) = (game.home(RandomPorts), game.code());
    let seconds =
        game.time(|game| assert_eq!(game.attempt(home, &code, ""), Some(Detail::NoRoute)));
    assert!(seconds < 6.0, "{seconds}");
    game.join(0);
}
