//! Distributed objects: a client's packets, a server's packets, and frames on the bus.
//!
//! No client sets a field that it may not send or harms another, and a game gets only arguments
//! that fit their field.

use tandem_core::state::Pose;
use tandem_objects::bus::Subject;
use tandem_objects::client::Event;
use tandem_objects::smooth::{Report, Track};

use super::{STEP, Target, WAIT, steps_of};
use crate::play::cluster::{self, Cluster, field};
use crate::script::{self, Step};

pub const TARGET: Target = Target { run, seeds, megabytes: 8 };

fn seeds() -> Vec<Vec<u8>> {
    let (moments, frames) = cluster::play();
    let bus = frames
        .chunks(4)
        .flat_map(|frames| frames.iter().map(|frame| (0, &frame[..])).chain([(STEP, &[][..])]));
    vec![
        script::write(0, steps_of(true, &moments, 0)),
        script::write(1, steps_of(false, &moments, 0)),
        script::write(2, bus),
    ]
}

fn run(setup: u8, steps: &[Step]) -> usize {
    match setup % 3 {
        0 => run_cluster(false, steps),
        1 => run_client(steps),
        _ => run_cluster(true, steps),
    }
}

fn run_cluster(on_bus: bool, steps: &[Step]) -> usize {
    let (mut cluster, mut depth) = (Cluster::default(), 0);
    let mut intruder = cluster.hub.join();
    for &(action, bytes) in steps.iter().take(120).chain(&[(STEP, &[][..]); 2]) {
        match action % 8 {
            STEP => depth += cluster.step().concat().len(),
            WAIT => cluster.now += 7 * cluster::STEP,
            _ if on_bus => intruder.publish(Subject::Everyone, bytes.to_vec()),
            _ => cluster.server.handle_packet(cluster.guest, bytes),
        }
    }
    let (bystander, client) = &mut cluster.bystander;
    let events: Result<Vec<_>, _> =
        std::iter::from_fn(|| client.next_event().transpose()).collect();
    if on_bus {
        return cluster.frames.borrow().iter().map(Vec::len).sum();
    }
    assert!(events.is_ok(), "another client was sent something malformed");
    assert!(cluster.server.take_ejections().iter().all(|(ejected, _)| ejected != bystander));
    let [own, other] = cluster.things.map(|id| cluster.ai.object(id).map(|object| &object.fields));
    assert_eq!(own.unwrap().get(field("setHp").id), Some(&[50][..]));
    assert!(other.is_none_or(|fields| fields.get(field("setX").id).is_none()));
    depth
}

fn run_client(steps: &[Step]) -> usize {
    let (mut client, mut now, mut depth) = (cluster::client(), cluster::START, 0);
    let mut track = Track::new(client.time(now), Pose::IDENTITY, 10.0);
    for &(action, packet) in steps {
        match action % 8 {
            STEP | WAIT => now += cluster::STEP,
            _ => client.handle_packet(now, packet.to_vec()),
        }
        client.flush(now, |_| {});
        let predict = action >= 128;
        while let Ok(Some(event)) = client.next_event() {
            depth += 1;
            if let Event::Field { field, args, .. } = event
                && let Some(report) = Report::from_args(&field.unpack(&args).unwrap())
            {
                track.push(client.time(now), &report, predict);
            }
        }
        assert!(track.pose(client.time(now), predict).is_finite());
    }
    for (_, object) in client.objects() {
        for (id, args) in object.fields.iter() {
            object.class.field(id).unwrap().check(args).unwrap();
        }
    }
    depth
}
