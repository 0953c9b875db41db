//! Runs each target on its seeds, and on seeded damage to them.

use tandem_fuzz::script;
use tandem_fuzz::target::{self, Target};

fn damage(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..=bytes.len());
    match random.u8(..6) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, random.u8(..)),
        2 => drop(bytes.splice(at..at, [0xff, 0xff, 0xff, 0xff, 0x0f])),
        3 => bytes.iter_mut().skip(at).take(4).for_each(|byte| *byte = 0xff),
        4 => bytes.iter_mut().skip(at).take(4).for_each(|byte| *byte = 0),
        _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
    }
}

/// Damages a few steps, or damaged copies of them, and now and then moves one.
fn mutate(seed: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let (setup, steps) = script::read(seed);
    let mut steps: Vec<_> =
        steps.into_iter().map(|(action, bytes)| (action, bytes.to_vec())).collect();
    for _ in 0..random.u8(1..5) {
        let (from, to) = (random.usize(..steps.len()), random.usize(..steps.len()));
        match random.u8(..8) {
            0 => steps.swap(from, to),
            1..4 => steps.insert(from, steps[from].clone()),
            _ => {}
        }
        damage(&mut steps[from].1, random);
    }
    script::write(setup, steps)
}

fn survives(target: &Target, runs: usize) {
    let (seeds, mut random, mut deep) = ((target.seeds)(), fastrand::Rng::with_seed(1), 0);
    for (index, seed) in seeds.iter().enumerate() {
        let (setup, steps) = script::read(seed);
        let idle =
            target.depth(&script::write(setup, steps.iter().map(|&(action, _)| (action, []))));
        assert!(target.depth(seed) > idle, "seed {index} gets no further than empty packets do");
        for _ in 0..runs.div_ceil(seeds.len()) {
            let input = mutate(seed, &mut random);
            let depth = std::panic::catch_unwind(|| target.depth(&input));
            deep += usize::from(
                depth.unwrap_or_else(|_| panic!("on b\"{}\"", input.escape_ascii())) > idle,
            );
        }
    }
    assert!(deep > runs / 20, "only {deep} of {runs} inputs got anywhere");
}

#[test]
fn a_server_survives_any_client() {
    survives(&target::server::TARGET, 1000);
}

#[test]
fn a_client_survives_any_server() {
    survives(&target::client::TARGET, 1000);
}

#[test]
fn an_endpoint_survives_any_datagrams() {
    survives(&target::enet::TARGET, 1000);
}

#[test]
fn a_socket_survives_any_stream() {
    survives(&target::streams::TARGET, 300);
}

#[test]
fn repositories_survive_any_message() {
    survives(&target::objects::TARGET, 2000);
}

#[test]
fn a_relay_survives_any_datagrams() {
    survives(&target::relay::TARGET, 3000);
}

#[test]
fn the_schema_parser_survives_any_file() {
    survives(&target::schema::TARGET, 2000);
}

#[test]
fn values_survive_any_bytes() {
    survives(&target::values::TARGET, 20_000);
}
