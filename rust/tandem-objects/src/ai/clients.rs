//! What an AI does to clients, and how it learns for certain that one has left.
//!
//! The bus may lose an order, so the last one for each client is repeated with every roll call.

use tandem_core::session::text;

use super::Ai;
use super::inbox::Task;
use crate::bus::Subject;
use crate::wire::{Cause, LOST_TOUCH, Note};
use crate::{ClientId, ProcessId};

const MAX_GIVEN_UP: usize = 1 << 16;

pub enum Order {
    Authenticate,
    Eject(Cause, String),
}

impl Ai {
    pub fn authenticate(&mut self, client: ClientId) {
        self.clients.entry(client).or_default();
        self.orders.entry(client).or_insert(Order::Authenticate);
        self.send_order(client);
    }

    pub fn eject(&mut self, client: ClientId, detail: &str) {
        self.eject_for(client, Cause::Kicked, detail);
    }

    pub(super) fn eject_for(&mut self, client: ClientId, cause: Cause, detail: &str) {
        // The first reason is the one that the client gets.
        if !matches!(self.orders.get(&client), Some(Order::Eject(..))) {
            let detail = &detail[..detail.floor_char_boundary(text::MAX_DETAIL_BYTES)];
            self.orders.insert(client, Order::Eject(cause, detail.to_owned()));
            self.send_order(client);
        }
    }

    pub(super) fn send_order(&mut self, client: ClientId) {
        let note = match self.orders.get(&client) {
            None => return,
            Some(Order::Authenticate) => Note::Authenticate(client),
            Some(Order::Eject(cause, detail)) => Note::Eject { client, cause: *cause, detail },
        };
        self.member.send(Subject::Process(client.server()), &note);
    }

    pub(super) fn tell_server(&mut self, client: ClientId, note: &Note) {
        self.member.send(Subject::Process(client.server()), note);
    }

    /// Word of a client's leaving can be lost, so the servers are asked about those that matter here.
    pub(super) fn call_roll(&mut self, mut clients: Vec<ClientId>) {
        clients.sort_unstable();
        for group in clients.chunk_by(|a, b| a.server() == b.server()) {
            if self.member.peers.contains_key(&group[0].server()) {
                group.iter().for_each(|&client| self.send_order(client));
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
        let orders = self.orders.extract_if(|client, _| client.server() == server);
        let ordered = orders.map(|(client, _)| client);
        self.given_up.extend(ordered.filter(|client| !self.clients.contains_key(client)));
        self.given_up.drain(..self.given_up.len().saturating_sub(MAX_GIVEN_UP));
    }

    /// The game has said goodbye to these clients, so they must not play on.
    pub(super) fn welcome_back(&mut self, server: ProcessId) {
        let (theirs, others) = self.given_up.iter().partition(|client| client.server() == server);
        self.given_up = others;
        for client in theirs {
            self.eject_for(client, Cause::LostTouch, LOST_TOUCH);
        }
    }

    /// Whether the game has said goodbye to a client that its server still has.
    pub(super) fn has_lost_touch(&self, client: ClientId) -> bool {
        matches!(self.orders.get(&client), Some(Order::Eject(Cause::LostTouch, _)))
    }

    pub(super) fn remove_client(&mut self, client: ClientId) {
        for id in self.clients.remove(&client).unwrap_or_default() {
            // It exists and is not global, or it would not be in this set.
            let _ = self.set_owner(id, None);
        }
    }
}
