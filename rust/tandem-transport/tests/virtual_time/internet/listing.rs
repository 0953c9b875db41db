//! The relay's list of rooms.

use std::collections::BTreeSet;

use tandem_core::session::{Detail, DisconnectReason};
use tandem_transport::{Advert, RelaySearch};

use super::game::{Game, HOST, relay_url};
use super::net::Nat::KeepsPorts;

fn advert(name: &str) -> Advert {
    Advert { name: name.into(), players: 1, max_players: 4, ..Advert::default() }
}

fn search(game: &mut Game, game_id: &str) {
    let home = game.home(KeepsPorts);
    game.searches.push(RelaySearch::begin(game.socket(home).0, relay_url(), game_id).unwrap());
}

#[test]
fn a_listed_room_is_found_without_its_address_and_joined_without_its_secret() {
    let mut game = Game::hosted(KeepsPorts, "");
    search(&mut game, "game");
    search(&mut game, "another");
    game.run(3.0);
    assert_eq!(game.searches[0].rooms(), []);

    let local = Advert { ip: Some([10, 0, 0, 2].into()), port: 7777, ..advert("Den") };
    game.enet(HOST).list(Some((9, local)));
    game.run(3.0);
    let [room] = game.searches[0].rooms().to_vec().try_into().unwrap();
    assert_eq!((room.id, room.advert), (9, advert("Den")));
    assert_eq!(game.searches[1].rooms(), []);
    let short = room.code.to_string();
    assert_eq!(short, game.code()[..5]);
    assert_eq!(game.attempt(1, &short, ""), None);
    game.join(1);

    game.enet(HOST).list(None);
    assert!(game.run_until(|game| game.searches[0].rooms().is_empty()) < 3.0);
    assert_eq!(game.attempt(1, &short, ""), None, "a player of the list can still rejoin");
}

#[test]
fn a_listed_room_still_needs_its_password() {
    let mut game = Game::hosted(KeepsPorts, "sesame");
    game.enet(HOST).list(Some((0, advert("Den"))));
    let short = game.code()[..5].to_owned();
    assert_eq!(game.attempt(0, &short, "other"), Some(Detail::WrongPassword));
    assert_eq!(game.attempt(0, &short, "sesame"), None);
}

#[test]
fn a_list_empties_when_its_room_closes_or_the_relay_goes() {
    let mut game = Game::hosted(KeepsPorts, "");
    let second = game.host(0, "");
    game.enet(HOST).list(Some((1, advert("One"))));
    game.enet(second).list(Some((2, advert("Two"))));
    search(&mut game, "game");
    game.run_until(|game| game.searches[0].rooms().len() == 2);
    game.sides[second].endpoint.finish(game.now, &DisconnectReason::ServerShutdown.into());
    assert!(game.run_until(|game| game.searches[0].rooms().len() == 1) < 3.0);

    let relay = game.relay.take();
    assert!(game.run_until(|game| game.searches[0].rooms().is_empty()) < 5.1);
    assert!(matches!(game.searches[0].error(), Some(Detail::RelayUnreachable { .. })));
    game.relay = relay;
    game.run_until(|game| game.searches[0].rooms().len() == 1);
    assert_eq!(game.searches[0].error(), None);
}

#[test]
fn a_search_reads_every_page_up_to_its_limit() {
    let mut game = Game::new();
    search(&mut game, "game");
    for (rooms, expected) in [(100, 100), (300, 256)] {
        while game.sides.len() < rooms {
            let home = game.home(KeepsPorts);
            for _ in 0..20 {
                let host = game.host(home, "");
                game.enet(host).list(Some((host as u64, advert("A room with a name"))));
            }
        }
        game.run(6.0);
        let ids: BTreeSet<_> = game.searches[0].rooms().iter().map(|room| room.id).collect();
        assert_eq!(ids.len(), expected);
    }
}
