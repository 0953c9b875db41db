//! What the screen needs to know of a call in Godot's own format: whose node it is for.

use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::rpc::MethodRule;
use tandem_core::screen::{NodeKey, Standing, Tree};

use super::{World, is_owner_only, listed_name, node_table, script_table};

/// In the engine's number for a method: it is in the node's own table, and not its script's.
const OF_NODE: u16 = 1 << 15;

fn node_of(key: NodeKey) -> Option<Gd<Node>> {
    Gd::try_from_instance_id(InstanceId::try_from_i64(key.0)?).ok()
}

impl World {
    /// The engine numbers the methods of a table in the order of their names.
    fn method_name(&self, node: &Gd<Node>, number: u16) -> Option<String> {
        let table = match number & OF_NODE {
            0 => script_table(node, &mut self.rpc_tables.borrow_mut())?.clone(),
            _ => node_table(node)?,
        };
        let mut names: Vec<_> = table.keys_shared().map(|name| name.to_string()).collect();
        names.sort_unstable();
        names.into_iter().nth((number & !OF_NODE).into())
    }
}

impl Tree for World {
    fn local_id(&self) -> PeerId {
        self.link.local_id()
    }

    fn has_replicas(&self) -> bool {
        !self.registry.borrow().is_empty()
    }

    fn has_rules(&self) -> bool {
        let has_rules = |it: &std::rc::Rc<super::Entity>| {
            it.is_alive() && !it.replica.bind().owner_only_rpcs.is_empty()
        };
        self.registry.borrow().all().iter().any(has_rules)
    }

    fn find(&self, path: &str) -> Option<NodeKey> {
        Some(NodeKey(self.root()?.get_node_or_null(path)?.instance_id().to_i64()))
    }

    fn exists(&self, node: NodeKey) -> bool {
        node_of(node).is_some_and(|node| node.is_inside_tree())
    }

    fn standing(&self, caller: PeerId, node: NodeKey, method: u16) -> Standing {
        let Some(node) = node_of(node) else { return Standing::Freed };
        let Some(entity) = self.entity_around(&node).filter(|entity| entity.is_alive()) else {
            return Standing::NotReplicated;
        };
        // The engine checks the authority itself.
        let Err(refusal) =
            MethodRule { authority: None, owner: Some(entity.owner.get()) }.check(caller)
        else {
            return Standing::Allowed;
        };
        if entity.replica.bind().owner_only_rpcs.is_empty() {
            return Standing::Allowed;
        }
        match self.method_name(&node, method) {
            Some(name) if is_owner_only(&entity, &listed_name(&entity, &node, &name)) => {
                self.refuse_call(&entity, &name, caller, refusal);
                Standing::Refused
            }
            Some(_) => Standing::Allowed,
            None => Standing::Refused,
        }
    }

    fn charge(&self, caller: PeerId, bytes: usize) {
        self.server(|server| server.charge_call(caller, bytes));
    }
}
