//! The server's copies of objects, by id and by scope.

use std::collections::BTreeSet;
use std::sync::Arc;

use ahash::AHashMap;

use crate::schema::{Class, Keywords};
use crate::wire::ToClient;
use crate::{ClientId, ObjectId, ProcessId, Scope, Stored};

/// `ai`, `home` and `owner` stay as they are while it is among the [`Mirrors`].
pub struct Mirror {
    pub ai: ProcessId,
    pub class: Arc<Class>,
    pub born: u64,
    pub version: u64,
    /// An update was missed, so `fields` may not be those of `version`.
    pub has_gap: bool,
    pub home: Scope,
    pub owner: Option<ClientId>,
    pub fields: Stored,
    /// The last query whose answer had it.
    pub query: u32,
}

impl Mirror {
    pub fn scopes(&self) -> impl Iterator<Item = Scope> + use<> {
        Scope::all(self.home, self.owner)
    }

    pub fn entry(&self, id: ObjectId, client: ClientId) -> ToClient<'_> {
        let owned = self.owner == Some(client);
        let fields = self.fields.shown(&self.class, Keywords::known_to(owned));
        ToClient::Enter { id, class: self.class.id, location: self.home.location(), owned, fields }
    }
}

#[derive(Default)]
pub struct Mirrors {
    by_id: AHashMap<ObjectId, Mirror>,
    by_scope: AHashMap<Scope, BTreeSet<(ProcessId, ObjectId)>>,
}

impl Mirrors {
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn get(&self, id: ObjectId) -> Option<&Mirror> {
        self.by_id.get(&id)
    }

    pub fn get_mut(&mut self, id: ObjectId) -> Option<&mut Mirror> {
        self.by_id.get_mut(&id)
    }

    /// The id must be free.
    pub fn insert(&mut self, id: ObjectId, object: Mirror) {
        for scope in object.scopes() {
            self.by_scope.entry(scope).or_default().insert((object.ai, id));
        }
        self.by_id.insert(id, object);
    }

    pub fn remove(&mut self, id: ObjectId) -> Option<Mirror> {
        let object = self.by_id.remove(&id)?;
        for scope in object.scopes() {
            let ids = self.by_scope.entry(scope).or_default();
            ids.remove(&(object.ai, id));
            if ids.is_empty() {
                self.by_scope.remove(&scope);
            }
        }
        Some(object)
    }

    pub fn iter(&self) -> impl Iterator<Item = (ObjectId, &Mirror)> {
        self.by_id.iter().map(|(&id, object)| (id, object))
    }

    /// Each AI's by id, so that what it made first mostly comes first.
    pub fn within(&self, scope: Scope) -> impl Iterator<Item = (ObjectId, &Mirror)> {
        self.by_scope.get(&scope).into_iter().flatten().map(|&(_, id)| (id, &self.by_id[&id]))
    }

    pub fn of(&self, ai: ProcessId, scope: Scope) -> impl Iterator<Item = (ObjectId, &Mirror)> {
        let ids = self.by_scope.get(&scope).into_iter();
        ids.flat_map(move |ids| ids.range((ai, ObjectId(0))..=(ai, ObjectId(u32::MAX))))
            .map(|&(_, id)| (id, &self.by_id[&id]))
    }
}
