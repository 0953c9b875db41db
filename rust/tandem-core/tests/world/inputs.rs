//! Input, and the clock that makes it arrive in time.

use tandem_core::PeerId;
use tandem_core::input::{Channel, Frame, InputStats};
use tandem_core::server::Config;

use crate::link::Link;
use crate::scenario::Scenario;

fn playing(seed: u64, link: Link) -> (Scenario, PeerId) {
    let mut game = Scenario::new(seed, Config::default());
    let guest = game.join(link);
    game.guest(guest).held = Some(vec![0; 12]);
    game.guest(guest).predict = Some(Box::new(|client, _| client.await_confirmations()));
    game.run(2.0);
    (game, guest)
}

/// The share of ticks that had their own input, and the mean ticks that it waited.
fn measure(game: &mut Scenario, guest: PeerId, seconds: f64) -> (f64, f64) {
    let stats = |game: &Scenario| -> InputStats { game.server.input_stats(guest).unwrap() };
    let before = stats(game);
    game.run(seconds);
    let applied = (stats(game).applied - before.applied) as f64;
    (applied / (seconds * 60.0), (stats(game).waited - before.waited) as f64 / applied)
}

#[test]
fn inputs_are_in_time_and_do_not_wait_long() {
    for (link, most_wait) in [(Link::CLEAN, 2.0), (Link::TYPICAL, 4.8)] {
        let (mut game, guest) = playing(1, link);
        let (in_time, wait) = measure(&mut game, guest, 300.0);
        assert!(
            in_time >= 0.999 && wait <= most_wait,
            "{in_time} in time after {wait} ticks on {link:?}"
        );
    }
}

#[test]
fn each_press_acts_in_exactly_one_tick() {
    let (mut game, guest) = playing(2, Link::AWFUL);
    let (mut pressed, mut acted) = (0u16, Vec::new());
    game.run_with(120.0, |game| {
        let outage = game.server.tick() % 600 < 15;
        game.guest(guest).link.loss = if outage { 1.0 } else { 0.3 };
        if pressed < 1000 && game.server.tick() % 6 == 0 {
            game.guest(guest).press = Some(pressed.to_le_bytes().to_vec());
            pressed += 1;
        }
        if let Some(input) =
            game.server.input(guest).filter(|input| input.frame.press && !input.repeated)
        {
            acted.push(u16::from_le_bytes(
                input.frame.get(Channel::Raw).unwrap().try_into().unwrap(),
            ));
        }
    });

    acted.sort_unstable();
    assert_eq!(acted, (0..1000).collect::<Vec<_>>());
    assert!(game.server.input_stats(guest).unwrap().late > 0);
}

#[test]
fn no_press_is_lost_after_the_server_has_stalled() {
    let (mut game, guest) = playing(8, Link { loss: 0.0, ..Link::TYPICAL });
    game.stall(40);
    let (mut presses, mut acted) = (0..30u8, Vec::new());
    game.run_with(4.0, |game| {
        if game.server.tick() % 3 == 0 {
            game.guest(guest).press = presses.next().map(|number| vec![number]);
        }
        let input = game.server.input(guest).filter(|input| input.frame.press && !input.repeated);
        acted.extend(input.map(|input| input.frame.get(Channel::Raw).unwrap()[0]));
    });

    acted.sort_unstable();
    assert_eq!(acted, (0..30).collect::<Vec<_>>());
}

#[test]
fn a_lost_input_repeats_for_a_quarter_second_and_is_then_empty() {
    let (mut game, guest) = playing(3, Link::CLEAN);
    game.guest(guest).frozen = true;
    let before = game.server.input_stats(guest).unwrap();
    game.run(1.0);

    assert_eq!(game.server.input_stats(guest).unwrap().repeated - before.repeated, 15);
    assert!(game.server.input(guest).is_none());
}

#[test]
fn a_client_is_back_in_time_within_a_second_of_a_freeze() {
    for seconds in [0.2, 1.5, 20.0] {
        let (mut game, guest) = playing(4, Link { loss: 0.0, ..Link::TYPICAL });
        game.guest(guest).frozen = true;
        game.run(seconds);
        game.guest(guest).frozen = false;
        game.run(1.0);

        let (in_time, wait) = measure(&mut game, guest, 1.0);
        assert!(
            in_time == 1.0 && wait < 8.0,
            "{in_time} in time after {wait} ticks, frozen for {seconds} s"
        );
        let behind = f64::from(game.server.tick()) - game.guest(guest).client.view().time;
        assert!((4.0..14.0).contains(&behind), "{behind}");
    }
}

#[test]
fn a_slow_clock_is_slewed_without_losing_input() {
    let (mut game, guest) = playing(5, Link { loss: 0.0, ..Link::TYPICAL });
    let before = game.server.input_stats(guest).unwrap().applied;
    game.run_with(60.0, |game| game.guest(guest).frozen = game.server.tick() % 200 == 0);

    assert!(game.server.input_stats(guest).unwrap().applied - before >= 3590);
}

#[test]
fn a_client_gains_no_ticks_by_running_faster() {
    let (mut game, guest) = playing(7, Link::CLEAN);
    let before = game.server.input_stats(guest).unwrap().applied;
    game.run_with(5.0, |game| {
        let client = &mut game.guest(guest).client;
        for tick in client.tick() + 1..client.tick() + 4 {
            let mut frame = Frame::default();
            assert!(frame.add(Channel::Raw, &[1]));
            client.set_input(tick, frame);
            client.end_step();
        }
    });

    assert_eq!(game.server.input_stats(guest).unwrap().applied - before, 300);
}

#[test]
fn an_input_is_repeated_only_while_it_can_still_be_in_time() {
    let copies = |link| {
        let (mut game, guest) = playing(8, link);
        game.run(5.0);
        let before = game.server.input_stats(guest).unwrap();
        game.run(20.0);
        let after = game.server.input_stats(guest).unwrap();
        1.0 + (after.duplicates - before.duplicates) as f64
            / (after.received - before.received) as f64
    };
    let (steady, shaky) = (copies(Link { rtt_ms: 80.0, ..Link::CLEAN }), copies(Link::TYPICAL));
    assert!((1.95..2.05).contains(&steady) && shaky > 3.8, "{steady} and {shaky}");
}

#[test]
fn traffic_does_not_grow_with_the_ping() {
    let (mut game, guest) = playing(6, Link { rtt_ms: 20.0, ..Link::CLEAN });
    let mut upload = |rtt_ms| {
        game.guest(guest).link.rtt_ms = rtt_ms;
        game.run(5.0);
        let before = game.guest(guest).up.bytes;
        assert_eq!(measure(&mut game, guest, 5.0).0, 1.0);
        (game.guest(guest).up.bytes - before) as f64
    };
    let (near, far) = (upload(20.0), upload(300.0));
    assert!(far < 1.1 * near, "{far} against {near}");
}
