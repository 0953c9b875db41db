//! Asks for rooms once a second. It has a thread of its own, because listing the interfaces can
//! block, and so that the ping does not depend on the frame rate.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use if_addrs::IfAddr;

use super::SearchOptions;
use super::message::{Advert, QUERY_BYTES, Query, Reply, game_digest};

const ROUND: Duration = Duration::from_secs(1);
/// A room leaves the list after this many rounds without a reply.
const PATIENCE: u64 = 3;
const MAX_ROOMS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundRoom {
    pub ip: IpAddr,
    pub advert: Advert,
    pub ping: Duration,
}

#[derive(Default)]
struct Findings {
    /// Each with the round in which it last replied.
    rooms: BTreeMap<u64, (FoundRoom, u64)>,
    /// In anything but a ping.
    changed: bool,
}

struct Shared {
    socket: UdpSocket,
    findings: Mutex<Findings>,
    stop: AtomicBool,
}

/// Dropping it ends the search.
pub struct Search {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Search {
    pub fn begin(options: SearchOptions) -> io::Result<Self> {
        let socket = UdpSocket::bind((options.local_ip(), 0))?;
        socket.set_broadcast(!options.loopback_only)?;
        let shared =
            Arc::new(Shared { socket, findings: Mutex::default(), stop: AtomicBool::new(false) });
        let own = Arc::clone(&shared);
        let thread =
            thread::Builder::new().name("tandem-search".into()).spawn(move || own.run(&options))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    /// By name.
    pub fn rooms(&self) -> Vec<FoundRoom> {
        let mut rooms: Vec<_> =
            self.shared.findings().rooms.values().map(|(room, _)| room.clone()).collect();
        rooms.sort_by(|a, b| a.advert.name.cmp(&b.advert.name));
        rooms
    }

    /// Whether anything but a ping has changed since the last call.
    pub fn take_changed(&self) -> bool {
        std::mem::take(&mut self.shared.findings().changed)
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        self.shared.stop.store(true, Relaxed);
        // Wakes the thread from its read.
        let own =
            self.shared.socket.local_addr().map(|address| (Ipv4Addr::LOCALHOST, address.port()));
        let woken = own.and_then(|own| self.shared.socket.send_to(&[0], own)).is_ok();
        if let Some(thread) = self.thread.take().filter(|_| woken) {
            let _ = thread.join();
        }
    }
}

fn targets(options: &SearchOptions) -> BTreeSet<Ipv4Addr> {
    let interfaces = if options.loopback_only {
        Vec::new()
    } else {
        if_addrs::get_if_addrs().unwrap_or_default()
    };
    let broadcasts = interfaces.into_iter().filter_map(|interface| match interface.addr {
        IfAddr::V4(address) if !address.ip.is_loopback() => Some(address.ip | !address.netmask),
        _ => None,
    });
    broadcasts.chain([Ipv4Addr::LOCALHOST]).collect()
}

impl Shared {
    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, options: &SearchOptions) {
        let mut buffer = [0; QUERY_BYTES];
        for round in 0.. {
            let query = Query { game: game_digest(&options.game_id), token: fastrand::u64(..) };
            let (targets, datagram, asked) = (targets(options), query.encode(), Instant::now());
            for target in targets {
                options.ports().for_each(|port| _ = self.socket.send_to(&datagram, (target, port)));
            }
            while let Some(left) = ROUND.checked_sub(asked.elapsed()) {
                if self.stop.load(Relaxed) {
                    return;
                }
                if self.socket.set_read_timeout(Some(left)).is_ok()
                    && let Ok((length, from)) = self.socket.recv_from(&mut buffer)
                    && let Some(reply) =
                        Reply::decode(&buffer[..length]).filter(|reply| reply.token == query.token)
                {
                    let ip = reply.advert.ip.unwrap_or(from.ip());
                    self.findings().note(
                        reply.room,
                        FoundRoom { ip, advert: reply.advert, ping: asked.elapsed() },
                        round,
                    );
                }
            }
            let Findings { rooms, changed } = &mut *self.findings();
            *changed |=
                rooms.extract_if(.., |_, (_, heard)| round >= *heard + PATIENCE).count() > 0;
        }
    }
}

impl Findings {
    fn note(&mut self, id: u64, room: FoundRoom, round: u64) {
        match self.rooms.get(&id) {
            // The same room through another interface, while the known one still works.
            Some((known, heard)) if known.ip != room.ip && round < heard + PATIENCE => return,
            Some((known, _)) => {
                self.changed |= (known.ip, &known.advert) != (room.ip, &room.advert)
            }
            None if self.rooms.len() >= MAX_ROOMS => return,
            None => self.changed = true,
        }
        self.rooms.insert(id, (room, round));
    }
}
