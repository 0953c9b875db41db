//! Large values cost what changes in them, and hold nothing else up.

use tandem_core::server::{Config, Event};
use tandem_core::wire::{Call, CallMode, Callee, Kind, Topic};
use tandem_core::{NetId, PeerId, limits};

use crate::link::Link;
use crate::scenario::{PUBLIC, SECRET, Scenario, layout};

fn noise(game: &mut Scenario, len: usize) -> Vec<u8> {
    (0..len).map(|_| game.random.u8(..)).collect()
}

/// Replaces, inserts or removes a few bytes.
fn edit(value: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..value.len() - 8);
    let new: Vec<_> = (0..random.usize(1..8)).map(|_| random.u8(..)).collect();
    value.splice(at..at + random.usize(..8), new);
}

fn edit_public(game: &mut Scenario, id: NetId) {
    edit(&mut game.things.get_mut(&id).unwrap().state.values[PUBLIC], &mut game.random);
}

fn stocked(link: Link, config: Config) -> (Scenario, PeerId, NetId) {
    let mut game = Scenario::new(1, config);
    let guest = game.join(link);
    let chest = game.spawn([0; 3], guest, None);
    game.state(chest).values[PUBLIC] = noise(&mut game, 30_000);
    game.run(3.0);
    (game, guest, chest)
}

#[test]
fn an_edit_in_each_tick_costs_little_on_any_link_and_a_late_joiner_follows() {
    for link in [Link::CLEAN, Link::TYPICAL, Link::AWFUL] {
        let (mut game, guest, chest) = stocked(link, Config::default());
        let before = game.guest(guest).down.bytes;
        game.run_with(1.0, |game| edit_public(game, chest));
        let late = game.join(link);
        game.run_with(3.0, |game| edit_public(game, chest));
        let rate = (game.guest(guest).down.bytes - before) / 4;
        assert!(rate < 3500, "{rate}");
        game.run(4.0);
        [guest, late].into_iter().for_each(|peer| game.assert_synced(peer, |_| true));
        assert!(game.guest(guest).copies[&chest].history.len() > 200);
    }
}

#[test]
fn a_value_is_patched_only_above_a_size() {
    for size in [limits::WHOLE_VALUE_BYTES, limits::WHOLE_VALUE_BYTES + 1] {
        let (mut game, guest, chest) = stocked(Link::CLEAN, Config::default());
        game.recording = Some(Vec::new());
        game.state(chest).values[PUBLIC] = noise(&mut game, size);
        game.run(1.0);
        game.assert_synced(guest, |_| true);
        let is_reliable =
            game.recording.unwrap().iter().any(|(_, topic, _)| *topic == Topic::Control);
        assert_eq!(is_reliable, size > limits::WHOLE_VALUE_BYTES);
    }
}

#[test]
fn a_value_that_is_new_in_each_tick_neither_fills_the_link_nor_holds_up_the_others() {
    let (mut game, guest, chest) =
        stocked(Link { rtt_ms: 200.0, ..Link::CLEAN }, Config::default());
    let (before, mut secrets) = (game.guest(guest).down.bytes, std::collections::BTreeSet::new());
    game.run_with(2.0, |game| {
        let values =
            [noise(game, limits::PATCH_WINDOW_BYTES), game.server.tick().to_le_bytes().into()];
        game.state(chest).values = values;
        secrets.insert(game.guest(guest).copies[&chest].state.values[SECRET].clone());
    });
    assert!(secrets.len() > 95, "{}", secrets.len());
    let sent = (game.guest(guest).down.bytes - before) / limits::PATCH_WINDOW_BYTES;
    assert!((8..=11).contains(&sent), "{sent}");
    game.run(1.0);
    game.assert_synced(guest, |_| true);
}

#[test]
fn a_call_and_a_despawn_find_the_edit_that_came_before_them() {
    let (mut game, guest, chest) =
        stocked(Link::AWFUL, Config { snapshot_rate: 5.0, ..Config::default() });
    let (name, arguments) = ("look".into(), Vec::new());
    let call = Call { object: Some(chest), callee: Callee::Method, name, arguments, peer: 1 };
    let mut expected = Vec::new();
    game.guest(guest).seen.clear();
    game.run_with(1.0, |game| {
        edit_public(game, chest);
        expected.push(game.state(chest).values[PUBLIC].clone());
        match expected.len() {
            60 => game.despawn(chest),
            _ => game.server.call(guest, &call, CallMode::Reliable),
        }
    });
    game.run(5.0);
    let seen = game.guest(guest).seen.iter().map(|seen| &seen.states[&chest].values[PUBLIC]);
    assert!(seen.eq(&expected));
}

fn simulated() -> (Scenario, PeerId, NetId) {
    let mut game = Scenario::new(2, Config::default());
    let layout = tandem_core::state::Layout { owner_authority: true, ..layout() };
    game.kind = game.server.register_kind(Kind { scene: "owned".into(), layout }).unwrap();
    let guest = game.join(Link::TYPICAL);
    let bag = game.spawn([0; 3], guest, None);
    game.run(2.0);
    (game, guest, bag)
}

fn report(game: &mut Scenario, guest: PeerId, bag: NetId, value: &[u8]) {
    game.guest(guest).client.report(bag, &[0; 3], &[Some(value.into()), None], false);
}

fn reported(game: &mut Scenario) -> Vec<Vec<u8>> {
    let states = game.events.drain(..).filter_map(|event| match event {
        Event::Reported(_, mut state) => state.values.pop(),
        _ => None,
    });
    states.map(|(_, bytes)| bytes).collect()
}

#[test]
fn an_owners_edits_go_up_as_patches_also_after_some_were_refused() {
    let (mut game, guest, bag) = simulated();
    let (mut value, mut sent) = (noise(&mut game, 20_000), Vec::new());
    let mut step = |game: &mut Scenario| {
        edit(&mut value, &mut game.random);
        report(game, guest, bag, &value);
        value.clone()
    };
    // The first ones arrive after it has lost the object.
    game.server.set_owner(bag, PeerId::SERVER);
    game.run_with(0.05, |game| _ = step(game));
    game.run(1.0);
    game.server.set_owner(bag, guest);
    game.run(1.0);
    let before = game.guest(guest).up.bytes;
    game.run_with(1.0, |game| sent.push(step(game)));
    assert!(game.guest(guest).up.bytes - before < 4000);
    game.run(2.0);
    assert!(reported(&mut game) == sent);
}

#[test]
fn patches_count_against_a_clients_rate_as_the_values_that_they_make() {
    let (mut game, guest, bag) = simulated();
    let mut value = vec![0; limits::VALUE_BYTES];
    for count in 0..12 {
        value[count] = 1;
        report(&mut game, guest, bag, &value);
    }
    game.run(1.5);
    assert!((4..=6).contains(&reported(&mut game).len()));
    game.run(5.0);
    assert!(reported(&mut game).last() == Some(&value));
}

#[test]
fn the_servers_writes_reach_the_owner_as_patches() {
    let (mut game, guest, bag) = simulated();
    let mut written = Vec::new();
    game.state(bag).values[PUBLIC] = noise(&mut game, 20_000);
    let before = game.guest(guest).down.bytes;
    game.run_with(1.0, |game| {
        edit_public(game, bag);
        written.push(game.state(bag).values[PUBLIC].clone());
        game.server.write_value(bag, PUBLIC, written.last().unwrap());
    });
    game.run(2.0);
    assert!(game.guest(guest).down.bytes - before < 25_000);
    assert!(game.guest(guest).writes.iter().map(|write| &write.values[0].1).eq(&written));
    game.server.set_owner(bag, PeerId::SERVER);
    game.run(2.0);
    game.assert_synced(guest, |_| true);
}
