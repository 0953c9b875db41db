//! A client's messages to a server: the world's and the session's.
//!
//! A malformed one changes nothing, and none keeps another client from seeing the true world.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::input::Channel;
use tandem_core::server::{Config, Event};
use tandem_core::state::Pose;
use tandem_core::wire::{self, Topic};

use super::{STEP, Target, Trace, WAIT, session_events, steps_of, topics_of, without_a_trace};
use crate::play::world::{self, Guest, HERO, Host, messages};
use crate::play::{BYSTANDER, GUEST, room};
use crate::script::{self, Step};

pub const TARGET: Target = Target { run, seeds, megabytes: 4 };

const MAX_TICKS: u32 = 200;

fn seeds() -> Vec<Vec<u8>> {
    let game = |(setup, config)| script::write(setup, topics_of(true, &world::play(config)));
    let room = script::write(3, steps_of(true, &room::play(), Topic::Session as u8));
    (0..).zip(world::configs()).map(game).chain([room]).collect()
}

fn run(setup: u8, steps: &[Step]) -> usize {
    match world::configs().get(usize::from(setup % 4)) {
        Some(&config) => without_a_trace(steps, |steps| run_world(config, steps)),
        None => run_session(steps),
    }
}

fn run_world(config: Config, steps: &[Step]) -> Trace {
    let (mut host, mut bystander, mut trace) =
        (Host::new(config), Guest::default(), Trace::default());
    host.server.greet_client(BYSTANDER);
    for (index, &(action, payload)) in steps.iter().enumerate() {
        match wire::open(&[action % 8]) {
            Some((topic, _)) if host.server.handle_packet(GUEST, topic, payload).is_err() => {
                trace.refused.push(index)
            }
            Some(_) => {}
            None => {
                let ticks = if action % 8 == WAIT { 50 } else { 1 };
                for _ in 0..ticks.min(MAX_TICKS - host.steps) {
                    tick(&mut host, &mut bystander, &mut trace);
                }
            }
        }
    }
    tick(&mut host, &mut bystander, &mut trace);
    if config.bandwidth_limit == 0 {
        check_bystander(&mut host, &mut bystander, &mut trace);
    }
    trace
}

fn tick(host: &mut Host, bystander: &mut Guest, trace: &mut Trace) {
    for event in host.step() {
        let is_of_bystander = match event {
            Event::Call { from: peer, .. }
            | Event::OwnershipRequested { from: peer, .. }
            | Event::Expelled { peer, .. } => peer != GUEST,
            _ => false,
        };
        assert!(!is_of_bystander, "{event:?}");
        if event != Event::Loaded(BYSTANDER) {
            trace.log.push(format!("{event:?}"));
        }
    }
    if let Some(input) = host.server.input(GUEST) {
        let bytes = [Channel::Raw, Channel::Node(HERO, 1)].map(|channel| input.frame.get(channel));
        trace.sent.extend(bytes.into_iter().flatten().map(<[u8]>::to_vec));
    }
    if let Some(sight) = host.server.sight(GUEST, 60.0) {
        assert!(sight.time() <= host.server.tick().into());
        host.lanes.keys().for_each(|&id| _ = sight.drawn_pose(id, &Pose::IDENTITY));
    }
    trace.sent.extend(messages(&host.server.outbox, GUEST));
    let client = &mut bystander.client;
    for message in host.server.outbox.iter().filter(|message| message.to == BYSTANDER) {
        client.handle_packet(0.0, message.topic, message.payload).unwrap();
    }
    host.server.outbox.clear();
    bystander.take_events();
    let client = &mut bystander.client;
    client.end_step();
    for message in client.outbox.iter() {
        host.server.handle_packet(BYSTANDER, message.topic, message.payload).unwrap();
    }
    client.outbox.clear();
}

fn check_bystander(host: &mut Host, bystander: &mut Guest, trace: &mut Trace) {
    host.server.set_owner(world::CART, PeerId::SERVER);
    (0..3).for_each(|_| tick(host, bystander, trace));
    for (&id, lanes) in &host.lanes {
        assert_eq!(bystander.client.replica(id).map(|copy| copy.newest().lanes), Some(&lanes[..]));
    }
}

fn run_session(steps: &[Step]) -> usize {
    let (mut server, mut now, mut depth) = (room::host(), Duration::ZERO, 0);
    session_events(&mut server);
    let others = |server: &tandem_core::session::Session| {
        [PeerId::SERVER, BYSTANDER].map(|peer| server.player(peer).cloned())
    };
    let before = others(&server);
    for &(action, message) in steps {
        match action % 8 {
            STEP | WAIT => now += Duration::from_secs(1),
            _ => _ = server.handle_message(now, GUEST, message, |_| true),
        }
        depth += session_events(&mut server).len();
        assert_eq!(others(&server), before);
    }
    depth
}
