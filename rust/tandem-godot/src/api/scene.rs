//! The methods that `SceneMultiplayer` adds to `MultiplayerAPI`.

use godot::classes::multiplayer_peer::TransferMode;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;

use super::TandemMultiplayer;
use crate::engine::optional::Optional;
use crate::engine::{nullable, scene_tree};

#[godot_api(secondary)]
impl TandemMultiplayer {
    /// Forgets every peer and cached path. See [method SceneMultiplayer.clear].
    #[func(gd_self)]
    fn clear(this: Gd<Self>) {
        let runtime = Self::runtime(&this);
        runtime.link.inner().clear();
        runtime.link.peers().into_iter().for_each(|peer| runtime.forget_peer(peer));
    }

    /// Closes the connection to `id`. See [method SceneMultiplayer.disconnect_peer].
    #[func(gd_self)]
    fn disconnect_peer(this: Gd<Self>, id: i32) {
        let runtime = Self::runtime(&this);
        runtime.link.inner().disconnect_peer(id);
        // The inner API sends no signal for a peer that it drops itself.
        if !runtime.link.inner().get_peers().contains(id) {
            runtime.forget_peer(PeerId(id));
        }
    }

    /// See [method SceneMultiplayer.get_authenticating_peers].
    #[func]
    fn get_authenticating_peers(&self) -> PackedInt32Array {
        self.runtime.link.inner().get_authenticating_peers()
    }

    /// See [method SceneMultiplayer.send_auth].
    #[func]
    fn send_auth(&self, id: i32, data: PackedByteArray) -> Error {
        self.runtime.link.inner().send_auth(id, &data)
    }

    /// See [method SceneMultiplayer.complete_auth].
    #[func(gd_self)]
    fn complete_auth(this: Gd<Self>, id: i32) -> Error {
        Self::runtime(&this).link.inner().complete_auth(id)
    }

    /// Sends `bytes` to the peer `id`, or to all if it is 0, where [signal peer_packet] gets them.
    /// See [method SceneMultiplayer.send_bytes].
    #[func]
    fn send_bytes(
        &self,
        bytes: PackedByteArray,
        #[opt(default = 0)] id: i32,
        #[opt(default = Optional(TransferMode::RELIABLE))] mode: Optional<TransferMode>,
        #[opt(default = 0)] channel: i32,
    ) -> Error {
        if let Some(error) = self.runtime.link.refuse_if_busy() {
            return error;
        }
        if let Some(authority) = self.runtime.world.authority() {
            authority.prepare_call();
        }
        let is_reliable = || mode.0 == TransferMode::RELIABLE;
        if let Some(error) = self.runtime.link.refuse_stock_burst(id, || bytes.len(), is_reliable) {
            return error;
        }
        self.runtime.link.inner().send_bytes_ex(&bytes).id(id).mode(mode.0).channel(channel).done()
    }

    /// Makes this the API of `node` and all below it, as [method SceneTree.set_multiplayer] does.
    /// From inside one of Tandem's signals, a move to another branch waits for the end of the frame.
    #[func(gd_self)]
    fn set_root_node(mut this: Gd<Self>, node: Option<Gd<Node>>) {
        let Some((node, mut tree)) = node.filter(|node| node.is_inside_tree()).zip(scene_tree())
        else {
            godot_error!("set_root_node() needs a node that is inside the tree.");
            return;
        };
        let previous = this.bind().runtime.link.inner().get_root_path();
        let path = node.get_path();
        if node.get_parent().is_none() {
            tree.set_multiplayer(&this);
        } else {
            let serves_previous = !previous.is_empty()
                && nullable(tree.get_multiplayer_ex().for_path(&previous).done())
                    == Some(this.clone().upcast())
                && nullable(tree.get_multiplayer()) != Some(this.clone().upcast());
            if serves_previous && crate::engine::guard::is_nested() {
                // The tree may be polling this API, and would go on from an entry that is gone.
                this.call_deferred("set_root_node", &[node.to_variant()]);
                return;
            }
            if serves_previous {
                tree.set_multiplayer_ex(Gd::null_arg()).root_path(&previous).done();
            }
            tree.set_multiplayer_ex(&this).root_path(&path).done();
        }
    }
}
