//! The bus between processes: NATS, served by a thread of its own.

mod target;
mod worker;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::Instant;

use ahash::AHashMap;
pub use target::Target;
use tokio::sync::Notify;

use super::{Bus, Bytes, Complaint, Status, Subject, overflow};
use crate::limits;

/// Different complaints that wait for a poll.
const COMPLAINTS: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The address itself is left out, because it may hold a password.
    #[error(
        "the bus address should look like nats://host:4222 or nats://user:password@host:4222/name, but {0}"
    )]
    Address(String),
    #[error("the thread for the bus could not start: {0}")]
    Thread(#[from] std::io::Error),
}

enum Command {
    Subscribe(Subject),
    Unsubscribe(Subject),
    Publish(Subject, Bytes),
}

struct State {
    status: Status,
    /// As the last poll gave it.
    reported: Status,
    links: u32,
    /// What each new connection subscribes to, each with its number in the order of asking.
    subjects: AHashMap<Subject, u64>,
    subscriptions: u64,
    commands: Vec<Command>,
    command_bytes: usize,
    inbox: Vec<Bytes>,
    inbox_bytes: usize,
    heartbeat: Option<Bytes>,
    polled: Instant,
    stopping: bool,
    complaints: Vec<Complaint>,
    frame_limit: usize,
}

impl State {
    fn start_link(&mut self) {
        self.links += 1;
        self.status = Status::Up(self.links);
    }

    /// The oldest come first, so that a cap on their number falls on the same ones each time, and
    /// not on those that a repository cannot do without.
    fn subscribe_all(&mut self) {
        let mut subjects: Vec<Subject> = self.subjects.keys().copied().collect();
        subjects.sort_by_cached_key(|subject| self.subjects[subject]);
        self.commands = subjects.into_iter().map(Command::Subscribe).collect();
        self.command_bytes = 0;
    }

    /// Whether frames pass. They do not on a link that the repository has yet to learn of.
    fn carries(&self) -> bool {
        matches!(self.status, Status::Up(_)) && self.status == self.reported
    }

    fn drop_frames(&mut self, complaint: Complaint) {
        self.complain(complaint);
        if self.carries() {
            self.start_link();
        }
    }

    fn complain(&mut self, complaint: Complaint) {
        if self.complaints.len() < COMPLAINTS && !self.complaints.contains(&complaint) {
            self.complaints.push(complaint);
        }
    }
}

struct Shared {
    state: Mutex<State>,
    work: Notify,
    reconnect: Notify,
    stop: Notify,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Nats {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Nats {
    pub fn open(url: &str) -> Result<Self, OpenError> {
        let target = Target::parse(url).map_err(OpenError::Address)?;
        let state = Mutex::new(State {
            status: Status::Connecting,
            reported: Status::Connecting,
            links: 0,
            subjects: AHashMap::new(),
            subscriptions: 0,
            commands: Vec::new(),
            command_bytes: 0,
            inbox: Vec::new(),
            inbox_bytes: 0,
            heartbeat: None,
            polled: Instant::now(),
            stopping: false,
            complaints: Vec::new(),
            frame_limit: usize::MAX,
        });
        let shared = Arc::new(Shared {
            state,
            work: Notify::new(),
            reconnect: Notify::new(),
            stop: Notify::new(),
        });
        let theirs = shared.clone();
        let thread = Builder::new()
            .name("tandem-bus".into())
            .spawn(move || worker::run(&target, &theirs))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    /// Without a connection the command is dropped; the next one starts from `subjects`.
    fn command(&self, mut state: MutexGuard<State>, command: Command) {
        if matches!(state.status, Status::Up(_)) {
            state.commands.push(command);
            if state.commands.len() == 1 {
                self.shared.work.notify_one();
            }
        }
    }
}

impl Bus for Nats {
    fn subscribe(&mut self, subject: Subject) {
        let mut state = self.shared.lock();
        if !state.subjects.contains_key(&subject) {
            state.subscriptions += 1;
            let number = state.subscriptions;
            state.subjects.insert(subject, number);
            self.command(state, Command::Subscribe(subject));
        }
    }

    fn unsubscribe(&mut self, subject: Subject) {
        let mut state = self.shared.lock();
        if state.subjects.remove(&subject).is_some() {
            self.command(state, Command::Unsubscribe(subject));
        }
    }

    fn publish(&mut self, subject: Subject, frame: Vec<u8>) {
        let mut state = self.shared.lock();
        if !state.carries() {
            return;
        }
        if state.command_bytes < limits::BUS_QUEUE {
            state.command_bytes += frame.len();
            self.command(state, Command::Publish(subject, frame.into()));
        } else {
            state.drop_frames(overflow("for NATS to take them"));
        }
    }

    fn set_heartbeat(&mut self, frame: Option<Vec<u8>>) {
        self.shared.lock().heartbeat = frame.clone().map(Bytes::from);
        if let Some(frame) = frame {
            self.publish(Subject::Everyone, frame);
        }
    }

    fn poll(&mut self, frames: &mut Vec<Bytes>) -> Status {
        let mut state = self.shared.lock();
        frames.append(&mut state.inbox);
        (state.inbox_bytes, state.polled) = (0, Instant::now());
        state.reported = state.status.clone();
        state.status.clone()
    }

    fn take_complaints(&mut self) -> Vec<Complaint> {
        std::mem::take(&mut self.shared.lock().complaints)
    }

    fn reconnect(&mut self) {
        self.shared.reconnect.notify_one();
    }

    fn frame_limit(&self) -> usize {
        self.shared.lock().frame_limit
    }

    fn is_remote(&self) -> bool {
        true
    }
}

impl Drop for Nats {
    /// Waits up to a second for what was published to go out.
    fn drop(&mut self) {
        self.shared.lock().stopping = true;
        self.shared.work.notify_one();
        self.shared.stop.notify_one();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
