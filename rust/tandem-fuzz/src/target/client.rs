//! A server's messages to a client: the world's and the session's.
//!
//! A malformed one changes nothing, and no pose that the game is given is other than finite.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Command, Event};
use tandem_core::wire::{self, Topic};

use super::{Target, Trace, WAIT, session_events, steps_of, topics_of, without_a_trace};
use crate::play::room;
use crate::play::samples::group_part;
use crate::play::world::{self, Guest, messages};
use crate::script::{self, Step};

pub const TARGET: Target = Target { run, seeds, megabytes: 8 };

const MAX_STEPS: usize = 200;

fn seeds() -> Vec<Vec<u8>> {
    let game = |config| script::write(0, topics_of(false, &world::play(config)));
    let room = |setup| script::write(setup, steps_of(false, &room::play(), Topic::Session as u8));
    let part = postcard::to_stdvec(&group_part()).unwrap();
    let before = world::play(world::configs()[0]);
    let steps = topics_of(false, &before).chain([(Topic::Transient as u8, &part[..])]);
    let group = script::write(0, steps);
    world::configs().map(game).into_iter().chain([2, 3].map(room)).chain([group]).collect()
}

fn run(setup: u8, steps: &[Step]) -> usize {
    match setup % 4 {
        0 | 1 => without_a_trace(steps, run_world),
        other => run_session(other == 2, steps),
    }
}

fn run_world(steps: &[Step]) -> Trace {
    let (mut guest, mut trace, mut left) = (Guest::default(), Trace::default(), MAX_STEPS);
    for (index, &(action, payload)) in steps.iter().chain(&[(super::STEP, &[][..])]).enumerate() {
        match wire::open(&[action % 8]) {
            Some((topic, _)) if guest.client.handle_packet(0.0, topic, payload).is_err() => {
                trace.refused.push(index)
            }
            Some(_) => {}
            None => {
                for _ in 0..left.min(if action % 8 == WAIT { 50 } else { 1 }) {
                    left -= 1;
                    step(&mut guest, &mut trace);
                }
            }
        }
        trace.log.extend(guest.take_events().iter().map(|event| format!("{event:?}")));
    }
    trace
}

fn step(guest: &mut Guest, trace: &mut Trace) {
    guest.step().for_each(|tick| _ = guest.client.input(tick));
    trace.log.extend(guest.client.take_group().map(|group| format!("{group:?}")));
    for pose in guest.draw() {
        assert!(pose.is_finite(), "{pose:?}");
        trace.sent.push(pose.position.to_array().map(f32::to_le_bytes).concat());
    }
    trace.sent.extend(messages(&guest.client.outbox, PeerId::SERVER));
    guest.client.outbox.clear();
}

fn run_session(applied: bool, steps: &[Step]) -> usize {
    let (mut client, mut events) = (room::guest(applied), Vec::new());
    let at_first = session_events(&mut client);
    for &(action, message) in steps {
        _ = client.handle_message(Duration::ZERO, PeerId::SERVER, message, |_| action < 128);
        while let Some(command) = client.poll_command() {
            if let Command::Close(ending) = command {
                client.close(ending);
            }
        }
        events.extend(session_events(&mut client));
    }
    let count = |wanted: fn(&&Event) -> bool| at_first.iter().chain(&events).filter(wanted).count();
    assert!(count(|event| matches!(event, Event::Joined(_) | Event::Rejected(_))) <= 1);
    assert!(
        count(|event| matches!(event, Event::Left(_)))
            <= count(|event| matches!(event, Event::Joined(_)))
    );
    events.len()
}
