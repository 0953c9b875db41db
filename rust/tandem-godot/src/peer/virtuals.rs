//! What the engine calls on any `MultiplayerPeer`.

use godot::classes::multiplayer_peer::{ConnectionStatus, TransferMode};
use godot::classes::{IMultiplayerPeerExtension, MultiplayerPeerExtension};
use godot::global::Error;
use godot::meta::conv::RawPtr;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::screen::relayed_peer;
use tandem_core::session::DisconnectReason;
use tandem_core::wire::MARKED_PREFIX;
use tandem_transport::{MAX_PACKET_BYTES, Packet, SendError, Simulation};

use super::{Active, TandemPeer, raw};

impl TandemPeer {
    fn next_packet(&self) -> Option<&Packet> {
        self.active.as_ref()?.packets.front()
    }

    /// The next packet, if it is from `from` and the engine would get it as a raw one: of `send_bytes`,
    /// of Tandem's own, or in place of one that is held.
    pub fn take_raw_packet(&mut self, from: PeerId) -> Option<Vec<u8>> {
        let Packet { qos, data, .. } = self.next_packet().filter(|packet| packet.from == from)?;
        let is_raw = data.len() > 1 && data[0] == MARKED_PREFIX[0];
        if is_raw || self.filter.upgrade()?.holds(from, *qos, data) {
            self.take_packet()
        } else {
            None
        }
    }

    /// The next packet, as the engine may have it.
    fn take_packet(&mut self) -> Option<Vec<u8>> {
        let packet = self.active.as_mut()?.packets.pop_front()?;
        Some(self.screened(packet))
    }

    fn screened(&mut self, Packet { from, qos, data }: Packet) -> Vec<u8> {
        let Some(filter) = self.filter.upgrade().filter(|filter| filter.may_screen(from, &data))
        else {
            return data;
        };
        // A refusal is logged, and a game's logger may send it somewhere.
        let _unbound = self.base_mut();
        filter.screen(from, qos, &data).unwrap_or(data)
    }

    fn send(&mut self, packet: &[u8]) -> Result<(), (Error, String)> {
        let is_connected = self.status() == ConnectionStatus::CONNECTED;
        let (true, Some(active)) = (is_connected, &mut self.active) else {
            return Err((Error::ERR_UNCONFIGURED, "the peer isn't currently connected".to_owned()));
        };
        let named = PeerId(self.target.saturating_abs());
        if self.target != 0 && !active.peers.contains_key(&named) {
            return Err((
                Error::ERR_INVALID_PARAMETER,
                format!("Invalid target peer: {}", self.target),
            ));
        }
        let qos = raw::qos(self.channel, self.mode);
        let mut endpoint = active.driver.sender();
        let (sender, mut result) = (relayed_peer(packet), Ok(()));
        let mut send = |peer: PeerId| match endpoint.send_for(sender, peer, qos, packet) {
            // It has gone, and Godot is about to hear so.
            Ok(()) | Err(SendError::UnknownPeer) => {}
            Err(error) => result = Err((Error::ERR_INVALID_PARAMETER, error.to_string())),
        };
        match self.target {
            _ if active.id != PeerId::SERVER => send(PeerId::SERVER),
            1.. => send(named),
            _ => active.peers.keys().copied().filter(|&peer| peer != named).for_each(send),
        }
        drop(endpoint);
        active.unflushed = true;
        self.queue_flush();
        result
    }
}

#[godot_api]
impl IMultiplayerPeerExtension for TandemPeer {
    fn init(base: Base<MultiplayerPeerExtension>) -> Self {
        Self {
            host: PhantomVar::default(),
            active: None,
            filter: Default::default(),
            ending: None,
            last_departure: None,
            bind_ip: None,
            local_port: 0,
            simulation: Simulation::default(),
            refusing: false,
            target: 0,
            mode: TransferMode::RELIABLE,
            channel: 0,
            current: Vec::new(),
            flush_queued: false,
            openings: 0,
            sleeps_between_polls: false,
            base,
        }
    }

    unsafe fn get_packet_rawptr(
        &mut self,
        buffer: RawPtr<*mut RawPtr<*const u8>>,
        size: RawPtr<*mut i32>,
    ) -> Error {
        let Some(packet) = self.take_packet() else {
            self.log_error("No incoming packets available.");
            return Error::ERR_UNAVAILABLE;
        };
        self.current = packet;
        // SAFETY: these are the engine's arguments, and `current` stays until its next call.
        unsafe { raw::lend(&self.current, buffer, size) };
        Error::OK
    }

    unsafe fn put_packet_rawptr(&mut self, buffer: RawPtr<*const u8>, size: i32) -> Error {
        // SAFETY: these are the engine's arguments.
        let packet = unsafe { raw::borrow(buffer, size) };
        let Err((error, problem)) = self.send(packet) else {
            return Error::OK;
        };
        self.log_error(&format!("TandemPeer cannot send: {problem}."));
        error
    }

    fn get_available_packet_count(&self) -> i32 {
        self.active.as_ref().map_or(0, |active| active.packets.len() as i32)
    }

    fn get_max_packet_size(&self) -> i32 {
        MAX_PACKET_BYTES as i32
    }

    fn get_packet_peer(&self) -> i32 {
        self.next_packet().map_or(1, |packet| packet.from.0)
    }

    fn get_packet_channel(&self) -> i32 {
        self.next_packet().map_or(0, |packet| packet.qos.channel.into())
    }

    fn get_packet_mode(&self) -> TransferMode {
        self.next_packet().map_or(TransferMode::RELIABLE, |packet| raw::transfer_mode(packet.qos))
    }

    fn set_transfer_channel(&mut self, channel: i32) {
        self.channel = channel;
    }

    fn get_transfer_channel(&self) -> i32 {
        self.channel
    }

    fn set_transfer_mode(&mut self, mode: TransferMode) {
        self.mode = mode;
    }

    fn get_transfer_mode(&self) -> TransferMode {
        self.mode
    }

    fn set_target_peer(&mut self, peer: i32) {
        self.target = peer;
    }

    fn is_server(&self) -> bool {
        self.get_unique_id() == 1
    }

    fn poll(&mut self) {
        self.poll_events();
    }

    fn close(&mut self) {
        self.close_by_default();
    }

    fn disconnect_peer(&mut self, peer: i32, force: bool) {
        let peer = PeerId(peer);
        if !self.active.as_ref().is_some_and(|active| active.peers.contains_key(&peer)) {
            self.log_error(&format!(
                "TandemPeer.disconnect_peer(): peer {} is not connected.",
                peer.0
            ));
        } else if self.is_server() {
            self.drop_peer(peer, DisconnectReason::Kicked.into());
            // A room must hear of every player who goes.
            let is_silent = |active: &&mut Active| force && !active.driver.endpoint().is_room();
            if let Some(active) = self.active.as_mut().filter(is_silent) {
                active.peers.remove(&peer);
            }
        } else if force {
            self.close_by_default();
        } else {
            self.drop_peer(peer, DisconnectReason::Quit.into());
        }
    }

    fn get_unique_id(&self) -> i32 {
        self.id().map_or(0, |id| id.0)
    }

    fn set_refuse_new_connections(&mut self, refuse: bool) {
        self.refusing = refuse;
        if let Some(active) = &self.active {
            active.driver.endpoint().refusing = refuse;
        }
    }

    fn is_refusing_new_connections(&self) -> bool {
        self.refusing
    }

    fn is_server_relay_supported(&self) -> bool {
        self.active.is_some()
    }

    fn get_connection_status(&self) -> ConnectionStatus {
        self.status()
    }
}
