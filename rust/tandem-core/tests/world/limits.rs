//! The limits of docs/limits.md that a script cannot reach, or not in good time.

use tandem_core::client::Client;
use tandem_core::clock::Timing;
use tandem_core::input::Channel;
use tandem_core::server::{Config, Event, Server};
use tandem_core::state::{Sample, Span};
use tandem_core::wire::{BitWriter, Call, CallMode, Callee, Kind, Topic};
use tandem_core::{NetId, PeerId, Tick, limits};

use crate::link::{Link, RATE};
use crate::scenario::{PUBLIC, Scenario, layout};

#[test]
fn ids_run_out_at_the_most_objects() {
    let mut server = Server::new(Config::default(), 1);
    let given = std::iter::from_fn(|| server.reserve()).take(2 << 20).count();
    assert_eq!(given, NetId::MAX_OBJECTS as usize);
}

#[test]
fn a_client_takes_only_so_many_kinds() {
    const KIND: u8 = 2;
    let take = |number: usize| {
        let kind = Kind { scene: "thing".into(), layout: layout() };
        let message = postcard::to_stdvec(&(KIND, number as u32, kind)).unwrap();
        Client::default().handle_packet(0.0, Topic::Control, &message).is_ok()
    };
    assert_eq!([limits::KINDS - 1, limits::KINDS].map(take), [true, false]);
}

#[test]
fn the_tick_rate_has_a_top() {
    let top = Timing::MAX_RATE;
    assert_eq!([top, top + 1].map(|rate| Timing::new(rate, 0.0).rate), [top, top]);
    assert_eq!([top, top + 1].map(|rate| Timing { rate, interval: 1 }.is_valid()), [true, false]);
}

#[test]
fn a_snapshot_packet_keeps_its_size_and_a_large_update_goes_reliably() {
    for (size, reliable) in [(limits::UPDATE_BYTES - 12, false), (limits::UPDATE_BYTES + 2, true)] {
        let mut game = Scenario::new(1, Config::default());
        let guest = game.join(Link::CLEAN);
        let things: Vec<_> = (0..50).map(|_| game.spawn([0; 3], guest, None)).collect();
        game.run(1.0);
        game.recording = Some(Vec::new());
        things.iter().for_each(|&id| game.state(id).values = [0; 2].map(|_| vec![7; size / 2]));
        game.run(1.0);

        game.assert_synced(guest, |_| true);
        let recording = game.recording.take().unwrap();
        let sizes = |wanted| {
            let down = recording.iter().filter(move |(up, topic, _)| !up && *topic == wanted);
            down.map(|(.., payload)| payload.len())
        };
        assert!(sizes(Topic::Tick).all(|size| size <= limits::PACKET_BYTES));
        assert_eq!(sizes(Topic::Control).count() > 0, reliable);
    }
}

#[test]
fn narrow_packets_are_filled_as_far_as_steam_carries_them_whole() {
    let mut game = Scenario::new(1, Config { narrow_packets: true, ..Config::default() });
    let guest = game.join(Link::CLEAN);
    let things: Vec<_> = (0..300).map(|_| game.spawn([0; 3], PeerId::SERVER, None)).collect();
    game.run(1.0);
    game.recording = Some(Vec::new());
    things.iter().for_each(|&id| game.state(id).values[PUBLIC] = vec![7; 10]);
    game.run(1.0);

    game.assert_synced(guest, |_| true);
    let recording = game.recording.take().unwrap();
    let ticks = recording.iter().filter(|(up, topic, _)| !up && *topic == Topic::Tick);
    let largest = ticks.map(|(.., payload)| payload.len()).max().unwrap();
    assert!((1040..=limits::NARROW_PACKET_BYTES).contains(&largest), "{largest}");
}

#[test]
fn an_object_is_drawn_only_so_far_past_its_last_state() {
    let sample = |tick| Some(Sample { tick, resting: false, lanes: &[] });
    let ticks_past = |late: f64| {
        let (samples, timing) = ([sample(9), sample(10), None], Timing::new(100, 0.0));
        Span::around(10.0 + late, samples, &timing, |_, _| false).unwrap().weight.round() - 1.0
    };
    assert_eq!([9.0, 10.0, 11.0, 500.0].map(ticks_past), [9.0, 10.0, 10.0, 10.0]);
}

#[test]
fn calls_wait_for_a_loading_client_up_to_a_size() {
    for (count, size) in [(limits::QUEUED_BYTES / 128, 64), (16, limits::QUEUED_BYTES / 16 - 64)] {
        let mut game = Scenario::new(2, Config::default());
        let object = Some(game.spawn([0; 3], PeerId::SERVER, None));
        let guest = game.join(Link::CLEAN);
        let arguments = vec![0; size - 1];
        let call = Call { object, callee: Callee::Method, name: "f".into(), arguments, peer: 1 };
        (0..count).for_each(|_| game.server.call(guest, &call, CallMode::Reliable));
        assert_eq!(game.server.poll_event(), None);
        game.server.call(guest, &call, CallMode::Reliable);
        assert!(matches!(game.server.poll_event(), Some(Event::Expelled { .. })));
    }
}

/// A packet with one press, which the server has not yet been sent.
fn press(tick: Tick) -> Vec<u8> {
    let mut out = BitWriter::default();
    out.bits(0, 21);
    out.bits(0, 16);
    out.number(0, 1);
    out.flag(true);
    out.flag(false);
    out.bits(tick.into(), 32);
    out.signed(0, 12);
    out.signed(0, 1);
    out.bits(0b0100, 4);
    out.bytes(&postcard::to_stdvec(&(Channel::Raw, &[1u8][..])).unwrap());
    out.flag(false);
    out.to_bytes()
}

/// In how many of the next two seconds' ticks a press acts, if sent for ticks this far from now.
fn presses_that_act(offsets: impl IntoIterator<Item = i32>) -> usize {
    let mut game = Scenario::new(3, Config::default());
    let guest = game.join(Link::CLEAN);
    game.run(1.0);
    game.guest(guest).frozen = true;
    game.run(2.0);
    for offset in offsets {
        let packet = press(game.server.tick().strict_add_signed(offset));
        game.server.handle_packet(guest, Topic::Tick, &packet).unwrap();
    }
    let mut acted = 0;
    game.run_with(2.0, |game| {
        acted += usize::from(game.server.input(guest).is_some_and(|input| !input.repeated));
    });
    acted
}

#[test]
fn input_is_taken_within_a_second_once_a_tick_and_few_presses_can_be_saved_up() {
    let second = RATE as i32;
    assert_eq!(presses_that_act([-second, second]), 2);
    assert_eq!(presses_that_act([-second - 1, second + 1]), 0);
    assert_eq!(presses_that_act([5, 5, 5]), 1);
    assert_eq!([-8, -9].map(|first| presses_that_act(first..0)), [8, 8]);
}

#[test]
fn calls_before_a_hello_are_refused_and_never_lost_in_silence() {
    let (mut game, guest) = (Scenario::new(2, Config::default()), PeerId(7));
    game.server.add_client(guest);
    let arguments = vec![0; 1 << 20];
    let call = Call { object: None, callee: Callee::Named, name: "f".into(), arguments, peer: 1 };
    (0..7).for_each(|_| game.server.call(guest, &call, CallMode::Reliable));
    assert!(game.server.fills(&call)[0].1.is_full());

    (0..301).for_each(|_| _ = game.server.begin_tick());
    assert_eq!(game.server.fills(&call), [], "one without the addon holds up no call");
    (0..2).for_each(|_| game.server.call(guest, &call, CallMode::Reliable));
    game.server.greet_client(guest);
    assert!(matches!(game.server.poll_event(), Some(Event::Expelled { .. })));
}
