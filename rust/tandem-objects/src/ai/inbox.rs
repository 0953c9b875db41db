//! What comes to an AI over the bus.
//!
//! Questions are answered at once. Requests wait, and take effect one at a time as the game asks
//! for events, so that what a view sees and what is stored never differ.

use super::{Ai, AiError, Event};
use crate::bus::Subject;
use crate::member::{Listener, Member, News};
use crate::schema::{FieldId, Keywords};
use crate::wire::{Cause, Note, Role, Settlement, digest};
use crate::{ClientId, ObjectId, ProcessId, Scope};

pub struct Request {
    pub id: ObjectId,
    pub field: FieldId,
    pub sender: Option<ClientId>,
    pub as_owner: bool,
    pub args: Vec<u8>,
}

pub enum Task {
    Start,
    Request(Request),
    /// Waits its turn behind the requests.
    Settle(Settlement),
    Left(ClientId),
    /// Like `Left`, but perhaps not for the first time.
    Absent(ClientId),
}

impl Ai {
    pub fn next_event(&mut self) -> Option<Event> {
        loop {
            match self.tasks.pop_front()? {
                Task::Start => return Some(Event::Started),
                Task::Request(request) => {
                    if let Some(event) = self.grant(request) {
                        return Some(event);
                    }
                }
                Task::Settle(question) => {
                    self.tell_server(question.client, &Note::Settled(question))
                }
                Task::Absent(client) if !self.clients.contains_key(&client) => {}
                Task::Left(client) | Task::Absent(client) => {
                    self.remove_client(client);
                    return Some(Event::ClientLeft(client));
                }
            }
        }
    }

    fn grant(&mut self, Request { id, field, sender, as_owner, args }: Request) -> Option<Event> {
        // The server judged by its mirror, which may lag.
        let object = self.objects.get(&id).filter(|object| !as_owner || object.owner == sender)?;
        let Some(field) = object.class.field(field).cloned() else {
            let detail =
                format!("A {} has no field {}.", object.class.name, self.schema.field(field)?.name);
            self.refuse(sender, &detail);
            return None;
        };
        field.check(&args).ok()?;
        if let Some(client) = sender {
            self.clients.entry(client).or_default();
        }
        match self.apply(id, &field, &args, sender) {
            Ok(()) => {
                let is_wanted = field.keywords.any(Keywords::AIRECV) || id.is_global();
                return is_wanted.then_some(Event::Field { id, field, args, sender });
            }
            Err(error @ AiError::TooLarge) => {
                self.refuse(sender, &format!("{} is too large: {error}.", field.name))
            }
            Err(error) => {
                self.member.warn(format!("{} of object {} was dropped: {error}.", field.name, id.0))
            }
        }
        None
    }

    fn refuse(&mut self, sender: Option<ClientId>, detail: &str) {
        match sender {
            Some(client) => self.eject_for(client, Cause::Violation, detail),
            None => {
                self.member.warn(format!("An update from an AI repository was dropped. {detail}"))
            }
        }
    }

    fn answer(&mut self, server: ProcessId, query: u32, scope: Scope) {
        let mut ids: Vec<ObjectId> =
            self.scopes.get(&scope).into_iter().flatten().copied().collect();
        ids.sort_unstable();
        for &id in &ids {
            // An owner that got its object before it was let in would be ejected for using it.
            if let Some(owner) = self.objects[&id].owner.filter(|owner| owner.server() == server) {
                self.send_order(owner);
            }
            self.member.send(
                Subject::Process(server),
                &Note::Answer { query, state: self.objects[&id].state(id) },
            );
        }
        self.member.send(
            Subject::Process(server),
            &Note::Answered { query, scope, count: ids.len() as u32 },
        );
    }

    fn digest(&self, scope: Scope) -> u32 {
        let objects =
            self.scopes.get(&scope).into_iter().flatten().map(|&id| (id, &self.objects[&id]));
        digest(objects.map(|(id, object)| (id, object.born, object.version)))
    }
}

impl Listener for Ai {
    fn member(&mut self) -> &mut Member {
        &mut self.member
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Joined(server, Role::Server) => self.welcome_back(server),
            News::Left(server, Role::Server) => self.give_up(server),
            News::Joined(_, Role::Ai) => self.claim_all(),
            News::Left(ai, Role::Ai) => self.claims.release_all(ai),
            News::Note(ai, Note::Claim { id, born }) => self.take_claim(ai, id, born),
            News::Note(ai, Note::Deleted { id, .. }) => self.claims.release(id, ai),
            News::Note(_, Note::Request { id, .. } | Note::Settle(Settlement { id, .. }))
                if self.claims.stands_by(id) => {}
            News::Note(_, Note::Request { sender: Some(client), .. })
                if self.has_lost_touch(client) => {}
            News::Note(_, Note::Request { id, field, sender, as_owner, args }) => {
                self.tasks.push_back(Task::Request(Request {
                    id,
                    field,
                    sender,
                    as_owner,
                    args: args.to_vec(),
                }));
            }
            News::Note(_, Note::Settle(question)) => self.tasks.push_back(Task::Settle(question)),
            News::Note(server, Note::Query { query, scopes }) => {
                scopes.into_iter().for_each(|scope| self.answer(server, query, scope));
            }
            News::Note(server, Note::Audit(scopes)) => {
                let digests = scopes.into_iter().map(|scope| (scope, self.digest(scope))).collect();
                self.member.send(Subject::Process(server), &Note::Digests(digests));
            }
            News::Note(_, Note::Left(client)) => {
                self.orders.remove(&client);
                self.tasks.push_back(Task::Left(client));
            }
            News::Note(_, Note::Absent(clients)) => {
                for client in clients {
                    self.orders.remove(&client);
                    self.tasks.push_back(Task::Absent(client));
                }
            }
            _ => {}
        }
    }
}
