//! The connection as the session and the world see it: the inner API, its peer, and the way out
//! for Tandem's own messages. Nothing is sent until the game first uses a feature.

mod attachment;
mod pacing;
mod stranding;

use std::cell::{Cell, RefCell};

use godot::classes::multiplayer_peer::TransferMode;
use godot::classes::{MultiplayerApi, SceneMultiplayer};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::greetings::{Greetings, HELLO, Heard, Ignored};
use tandem_core::session::Detail;
use tandem_core::wire::{self, Delivery, PROTOCOL_VERSION, Topic};

use crate::engine::direct::Direct;
use crate::engine::nesting;
use crate::peer::WeakFilter;
use attachment::Attachment;
use pacing::{Pacer, ServerPacer};
use stranding::Stranding;

/// Where a part puts its events. The runtime routes each before this returns, which can run scripts.
pub type Outlet<E, R = ()> = Box<dyn Fn(E) -> R>;

/// What the link needs done by the parts above it.
pub enum Request {
    /// Look whether a script has closed the peer.
    Refresh,
    /// Have the engine run these reliable packets from the server.
    Replay(Vec<Vec<u8>>),
    /// The session is about to hang up on the server's word.
    Strand,
    /// The game has moved on, and offline is its own server again.
    Unstrand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No peer, or a closed one: a server with no clients, unless it [is stranded](Link::is_stranded).
    Offline,
    Server,
    /// From the start of connecting.
    Client,
}

/// What the session and the world hear of the connection, before scripts do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkEvent {
    /// The peer was set, swapped, cleared or closed. Every earlier remote peer is gone.
    Reset(Role),
    /// Godot admitted a peer. A client hears this of the other clients too.
    Connected(PeerId),
    /// The server, or on the server a client, answered the hello and can be sent messages.
    Greeted(PeerId),
    Disconnected(PeerId),
}

pub struct Link {
    inner: Gd<SceneMultiplayer>,
    api: InstanceId,
    filter: WeakFilter,
    requests: Outlet<Request>,
    attachment: RefCell<Attachment>,
    role: Cell<Role>,
    local_id: Cell<PeerId>,
    greetings: RefCell<Greetings>,
    stranding: Cell<Option<Stranding>>,
    pacer: RefCell<Pacer>,
    server_pacer: RefCell<ServerPacer>,
    active: Cell<bool>,
    pub is_polling: Cell<bool>,
    malformed: Cell<u64>,
    packet: Cell<Vec<u8>>,
    /// Set during work that ends in a [`Link::flush`], which spares the peer a deferred one.
    pub flush_follows: Cell<bool>,
    /// Who made the call that Tandem is running, if it is running one.
    sender: Cell<Option<PeerId>>,
}

impl Link {
    pub fn new(api: InstanceId, filter: WeakFilter, requests: Outlet<Request>) -> Self {
        Self {
            inner: SceneMultiplayer::new_gd(),
            api,
            role: Cell::new(Role::Offline),
            filter,
            requests,
            is_polling: Cell::new(false),
            malformed: Cell::new(0),
            attachment: RefCell::default(),
            local_id: Cell::new(PeerId::SERVER),
            pacer: RefCell::default(),
            server_pacer: RefCell::default(),
            active: Cell::new(false),
            greetings: RefCell::default(),
            stranding: Cell::new(None),
            packet: Cell::default(),
            flush_follows: Cell::new(false),
            sender: Cell::new(None),
        }
    }

    /// The stock API that does whatever Godot already does.
    pub fn inner(&self) -> Gd<SceneMultiplayer> {
        self.inner.clone()
    }

    /// The same, for a question. It spares the count of references.
    #[inline]
    pub fn stock(&self) -> &Gd<SceneMultiplayer> {
        &self.inner
    }

    pub fn is_connected(&self, peer: PeerId) -> bool {
        self.greetings.borrow().knows(peer)
    }

    /// Makes a call in Godot's own format.
    pub fn stock_rpc(
        &self,
        peer: i32,
        object: &Gd<Object>,
        method: &StringName,
        args: &VarArray,
    ) -> Error {
        // Publishing runs scripts, which may have freed it.
        if self.is_active() && !crate::engine::is_alive(object) {
            return Error::ERR_INVALID_PARAMETER;
        }
        if nesting::is_too_deep(args) {
            godot_error!(
                "Cannot call the RPC {method}: an argument contains itself, or is nested more than {} deep.",
                nesting::MAX_DEPTH
            );
            return Error::ERR_INVALID_PARAMETER;
        }
        // SAFETY: we hold the inner API, and the object is alive.
        self.with_sender(None, || unsafe {
            Direct::calls().rpc(self.inner.obj_sys(), peer, object.obj_sys(), method, args)
        })
    }

    /// `None` once the API is freed; a script may keep its session or world for longer.
    pub fn api(&self) -> Option<Gd<MultiplayerApi>> {
        crate::engine::upgrade(self.api)
    }

    /// Keeps the API alive, if it still is.
    pub fn hold_api(&self) -> Option<Variant> {
        crate::engine::hold(self.api)
    }

    pub fn api_id(&self) -> InstanceId {
        self.api
    }

    /// As of the last event. A script may have closed the peer since, which sends no signal:
    /// call [`Link::refresh`] first where that matters.
    pub fn role(&self) -> Role {
        self.role.get()
    }

    /// Notices a peer that was closed. This can run scripts.
    pub fn refresh(&self) {
        (self.requests)(Request::Refresh);
    }

    /// 1 on the server and offline, but a stranded client keeps its id.
    pub fn local_id(&self) -> PeerId {
        self.stranding().map_or(self.local_id.get(), |stranding| stranding.id)
    }

    /// Whether the game, or a peer, has used a feature that needs Tandem's own messages.
    pub fn is_active(&self) -> bool {
        self.active.get()
    }

    pub fn is_greeted(&self, peer: PeerId) -> bool {
        self.greetings.borrow().has_heard(peer)
    }

    /// On a client: whether the server has admitted it.
    pub fn has_server(&self) -> bool {
        self.greetings.borrow().knows(PeerId::SERVER)
    }

    /// About how many bytes the transport adds to an unreliable message that has a datagram to itself.
    pub fn packet_overhead(&self, encrypted: bool) -> u32 {
        const ENET: u32 = 11;
        const SHORT_ENET: u32 = 4;
        const SEALING: u32 = tandem_transport::SEALING_BYTES as u32;
        match self.attachment.borrow().own {
            Some(_) if encrypted => SHORT_ENET + 4 + SEALING,
            Some(_) => ENET + 4,
            None => ENET + wire::MARKED_PREFIX.len() as u32,
        }
    }

    /// Sends a message to the server, or from the server to a client. Does nothing unless that
    /// peer was greeted. Runs no scripts but those of a scripted `MultiplayerPeer`.
    pub fn send(&self, peer: PeerId, topic: Topic, delivery: Delivery, payload: &[u8]) {
        if self.is_greeted(peer) {
            self.transmit(peer, topic, delivery, payload);
        }
    }

    /// Sends reliably to a peer that is known to have Tandem, without waiting for its hello.
    pub fn send_after_hello(&self, peer: PeerId, topic: Topic, payload: &[u8]) {
        if self.greetings.borrow().has_sent(peer) {
            self.transmit(peer, topic, Delivery::Reliable, payload);
        }
    }

    /// Puts what was sent on the wire now, where the peer holds packets back to batch them.
    pub fn flush(&self) {
        if let Some(own) = &mut self.attachment.borrow_mut().own {
            own.bind_mut().flush_now();
        }
    }

    /// Takes in the snapshots and input that have arrived, without a poll of the inner API.
    pub fn receive(&self) {
        if let Some(mut own) = self.tandem_peer() {
            own.bind_mut().receive();
        }
    }

    /// Has the engine run reliable packets from the server, which had to wait. This runs scripts.
    pub fn replay(&self, packets: Vec<Vec<u8>>) {
        (self.requests)(Request::Replay(packets));
    }

    /// Drops a client that broke the protocol.
    pub fn expel(&self, peer: PeerId, detail: Detail) {
        godot_warn!("Disconnecting peer {}: {detail}", peer.0);
        if let Some(mut own) = self.tandem_peer() {
            own.bind_mut().expel(peer, detail);
        } else if let Some(mut transport) = self.connected_peer() {
            transport.disconnect_peer(peer.0);
        }
    }

    /// Runs a call from `sender`, whom `get_remote_sender_id` names meanwhile.
    pub fn as_sender<R>(&self, sender: PeerId, call: impl FnOnce() -> R) -> R {
        self.with_sender(Some(sender), call)
    }

    pub fn with_sender<R>(&self, sender: Option<PeerId>, call: impl FnOnce() -> R) -> R {
        let outer = self.sender.replace(sender);
        let result = call();
        self.sender.set(outer);
        result
    }

    pub fn sender(&self) -> i32 {
        self.sender.get().map_or_else(|| self.inner.get_remote_sender_id(), |peer| peer.0)
    }

    fn transmit(&self, peer: PeerId, topic: Topic, delivery: Delivery, payload: &[u8]) {
        let mut packet = self.packet.take();
        wire::seal(topic, payload, &mut packet);
        if let Some(own) = &mut self.attachment.borrow_mut().own {
            let mut own = own.bind_mut();
            own.send_direct(peer, delivery, &packet);
            if !self.flush_follows.get() {
                own.queue_flush();
            }
        } else if self.connected_peer().is_some() {
            let (mode, channel) = match delivery {
                Delivery::Reliable => (TransferMode::RELIABLE, 0),
                Delivery::Unreliable => (TransferMode::UNRELIABLE, 0),
                Delivery::OnChannel(channel) => (TransferMode::RELIABLE, channel.into()),
            };
            // The inner API puts the code for a raw packet back in front.
            let bytes = PackedByteArray::from(&packet[1..]);
            self.inner().send_bytes_ex(&bytes).id(peer.0).mode(mode).channel(channel).done();
        }
        self.packet.set(packet);
    }

    pub fn peers(&self) -> Vec<PeerId> {
        self.greetings.borrow().peers().collect()
    }

    /// Returns whether this call is what activated the link.
    pub fn activate(&self) -> bool {
        if self.active.replace(true) {
            return false;
        }
        self.peers().into_iter().for_each(|peer| self.say_hello(peer));
        true
    }

    pub fn add_peer(&self, peer: PeerId) {
        self.greetings.borrow_mut().add(peer);
        if self.is_active() {
            self.say_hello(peer);
        }
    }

    /// Returns whether the peer was known.
    pub fn remove_peer(&self, peer: PeerId) -> bool {
        self.server_pacer.borrow_mut().forget(peer);
        self.greetings.borrow_mut().remove(peer)
    }

    fn say_hello(&self, peer: PeerId) {
        if self.greetings.borrow_mut().send(peer) {
            self.transmit(peer, Topic::Hello, Delivery::Reliable, &HELLO);
        }
    }

    /// `message` is what follows the mark in a raw packet.
    pub fn hear<'a>(&self, from: PeerId, message: &'a [u8]) -> Result<Heard<'a>, Ignored> {
        let heard = self.greetings.borrow_mut().hear(from, message);
        match &heard {
            Ok(_) => {}
            Err(Ignored::OtherVersion(version)) if self.role() == Role::Client => godot_error!(
                "The server speaks Tandem protocol {version} and this build speaks \
                 {PROTOCOL_VERSION}, so nothing will replicate. Use one version of the addon."
            ),
            Err(why @ Ignored::Malformed) => self.count_malformed(from, why),
            Err(why) => log::debug!("Dropped a message from peer {}: {why}.", from.0),
        }
        heard
    }

    pub fn count_malformed(&self, from: PeerId, why: &dyn std::fmt::Display) {
        log::debug!("Dropped a message from peer {}: {why}.", from.0);
        self.malformed.update(|count| count + 1);
    }

    /// How many of Tandem's messages could not be read, on this connection.
    pub fn malformed(&self) -> u64 {
        self.malformed.get()
    }
}
