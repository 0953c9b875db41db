//! An internet of homes, each behind a router that lets in only answers.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tandem_transport::{Datagrams, Remote};

/// A mapping that carries nothing outwards for this long is forgotten.
const MAPPING_LIFETIME: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nat {
    KeepsPorts,
    /// Another port for each destination.
    RandomPorts,
}

struct Mapping {
    inside: SocketAddr,
    outside: SocketAddr,
    peer: SocketAddr,
    used: Duration,
}

pub struct Home {
    pub nat: Nat,
    pub public: Ipv4Addr,
    pub has_ipv6: bool,
    /// Added to the ports that it keeps.
    pub shift: u16,
    pub is_offline: bool,
    mappings: Vec<Mapping>,
}

impl Home {
    pub fn forget_mappings(&mut self) {
        self.mappings.clear();
    }
}

struct Machine {
    home: usize,
    addresses: Vec<SocketAddr>,
    inbox: Vec<(SocketAddr, Vec<u8>)>,
}

#[derive(Clone)]
pub struct Datagram {
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub bytes: Vec<u8>,
}

pub struct Net {
    pub now: Duration,
    pub one_way: Duration,
    pub loss: f64,
    /// Between homes. What goes to or from the relay still passes.
    pub blocks_direct: bool,
    pub homes: Vec<Home>,
    /// All that has left a home or the relay.
    pub log: Vec<Datagram>,
    machines: Vec<Machine>,
    flying: VecDeque<(Duration, Datagram)>,
    random: fastrand::Rng,
}

pub struct Socket {
    net: Arc<Mutex<Net>>,
    machine: usize,
    pub addresses: Vec<SocketAddr>,
}

pub const RELAY: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 7780);

impl Net {
    pub fn new() -> Self {
        Self {
            now: Duration::ZERO,
            one_way: Duration::from_millis(25),
            loss: 0.0,
            blocks_direct: false,
            homes: Vec::new(),
            log: Vec::new(),
            machines: Vec::new(),
            flying: VecDeque::new(),
            random: fastrand::Rng::with_seed(7),
        }
    }

    pub fn add_home(&mut self, nat: Nat) -> usize {
        let public = Ipv4Addr::new(198, 51, 100, 1 + self.homes.len() as u8);
        let mappings = Vec::new();
        self.homes.push(Home {
            nat,
            public,
            has_ipv6: false,
            shift: 0,
            is_offline: false,
            mappings,
        });
        self.homes.len() - 1
    }

    /// A socket on a new machine. Every home has the same private network.
    pub fn bind(this: &Arc<Mutex<Self>>, home: usize) -> Socket {
        let mut net = this.lock().unwrap();
        let machine = net.machines.len();
        let (number, port) = (machine as u16 + 2, 7777 + machine as u16);
        let mut addresses = vec![(Ipv4Addr::from_bits(10 << 24 | u32::from(number)), port).into()];
        if net.homes[home].has_ipv6 {
            let ip = Ipv6Addr::new(0x2001, 0xdb8, home as u16, 0, 0, 0, 0, number);
            addresses.push((ip, port).into());
        }
        net.machines.push(Machine { home, addresses: addresses.clone(), inbox: Vec::new() });
        Socket { net: Arc::clone(this), machine, addresses }
    }

    fn send(&mut self, machine: usize, to: SocketAddr, bytes: &[u8]) {
        let Machine { home, addresses, .. } = &self.machines[machine];
        let Some(&inside) = addresses.iter().find(|it| it.is_ipv4() == to.is_ipv4()) else {
            return;
        };
        let (home, now) = (*home, self.now);
        let is_there = |it: &&mut Machine| it.home == home && it.addresses.contains(&to);
        if let Some(neighbour) = self.machines.iter_mut().find(is_there) {
            return neighbour.inbox.push((inside, bytes.to_vec()));
        }
        let Home { nat, public, shift, mappings, is_offline, .. } = &mut self.homes[home];
        // It has no hairpin.
        if *is_offline || to.ip() == *public {
            return;
        }
        let known = mappings.iter().position(|it| (it.inside, it.peer) == (inside, to));
        let index = known.unwrap_or_else(|| {
            let outside = match nat {
                _ if inside.is_ipv6() => inside,
                Nat::KeepsPorts => (*public, inside.port() + *shift).into(),
                Nat::RandomPorts => (*public, self.random.u16(20_000..)).into(),
            };
            mappings.push(Mapping { inside, outside, peer: to, used: now });
            mappings.len() - 1
        });
        mappings[index].used = now;
        let from = mappings[index].outside;
        self.launch(Datagram { from, to, bytes: bytes.to_vec() });
    }

    pub fn launch(&mut self, datagram: Datagram) {
        self.log.push(datagram.clone());
        let is_blocked = self.blocks_direct && datagram.from != RELAY && datagram.to != RELAY;
        if !is_blocked && self.random.f64() >= self.loss {
            self.flying.push_back((self.now + self.one_way, datagram));
        }
    }

    /// Returns what has reached the relay.
    pub fn advance(&mut self, now: Duration) -> Vec<Datagram> {
        self.now = now;
        for home in &mut self.homes {
            home.mappings.retain(|mapping| now < mapping.used + MAPPING_LIFETIME);
        }
        let mut for_relay = Vec::new();
        while let Some((_, datagram)) = self.flying.pop_front_if(|(due, _)| now >= *due) {
            let Datagram { from, to, .. } = datagram;
            let online = self.homes.iter().filter(|home| !home.is_offline);
            let mut mappings = online.flat_map(|home| &home.mappings);
            if to == RELAY {
                for_relay.push(datagram);
            } else if let Some(mapping) = mappings.find(|it| (it.outside, it.peer) == (to, from)) {
                let machine =
                    self.machines.iter_mut().find(|it| it.addresses.contains(&mapping.inside));
                machine.unwrap().inbox.push((from, datagram.bytes));
            }
        }
        for_relay
    }
}

impl Datagrams for Socket {
    fn send(&mut self, to: Remote, datagram: &[u8]) {
        let Remote::Ip(to) = to else { panic!("{to} is no address") };
        self.net.lock().unwrap().send(self.machine, to, datagram);
    }

    fn flush(&mut self) {}

    fn receive(&mut self, take: &mut dyn FnMut(Remote, &[u8])) {
        let inbox = std::mem::take(&mut self.net.lock().unwrap().machines[self.machine].inbox);
        inbox.iter().for_each(|(from, datagram)| take(Remote::Ip(*from), datagram));
    }
}
