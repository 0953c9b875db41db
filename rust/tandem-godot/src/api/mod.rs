//! `TandemMultiplayer`: Godot's own `SceneMultiplayer` inside, with Tandem's features around it.

mod legacy;
mod scene;

use std::rc::Rc;

use godot::classes::{MultiplayerApiExtension, MultiplayerPeer};
use godot::prelude::*;

use crate::runtime::Runtime;
use crate::session::TandemSession;
use crate::world::TandemWorld;

/// The `multiplayer` of every node, in place of [SceneMultiplayer].
///
/// It has every method, property and signal of [SceneMultiplayer], with the same behaviour, and
/// adds [member session] and [member world]. It is not a subclass: type variables as
/// [TandemMultiplayer], and get it with [method of]. A project that names [SceneMultiplayer] and
/// uses nothing of Tandem's keeps Godot's own API.
#[derive(GodotClass)]
#[class(tool, base = MultiplayerApiExtension)]
pub struct TandemMultiplayer {
    runtime: Rc<Runtime>,
    /// Rooms, players and the lobby.
    #[var(get, no_set)]
    session: PhantomVar<Option<Gd<TandemSession>>>,
    /// Replication, prediction and lag compensation.
    #[var(get, no_set)]
    world: PhantomVar<Option<Gd<TandemWorld>>>,
    /// The branch of the tree that this API serves. See [member SceneMultiplayer.root_path].
    #[var(get, set)]
    root_path: PhantomVar<NodePath>,
    /// See [member SceneMultiplayer.auth_callback].
    #[var(get, set)]
    auth_callback: PhantomVar<Callable>,
    /// In seconds. See [member SceneMultiplayer.auth_timeout].
    #[var(get, set)]
    auth_timeout: PhantomVar<f64>,
    /// See [member SceneMultiplayer.allow_object_decoding]. Replicated properties never hold objects.
    #[var(get = is_object_decoding_allowed, set)]
    allow_object_decoding: PhantomVar<bool>,
    /// See [member SceneMultiplayer.refuse_new_connections].
    #[var(get = is_refusing_new_connections, set)]
    refuse_new_connections: PhantomVar<bool>,
    /// See [member SceneMultiplayer.server_relay].
    #[var(get = is_server_relay_enabled, set = set_server_relay_enabled)]
    server_relay: PhantomVar<bool>,
    /// See [member SceneMultiplayer.max_sync_packet_size].
    #[var(get, set)]
    max_sync_packet_size: PhantomVar<i32>,
    /// See [member SceneMultiplayer.max_delta_packet_size].
    #[var(get, set)]
    max_delta_packet_size: PhantomVar<i32>,
    /// Godot 3's name for [member MultiplayerAPI.multiplayer_peer]; `null` when offline.
    #[var(get, set)]
    network_peer: PhantomVar<Option<Gd<MultiplayerPeer>>>,
    /// Godot 3's name for [member refuse_new_connections].
    #[var(get = is_refusing_new_network_connections, set)]
    refuse_new_network_connections: PhantomVar<bool>,
    base: Base<MultiplayerApiExtension>,
}

// Declared here because it needs a macro that the class above defines.
mod virtuals;

impl TandemMultiplayer {
    pub fn runtime(this: &Gd<Self>) -> Rc<Runtime> {
        this.bind().runtime.clone()
    }

    /// The API that serves `node`, if it is in the tree and that API is Tandem's.
    pub fn serving(node: &Gd<Node>) -> Option<Gd<Self>> {
        node.get_multiplayer()?.try_cast().ok()
    }

    fn set_peer(this: &Gd<Self>, peer: Option<Gd<MultiplayerPeer>>) {
        let runtime = Self::runtime(this);
        runtime.link.set_peer(peer.clone());
        runtime.refresh_role();
        // The inner API refuses a peer that is closed.
        if runtime.link.peer() == peer {
            runtime.link.end_stranding();
        }
    }
}

impl Drop for TandemMultiplayer {
    /// A script that keeps the session or the world must not keep the connection open with it.
    fn drop(&mut self) {
        self.runtime.link.set_peer(None);
        if self.runtime.link.read_role().is_some() {
            // The session may be what is freeing this, by dropping a lambda.
            self.runtime.session.clone().call_deferred("leave", &[]);
        }
    }
}

#[godot_api]
impl TandemMultiplayer {
    /// See [signal SceneMultiplayer.peer_authenticating].
    #[signal]
    fn peer_authenticating(id: i64);

    /// See [signal SceneMultiplayer.peer_authentication_failed].
    #[signal]
    fn peer_authentication_failed(id: i64);

    /// `id` called [method send_bytes].
    #[signal]
    fn peer_packet(id: i64, packet: PackedByteArray);

    /// Godot 3's name for [signal MultiplayerAPI.peer_connected].
    #[signal]
    fn network_peer_connected(id: i64);

    /// Godot 3's name for [signal MultiplayerAPI.peer_disconnected].
    #[signal]
    fn network_peer_disconnected(id: i64);

    /// Godot 3's name for [signal peer_packet].
    #[signal]
    fn network_peer_packet(id: i64, packet: PackedByteArray);

    /// Returns `node.multiplayer` with its full type.
    ///
    /// Logs an error and returns `null` if the node is outside the tree or has another API.
    #[func]
    fn of(node: Option<Gd<Node>>) -> Option<Gd<TandemMultiplayer>> {
        let api = node.as_ref().and_then(Self::serving);
        match node {
            _ if api.is_some() => {}
            Some(node) if node.is_inside_tree() => godot_error!(
                "{} does not use Tandem. Turn on the project setting tandem/replace_default_api, \
                 or give its branch a TandemMultiplayer with SceneTree.set_multiplayer().",
                node.get_path()
            ),
            _ => godot_error!("TandemMultiplayer.of() needs a node that is inside the tree."),
        }
        api
    }

    #[func]
    fn get_session(&self) -> Option<Gd<TandemSession>> {
        self.runtime.activate();
        TandemSession::on_use(&self.runtime.session);
        Some(self.runtime.session.clone())
    }

    #[func]
    fn get_world(&self) -> Option<Gd<TandemWorld>> {
        self.runtime.activate();
        Some(self.runtime.world_object.clone())
    }

    #[func]
    fn get_root_path(&self) -> NodePath {
        self.runtime.link.inner().get_root_path()
    }

    #[func]
    fn set_root_path(&self, path: NodePath) {
        self.runtime.is_in_tree.take();
        self.runtime.link.inner().set_root_path(&path);
    }

    #[func]
    fn get_auth_callback(&self) -> Callable {
        self.runtime.link.inner().get_auth_callback()
    }

    #[func]
    fn set_auth_callback(&self, callback: Callable) {
        self.runtime.link.inner().set_auth_callback(&callback);
    }

    #[func]
    fn get_auth_timeout(&self) -> f64 {
        self.runtime.link.inner().get_auth_timeout()
    }

    #[func]
    fn set_auth_timeout(&self, timeout: f64) {
        self.runtime.link.inner().set_auth_timeout(timeout);
    }

    #[func]
    fn is_object_decoding_allowed(&self) -> bool {
        self.runtime.link.inner().is_object_decoding_allowed()
    }

    #[func]
    fn set_allow_object_decoding(&self, enable: bool) {
        self.runtime.link.inner().set_allow_object_decoding(enable);
    }

    #[func]
    fn is_refusing_new_connections(&self) -> bool {
        self.runtime.link.inner().is_refusing_new_connections()
    }

    #[func]
    fn set_refuse_new_connections(&self, refuse: bool) {
        self.runtime.link.inner().set_refuse_new_connections(refuse);
    }

    #[func]
    fn is_server_relay_enabled(&self) -> bool {
        self.runtime.link.inner().is_server_relay_enabled()
    }

    #[func]
    fn set_server_relay_enabled(&self, enabled: bool) {
        self.runtime.link.inner().set_server_relay_enabled(enabled);
    }

    #[func]
    fn get_max_sync_packet_size(&self) -> i32 {
        self.runtime.link.inner().get_max_sync_packet_size()
    }

    #[func]
    fn set_max_sync_packet_size(&self, size: i32) {
        self.runtime.link.inner().set_max_sync_packet_size(size);
    }

    #[func]
    fn get_max_delta_packet_size(&self) -> i32 {
        self.runtime.link.inner().get_max_delta_packet_size()
    }

    #[func]
    fn set_max_delta_packet_size(&self, size: i32) {
        self.runtime.link.inner().set_max_delta_packet_size(size);
    }

    #[func]
    fn get_network_peer(&self) -> Option<Gd<MultiplayerPeer>> {
        self.runtime.link.network_peer()
    }

    #[func]
    fn set_network_peer(&self, peer: Option<Gd<MultiplayerPeer>>) {
        Self::set_peer(&self.to_gd(), peer);
    }

    #[func]
    fn is_refusing_new_network_connections(&self) -> bool {
        self.is_refusing_new_connections()
    }

    #[func]
    fn set_refuse_new_network_connections(&self, refuse: bool) {
        self.set_refuse_new_connections(refuse);
    }
}
