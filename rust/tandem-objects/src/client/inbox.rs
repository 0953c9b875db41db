//! What the server sends. Each message takes effect only when the game asks for its event.

use std::time::Duration;

use super::{Client, Event, Object};
use crate::schema::{FieldId, Keywords};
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
        if let Some(event) = self.settle() {
            return Ok(Some(event));
        }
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
            ToClient::Leave(id) => {
                self.writes.forget_object(id);
                self.objects.remove(&id).map(|_| Event::Left(id))
            }
            ToClient::Echo { id, field, args } => self.take_echo(id, field, args)?,
            ToClient::Settled { id, through } => {
                self.settling = Some((id, through));
                self.settle()
            }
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
        for (atom, share) in object.class.split(&field, args) {
            self.writes.hear(id, atom.id, share);
        }
        Ok(Some(Event::Field { id, field, args: args.to_vec() }))
    }

    /// The game hears of its own write only if another's has come in between.
    fn take_echo(
        &mut self,
        id: ObjectId,
        field: FieldId,
        args: &[u8],
    ) -> Result<Option<Event>, Malformed> {
        let Some(Object { class, fields, .. }) = self.objects.get_mut(&id) else { return Ok(None) };
        let Some(field) = class.field(field) else { return Ok(None) };
        field.check(args).map_err(|_| Malformed)?;
        let mut is_news = false;
        for (atom, share) in class.split(field, args) {
            if self.writes.confirm(id, atom.id, share) && fields.get(atom.id) != Some(share) {
                fields.set(atom.id, share);
                is_news = true;
            }
        }
        if !is_news {
            return Ok(None);
        }
        // Some of a molecular field's atoms may have been written again since.
        let present = fields.read(class, field).filter(|present| field.check(present).is_ok());
        let args = present.unwrap_or_else(|| args.to_vec());
        Ok(Some(Event::Field { id, field: field.clone(), args }))
    }

    /// Puts back the next field whose write was dropped.
    fn settle(&mut self) -> Option<Event> {
        let (id, through) = self.settling.take()?;
        let object = self.objects.get_mut(&id)?;
        loop {
            match self.writes.settle(id, through)? {
                (field, None) => object.fields.remove(field),
                (field, Some(args)) if object.fields.get(field) == Some(&args) => {}
                (field, Some(args)) => {
                    object.fields.set(field, &args);
                    self.settling = Some((id, through));
                    return Some(Event::Field {
                        id,
                        field: object.class.field(field)?.clone(),
                        args,
                    });
                }
            }
        }
    }

    /// An entry of an object that is here already does not undo the writes that are on their way.
    fn carry_writes_over(&mut self, id: ObjectId, object: &mut Object) {
        let Some(known) = self.objects.get(&id) else { return };
        let audience = Keywords::known_to(object.owned);
        for field in self.writes.fields_of(id) {
            if !object.class.field(field).is_some_and(|field| field.keywords.any(audience)) {
                self.writes.forget(id, field);
                continue;
            }
            if let Some(agreed) = object.fields.get(field) {
                self.writes.hear(id, field, agreed);
            }
            if let Some(shown) = known.fields.get(field) {
                object.fields.set(field, shown);
            }
        }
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
        self.carry_writes_over(id, &mut object);
        self.objects.insert(id, object);
        Ok(Some(event))
    }
}
