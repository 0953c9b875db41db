//! The addresses of this machine at which the other side may find a socket.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::note::MAX_OFFERED;
use crate::threads;

/// How long a list of them is good for.
const SURVEY_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub enum Interfaces {
    /// The socket has every address of the machine.
    All {
        port: u16,
    },
    Only(Vec<SocketAddr>),
}

/// Asks the system on a thread, since that can block.
pub(super) struct Survey {
    /// `None` if there is nothing to ask.
    port: Option<u16>,
    pub addresses: Vec<SocketAddr>,
    answer: Option<Receiver<Vec<SocketAddr>>>,
    next: Duration,
}

impl Interfaces {
    /// Those of a socket that was bound to `ip`, as by [`UdpSocket::bind`](crate::UdpSocket::bind).
    pub fn of(ip: Option<IpAddr>, port: u16) -> Self {
        match ip {
            Some(ip) if !ip.is_unspecified() => Self::Only(vec![(ip, port).into()]),
            _ => Self::All { port },
        }
    }
}

impl Survey {
    pub fn new(interfaces: Interfaces) -> Self {
        let (port, addresses) = match interfaces {
            Interfaces::All { port } => (Some(port), Vec::new()),
            Interfaces::Only(addresses) => (None, addresses),
        };
        Self { port, addresses, answer: None, next: Duration::ZERO }
    }

    /// Keeps [`addresses`](Self::addresses) fresh for as long as it is called.
    pub fn poll(&mut self, now: Duration, relay: &[SocketAddr]) {
        if let Some(port) = self.port
            && now >= self.next
            && !relay.is_empty()
        {
            self.next = now + SURVEY_INTERVAL;
            let (sender, answer) = mpsc::channel();
            let relay = relay.to_vec();
            threads::run_aside("tandem-interfaces", move || {
                let ips = relay.into_iter().filter_map(source_towards).chain(every_ip());
                _ = sender.send(choose(ips).map(|ip| (ip, port).into()).collect());
            });
            self.answer = Some(answer);
        }
        if let Some(addresses) = self.answer.as_ref().and_then(|answer| answer.try_recv().ok()) {
            (self.addresses, self.answer) = (addresses, None);
        }
    }
}

/// The address from which this machine would send there. Nothing is sent.
fn source_towards(to: SocketAddr) -> Option<IpAddr> {
    let any: IpAddr =
        if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect(to).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

#[cfg(feature = "search")]
fn every_ip() -> Vec<IpAddr> {
    if_addrs::get_if_addrs().unwrap_or_default().iter().map(if_addrs::Interface::ip).collect()
}

#[cfg(not(feature = "search"))]
fn every_ip() -> Vec<IpAddr> {
    Vec::new()
}

/// Whether one other machine could have it. A link-local address means nothing without its interface.
pub(super) fn is_reachable(ip: IpAddr) -> bool {
    let is_special = match ip {
        IpAddr::V4(ip) => ip.is_link_local() || ip.octets()[0] == 0 || ip.octets()[0] >= 224,
        IpAddr::V6(ip) => {
            ip.is_unicast_link_local() || ip.is_multicast() || ip.to_ipv4_mapped().is_some()
        }
    };
    !is_special && !ip.is_loopback() && !ip.is_unspecified()
}

/// Takes the families in turn, so that a machine's many bridges do not crowd out its IPv6.
fn choose(ips: impl Iterator<Item = IpAddr>) -> impl Iterator<Item = IpAddr> {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for ip in ips.filter(|&ip| is_reachable(ip)) {
        let family = if ip.is_ipv4() { &mut old } else { &mut new };
        if !family.contains(&ip) {
            family.push(ip);
        }
    }
    let pairs = (0..MAX_OFFERED)
        .flat_map(move |index| [old.get(index), new.get(index)].map(Option::<&IpAddr>::copied));
    pairs.flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reachable_address_is_named_once_and_the_families_take_turns() {
        let ips = "10.0.0.2 127.0.0.1 10.0.0.2 172.17.0.1 169.254.1.1 224.0.0.1 255.255.255.255 \
                   0.0.0.0 ::1 fe80::1 ff02::1 ::ffff:127.0.0.1 2001:db8::2";
        let chosen = choose(ips.split_whitespace().map(|ip| ip.parse().unwrap()));
        let chosen: Vec<_> = chosen.map(|ip| ip.to_string()).collect();
        assert_eq!(chosen, ["10.0.0.2", "2001:db8::2", "172.17.0.1"]);
    }
}
