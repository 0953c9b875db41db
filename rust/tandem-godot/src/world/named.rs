//! Remote calls to functions that were registered by name.

use ahash::AHashMap;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::rpc::NamedRule;
use tandem_core::wire::{Call, CallMode, Callee};
use tandem_core::{PeerId, limits};

use super::World;
use super::entity::label;

#[derive(Clone)]
pub struct Registration {
    pub callable: Callable,
    pub rule: NamedRule,
    pub mode: CallMode,
}

pub type Registrations = AHashMap<String, Registration>;

/// Calls that wait for the server's hello, which a server without Tandem never says.
#[derive(Default)]
pub struct EarlyCalls {
    calls: Vec<(Call, CallMode)>,
    bytes: usize,
}

impl EarlyCalls {
    /// Returns false if there is no room.
    fn push(&mut self, call: Call, mode: CallMode) -> bool {
        let bytes = self.bytes + call.name.len() + call.arguments.len();
        let fits = self.calls.len() < limits::QUEUED_MESSAGES
            && (bytes <= limits::QUEUED_BYTES || self.calls.is_empty());
        if fits {
            self.bytes = bytes;
            self.calls.push((call, mode));
        }
        fits
    }
}

impl World {
    fn registration(&self, name: &str) -> Option<Registration> {
        self.named.borrow().get(name).cloned()
    }

    fn owner_of(&self, call: &Call) -> Option<PeerId> {
        Some(self.entity_of(call.object?)?.owner.get())
    }

    pub(super) fn call_named(&self, name: &str, args: &AnyArray, node: Option<&Gd<Node>>) -> Error {
        let fail = |error: Error, why: &str| {
            godot_error!("Cannot call the RPC \"{name}\": {why}.");
            error
        };
        self.publish();
        self.report_before_call();
        let Some(registration) = self.registration(name) else {
            return fail(
                Error::ERR_DOES_NOT_EXIST,
                "call register_rpc() with that name first, on every peer",
            );
        };
        let object = match node
            .map(|node| (node, node.is_instance_valid().then(|| self.replicated(node)).flatten()))
        {
            Some((node, None)) => {
                return fail(
                    Error::ERR_INVALID_PARAMETER,
                    &format!("{} is not replicated", label(node)),
                );
            }
            found => found.and_then(|(_, replicated)| Some(replicated?.1)),
        };
        let call = match self.make_call(object, Callee::Named, name.into(), &args.to_variant()) {
            Ok(call) => call,
            Err(why) => return fail(Error::ERR_INVALID_PARAMETER, &why),
        };
        if let Err(refusal) = registration.rule.check(self.local_id(), self.owner_of(&call)) {
            return fail(Error::ERR_UNAUTHORIZED, &refusal.to_string());
        }
        if let Some(error) = self.link.refuse_if_busy() {
            return error;
        }
        if self.is_authority() {
            self.receive_named(PeerId::SERVER, call);
        } else if self.link.has_server() {
            if let Some(error) = self.link.refuse_burst(&call, registration.mode) {
                return error;
            }
            if !self.mirror.borrow_mut().early_calls.push(call, registration.mode) {
                let why =
                    "the server has not answered, and too many calls wait. Does it use Tandem?";
                return fail(Error::ERR_BUSY, why);
            }
            self.send_early_calls();
        } else {
            return fail(Error::ERR_UNCONFIGURED, "this client is still connecting");
        }
        Error::OK
    }

    /// A client may call as soon as it is connected, which can be before the server has greeted it.
    pub(super) fn send_early_calls(&self) {
        if self.link.is_greeted(PeerId::SERVER) {
            let calls = std::mem::take(&mut self.mirror.borrow_mut().early_calls).calls;
            self.client(|client| {
                calls.into_iter().for_each(|(call, mode)| client.call(call, mode))
            });
            self.send();
        }
    }

    /// On the server, for its own calls too.
    pub(super) fn receive_named(&self, caller: PeerId, call: Call) {
        let (Some(registration), owner) = (self.registration(&call.name), self.owner_of(&call))
        else {
            return self.complain_unregistered(&call);
        };
        if let Err(refusal) = registration.rule.check(caller, owner) {
            return self.complain_once(format!(
                "The RPC {:?} from peer {} was refused: {refusal}.",
                call.name, caller.0
            ));
        }
        if self.arguments_of(caller, &call).is_none() {
            return;
        }
        let call = Call { peer: caller.0, ..call };
        let runs_here = registration.rule.runs_on(PeerId::SERVER, caller, owner);
        self.send_to_clients(&call, registration.mode, runs_here, |peer| {
            registration.rule.runs_on(peer, caller, owner)
        });
        if runs_here {
            self.run_named(caller, &call);
        }
    }

    pub(super) fn run_named(&self, caller: PeerId, call: &Call) {
        let Some(registration) = self.registration(&call.name) else {
            return self.complain_unregistered(call);
        };
        let node =
            call.object.map(|id| self.entity_or_waiting(id).filter(|entity| entity.is_alive()));
        let Some(mut args) = self
            .arguments_of(caller, call)
            .filter(|_| !matches!(node, Some(None)) && registration.callable.is_valid())
        else {
            return;
        };
        node.flatten().inspect(|entity| args.push_front(&entity.node.to_variant()));
        let args: Vec<_> = args.iter_shared().collect();
        let call_it = || crate::engine::direct::try_call(&registration.callable, &args);
        if self.link.as_sender(caller, call_it).is_none() {
            self.complain_once(format!("The function of the RPC {:?} does not take the arguments that it was sent. A call with a node passes that node first.", call.name));
        }
    }

    fn complain_unregistered(&self, call: &Call) {
        self.complain_once(format!("A peer called the RPC {:?}, which is not registered here. Call register_rpc() on every peer.", call.name));
    }
}
