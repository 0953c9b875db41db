//! The fuzz targets, one for each trust boundary.

pub mod client;
pub mod enet;
pub mod objects;
pub mod relay;
pub mod schema;
pub mod server;
pub mod streams;
pub mod values;

use std::path::Path;

use tandem_core::session::{self, Session, text};

use crate::play::{Moment, heard_by};
use crate::script::Step;

pub struct Target {
    /// Returns how much of the input got through to the game, in events or the like.
    run: fn(u8, &[Step]) -> usize,
    /// Valid inputs, which a fuzzer starts from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// The most memory that an input of a few kilobytes may take.
    megabytes: usize,
}

impl Target {
    /// Panics if the input breaks a promise, and otherwise tells how much of it got through.
    pub fn depth(&self, input: &[u8]) -> usize {
        let (setup, steps) = crate::script::read(input);
        let (depth, bytes) = crate::heap::peak(|| (self.run)(setup, &steps));
        assert!(
            bytes <= self.megabytes << 20,
            "{} bytes of input took {bytes} of memory",
            input.len()
        );
        depth
    }

    pub fn check(&self, input: &[u8]) {
        self.depth(input);
    }

    /// Writes the seeds to the folder that `TANDEM_SEEDS` names, if it is set.
    pub fn save_seeds(&self) {
        let Some(folder) = std::env::var_os("TANDEM_SEEDS") else { return };
        for (index, seed) in (self.seeds)().iter().enumerate() {
            std::fs::write(Path::new(&folder).join(format!("seed-{index}")), seed).unwrap();
        }
    }
}

/// The actions that mean the same to every target. Lower ones are its own.
const STEP: u8 = 5;
const WAIT: u8 = 6;

/// What one side heard as steps, with `action` for each packet.
fn steps_of(is_server: bool, moments: &[Moment], action: u8) -> Vec<(u8, Vec<u8>)> {
    let step =
        |heard: Option<&[u8]>| heard.map_or((STEP, Vec::new()), |bytes| (action, bytes.into()));
    heard_by(is_server, moments).map(step).collect()
}

/// The same for the world's messages, whose topic serves as the action.
fn topics_of(is_server: bool, moments: &[Moment]) -> impl Iterator<Item = Step<'_>> {
    heard_by(is_server, moments)
        .map(|heard| heard.map_or((STEP, &[][..]), |bytes| (bytes[0], &bytes[1..])))
}

/// All that one side said and did, and which of its steps it called malformed.
#[derive(Default)]
struct Trace {
    log: Vec<String>,
    sent: Vec<Vec<u8>>,
    refused: Vec<usize>,
}

/// Runs the steps, and again without those that were refused: nothing may differ.
fn without_a_trace(steps: &[Step], run: impl Fn(&[Step]) -> Trace) -> usize {
    let trace = run(steps);
    if !trace.refused.is_empty() {
        let kept = steps.iter().enumerate().filter(|(index, _)| !trace.refused.contains(index));
        let twin = run(&kept.map(|(_, step)| *step).collect::<Vec<_>>());
        let difference = trace.log.iter().zip(&twin.log).find(|(ours, theirs)| ours != theirs);
        assert!(
            trace.log == twin.log && trace.sent == twin.sent,
            "one of the malformed steps {:?} changed something: {difference:?}",
            trace.refused
        );
    }
    trace.log.len()
}

/// Takes a session's events, and checks that no player is listed twice and that all text is clean.
fn session_events(session: &mut Session) -> Vec<session::Event> {
    let events: Vec<_> = std::iter::from_fn(|| session.poll_event()).collect();
    for event in &events {
        match event {
            session::Event::Chat(_, line) => assert_eq!(text::chat(line).as_ref(), Ok(line)),
            session::Event::PlayerJoined(_, name) => assert_eq!(text::name(name), *name),
            _ => {}
        }
    }
    for player in session.players() {
        assert_eq!(text::name(&player.name), player.name);
        assert_eq!(session.players().iter().filter(|other| other.id == player.id).count(), 1);
    }
    events
}
