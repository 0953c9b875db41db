//! The server repository: it mirrors the scopes that its clients watch, tells each client what it
//! may see, and checks all that they send.
//!
//! A client sees an object just when it is a viewer of the object's home or is its owner. Nothing
//! else records who sees what, so every change to either sends the difference at once.

mod changes;
mod guard;
mod interest;
mod mirror;
mod outages;
mod packets;
mod sessions;
mod sync;

use std::sync::Arc;
use std::time::Duration;

use ahash::AHashMap;
use mirror::Mirrors;
use sessions::Sessions;
use tandem_core::session::{DisconnectReason, Farewell};

use crate::bus::{Bus, Subject};
use crate::member::{Listener, Member, News, Round};
use crate::schema::Schema;
use crate::wire::{Cause, Note, Presence, Role, Settlement, ToClient};
use crate::{ClientId, ProcessId, Scope};

/// A scope that is mirrored.
#[derive(Default)]
struct Watch {
    /// With the number of its interests that hold the scope.
    viewers: AHashMap<ClientId, u32>,
    /// When a viewer last left.
    last_viewed: Duration,
    /// The AIs that owe an answer, and when they were asked.
    awaited: AHashMap<ProcessId, Duration>,
    /// Every AI has answered once.
    complete: bool,
}

pub struct Server {
    /// Whether new clients reach only global objects until an AI lets them in.
    pub require_authentication: bool,
    schema: Arc<Schema>,
    member: Member,
    now: Duration,
    sessions: Sessions,
    watches: AHashMap<Scope, Watch>,
    objects: Mirrors,
    /// What the next flush asks, of one AI or of all.
    questions: AHashMap<Subject, Vec<Scope>>,
    queries: u32,
    /// How many objects of the answer in progress were passed over for a later one of the same id.
    superseded: usize,
    /// The clients with an interest that may have become complete.
    to_check: Vec<ClientId>,
    audits: Round<Scope>,
    ejections: Vec<(ClientId, Farewell)>,
}

impl Server {
    pub fn new(schema: Arc<Schema>, bus: Box<dyn Bus>) -> Self {
        let mut member = Member::new(bus, Role::Server, schema.fingerprint());
        member.announce(Presence::default());
        Self {
            require_authentication: true,
            watches: [(Scope::Owned(member.id), Watch::default())].into(),
            schema,
            member,
            now: Duration::ZERO,
            sessions: Sessions::default(),
            objects: Mirrors::default(),
            questions: AHashMap::new(),
            queries: 0,
            superseded: 0,
            to_check: Vec::new(),
            audits: Round::new(),
            ejections: Vec::new(),
        }
    }

    /// Until then it does not know which AIs there are, and should be given no client.
    pub fn is_ready(&self) -> bool {
        self.member.is_settled()
    }

    pub fn client_count(&self) -> usize {
        self.sessions.by_id.len()
    }

    /// Whether the client is here, and no AI has let it in yet.
    pub fn awaits_sign_in(&self, client: ClientId) -> bool {
        self.sessions.by_id.get(&client).is_some_and(|session| !session.authenticated)
    }

    pub fn mirrored_count(&self) -> usize {
        self.objects.len()
    }

    pub fn add_client(&mut self) -> ClientId {
        self.sessions.open(self.member.id, !self.require_authentication)
    }

    pub fn remove_client(&mut self, client: ClientId) {
        if let Some(session) = self.sessions.by_id.remove(&client) {
            session.scopes().for_each(|scope| self.close(client, scope));
            self.member.send(Subject::Ais, &Note::Left(client));
        }
    }

    /// Reads the bus and runs the timers.
    pub fn poll(&mut self, now: Duration) {
        self.now = now;
        self.listen(now);
        if let Some(scopes) = self.audits.next(now, self.watches.keys().copied()) {
            self.audit(scopes);
            self.end_idle_watches();
            self.sessions.forget_losses(now);
        }
    }

    /// Publishes what is queued, and hands over each client's packets.
    pub fn flush(&mut self, send: impl FnMut(ClientId, &[u8])) {
        self.complete_interests();
        for client in self.sessions.flush(send) {
            self.eject(
                client,
                DisconnectReason::Timeout,
                "Your connection could not keep up with the game.",
            );
        }
        self.ask_questions();
        self.member.flush();
    }

    /// The clients that were removed and whose connections must be ended, after their packets.
    pub fn take_ejections(&mut self) -> Vec<(ClientId, Farewell)> {
        std::mem::take(&mut self.ejections)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        self.member.warnings.take()
    }

    pub(crate) fn eject(&mut self, client: ClientId, reason: DisconnectReason, detail: &str) {
        if self.sessions.keep_last_words(client) {
            self.ejections.push((client, Farewell::new(reason, detail)));
            self.remove_client(client);
        }
    }

    fn take_note(&mut self, from: ProcessId, note: Note) {
        match note {
            Note::Update { id, version, field, sender, args } => {
                self.update(from, id, version, (field, args), sender)
            }
            Note::Changed(state) => self.take_state(from, &state, None),
            Note::Answer { query, state } => self.take_state(from, &state, Some(query)),
            Note::Deleted { id, born } => {
                let known = self.objects.get(id).map(|object| (object.ai, object.born));
                if known == Some((from, born)) {
                    self.replace(id, None);
                }
            }
            Note::Answered { query, scope, count } => self.answered(from, query, scope, count),
            Note::Digests(digests) => self.compare(from, &digests),
            Note::Direct { client, id, field, args } => self.direct(client, id, field, args),
            Note::Settled(Settlement { client, id, through }) => {
                self.sessions.send(client, &ToClient::Settled { id, through });
            }
            Note::Authenticate(client) => {
                if let Some(session) = self.sessions.by_id.get_mut(&client) {
                    session.authenticated = true;
                }
            }
            Note::Eject { client, cause, detail } => {
                let reason = match cause {
                    Cause::Kicked => DisconnectReason::Kicked,
                    Cause::Violation => DisconnectReason::ProtocolViolation,
                    Cause::LostTouch => DisconnectReason::Timeout,
                };
                self.eject(client, reason, detail);
            }
            Note::RollCall(mut clients) => {
                clients.retain(|client| !self.sessions.by_id.contains_key(client));
                if !clients.is_empty() {
                    self.member.send(Subject::Process(from), &Note::Absent(clients));
                }
            }
            _ => {}
        }
    }
}

impl Listener for Server {
    fn member(&mut self) -> &mut Member {
        &mut self.member
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Joined(ai, Role::Ai) => self.meet(ai),
            News::Left(ai, Role::Ai) => self.forget(ai),
            News::Missed(ai) => self.eject_viewers_of(ai),
            News::MissedBy(ai, after) => self.eject_senders_to(ai, after),
            News::Note(from, note) => self.take_note(from, note),
            _ => {}
        }
    }
}
