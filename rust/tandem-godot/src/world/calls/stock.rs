//! What the screen needs to know of a call in Godot's own format: whose node it is for.

use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::calls::MethodRule;
use tandem_core::screen::{NodeKey, Standing, Tree};

use super::{Entity, RefusedCall, World, is_owner_only, refuse_call};

fn node_of(key: NodeKey) -> Option<Gd<Node>> {
    crate::engine::find_node(InstanceId::try_from_i64(key.0)?)
}

fn has_rules(entity: &Entity) -> bool {
    entity.is_alive() && !entity.replica.dyn_bind().rules().owner_only_rpcs.is_empty()
}

impl World {
    /// Once the engine has stopped reading packets.
    #[inline]
    pub fn log_refused_calls(&self) {
        if self.shared.calls.refused.borrow().is_empty() {
            return;
        }
        for RefusedCall { entity, method, caller, refusal } in self.shared.calls.refused.take() {
            refuse_call(&entity, &method, caller, refusal);
        }
    }
}

impl Tree for World {
    fn local_id(&self) -> PeerId {
        self.shared.link.local_id()
    }

    fn has_replicas(&self) -> bool {
        !self.shared.registry.is_empty()
    }

    fn has_rules(&self) -> bool {
        let (frame, known) =
            (Engine::singleton().get_physics_frames(), &self.shared.calls.has_rules);
        if known.get().is_none_or(|(then, _)| then != frame) {
            known.set(Some((
                frame,
                self.shared.registry.dense().iter().flatten().any(|it| has_rules(it)),
            )));
        }
        known.get() == Some((frame, true))
    }

    fn find(&self, path: &str) -> Option<NodeKey> {
        Some(NodeKey(self.shared.branch.root()?.get_node_or_null(path)?.instance_id().to_i64()))
    }

    fn exists(&self, node: NodeKey) -> bool {
        node_of(node).is_some_and(|node| node.is_inside_tree())
    }

    fn standing(&self, caller: PeerId, node: NodeKey, method: u16) -> Standing {
        let Some(node) = node_of(node) else { return Standing::Freed };
        let Some(entity) = self.shared.registry.around(&node).filter(|entity| entity.is_alive())
        else {
            return Standing::NotReplicated;
        };
        // The engine checks the authority itself.
        let Err(refusal) =
            MethodRule { authority: None, owner: Some(entity.owner.get()) }.check(caller)
        else {
            return Standing::Allowed;
        };
        if !has_rules(&entity) {
            return Standing::Allowed;
        }
        match self.shared.calls.methods.name_of(&node, method) {
            Some(name) if is_owner_only(&entity, &node, &name) => {
                let method = name.to_string();
                let refused = RefusedCall { entity, method, caller, refusal };
                self.shared.calls.refused.borrow_mut().push(refused);
                Standing::Refused
            }
            Some(_) => Standing::Allowed,
            None => Standing::Refused,
        }
    }

    fn charge(&self, caller: PeerId, bytes: usize) {
        if let Some(authority) = self.authority() {
            authority.server.get().charge_call(caller, bytes);
        }
    }
}
