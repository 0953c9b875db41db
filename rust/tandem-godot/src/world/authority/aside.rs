//! Ends a large server's tick on another thread: relevance, the snapshots, their encryption and sending.
//!
//! The whole of the core's server goes there, and whatever next asks for it waits until it is back.
//! What each frame and poll needs of it is kept here meanwhile, so that those do not wait.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tandem_core::server::{Config, Server};
use tandem_core::wire::{self, Topic};
use tandem_core::{PeerId, Tick};
use tandem_transport::Endpoint;

use crate::link::Link;
use crate::world::side::Core;

/// Under this [workload](Server::workload), about a millisecond, the handover is not worth its cost.
const LARGE: usize = 16_000;

/// The number and the bytes of a client's messages that wait for its rate.
type Waiting = (usize, usize);

pub struct Aside {
    link: Rc<Link>,
    server: Rc<Core<Server>>,
    /// Both as the server went away.
    tick: Cell<Tick>,
    waiting: RefCell<Vec<(PeerId, Waiting)>>,
}

fn finish_tick(server: &mut Server) {
    server.finish_capture();
    server.send_snapshots();
}

fn send(server: &mut Server, endpoint: &mut Endpoint) {
    let mut packet = Vec::new();
    for message in server.outbox.iter() {
        wire::seal(message.topic, message.payload, &mut packet);
        // Its peer may have gone since.
        let _ = endpoint.send(message.to, message.delivery().into(), &packet);
    }
    server.outbox.clear();
}

impl Aside {
    pub(super) fn new(link: Rc<Link>, server: Rc<Core<Server>>) -> Self {
        Self { link, server, tick: Cell::new(0), waiting: RefCell::default() }
    }

    /// Once the tick's states are read. Returns false if the caller must finish the tick itself.
    #[allow(clippy::result_large_err, reason = "the server is moved once a tick")]
    pub(super) fn finish_tick(&self) -> bool {
        let server = self.server.get();
        if server.workload() < LARGE || self.server.is_closed() {
            return false;
        }
        let Some(mut peer) = self.link.tandem_peer() else {
            return false;
        };
        self.tick.set(server.tick());
        self.waiting.replace(server.all_waiting());
        drop(server);
        self.server.send_away(Server::new(Config::default(), 0), |server| {
            peer.bind_mut().send_aside(server, finish_tick, send)
        })
    }

    pub(super) fn tick(&self) -> Tick {
        if self.server.is_away() { self.tick.get() } else { self.server.get().tick() }
    }

    pub fn waiting(&self, peer: PeerId) -> Waiting {
        if !self.server.is_away() {
            return self.server.get().waiting(peer);
        }
        self.waiting.borrow().iter().find(|(other, _)| *other == peer).map_or((0, 0), |it| it.1)
    }

    /// Acknowledgements and input are of no use before the next tick.
    pub(super) fn keep_reply(&self, from: PeerId, payload: &[u8]) {
        let (link, payload) = (self.link.clone(), payload.to_vec());
        self.server.when_back(move |server| {
            if let Err(why) = server.handle_packet(from, Topic::Tick, &payload) {
                link.count_malformed(from, &why);
            }
        });
    }
}
