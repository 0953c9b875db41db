//! Transfers and blackouts, on links with delay, loss and a bottleneck.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_transport::*;

use crate::harness::*;

const SIDE: Qos = Qos { channel: 1, ..Qos::RELIABLE };

fn steady(latency_ms: u64) -> Simulation {
    Simulation { latency: Duration::from_millis(latency_ms), ..Simulation::default() }
}

/// A room and a hand-made server, each with one client behind `link`.
fn both(link: Simulation) -> [Scenario; 2] {
    let (mut room, mut plain) = (Scenario::room(""), Scenario::plain());
    room.join("");
    plain.connect_plain();
    [room, plain].map(|mut game| {
        game.clients[0].endpoint.simulate(link);
        game.run(3.0);
        game
    })
}

fn noise(size: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(size as u64);
    std::iter::repeat_with(|| random.u8(..)).take(size).collect()
}

fn time_a_call(game: &mut Scenario) -> f64 {
    let calls = |game: &Scenario| {
        game.clients[0].packets().iter().filter(|packet| packet.qos == Qos::RELIABLE).count()
    };
    let before = calls(game);
    game.send_down(0, Qos::RELIABLE, b"call");
    game.run_until(|game| calls(game) > before)
}

/// Sends 5 MB in pieces. Returns the seconds that it took, and the most that it delayed a call.
fn transfer(game: &mut Scenario, piece: usize) -> (f64, f64) {
    let (idle, level, start) = (time_a_call(game), noise(5_000_000), game.now);
    level.chunks(piece).for_each(|piece| game.send_down(0, SIDE, piece));
    let mut worst = 0.0_f64;
    let mut arrived = Vec::<u8>::new();
    while arrived.len() < level.len() {
        assert!(game.now - start < Duration::from_secs(90));
        worst = worst.max(time_a_call(game) - idle);
        let pieces = game.clients[0].packets().into_iter().filter(|packet| packet.qos == SIDE);
        pieces.for_each(|packet| arrived.extend(&packet.data));
        game.clients[0].events.clear();
    }
    assert!(arrived == level);
    ((game.now - start).as_secs_f64(), worst)
}

#[test]
fn a_transfer_is_quick_and_holds_up_no_other_channel() {
    for piece in [5_000_000, 16_000, 1000] {
        for mut game in both(steady(100)) {
            let (seconds, delay) = transfer(&mut game, piece);
            assert!(seconds < 2.5 && delay < 0.02, "{piece}: {seconds} s, {delay} s");
        }
    }
}

#[test]
fn the_steps_of_windows_timer_stall_nothing() {
    for (link, most) in [(steady(0), 1.5), (steady(100), 3.0), (lossy(100, 0.02), 6.0)] {
        for mut game in both(link) {
            game.now = Duration::from_secs(game.now.as_secs() + 1);
            game.grain = Duration::from_micros(15_625);
            let (seconds, _) = transfer(&mut game, 5_000_000);
            assert!(seconds < most, "{link:?}: {seconds} s");
        }
    }
}

#[test]
fn a_transfer_fills_a_slow_link_but_not_its_queue() {
    for (rate, queue_bytes) in [(256 << 10, 512 << 10), (1 << 20, 4 << 20), (1 << 20, 64 << 10)] {
        for piece in [5_000_000, 1000] {
            let [mut game, _] = both(Simulation { rate, queue_bytes, ..steady(100) });
            let (seconds, delay) = transfer(&mut game, piece);
            let used = 5e6 / seconds / f64::from(rate);
            assert!(used > 0.8 && delay < 0.101, "{rate}, {piece}: {used} used, {delay} s");
        }
    }
}

#[test]
fn loss_and_jitter_do_not_make_a_transfer_crawl() {
    for (link, most) in [
        (lossy(100, 0.02), 5.0),
        (Simulation { loss_burst: 10.0, ..lossy(100, 0.05) }, 8.0),
        (lossy(100, 0.2), 30.0),
    ] {
        let [mut game, _] = both(link);
        let (seconds, _) = transfer(&mut game, 5_000_000);
        assert!(seconds < most, "{link:?}: {seconds} s");
    }
}

#[test]
fn each_channel_keeps_its_order_among_large_and_small_messages_both_ways() {
    for mut game in both(lossy(80, 0.1)) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sent = Vec::new();
        for _ in 0..400 {
            let size = if random.u8(..20) == 0 { 90_000 } else { 300 };
            let (channel, data) = (random.u8(..3), noise(random.usize(..size)));
            let qos = Qos { channel, ..Qos::RELIABLE };
            game.send_down(0, qos, &data);
            game.send_up(0, qos, &data);
            sent.push((channel, data));
            game.run(0.03);
        }
        game.run_until(|game| game.server.packets().len() + game.clients[0].packets().len() == 800);
        sent.sort_by_key(|(channel, _)| *channel);
        for side in [&game.server, &game.clients[0]] {
            let mut packets = side.packets();
            packets.sort_by_key(|packet| packet.qos.channel);
            assert!(packets.iter().map(|it| &it.data).eq(sent.iter().map(|(_, data)| data)));
        }
    }
}

#[test]
fn calls_resume_within_a_second_of_a_blackout() {
    for (tenths, size) in (5..90).step_by(7).flat_map(|tenths| [(tenths, 10), (tenths, 200)]) {
        let [room, plain] = both(steady(60));
        // ENet's own rule ends a hand-made connection after five seconds.
        for mut game in [room].into_iter().chain((tenths < 45).then_some(plain)) {
            game.clients[0].endpoint.simulate(Simulation { loss: 1.0, ..steady(60) });
            for _ in 0..tenths * 10 {
                game.send_down(0, Qos::RELIABLE, &vec![1; size]);
                game.send_up(0, SIDE, &vec![2; size]);
                game.step();
            }
            game.clients[0].endpoint.simulate(steady(60));
            let seconds = game.run_until(|game| {
                game.server.packets().len() + game.clients[0].packets().len() == tenths * 20
            });
            assert!(seconds < 1.0, "{seconds} s after {tenths} tenths of {size} bytes");
        }
    }
}

#[test]
fn a_transfer_goes_on_after_a_blackout_at_any_point() {
    for steps in (0..120).step_by(3) {
        let [mut game, _] = both(steady(100));
        game.send_down(0, SIDE, &[7; 1_000_000]);
        (0..steps).for_each(|_| game.step());
        game.clients[0].endpoint.simulate(Simulation { loss: 1.0, ..steady(100) });
        game.run(7.0);
        game.clients[0].endpoint.simulate(steady(100));
        let seconds = game.run_until(|game| !game.clients[0].packets().is_empty());
        assert!(seconds < 3.0, "{seconds} s after {steps} steps");
    }
}

/// Hand-made peers have no checksum, so all of this reaches QUIC.
#[test]
fn damaged_datagrams_of_a_transfer_cause_no_panic() {
    let mut ended = 0;
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut game = Scenario::plain();
        game.connect_plain();
        game.send_up(0, SIDE, &[1; 60_000]);
        game.send_down(0, SIDE, &[2; 60_000]);
        for turn in 0..40 {
            game.now += STEP;
            let side = if turn % 2 == 0 { &mut game.server } else { &mut game.clients[0] };
            game.network.take_recording();
            side.endpoint.poll(game.now);
            side.endpoint.take_events(&mut side.events);
            let datagrams = game.network.take_recording();
            if let Some(&(_, Remote::Ip(to), _)) = datagrams.first() {
                // Empties the receiver's inbox, which stays when the new socket is forgotten.
                std::mem::forget(game.network.bind(to));
            }
            for (from, to, mut datagram) in datagrams {
                if datagram.len() > 13 && random.u8(..6) == 0 {
                    let at = random.usize(11..datagram.len().min(90));
                    datagram[at] = random.u8(..);
                }
                game.network.deliver(from, to, &datagram);
            }
        }
        ended += game.server.farewells().len();
    }
    assert!(ended > 0, "no damage was noticed");
}

#[test]
fn a_peer_that_never_sends_the_detour_that_it_announced_is_dropped_at_64_mib() {
    let mut game = Scenario::plain();
    let socket = game.network.bind(address("10.0.0.2:9"));
    let mut peer = Enet::client(socket, lookup(), PeerId(9), PlainOptions::default()).unwrap();
    let mut events = Vec::new();
    while events.is_empty() {
        game.step();
        peer.poll(game.now, &mut events);
    }
    let TransportEvent::Opened { connection, .. } = events[0] else { panic!("{events:?}") };
    peer.send(connection, SIDE, &[7, 0, 99, 0, 0, 0]);
    let mut sent = 0;
    while game.server.farewells().is_empty() {
        assert!(sent < 65 << 20);
        if peer.backlog(connection) == 0 {
            peer.send(connection, SIDE, &[4; 20_000]);
            sent += 20_000;
        }
        game.step();
        peer.poll(game.now, &mut events);
    }
    assert!(sent > 63 << 20 && game.server.packets().is_empty(), "{sent}");
}

#[test]
fn a_transfer_makes_no_more_calls_late_than_the_links_loss_does() {
    let mut late = 0;
    for seed in 0..20 {
        let [mut game, _] = both(Simulation { loss: 0.02, loss_burst: 4.0, seed, ..steady(100) });
        game.send_down(0, SIDE, &[0; 5_000_000]);
        late += (0..30).filter(|_| time_a_call(&mut game) > 0.08).count();
    }
    assert!(late <= 600 * 2 / 100, "{late} of 600");
}
