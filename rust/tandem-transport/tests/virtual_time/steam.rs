//! The rules above Steam's backend. The tests of rooms run here a second time.

use std::sync::MutexGuard;
use std::time::Duration;

use tandem_core::limits::NARROW_PACKET_BYTES;
use tandem_core::session::{Detail, RejectReason, Rejection};
use tandem_transport::steam::{self, Lobby, LobbySearch, LobbyState, Setting};
use tandem_transport::*;

use crate::fake_steam::Cloud;
use crate::harness::*;

const HOST: u64 = 1;
/// The first client.
const GUEST: u64 = 100;
const LOBBY: u64 = 1000;
const SNAPSHOT_BYTES: usize = NARROW_PACKET_BYTES;
const DATAGRAM_BYTES: usize = 1130;

fn room_with(options: &RoomOptions, limits: Limits) -> Scenario {
    Scenario::steam_room(options, limits)
}

#[allow(clippy::duplicate_mod, reason = "the same tests, over another transport")]
#[path = "any_room.rs"]
mod any_room;

fn room() -> Scenario {
    room_with(&room_options(""), Limits::default())
}

fn cloud(game: &Scenario) -> MutexGuard<'_, Cloud> {
    game.steam.as_ref().unwrap().cloud.lock().unwrap()
}

/// The server's is the first.
fn lobby(game: &Scenario, index: usize) -> Lobby {
    game.steam.as_ref().unwrap().lobbies[index].clone()
}

fn members(game: &Scenario, lobby: u64) -> Vec<u64> {
    cloud(game).lobbies.get(&lobby).map(|lobby| lobby.members.clone()).unwrap_or_default()
}

fn lose_servers(game: &mut Scenario, accounts: &[u64], seconds: f64) {
    for &account in accounts {
        cloud(game).account(account).is_offline = true;
        cloud(game).remove(account, LOBBY);
    }
    game.run(seconds);
    accounts.iter().for_each(|&account| cloud(game).account(account).is_offline = false);
}

#[track_caller]
fn assert_still_plays(game: &mut Scenario, client: usize) {
    let heard = (game.server.data().len(), game.clients[client].data().len());
    game.send_up(client, Qos::UNRELIABLE, b"up");
    game.send_down(client, Qos::UNRELIABLE, b"down");
    game.run(0.1);
    assert_eq!(game.server.data()[heard.0..], [b"up"]);
    assert_eq!(game.clients[client].data()[heard.1..], [b"down"]);
    assert!(game.server.farewells().is_empty());
}

fn failure(lobby: &Lobby) -> Option<(RejectReason, Detail)> {
    let LobbyState::Failed(Rejection { reason, detail }) = lobby.state() else { return None };
    Some((reason, detail))
}

fn advert(name: &str, players: u32) -> Option<Advert> {
    Some(Advert { name: name.into(), players, max_players: 4, ..Advert::default() })
}

fn names(search: &LobbySearch) -> Vec<String> {
    search.lobbies().into_iter().map(|lobby| lobby.advert.name).collect()
}

#[test]
fn a_client_is_known_by_its_account() {
    let mut game = room();
    let client = game.join("");
    let remote = game.server.endpoint.remote(game.clients[client].id);
    assert!(matches!(remote, Some(Remote::Steam(GUEST, _))), "{remote:?}");
}

#[test]
fn a_match_outlives_anyones_loss_of_steams_servers() {
    for lost in [HOST, GUEST] {
        let mut game = room();
        let client = game.join("");
        lose_servers(&mut game, &[lost], 40.0);
        assert_still_plays(&mut game, client);
        game.run(1.0);
        assert_eq!(members(&game, LOBBY), [HOST, GUEST]);
        assert_eq!(lobby(&game, 0).state(), LobbyState::Open(LOBBY));
        let late = game.join("");
        assert_still_plays(&mut game, late);
    }
}

#[test]
fn a_newcomer_calls_the_host_and_not_whoever_owns_the_lobby() {
    let mut game = room();
    game.join("");
    cloud(&game).account(HOST).is_offline = true;
    cloud(&game).remove(HOST, LOBBY);
    let late = game.knock("");
    game.run(1.0);
    assert_eq!(members(&game, LOBBY), [GUEST, GUEST + 1]);
    cloud(&game).account(HOST).is_offline = false;
    game.settle(late);
    assert_still_plays(&mut game, late);
}

#[test]
fn the_players_follow_a_host_that_cannot_have_its_lobby_back() {
    let everyone_is_lost = |game: &mut Scenario| lose_servers(game, &[HOST, GUEST], 5.0);
    let host_is_no_friend = |game: &mut Scenario| {
        cloud(game).lobbies.get_mut(&LOBBY).unwrap().kind.friends_only = true;
        lose_servers(game, &[HOST], 5.0);
    };
    let owner_keeps_it = |game: &mut Scenario| {
        cloud(game).lobbies.get_mut(&LOBBY).unwrap().members.insert(0, 77);
    };
    for mishap in [everyone_is_lost, host_is_no_friend, owner_keeps_it] {
        let mut game = room();
        let client = game.join("");
        lobby(&game, 0).publish("game", advert("Den", 2));
        mishap(&mut game);
        game.run(15.0);
        assert_eq!(members(&game, LOBBY + 1), [HOST, GUEST]);
        assert!(members(&game, LOBBY).iter().all(|&member| member == 77));
        assert_eq!([0, 1].map(|at| lobby(&game, at).state()), [1001, 1001].map(LobbyState::Open));
        assert_eq!(cloud(&game).lobbies[&1001].data["tandem_space"], "1");
        assert_still_plays(&mut game, client);
    }
}

#[test]
fn attempts_to_get_back_grow_rarer_and_do_not_stop() {
    let mut game = room();
    let client = game.join("");
    cloud(&game).is_broken = true;
    lose_servers(&mut game, &[GUEST], 1.0);
    game.run(200.0);
    assert_eq!(cloud(&game).account(GUEST).requests, 1 + 9);
    cloud(&game).is_broken = false;
    game.run_until(|game| members(game, LOBBY) == [HOST, GUEST]);
    assert_still_plays(&mut game, client);
}

#[test]
fn only_members_and_recent_guests_are_heard() {
    let mut game = room();
    game.server.frozen = true;
    let mut host = lobby(&game, 0).listen();
    game.server.endpoint.close(game.now, &tandem_core::session::DisconnectReason::Quit.into());
    let guest = game.sign_in(GUEST).join(LOBBY, LOBBY_OPTIONS.timeout);
    game.run(1.0);
    let (mut socket, _) = guest.dial();
    drop(guest);
    let mut is_heard = || {
        let mut is_heard = false;
        socket.send(Remote::Steam(HOST, 0), b"let me in");
        host.receive(&mut |_, _| is_heard = true);
        is_heard
    };
    assert!(is_heard());
    game.run(LOBBY_OPTIONS.memory.as_secs_f64() - 1.0);
    assert_eq!(members(&game, LOBBY), [HOST]);
    assert!(is_heard());
    game.run(LOBBY_OPTIONS.memory.as_secs_f64() + 1.0);
    assert!(!is_heard());
}

#[test]
fn each_refusal_of_steams_has_its_own_reason() {
    use RejectReason::*;
    let code = "8".to_owned();
    for (response, reason, detail) in [
        (2, Unreachable, Detail::SteamLobbyGone),
        (3, Refused, Detail::SteamFriendsOnly),
        (4, ServerFull, Detail::RoomFull),
        (6, Banned, Detail::Banned),
        (7, Refused, Detail::SteamAccountLimited),
        (8, Unreachable, Detail::SteamJoinFailed { code }),
        (10, Refused, Detail::SteamBlocked),
        (15, Refused, Detail::SteamTooManyJoins),
    ] {
        let mut game = room();
        let lobby = game.sign_in(2).join(5, LOBBY_OPTIONS.timeout);
        game.step();
        cloud(&game).account(2).events = vec![steam::Event::Entered { lobby: 5, response }];
        game.step();
        assert_eq!(failure(&lobby), Some((reason, detail)));
    }
}

#[test]
fn a_lobby_whose_host_has_left_is_closed_to_newcomers() {
    let mut game = room();
    game.join("");
    game.steam.as_mut().unwrap().lobbies.remove(0);
    let late = game.sign_in(2).join(LOBBY, LOBBY_OPTIONS.timeout);
    game.run(1.0);
    assert_eq!(failure(&late), Some((RejectReason::Unreachable, Detail::SteamLobbyGone)));
    assert_eq!(members(&game, LOBBY), [GUEST]);
}

#[test]
fn creating_a_lobby_fails_with_the_cause_and_a_late_one_is_left() {
    let mut game = room();
    let steam = game.sign_in(2);
    let mut fails_with = |change: fn(&mut Cloud, bool), detail, seconds: f64| {
        change(&mut cloud(&game), true);
        let lobby = steam.host(false, 4, LOBBY_OPTIONS);
        let took = game.run_until(|_| failure(&lobby).is_some());
        assert!((took - seconds).abs() < 0.3, "{took}");
        assert_eq!(failure(&lobby), Some((RejectReason::Unreachable, detail)));
        assert!(!steam.invite_friends(&lobby));
        change(&mut cloud(&game), false);
        game.step();
        assert_eq!(cloud(&game).lobbies.len(), 1);
    };
    fails_with(|cloud, is| cloud.is_broken = is, Detail::SteamLobbyFailed, 0.0);
    fails_with(|cloud, is| cloud.account(2).is_offline = is, Detail::SteamOffline, 0.0);
    fails_with(|cloud, is| cloud.account(2).is_slow = is, Detail::SteamNoAnswer, 15.0);
}

#[test]
fn a_stall_of_the_game_is_not_steams_delay() {
    let mut game = room();
    cloud(&game).account(2).is_slow = true;
    let lobby = game.sign_in(2).host(false, 4, LOBBY_OPTIONS);
    game.step();
    game.now += Duration::from_secs(50);
    game.step();
    cloud(&game).account(2).is_slow = false;
    game.step();
    assert_eq!(lobby.state(), LobbyState::Open(1001));
}

#[test]
fn join_leave_join_stays_in_the_lobby_whenever_steam_answers() {
    for answers_first in [false, true] {
        let mut game = room();
        let steam = game.sign_in(2);
        cloud(&game).account(2).is_slow = !answers_first;
        let first = steam.join(LOBBY, LOBBY_OPTIONS.timeout);
        game.run(1.0);
        drop(first);
        let second = steam.join(LOBBY, LOBBY_OPTIONS.timeout);
        game.run(1.0);
        cloud(&game).account(2).is_slow = false;
        game.run(1.0);
        assert_eq!((second.state(), members(&game, LOBBY)), (LobbyState::Open(LOBBY), vec![1, 2]));
        assert_eq!(cloud(&game).account(2).requests, 1);
        drop(second);
        game.step();
        assert_eq!(members(&game, LOBBY), [HOST]);
    }
}

#[test]
fn host_leave_host_ends_with_one_lobby_of_the_second_kind() {
    let mut game = room();
    let steam = game.sign_in(2);
    cloud(&game).account(2).is_slow = true;
    let first = steam.host(false, 4, LOBBY_OPTIONS);
    game.step();
    drop(first);
    let second = steam.host(true, 2, LOBBY_OPTIONS);
    game.step();
    cloud(&game).account(2).is_slow = false;
    game.run(1.0);
    assert_eq!(second.state(), LobbyState::Open(1001));
    assert_eq!(cloud(&game).lobbies.len(), 2);
    assert_eq!(
        cloud(&game).lobbies[&1001].kind,
        steam::LobbyKind { friends_only: true, capacity: 10 }
    );
}

#[test]
fn two_connections_of_one_account_get_their_own_datagrams() {
    let mut game = room();
    let old = game.join("");
    let (socket, host) = lobby(&game, 1).dial();
    let new = game.knock_over(socket, host, "");
    assert!(game.run_until(|game| game.clients[new].connected() == 1) < 0.5);
    assert_still_plays(&mut game, old);
    assert_still_plays(&mut game, new);
}

#[test]
fn a_large_transfer_fills_datagrams_that_steam_does_not_split() {
    let mut game = room();
    let client = game.join("");
    assert_eq!(
        cloud(&game).account(HOST).settings,
        [(Setting::SendRateMax, 2 << 20), (Setting::SendRateMin, 2 << 20)]
    );
    let map: Vec<_> = (0..1_000_000).map(|at| (at % 251) as u8).collect();
    game.network.take_recording();
    game.send_down(client, Qos::RELIABLE, &map);
    game.run_until(|game| !game.clients[client].data().is_empty());
    assert!(game.clients[client].data() == [map]);
    let sizes: Vec<_> = game.network.take_recording().iter().map(|(.., it)| it.len()).collect();
    assert!(sizes.iter().all(|&size| size <= DATAGRAM_BYTES));
    // ENet would cut a packet that is too large in two, which doubles their number.
    assert!(sizes.len() < 1200, "{}", sizes.len());
}

#[test]
fn what_steam_has_no_space_for_waits_up_to_a_number() {
    let mut game = room();
    let client = game.join("");
    cloud(&game).account(HOST).refusal = Some(25);
    for number in 0..300_u16 {
        game.send_down(client, Qos::UNRELIABLE, &number.to_le_bytes());
        game.flush_server();
    }
    cloud(&game).account(HOST).refusal = None;
    game.flush_server();
    game.run(0.1);
    let newest: Vec<_> = (300 - 256..300_u16).map(u16::to_le_bytes).collect();
    assert_eq!(game.clients[client].data(), newest);
}

#[test]
fn refused_sends_end_a_join_with_the_cause_but_not_a_match() {
    let mut game = room();
    let client = game.join("");
    [GUEST, GUEST + 1].iter().for_each(|&it| cloud(&game).account(it).refusal = Some(3));
    game.knock("");
    game.run(4.0);
    let refused = Detail::SteamSendRefused { code: "3".into() };
    assert_eq!(failure(&lobby(&game, 2)), Some((RejectReason::Unreachable, refused)));
    cloud(&game).account(GUEST).refusal = None;
    assert_eq!(lobby(&game, 1).state(), LobbyState::Open(LOBBY));
    assert_still_plays(&mut game, client);
}

#[test]
fn a_search_shows_this_games_rooms_that_have_space() {
    let mut game = room();
    let mut open = |account, game_id, advert| {
        let lobby = game.sign_in(account).host(false, 4, LOBBY_OPTIONS);
        lobby.publish(game_id, advert);
        lobby
    };
    let mut rooms: Vec<_> = (10..70).map(|it| open(it, "game", advert("Full", 4))).collect();
    rooms.push(open(70, "chess", advert("Chess", 1)));
    rooms.push(open(71, "game", None));
    rooms.push(open(72, "game", advert("Den\u{7}", 1)));
    game.run(1.0);
    let search = game.sign_in(9).search("game");
    game.run(1.0);
    assert_eq!((search.take_changed(), names(&search)), (true, vec!["Den".into()]));
    game.run(5.0);
    assert!(!search.take_changed());
    rooms[0].publish("game", advert("Attic", 3));
    game.run(5.0);
    assert_eq!(names(&search), ["Attic", "Den"]);
    drop(rooms);
    game.run(5.0);
    assert_eq!((search.take_changed(), names(&search)), (true, vec![]));
}

#[test]
fn a_search_keeps_its_list_through_failures_and_the_games_own_lists() {
    let mut game = room();
    lobby(&game, 0).publish("game", advert("Den", 1));
    game.run(1.0);
    let search = game.sign_in(9).search("game");
    game.run(1.0);
    assert!(search.take_changed());
    cloud(&game).is_broken = true;
    game.run(12.0);
    cloud(&game).is_broken = false;
    cloud(&game).account(9).is_slow = true;
    game.run(70.0);
    cloud(&game).account(9).events = vec![steam::Event::Listed(Some(vec![5]))];
    cloud(&game).account(9).is_slow = false;
    game.step();
    assert_eq!((search.take_changed(), names(&search)), (false, vec!["Den".into()]));
    lobby(&game, 0).publish("game", advert("Attic", 1));
    game.run(6.0);
    assert_eq!(names(&search), ["Attic"]);
}

#[test]
fn an_invitation_waits_for_a_while_and_one_that_started_the_game_for_good() {
    let mut game = room();
    cloud(&game).friends = vec![2, 3];
    let friends = [2, 3].map(|account| game.sign_in(account));
    let started = game.sign_in_with(4, &["game", "--fullscreen", "+connect_lobby", "1000"]);
    let host = game.steam.as_ref().unwrap().accounts[0].clone();
    assert!(host.invite_friends(&lobby(&game, 0)));
    game.run(119.0);
    assert_eq!([friends[0].take_invitation(), friends[0].take_invitation()], [Some(LOBBY), None]);
    game.run(2.0);
    assert_eq!([friends[1].take_invitation(), started.take_invitation()], [None, Some(LOBBY)]);
    for arguments in [&["+connect_lobby"][..], &["+connect_lobby", "0"], &["+connect_lobby", "x"]] {
        assert!(!game.sign_in_with(5, arguments).has_invitation());
    }
}

#[test]
fn an_invitation_that_the_game_has_followed_by_itself_is_not_told_again() {
    let mut game = room();
    let steam = game.sign_in_with(2, &["+connect_lobby", "1000"]);
    let _lobby = steam.join(LOBBY, LOBBY_OPTIONS.timeout);
    cloud(&game).account(2).events.push(steam::Event::Invited(LOBBY));
    game.step();
    assert!(!steam.has_invitation());
}
