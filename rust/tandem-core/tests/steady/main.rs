//! A tick in which objects only move and change allocates nothing for each of them.

mod counter;
mod swarm;

use counter::allocations;
use swarm::Swarm;

const CLIENTS: usize = 4;
const TICKS: usize = 120;

/// The allocations of the server, and of the clients, in `TICKS` ticks.
fn count(objects: usize, radius: f32) -> [usize; 2] {
    let mut swarm = Swarm::new(objects, CLIENTS, radius);
    let (mut server, mut clients, mut drawn) = (0, 0, 0);
    for _ in 0..TICKS {
        swarm.simulate();
        server += allocations(|| swarm.serve());
        clients += allocations(|| {
            swarm.decode();
            drawn += swarm.draw();
        });
    }
    assert_eq!(drawn, objects * CLIENTS * TICKS, "every client sees every object move");
    [server, clients]
}

fn assert_flat(radius: f32) {
    let (few, many) = (count(100, radius), count(1000, radius));
    assert!(many[0] <= few[0], "the server allocates more: {few:?}, then {many:?}");
    assert!(many[1] <= few[1], "the clients allocate more: {few:?}, then {many:?}");
}

#[test]
fn ten_times_the_objects_take_no_more_allocations() {
    assert_flat(0.0);
}

/// The radius takes in the whole field, since an object that enters a view does allocate.
#[test]
fn nor_do_they_with_the_relevance_sweep_running() {
    assert_flat(1000.0);
}

#[test]
fn the_counter_sees_a_vector_being_made_and_growing() {
    let grow = || {
        let mut bytes = std::hint::black_box(vec![0u8]);
        bytes.reserve(100);
        std::hint::black_box(bytes);
    };
    assert_eq!(allocations(grow), 2);
}
