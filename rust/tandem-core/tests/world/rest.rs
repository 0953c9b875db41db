//! What a player's input and prediction cost while they say nothing new, and that nothing is missed.

use glam::Vec3;
use tandem_core::input::Channel;
use tandem_core::prediction::Motion;
use tandem_core::server::{Config, Outcome};
use tandem_core::state::{Field, Scope, Source};
use tandem_core::wire::Kind;
use tandem_core::{NetId, PeerId, Tick};

use crate::link::Link;
use crate::scenario::{SECRET, Scenario, layout};

const UNIT: f32 = 0.001;

/// A guest that has long held the same input, and its predicted object.
fn at_rest(seed: u64, link: Link) -> (Scenario, PeerId, NetId) {
    let (mut game, mut layout) = (Scenario::new(seed, Config::default()), layout());
    layout.values.push(Field { source: Source::Predicted, scope: Scope::Owner, blended: true });
    assert_eq!(layout.values.len(), SECRET + 2);
    game.kind = game.server.register_kind(Kind { scene: "pawn".into(), layout }).unwrap();
    game.value_count += 1;
    let guest = game.join(link);
    let pawn = game.spawn([0; 3], guest, None);
    game.guest(guest).held = Some(vec![7; 12]);
    play(&mut game, guest, pawn, 3.0, [|_| 0.0; 2]);
    (game, guest, pawn)
}

fn motion(x: f32) -> Motion {
    let (position, angles) = (Vec3::new(x, 1.3, -7.7), Vec3::Y * x.fract());
    Motion { position, angles, velocity: position / 3.0, ..Motion::default() }
}

/// Each side has the pawn where its function says. Returns the bytes a second, down and up, and what
/// the guest was told of each tick.
fn play(
    game: &mut Scenario,
    guest: PeerId,
    pawn: NetId,
    seconds: f64,
    [truth, predicted]: [fn(Tick) -> f32; 2],
) -> ([f64; 2], Vec<(Tick, Motion)>) {
    let bytes = |game: &mut Scenario| [game.guest(guest).down.bytes, game.guest(guest).up.bytes];
    let (before, mut told) = (bytes(game), Vec::new());
    game.guest(guest).predict =
        Some(Box::new(move |client, tick| client.claim(tick, pawn, motion(predicted(tick)), UNIT)));
    game.run_with(seconds, |game| {
        let motion = Some((motion(truth(game.server.tick())), UNIT));
        game.server.set_outcomes(vec![Outcome { id: pawn, motion }]);
        let client = &game.guest(guest).client;
        let tick = client.replica(pawn).map(|replica| replica.newest().tick);
        told.extend(tick.and_then(|tick| Some((tick, client.confirmed_motion(pawn, tick)?))));
    });
    let after = bytes(game);
    told.dedup_by_key(|(tick, _)| *tick);
    ([0, 1].map(|way| (after[way] - before[way]) as f64 / seconds), told)
}

#[test]
fn a_player_at_rest_costs_little_and_still_has_input_in_every_tick() {
    for link in [Link::CLEAN, Link::TYPICAL, Link { loss: 0.1, ..Link::TYPICAL }] {
        let (mut game, guest, pawn) = at_rest(1, link);
        let ([down, up], _) = play(&mut game, guest, pawn, 20.0, [|_| 0.0; 2]);
        assert!(down < 100.0 && up < 200.0, "{down} and {up} bytes a second on {link:?}");
        game.run_with(60.0, |game| {
            let input = game.server.input(guest).unwrap();
            assert_eq!(
                (input.frame.get(Channel::Raw), input.repeated),
                (Some(&[7; 12][..]), false)
            );
        });
    }
}

#[test]
fn the_first_input_after_a_rest_acts_in_its_own_tick() {
    let (mut game, guest, _) = at_rest(2, Link::TYPICAL);
    for round in 0..100 {
        game.guest(guest).held = Some(vec![round; 12]);
        let mut first = None;
        game.run_with(1.5, |game| {
            let input = game.server.input(guest).unwrap().frame.get(Channel::Raw).unwrap();
            first = first.or((input[0] == round).then_some(game.server.tick()));
        });
        let given = |tick| game.guests[&guest].client.input_on(tick, Channel::Raw).unwrap().0[0];
        assert!(given(first.unwrap()) == round && given(first.unwrap() - 1) != round);
    }
}

#[test]
fn input_that_ends_at_rest_is_repeated_no_longer_than_any_other() {
    let (mut game, guest, _) = at_rest(3, Link::CLEAN);
    game.guest(guest).held = None;
    game.run(0.35);
    assert!(game.server.input(guest).is_none());

    let (mut game, guest, _) = at_rest(3, Link::CLEAN);
    game.guest(guest).frozen = true;
    game.run(1.1);
    assert!(game.server.input(guest).is_none());
}

#[test]
fn a_server_that_rewinds_gets_the_view_of_every_tick() {
    let (mut game, guest, _) = at_rest(4, Link { loss: 0.0, ..Link::TYPICAL });
    game.run_with(0.5, |game| _ = game.server.sight(guest, 30.0));
    game.run_with(5.0, |game| {
        let (tick, seen) = (game.server.tick(), game.server.sight(guest, 30.0).unwrap().time());
        assert_eq!(seen, game.guest(guest).client.input(tick).unwrap().frame.view.time);
    });
}

#[test]
fn a_right_prediction_is_confirmed_in_each_tick_without_the_state() {
    let (mut game, guest, pawn) = at_rest(5, Link { loss: 0.0, jitter_ms: 0.0, ..Link::TYPICAL });
    let run: fn(Tick) -> f32 = |tick| (tick % 1000) as f32 * 0.0371;
    play(&mut game, guest, pawn, 1.0, [run; 2]);
    let ([down, _], told) = play(&mut game, guest, pawn, 10.0, [run; 2]);

    assert!(down < 60.0 * 14.0 && told.len() == 600, "{down} bytes a second");
    assert!(told.iter().all(|(tick, told)| *told == motion(run(*tick))));
}

#[test]
fn a_wrong_prediction_is_answered_with_the_exact_state_of_that_very_tick() {
    let predicted: fn(Tick) -> f32 = |tick| (tick % 1000) as f32 * 0.0371;
    let truth: fn(Tick) -> f32 =
        |tick| (tick % 1000) as f32 * 0.0371 + if tick % 7 == 0 { 0.0002 } else { 0.0 };
    for link in [Link::TYPICAL, Link::AWFUL] {
        let (mut game, guest, pawn) = at_rest(6, link);
        play(&mut game, guest, pawn, 1.0, [truth, predicted]);
        let (_, told) = play(&mut game, guest, pawn, 30.0, [truth, predicted]);
        assert!(told.len() > 600 && told.iter().all(|(tick, it)| *it == motion(truth(*tick))));
    }
}

#[test]
fn a_player_at_rest_hears_at_once_of_what_only_the_server_did() {
    let (mut game, guest, pawn) = at_rest(7, Link::CLEAN);
    let pushed = game.server.tick() + 1;
    let (_, told) = play(&mut game, guest, pawn, 0.05, [|_| 2.5, |_| 0.0]);
    assert!(told.contains(&(pushed, motion(2.5))));
}
