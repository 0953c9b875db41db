//! Shares Steam's one channel between sockets, as a system does its network.
//!
//! Each message starts with its kind and the client's port, a random number. So a socket that is still
//! closing takes nothing from the next one, and a host can tell a player's new connection from the old.

use std::sync::{Arc, Mutex, Weak};

use super::Backend;
use super::door::Door;
use crate::datagram::{MAX_DATAGRAM_BYTES, Queue, RECEIVE_BUDGET};
use crate::{Remote, lock};

pub(super) const HEADER_BYTES: usize = 3;
pub(super) const TO_HOST: u8 = 0;
pub(super) const TO_CLIENT: u8 = 1;
/// From a host that has had to make another lobby, with its id.
const MOVED: u8 = 2;
const RECEIVE_GROUP: usize = 64;

pub(super) fn message(kind: u8, port: u16, body: &[u8]) -> Vec<u8> {
    [&[kind][..], &port.to_le_bytes(), body].concat()
}

pub(super) struct Inbox {
    /// `None` on a host.
    pub port: Option<u16>,
    pub door: Arc<Mutex<Door>>,
    /// Set once the socket is closing: the only ones that it still hears.
    pub last_remotes: Option<Vec<Remote>>,
    pub queue: Queue<Remote>,
}

impl Inbox {
    /// Returns whether the message was this socket's.
    fn offer(&mut self, account: u64, kind: u8, port: u16, body: &[u8]) -> bool {
        let mut door = lock(&self.door);
        let from = Remote::Steam(account, if kind == TO_HOST { port } else { 0 });
        let is_from_host = door.host == Some(account);
        match (kind, self.port, &self.last_remotes) {
            (TO_HOST, None, Some(remotes)) if remotes.contains(&from) => {}
            (TO_HOST, None, None) if door.lets_in(account) => {}
            (TO_CLIENT, Some(own), _) if own == port && is_from_host => door.has_heard_host = true,
            (MOVED, Some(_), None) if is_from_host => {
                door.moved_to = body.try_into().ok().map(u64::from_le_bytes);
                return true;
            }
            _ => return false,
        }
        if self.queue.len() < RECEIVE_BUDGET {
            self.queue.push(from, body);
        }
        true
    }
}

pub(super) struct Post {
    pub backend: Arc<dyn Backend>,
    /// The oldest first, so that a closing host keeps its own clients.
    inboxes: Mutex<Vec<Weak<Mutex<Inbox>>>>,
}

impl Post {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, inboxes: Mutex::default() }
    }

    pub fn open(&self, port: Option<u16>, door: Arc<Mutex<Door>>) -> Arc<Mutex<Inbox>> {
        let inbox = Inbox { port, door, last_remotes: None, queue: Queue::new() };
        let inbox = Arc::new(Mutex::new(inbox));
        let mut inboxes = lock(&self.inboxes);
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        inboxes.push(Arc::downgrade(&inbox));
        inbox
    }

    /// Moves what has arrived into the inboxes.
    pub fn sort(&self) {
        let inboxes: Vec<_> = lock(&self.inboxes).iter().filter_map(Weak::upgrade).collect();
        let mut deliver = |account, message: &[u8]| {
            let is_taken = match *message {
                [kind, low, high, ref body @ ..] if body.len() <= MAX_DATAGRAM_BYTES => {
                    let port = u16::from_le_bytes([low, high]);
                    inboxes.iter().any(|inbox| lock(inbox).offer(account, kind, port, body))
                }
                _ => false,
            };
            if !is_taken {
                log::debug!("Dropped a message from Steam account {account}: it is for no room.");
            }
        };
        for _ in 0..RECEIVE_BUDGET / RECEIVE_GROUP {
            if self.backend.receive(RECEIVE_GROUP, &mut deliver) < RECEIVE_GROUP {
                break;
            }
        }
    }
}

/// It may be lost, so it is said again and again.
pub(super) fn announce_move(backend: &dyn Backend, guest: u64, lobby: u64) {
    backend.send(guest, &message(MOVED, 0, &lobby.to_le_bytes()));
}
