//! A page that joins by a code, through a WebSocket to the relay.

use tandem_core::PeerId;
use tandem_core::session::{Detail, DisconnectReason, Farewell};
use tandem_relay::Config;
use tandem_transport::*;

use super::game::{Game, HOST};
use super::net::Nat;
use super::web::BROWSER;

const PAGE: usize = 1;
/// A tick of [`play`].
const TICK: f64 = 0.02;

fn playing() -> Game {
    let mut game = Game::hosted(Nat::RandomPorts, "sesame");
    game.sides[HOST].endpoint.resumable = true;
    let code = game.code();
    game.add(game.page(&code, "sesame"));
    assert_eq!(game.sides[PAGE].connected(), 1);
    play(&mut game, 1.0);
    game.run(1.0);
    game.sides.iter_mut().for_each(|side| side.events.clear());
    game
}

/// Each side that runs sends an unreliable packet a tick, and a reliable one every tenth, with the time.
fn play(game: &mut Game, seconds: f64) -> usize {
    let ticks = (seconds / TICK).round() as usize;
    for tick in 0..ticks {
        let time = game.now.as_secs_f64().to_le_bytes();
        for (side, to) in [(HOST, game.sides[PAGE].id), (PAGE, PeerId::SERVER)] {
            for qos in [Qos::UNRELIABLE, Qos::RELIABLE] {
                if !game.sides[side].frozen && (qos == Qos::UNRELIABLE || tick % 10 == 0) {
                    let _ = game.sides[side].endpoint.send(to, qos, &time);
                }
            }
        }
        game.run(TICK + 0.001);
    }
    ticks.div_ceil(10)
}

/// When those that a side has had were sent.
fn times(game: &Game, side: usize, mode: Mode) -> Vec<f64> {
    let packets = game.sides[side].packets().into_iter().filter(|it| it.qos.mode == mode);
    packets.map(|it| f64::from_le_bytes(it.data[..].try_into().unwrap())).collect()
}

/// Plays on for a second, in which the side must get all that was reliable, and fresh packets.
/// Returns how many unreliable ones came that were over half a second old.
#[track_caller]
fn catch_up(game: &mut Game, side: usize, reliable: usize) -> usize {
    let now = game.now.as_secs_f64();
    play(game, 1.0);
    assert!(times(game, side, Mode::Reliable).len() > reliable);
    let unreliable = times(game, side, Mode::Unreliable);
    assert!(unreliable.iter().filter(|&&sent| sent > now).count() > 40, "{unreliable:?}");
    assert!(game.sides[side].events.iter().all(|event| matches!(event, Event::Packet(_))));
    unreliable.iter().filter(|&&sent| sent < now - 0.5).count()
}

#[test]
fn a_page_joins_by_a_code_and_the_relay_reads_nothing() {
    let mut game = playing();
    assert!(game.is_relayed(PAGE));
    assert_eq!(game.remote(PAGE).socket().unwrap().to_string(), BROWSER);
    let large: Vec<_> = b"secret".iter().copied().cycle().take(1 << 20).collect();
    let id = game.sides[PAGE].id;
    game.sides[HOST].endpoint.send(id, Qos::RELIABLE, &large).unwrap();
    game.sides[PAGE].endpoint.send(PeerId::SERVER, Qos::RELIABLE, &large).unwrap();
    let seconds = game.run_until(|game| game.sides.iter().all(|side| !side.events.is_empty()));
    assert!(
        game.sides.iter().all(|side| side.data() == [&large[..]]) && seconds < 3.0,
        "{seconds}"
    );
    assert!(!game.web.seen.concat().windows(6).any(|part| part == b"secret"));

    let code = game.code();
    let intruder = game.add(game.page(&code, "barley"));
    assert_eq!(game.sides[intruder].rejection().unwrap().detail, Detail::WrongCodeOrPassword);
    game.sides[PAGE].endpoint.finish(game.now, &DisconnectReason::Quit.into());
    game.sides.truncate(2);
    assert!(game.run_until(|game| !game.sides[HOST].farewells().is_empty()) < 0.5);
    assert_eq!(
        ["browsers", "allocations"].map(|it| game.metric(&format!("tandem_relay_{it}"))),
        [0, 1]
    );
}

#[test]
fn a_page_finds_listed_rooms() {
    let mut game = Game::hosted(Nat::KeepsPorts, "");
    game.enet(HOST).list(Some((1, Advert::default())));
    let (tunnel, url) = game.tunnel();
    game.searches.push(RelaySearch::begin(tunnel, url, "game").unwrap());
    game.run_until(|game| game.searches[0].rooms().len() == 1);
    let code = game.searches[0].rooms()[0].code.to_string();
    let page = game.add(game.page(&code, ""));
    assert_eq!(game.sides[page].connected(), 1);
}

#[test]
fn nothing_piles_up_behind_a_stalled_stream() {
    for side in [HOST, PAGE] {
        let mut game = playing();
        game.web.is_stalled = true;
        let reliable = play(&mut game, 4.0);
        game.web.is_stalled = false;
        // Of 175. These were on their way before a receipt was overdue.
        let stale = catch_up(&mut game, side, reliable);
        assert!(stale <= 20, "{stale}");
    }
}

#[test]
fn a_hidden_page_keeps_its_place_and_is_in_step_within_a_second() {
    for seconds in [3.0, 15.0, 110.0] {
        let mut game = playing();
        game.sides[PAGE].frozen = true;
        let reliable = play(&mut game, seconds);
        game.sides[PAGE].frozen = false;
        assert_eq!(catch_up(&mut game, PAGE, reliable), 0);
        // Old acknowledgements have not stretched the wait for what is lost.
        game.net().loss = 0.2;
        assert!((0..20).all(|_| game.exchange(PAGE) < 2.0));
    }
}

#[test]
fn a_page_that_stays_hidden_is_suspended_and_resumes() {
    let mut game = playing();
    game.sides[PAGE].frozen = true;
    let reliable = play(&mut game, 119.0);
    assert_eq!(game.sides[HOST].events, []);
    play(&mut game, 2.0);
    assert_eq!(game.sides[HOST].events, [Event::Suspended(game.sides[PAGE].id)]);
    game.run(30.0);
    game.sides[PAGE].frozen = false;
    assert!(game.run_until(|game| game.sides[PAGE].endpoint.wants_transport()) < 0.2);
    let code = game.code();
    let fresh = game.page(&code, "sesame").endpoint;
    game.sides[PAGE].endpoint.redial(fresh);
    let seconds = game.run_until(|game| times(game, PAGE, Mode::Reliable).len() > reliable);
    assert!(seconds < 1.5, "{seconds}");
}

#[test]
fn a_hidden_page_learns_at_once_that_it_was_removed() {
    let mut game = playing();
    game.sides[PAGE].frozen = true;
    play(&mut game, 3.0);
    let (id, farewell) = (game.sides[PAGE].id, Farewell::from(DisconnectReason::Kicked));
    game.sides[HOST].endpoint.disconnect(game.now, id, farewell);
    game.run(40.0);
    game.sides[PAGE].frozen = false;
    assert!(game.run_until(|game| !game.sides[PAGE].events.is_empty()) < 0.2);
}

#[test]
fn a_browser_that_is_gone_gets_no_more_than_the_timeout() {
    let mut game = playing();
    (game.sides[PAGE].frozen, game.web.is_stalled) = (true, true);
    assert!(game.run_until(|game| !game.sides[HOST].events.is_empty()) < 10.5);
    let seconds = game.run_until(|game| game.metric("tandem_relay_browsers") == 0);
    assert!((19.0..22.0).contains(&seconds), "{seconds}");
}

#[test]
fn the_relay_closes_the_socket_of_a_page_that_never_runs() {
    let mut game = playing();
    game.sides.iter_mut().for_each(|side| side.frozen = true);
    game.run(595.0);
    assert_eq!(game.metric("tandem_relay_browsers"), 1);
    game.run(10.0);
    assert_eq!(game.metric("tandem_relay_browsers"), 0);
}

#[test]
fn a_game_outlives_its_websocket_and_its_relay() {
    let mut game = playing();
    game.web.cut(game.relay.as_mut().unwrap());
    assert!(game.exchange(PAGE) < 4.0);
    game.web.cut(game.relay.as_mut().unwrap());
    game.start_relay(Config::default());
    assert!(game.exchange(PAGE) < 8.0);
}

#[test]
fn the_relay_bounds_browsers_for_an_address_and_in_all() {
    let mut relay = tandem_relay::Relay::new(Config::default(), [0; 32]);
    let mut open = |address: u8| {
        let from = ([198, 51, 100, address], 1).into();
        (0..100).filter_map(|_| relay.open_stream(Default::default(), from)).count()
    };
    assert_eq!(open(0), 64);
    assert_eq!((1..100).map(open).sum::<usize>(), 4000 - 64);

    let mut game = Game::hosted(Nat::KeepsPorts, "");
    let code = game.code();
    game.start_relay(Config { browsers: 0, ..Config::default() });
    let page = game.add(game.page(&code, ""));
    let address = "ws://192.0.2.1:7781/".into();
    assert_eq!(game.sides[page].rejection().unwrap().detail, Detail::RelayUnreachable { address });
}
