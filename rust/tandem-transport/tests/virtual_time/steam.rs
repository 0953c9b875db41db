//! All that is above the calls into Steam. The tests of rooms run here a second time.

use std::time::Duration;

use tandem_core::session::RejectReason;
use tandem_transport::steam::{Lobby, LobbySearch, LobbyState, SteamSocket};
use tandem_transport::*;

use crate::harness::*;

const LOBBY: u64 = 1000;

fn room_with(options: &RoomOptions, limits: Limits) -> Scenario {
    Scenario::steam_room(options, limits)
}

#[allow(clippy::duplicate_mod, reason = "the same tests, over another transport")]
#[path = "any_room.rs"]
mod any_room;

fn room() -> Scenario {
    room_with(&room_options(""), Limits::default())
}

#[test]
fn a_client_is_known_by_its_account() {
    let mut game = room();
    let client = game.join("");
    assert_eq!(game.server.endpoint.remote(game.clients[client].id), Some(Remote::Steam(100)));
}

#[test]
fn friends_only_keeps_out_even_those_who_go_round_the_lobby() {
    let mut game = room();
    let cloud = game.steam.as_ref().unwrap().cloud.clone();
    cloud.lock().unwrap().lobbies.get_mut(&LOBBY).unwrap().friends_only = true;
    cloud.lock().unwrap().friends.push(100);
    let (friend, stranger) = (game.join(""), game.join(""));
    assert_eq!(game.clients[friend].connected(), 1);
    assert_eq!(game.clients[stranger].rejection().unwrap().reason, RejectReason::Unreachable);

    let outsider = game.sign_in(200);
    let mut host = SteamSocket(game.steam.as_ref().unwrap().lobbies[0].clone());
    host.receive(&mut |_, _| {});
    outsider.send(1, b"let me in");
    host.receive(&mut |from, _| panic!("{from:?} was heard"));
}

#[test]
fn a_search_shows_this_games_rooms_while_they_are_open() {
    let mut game = room();
    let advert = Advert { name: "Den\u{7}".into(), players: 1, ..Advert::default() };
    let lobbies = [2, 3, 4].map(|account| Lobby::create(game.sign_in(account), false, 4));
    game.step();
    lobbies[0].publish("game", Some(advert.clone()));
    lobbies[1].publish("chess", Some(advert.clone()));
    lobbies[2].publish("game", Some(advert));
    let steam = game.sign_in(9);
    steam.set_lobby_data(4000, "tandem_room", "n€t hex");

    let mut search = LobbySearch::new(steam.clone(), "game");
    let mut round = |seconds| {
        let now = Duration::from_secs(seconds);
        search.poll(now);
        steam.run_callbacks();
        (
            search.poll(now),
            search
                .lobbies()
                .iter()
                .map(|lobby| (lobby.id, lobby.advert.name.clone()))
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(round(0), (true, vec![(2000, "Den".into())]));
    assert_eq!(round(5), (false, vec![(2000, "Den".into())]));
    drop(lobbies);
    assert_eq!(round(10), (true, vec![]));
}

#[test]
fn a_lobby_can_fail_invite_and_be_given_up_half_way() {
    let mut game = room();
    let cloud = game.steam.as_ref().unwrap().cloud.clone();
    let steam = game.sign_in(2);
    assert!(game.steam.as_ref().unwrap().lobbies[0].invite_friends());
    drop(Lobby::join(steam.clone(), steam.take_invitation().unwrap()));
    assert_eq!(steam.lobby_members(LOBBY), [1, 2]);
    game.step();
    assert_eq!(steam.lobby_members(LOBBY), [1]);

    cloud.lock().unwrap().is_down = true;
    let lobby = Lobby::create(steam, false, 4);
    assert_eq!(lobby.state(), LobbyState::Pending);
    game.step();
    assert_eq!((lobby.state(), lobby.invite_friends()), (LobbyState::Failed, false));
}
