//! Asks for rooms once a second. Each address family has a thread of its own, because listing the
//! interfaces can block, and so that the ping does not depend on the frame rate.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use if_addrs::{IfAddr, Interface};

use super::{SearchOptions, bind};
use crate::lock;
use crate::search::findings::{Findings, FoundRoom};
use crate::search::message::{QUERY_BYTES, Query, Reply, game_digest};

const ROUND: Duration = Duration::from_secs(1);
/// So that a room which has both is listed under its IPv4 address from the start.
const IPV4_HEAD_START: Duration = Duration::from_millis(250);
/// Every IPv6 host is in this group on each of its links, without joining.
const ALL_NODES: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 1);

struct Shared {
    options: SearchOptions,
    findings: Mutex<Findings>,
    stop: AtomicBool,
}

/// Asks over one address family.
struct Asker {
    shared: Arc<Shared>,
    socket: UdpSocket,
    is_ipv6: bool,
}

/// Dropping it ends the search.
pub struct Search {
    shared: Arc<Shared>,
    askers: Vec<(Arc<Asker>, JoinHandle<()>)>,
}

impl Search {
    /// Fails if IPv4 cannot be had; a system may well lack IPv6.
    pub fn begin(options: SearchOptions) -> io::Result<Self> {
        let (v4, v6) = options.local_ips();
        let (findings, stop) = Default::default();
        let shared = Arc::new(Shared { options, findings, stop });
        let mut askers = vec![Asker::start(&shared, v4)?];
        askers.extend(v6.and_then(|ip| Asker::start(&shared, ip).ok()));
        Ok(Self { shared, askers })
    }

    /// By name.
    pub fn rooms(&self) -> Vec<FoundRoom> {
        lock(&self.shared.findings).rooms()
    }

    /// Whether anything but a ping has changed since the last call.
    pub fn take_changed(&self) -> bool {
        std::mem::take(&mut lock(&self.shared.findings).changed)
    }
}

impl Drop for Search {
    /// A thread that cannot be woken ends by itself within a round.
    fn drop(&mut self) {
        self.shared.stop.store(true, Relaxed);
        for (asker, thread) in self.askers.drain(..) {
            thread.thread().unpark();
            if asker.wake().is_ok() {
                let _ = thread.join();
            }
        }
    }
}

impl Asker {
    fn start(shared: &Arc<Shared>, ip: IpAddr) -> io::Result<(Arc<Self>, JoinHandle<()>)> {
        let socket = bind(ip, 0)?;
        socket.set_nonblocking(false)?;
        if ip == Ipv4Addr::UNSPECIFIED {
            socket.set_broadcast(true)?;
        }
        let asker = Arc::new(Self { shared: Arc::clone(shared), socket, is_ipv6: ip.is_ipv6() });
        let own = Arc::clone(&asker);
        Ok((asker, thread::Builder::new().name("tandem-search".into()).spawn(move || own.run())?))
    }

    /// Ends the thread's wait for a reply.
    fn wake(&self) -> io::Result<usize> {
        let loopback: IpAddr =
            if self.is_ipv6 { Ipv6Addr::LOCALHOST.into() } else { Ipv4Addr::LOCALHOST.into() };
        self.socket.send_to(&[0], (loopback, self.socket.local_addr()?.port()))
    }

    /// With port 0.
    fn targets(&self) -> BTreeSet<SocketAddr> {
        let everyone = |interface: Interface| match interface.addr {
            _ if interface.is_loopback() => None,
            _ if self.is_ipv6 => Some(SocketAddrV6::new(ALL_NODES, 0, 0, interface.index?).into()),
            IfAddr::V4(address) => Some((address.ip | !address.netmask, 0).into()),
            IfAddr::V6(_) => None,
        };
        let interfaces = (!self.shared.options.loopback_only).then(if_addrs::get_if_addrs);
        let here = (!self.is_ipv6).then_some((Ipv4Addr::LOCALHOST, 0).into());
        interfaces.into_iter().flatten().flatten().filter_map(everyone).chain(here).collect()
    }

    fn run(&self) {
        let Shared { options, findings, stop } = &*self.shared;
        if self.is_ipv6 {
            thread::park_timeout(IPV4_HEAD_START);
        }
        let mut buffer = [0; QUERY_BYTES];
        while !stop.load(Relaxed) {
            let query = Query { game: game_digest(&options.game_id), token: fastrand::u64(..) };
            let (targets, datagram, asked) = (self.targets(), query.encode(), Instant::now());
            for mut target in targets {
                for port in options.ports() {
                    target.set_port(port);
                    let _ = self.socket.send_to(&datagram, target);
                }
            }
            while !stop.load(Relaxed)
                && let Some(left) = ROUND.checked_sub(asked.elapsed())
            {
                if self.socket.set_read_timeout(Some(left)).is_ok()
                    && let Ok((length, from)) = self.socket.recv_from(&mut buffer)
                    && let Some(reply) =
                        Reply::decode(&buffer[..length]).filter(|reply| reply.token == query.token)
                {
                    lock(findings).note(reply, from, asked.elapsed());
                }
            }
            if !self.is_ipv6 {
                lock(findings).end_round();
            }
        }
    }
}
