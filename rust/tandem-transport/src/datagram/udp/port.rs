//! A UDP port, which the socket of a closed server shares with that of the next.
//!
//! A server that has closed goes on until its last messages are delivered, and a game may host on
//! the same port at once. So a port has at most one *owner*, and any number of *lodgers*, each of
//! which is sent on the datagrams of its own remaining clients.

use std::net::{IpAddr, UdpSocket};
use std::sync::{Arc, Mutex, Weak};

use crate::datagram::{Queue, RECEIVE_BUDGET};
use crate::{Remote, lock};

/// The ports of this process that have, or have had, a lodger.
static SHARED: Mutex<Vec<Weak<Mutex<Port>>>> = Mutex::new(Vec::new());

pub(super) struct Lodger {
    remotes: Vec<Remote>,
    pub inbox: Mutex<Queue<Remote>>,
}

pub(super) struct Port {
    /// `None` once it has had to make way for a socket on another address.
    pub socket: Option<UdpSocket>,
    /// As it was asked for.
    ip: Option<IpAddr>,
    pub number: u16,
    pub has_owner: bool,
    lodgers: Vec<Weak<Lodger>>,
}

impl Port {
    pub fn new(socket: UdpSocket, ip: Option<IpAddr>, number: u16) -> Arc<Mutex<Self>> {
        let (socket, lodgers) = (Some(socket), Vec::new());
        Arc::new(Mutex::new(Self { socket, ip, number, has_owner: true, lodgers }))
    }

    /// Turns the owner into a lodger.
    pub fn vacate(this: &Arc<Mutex<Self>>, remotes: &[Remote]) -> Arc<Lodger> {
        let lodger =
            Arc::new(Lodger { remotes: remotes.to_vec(), inbox: Mutex::new(Queue::new()) });
        let mut shared = lock(&SHARED);
        shared.retain(|port| port.strong_count() > 0 && port.as_ptr() != Arc::as_ptr(this));
        shared.push(Arc::downgrade(this));
        let mut port = lock(this);
        port.has_owner = false;
        port.lodgers.retain(|lodger| lodger.strong_count() > 0);
        port.lodgers.push(Arc::downgrade(&lodger));
        lodger
    }

    /// Becomes the owner of a port that has only lodgers. One on another address is closed.
    pub fn inherit(ip: Option<IpAddr>, number: u16) -> Option<Arc<Mutex<Self>>> {
        for shared in lock(&SHARED).iter().filter_map(Weak::upgrade) {
            let mut port = lock(&shared);
            if port.number != number || port.has_owner || port.socket.is_none() {
                continue;
            }
            if port.ip == ip {
                port.has_owner = true;
                drop(port);
                return Some(shared);
            }
            if port.ip.zip(ip).is_none_or(|(old, new)| old.is_unspecified() || new.is_unspecified())
            {
                port.socket = None;
            }
        }
        None
    }

    /// Gives a datagram to the lodger whose client sent it, and says whether there was one.
    pub fn forward(&self, from: Remote, datagram: &[u8]) -> bool {
        let mut lodgers = self.lodgers.iter().filter_map(Weak::upgrade);
        let Some(lodger) = lodgers.find(|lodger| lodger.remotes.contains(&from)) else {
            return false;
        };
        let mut inbox = lock(&lodger.inbox);
        if inbox.len() < RECEIVE_BUDGET {
            inbox.push(from, datagram);
        }
        true
    }
}
