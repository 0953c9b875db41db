//! Reliable packets arrive: before a close or a kick, in a burst, and across a lost connection.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Farewell};
use tandem_transport::*;

use crate::harness::*;

fn channel(channel: u8) -> Qos {
    Qos { channel, ..Qos::RELIABLE }
}

fn both() -> [Scenario; 2] {
    let (mut room, mut plain) = (Scenario::room(""), Scenario::plain());
    room.join("");
    plain.connect_plain();
    [room, plain]
}

/// The sizes of the packets that came before the end of the connection, which must be the last event.
fn sizes_before_the_end(side: &Side) -> Vec<usize> {
    assert!(matches!(side.events.back(), Some(Event::Disconnected(..))));
    let mut sizes: Vec<_> = side.data().iter().map(Vec::len).collect();
    sizes.sort_unstable();
    sizes
}

#[test]
fn last_messages_on_every_channel_arrive_before_a_close_or_a_kick() {
    let farewell = Farewell::new(DisconnectReason::Kicked, "Bye.");
    for ending in ["client closes", "server closes", "kick", "kick and close"] {
        for mut game in both() {
            game.clients[0].endpoint.simulate(lossy(150, 0.1));
            let is_up = ending == "client closes";
            let send = if is_up { Scenario::send_up } else { Scenario::send_down };
            for (number, size) in [(1, 200_000), (2, 20_000), (0, 1)] {
                send(&mut game, 0, channel(number), &vec![0; size]);
            }
            let (now, id) = (game.now, game.clients[0].id);
            if ending.starts_with("kick") {
                game.server.endpoint.disconnect(now, id, farewell.clone());
            }
            match ending {
                "client closes" => game.clients[0].endpoint.finish(now, &farewell),
                "kick" => {}
                _ => game.server.endpoint.finish(now, &farewell),
            }
            game.run(9.0);
            let [sender, receiver] = if is_up {
                [&game.clients[0], &game.server]
            } else {
                [&game.server, &game.clients[0]]
            };
            assert_eq!(sizes_before_the_end(receiver), [1, 20_000, 200_000], "{ending}");
            assert_eq!(sender.endpoint.is_closed(), ending != "kick");
            assert!(is_up || receiver.farewells() == [&farewell]);
        }
    }
}

#[test]
fn a_close_gives_up_at_its_timeout_and_is_done_at_once_with_nothing_to_deliver() {
    for mut game in both() {
        game.server.endpoint.flush_timeout = Duration::from_secs(2);
        game.clients[0].frozen = true;
        game.send_down(0, Qos::RELIABLE, b"unheard");
        game.server.endpoint.finish(game.now, &DisconnectReason::Quit.into());
        let seconds = game.run_until(|game| game.server.endpoint.is_closed());
        assert!((1.9..2.1).contains(&seconds), "{seconds}");
    }
    for mut game in both() {
        game.server.endpoint.finish(game.now, &DisconnectReason::Quit.into());
        assert!(game.server.endpoint.is_closed());
    }
}

#[test]
fn a_burst_past_every_limit_is_paced_by_its_sender_even_if_that_leaves() {
    let limits = Limits { packets_per_second: 1000, queued_bytes: 70_000, ..Limits::default() };
    let mut game = Scenario::room_with(&room_options(""), limits);
    game.join("");
    let size = |index: u16| if index % 2000 == 7 { 100_000 } else { 2 };
    let sent: Vec<_> =
        (0..8000_u16).map(|index| index.to_le_bytes().repeat(size(index) / 2)).collect();
    sent.iter().for_each(|packet| game.send_up(0, Qos::RELIABLE, packet));
    game.run(0.5);
    game.send_up(0, Qos::UNRELIABLE, b"input");
    game.run(0.1);
    assert!(game.server.data().contains(&b"input".to_vec()));
    game.server.events.retain(|it| !matches!(it, Event::Packet(it) if it.data == b"input"));
    game.clients[0].endpoint.finish(game.now, &DisconnectReason::Quit.into());
    game.run_until(|game| !game.server.farewells().is_empty());
    assert!(game.server.data() == sent);
    assert_eq!(game.server.farewells(), [&DisconnectReason::Quit.into()]);
}

#[test]
fn packets_and_the_departure_wait_for_an_owner_that_holds_much() {
    for mut game in both() {
        let hold = |game: &mut Scenario, packets| {
            game.server.endpoint.set_loads(|_| Some(Load { packets, bytes: 0 }));
            game.run(2.0);
            (game.server.packets().len(), game.server.farewells().len())
        };
        (0..3000).for_each(|_| game.send_up(0, Qos::RELIABLE, b"call"));
        game.clients[0].endpoint.finish(game.now, &DisconnectReason::Quit.into());
        let seen = [48, 2048, 0, 1, 0].map(|packets| hold(&mut game, packets));
        assert_eq!(seen, [(2000, 0), (2000, 0), (3000, 0), (3000, 0), (3000, 1)]);
    }
}

#[test]
fn a_departure_waits_for_two_minutes_at_most() {
    let [mut game, _] = both();
    game.server.endpoint.set_loads(|_| Some(Load { packets: 1, bytes: 0 }));
    game.clients[0].endpoint.finish(game.now, &DisconnectReason::Quit.into());
    game.run(119.0);
    assert!(game.run_until(|game| !game.server.farewells().is_empty()) > 0.9);
}

#[test]
fn a_client_is_busy_while_32_mib_wait() {
    let [mut game, _] = both();
    for _ in 0..33 {
        assert!(!game.clients[0].endpoint.is_busy());
        game.send_up(0, Qos::RELIABLE, &[0; (1 << 20) - 1000]);
    }
    assert!(game.clients[0].endpoint.is_busy());
    game.run_until(|game| game.server.packets().len() == 33);
    assert!(!game.clients[0].endpoint.is_busy());
}

fn resumable_room(limits: Limits) -> Scenario {
    let mut game = Scenario::room_with(&room_options(""), limits);
    game.server.endpoint.resumable = true;
    game.join("");
    game
}

/// Steps, and gives the client each transport that it wants, at a new address.
fn step_and_redial(game: &mut Scenario) {
    game.step();
    if game.clients[0].endpoint.wants_transport() {
        game.knock_from(&format!("10.0.2.{}", game.now.as_secs() % 250), "");
        let fresh = game.clients.pop().unwrap().endpoint;
        game.clients[0].endpoint.redial(fresh);
    }
}

#[test]
fn both_streams_survive_lost_connections_and_new_addresses() {
    let mut game = resumable_room(Limits { queued_bytes: 100_000, ..Limits::default() });
    let mut sent = Vec::new();
    for index in 0..7000_u32 {
        let is_dark = matches!(index, 300..1500 | 1590..3500 | 4000..5100);
        if index % 10 == 0 {
            let link =
                Simulation { seed: index.into(), ..lossy(80, if is_dark { 1.0 } else { 0.05 }) };
            game.server.endpoint.simulate(link);
        }
        if index < 5500 {
            let packet = index.to_le_bytes().repeat(if index % 400 == 290 { 20_000 } else { 1 });
            game.send_up(0, channel(index as u8 % 3), &packet);
            game.send_down(0, channel(index as u8 % 3), &packet);
            sent.push((index as u8 % 3, packet));
        }
        step_and_redial(&mut game);
    }
    sent.sort_by_key(|(channel, _)| *channel);
    for side in [&game.server, &game.clients[0]] {
        let mut packets = side.packets();
        packets.sort_by_key(|packet| packet.qos.channel);
        assert!(packets.iter().map(|it| &it.data).eq(sent.iter().map(|(_, data)| data)));
        assert_eq!((side.connected(), side.farewells().len()), (1, 0));
    }
    assert!(game.clients[0].events.contains(&Event::Suspended(PeerId::SERVER)));
    assert!(game.server.events.contains(&Event::Resumed(game.clients[0].id)));
}

#[test]
fn a_link_that_the_server_has_given_up_ends_on_both_sides() {
    let mut game = resumable_room(Limits { backlog_bytes: 100_000, ..Limits::default() });
    game.server.endpoint.simulate(lossy(0, 1.0));
    game.run(11.0);
    assert!(game.server.farewells().is_empty());
    game.send_down(0, Qos::RELIABLE, &[0; 100_001]);
    game.server.endpoint.simulate(Simulation::default());
    (0..200).for_each(|_| step_and_redial(&mut game));
    for side in [&game.server, &game.clients[0]] {
        assert_eq!(side.farewells()[0].reason, DisconnectReason::Timeout);
    }
}
