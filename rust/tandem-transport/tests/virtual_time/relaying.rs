//! One client's traffic through the server never gets another one dropped.

use std::time::Duration;

use tandem_core::session::DisconnectReason;
use tandem_transport::*;

use crate::harness::*;

const SENDER: usize = 0;
const RECEIVER: usize = 1;

fn room() -> Scenario {
    let limits = Limits { backlog_bytes: 2 << 20, ..Limits::default() };
    let mut game = Scenario::room_with(&room_options(""), limits);
    game.server.endpoint.resumable = true;
    game.join("");
    game.join("");
    let (latency, rate, queue_bytes) = (Duration::from_millis(60), 256 << 10, 64 << 10);
    let narrow = Simulation { latency, rate, queue_bytes, ..Simulation::default() };
    game.clients[RECEIVER].endpoint.simulate(narrow);
    game
}

/// As `SceneMultiplayer` asks its server to pass a packet on to everybody.
fn for_the_relay(number: u8, size: usize) -> Vec<u8> {
    [&[7, 3, 0, 0, 0, 0][..], &vec![number; size]].concat()
}

/// Steps, and does what Godot's relay does.
fn relay(game: &mut Scenario, seconds: u32) {
    for _ in 0..seconds * 100 {
        game.step();
        game.network.take_recording();
        let (endpoint, to) = (&mut game.server.endpoint, game.clients[RECEIVER].id);
        game.server.events.retain(|event| {
            let Event::Packet(Packet { from, qos, data }) = event else { return true };
            _ = endpoint.send_for(Some(*from), to, *qos, data);
            false
        });
    }
}

#[test]
fn a_sender_is_slowed_to_what_the_receiver_takes() {
    let mut game = room();
    let sent: Vec<_> = (0..120).map(|number| for_the_relay(number, 100_000)).collect();
    sent.iter().for_each(|packet| game.send_up(SENDER, Qos::RELIABLE, packet));
    relay(&mut game, 8);
    let busy = game.clients[SENDER].endpoint.traffic().sent;
    assert!(busy < 11_000_000, "the server took {busy} bytes");
    relay(&mut game, 52);
    assert!(game.server.farewells().is_empty());
    assert!(game.clients[RECEIVER].data() == sent);
}

#[test]
fn unreliable_packets_do_not_pile_up_behind_a_transfer() {
    let mut game = room();
    let reliable = Qos { channel: 1, ..Qos::RELIABLE };
    game.send_up(SENDER, reliable, &for_the_relay(0, 5_000_000));
    for _ in 0..30 {
        let ordered = Qos { mode: Mode::UnreliableOrdered, ..reliable };
        (0..1000).for_each(|_| game.send_up(SENDER, ordered, &for_the_relay(1, 1000)));
        relay(&mut game, 1);
    }
    assert!(game.server.farewells().is_empty());
}

#[test]
fn a_receiver_that_takes_nothing_holds_a_sender_up_for_a_minute() {
    let mut game = room();
    game.clients[RECEIVER].frozen = true;
    (0..80).for_each(|_| game.send_up(SENDER, Qos::RELIABLE, &for_the_relay(0, 100_000)));
    relay(&mut game, 59);
    assert!(game.server.farewells().is_empty());
    relay(&mut game, 15);
    let gone = Event::Disconnected(game.clients[RECEIVER].id, game.server.farewells()[0].clone());
    assert!(game.server.events.contains(&gone));
    assert_eq!(game.server.farewells().len(), 1);
    assert_eq!(game.server.farewells()[0].reason, DisconnectReason::Timeout);
}
