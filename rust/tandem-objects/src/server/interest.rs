//! Opens and closes scopes for clients, and tells them when an interest is complete.

use super::sessions::Interest;
use super::{Server, Watch};
use crate::bus::Subject;
use crate::wire::ToClient;
use crate::{ClientId, ObjectId, Scope};

impl Server {
    /// New scopes open before old ones close, so an object that is in both never leaves.
    pub(super) fn set_interest(
        &mut self,
        client: ClientId,
        handle: u32,
        interest: Option<Interest>,
    ) {
        let Some(session) = self.sessions.by_id.get_mut(&client) else { return };
        let opened = interest.as_ref().map(|interest| interest.scopes.clone()).unwrap_or_default();
        let old = match interest {
            Some(interest) => session.interests.insert(handle, interest),
            None => session.interests.remove(&handle),
        };
        opened.into_iter().for_each(|scope| self.open(client, scope));
        old.into_iter().flat_map(|old| old.scopes).for_each(|scope| self.close(client, scope));
        self.to_check.push(client);
    }

    pub(super) fn open(&mut self, client: ClientId, scope: Scope) {
        if !self.watches.contains_key(&scope) {
            self.start_watch(scope);
        }
        let holds = self.watches.entry(scope).or_default().viewers.entry(client).or_default();
        *holds += 1;
        if *holds == 1 {
            for id in self.objects_in(scope) {
                if let Some(object) =
                    self.objects.get(&id).filter(|object| object.owner != Some(client))
                {
                    self.sessions.send(client, &object.entry(id, client));
                }
            }
        }
    }

    fn start_watch(&mut self, scope: Scope) {
        let awaited: ahash::AHashMap<_, _> =
            self.member.ais().map(|(ai, _)| (ai, self.now)).collect();
        let mut watch = Watch { complete: awaited.is_empty(), awaited, ..Watch::default() };
        // The objects that clients here own are mirrored already.
        for id in self.watches[&Scope::Owned(self.member.id)].objects.values().flatten() {
            if let Some(object) = self.objects.get(id).filter(|object| object.home == scope) {
                watch.objects.entry(object.ai).or_default().insert(*id);
            }
        }
        self.watches.insert(scope, watch);
        self.member.subscribe(scope.into());
        self.questions.entry(Subject::Ais).or_default().push(scope);
    }

    pub(super) fn close(&mut self, client: ClientId, scope: Scope) {
        let Some(watch) = self.watches.get_mut(&scope) else { return };
        if let Some(holds @ 2..) = watch.viewers.get_mut(&client) {
            *holds -= 1;
            return;
        }
        watch.viewers.remove(&client);
        let is_unwatched = watch.viewers.is_empty();
        for id in self.objects_in(scope) {
            let owner = self.objects.get(&id).and_then(|object| object.owner);
            if owner != Some(client) {
                self.send_leave(client, id);
            }
            if is_unwatched && owner.is_none_or(|owner| owner.server() != self.member.id) {
                self.objects.remove(&id);
            }
        }
        if is_unwatched {
            self.watches.remove(&scope);
            self.member.unsubscribe(scope.into());
        }
    }

    /// By id, so that what one AI made first mostly comes first.
    fn objects_in(&self, scope: Scope) -> Vec<ObjectId> {
        let sets = self.watches.get(&scope).into_iter().flat_map(|watch| watch.objects.values());
        let mut ids: Vec<ObjectId> = sets.flatten().copied().collect();
        ids.sort_unstable();
        ids
    }

    pub(super) fn complete_interests(&mut self) {
        self.to_check.sort_unstable();
        self.to_check.dedup();
        for client in self.to_check.drain(..) {
            let Some(session) = self.sessions.by_id.get_mut(&client) else { continue };
            let is_complete = |scope| self.watches.get(scope).is_some_and(|watch| watch.complete);
            let mut done = Vec::new();
            for (&handle, Interest { scopes, unconfirmed }) in &mut session.interests {
                done.extend(
                    unconfirmed
                        .take_if(|_| scopes.iter().all(is_complete))
                        .map(|serial| (serial, handle)),
                );
            }
            done.sort_unstable();
            for (serial, handle) in done {
                self.sessions.send(client, &ToClient::InterestComplete { handle, serial });
            }
        }
    }
}
