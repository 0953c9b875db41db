//! A network in memory, for tests.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};

use ahash::AHashMap;

use super::Datagrams;
use crate::Remote;

/// A datagram with its source and its destination.
type Record = (Remote, Remote, Vec<u8>);

#[derive(Default)]
struct State {
    inboxes: AHashMap<Remote, VecDeque<(Remote, Vec<u8>)>>,
    recording: Option<Vec<Record>>,
}

/// Delivers at once and without loss; the link simulator adds the rest.
#[derive(Clone, Default)]
pub struct MemoryNetwork(Arc<Mutex<State>>);

pub struct MemorySocket {
    network: MemoryNetwork,
    address: Remote,
}

impl MemoryNetwork {
    fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.0)
    }

    /// Takes the address over if it is in use.
    pub fn bind(&self, address: SocketAddr) -> MemorySocket {
        let address = Remote::from_socket(address);
        self.state().inboxes.insert(address, VecDeque::new());
        MemorySocket { network: self.clone(), address }
    }

    /// Delivers a datagram as if `from` had sent it.
    pub fn deliver(&self, from: Remote, to: Remote, datagram: &[u8]) {
        if let Some(inbox) = self.state().inboxes.get_mut(&to) {
            inbox.push_back((from, datagram.to_vec()));
        }
    }

    /// Returns all that sockets have sent since the last call. The first call starts recording.
    pub fn take_recording(&self) -> Vec<Record> {
        self.state().recording.replace(Vec::new()).unwrap_or_default()
    }
}

impl Datagrams for MemorySocket {
    fn send(&mut self, to: Remote, datagram: &[u8]) {
        if let Some(recording) = &mut self.network.state().recording {
            recording.push((self.address, to, datagram.to_vec()));
        }
        self.network.deliver(self.address, to, datagram);
    }

    fn flush(&mut self) {}

    fn receive(&mut self, take: &mut dyn FnMut(Remote, &[u8])) {
        let inbox = self.network.state().inboxes.get_mut(&self.address).map(std::mem::take);
        for (from, datagram) in inbox.into_iter().flatten() {
            take(from, &datagram);
        }
    }
}

impl Drop for MemorySocket {
    fn drop(&mut self) {
        self.network.state().inboxes.remove(&self.address);
    }
}
