//! Remote calls to functions that were registered by name.

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::calls::{NamedRule, Route};
use tandem_core::wire::{Call, CallMode, Callee};

use super::Calls;
use crate::engine::label;
use crate::world::{Entity, Side};

#[derive(Clone)]
pub struct Registration {
    pub callable: Callable,
    pub rule: NamedRule,
    pub mode: CallMode,
}

impl Calls {
    /// Returns the one that it replaces. Dropping that can free an object, and so run a script.
    pub fn register(&self, name: String, registration: Registration) -> Option<Registration> {
        let named = &mut self.named.borrow_mut();
        if registration.callable.is_null() {
            named.remove(&name)
        } else {
            named.insert(name, registration)
        }
    }

    pub fn call_named(
        &self,
        side: &Side,
        name: &str,
        args: &AnyArray,
        node: Option<&Gd<Node>>,
    ) -> Error {
        let fail = |error: Error, why: &str| {
            godot_error!("Cannot call the RPC \"{name}\": {why}.");
            error
        };
        let Some(registration) = self.named.borrow().get(name).cloned() else {
            return fail(
                Error::ERR_DOES_NOT_EXIST,
                "call register_rpc() with that name first, on every peer",
            );
        };
        let object = node
            .filter(|node| node.is_instance_valid())
            .and_then(|it| self.registry.replicated(it));
        if let (Some(node), None) = (node, &object) {
            return fail(
                Error::ERR_INVALID_PARAMETER,
                &format!("{} is not replicated", label(node)),
            );
        }
        let (entity, id) = object.unzip();
        let mut call = match self.make(id, Callee::Named, name.into(), &args.to_variant()) {
            Ok(call) => call,
            Err(why) => return fail(Error::ERR_INVALID_PARAMETER, &why),
        };
        let route = match registration
            .rule
            .route(self.link.local_id(), entity.as_ref().map(|it| it.owner.get()))
        {
            Ok(route) => route,
            Err(refusal) => return fail(Error::ERR_UNAUTHORIZED, &refusal.to_string()),
        };
        if let Some(error) = self.link.refuse_if_busy() {
            return error;
        }
        if matches!(side, Side::Mirror(_)) && !self.link.has_server() {
            return fail(Error::ERR_UNCONFIGURED, "this client is still connecting");
        }
        let error = side.send_call(&mut call, registration.mode, route);
        // A client runs its own call only once that has come back from the server.
        if error == Error::OK && route.caller == PeerId::SERVER && route.runs_on(route.caller) {
            self.run_named(route.caller, &call, entity.as_deref());
        }
        error
    }

    fn registration(&self, call: &Call) -> Option<Registration> {
        let found = self.named.borrow().get(&call.name).cloned();
        if found.is_none() {
            self.registry.complaints.complain_of_peer(format!("A peer called the RPC {:?}, which is not registered here. Call register_rpc() on every peer.", call.name));
        }
        found
    }

    /// On the server: where a client's call goes, by the server's own registration.
    pub fn admit_named(
        &self,
        caller: PeerId,
        call: &Call,
        entity: Option<&Entity>,
    ) -> Option<(Route, CallMode)> {
        let registration = self.registration(call)?;
        match registration.rule.route(caller, entity.map(|entity| entity.owner.get())) {
            Ok(route) => self.arguments_of(caller, call).and(Some((route, registration.mode))),
            Err(refusal) => {
                let problem = format!(
                    "The RPC {:?} from peer {} was refused: {refusal}.",
                    call.name, caller.0
                );
                self.registry.complaints.complain_of_peer(problem);
                None
            }
        }
    }

    /// `entity` is that of the call's object, if this peer has it.
    pub fn run_named(&self, caller: PeerId, call: &Call, entity: Option<&Entity>) {
        let Some(Registration { callable, .. }) = self.registration(call) else {
            return;
        };
        let Some(mut args) = self.arguments_of(caller, call) else {
            return;
        };
        let node = entity.filter(|entity| entity.is_alive()).map(|entity| entity.node.to_variant());
        if !callable.is_valid() || node.is_some() != call.object.is_some() {
            return;
        }
        args.insert_many(0, node);
        if self
            .link
            .as_sender(caller, || crate::engine::direct::try_call(&callable, &args))
            .is_none()
        {
            self.registry.complaints.complain_of_peer(format!("The function of the RPC {:?} does not take the arguments that it was sent. A call with a node passes that node first.", call.name));
        }
    }
}
