//! Godot 3's names, for ported games.

use godot::classes::multiplayer_peer::ConnectionStatus;
use godot::prelude::*;

use super::TandemMultiplayer;

#[godot_api(secondary)]
impl TandemMultiplayer {
    /// Whether a peer other than the offline one is set.
    #[func]
    fn has_network_peer(&self) -> bool {
        self.get_network_peer().is_some()
    }

    /// Whether this is an open server. Unlike [method MultiplayerAPI.is_server], false offline.
    #[func]
    fn is_network_server(&self) -> bool {
        self.get_network_peer().is_some_and(|peer| {
            peer.get_connection_status() == ConnectionStatus::CONNECTED && peer.get_unique_id() == 1
        })
    }

    /// Godot 3's name for [method MultiplayerAPI.get_unique_id].
    #[func(gd_self)]
    fn get_network_unique_id(this: Gd<Self>) -> i32 {
        Self::runtime(&this).link.unique_id()
    }

    /// Godot 3's name for [method MultiplayerAPI.get_peers].
    #[func]
    fn get_network_connected_peers(&self) -> PackedInt32Array {
        self.runtime.link.inner().get_peers()
    }

    /// Godot 3's name for [method MultiplayerAPI.get_remote_sender_id]; 0 outside an RPC.
    #[func]
    fn get_rpc_sender_id(&self) -> i32 {
        self.runtime.link.sender()
    }
}
