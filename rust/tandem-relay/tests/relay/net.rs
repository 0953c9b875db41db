//! A relay and its peers in memory, in virtual time.

#![allow(dead_code, reason = "the fuzz target needs only a part of it")]

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use tandem_relay::{Config, Relay};

use super::peer::{Link, Peer};

pub const UNIX_START: u64 = 1_000_000_000;

struct State {
    relay: Relay,
    config: Config,
    now: Duration,
    /// Numbers the peers, and the relay's lives.
    serial: u64,
    inboxes: HashMap<SocketAddr, VecDeque<Vec<u8>>>,
}

#[derive(Clone)]
pub struct Net(Rc<RefCell<State>>);

pub struct Port {
    net: Net,
    pub address: SocketAddr,
}

impl Link for Port {
    fn send(&mut self, _: SocketAddr, datagram: &[u8]) {
        let State { relay, now, inboxes, .. } = &mut *self.net.0.borrow_mut();
        relay.handle(*now, self.address.into(), datagram, &mut |to, bytes| {
            inboxes.entry(to.remote).or_default().push_back(bytes.to_vec());
        });
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        self.net.0.borrow_mut().inboxes.get_mut(&self.address)?.pop_front()
    }
}

pub fn address(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

impl Net {
    pub fn new() -> Self {
        Self::with(Config::default())
    }

    pub fn with(config: Config) -> Self {
        let (relay, inboxes) = (Relay::new(config.clone(), [0; 32]), HashMap::new());
        let state = State { relay, config, now: Duration::ZERO, serial: 0, inboxes };
        let net = Self(Rc::new(RefCell::new(state)));
        net.wait(0);
        net
    }

    /// A peer at an address of its own.
    pub fn peer(&self) -> Peer<Port> {
        let ip = Ipv4Addr::from_bits(0x7f01_0000 + self.0.borrow().serial as u32);
        self.peer_at(&ip.to_string())
    }

    pub fn peer_at(&self, ip: &str) -> Peer<Port> {
        let mut state = self.0.borrow_mut();
        state.serial += 1;
        let port = Port {
            net: self.clone(),
            address: SocketAddr::new(ip.parse().unwrap(), state.serial as u16),
        };
        Peer::new(port, address("127.0.0.1:7780"), state.serial)
    }

    /// A host and a guest of this room.
    pub fn pair(&self, room: u32) -> (Peer<Port>, Peer<Port>) {
        let (mut host, mut guest) = (self.peer(), self.peer());
        host.host(room).unwrap();
        guest.find(room).unwrap();
        (host, guest)
    }

    pub fn wait(&self, seconds: u64) {
        let State { relay, now, .. } = &mut *self.0.borrow_mut();
        *now += Duration::from_secs(seconds);
        relay.tick(*now, Duration::from_secs(UNIX_START) + *now);
    }

    pub fn restart(&self) {
        let mut state = self.0.borrow_mut();
        state.serial += 1;
        state.relay = Relay::new(state.config.clone(), [state.serial as u8; 32]);
        state.now = Duration::ZERO;
    }

    /// Takes all that waits, at any address.
    pub fn drain(&self) -> Vec<(SocketAddr, Vec<u8>)> {
        let inboxes = std::mem::take(&mut self.0.borrow_mut().inboxes);
        inboxes
            .into_iter()
            .flat_map(|(to, inbox)| inbox.into_iter().map(move |bytes| (to, bytes)))
            .collect()
    }

    pub fn metric(&self, name: &str) -> u64 {
        metric(&self.0.borrow().relay.metrics(), name).unwrap()
    }
}

pub fn metric(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(&format!("tandem_relay_{name} "))?.parse().ok())
}
