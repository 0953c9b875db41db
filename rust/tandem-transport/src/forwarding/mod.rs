//! Has the home router forward a room's ports, by UPnP. Every request blocks, so a thread makes them.

mod lease;
mod upnp;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use tandem_core::session::Detail;

use crate::lock;
use crate::threads::{Shift, Worker};
use lease::{Lease, Port};

/// After a failure, the longest wait until the router is asked again.
const RETRY_INTERVAL: Duration = Duration::from_secs(30);
const CLAIM_INTERVAL: Duration = Duration::from_millis(20);

/// The local ports that some thread has the router forward, or is giving back.
static CLAIMED: Mutex<Vec<Port>> = Mutex::new(Vec::new());

/// Keeps the ports forwarded. They are given back when it is dropped, or when the game quits.
pub struct Forwarding {
    outcomes: Receiver<Result<SocketAddr, Detail>>,
    _worker: Worker,
}

impl Forwarding {
    /// `ip` is the room's, as in [`crate::UdpSocket::bind`]. If this process dies, the router ends
    /// the forwarding within `term`.
    pub fn begin(
        ip: Option<IpAddr>,
        udp_port: u16,
        tcp_port: Option<u16>,
        term: Duration,
    ) -> Result<Self, Detail> {
        let ip = match ip.filter(|ip| !ip.is_unspecified()).map(|ip| ip.to_canonical()) {
            None => None,
            Some(IpAddr::V4(ip)) if !ip.is_loopback() => Some(ip),
            Some(_) => return Err(Detail::PortNotForwardable),
        };
        let (sender, outcomes) = mpsc::channel();
        let lease = Lease::new(udp_port, tcp_port, term);
        let worker = Worker::start("tandem-upnp", move |shift| keep(lease, ip, &sender, shift))?;
        Ok(Self { outcomes, _worker: worker })
    }

    /// The room's public address, or why it has none, whenever that has changed.
    pub fn poll(&self) -> Option<Result<SocketAddr, Detail>> {
        self.outcomes.try_recv().ok()
    }
}

fn keep(
    mut lease: Lease<upnp::Gateway>,
    ip: Option<Ipv4Addr>,
    outcomes: &Sender<Result<SocketAddr, Detail>>,
    shift: &Shift,
) {
    let Some(_claim) = Claim::wait(lease.ports(), shift) else { return };
    let find = || {
        let mut searches = upnp::SEARCH_TIMES.into_iter().take_while(|_| !shift.is_over());
        let found = searches.find_map(|patience| upnp::Gateway::find(ip, patience));
        // The room may have closed during the search.
        if shift.is_over() { None } else { found }
    };
    let mut last = None;
    while !shift.is_over() {
        let outcome = lease.renew(find);
        let pause = lease.renewal_interval();
        let pause = if outcome.is_ok() { pause } else { pause.min(RETRY_INTERVAL) };
        if last.as_ref() != Some(&outcome) {
            let _ = outcomes.send(outcome.clone());
            last = Some(outcome);
        }
        shift.rest(pause);
    }
    lease.give_back();
}

/// Without it, the thread of a closed room could give back what the next room has just been granted.
struct Claim(Vec<Port>);

impl Claim {
    fn wait(ports: Vec<Port>, shift: &Shift) -> Option<Self> {
        while !shift.is_over() {
            let mut claimed = lock(&CLAIMED);
            if !ports.iter().any(|port| claimed.contains(port)) {
                claimed.extend(&ports);
                return Some(Self(ports));
            }
            drop(claimed);
            shift.rest(CLAIM_INTERVAL);
        }
        None
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&CLAIMED).retain(|port| !self.0.contains(port));
    }
}
