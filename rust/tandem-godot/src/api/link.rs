//! The way out for Tandem's own messages, and what is known of the peers at the other end.
//!
//! Nothing is sent until the game first uses a feature, and then only one hello to each peer
//! until that peer answers. So a game can play with builds that lack the addon.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use godot::classes::multiplayer_peer::{ConnectionStatus, TransferMode};
use godot::classes::{MultiplayerPeer, OfflineMultiplayerPeer, SceneMultiplayer};
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::wire::{self, Delivery, PROTOCOL_VERSION, Topic};

use super::TandemMultiplayer;
use crate::direct::Direct;
use crate::peer::TandemPeer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No peer, or a closed one: a server with no clients.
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

#[derive(Default)]
struct Greeting {
    sent: bool,
    heard: bool,
}

pub struct Link {
    inner: Gd<SceneMultiplayer>,
    api: InstanceId,
    role: Cell<Role>,
    /// The peer that `role` was read from, while it is online.
    peer: RefCell<Option<Gd<MultiplayerPeer>>>,
    /// The same, if it is Tandem's own.
    tandem_peer: RefCell<Option<Gd<TandemPeer>>>,
    local_id: Cell<PeerId>,
    active: Cell<bool>,
    greetings: RefCell<BTreeMap<PeerId, Greeting>>,
    packet: Cell<Vec<u8>>,
    /// Who made the call that Tandem is running, if it is running one.
    sender: Cell<Option<PeerId>>,
}

impl Link {
    pub(super) fn new(api: InstanceId) -> Self {
        Self {
            inner: SceneMultiplayer::new_gd(),
            api,
            role: Cell::new(Role::Offline),
            peer: RefCell::default(),
            tandem_peer: RefCell::default(),
            local_id: Cell::new(PeerId::SERVER),
            active: Cell::new(false),
            greetings: RefCell::default(),
            packet: Cell::default(),
            sender: Cell::new(None),
        }
    }

    /// The stock API that does whatever Godot already does.
    pub fn inner(&self) -> Gd<SceneMultiplayer> {
        self.inner.clone()
    }

    /// Makes a call in Godot's own format.
    pub(super) fn stock_rpc(
        &self,
        peer: i32,
        object: &Gd<Object>,
        method: &StringName,
        args: &VarArray,
    ) -> Error {
        // Publishing runs scripts, which may have freed it.
        if self.is_active() && !object.is_instance_valid() {
            return Error::ERR_INVALID_PARAMETER;
        }
        // SAFETY: we hold the inner API, and the object is alive.
        self.with_sender(None, || unsafe {
            Direct::calls().rpc(self.inner.obj_sys(), peer, object.obj_sys(), method, args)
        })
    }

    /// `None` once the API is freed; a script may keep its session or world for longer.
    pub fn api(&self) -> Option<Gd<TandemMultiplayer>> {
        Gd::try_from_instance_id(self.api).ok()
    }

    /// As of the last event. A script may have closed the peer since, which sends no signal:
    /// call [`Link::refresh`] first where that matters.
    pub fn role(&self) -> Role {
        self.role.get()
    }

    /// Notices a peer that was closed. This can run scripts.
    pub fn refresh(&self) {
        if let Some(api) = self.api() {
            TandemMultiplayer::hub(&api).refresh_role();
        }
    }

    /// 1 on the server and offline.
    pub fn local_id(&self) -> PeerId {
        self.local_id.get()
    }

    /// Whether the game, or a peer, has used a feature that needs Tandem's own messages.
    pub fn is_active(&self) -> bool {
        self.active.get()
    }

    pub fn is_greeted(&self, peer: PeerId) -> bool {
        self.greetings.borrow().get(&peer).is_some_and(|greeting| greeting.heard)
    }

    /// On a client: whether the server has admitted it.
    pub fn has_server(&self) -> bool {
        self.greetings.borrow().contains_key(&PeerId::SERVER)
    }

    /// About how many bytes the transport adds to an unreliable message that has a datagram to itself.
    pub fn packet_overhead(&self, encrypted: bool) -> u32 {
        const ENET: u32 = 11;
        const SEALING: u32 = 24;
        match self.tandem_peer() {
            Some(_) if encrypted => ENET + 4 + SEALING,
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
        if self.greetings.borrow().get(&peer).is_some_and(|greeting| greeting.sent) {
            self.transmit(peer, topic, Delivery::Reliable, payload);
        }
    }

    /// The peer that the role was read from, if it is Tandem's own.
    pub fn tandem_peer(&self) -> Option<Gd<TandemPeer>> {
        self.tandem_peer.borrow().clone()
    }

    /// Puts what was sent on the wire now, where the peer holds packets back to batch them.
    pub fn flush(&self) {
        if let Some(mut own) = self.tandem_peer() {
            own.bind_mut().flush_now();
        }
    }

    /// Drops a client that broke the protocol. `detail` is a sentence fit to show its player.
    pub fn expel(&self, peer: PeerId, detail: &str) {
        godot_warn!("Disconnecting peer {}: {detail}", peer.0);
        if let Some(mut own) = self.tandem_peer() {
            own.bind_mut().expel(peer, detail);
        } else if let Some(mut transport) = self.online_peer() {
            transport.disconnect_peer(peer.0);
        }
    }

    /// Runs a call from `sender`, whom `get_remote_sender_id` names meanwhile.
    pub fn as_sender<R>(&self, sender: PeerId, call: impl FnOnce() -> R) -> R {
        self.with_sender(Some(sender), call)
    }

    pub(super) fn with_sender<R>(&self, sender: Option<PeerId>, call: impl FnOnce() -> R) -> R {
        let outer = self.sender.replace(sender);
        let result = call();
        self.sender.set(outer);
        result
    }

    pub(super) fn sender(&self) -> i32 {
        self.sender.get().map_or_else(|| self.inner().get_remote_sender_id(), |peer| peer.0)
    }

    fn online_peer(&self) -> Option<Gd<MultiplayerPeer>> {
        let peer = self.peer.borrow().clone();
        peer.filter(|peer| peer.get_connection_status() == ConnectionStatus::CONNECTED)
    }

    fn transmit(&self, peer: PeerId, topic: Topic, delivery: Delivery, payload: &[u8]) {
        let mut packet = self.packet.take();
        wire::seal(topic, payload, &mut packet);
        if let Some(own) = self.tandem_peer.borrow_mut().as_mut() {
            own.bind_mut().send_direct(peer, delivery, &packet);
        } else if self.online_peer().is_some() {
            let mode = match delivery {
                Delivery::Reliable => TransferMode::RELIABLE,
                Delivery::Unreliable => TransferMode::UNRELIABLE,
            };
            // The inner API puts the code for a raw packet back in front.
            let bytes = PackedByteArray::from(&packet[1..]);
            self.inner().send_bytes_ex(&bytes).id(peer.0).mode(mode).done();
        }
        self.packet.set(packet);
    }

    /// Reads the role from the inner API's peer. Returns it if the connection is a new one.
    pub(super) fn read_role(&self) -> Option<Role> {
        let peer = self.inner().get_multiplayer_peer().filter(|peer| {
            peer.get_connection_status() != ConnectionStatus::DISCONNECTED
                && peer.clone().try_cast::<OfflineMultiplayerPeer>().is_err()
        });
        let id = peer.as_ref().map_or(1, |peer| peer.get_unique_id());
        let role = match peer {
            None => Role::Offline,
            Some(_) if id == 1 => Role::Server,
            Some(_) => Role::Client,
        };
        // A WebSocket client learns its id only once it is connected.
        self.local_id.set(PeerId(id));
        let unchanged = role == self.role.get() && peer == *self.peer.borrow();
        if unchanged {
            return None;
        }
        self.role.set(role);
        self.greetings.borrow_mut().clear();
        self.tandem_peer.replace(peer.clone().and_then(|peer| peer.try_cast().ok()));
        drop(self.peer.replace(peer));
        Some(role)
    }

    pub(super) fn peers(&self) -> Vec<PeerId> {
        self.greetings.borrow().keys().copied().collect()
    }

    /// Returns whether this call is what activated the link.
    pub(super) fn activate(&self) -> bool {
        if self.active.replace(true) {
            return false;
        }
        self.peers().into_iter().for_each(|peer| self.say_hello(peer));
        true
    }

    pub(super) fn add_peer(&self, peer: PeerId) {
        self.greetings.borrow_mut().insert(peer, Greeting::default());
        if self.is_active() {
            self.say_hello(peer);
        }
    }

    /// Returns whether the peer was known.
    pub(super) fn remove_peer(&self, peer: PeerId) -> bool {
        self.greetings.borrow_mut().remove(&peer).is_some()
    }

    /// Clients never talk to each other: the relay forwards their bytes unread.
    pub(super) fn may_talk_to(&self, peer: PeerId) -> bool {
        self.role() == Role::Server || peer == PeerId::SERVER
    }

    fn say_hello(&self, peer: PeerId) {
        let first = self.may_talk_to(peer)
            && (self.greetings.borrow_mut().get_mut(&peer))
                .is_some_and(|greeting| !std::mem::replace(&mut greeting.sent, true));
        if first {
            self.transmit(peer, Topic::Hello, Delivery::Reliable, &PROTOCOL_VERSION.to_le_bytes());
        }
    }

    /// Returns whether this hello is what greeted the peer.
    pub(super) fn hear_hello(&self, peer: PeerId, payload: &[u8]) -> bool {
        let Some(version) = payload.first_chunk().map(|bytes| u16::from_le_bytes(*bytes)) else {
            return false;
        };
        if version != PROTOCOL_VERSION {
            if self.role() == Role::Client {
                godot_error!(
                    "The server speaks Tandem protocol {version} and this build speaks \
                     {PROTOCOL_VERSION}, so nothing will replicate. Use one version of the addon."
                );
            }
            return false;
        }
        (self.greetings.borrow_mut().get_mut(&peer))
            .is_some_and(|greeting| !std::mem::replace(&mut greeting.heard, true))
    }
}
