//! What happens to a running game when routers and the relay change under it.

use tandem_core::session::Detail;
use tandem_relay::Config;
use tandem_transport::Event;

use super::game::{Game, HOST};
use super::net::Nat::{KeepsPorts, RandomPorts};

#[test]
fn a_game_goes_on_when_a_router_forgets_or_changes_its_mappings() {
    type Change = fn(&mut super::net::Home);
    let changes: [Change; 3] =
        [|_| {}, |home| home.shift += 1000, |home| home.public = [203, 0, 113, 9].into()];
    for nat in [KeepsPorts, RandomPorts] {
        for home in [0, 1] {
            for change in changes {
                let mut game = Game::playing(nat, nat);
                game.run(10.0);
                let remote = game.remote(1);
                change(&mut game.net().homes[home]);
                game.net().homes[home].forget_mappings();
                let seconds = game.exchange(1);
                assert!(seconds < 4.5, "{nat:?} {home}: {seconds}");
                game.run(15.0);
                assert_eq!((game.is_relayed(1), game.remote(1)), (nat == RandomPorts, remote));
                assert!(game.exchange(1) < 0.1);
                game.join(1);
            }
        }
    }
}

#[test]
fn a_direct_game_moves_to_the_relay_and_back() {
    let mut game = Game::playing(KeepsPorts, KeepsPorts);
    // Long enough for the guest's mapping to the relay, its cookie and its ticket to lapse.
    game.run(700.0);
    game.net().blocks_direct = true;
    assert!(game.exchange(1) < 4.5);
    assert!(game.is_relayed(1));
    game.run(30.0);
    game.net().blocks_direct = false;
    assert!(game.run_until(|game| !game.is_relayed(1)) < 11.0);
    game.run(20.0);
    assert_eq!(game.metric("tandem_relay_allocations"), 0);
    assert!(game.exchange(1) < 0.05);
}

#[test]
fn a_direct_game_outlives_the_relay_and_the_code_returns_with_it() {
    let mut game = Game::playing(KeepsPorts, KeepsPorts);
    let code = game.code();
    game.relay = None;
    game.run(25.0);
    assert_eq!(game.code(), code);
    game.net().homes[1].is_offline = true;
    game.run(5.0);
    game.net().homes[1].is_offline = false;
    game.run(60.0);
    assert!(game.exchange(1) < 0.05);
    let address = "192.0.2.1:7780".into();
    assert_eq!(game.standing(HOST), Some(Err(Detail::RelayUnreachable { address })));

    game.start_relay(Config::default());
    assert!(game.run_until(|game| game.standing(HOST) == Some(Ok(code.clone()))) < 1.5);
    game.join(1);
}

#[test]
fn a_relayed_game_goes_on_through_a_restart_of_the_relay() {
    let mut game = Game::playing(RandomPorts, RandomPorts);
    let code = game.code();
    game.relay = None;
    game.run(3.0);
    game.start_relay(Config::default());
    let seconds = game.exchange(1);
    assert!(seconds < 3.5, "{seconds}");
    assert_eq!(game.code(), code);
}

#[test]
fn an_idle_host_is_back_within_seconds_of_a_restart() {
    let mut game = Game::hosted(KeepsPorts, "");
    let code = game.code();
    game.start_relay(Config::default());
    assert!(game.run_until(|game| game.metric("tandem_relay_rooms") == 1) < 5.5);
    assert_eq!(game.attempt(0, &code, ""), None);
}

#[test]
fn a_link_that_timed_out_resumes_on_either_route() {
    for nat in [KeepsPorts, RandomPorts] {
        let mut game = Game::hosted(nat, "");
        game.sides[HOST].endpoint.resumable = true;
        let home = game.home(nat);
        let guest = game.join(home);
        game.net().homes[home].is_offline = true;
        game.run_until(|game| game.sides[guest].endpoint.wants_transport());

        let (home, code) = (game.home(nat), game.code());
        let fresh = game.caller(home, &code, "").endpoint;
        game.sides[guest].endpoint.redial(fresh);
        assert!(game.exchange(guest) < 2.5);
        assert!(game.sides[HOST].events.contains(&Event::Resumed(game.sides[guest].id)));
        assert_eq!(game.is_relayed(guest), nat == RandomPorts);
    }
}
