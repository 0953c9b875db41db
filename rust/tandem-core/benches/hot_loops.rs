//! The loops that run for every object in every tick. Run with `cargo bench -p tandem-core`.

#[path = "../tests/steady/swarm.rs"]
mod swarm;

use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};

use swarm::Swarm;

/// Names, objects, clients and radius, after the rows of `ci/bench`.
const WORLDS: [(&str, usize, usize, f32); 3] =
    [("moving", 300, 16, 0.0), ("radius", 2000, 32, 50.0), ("scale", 10_000, 256, 50.0)];

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// `tick` runs all sides, and returns the time of the part that is measured.
fn measure(
    criterion: &mut Criterion,
    name: &str,
    worlds: &[(&str, usize, usize, f32)],
    tick: fn(&mut Swarm) -> Duration,
) {
    for &(world, objects, clients, radius) in worlds {
        let mut swarm = None;
        criterion.bench_function(&format!("{name}/{world}"), |bencher| {
            let swarm = swarm.get_or_insert_with(|| Swarm::new(objects, clients, radius));
            bencher.iter_custom(|ticks| (0..ticks).map(|_| tick(swarm)).sum());
        });
    }
}

fn capture_and_send(criterion: &mut Criterion) {
    measure(criterion, "capture_and_send", &WORLDS, |swarm| {
        swarm.simulate();
        let spent = time(|| swarm.serve());
        swarm.decode();
        swarm.draw();
        spent
    });
}

/// The time is that of all clients together.
fn decode(criterion: &mut Criterion) {
    measure(criterion, "decode", &WORLDS[..2], |swarm| {
        swarm.simulate();
        swarm.serve();
        let spent = time(|| swarm.decode());
        swarm.draw();
        spent
    });
}

/// Nothing moves, so a tick that sweeps has little else to do.
fn sweep(criterion: &mut Criterion) {
    measure(criterion, "sweep", &WORLDS[1..], |swarm| {
        loop {
            swarm.begin_tick();
            let sweeps = swarm.server.wants_positions();
            swarm.server.finish_capture();
            let spent = time(|| swarm.server.send_snapshots());
            swarm.decode();
            swarm.draw();
            if sweeps {
                return spent;
            }
        }
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2));
    targets = capture_and_send, decode, sweep
}
criterion_main!(benches);
