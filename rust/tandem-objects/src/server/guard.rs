//! Checks what clients send. A message that breaks a rule changes nothing, and its sender is ejected.

use tandem_core::session::DisconnectReason;

use super::Server;
use super::sessions::Interest;
use crate::bus::Subject;
use crate::schema::{FieldId, Keywords};
use crate::wire::{self, Note, Settlement, ToClient, ToServer};
use crate::{ClientId, Location, ObjectId, Scope, limits};

/// A sentence that tells the client what it did.
type Verdict = Result<(), String>;

const MALFORMED: &str = "The client sent a malformed message.";
const NOT_SIGNED_IN: &str = "A client that is not authenticated can only reach global objects.";

impl Server {
    pub fn handle_packet(&mut self, client: ClientId, mut packet: &[u8]) {
        let message = wire::read(&mut packet);
        let verdict = match message {
            None => Err(MALFORMED.into()),
            Some(_) if !packet.is_empty() => Err(MALFORMED.into()),
            Some(ToServer::Update { id, field, args }) => self.take_update(client, id, field, args),
            Some(ToServer::SetInterest { handle, serial, parent, mut zones }) => {
                zones.sort_unstable();
                zones.dedup();
                let scopes =
                    zones.iter().map(|&zone| Scope::Zone(Location { parent, zone })).collect();
                self.take_interest(
                    client,
                    handle,
                    Some(Interest { scopes, unconfirmed: Some(serial) }),
                )
            }
            Some(ToServer::RemoveInterest { handle }) => self.take_interest(client, handle, None),
            Some(ToServer::FollowGlobal(id)) => self.follow(client, id),
            Some(ToServer::Settle { id, through }) => {
                self.settle(Settlement { client, id, through });
                Ok(())
            }
            Some(ToServer::Ping(ping)) => {
                self.sessions
                    .send(client, &ToClient::Pong { ping, time: self.now.as_micros() as u64 });
                Ok(())
            }
        };
        if let Err(detail) = verdict {
            self.eject(client, DisconnectReason::ProtocolViolation, &detail);
        }
    }

    fn take_update(
        &mut self,
        client: ClientId,
        id: ObjectId,
        field: FieldId,
        args: &[u8],
    ) -> Verdict {
        let Some(session) = self.sessions.by_id.get_mut(&client) else { return Ok(()) };
        let declared =
            self.schema.field(field).ok_or_else(|| format!("The schema has no field {field}."))?;
        let (name, as_owner) = (&declared.name, !declared.keywords.any(Keywords::sent_by(false)));
        if !declared.keywords.any(Keywords::sent_by(true)) {
            return Err(format!("A client may not send {name}: it is neither clsend nor ownsend."));
        }
        declared
            .check_from_client(args)
            .map_err(|error| format!("The client sent a bad value for {error}."))?;
        if !session.relayed.admit(self.now, declared, args) {
            return Err(format!("The client sent {name} to other clients too quickly."));
        }
        let session = &self.sessions.by_id[&client];
        let subject = if id.is_global() && !as_owner {
            // Its AI checks the class, since the object need not be mirrored here.
            Subject::Object(id)
        } else if !session.authenticated {
            return Err(NOT_SIGNED_IN.into());
        } else {
            let object = self.objects.get(id).filter(|object| self.sees(client, object));
            match object.filter(|object| !as_owner || object.owner == Some(client)) {
                Some(object) if object.class.field(field).is_some() => Subject::Process(object.ai),
                _ if session.losses.contains_key(&id) => return Ok(()),
                Some(object) => {
                    return Err(format!("A {} has no field {name}.", object.class.name));
                }
                None if object.is_some() => {
                    return Err(format!("Only the object's owner may send {name}."));
                }
                None => {
                    return Err(format!(
                        "The client sent {name} to object {}, which it cannot see.",
                        id.0
                    ));
                }
            }
        };
        self.member
            .send(subject, &Note::Request { id, field, sender: Some(client), as_owner, args });
        self.note_request(client, id);
        Ok(())
    }

    /// The question takes the way that the writes took. An object that the client does not see is
    /// leaving it, and needs no answer.
    fn settle(&mut self, question: Settlement) {
        let Settlement { client, id, .. } = question;
        if id.is_global() {
            self.member.send(Subject::Object(id), &Note::Settle(question));
        } else if let Some(object) = self.objects.get(id).filter(|object| self.sees(client, object))
        {
            self.member.send(Subject::Process(object.ai), &Note::Settle(question));
        }
    }

    fn take_interest(
        &mut self,
        client: ClientId,
        handle: u32,
        interest: Option<Interest>,
    ) -> Verdict {
        let Some(session) = self.sessions.by_id.get_mut(&client) else { return Ok(()) };
        if !session.authenticated {
            return Err(NOT_SIGNED_IN.into());
        }
        let new = interest.as_ref().map_or(&[][..], |interest| &interest.scopes);
        let others = session.interests.iter().filter(|(other, _)| **other != handle);
        limits::check_interest(new.len(), others.map(|(_, other)| other.scopes.len()))
            .map_err(|error| format!("The client asked for too much: {error}."))?;
        if session.is_swamped() || !session.zone_changes.has_token(self.now) {
            return Err("The client changed its interests too quickly.".into());
        }
        let old = session.interests.get(&handle).map_or(&[][..], |interest| &interest.scopes);
        let kept = new.iter().filter(|scope| old.binary_search(scope).is_ok()).count();
        // A zone that stays costs only a look-up.
        let changes = (new.len() + old.len() - 2 * kept) as f64 + kept as f64 / 16.0;
        let queued = session.queued();
        self.set_interest(client, handle, interest);
        if let Some(session) = self.sessions.by_id.get_mut(&client) {
            let bytes = (session.queued() - queued) as f64;
            session.zone_changes.spend(changes + bytes / limits::ZONE_CHANGE_BYTES);
        }
        Ok(())
    }

    fn follow(&mut self, client: ClientId, id: ObjectId) -> Verdict {
        let Some(session) = self.sessions.by_id.get_mut(&client) else { return Ok(()) };
        if !id.is_global() {
            return Err(format!("{} is not the id of a global object.", id.0));
        }
        if session.globals.contains(&id) {
            return Ok(());
        }
        if session.globals.len() == limits::CLIENT_GLOBALS {
            return Err(format!(
                "A client may follow at most {} global objects.",
                limits::CLIENT_GLOBALS
            ));
        }
        session.globals.push(id);
        self.open(client, Scope::Global(id));
        Ok(())
    }
}
