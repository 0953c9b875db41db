//! Stands between the inner API and a peer that is not Tandem's, to show the screen its packets.
//!
//! The peer may be a script that calls back in, so `self` is let go of for each call that changes it.

use std::collections::VecDeque;

use godot::classes::multiplayer_peer::{ConnectionStatus, TransferMode};
use godot::classes::{IMultiplayerPeerExtension, MultiplayerPeer, MultiplayerPeerExtension};
use godot::global::Error;
use godot::meta::conv::RawPtr;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_transport::{MAX_PACKET_BYTES, Packet};

use super::{WeakFilter, raw};

/// For each stock peer: the method that gives a connection's state, and its value while that is open.
const OPEN_STATES: [(&str, (&str, i64)); 2] = [
    ("WebSocketMultiplayerPeer", ("get_ready_state", 1)),
    ("ENetMultiplayerPeer", ("get_state", 5)),
];

#[derive(GodotClass)]
#[class(no_init, tool, internal, base = MultiplayerPeerExtension)]
pub struct TandemScreenedPeer {
    pub peer: Gd<MultiplayerPeer>,
    filter: WeakFilter,
    /// Calls that the screen has held, which go before the peer's own packets.
    pub released: VecDeque<Packet>,
    /// What the engine is about to ask, or has just asked, of the peer's next packet.
    next: std::cell::Cell<(i32, i32, TransferMode)>,
    /// The packet that Godot holds a pointer to.
    current: PackedByteArray,
    /// The server has gone, but what it sent is yet to run. Until the next poll this peer seems
    /// connected, under this id.
    lingering: Option<i32>,
    /// Whom the next packet is for.
    target: i32,
    /// From [`OPEN_STATES`].
    open_state: Option<(&'static str, i64)>,
    base: Base<MultiplayerPeerExtension>,
}

impl TandemScreenedPeer {
    pub fn around(mut peer: Gd<MultiplayerPeer>, filter: WeakFilter) -> Gd<Self> {
        let this = Gd::from_init_fn(|base| Self {
            peer: peer.clone(),
            filter,
            released: VecDeque::new(),
            next: (0, 0, TransferMode::RELIABLE).into(),
            current: PackedByteArray::new(),
            lingering: None,
            target: 0,
            open_state: OPEN_STATES.iter().find(|(class, _)| peer.is_class(*class)).map(|it| it.1),
            base,
        });
        for (signal, method) in
            [("peer_connected", "on_arrival"), ("peer_disconnected", "on_departure")]
        {
            // In the editor, godot-rust's own `connect` would keep track of this and warn on exit.
            peer.call("connect", &[signal.to_variant(), this.callable(method).to_variant()]);
        }
        this
    }

    pub fn is_lingering(&self) -> bool {
        self.lingering.is_some()
    }

    fn forward<R>(&mut self, call: impl FnOnce(&mut Gd<MultiplayerPeer>) -> R) -> R {
        let mut peer = self.peer.clone();
        let _unbound = self.base_mut();
        call(&mut peer)
    }

    /// A stock peer's connection takes a round trip to close. It counts as connected meanwhile, and
    /// logs an error for each packet.
    fn is_target_closing(&mut self) -> bool {
        let (target @ 1.., Some((getter, open))) = (self.target, self.open_state) else {
            return false;
        };
        let connection = self.forward(|peer| peer.call("get_peer", vslice![target]));
        (connection.try_to::<Gd<Object>>())
            .is_ok_and(|mut it| it.call(getter, &[]) != open.to_variant())
    }

    fn take_packet(&mut self) -> Result<PackedByteArray, Error> {
        let (from, channel, mode) = self.next.get();
        let bytes = match self.released.pop_front() {
            Some(packet) => packet.data.into(),
            None => self.forward(|peer| match peer.get_packet() {
                bytes if bytes.is_empty() && peer.get_packet_error() != Error::OK => {
                    Err(peer.get_packet_error())
                }
                bytes => Ok(bytes),
            })?,
        };
        let Some(filter) = self
            .filter
            .upgrade()
            .filter(|filter| filter.may_screen(PeerId(from), bytes.as_slice()))
        else {
            return Ok(bytes);
        };
        let _unbound = self.base_mut();
        let stand_in = filter.screen(PeerId(from), raw::qos(channel, mode), bytes.as_slice());
        Ok(stand_in.map_or(bytes, PackedByteArray::from))
    }
}

#[godot_api]
impl TandemScreenedPeer {
    #[func(gd_self)]
    fn on_arrival(this: Gd<Self>, id: i32) {
        this.upcast::<Object>().emit_signal("peer_connected", &[id.to_variant()]);
    }

    #[func(gd_self)]
    fn on_departure(mut this: Gd<Self>, id: i32) {
        let filter = this.bind().filter.upgrade();
        if id == PeerId::SERVER.0
            && let Some(filter) = filter
            && let Some(own) = filter.polling_as()
            && filter.flush_server()
        {
            this.bind_mut().lingering = Some(own.0);
            return;
        }
        this.bind_mut().released.retain(|packet| packet.from.0 != id);
        this.upcast::<Object>().emit_signal("peer_disconnected", &[id.to_variant()]);
    }
}

#[godot_api]
impl IMultiplayerPeerExtension for TandemScreenedPeer {
    unsafe fn get_packet_rawptr(
        &mut self,
        buffer: RawPtr<*mut RawPtr<*const u8>>,
        size: RawPtr<*mut i32>,
    ) -> Error {
        match self.take_packet() {
            Ok(bytes) => self.current = bytes,
            Err(error) => return error,
        }
        // SAFETY: these are the engine's arguments, and `current` stays until its next call.
        unsafe { raw::lend(self.current.as_slice(), buffer, size) };
        Error::OK
    }

    unsafe fn put_packet_rawptr(&mut self, buffer: RawPtr<*const u8>, size: i32) -> Error {
        // SAFETY: these are the engine's arguments.
        let bytes = PackedByteArray::from(unsafe { raw::borrow(buffer, size) });
        if self.is_lingering() || self.is_target_closing() {
            return Error::OK;
        }
        self.forward(|peer| peer.put_packet(&bytes))
    }

    fn get_available_packet_count(&self) -> i32 {
        let own = if self.is_lingering() { 0 } else { self.peer.get_available_packet_count() };
        own.saturating_add(self.released.len() as i32)
    }

    fn get_max_packet_size(&self) -> i32 {
        MAX_PACKET_BYTES as i32
    }

    fn get_packet_peer(&self) -> i32 {
        let from =
            self.released.front().map_or_else(|| self.peer.get_packet_peer(), |next| next.from.0);
        self.next.update(|(_, channel, mode)| (from, channel, mode));
        from
    }

    fn get_packet_channel(&self) -> i32 {
        let channel = (self.released.front())
            .map_or_else(|| self.peer.get_packet_channel(), |next| next.qos.channel.into());
        self.next.update(|(from, _, mode)| (from, channel, mode));
        channel
    }

    fn get_packet_mode(&self) -> TransferMode {
        let mode = (self.released.front())
            .map_or_else(|| self.peer.get_packet_mode(), |next| raw::transfer_mode(next.qos));
        self.next.update(|(from, channel, _)| (from, channel, mode));
        mode
    }

    fn set_transfer_channel(&mut self, channel: i32) {
        self.forward(|peer| peer.set_transfer_channel(channel));
    }

    fn get_transfer_channel(&self) -> i32 {
        self.peer.get_transfer_channel()
    }

    fn set_transfer_mode(&mut self, mode: TransferMode) {
        self.forward(|peer| peer.set_transfer_mode(mode));
    }

    fn get_transfer_mode(&self) -> TransferMode {
        self.peer.get_transfer_mode()
    }

    fn set_target_peer(&mut self, target: i32) {
        self.target = target;
        self.forward(|peer| peer.set_target_peer(target));
    }

    fn is_server(&self) -> bool {
        self.get_unique_id() == 1
    }

    fn poll(&mut self) {
        if self.filter.upgrade().is_some_and(|filter| filter.is_replaying()) {
            return;
        } else if self.is_lingering() {
            self.base_mut().emit_signal("peer_disconnected", &[PeerId::SERVER.0.to_variant()]);
            self.lingering = None;
            return;
        }
        self.forward(|peer| peer.poll());
    }

    fn close(&mut self) {
        self.forward(|peer| peer.close());
    }

    fn disconnect_peer(&mut self, id: i32, force: bool) {
        self.forward(|peer| peer.disconnect_peer_ex(id).force(force).done());
    }

    fn get_unique_id(&self) -> i32 {
        self.lingering.unwrap_or_else(|| self.peer.get_unique_id())
    }

    fn set_refuse_new_connections(&mut self, refuse: bool) {
        self.forward(|peer| peer.set_refuse_new_connections(refuse));
    }

    fn is_refusing_new_connections(&self) -> bool {
        self.peer.is_refusing_new_connections()
    }

    fn is_server_relay_supported(&self) -> bool {
        self.peer.is_server_relay_supported()
    }

    fn get_connection_status(&self) -> ConnectionStatus {
        if self.is_lingering() {
            ConnectionStatus::CONNECTED
        } else {
            self.peer.get_connection_status()
        }
    }
}
