//! Whatever happens and whatever is lost, each client ends up equal to the server.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tandem_core::server::Config;
use tandem_core::{NetId, PeerId};

use crate::link::Link;
use crate::scenario::{PUBLIC, SECRET, Scenario, metres};

fn any_thing(game: &mut Scenario) -> Option<NetId> {
    game.random.choice(game.things.keys().copied())
}

fn any_peer(game: &mut Scenario) -> PeerId {
    let peers: Vec<_> = game.guests.keys().copied().chain([PeerId::SERVER]).collect();
    game.random.choice(peers).unwrap()
}

fn any_bytes(game: &mut Scenario) -> Vec<u8> {
    let length = if game.random.u8(..20) == 0 {
        game.random.usize(200..3000)
    } else {
        game.random.usize(..6)
    };
    (0..length).map(|_| game.random.u8(..3)).collect()
}

/// Other bytes, or the same with an edit.
fn change_value(game: &mut Scenario, thing: NetId, index: usize) {
    let (new, len) = (any_bytes(game), game.state(thing).values[index].len());
    let start = game.random.usize(..=len);
    let edited =
        if len > 100 && game.random.u8(..4) > 0 { start..len.min(start + 4) } else { 0..len };
    game.state(thing).values[index].splice(edited, new);
}

pub fn do_anything(game: &mut Scenario, link: Link) {
    for (id, thing) in &mut game.things {
        // Each moves for a while and rests for a while.
        if (game.server.tick() / 40 + id.index).is_multiple_of(3) {
            thing.state.position[0] += 120 - 80 * (id.index % 4) as i32 + game.random.i32(-9..10);
            thing.state.position[2] += game.random.i32(-2..3);
        }
    }
    let (thing, other, peer) = (any_thing(game), any_thing(game), any_peer(game));
    let position = [(); 3].map(|()| game.random.i32(-15_000..15_000));
    match (game.random.u32(..200), thing) {
        (0..22, _) => _ = game.spawn(position, peer, None),
        (22..30, _) => _ = game.spawn(position, peer, other),
        (30..44, Some(thing)) => game.despawn(thing),
        (44..110, Some(thing)) => change_value(game, thing, PUBLIC),
        (110..130, Some(thing)) => change_value(game, thing, SECRET),
        (130..142, Some(thing)) => game.server.set_owner(thing, peer),
        (142..146, Some(thing)) => game.reparent(thing, other),
        (146..148, Some(thing)) => game.reparent(thing, None),
        (148..154, Some(thing)) => {
            game.state(thing).position = position;
            game.server.teleport(thing);
        }
        (154..170, _) => game.server.publish(),
        (170..172, _) if game.guests.len() < 4 => _ = game.join(link),
        (172, _) if game.random.u8(..3) == 0 => {
            let roots: Vec<_> =
                game.things.keys().copied().filter(|id| id.index % 5 != 0).collect();
            roots.into_iter().for_each(|id| game.despawn(id));
            game.server.change_scene("level".into(), |_| false);
        }
        (173, _) if peer != PeerId::SERVER => game.guest(peer).frozen ^= true,
        _ => {}
    }
}

fn any_config(random: &mut fastrand::Rng) -> Config {
    Config {
        snapshot_rate: random.choice([0.0, 0.0, 45.0, 20.0, 3.0]).unwrap(),
        relevance_radius: random.choice([0.0, 12.0]).unwrap(),
        bandwidth_limit: random.choice([0, 0, 6000]).unwrap(),
        incremental: random.u8(..5) == 0,
        reliable: random.u8(..5) == 0,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn every_client_ends_equal_to_the_server(seed: u64, loss in 0.0..0.3, rtt_ms in 0.0..300.0, jitter_ms in 0.0..80.0) {
        let link = Link { rtt_ms, jitter_ms, loss, duplication: 0.1 };
        let mut game = Scenario::new(seed, Config::default());
        game.join(link);
        let mut config = Config::default();
        for _ in 0..3 {
            config = any_config(&mut game.random);
            game.server.configure(config);
            game.run_with(4.0, |game| do_anything(game, link));
        }
        game.guests.values_mut().for_each(|guest| guest.frozen = false);
        game.run(20.0);

        for (&peer, guest) in &game.guests {
            let family = |id: NetId| std::iter::successors(Some(id), |id| game.things[id].parent);
            // One without a pawn sees from wherever its last one was.
            let center = game.server.view_center(peer);
            let pawn = game.server.pawn(peer).map(|pawn| metres(game.things[&pawn].state.position));
            assert!(pawn.is_none() || pawn == center || config.relevance_radius == 0.0);
            game.assert_synced(peer, |id| {
                let root = family(id).last().unwrap();
                let owns_part = game.server.owned_by(peer).iter().any(|&owned| family(owned).last() == Some(root));
                let distance = center.map_or(f32::INFINITY, |center| center.distance(metres(game.things[&root].state.position)));
                // In the band of the hysteresis either answer is right, so long as a family stays together.
                let reach = config.relevance_radius * if guest.copies.contains_key(&root) { 1.05 } else { 1.0 };
                config.relevance_radius == 0.0 || owns_part || distance <= reach
            });
            assert!(guest.down.largest_unreliable <= tandem_core::limits::PACKET_BYTES);
        }
    }
}
