//! Opens and closes scopes for clients, and tells them when an interest is complete.

use ahash::AHashMap;

use super::sessions::Interest;
use super::{Server, Watch};
use crate::bus::Subject;
use crate::wire::ToClient;
use crate::{ClientId, Scope, limits};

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
            for (id, object) in self.objects.within(scope) {
                if object.owner != Some(client) {
                    self.sessions.send(client, &object.entry(id, client));
                }
            }
        }
    }

    fn start_watch(&mut self, scope: Scope) {
        let awaited: AHashMap<_, _> = self.member.ais().map(|(ai, _)| (ai, self.now)).collect();
        let watch = Watch { complete: awaited.is_empty(), awaited, ..Watch::default() };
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
        watch.last_viewed = self.now;
        if self.sessions.by_id.contains_key(&client) {
            for (id, object) in self.objects.within(scope) {
                if object.owner != Some(client) {
                    self.sessions.send_leave(client, id, self.now);
                }
            }
        }
    }

    /// A watch outlasts its last viewer, or a client that opened and closed a zone over and over
    /// would have the AIs send all of it each time.
    pub(super) fn end_idle_watches(&mut self) {
        let owned = Scope::Owned(self.member.id);
        let is_idle = |&scope: &Scope, watch: &mut Watch| {
            let is_due = self.now >= watch.last_viewed + limits::IDLE_WATCH;
            scope != owned && watch.viewers.is_empty() && is_due
        };
        for (scope, _) in self.watches.extract_if(is_idle) {
            let objects = self.objects.within(scope);
            let unowned = objects.filter(|(_, object)| object.scopes().all(|other| other != owned));
            for id in unowned.map(|(id, _)| id).collect::<Vec<_>>() {
                self.objects.remove(id);
            }
            self.member.unsubscribe(scope.into());
        }
    }

    pub(super) fn complete_interests(&mut self) {
        self.to_check.sort_unstable();
        self.to_check.dedup();
        for client in self.to_check.drain(..) {
            let Some(session) = self.sessions.by_id.get_mut(&client) else { continue };
            let is_complete = |scope| self.watches.get(scope).is_some_and(|watch| watch.complete);
            let mut done = Vec::new();
            for (&handle, Interest { scopes, unconfirmed }) in &mut session.interests {
                if let Some(serial) = *unconfirmed
                    && scopes.iter().all(is_complete)
                {
                    *unconfirmed = None;
                    done.push((serial, handle));
                }
            }
            done.sort_unstable();
            for (serial, handle) in done {
                self.sessions.send(client, &ToClient::InterestComplete { handle, serial });
            }
        }
    }
}
