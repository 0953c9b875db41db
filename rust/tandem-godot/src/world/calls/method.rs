//! The `@rpc` settings of a node's methods.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use ahash::AHashMap;
use godot::classes::multiplayer_api::RpcMode;
use godot::classes::multiplayer_peer::TransferMode;
use godot::prelude::*;
use tandem_core::wire::CallMode;

use crate::engine::direct::script_id;

/// In the engine's number for a method: it is in the node's own table, and not its script's.
const OF_NODE: u16 = 1 << 15;

pub struct Method {
    pub name: StringName,
    pub text: String,
    pub is_of_script: bool,
    pub any_peer: bool,
    pub call_local: bool,
    pub mode: CallMode,
}

impl Method {
    /// From its entry in a table. `None` if that disables it.
    fn read(name: StringName, entry: &Variant, is_of_script: bool) -> Option<Rc<Self>> {
        let config: AnyDictionary = entry.try_to().ok()?;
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
        Some(Rc::new(Self {
            text: name.to_string(),
            name,
            is_of_script,
            any_peer: rpc_mode == RpcMode::ANY_PEER.ord(),
            call_local: number("call_local").is_some_and(|local| local != 0),
            mode,
        }))
    }
}

/// One script's methods, by the name that a script calls and by the one that a peer sends.
#[derive(Default)]
struct Table {
    by_name: AHashMap<StringName, Option<Rc<Method>>>,
    by_text: BTreeMap<String, Option<Rc<Method>>>,
}

impl Table {
    fn of(node: &Gd<Node>) -> Self {
        let config =
            node.get_script().and_then(|it| it.get_rpc_config().try_to::<AnyDictionary>().ok());
        let mut table = Self::default();
        for (name, entry) in config.iter().flat_map(|config| config.iter_shared()) {
            let name = StringName::from(&name.stringify());
            let method = Method::read(name.clone(), &entry, true);
            table.by_text.insert(name.to_string(), method.clone());
            table.by_name.insert(name, method);
        }
        table
    }
}

/// The table of each script. The engine makes a deep copy of it for every request.
#[derive(Default)]
pub struct Methods(RefCell<AHashMap<InstanceId, Table>>);

/// What `Node.rpc_config` has set.
fn node_table(node: &Gd<Node>) -> Option<AnyDictionary> {
    node.get_node_rpc_config().try_to().ok()
}

fn of_node(node: &Gd<Node>, name: StringName) -> Option<Rc<Method>> {
    let entry = node_table(node)?.get(&name.to_variant())?;
    Method::read(name, &entry, false)
}

impl Methods {
    #[inline]
    fn ask_script<R>(&self, node: &Gd<Node>, ask: impl FnOnce(&Table) -> Option<R>) -> Option<R> {
        let script = script_id(node)?;
        ask(self.0.borrow_mut().entry(script).or_insert_with(|| Table::of(node)))
    }

    pub fn find(&self, node: &Gd<Node>, name: &StringName) -> Option<Rc<Method>> {
        self.ask_script(node, |table| table.by_name.get(name).cloned())
            .unwrap_or_else(|| of_node(node, name.clone()))
    }

    /// For a name that a peer has sent.
    pub fn find_sent(&self, node: &Gd<Node>, name: &str) -> Option<Rc<Method>> {
        self.ask_script(node, |table| table.by_text.get(name).cloned())
            .unwrap_or_else(|| of_node(node, name.into()))
    }

    /// The engine numbers the methods of a table in the order of their names.
    pub fn name_of(&self, node: &Gd<Node>, number: u16) -> Option<String> {
        let place = usize::from(number & !OF_NODE);
        if number & OF_NODE == 0 {
            return self.ask_script(node, |table| table.by_text.keys().nth(place).cloned());
        }
        let mut names: Vec<_> =
            node_table(node)?.keys_shared().map(|name| name.to_string()).collect();
        names.sort_unstable();
        names.into_iter().nth(place)
    }
}
