//! Links that are narrow or long, and clients that are slow.

use tandem_core::server::{Config, Event};
use tandem_core::wire::{Call, CallMode, Callee};
use tandem_core::{NetId, PeerId, limits};

use crate::link::{Link, RATE};
use crate::scenario::Scenario;

fn shake(game: &mut Scenario) {
    let mut random = fastrand::Rng::with_seed(game.server.tick().into());
    for thing in game.things.values_mut() {
        thing.state.position.iter_mut().for_each(|lane| *lane += random.i32(-100..100));
    }
}

fn start(link: Link, count: usize, snapshot_rate: f32) -> (Scenario, PeerId) {
    let mut game = Scenario::new(8, Config { snapshot_rate, ..Config::default() });
    let guest = game.join(link);
    (0..count).for_each(|_| _ = game.spawn([0; 3], PeerId::SERVER, None));
    game.run(3.0);
    (game, guest)
}

/// The bytes a second that got through, and the longest wait in milliseconds.
fn measure(game: &mut Scenario, guest: PeerId, seconds: f64) -> (f64, f64) {
    let down = &mut game.guest(guest).down;
    (down.carried, down.longest_wait) = (0, 0.0);
    game.run_with(seconds, shake);
    let down = &game.guest(guest).down;
    (down.carried as f64 / seconds, down.longest_wait * 1000.0 / f64::from(RATE))
}

#[test]
fn a_narrow_link_is_kept_busy_and_its_queue_short() {
    let far = Link { rtt_ms: 100.0, ..Link::CLEAN };
    for (link, rate, queue, snapshot_rate) in [
        (Link::CLEAN, 64e3, 512e3, 0.0),
        (far, 64e3, 512e3, 0.0),
        (far, 20e3, 8e3, 0.0),
        (far, 20e3, 512e3, 20.0),
        (Link::TYPICAL, 48e3, 128e3, 0.0),
    ] {
        let (mut game, guest) = start(link, 400, snapshot_rate);
        game.guest(guest).down.bottleneck = Some((rate, queue));
        game.run_with(8.0, shake);
        let (carried, wait) = measure(&mut game, guest, 30.0);
        assert!(carried > 0.8 * rate && wait < 100.0, "{carried} of {rate}, after {wait} ms");
        game.run(3.0);
        game.assert_synced(guest, |_| true);
    }
}

#[test]
fn a_link_that_widens_or_only_lengthens_is_used_in_full() {
    let (mut game, guest) = start(Link::CLEAN, 200, 0.0);
    game.guest(guest).down.bottleneck = Some((1e9, 1e9));
    let (full, _) = measure(&mut game, guest, 2.0);
    game.guest(guest).down.bottleneck = Some((full / 3.0, 1e9));
    game.run_with(8.0, shake);
    game.guest(guest).down.bottleneck = Some((1e9, 1e9));
    game.run_with(10.0, shake);
    assert!(measure(&mut game, guest, 2.0).0 > 0.95 * full);
    game.guest(guest).link.rtt_ms = 300.0;
    game.run_with(3.0, shake);
    assert!(measure(&mut game, guest, 2.0).0 > 0.95 * full);
}

#[test]
fn jitter_and_loss_alone_hold_nothing_back() {
    for link in [Link::TYPICAL, Link { rtt_ms: 200.0, jitter_ms: 60.0, loss: 0.1, ..Link::CLEAN }] {
        let (mut game, guest) = start(link, 100, 0.0);
        game.run_with(3.0, shake);
        game.guest(guest).down.bottleneck = Some((1e9, 1e9));
        let rates: Vec<_> = (0..120).map(|_| measure(&mut game, guest, 0.5).0).collect();
        let mean = rates.iter().sum::<f64>() / 120.0;
        assert!(rates.iter().all(|&rate| rate > 0.9 * mean), "{link:?} {rates:?}");
    }
}

#[test]
fn a_client_whose_round_trip_takes_seconds_still_gets_updates() {
    for (rtt_ms, gets_updates) in [(2500.0, true), (9000.0, true), (11_000.0, false)] {
        let (mut game, guest) = start(Link::CLEAN, 20, 0.0);
        game.guest(guest).link.rtt_ms = rtt_ms;
        game.guest(guest).down.bottleneck = Some((1e9, 1e9));
        game.run_with(25.0, shake);
        for _ in 0..10 {
            assert_eq!(measure(&mut game, guest, 0.5).0 > 2000.0, gets_updates, "at {rtt_ms} ms");
        }
    }
}

/// The server passes on each of the painter's calls. Returns how many.
fn paint(game: &mut Scenario, [painter, other]: [PeerId; 2], on: NetId, seconds: f64) -> usize {
    let mut relayed = 0;
    game.run_with(seconds, |game| {
        if game.server.waiting(painter).0 < 100 {
            let (name, arguments) = ("paint".into(), vec![0; 1000]);
            let call = Call { object: Some(on), callee: Callee::Method, name, arguments, peer: 0 };
            game.guest(painter).client.call(call, CallMode::Reliable);
        }
        let calls: Vec<_> =
            game.events.extract_if(.., |it| matches!(it, Event::Call { .. })).collect();
        for event in calls {
            if let Event::Call { call, mode, .. } = event {
                game.server.call(other, &Call { peer: painter.0, ..call }, mode);
                relayed += 1;
            }
        }
    });
    relayed
}

#[test]
fn a_caller_waits_for_a_slow_client_and_only_one_that_takes_nothing_is_dropped() {
    let (mut game, painter) = start(Link::CLEAN, 0, 0.0);
    let (canvas, slow) = (game.spawn([0; 3], PeerId::SERVER, None), game.join(Link::CLEAN));
    game.run(1.0);
    game.events.clear();
    game.guest(slow).frozen = true;
    let before = paint(&mut game, [painter, slow], canvas, 40.0);
    assert!(before.abs_diff(limits::RELAYED_BYTES / 1069) < 3, "{before}");
    game.guest(slow).frozen = false;
    let after = paint(&mut game, [painter, slow], canvas, 5.0);
    game.run(1.0);
    assert!(after > 300, "{after}");
    assert_eq!(game.guests[&slow].calls.len(), before + after);

    game.guest(slow).frozen = true;
    paint(&mut game, [painter, slow], canvas, 70.0);
    assert_eq!(game.events, []);
    paint(&mut game, [painter, slow], canvas, 10.0);
    assert!(matches!(game.events[..], [Event::Expelled { peer, .. }] if peer == slow));
}
