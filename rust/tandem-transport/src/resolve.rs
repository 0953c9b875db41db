//! Name lookup, which blocks the caller only in a build without threads.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6, ToSocketAddrs};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::Duration;

use tandem_core::session::{Detail, RejectReason, Rejection};

use crate::{Host, Remote, threads};

/// The most addresses of one name that a client tries.
pub(crate) const MAX_CANDIDATES: usize = 4;
/// The head start that each address has over the next.
pub(crate) const STAGGER: Duration = Duration::from_millis(250);
/// A server that has answered once is busy, not absent, and gets this many times the timeout.
const PATIENCE_ONCE_HEARD: u32 = 4;

/// How long a client keeps trying, from the first time that it asks.
pub(crate) struct Patience {
    timeout: Duration,
    started: Option<Duration>,
}

impl Patience {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, started: None }
    }

    pub fn is_spent(&mut self, now: Duration, heard: bool) -> bool {
        let waited = now.saturating_sub(*self.started.get_or_insert(now));
        waited > self.timeout * if heard { PATIENCE_ONCE_HEARD } else { 1 }
    }
}

/// The addresses of a host, some time from now.
pub struct Lookup {
    target: String,
    answer: Receiver<Vec<Remote>>,
}

impl Lookup {
    pub fn start(host: &Host, port: u16) -> Self {
        let target = format!("{host}:{port}");
        match host {
            Host::Ip(ip) => Self::known(target, vec![(*ip, port).into()]),
            // Many systems list only one family for this name.
            Host::Name(name) if name == "localhost" => {
                let both =
                    vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
                Self::known(target, both)
            }
            Host::Name(name) => Self::ask_system(target, name.clone(), port),
            Host::Zoned(ip, zone) => match zone.parse() {
                Ok(index) => {
                    Self::known(target, vec![SocketAddrV6::new(*ip, port, 0, index).into()])
                }
                Err(_) => Self::ask_system(target, format!("{ip}%{zone}"), port),
            },
        }
    }

    fn ask_system(target: String, name: String, port: u16) -> Self {
        Self::with(target, move || {
            (name, port).to_socket_addrs().map(Iterator::collect).unwrap_or_default()
        })
    }

    /// Runs `resolve`, which may block, on a thread of its own.
    pub fn with(
        target: String,
        resolve: impl FnOnce() -> Vec<SocketAddr> + Send + 'static,
    ) -> Self {
        let (sender, lookup) = Self::awaiting(target);
        // If no thread can be had the sender is dropped, which reads as "not found".
        threads::run_aside("tandem-lookup", move || _ = sender.send(alternate_families(resolve())));
        lookup
    }

    /// For an answer from elsewhere. Dropping the sender means "not found".
    pub(crate) fn awaiting(target: String) -> (Sender<Vec<Remote>>, Self) {
        let (sender, answer) = mpsc::channel();
        (sender, Self { target, answer })
    }

    fn known(target: String, addresses: Vec<SocketAddr>) -> Self {
        let (sender, lookup) = Self::awaiting(target);
        let _ = sender.send(alternate_families(addresses));
        lookup
    }

    /// The rejection for when none of the addresses answers.
    pub(crate) fn no_answer(&self) -> Rejection {
        let address = self.target.to_string();
        Rejection::new(RejectReason::Unreachable, Detail::NoAnswer { address })
    }

    /// The addresses in the order to try them, once they are known.
    pub fn poll(&self) -> Option<Result<Vec<Remote>, Rejection>> {
        match self.answer.try_recv() {
            Ok(addresses) if !addresses.is_empty() => Some(Ok(addresses)),
            Err(TryRecvError::Empty) => None,
            Ok(_) | Err(TryRecvError::Disconnected) => {
                let address = self.target.to_string();
                let detail = Detail::AddressNotFound { address };
                Some(Err(Rejection::new(RejectReason::Unreachable, detail)))
            }
        }
    }
}

/// IPv4 comes first, because every Godot build can host on it.
fn alternate_families(addresses: Vec<SocketAddr>) -> Vec<Remote> {
    let (old, new): (Vec<_>, Vec<_>) = addresses.into_iter().partition(SocketAddr::is_ipv4);
    let pairs = (0..MAX_CANDIDATES).flat_map(|index| [old.get(index), new.get(index)]);
    pairs.flatten().copied().take(MAX_CANDIDATES).map(Remote::from_socket).collect()
}
