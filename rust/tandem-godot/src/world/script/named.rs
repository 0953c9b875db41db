//! Remote calls by name.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::calls::{NamedRule, Target};
use tandem_core::wire::CallMode;

use super::TandemWorld;
use crate::engine::optional::{Optional, empty_array, null};
use crate::world::calls::Registration;

#[godot_api(secondary)]
impl TandemWorld {
    /// Makes `callable` callable by `name` through [method call_rpc]. Call it on every peer. An empty
    /// callable removes the name.
    ///
    /// With `owner_only`, a client may call it only on a node that it owns. With `server_only`, no
    /// client may call it.
    #[func]
    fn register_rpc(
        &self,
        name: GString,
        callable: Callable,
        #[opt(default = 0)] target: i32,
        #[opt(default = false)] owner_only: bool,
        #[opt(default = true)] reliable: bool,
        #[opt(default = false)] server_only: bool,
    ) {
        let Some(&target) =
            [Target::Server, Target::Owner, Target::All, Target::Others].get(target as usize)
        else {
            return godot_error!(
                "Cannot register the RPC \"{name}\": {target} is not one of the TARGET_ constants."
            );
        };
        let mode = if reliable { CallMode::Reliable } else { CallMode::Unreliable };
        let registration =
            Registration { callable, rule: NamedRule { target, owner_only, server_only }, mode };
        self.world.shared.calls.register(name.to_string(), registration);
    }

    /// Calls what [method register_rpc] registered, through the server. With `node`, a replicated one,
    /// it runs only where that is relevant, and gets it as its first argument.
    #[func(gd_self)]
    fn call_rpc(
        this: Gd<Self>,
        name: GString,
        #[opt(default = empty_array())] args: Optional<AnyArray>,
        #[opt(default = null())] node: Optional<Option<Gd<Node>>>,
    ) -> Error {
        let world = Self::current(&this);
        world.side().prepare_call();
        world.shared.calls.call_named(&world.side(), &name.to_string(), &args.0, node.0.as_ref())
    }
}
