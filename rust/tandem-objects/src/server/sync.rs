//! Fills the mirror and keeps it true, over a bus that loses frames.
//!
//! A gap in an object's versions shows a loss at once. A lost last update, creation or deletion
//! leaves no gap, so each AI is also asked for a digest of each scope. The digest arrives in order
//! with that AI's updates, which makes the comparison exact however busy the scope is.

use std::time::Duration;

use super::Server;
use crate::bus::Subject;
use crate::wire::{Note, digest};
use crate::{ObjectId, ProcessId, Scope, limits};

/// How long an AI has to answer before it is asked again.
const PATIENCE: Duration = Duration::from_secs(2);

impl Server {
    pub(super) fn ask_again(&mut self, ai: ProcessId, scope: Scope) {
        if let Some(watch) = self.watches.get_mut(&scope)
            && !watch.awaited.contains_key(&ai)
        {
            watch.awaited.insert(ai, self.now);
            self.questions.entry(Subject::Process(ai)).or_default().push(scope);
        }
    }

    pub(super) fn ask_questions(&mut self) {
        for (subject, mut scopes) in self.questions.drain() {
            scopes.sort_unstable();
            scopes.dedup();
            for part in scopes.chunks(limits::AUDIT_SIZE) {
                self.queries = self.queries.checked_add(1).unwrap_or(1);
                self.member
                    .send(subject, &Note::Query { query: self.queries, scopes: part.to_vec() });
            }
        }
    }

    /// If the whole answer came, whatever else the mirror has from that AI is a ghost. If not,
    /// the AI is still awaited, and will be asked again.
    pub(super) fn answered(&mut self, ai: ProcessId, query: u32, scope: Scope, count: u32) {
        let (named, ghosts): (Vec<_>, Vec<_>) =
            self.objects.of(ai, scope).partition(|(_, object)| object.query == query);
        if named.len() + std::mem::take(&mut self.superseded) == count as usize {
            let ghosts: Vec<ObjectId> = ghosts.into_iter().map(|(id, _)| id).collect();
            ghosts.into_iter().for_each(|id| self.replace(id, None));
            self.stop_waiting(ai, scope);
        }
    }

    fn stop_waiting(&mut self, ai: ProcessId, scope: Scope) {
        let Some(watch) = self.watches.get_mut(&scope) else { return };
        watch.awaited.remove(&ai);
        if watch.awaited.is_empty() && !watch.complete {
            watch.complete = true;
            self.to_check.extend(watch.viewers.keys());
        }
    }

    pub(super) fn audit(&mut self, scopes: Vec<Scope>) {
        for (&scope, watch) in &mut self.watches {
            for (&ai, asked) in
                watch.awaited.iter_mut().filter(|(_, asked)| self.now >= **asked + PATIENCE)
            {
                *asked = self.now;
                self.questions.entry(Subject::Process(ai)).or_default().push(scope);
            }
        }
        self.member.send(Subject::Ais, &Note::Audit(scopes));
    }

    pub(super) fn compare(&mut self, ai: ProcessId, digests: &[(Scope, u32)]) {
        for &(scope, theirs) in digests {
            let versions = self.objects.of(ai, scope).map(|(id, object)| {
                (id, object.born, if object.has_gap { 0 } else { object.version })
            });
            if digest(versions) != theirs {
                self.ask_again(ai, scope);
            }
        }
    }

    pub(super) fn meet(&mut self, ai: ProcessId) {
        let scopes: Vec<Scope> = self.watches.keys().copied().collect();
        scopes.into_iter().for_each(|scope| self.ask_again(ai, scope));
    }

    pub(super) fn forget(&mut self, ai: ProcessId) {
        let orphans = self.objects.iter().filter(|(_, object)| object.ai == ai).map(|(id, _)| id);
        orphans.collect::<Vec<_>>().into_iter().for_each(|id| self.replace(id, None));
        for scope in self.watches.keys().copied().collect::<Vec<_>>() {
            self.stop_waiting(ai, scope);
        }
    }
}
