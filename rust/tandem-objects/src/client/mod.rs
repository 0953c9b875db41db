//! The client repository: the objects in sight, the interests, and the shared clock.
//!
//! It leaves it to the server to judge what may be sent.

mod clock;
mod inbox;
mod writes;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashMap;
use clock::SharedClock;
pub use inbox::Malformed;
use writes::Writes;

use crate::limits::{self, TooMuchInterest};
use crate::relay::RelayBudget;
use crate::schema::{Class, Field, Keywords, Schema, ValueError};
use crate::wire::{self, LastUpdate, ToServer};
use crate::{Location, ObjectId, Stored};

#[derive(Debug)]
pub enum Event {
    /// The server has answered, and the clock is set.
    Ready,
    /// For a global object: its stored fields have come.
    Entered(ObjectId),
    Field {
        id: ObjectId,
        field: Arc<Field>,
        args: Vec<u8>,
    },
    Moved(ObjectId),
    OwnerChanged(ObjectId),
    /// Never for a global object.
    Left(ObjectId),
    InterestCompleted(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClientError {
    #[error("there is no open interest with the handle {0}")]
    UnknownInterest(u32),
    #[error(transparent)]
    TooMuch(#[from] TooMuchInterest),
    #[error("the id of a global object must be from 1 to {}", ObjectId::GLOBAL.end - 1)]
    NotGlobal,
    #[error("a client may follow at most {} global objects", limits::CLIENT_GLOBALS)]
    TooManyGlobals,
    #[error("global object {} was already asked for as a {}", .0.0, .1)]
    OtherClass(ObjectId, String),
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(
        "{0} was not sent: a client may send the others {rate} bytes a second. Try again later",
        rate = limits::RELAYED_BYTES_PER_SECOND
    )]
    Busy(String),
}

pub struct Object {
    pub class: Arc<Class>,
    pub location: Location,
    pub owned: bool,
    pub fields: Stored,
}

impl Object {
    fn keep(&mut self, field: &Field, args: &[u8]) {
        if field.keywords.any(Keywords::STORED) {
            self.fields.keep(&self.class, field, args);
        }
    }
}

struct Interest {
    zones: usize,
    serial: u32,
}

#[derive(Default)]
pub struct Client {
    schema: Arc<Schema>,
    objects: AHashMap<ObjectId, Object>,
    globals: usize,
    interests: AHashMap<u32, Interest>,
    /// Numbers both the interests and the changes to them.
    serial: u32,
    clock: SharedClock,
    /// Packets with the time when they came, and how much of the first has been read.
    incoming: VecDeque<(Duration, Vec<u8>)>,
    read: usize,
    last_update: LastUpdate,
    outgoing: Vec<Vec<u8>>,
    relayed: RelayBudget,
    writes: Writes,
    /// A `Settled` that may have more fields to put back.
    settling: Option<(ObjectId, u64)>,
    /// The time of the last flush.
    now: Duration,
}

impl Client {
    pub fn new(schema: Arc<Schema>) -> Self {
        Self { schema, ..Self::default() }
    }

    pub fn object(&self, id: ObjectId) -> Option<&Object> {
        self.objects.get(&id)
    }

    pub fn objects(&self) -> impl Iterator<Item = (ObjectId, &Object)> {
        self.objects.iter().map(|(&id, object)| (id, object))
    }

    /// The shared time, in seconds since 1970.
    pub fn time(&self, now: Duration) -> f64 {
        self.clock.time(now)
    }

    /// Hands over the packets for the server. Call it only while connected.
    pub fn flush(&mut self, now: Duration, mut send: impl FnMut(&[u8])) {
        self.now = now;
        if let Some(ping) = self.clock.poll(now) {
            self.send(&ToServer::Ping(ping));
        }
        for (id, through) in self.writes.overdue(now) {
            self.send(&ToServer::Settle { id, through });
        }
        self.outgoing.drain(..).for_each(|packet| send(&packet));
    }

    pub fn add_interest(&mut self, parent: u32, zones: Vec<u32>) -> Result<u32, ClientError> {
        let handle = self.serial.wrapping_add(1);
        self.request_interest(handle, parent, zones).map(|()| handle)
    }

    /// If the interest was not complete yet, only this change will be reported as complete.
    pub fn set_interest(
        &mut self,
        handle: u32,
        parent: u32,
        zones: Vec<u32>,
    ) -> Result<(), ClientError> {
        self.interests.get(&handle).ok_or(ClientError::UnknownInterest(handle))?;
        self.request_interest(handle, parent, zones)
    }

    fn request_interest(
        &mut self,
        handle: u32,
        parent: u32,
        zones: Vec<u32>,
    ) -> Result<(), ClientError> {
        let others = self.interests.iter().filter(|(other, _)| **other != handle);
        limits::check_interest(zones.len(), others.map(|(_, other)| other.zones))?;
        self.serial = self.serial.wrapping_add(1);
        self.interests.insert(handle, Interest { zones: zones.len(), serial: self.serial });
        self.send(&ToServer::SetInterest { handle, serial: self.serial, parent, zones });
        Ok(())
    }

    pub fn remove_interest(&mut self, handle: u32) -> Result<(), ClientError> {
        self.interests.remove(&handle).ok_or(ClientError::UnknownInterest(handle))?;
        self.send(&ToServer::RemoveInterest { handle });
        Ok(())
    }

    /// The object exists here from now on, whether or not an AI has it.
    pub fn follow_global(&mut self, class: &Arc<Class>, id: ObjectId) -> Result<(), ClientError> {
        match self.objects.get(&id) {
            _ if !id.is_global() => return Err(ClientError::NotGlobal),
            Some(known) if known.class.id == class.id => return Ok(()),
            Some(known) => return Err(ClientError::OtherClass(id, known.class.name.clone())),
            None if self.globals == limits::CLIENT_GLOBALS => {
                return Err(ClientError::TooManyGlobals);
            }
            None => self.globals += 1,
        }
        let (location, fields) = Default::default();
        self.objects.insert(id, Object { class: class.clone(), location, owned: false, fields });
        self.send(&ToServer::FollowGlobal(id));
        Ok(())
    }

    /// `field` is of the object's class, and `args` fit it.
    pub fn send_update(
        &mut self,
        id: ObjectId,
        field: &Field,
        args: &[u8],
    ) -> Result<(), ClientError> {
        field.check_from_client(args)?;
        if !self.relayed.admit(self.now, field, args) {
            return Err(ClientError::Busy(field.name.clone()));
        }
        if let Some(object) = self.objects.get_mut(&id) {
            if field.keywords.is_echoed(object.owned) {
                for (atom, _) in object.class.split(field, args) {
                    self.writes.add(self.now, id, atom.id, object.fields.get(atom.id));
                }
            }
            object.keep(field, args);
        }
        self.send(&ToServer::Update { id, field: field.id, args });
        Ok(())
    }

    fn send(&mut self, message: &ToServer) {
        self.outgoing.push(wire::to_bytes(message));
    }
}
