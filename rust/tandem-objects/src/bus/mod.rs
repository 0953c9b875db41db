//! Carries frames between repositories, by subject.
//!
//! A bus may lose any frame. Those that it delivers keep their publisher's order, on all subjects
//! together, and a subscription is in force before anything that is published after it.
//!
//! A remote bus that knows of a loss starts a new link, and carries nothing on that until a poll has
//! reported it. So a repository can tell just where its frames, and the others', were cut off.

mod local;
mod nats;

use std::fmt::{self, Display};

pub use bytes::Bytes;
pub use local::Hub;
pub use nats::{OpenError, Target};
use serde::{Deserialize, Serialize};

use crate::{Location, ObjectId, ProcessId, Scope, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// The number grows with each new link: a connection, or what follows an overflow.
    Up(u32),
    /// With the cause. The bus keeps trying.
    Down(String),
}

/// A sentence for the operator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Complaint {
    /// The bus will not take a connection or a frame.
    Refused(String),
    /// It will not take some subscription, and stays so until it is asked to [reconnect](Bus::reconnect).
    RefusedSubscription(String),
    /// It could not keep up, or this process could not.
    Overloaded(String),
}

/// No method blocks.
pub trait Bus {
    fn subscribe(&mut self, subject: Subject);
    fn unsubscribe(&mut self, subject: Subject);
    fn publish(&mut self, subject: Subject, frame: Vec<u8>);

    /// Has everyone hear `frame` from now on, newcomers too, until it is replaced or withdrawn.
    fn set_heartbeat(&mut self, frame: Option<Vec<u8>>);

    /// Moves what has arrived to the end of `frames`. It came before any change of status.
    fn poll(&mut self, frames: &mut Vec<Bytes>) -> Status;

    /// What has gone wrong since the last call, other than the status.
    fn take_complaints(&mut self) -> Vec<Complaint> {
        Vec::new()
    }

    /// Starts a new link, on which every subscription is asked for again.
    fn reconnect(&mut self) {}

    /// The largest frame that it takes.
    fn frame_limit(&self) -> usize {
        usize::MAX
    }

    /// Whether others can vanish without a word, and take time to be heard.
    fn is_remote(&self) -> bool;
}

fn overflow(direction: &str) -> Complaint {
    let mebibytes = limits::BUS_QUEUE >> 20;
    Complaint::Overloaded(format!(
        "Over {mebibytes} MiB waited {direction}, so messages were dropped."
    ))
}

/// The bus of this process for an empty `url`, else NATS.
pub fn open(url: &str) -> Result<Box<dyn Bus>, OpenError> {
    Ok(match url.trim() {
        "" => Hub::of_process().join(),
        url => Box::new(nats::Nats::open(url)?),
    })
}
