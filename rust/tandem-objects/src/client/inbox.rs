//! What the server sends. Each message takes effect only when the game asks for its event.

use std::time::Duration;

use super::{Client, Event, Object};
use crate::schema::FieldId;
use crate::wire::{self, Fields, ToClient};
use crate::{ObjectId, Stored};

/// The server sent something that breaks the protocol or the schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

impl Client {
    pub fn handle_packet(&mut self, now: Duration, packet: Vec<u8>) {
        self.incoming.push_back((now, packet));
    }

    pub fn next_event(&mut self) -> Result<Option<Event>, Malformed> {
        while let Some((arrival, packet)) = self.incoming.pop_front() {
            let mut rest = &packet[std::mem::take(&mut self.read)..];
            while !rest.is_empty() {
                let message = wire::read(&mut rest).ok_or(Malformed)?;
                if let Some(event) = self.take(arrival, message)? {
                    self.read = packet.len() - rest.len();
                    self.incoming.push_front((arrival, packet));
                    return Ok(Some(event));
                }
            }
        }
        Ok(None)
    }

    fn take(&mut self, arrival: Duration, message: ToClient) -> Result<Option<Event>, Malformed> {
        Ok(match message {
            ToClient::Update { id, field, args } => self.take_update(id, field, args)?,
            ToClient::NextUpdate { step, args } => {
                let (before, field) = self.last_update.ok_or(Malformed)?;
                self.take_update(ObjectId(before.0.wrapping_add_signed(step)), field, args)?
            }
            ToClient::Enter { id, class, location, owned, fields } => {
                let class = self.schema.dclass(class).ok_or(Malformed)?.clone();
                let object = Object { class, location, owned, fields: Stored::default() };
                self.take_entry(id, object, fields)?
            }
            ToClient::Moved { id, location } => self.objects.get_mut(&id).map(|object| {
                object.location = location;
                Event::Moved(id)
            }),
            ToClient::Leave(id) if id.is_global() => None,
            ToClient::Leave(id) => self.objects.remove(&id).map(|_| Event::Left(id)),
            ToClient::InterestComplete { handle, serial } => {
                let interest =
                    self.interests.get(&handle).filter(|interest| interest.serial == serial);
                interest.map(|_| Event::InterestCompleted(handle))
            }
            ToClient::Pong { ping, time } => {
                let is_first = !self.clock.is_set();
                self.clock.answer(arrival, ping, time);
                is_first.then_some(Event::Ready)
            }
        })
    }

    /// A global object may be one that was not asked for, or of a class that has more fields.
    fn take_update(
        &mut self,
        id: ObjectId,
        field: FieldId,
        args: &[u8],
    ) -> Result<Option<Event>, Malformed> {
        self.last_update = Some((id, field));
        let Some(object) = self.objects.get_mut(&id) else { return Ok(None) };
        let Some(field) = object.class.field(field).cloned() else { return Ok(None) };
        field.check(args).map_err(|_| Malformed)?;
        object.keep(&field, args);
        Ok(Some(Event::Field { id, field, args: args.to_vec() }))
    }

    fn take_entry(
        &mut self,
        id: ObjectId,
        mut object: Object,
        fields: Fields,
    ) -> Result<Option<Event>, Malformed> {
        let event = match self.objects.get(&id) {
            Some(known) if id.is_global() => {
                (object.class, object.owned) = (known.class.clone(), false);
                Event::Entered(id)
            }
            Some(known) if known.class.id == object.class.id => Event::OwnerChanged(id),
            None if !id.is_global() => Event::Entered(id),
            _ => return Err(Malformed),
        };
        for (field, args) in fields {
            if let Some(field) = object.class.field(field) {
                field.check(args).map_err(|_| Malformed)?;
                object.fields.set(field.id, args);
            }
        }
        self.objects.insert(id, object);
        Ok(Some(event))
    }
}
