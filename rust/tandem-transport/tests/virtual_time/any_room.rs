//! The handshake, admission and limits of a room, over the transport of the parent module.

use tandem_core::PeerId;
use tandem_core::session::{Detail, DisconnectReason, Farewell, RejectReason, Rejection};
use tandem_core::wire::MARKED_PREFIX;
use tandem_transport::*;

use super::{DATAGRAM_BYTES, SNAPSHOT_BYTES, room_with};
use crate::harness::*;

fn room(password: &str) -> Scenario {
    room_with(&room_options(password), Limits::default())
}

#[test]
fn a_client_joins_over_a_bad_link() {
    for password in ["", "sesame"] {
        let mut game = room(password);
        game.server.endpoint.simulate(lossy(200, 0.2));
        let client = game.join(password);
        game.send_up(client, Qos::RELIABLE, b"hello");
        game.run_until(|game| game.server.data() == [b"hello"]);
    }
}

#[test]
fn nobody_is_a_peer_before_the_verdict() {
    let mut game = room("");
    game.admits = false;
    let (turned_away, let_in) = (game.knock(""), game.knock(""));
    game.run(30.0);
    assert!(
        game.server.events.is_empty() && game.clients.iter().all(|side| side.events.is_empty())
    );

    let rejection = Rejection::new(RejectReason::Banned, "Not you.");
    game.waiting.sort_by_key(|applicant| applicant.peer);
    game.server.endpoint.reject(game.now, &game.waiting[0], rejection.clone());
    assert!(game.server.endpoint.admit(&game.waiting[1]));
    assert!(!game.server.endpoint.admit(&game.waiting[0]));
    game.run(20.0);
    assert_eq!(game.clients[turned_away].events, [Event::Failed(rejection)]);
    assert_eq!(game.clients[let_in].events, [Event::Connected(PeerId::SERVER)]);
    assert_eq!(game.server.events, [Event::Connected(game.clients[let_in].id)]);
}

#[test]
fn a_reliable_packet_that_overtakes_the_verdict_arrives() {
    let mut game = room("");
    game.admits = false;
    let client = game.knock("");
    game.run(3.0);
    game.server.endpoint.simulate(lossy(0, 1.0));
    assert!(game.server.endpoint.admit(&game.waiting[0]));
    game.flush_server();
    game.server.endpoint.simulate(Simulation::default());
    game.send_down(client, Qos { channel: 1, ..Qos::RELIABLE }, b"welcome");
    game.run(5.0);
    assert_eq!(game.clients[client].events[0], Event::Connected(PeerId::SERVER));
    assert_eq!(game.clients[client].connected(), 1);
    assert_eq!(game.clients[client].data(), [b"welcome"]);
}

#[test]
fn a_verdict_that_never_comes_is_a_failure() {
    let mut game = room("");
    game.admits = false;
    let client = game.knock("");
    game.run(125.0);
    let expected = Rejection::new(RejectReason::Unreachable, Detail::NoVerdict);
    assert_eq!(game.clients[client].events, [Event::Failed(expected)]);
}

#[test]
fn a_host_that_is_busy_for_longer_than_any_timeout_still_lets_a_client_in() {
    let mut game = room("");
    game.admits = false;
    let client = game.knock("");
    game.run(30.0);
    game.admits = true;
    game.settle(client);
    assert_eq!(game.clients[client].connected(), 1);
}

#[test]
fn the_passwords_must_be_equal() {
    for (host, guest) in [("sesame", "barley"), ("sesame", ""), ("", "sesame")] {
        let mut game = room(host);
        let client = game.join(guest);
        assert_eq!(game.clients[client].rejection().unwrap().reason, RejectReason::WrongPassword);
        assert!(game.server.events.is_empty());
    }
}

#[test]
fn a_full_snapshot_fits_one_datagram() {
    let mut game = room("");
    let client = game.join("");
    game.send_down(
        client,
        Qos::UNRELIABLE,
        &[&MARKED_PREFIX[..], &[0; SNAPSHOT_BYTES + 1]].concat(),
    );
    let sizes = game.flush_server();
    assert!(
        matches!(sizes[..], [size] if size > SNAPSHOT_BYTES && size <= DATAGRAM_BYTES),
        "{sizes:?}"
    );
    game.send_down(client, Qos::RELIABLE, &[0; 9000]);
    assert_eq!(game.flush_server().into_iter().max(), Some(DATAGRAM_BYTES));
}

#[test]
fn ping_and_loss_follow_the_simulator() {
    let mut game = room("");
    let client = game.join("");
    game.clients[client].endpoint.simulate(lossy(150, 0.1));
    for _ in 0..300 {
        game.send_down(client, Qos::UNRELIABLE, b"tick");
        game.step();
    }
    let quality = game.clients[client].endpoint.quality(PeerId::SERVER).unwrap();
    assert!((140..200).contains(&quality.round_trip.as_millis()), "{quality:?}");
    assert!((0.05..0.15).contains(&quality.loss), "{quality:?}");
}

#[test]
fn both_sides_time_out_after_ten_seconds() {
    let mut game = room("");
    let client = game.join("");
    game.server.endpoint.simulate(lossy(0, 1.0));
    let seconds = game.run_until(|game| !game.server.farewells().is_empty());
    game.run(1.0);
    assert!((9.5..10.5).contains(&seconds), "{seconds}");
    for side in [&game.server, &game.clients[client]] {
        assert_eq!(side.farewells(), [&DisconnectReason::Timeout.into()]);
    }
}

#[test]
fn a_kick_and_its_reason_survive_loss() {
    let mut game = room("");
    let client = game.join("");
    game.server.endpoint.simulate(lossy(100, 0.3));
    let farewell = Farewell::new(DisconnectReason::Kicked, "Be nice.");
    game.server.endpoint.disconnect(game.now, game.clients[client].id, farewell.clone());
    game.run(20.0);
    assert_eq!(game.clients[client].farewells(), [&farewell]);
    assert_eq!(game.server.farewells(), [&farewell]);
}

#[test]
fn past_the_rate_unreliable_drops_and_reliable_waits() {
    let limits = Limits { packets_per_second: 100, queued_bytes: 65 * 300, ..Limits::default() };
    let mut game = room_with(&room_options(""), limits);
    let client = game.join("");
    (0..400).for_each(|_| game.send_up(client, Qos::RELIABLE, &[1]));
    (0..400).for_each(|_| game.send_up(client, Qos::UNRELIABLE, &[2]));
    let count =
        |game: &Scenario, byte| game.server.data().iter().filter(|it| it[0] == byte).count();
    game.run(1.0);
    assert!((290..=300).contains(&count(&game, 1)));
    game.run(1.1);
    assert_eq!([count(&game, 1), count(&game, 2)], [400, 200]);
}

#[test]
fn a_client_that_cannot_keep_up_is_dropped() {
    let mut game =
        room_with(&room_options(""), Limits { backlog_bytes: 1 << 20, ..Limits::default() });
    let client = game.join("");
    game.server.endpoint.simulate(lossy(400, 0.0));
    while game.server.endpoint.send(game.clients[client].id, Qos::RELIABLE, &[0; 20_000]).is_ok() {
        assert!(game.now.as_secs() < 5);
        game.step();
    }
    assert!(game.server.farewells()[0].detail.to_string().contains("could not keep up"));
}
