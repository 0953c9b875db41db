//! What the engine calls on any `MultiplayerAPI`.

use std::rc::Rc;

use godot::classes::{
    IMultiplayerApiExtension, MultiplayerApiExtension, MultiplayerPeer, MultiplayerSpawner,
    MultiplayerSynchronizer,
};
use godot::global::{Error, var_to_bytes};
use godot::prelude::*;

use super::TandemMultiplayer;
use crate::engine::guard::shortcuts::{Api, take_shortcuts};
use crate::engine::nesting;
use crate::runtime::Runtime;
use crate::world::is_trigger;

/// One of the game's, and not Tandem's own.
fn synchronizer_in(configuration: &Variant) -> Option<Gd<MultiplayerSynchronizer>> {
    configuration.try_to().ok().filter(|synchronizer| !is_trigger(synchronizer))
}

impl TandemMultiplayer {
    /// `change` is 1 for one that was added, and -1 for one that was removed.
    fn count_configuration(&self, configuration: &Variant, result: Error, change: i32) {
        let add = |count: u32| count.saturating_add_signed(change);
        // This is how the tree takes an API on and lets it go.
        if configuration.get_type() == VariantType::NODE_PATH {
            self.runtime.is_in_tree.take();
        } else if result == Error::OK {
            self.runtime.stock_users.update(add);
            if synchronizer_in(configuration).is_some() {
                self.runtime.synchronizers.update(add);
            }
        }
    }
}

impl Api for TandemMultiplayer {
    type State = Rc<Runtime>;

    fn state(&self) -> Rc<Runtime> {
        self.runtime.clone()
    }

    fn poll(runtime: &Rc<Runtime>) -> Error {
        if runtime.is_idle() {
            return Error::OK;
        }
        // A script may drop it meanwhile.
        let _api = runtime.link.hold_api();
        runtime.poll()
    }

    fn call_remotely(
        runtime: &Rc<Runtime>,
        peer: i32,
        object: Option<&Gd<Object>>,
        method: &StringName,
        args: &VarArray,
    ) -> Error {
        let Some(object) = object else {
            godot_error!("Cannot call the RPC {method} on null.");
            return Error::ERR_INVALID_PARAMETER;
        };
        runtime.link.notice_scene_change();
        if runtime.link.is_stranded() {
            return match runtime.link.network_peer() {
                // The engine refuses a call over a closed peer, in its own words.
                Some(_) => runtime.link.stock_rpc(peer, object, method, args),
                None => runtime.link.refuse_stranded_call(method),
            };
        }
        if let Some(error) = runtime.link.refuse_if_busy() {
            return error;
        }
        if let Some(error) = runtime.world.intercept_rpc(peer, object, method, args) {
            return error;
        }
        // `stock_rpc` refuses what cannot be encoded.
        let size =
            || if nesting::is_too_deep(args) { 0 } else { var_to_bytes(&args.to_variant()).len() };
        let is_reliable =
            || object.is_instance_valid() && runtime.world.is_reliable_rpc(object, method);
        if let Some(error) = runtime.link.refuse_stock_burst(peer, size, is_reliable) {
            return error;
        }
        runtime.link.stock_rpc(peer, object, method, args)
    }
}

#[godot_api]
impl IMultiplayerApiExtension for TandemMultiplayer {
    fn init(base: Base<MultiplayerApiExtension>) -> Self {
        take_shortcuts::<Self>();
        Self {
            runtime: Runtime::new(base.to_init_gd().instance_id()),
            session: PhantomVar::default(),
            world: PhantomVar::default(),
            root_path: PhantomVar::default(),
            auth_callback: PhantomVar::default(),
            auth_timeout: PhantomVar::default(),
            allow_object_decoding: PhantomVar::default(),
            refuse_new_connections: PhantomVar::default(),
            server_relay: PhantomVar::default(),
            max_sync_packet_size: PhantomVar::default(),
            max_delta_packet_size: PhantomVar::default(),
            network_peer: PhantomVar::default(),
            refuse_new_network_connections: PhantomVar::default(),
            base,
        }
    }

    #[func(gd_self)]
    fn poll(this: Gd<Self>) -> Error {
        <Self as Api>::poll(&Self::runtime(&this))
    }

    #[func(gd_self)]
    fn set_multiplayer_peer(this: Gd<Self>, peer: Option<Gd<MultiplayerPeer>>) {
        Self::set_peer(&this, peer);
    }

    #[func(gd_self)]
    fn get_multiplayer_peer(this: Gd<Self>) -> Option<Gd<MultiplayerPeer>> {
        this.bind().runtime.link.peer()
    }

    #[func(gd_self)]
    fn get_unique_id(this: Gd<Self>) -> i32 {
        Self::runtime(&this).link.unique_id()
    }

    fn get_peer_ids(&self) -> PackedInt32Array {
        self.runtime.link.inner().get_peers()
    }

    fn get_remote_sender_id(&self) -> i32 {
        self.runtime.link.sender()
    }

    #[func(gd_self)]
    fn rpc(
        this: Gd<Self>,
        peer: i32,
        object: Option<Gd<Object>>,
        method: StringName,
        args: VarArray,
    ) -> Error {
        Self::call_remotely(&Self::runtime(&this), peer, object.as_ref(), &method, &args)
    }

    #[func(gd_self)]
    fn object_configuration_add(
        this: Gd<Self>,
        object: Option<Gd<Object>>,
        configuration: Variant,
    ) -> Error {
        let runtime = Self::runtime(&this);
        if let Some((root, synchronizer)) = object.as_ref().zip(synchronizer_in(&configuration)) {
            runtime.world.add_synchronizer(root, &synchronizer);
        }
        let result = runtime.link.inner().object_configuration_add(object.as_ref(), &configuration);
        this.bind().count_configuration(&configuration, result, 1);
        if let (Error::OK, Some(object)) = (result, object)
            && let (Ok(node), Ok(spawner)) = (object.try_cast(), configuration.try_to())
        {
            runtime.world.add_stock_node(node, spawner);
        }
        result
    }

    #[func(gd_self)]
    fn object_configuration_remove(
        this: Gd<Self>,
        object: Option<Gd<Object>>,
        configuration: Variant,
    ) -> Error {
        let runtime = Self::runtime(&this);
        let result =
            runtime.link.inner().object_configuration_remove(object.as_ref(), &configuration);
        this.bind().count_configuration(&configuration, result, -1);
        let Some(object) = object.filter(Gd::is_instance_valid) else {
            return result;
        };
        if let Some(synchronizer) = synchronizer_in(&configuration) {
            runtime.world.remove_synchronizer(&object, &synchronizer);
        } else if configuration.try_to::<Gd<MultiplayerSpawner>>().is_ok() {
            runtime.world.shared.stock_spawners.remove_node(object.instance_id());
        }
        result
    }
}
