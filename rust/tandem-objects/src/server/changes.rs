//! Takes in the changes to mirrored objects, and tells each client what they mean for it.

use super::Server;
use super::mirror::Mirror;
use crate::schema::{FieldId, Keywords};
use crate::wire::{State, ToClient, UpdateCoder};
use crate::{ClientId, ObjectId, ProcessId};

impl Server {
    pub(super) fn sees(&self, client: ClientId, object: &Mirror) -> bool {
        object.owner == Some(client)
            || self
                .watches
                .get(&object.home)
                .is_some_and(|watch| watch.viewers.contains_key(&client))
    }

    pub(super) fn audience(&self, object: &Mirror) -> Vec<ClientId> {
        let viewers =
            self.watches.get(&object.home).into_iter().flat_map(|watch| watch.viewers.keys());
        viewers
            .copied()
            .filter(|&viewer| Some(viewer) != object.owner)
            .chain(object.owner)
            .collect()
    }

    /// An object's changes come once for each of its scopes, so many are repeats.
    pub(super) fn take_state(&mut self, ai: ProcessId, state: &State, query: Option<u32>) {
        let Some(class) = self.schema.dclass(state.class).cloned() else { return };
        let &State { id, born, version, home, owner, .. } = state;
        let stale = self.objects.get(id).is_some_and(|known| {
            if (known.ai, known.born) == (ai, born) {
                query.is_none() && version <= known.version
            } else {
                (born, ai) < (known.born, known.ai)
            }
        });
        self.superseded += usize::from(stale && query.is_some());
        if !stale {
            let (fields, query) = (state.fields.iter().copied().collect(), query.unwrap_or(0));
            let object =
                Mirror { ai, class, born, version, has_gap: false, home, owner, fields, query };
            let is_watched = object.scopes().any(|scope| self.watches.contains_key(&scope));
            // An object that is in no watched scope has no audience either.
            self.replace(id, is_watched.then_some(object));
        }
    }

    /// Puts `new` in the place of whatever has this id, and tells the clients the difference.
    pub(super) fn replace(&mut self, id: ObjectId, new: Option<Mirror>) {
        let old = self.objects.remove(id);
        let same = old
            .as_ref()
            .zip(new.as_ref())
            .filter(|(old, new)| (old.ai, old.born) == (new.ai, new.born));
        if let Some(old) = &old {
            for client in self.audience(old) {
                match same.filter(|(_, new)| self.sees(client, new)) {
                    Some((old, new)) => self.send_difference(client, id, old, new),
                    None => self.sessions.send_leave(client, id, self.now),
                }
            }
        }
        if let Some(new) = &new {
            for client in self.audience(new) {
                if !same.is_some_and(|(old, _)| self.sees(client, old)) {
                    self.sessions.send(client, &new.entry(id, client));
                }
            }
        }
        if let Some(new) = new {
            self.objects.insert(id, new);
        }
    }

    fn send_difference(&mut self, client: ClientId, id: ObjectId, old: &Mirror, new: &Mirror) {
        let (owned, owns) = (old.owner == Some(client), new.owner == Some(client));
        if old.home != new.home {
            self.sessions.send(client, &ToClient::Moved { id, location: new.home.location() });
        }
        for (field, args) in new.fields.shown(&new.class, Keywords::known_to(owned && owns)) {
            if old.fields.get(field) != Some(args)
                && new.class.field(field).is_some_and(|field| field.keywords.is_pushed_to(owns))
            {
                self.sessions.send_update(client, &mut UpdateCoder::new(id, field, args));
            }
        }
        if owned != owns {
            self.sessions.note_loss(client, id, self.now);
            self.sessions.send(client, &new.entry(id, client));
        }
    }

    /// The sender of a stored field gets an echo in place of the update.
    pub(super) fn update(
        &mut self,
        ai: ProcessId,
        id: ObjectId,
        version: u64,
        (field, args): (FieldId, &[u8]),
        sender: Option<ClientId>,
    ) {
        let is_next = |object: &&mut Mirror| object.ai == ai && version > object.version;
        let Some(object) = self.objects.get_mut(id).filter(is_next) else { return };
        let Some(declared) = object.class.field(field) else { return };
        let (keywords, skipped) = (declared.keywords, version - object.version > 1);
        object.version = version;
        object.has_gap |= skipped;
        if keywords.any(Keywords::KEPT) {
            object.fields.keep(&object.class, declared, args);
        }
        let mut update = UpdateCoder::new(id, field, args);
        if keywords.is_pushed_to(false)
            && let Some(watch) = self.watches.get(&object.home)
        {
            for &viewer in watch.viewers.keys() {
                if Some(viewer) != sender && Some(viewer) != object.owner {
                    self.sessions.send_update(viewer, &mut update);
                }
            }
        }
        if let Some(owner) = object.owner
            && Some(owner) != sender
            && keywords.is_pushed_to(true)
        {
            self.sessions.send_update(owner, &mut update);
        }
        if let Some(sender) = sender {
            let owns = object.owner == Some(sender);
            let watch = self.watches.get(&object.home);
            if keywords.is_echoed(owns)
                && (owns || watch.is_some_and(|watch| watch.viewers.contains_key(&sender)))
            {
                self.sessions.send(sender, &ToClient::Echo { id, field, args });
            }
        }
        if skipped {
            object.scopes().for_each(|scope| self.ask_again(ai, scope));
        }
    }

    /// A client that does not see the object gets nothing, unless it is a global one.
    pub(super) fn direct(&mut self, client: ClientId, id: ObjectId, field: FieldId, args: &[u8]) {
        let Some(keywords) = self.schema.field(field).map(|field| field.keywords) else { return };
        let object = self.objects.get(id);
        let owned = object.is_some_and(|object| object.owner == Some(client));
        let sees = id.is_global() || object.is_some_and(|object| self.sees(client, object));
        if sees && keywords.any(Keywords::known_to(owned)) {
            self.sessions.send_update(client, &mut UpdateCoder::new(id, field, args));
        }
    }
}
