//! Rooms on UDP.

use tandem_core::session::{DisconnectReason, Farewell};
use tandem_transport::*;

use crate::harness::*;

const SNAPSHOT_BYTES: usize = tandem_core::limits::PACKET_BYTES;
const DATAGRAM_BYTES: usize = 1232;

fn room_with(options: &RoomOptions, limits: Limits) -> Scenario {
    Scenario::room_with(options, limits)
}

#[path = "any_room.rs"]
mod any_room;

#[test]
fn guesses_are_limited_for_each_address() {
    let mut game = Scenario::room("sesame");
    for _ in 0..5 {
        game.join("barley");
    }
    let (blocked, elsewhere) = (game.knock("sesame"), game.knock_from("10.0.0.3", "sesame"));
    game.run(3.0);
    assert!(
        game.clients[blocked]
            .rejection()
            .unwrap()
            .detail
            .to_string()
            .starts_with("Too many wrong passwords")
    );
    assert_eq!(game.clients[elsewhere].connected(), 1);
    let later = game.join("sesame");
    assert_eq!(game.clients[later].connected(), 1);
}

#[test]
fn a_crowd_from_one_address_gets_in_within_five_seconds() {
    let mut game = Scenario::room("sesame");
    (0..256).for_each(|_| _ = game.knock("sesame"));
    let seconds = game.run_until(|game| game.clients.iter().all(|side| side.connected() == 1));
    assert!(seconds < 5.0, "{seconds}");
}

#[test]
fn a_stock_client_gets_in_only_where_allowed_and_loses_no_early_packet() {
    let mut closed = Scenario::room("");
    let client = closed.connect_plain();
    assert!(closed.clients[client].rejection().is_some() && closed.server.events.is_empty());

    let mut game = Scenario::room_with(
        &RoomOptions { allow_stock: true, ..room_options("") },
        Limits::default(),
    );
    game.admits = false;
    let client = game.connect_plain();
    game.send_up(client, Qos::RELIABLE, b"early");
    game.run(0.5);
    assert_eq!((game.waiting[0].application.as_ref(), game.server.events.len()), (None, 0));
    game.admits = true;
    game.run(0.5);
    assert_eq!(
        game.server.packets(),
        [&Packet { from: game.clients[client].id, qos: Qos::RELIABLE, data: b"early".into() }]
    );
}

#[test]
fn a_client_that_ignores_the_pacing_is_dropped() {
    let limits = Limits { packets_per_second: 100, queued_bytes: 65 * 300, ..Limits::default() };
    for (count, farewells) in [(500, 0), (501, 1)] {
        let mut game = room_with(&RoomOptions { allow_stock: true, ..room_options("") }, limits);
        let stock = game.connect_plain();
        (0..count).for_each(|_| game.send_up(stock, Qos::RELIABLE, &[1]));
        game.run(1.0);
        let is_violation = |it: &&&Farewell| it.reason == DisconnectReason::ProtocolViolation;
        assert_eq!(game.server.farewells().iter().filter(is_violation).count(), farewells);
    }
}

#[test]
fn a_plain_server_says_that_it_is_no_room() {
    let mut game = Scenario::plain();
    let client = game.join("");
    assert!(
        game.clients[client]
            .rejection()
            .unwrap()
            .detail
            .to_string()
            .contains("does not host a room")
    );
}

#[test]
fn held_acknowledgements_share_a_datagram_with_the_answer() {
    let mut game = Scenario::room("");
    let options = room_options("");
    game.server.endpoint.close(game.now, &DisconnectReason::Quit.into());
    let enet = Enet::room_server(game.network.bind(address(SERVER)), 4, &options).unwrap();
    game.server.endpoint =
        Endpoint::room_server(vec![Box::new(enet.holding_acks())], Limits::default());
    let client = game.join("");
    game.send_up(client, Qos::RELIABLE, b"question");
    game.clients[client].endpoint.flush(game.now);
    game.flush_server();
    let sent = game.server.endpoint.traffic().sent;
    game.server.endpoint.poll(game.now);
    assert_eq!(game.server.endpoint.traffic().sent, sent);
    game.send_down(client, Qos::RELIABLE, b"answer");
    assert_eq!(game.flush_server().len(), 1);
    game.run(0.1);
    assert_eq!(game.server.data(), [b"question"]);
    assert_eq!(game.clients[client].data(), [b"answer"]);
}
