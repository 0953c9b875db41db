//! What an AI does to clients, and how it learns for certain that one has left.

use super::Ai;
use super::inbox::Task;
use crate::bus::Subject;
use crate::wire::Note;
use crate::{ClientId, ProcessId};

const MAX_GIVEN_UP: usize = 1 << 16;

impl Ai {
    pub fn authenticate(&mut self, client: ClientId) {
        self.clients.entry(client).or_default();
        self.tell_server(client, &Note::Authenticate(client));
    }

    pub fn eject(&mut self, client: ClientId, detail: &str) {
        let detail = &detail[..detail.floor_char_boundary(4096)];
        self.tell_server(client, &Note::Eject { client, violation: false, detail });
    }

    pub(super) fn tell_server(&mut self, client: ClientId, note: &Note) {
        self.member.send(Subject::Process(client.server()), note);
    }

    /// Word of a client's leaving can be lost, so the servers are asked about those that matter here.
    pub(super) fn call_roll(&mut self, mut clients: Vec<ClientId>) {
        clients.sort_unstable();
        for group in clients.chunk_by(|a, b| a.server() == b.server()) {
            if self.member.peers.contains_key(&group[0].server()) {
                self.tell_server(group[0], &Note::RollCall(group.to_vec()));
            } else if self.started {
                self.give_up(group[0].server());
            }
        }
    }

    pub(super) fn give_up(&mut self, server: ProcessId) {
        for &client in self.clients.keys().filter(|client| client.server() == server) {
            self.tasks.push_back(Task::Absent(client));
            self.given_up.push_back(client);
        }
        self.given_up.drain(..self.given_up.len().saturating_sub(MAX_GIVEN_UP));
    }

    /// The game has said goodbye to these clients, so they must not play on.
    pub(super) fn welcome_back(&mut self, server: ProcessId) {
        let (theirs, others) = self.given_up.iter().partition(|client| client.server() == server);
        self.given_up = others;
        for client in theirs {
            self.eject(client, "The server lost touch with the world. Please join again.");
        }
    }

    pub(super) fn part_with(&mut self, client: ClientId) {
        for id in self.clients.remove(&client).unwrap_or_default() {
            // It exists and is not global, or it would not be in this set.
            let _ = self.set_owner(id, None);
        }
    }
}
