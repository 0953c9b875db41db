//! Steam's messages as datagrams.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::door::Door;
use super::post::{self, HEADER_BYTES, Inbox, Post, TO_CLIENT, TO_HOST};
use crate::datagram::Queue;
use crate::{Datagrams, Remote, lock};

/// Steam cuts a longer message in two, and loses all of it with either part.
const MAX_MESSAGE_BYTES: usize = 1130;
/// The messages to one account that wait for space in Steam's own queue.
const MAX_HELD_MESSAGES: usize = 256;
/// Values of Valve's `EResult`.
const SENT: i32 = 1;
const QUEUE_IS_FULL: i32 = 25;

pub struct SteamSocket {
    post: Arc<Post>,
    /// `None` on a host.
    port: Option<u16>,
    door: Arc<Mutex<Door>>,
    inbox: Arc<Mutex<Inbox>>,
    held: BTreeMap<u64, VecDeque<Vec<u8>>>,
    /// Changes places with the inbox's queue, so that no lock is held while it is read.
    arrived: Queue<Remote>,
}

impl SteamSocket {
    pub(super) fn new(post: Arc<Post>, port: Option<u16>, door: Arc<Mutex<Door>>) -> Self {
        let inbox = post.open(port, Arc::clone(&door));
        Self { post, port, door, inbox, held: BTreeMap::new(), arrived: Queue::new() }
    }

    /// Returns false if the message has to wait.
    fn offer(&self, account: u64, message: &[u8]) -> bool {
        let refusal = match self.post.backend.send(account, message) {
            QUEUE_IS_FULL => return false,
            SENT => None,
            result => {
                log::debug!(
                    "Dropped a datagram for Steam account {account}: Steam refused it ({result})."
                );
                Some(result)
            }
        };
        lock(&self.door).refusal = refusal;
        true
    }
}

impl Datagrams for SteamSocket {
    fn send(&mut self, to: Remote, datagram: &[u8]) {
        let Remote::Steam(account, port) = to else { return };
        let message = match self.port {
            Some(own) => post::message(TO_HOST, own, datagram),
            None => post::message(TO_CLIENT, port, datagram),
        };
        if !self.held.contains_key(&account) && self.offer(account, &message) {
            return;
        }
        let held = self.held.entry(account).or_default();
        if held.len() == MAX_HELD_MESSAGES {
            held.pop_front();
            log::debug!("Dropped a datagram for {to}: Steam's queue stays full.");
        }
        held.push_back(message);
    }

    fn flush(&mut self) {
        for (account, mut held) in std::mem::take(&mut self.held) {
            while held.pop_front_if(|message| self.offer(account, message)).is_some() {}
            if !held.is_empty() {
                self.held.insert(account, held);
            }
        }
    }

    fn receive(&mut self, take: &mut dyn FnMut(Remote, &[u8])) {
        self.post.sort();
        std::mem::swap(&mut self.arrived, &mut lock(&self.inbox).queue);
        while let Some((from, datagram)) = self.arrived.pop() {
            take(from, datagram);
        }
    }

    fn retire(&mut self, remotes: &[Remote]) {
        lock(&self.inbox).last_remotes = Some(remotes.to_vec());
    }

    fn largest_datagram(&self) -> usize {
        MAX_MESSAGE_BYTES - HEADER_BYTES
    }
}
