//! Peers made with `create_server` and `create_client`.

use std::sync::mpsc;
use std::time::Duration;

use tandem_core::session::{DisconnectReason, Farewell, RejectReason};
use tandem_core::wire::MARKED_PREFIX;
use tandem_transport::*;

use crate::harness::*;

#[test]
fn every_packet_keeps_its_channel_mode_and_place_in_line() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    let mut sent = Vec::new();
    for channel in [0, 1, 253] {
        for mode in [Mode::Reliable, Mode::Unreliable, Mode::UnreliableOrdered] {
            for data in
                [vec![], vec![channel; 9], [&MARKED_PREFIX[..], b"x"].concat(), vec![1; 3000]]
            {
                let qos = Qos { channel, mode };
                game.send_up(client, qos, &data);
                sent.push(Packet { from: game.clients[client].id, qos, data });
            }
        }
    }
    game.run(0.1);
    assert_eq!(game.server.packets(), sent.iter().collect::<Vec<_>>());
}

#[test]
fn two_hundred_calls_share_a_few_datagrams() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    (0..200).for_each(|call| game.send_down(client, Qos::RELIABLE, &[call; 24]));
    assert_eq!(game.flush_server().len(), 4);
}

#[test]
fn a_marked_packet_costs_less_than_its_prefix() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    game.send_down(client, Qos::UNRELIABLE, &[&MARKED_PREFIX[..], &[0; 1150]].concat());
    // ENet's headers are 10 bytes, and the frame's is 1.
    assert_eq!(game.flush_server(), [1150 + 11]);
}

#[test]
fn reliable_packets_survive_loss_and_reordering() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    game.clients[client].endpoint.simulate(lossy(150, 0.1));
    let sent: Vec<Vec<u8>> =
        (0..500_usize).map(|index| vec![index as u8; index * 37 % 4000]).collect();
    for packet in &sent {
        game.send_down(client, Qos::RELIABLE, packet);
        game.step();
    }
    game.run_until(|game| game.clients[client].packets().len() >= sent.len());
    assert!(game.clients[client].data() == sent);
}

#[test]
fn a_jittery_ping_costs_no_unreliable_packet() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    for index in 0..3000_u64 {
        if index % 300 == 0 {
            game.server.endpoint.simulate(lossy(index % 600, 0.0));
        }
        game.send_down(client, Qos::UNRELIABLE, &[1]);
        game.send_down(client, Qos::RELIABLE, &[2]);
        game.step();
    }
    game.run(2.0);
    let unreliable = game.clients[client].data().iter().filter(|data| data[0] == 1).count();
    // ENet's window for unsequenced packets can drop one that is overtaken at its edge.
    assert!(unreliable >= 2990, "{unreliable}");
}

#[test]
fn the_simulator_drops_its_share_and_repeats_with_its_seed() {
    let arrivals = || {
        let mut game = Scenario::plain();
        let client = game.connect_plain();
        game.server.endpoint.simulate(Simulation { loss: 0.2, seed: 3, ..Simulation::default() });
        for index in 0..1000_u16 {
            game.send_down(client, Qos::UNRELIABLE, &index.to_le_bytes());
            game.step();
        }
        game.clients[client].data()
    };
    let first = arrivals();
    assert!((750..850).contains(&first.len()), "{}", first.len());
    assert_eq!(first, arrivals());
}

#[test]
fn the_simulator_loses_in_bursts_of_the_given_length() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    game.server.endpoint.simulate(Simulation { loss_burst: 8.0, ..lossy(0, 0.1) });
    for index in 0..20_000_u16 {
        game.send_down(client, Qos::UNRELIABLE, &index.to_le_bytes());
        game.flush_server();
    }
    game.run(0.1);
    let data = game.clients[client].data();
    let numbers: Vec<_> = data.iter().map(|data| u16::from_le_bytes([data[0], data[1]])).collect();
    let gaps = numbers.windows(2).filter(|pair| pair[1] != pair[0] + 1).count();
    let lost = 20_000 - numbers.len();
    assert!((1600..2400).contains(&lost) && (7..=9).contains(&(lost / gaps)), "{lost} in {gaps}");
}

#[test]
fn the_simulator_keeps_its_rate_and_loses_what_its_queue_cannot_hold() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    let link = Simulation { rate: 100_000, queue_bytes: 50_000, ..Simulation::default() };
    game.server.endpoint.simulate(link);
    (0..100).for_each(|_| game.send_down(client, Qos::UNRELIABLE, &[0; 989]));
    game.run(0.26);
    assert!((24..=26).contains(&game.clients[client].packets().len()));
    game.run(1.0);
    assert!((49..=50).contains(&game.clients[client].packets().len()));
}

#[test]
fn last_words_and_the_reason_arrive_before_a_close() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    game.server.endpoint.simulate(lossy(200, 0.0));
    game.send_down(client, Qos::RELIABLE, b"bye");
    let farewell = Farewell::new(DisconnectReason::ServerShutdown, "Back soon.");
    game.server.endpoint.close(game.now, &farewell);
    game.run(0.1);
    assert_eq!(game.clients[client].data(), [b"bye"]);
    assert_eq!(game.clients[client].farewells(), [&farewell]);
}

#[test]
fn a_silent_client_times_out() {
    let mut game = Scenario::plain();
    let client = game.connect_plain();
    game.clients[client].frozen = true;
    game.run_until(|game| !game.server.farewells().is_empty());
    assert_eq!(game.server.farewells()[0].reason, DisconnectReason::Timeout);
}

#[test]
fn a_client_has_the_channels_that_it_asked_for() {
    let mut game = Scenario::plain();
    let client = game.dial_plain(lookup(), PlainOptions { channels: 2, ..PlainOptions::default() });
    game.settle(client);
    let mut send = |channel| {
        game.server.endpoint.send(
            game.clients[client].id,
            Qos { channel, mode: Mode::Reliable },
            b"x",
        )
    };
    assert_eq!([send(2), send(3)], [Ok(()), Err(SendError::NoSuchChannel(2))]);
}

#[test]
fn a_slow_lookup_blocks_nothing_and_each_family_gets_its_turn() {
    let mut game = Scenario::plain();
    let (answer, answered) = mpsc::channel();
    let slow = Lookup::with("slow".into(), move || answered.recv().unwrap());
    let client = game.dial_plain(slow, PlainOptions::default());
    game.run(1.0);
    assert!(game.clients[client].events.is_empty());

    answer
        .send(vec![address("10.0.0.9:7777"), address("[fd00::9]:7777"), address(SERVER)])
        .unwrap();
    while game.network.take_recording().is_empty() {
        // The clock stands still until the lookup's thread has delivered.
        game.clients[client].endpoint.poll(game.now);
    }
    game.settle(client);
    assert_eq!((game.clients[client].connected(), game.server.connected()), (1, 1));
}

#[test]
fn an_unknown_name_and_a_silent_server_are_unreachable() {
    let mut game = Scenario::plain();
    game.server.frozen = true;
    let unknown =
        game.dial_plain(Lookup::with("nowhere".into(), Vec::new), PlainOptions::default());
    while game.clients[unknown].events.is_empty() {
        let Side { endpoint, events, .. } = &mut game.clients[unknown];
        endpoint.poll(Duration::ZERO);
        endpoint.take_events(events);
    }
    let silent = game.connect_plain();
    for (client, detail) in [
        (unknown, "The address nowhere could not be found."),
        (silent, "No answer from 10.0.0.1:7777."),
    ] {
        let rejection = game.clients[client].rejection().unwrap();
        assert_eq!(
            (rejection.reason, &*rejection.detail.to_string()),
            (RejectReason::Unreachable, detail)
        );
        assert_eq!(game.clients[client].events.len(), 1);
    }
}
