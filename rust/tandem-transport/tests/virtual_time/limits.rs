//! The limits of docs/limits.md that a script cannot reach, or not in good time.

use std::collections::{HashSet, VecDeque};

use tandem_transport::*;

use crate::harness::*;

/// Where a handshake message has its number.
const NUMBER: usize = 8;
const WELCOME: u8 = 6;

/// How many clients the server has finished a key exchange with, by the end of each period.
fn welcomed<const N: usize>(addresses: usize, each: usize, periods: [f64; N]) -> [usize; N] {
    let mut game = Scenario::room("");
    game.admits = false;
    game.network.take_recording();
    for client in 0..addresses * each {
        game.knock_from(&format!("10.0.1.{}", client % addresses), "");
    }
    let mut clients = HashSet::new();
    periods.map(|seconds| {
        game.run(seconds);
        let recording = game.network.take_recording().into_iter();
        let welcomes = recording
            .filter(|(.., bytes)| bytes.starts_with(b"\x7fTandem") && bytes[NUMBER] == WELCOME);
        clients.extend(welcomes.map(|(_, to, _)| to));
        clients.len()
    })
}

#[test]
fn unfinished_handshakes_and_key_exchanges_are_rationed() {
    assert_eq!(welcomed(1, 70, [3.0]), [64]);
    let [in_a_second, in_all] = welcomed(22, 50, [1.0, 3.8]);
    assert!((200..=432).contains(&in_a_second), "{in_a_second}");
    assert_eq!(in_all, 1024);
}

#[test]
fn answers_to_strangers_are_rationed() {
    let mut game = Scenario::room("");
    game.network.take_recording();
    let client = game.join("");
    game.clients[client].frozen = true;
    let (_, server, knock) = game.network.take_recording().swap_remove(0);
    let stranger = Remote::Ip(address("10.0.0.66:1"));
    let mut answers_in_a_second = |knocks_a_step| {
        for _ in 0..100 {
            (0..knocks_a_step).for_each(|_| game.network.deliver(stranger, server, &knock));
            game.step();
        }
        game.network.take_recording().iter().filter(|(_, to, _)| *to == stranger).count()
    };
    assert_eq!(answers_in_a_second(40), 4000);
    assert!((4000..=4500).contains(&answers_in_a_second(200)));
}

#[test]
fn packets_wait_for_a_stalled_game_up_to_a_size() {
    for (qos, size, sent, kept) in
        [(Qos::UNRELIABLE, 1000, 10_000, 7800..=8400), (Qos::RELIABLE, 1 << 20, 270, 256..=257)]
    {
        let mut game = Scenario::plain();
        let client = game.connect_plain();
        // From here on it is polled as by the keep-alive thread, which takes no events.
        game.server.frozen = true;
        let (packet, steps_a_packet) = (vec![0; size], size / 30_000 + 1);
        for _ in 0..sent {
            if game.clients[client].farewells().is_empty() {
                game.send_up(client, qos, &packet);
            }
            for _ in 0..steps_a_packet {
                game.step();
                game.server.endpoint.poll(game.now);
            }
            game.network.take_recording();
        }
        let mut events = VecDeque::new();
        game.server.endpoint.take_events(&mut events);
        assert!(kept.contains(&events.len()), "{}", events.len());
    }
}

#[test]
fn the_simulator_holds_only_so_many_datagrams() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    game.clients[client]
        .endpoint
        .simulate(Simulation { jitter: Default::default(), ..lossy(4000, 0.0) });
    for _ in 0..100 {
        (0..170).for_each(|_| game.send_up(client, Qos::UNRELIABLE, &[0; 1000]));
        game.step();
    }
    game.run(2.5);
    let arrived = game.server.packets().len();
    assert!((16_300..=16_384).contains(&arrived), "{arrived}");
}

#[test]
fn one_poll_unpacks_only_so_many_packets() {
    for (count, farewells) in [(1 << 20, 0), ((1 << 20) + 1, 1)] {
        let mut game = Scenario::plain();
        let client = game.connect_plain();
        (0..count).for_each(|_| game.send_up(client, Qos::UNRELIABLE, &[]));
        game.run(0.1);
        assert_eq!(game.server.farewells().len(), farewells);
    }
}
