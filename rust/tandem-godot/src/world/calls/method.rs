//! The `@rpc` settings of a node's methods.

use std::cell::RefCell;

use ahash::AHashMap;
use godot::classes::multiplayer_api::RpcMode;
use godot::classes::multiplayer_peer::TransferMode;
use godot::prelude::*;
use tandem_core::wire::CallMode;

/// In the engine's number for a method: it is in the node's own table, and not its script's.
const OF_NODE: u16 = 1 << 15;

pub struct Method {
    pub any_peer: bool,
    pub call_local: bool,
    pub mode: CallMode,
}

/// The RPC table of each script. The engine makes a deep copy of it for every request.
#[derive(Default)]
pub struct Methods(RefCell<AHashMap<InstanceId, Option<AnyDictionary>>>);

/// What `Node.rpc_config` has set.
fn node_table(node: &Gd<Node>) -> Option<AnyDictionary> {
    node.get_node_rpc_config().try_to().ok()
}

impl Methods {
    fn script_table(&self, node: &Gd<Node>) -> Option<AnyDictionary> {
        let (script, mut tables) = (node.get_script()?, self.0.borrow_mut());
        tables
            .entry(script.instance_id())
            .or_insert_with(|| script.get_rpc_config().try_to().ok())
            .clone()
    }

    pub fn find(&self, node: &Gd<Node>, name: &StringName) -> Option<Method> {
        let name = &name.to_variant();
        let of_script = self.script_table(node).and_then(|table| table.get(name));
        let of_node = || node_table(node)?.get(name);
        let config: AnyDictionary = of_script.or_else(of_node)?.try_to().ok()?;
        let number = |key: &str| {
            config.get(&key.to_variant()).and_then(|value| value.try_to_relaxed::<i32>().ok())
        };
        let rpc_mode = number("rpc_mode").filter(|&mode| mode != RpcMode::DISABLED.ord())?;
        let mode = match number("transfer_mode").and_then(TransferMode::try_from_ord) {
            Some(TransferMode::UNRELIABLE) => CallMode::Unreliable,
            Some(TransferMode::UNRELIABLE_ORDERED) => CallMode::Ordered,
            _ => match number("channel").unwrap_or(0).clamp(0, 255) {
                0 => CallMode::Reliable,
                channel => CallMode::OnChannel(channel as u8),
            },
        };
        Some(Method {
            any_peer: rpc_mode == RpcMode::ANY_PEER.ord(),
            call_local: number("call_local").is_some_and(|local| local != 0),
            mode,
        })
    }

    /// The engine numbers the methods of a table in the order of their names.
    pub fn name_of(&self, node: &Gd<Node>, number: u16) -> Option<String> {
        let table = match number & OF_NODE {
            0 => self.script_table(node)?,
            _ => node_table(node)?,
        };
        let mut names: Vec<_> = table.keys_shared().map(|name| name.to_string()).collect();
        names.sort_unstable();
        names.into_iter().nth((number & !OF_NODE).into())
    }
}
