//! Fields that are sent. In all of these, `field` is of the object's class and `args` fit it.

use std::sync::Arc;

use super::inbox::{Request, Task};
use super::{Ai, AiError, Outcome};
use crate::bus::Subject;
use crate::schema::{Field, Keywords};
use crate::wire::Note;
use crate::{ClientId, ObjectId, limits};

impl Ai {
    /// Like [`set_field`](Self::set_field), but it is a mistake if that would do nothing.
    pub fn send_update(&mut self, id: ObjectId, field: &Field, args: &[u8]) -> Outcome {
        if !field.keywords.is_pushed_to(true) && !field.keywords.any(Keywords::STORED) {
            return Err(AiError::NoAudience(field.name.clone()));
        }
        self.set_field(id, field, args)
    }

    /// Saves, keeps and publishes the field, as its keywords say. After an error nothing has changed.
    pub fn set_field(&mut self, id: ObjectId, field: &Field, args: &[u8]) -> Outcome {
        self.apply(id, field, args, None)
    }

    pub(super) fn apply(
        &mut self,
        id: ObjectId,
        field: &Field,
        args: &[u8],
        sender: Option<ClientId>,
    ) -> Outcome {
        let object = self.objects.get_mut(&id).ok_or(AiError::UnknownObject(id))?;
        let keywords = field.keywords;
        if keywords.any(Keywords::STORED) {
            let before = object.fields.bytes();
            if before + args.len() > limits::OBJECT_BYTES {
                let mut after = object.fields.clone();
                after.keep(&object.class, field, args);
                if after.bytes() > limits::OBJECT_BYTES {
                    return Err(AiError::TooLarge);
                }
            }
            if object.persistent
                && keywords.any(Keywords::DB)
                && let Some(database) = &mut self.database
            {
                database.save(self.member.id, id, object.class.split(field, args))?;
            }
            object.fields.keep(&object.class, field, args);
        }
        if keywords.any(Keywords::BROADCAST)
            || keywords.any(Keywords::KEPT) && keywords.any(Keywords::VISIBLE)
            || keywords.is_echoed(true)
        {
            object.version += 1;
            let note = Note::Update { id, version: object.version, field: field.id, sender, args };
            self.member.send_to_all(object.scopes(), &note);
        } else if let Some(owner) =
            object.owner.filter(|&owner| keywords.any(Keywords::OWNRECV) && Some(owner) != sender)
        {
            self.tell_server(owner, &Note::Direct { client: owner, id, field: field.id, args });
        }
        Ok(())
    }

    /// The value is not kept.
    pub fn send_update_to(
        &mut self,
        client: ClientId,
        id: ObjectId,
        field: &Field,
        args: &[u8],
    ) -> Outcome {
        if !field.keywords.any(Keywords::known_to(self.known(id)?.owner == Some(client))) {
            return Err(AiError::NotForClient(field.name.clone()));
        }
        self.tell_server(client, &Note::Direct { client, id, field: field.id, args });
        Ok(())
    }

    /// Sends a field to an object of any AI, this one too. If nobody has the object, it is lost.
    pub fn send_to_object(&mut self, id: ObjectId, field: &Arc<Field>, args: &[u8]) {
        if self.objects.contains_key(&id) && !self.claims.stands_by(id) {
            let request =
                Request { id, field: field.id, sender: None, as_owner: false, args: args.to_vec() };
            return self.deferred.push(Task::Request(request));
        }
        let subject = match id.transient_block() {
            Some(block) => self
                .member
                .ais()
                .find(|(_, other)| other.block == block)
                .map(|(ai, _)| Subject::Process(ai)),
            None => Some(Subject::Object(id)),
        };
        self.member.send_to_all(
            subject,
            &Note::Request { id, field: field.id, sender: None, as_owner: false, args },
        );
    }
}
