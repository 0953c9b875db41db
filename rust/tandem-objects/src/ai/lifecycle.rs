//! Objects come, move, change owner and go.

use std::sync::Arc;

use super::{Ai, AiError, Object, Outcome};
use crate::bus::Subject;
use crate::database::{Database, DatabaseError};
use crate::schema::{Class, Field, Keywords};
use crate::wire::Note;
use crate::{ClientId, Location, ObjectId, ProcessId, Scope, Stored, limits};

/// Fields of the object's class, with their packed arguments.
pub type Initial = [(Arc<Field>, Vec<u8>)];

impl Ai {
    pub fn create(
        &mut self,
        class: &Arc<Class>,
        location: Location,
        initial: &Initial,
        persistent: bool,
    ) -> Outcome<ObjectId> {
        let fields = complete(class, gather(class, initial)?)?;
        let id = if persistent { self.create_record(class, &fields)? } else { self.allocate_id()? };
        self.insert(id, class.clone(), Scope::Zone(location), fields, persistent);
        Ok(id)
    }

    fn create_record(&mut self, class: &Class, fields: &Stored) -> Outcome<ObjectId> {
        let taken: Vec<u32> = self.member.ais().map(|(_, other)| other.database_block).collect();
        let me = self.member.id;
        let id = self.database()?.create(me, class, fields, &taken)?;
        let block = id.0 >> ObjectId::PERSISTENT_BITS;
        if std::mem::replace(&mut self.presence.database_block, block) != block {
            self.member.announce(self.presence);
        }
        Ok(id)
    }

    pub fn create_global(&mut self, class: &Arc<Class>, id: ObjectId) -> Outcome {
        if !id.is_global() {
            return Err(AiError::NotGlobal);
        }
        self.require_absent(id)?;
        self.insert(
            id,
            class.clone(),
            Scope::Global(id),
            complete(class, Stored::default())?,
            false,
        );
        Ok(())
    }

    pub(super) fn claim_all(&mut self) {
        let shared = self.objects.keys().filter(|id| id.transient_block().is_none());
        for id in shared.copied().collect::<Vec<_>>() {
            self.claim(id);
        }
    }

    fn claim(&mut self, id: ObjectId) {
        if let Some(&Object { born, .. }) = self.objects.get(&id) {
            self.member.send(Subject::Object(id), &Note::Claim { id, born });
        }
    }

    /// The order is the one that servers go by.
    pub(super) fn take_claim(&mut self, ai: ProcessId, id: ObjectId, born: u64) {
        let Some(ours) = self.objects.get(&id) else { return };
        if (born, ai) < (ours.born, self.member.id) {
            self.claim(id);
        } else {
            self.claims.give_way(id, ai);
        }
    }

    pub fn load(&mut self, id: ObjectId, location: Location) -> Outcome {
        self.require_absent(id)?;
        let database = self.database.as_mut().ok_or(AiError::NoDatabase)?;
        // Until it has started it does not know who else is alive.
        let is_alive = |holder| !self.started || self.member.peers.contains_key(&holder);
        let (class, saved) = match database.load(self.member.id, id, &self.schema, is_alive) {
            Err(DatabaseError::Held(_)) if !self.started => return Err(AiError::TooEarly(id)),
            loaded => loaded?,
        };
        let fields = complete(&class, saved)?;
        self.insert(id, class, Scope::Zone(location), fields, true);
        Ok(())
    }

    /// Looks in the database for an object by one of its `db` fields.
    pub fn find(&mut self, class: &Class, field: &Field, args: &[u8]) -> Outcome<Option<ObjectId>> {
        Ok(self.database()?.find(class, field, args)?)
    }

    /// A persistent object stays in the database, unless `erase`.
    pub fn delete(&mut self, id: ObjectId, erase: bool) -> Outcome {
        let me = self.member.id;
        match (self.known(id)?.persistent, erase) {
            (true, true) => self.database()?.erase(me, id)?,
            (true, false) => self.database()?.release(me, id)?,
            _ => {}
        }
        let object = self.take(id)?;
        let deleted = Note::Deleted { id, born: object.born };
        self.member.send_to_all(object.scopes(), &deleted);
        if id.transient_block().is_none() {
            self.claims.remove(id);
            self.member.send(Subject::Object(id), &deleted);
        }
        self.member.unsubscribe(Subject::Object(id));
        Ok(())
    }

    pub fn set_location(&mut self, id: ObjectId, location: Location) -> Outcome {
        let owner = self.known(id)?.owner;
        self.rehome(id, Scope::Zone(location), owner)
    }

    pub fn set_owner(&mut self, id: ObjectId, owner: Option<ClientId>) -> Outcome {
        let home = self.known(id)?.home;
        self.rehome(id, home, owner)
    }

    fn rehome(&mut self, id: ObjectId, home: Scope, owner: Option<ClientId>) -> Outcome {
        let known = self.known(id)?;
        if id.is_global() {
            return Err(AiError::IsGlobal);
        }
        if (known.home, known.owner) != (home, owner) {
            let old = self.take(id)?;
            let former = old.scopes();
            self.put(id, Object { home, owner, version: old.version + 1, ..old }, former);
        }
        Ok(())
    }

    fn insert(
        &mut self,
        id: ObjectId,
        class: Arc<Class>,
        home: Scope,
        fields: Stored,
        persistent: bool,
    ) {
        self.last_born = (self.now.as_micros() as u64).max(self.last_born + 1);
        let object = Object {
            class,
            home,
            owner: None,
            fields,
            persistent,
            born: self.last_born,
            version: 1,
        };
        self.put(id, object, std::iter::empty());
        if id.transient_block().is_none() {
            self.member.subscribe(Subject::Object(id));
            self.claim(id);
        }
    }

    /// Files an object, and announces it in its scopes and in its `former` ones.
    fn put(&mut self, id: ObjectId, object: Object, former: impl Iterator<Item = Scope>) {
        let left = former.filter(|&scope| object.scopes().all(|kept| kept != scope));
        self.member.send_to_all(object.scopes().chain(left), &Note::Changed(object.state(id)));
        for scope in object.scopes() {
            self.scopes.entry(scope).or_default().insert(id);
        }
        if let Some(owner) = object.owner {
            self.clients.entry(owner).or_default().insert(id);
        }
        self.objects.insert(id, object);
    }

    fn take(&mut self, id: ObjectId) -> Outcome<Object> {
        let object = self.objects.remove(&id).ok_or(AiError::UnknownObject(id))?;
        for scope in object.scopes() {
            let ids = self.scopes.entry(scope).or_default();
            ids.remove(&id);
            if ids.is_empty() {
                self.scopes.remove(&scope);
            }
        }
        if let Some(owned) = object.owner.and_then(|owner| self.clients.get_mut(&owner)) {
            owned.remove(&id);
        }
        Ok(object)
    }

    pub(super) fn known(&self, id: ObjectId) -> Outcome<&Object> {
        self.objects.get(&id).ok_or(AiError::UnknownObject(id))
    }

    fn require_absent(&self, id: ObjectId) -> Outcome {
        if self.objects.contains_key(&id) { Err(AiError::Exists(id)) } else { Ok(()) }
    }

    fn database(&mut self) -> Outcome<&mut Database> {
        self.database.as_mut().ok_or(AiError::NoDatabase)
    }
}

fn gather(class: &Class, initial: &Initial) -> Outcome<Stored> {
    if let Some((field, _)) =
        initial.iter().find(|(field, _)| !field.keywords.any(Keywords::STORED))
    {
        return Err(AiError::NotStored(field.name.clone()));
    }
    Ok(initial
        .iter()
        .flat_map(|(field, args)| class.split(field, args))
        .map(|(atom, args)| (atom.id, args))
        .collect())
}

/// Gives each required field that has no value its default.
fn complete(class: &Class, mut fields: Stored) -> Outcome<Stored> {
    for field in class.fields() {
        if field.keywords.any(Keywords::REQUIRED)
            && field.atoms().is_empty()
            && fields.get(field.id).is_none()
        {
            fields.set(field.id, &field.pack_default()?);
        }
    }
    if fields.bytes() > limits::OBJECT_BYTES { Err(AiError::TooLarge) } else { Ok(fields) }
}
