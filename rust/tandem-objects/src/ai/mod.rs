//! The AI repository: it holds objects, and every change to one passes through it.
//!
//! That gives each object one order of changes, and lets a `db` field be saved before anyone
//! hears of it.

mod claims;
mod clients;
mod inbox;
mod lifecycle;
mod updates;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ahash::{AHashMap, AHashSet};

use crate::bus::{Bus, Subject};
use crate::database::{Database, DatabaseError};
use crate::ids::free_block;
use crate::member::{Listener, Member, Round};
use crate::schema::{Class, Field, Keywords, Schema, ValueError};
use crate::wire::{Presence, Role, State};
use crate::{ClientId, ObjectId, ProcessId, Scope, Stored, limits};

#[derive(Debug)]
pub enum Event {
    /// It knows who else is on the bus, so its ids are its own.
    Started,
    /// For the object's view. An update from another AI has no sender.
    Field {
        id: ObjectId,
        field: Arc<Field>,
        args: Vec<u8>,
        sender: Option<ClientId>,
    },
    ClientLeft(ClientId),
}

#[derive(Debug, thiserror::Error)]
pub enum AiError {
    #[error("this AI repository has no object {}", .0.0)]
    UnknownObject(ObjectId),
    #[error("object {} already exists in this AI repository", .0.0)]
    Exists(ObjectId),
    #[error("the id of a global object must be from 1 to {}", ObjectId::GLOBAL.end - 1)]
    NotGlobal,
    #[error("a global object has no location and no owner")]
    IsGlobal,
    #[error("this AI repository has no ids left")]
    NoIds,
    #[error("persistent objects need a database_path")]
    NoDatabase,
    #[error("object {} may be loaded in another AI repository: wait for the started signal", .0.0)]
    TooEarly(ObjectId),
    #[error("{0} is not kept: it is neither required, ram nor db")]
    NotStored(String),
    #[error(
        "nobody would get {0}: it is neither broadcast, ownrecv nor kept. To reach one client, use send_update_to"
    )]
    NoAudience(String),
    #[error(
        "this client may not be sent {0}: that takes clrecv or broadcast, or ownrecv for the owner"
    )]
    NotForClient(String),
    #[error("an object's stored fields hold at most {} bytes", limits::OBJECT_BYTES)]
    TooLarge,
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Database(#[from] DatabaseError),
}

type Outcome<T = ()> = Result<T, AiError>;

pub struct Object {
    pub class: Arc<Class>,
    pub home: Scope,
    pub owner: Option<ClientId>,
    pub fields: Stored,
    pub persistent: bool,
    born: u64,
    version: u64,
}

impl Object {
    fn scopes(&self) -> impl Iterator<Item = Scope> + Clone + use<> {
        Scope::all(self.home, self.owner)
    }

    /// What no client may learn never goes on the bus.
    fn state(&self, id: ObjectId) -> State<'_> {
        let &Self { born, version, home, owner, .. } = self;
        State {
            id,
            class: self.class.id,
            born,
            version,
            home,
            owner,
            fields: self.fields.shown(&self.class, Keywords::VISIBLE),
        }
    }
}

pub struct Ai {
    schema: Arc<Schema>,
    member: Member,
    database: Option<Database>,
    presence: Presence,
    started: bool,
    now: Duration,
    last_born: u64,
    objects: AHashMap<ObjectId, Object>,
    scopes: AHashMap<Scope, AHashSet<ObjectId>>,
    claims: claims::Claims,
    /// How many ids and zones it has handed out from its block.
    ids_used: u32,
    zones_used: u32,
    /// The clients that it has had to do with, and the objects that each owns.
    clients: AHashMap<ClientId, AHashSet<ObjectId>>,
    /// What it has asked the servers to do with clients that have not been heard to leave.
    orders: AHashMap<ClientId, clients::Order>,
    /// Clients that were given up with their server, in case that turns out to be alive.
    given_up: VecDeque<ClientId>,
    roll_calls: Round<ClientId>,
    tasks: VecDeque<inbox::Task>,
    /// What it sent to itself. That waits for the next poll, so that a chain of replies cannot hang it.
    deferred: Vec<inbox::Task>,
    /// The AIs that were reported for having the same block.
    rivals: AHashSet<ProcessId>,
}

impl Ai {
    pub fn new(
        schema: Arc<Schema>,
        bus: Box<dyn Bus>,
        database: Option<Database>,
        now: Duration,
    ) -> Outcome<Self> {
        let database_block = database.as_ref().map_or(Ok(0), Database::block)?;
        let presence = Presence {
            block: fastrand::u32(ObjectId::TRANSIENT_BLOCKS),
            committed: false,
            database_block,
        };
        let mut member = Member::new(bus, Role::Ai, schema.fingerprint());
        member.subscribe(Subject::Ais);
        member.announce(presence);
        let (objects, scopes, clients, given_up, tasks, deferred, rivals) = Default::default();
        let mut ai = Self {
            schema,
            member,
            database,
            presence,
            started: false,
            now,
            last_born: 0,
            objects,
            scopes,
            claims: claims::Claims::default(),
            ids_used: 0,
            zones_used: 0,
            clients,
            orders: AHashMap::new(),
            given_up,
            roll_calls: Round::new(),
            tasks,
            deferred,
            rivals,
        };
        ai.poll(now);
        Ok(ai)
    }

    pub fn object(&self, id: ObjectId) -> Option<&Object> {
        self.objects.get(&id)
    }

    /// Reads the bus and runs the timers. What came takes effect in [`next_event`](Self::next_event).
    pub fn poll(&mut self, now: Duration) {
        self.now = now;
        self.tasks.extend(self.deferred.drain(..));
        self.listen(now);
        for ObjectId(id) in self.claims.take_conflicts() {
            self.member.warn(format!(
                "Another AI repository has object {id} too. Clients see that one, and this one gets \
                 no requests while it lasts."
            ));
        }
        self.defend_block();
        if !self.started && self.member.is_settled() {
            self.started = true;
            self.commit_block();
            self.tasks.push_front(inbox::Task::Start);
        }
        let strangers = self.orders.keys().filter(|client| !self.clients.contains_key(client));
        let all = self.clients.keys().chain(strangers).copied();
        if let Some(clients) = self.roll_calls.next(now, all) {
            self.call_roll(clients);
        }
    }

    /// What was saved is on the disk before anyone hears of it.
    pub fn flush(&mut self) {
        if let Some(Err(error)) = self.database.as_mut().map(Database::sync) {
            self.member.warn(format!("The last writes may not survive a power cut: {error}."));
        }
        self.member.flush();
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.member.warnings.take()
    }

    /// A zone that no other call gives, in any AI of the cluster, until 2^18 more were asked for.
    pub fn allocate_zone(&mut self) -> u32 {
        self.zones_used = self.zones_used.wrapping_add(1);
        self.in_block(self.zones_used)
    }

    fn allocate_id(&mut self) -> Outcome<ObjectId> {
        for _ in 0..1 << ObjectId::TRANSIENT_BITS {
            self.ids_used = self.ids_used.wrapping_add(1);
            let id = ObjectId(self.in_block(self.ids_used));
            if !self.objects.contains_key(&id) {
                return Ok(id);
            }
        }
        Err(AiError::NoIds)
    }

    fn in_block(&mut self, count: u32) -> u32 {
        self.commit_block();
        let size = 1 << ObjectId::TRANSIENT_BITS;
        self.presence.block * size + count % size
    }

    fn commit_block(&mut self) {
        if !std::mem::replace(&mut self.presence.committed, true) {
            self.member.announce(self.presence);
        }
    }

    /// Gives way to an AI that has the same block, while that is possible.
    fn defend_block(&mut self) {
        let rival = self.member.ais().find(|(_, other)| other.block == self.presence.block);
        let Some((rival, &Presence { committed, .. })) = rival else { return };
        if !self.presence.committed {
            let taken = |block| self.member.ais().any(|(_, other)| other.block == block);
            self.presence.block =
                free_block(ObjectId::TRANSIENT_BLOCKS, taken).unwrap_or(self.presence.block);
            self.member.announce(self.presence);
        } else if committed && self.rivals.insert(rival) {
            self.member.warn(
                "Another AI repository uses the same object ids. Restart one of them, and create no object \
                 before the started signal."
                    .into(),
            );
        }
    }
}
