//! The shared clock and smoothing, over a link with delay and jitter.

use std::collections::VecDeque;
use std::time::Duration;

use glam::Vec3;
use tandem_core::state::Pose;
use tandem_objects::client::Client;
use tandem_objects::smooth::{Report, Reporter, Track};
use tandem_objects::wire::{self, ToClient, ToServer};

const SPEED: f32 = 5.0;
const FRAME: f64 = 1.0 / 60.0;

fn pose(x: f32) -> Pose {
    Pose { position: Vec3::X * x, ..Pose::IDENTITY }
}

/// An object walks for six seconds and stops. Gives where it is and where it is drawn in each
/// frame, and how many reports that took. The millisecond stamp wraps on the way.
fn walk(predict: bool) -> (Vec<(f32, f32)>, usize) {
    let start = f64::from(u32::MAX) / 1000.0 * 400.0 - 3.0;
    let mut random = fastrand::Rng::with_seed(1);
    let (mut reporter, mut track) = (Reporter::default(), Track::new(start, pose(0.0), 15.0));
    let (mut link, mut frames, mut reports) = (VecDeque::<(f64, Report)>::new(), Vec::new(), 0);
    for frame in 0..600 {
        let (time, x) = (start + f64::from(frame) * FRAME, SPEED * frame.min(360) as f32 / 60.0);
        if let Some(report) = reporter.poll(time, pose(x), 15.0) {
            link.push_back((
                time + 0.03 + 0.03 * random.f64(),
                Report::from_args(&report.to_args()).unwrap(),
            ));
            reports += 1;
        }
        while let Some((_, report)) = link.pop_front_if(|(arrival, _)| *arrival <= time) {
            track.push(time, &report, predict);
        }
        frames.push((x, track.pose(time, predict).position.x));
    }
    (frames, reports)
}

#[test]
fn a_steady_walk_is_drawn_steadily_a_little_late_and_rest_costs_nothing() {
    let (frames, reports) = walk(false);
    for pair in frames[120..360].windows(2) {
        let speed = (pair[1].1 - pair[0].1) / FRAME as f32;
        assert!((speed / SPEED - 1.0).abs() < 0.15, "{speed}");
        assert!((0.05..0.2).contains(&((pair[0].0 - pair[0].1) / SPEED)));
    }
    assert!(frames.iter().all(|frame| frame.1 <= 30.0) && frames[599] == (30.0, 30.0));
    assert!((90..=94).contains(&reports), "{reports}");
}

#[test]
fn prediction_hides_the_delay_and_settles_after_a_stop() {
    let (frames, _) = walk(true);
    assert!(frames[120..360].iter().all(|(real, drawn)| (real - drawn).abs() / SPEED < 0.04));
    assert!((frames[599].1 - 30.0).abs() < 1e-3);
}

#[test]
fn any_stamps_and_poses_leave_a_finite_pose() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut time, mut track) = (1e9, Track::new(1e9, pose(0.0), 15.0));
    for _ in 0..20_000 {
        time += random.choice([0.0, 0.001, 0.1, 0.1, -20.0, 1e7]).unwrap();
        let x = random.choice([0.0, 1.0, f32::MAX, f32::MIN]).unwrap();
        let report =
            Reporter::default().poll(time + random.f64() * 20.0 - 10.0, pose(x), 15.0).unwrap();
        track.push(time, &report, true);
        assert!(track.pose(time, random.bool()).is_finite());
    }
}

#[test]
fn a_client_finds_the_servers_time_through_jitter() {
    let (ahead, mut random, mut client) =
        (Duration::from_secs(5000), fastrand::Rng::with_seed(1), Client::default());
    for frame in 1..1000 {
        let now = Duration::from_millis(20 * frame);
        let mut packets = Vec::new();
        client.flush(now, |packet| packets.push(packet.to_vec()));
        for packet in packets {
            let Some(ToServer::Ping(ping)) = wire::read(&mut &packet[..]) else {
                panic!("not a ping")
            };
            let [up, down] = [(); 2].map(|()| Duration::from_millis(random.u64(40..100)));
            let time = (now + up + ahead).as_micros() as u64;
            client.handle_packet(now + up + down, wire::to_bytes(&ToClient::Pong { ping, time }));
            client.next_event().unwrap();
        }
        let error = (client.time(now) - (now + ahead).as_secs_f64()).abs();
        assert!(error <= if frame > 200 { 0.015 } else { 0.031 }, "{error} s in frame {frame}");
    }
}

#[test]
fn an_owner_is_still_heard_after_jumps_have_crossed() {
    let (mut owner, mut ai) = (Reporter::default(), Reporter::default());
    let overruling = ai.jump(0.0, pose(9.0));
    for x in [1.0, 2.0] {
        assert!(ai.hear(0.1, &owner.jump(0.0, pose(x))));
    }
    assert!(owner.hear(0.1, &overruling));
    assert!(ai.hear(0.3, &owner.poll(0.2, overruling.pose, 15.0).unwrap()));
}
