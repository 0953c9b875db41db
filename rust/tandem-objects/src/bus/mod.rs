//! Carries frames between repositories, by subject.
//!
//! A bus may lose any frame. Those that it delivers keep their publisher's order, on all subjects
//! together, and a subscription is in force before anything that is published after it.

mod local;
mod nats;

use std::fmt::{self, Display};

pub use bytes::Bytes;
pub use local::Hub;
pub use nats::{OpenError, Target};

use crate::{Location, ObjectId, ProcessId, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// Heartbeats.
    Everyone,
    Ais,
    Process(ProcessId),
    Zone(Location),
    /// What a global object says.
    Global(ObjectId),
    /// What is said to a global or persistent object, whichever AI has it.
    Object(ObjectId),
}

impl From<Scope> for Subject {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::Zone(location) => Self::Zone(location),
            Scope::Global(id) => Self::Global(id),
            Scope::Owned(server) => Self::Process(server),
        }
    }
}

impl Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Everyone => write!(out, "everyone"),
            Self::Ais => write!(out, "ais"),
            Self::Process(process) => write!(out, "process.{}", process.0),
            Self::Zone(Location { parent, zone }) => write!(out, "zone.{parent}.{zone}"),
            Self::Global(id) => write!(out, "global.{}", id.0),
            Self::Object(id) => write!(out, "object.{}", id.0),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Connecting,
    /// The number grows with each new connection.
    Up(u32),
    /// With the cause. The bus keeps trying.
    Down(String),
}

/// No method blocks.
pub trait Bus {
    fn subscribe(&mut self, subject: Subject);
    fn unsubscribe(&mut self, subject: Subject);
    fn publish(&mut self, subject: Subject, frame: Vec<u8>);

    /// Has everyone hear `frame` from now on, newcomers too, until it is replaced or withdrawn.
    fn set_heartbeat(&mut self, frame: Option<Vec<u8>>);

    /// Moves what has arrived to the end of `frames`.
    fn poll(&mut self, frames: &mut Vec<Bytes>) -> Status;

    /// Whether others can vanish without a word, and take time to be heard.
    fn is_remote(&self) -> bool;
}

/// The bus of this process for an empty `url`, else NATS.
pub fn open(url: &str) -> Result<Box<dyn Bus>, OpenError> {
    Ok(match url.trim() {
        "" => Hub::of_process().join(),
        url => Box::new(nats::Nats::open(url)?),
    })
}
