//! `@rpc` methods of replicated nodes. They travel by net id and method name, after the spawn and
//! only to where the node is relevant.

mod stock;

use std::fmt::Display;
use std::rc::Rc;

use ahash::AHashMap;
use godot::classes::multiplayer_api::RpcMode;
use godot::classes::multiplayer_peer::TransferMode;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::rpc::{MethodRule, Refusal, includes};
use tandem_core::wire::value::Accept;
use tandem_core::wire::{Call, CallMode, Callee};
use tandem_core::{PeerId, limits};

use super::entity::{Phase, ancestors_and_self, label};
use super::places::descend;
use super::property::strings;
use super::{Entity, World};
use crate::value::Codec;

struct Method {
    any_peer: bool,
    call_local: bool,
    mode: CallMode,
    channel: i32,
}

/// The RPC table of each script. The engine makes a deep copy of it for every request.
pub type Tables = AHashMap<InstanceId, Option<AnyDictionary>>;

fn script_table<'a>(node: &Gd<Node>, tables: &'a mut Tables) -> Option<&'a AnyDictionary> {
    let script = node.get_script()?;
    tables
        .entry(script.instance_id())
        .or_insert_with(|| script.get_rpc_config().try_to().ok())
        .as_ref()
}

/// What `Node.rpc_config` has set.
fn node_table(node: &Gd<Node>) -> Option<AnyDictionary> {
    node.get_node_rpc_config().try_to().ok()
}

/// The name by which a replica knows a method of `node`: `method` or `Child:method`.
fn listed_name(entity: &Entity, node: &Gd<Node>, method: &impl Display) -> String {
    if *node == entity.node {
        method.to_string()
    } else {
        format!("{}:{method}", entity.node.get_path_to(node))
    }
}

fn is_owner_only(entity: &Entity, listed: &str) -> bool {
    strings(&entity.replica.bind().owner_only_rpcs).iter().any(|name| name == listed || name == "*")
}

impl Method {
    fn of(node: &Gd<Node>, name: &Variant, tables: &mut Tables) -> Option<Self> {
        let of_script = script_table(node, tables).and_then(|table| table.get(name));
        let of_node = || node_table(node)?.get(name);
        let config: AnyDictionary = of_script.or_else(of_node)?.try_to().ok()?;
        let number = |key: &str| {
            config.get(&key.to_variant()).and_then(|value| value.try_to_relaxed::<i32>().ok())
        };
        let rpc_mode = number("rpc_mode").filter(|&mode| mode != RpcMode::DISABLED.ord())?;
        let mode = match number("transfer_mode").and_then(TransferMode::try_from_ord) {
            Some(TransferMode::UNRELIABLE) => CallMode::Unreliable,
            Some(TransferMode::UNRELIABLE_ORDERED) => CallMode::Ordered,
            _ => CallMode::Reliable,
        };
        Some(Self {
            any_peer: rpc_mode == RpcMode::ANY_PEER.ord(),
            call_local: number("call_local").is_some_and(|local| local != 0),
            mode,
            channel: number("channel").unwrap_or(0),
        })
    }
}

impl World {
    /// Makes the call if it is Tandem's to make. Otherwise it sees that the call follows all spawns.
    #[inline]
    pub fn intercept_rpc(
        &self,
        target: i32,
        object: &Gd<Object>,
        method: &StringName,
        args: &VarArray,
    ) -> Option<Error> {
        if self.registry.borrow().is_empty() {
            return None;
        }
        self.publish();
        self.report_before_call();
        let node = object
            .is_instance_valid()
            .then(|| object.clone().try_cast::<Node>().ok())?
            .filter(|node| node.is_inside_tree())?;
        match self.carrier_of(&node) {
            Some(entity) => Some(self.call_method(&entity, node, target, method, args)),
            None => {
                self.mark_stock_call(&node, target, method);
                None
            }
        }
    }

    /// A reliable call in Godot's own format waits on each client for this moment too.
    #[inline]
    fn mark_stock_call(&self, node: &Gd<Node>, target: i32, method: &StringName) {
        let wanted = |peer| includes(target, peer);
        if self.server(|server| server.lacks_marker(wanted)) != Some(true) {
            return;
        }
        let config = Method::of(node, &method.to_variant(), &mut self.rpc_tables.borrow_mut());
        if config.is_some_and(|config| config.mode == CallMode::Reliable && config.channel == 0) {
            self.server(|server| server.mark_call(wanted));
            self.send();
        }
    }

    /// The object through which Tandem carries the node's calls, if it does.
    fn carrier_of(&self, node: &Gd<Node>) -> Option<Rc<Entity>> {
        // What is inside a spawned object exists only where that does.
        let (depth, entity) = ancestors_and_self(node)
            .enumerate()
            .find_map(|(depth, node)| Some((depth, self.entity(&node)?)))?;
        let is_ours = match entity.phase.get() {
            Phase::Live | Phase::Dead => {
                let mut around = ancestors_and_self(&entity.node).filter_map(|it| self.entity(&it));
                depth == 0 || around.any(|object| object.spawned.get())
            }
            Phase::Fresh | Phase::Inert => false,
        };
        is_ours.then_some(entity)
    }

    fn call_method(
        &self,
        entity: &Rc<Entity>,
        mut node: Gd<Node>,
        target: i32,
        method: &StringName,
        args: &VarArray,
    ) -> Error {
        let fail = |why: &str| {
            godot_error!("Cannot call the RPC {method} of {}: {why}.", label(&node));
            Error::ERR_INVALID_PARAMETER
        };
        let Some(config) =
            Method::of(&node, &method.to_variant(), &mut self.rpc_tables.borrow_mut())
        else {
            return fail("it is not marked with @rpc");
        };
        let me = self.local_id();
        if target == me.0 && !config.call_local {
            return fail("a call to oneself needs \"call_local\"");
        }
        if target > 0 && target != me.0 && !self.link.inner().get_peers().contains(target) {
            return fail(&format!("peer {target} is not connected"));
        }
        let name = listed_name(entity, &node, method);
        let call = match self.make_call(entity.id.get(), Callee::Method, name, &args.to_variant()) {
            Ok(call) => call,
            Err(why) => return fail(&why),
        };
        // A despawned node may go on calling until it is freed.
        if entity.phase.get() == Phase::Live && target != me.0 {
            if self.is_authority() {
                let runs_here = config.call_local && includes(target, me);
                self.send_to_clients(&call, config.mode, runs_here, |peer| includes(target, peer));
            } else if let Some(error) = self.link.refuse_burst(&call, config.mode) {
                return error;
            } else {
                self.client(|client| client.call(Call { peer: target, ..call }, config.mode));
                self.send();
            }
        }
        if config.call_local && includes(target, me) && node.is_instance_valid() {
            self.link.as_sender(me, || node.callv(method, args));
        }
        Error::OK
    }

    pub(super) fn make_call(
        &self,
        object: Option<tandem_core::NetId>,
        callee: Callee,
        name: String,
        args: &Variant,
    ) -> Result<Call, String> {
        if name.len() > limits::NAME_BYTES {
            return Err(format!("its name is longer than {} bytes", limits::NAME_BYTES));
        }
        let mut arguments = Vec::new();
        self.call_codec(self.local_id())
            .encode(args, &mut arguments)
            .map_err(|error| format!("the list of arguments cannot be sent: {error}"))?;
        Ok(Call { object, callee, name, arguments, peer: PeerId::SERVER.0 })
    }

    fn call_codec(&self, caller: PeerId) -> Codec<'_> {
        let takes_objects = self.link.inner().is_object_decoding_allowed();
        let accept = if takes_objects { Accept::Objects } else { Accept::Data };
        Codec { most_bytes: limits::CALL_BYTES, ..self.codec(caller, accept) }
    }

    pub(super) fn arguments_of(&self, caller: PeerId, call: &Call) -> Option<VarArray> {
        let arguments = self.call_codec(caller).decode(&call.arguments)?;
        Some(arguments.try_to::<AnyArray>().ok()?.iter_shared().collect())
    }

    pub(super) fn send_to_clients(
        &self,
        call: &Call,
        mode: CallMode,
        runs_here: bool,
        mut wanted: impl FnMut(PeerId) -> bool,
    ) {
        let object = call.object.filter(|_| runs_here && mode == CallMode::Reliable);
        let fresh = object.and_then(|id| self.values_before_call(&*self.entity_of(id)?));
        self.server(|server| {
            let clients: Vec<_> = server.clients().filter(|&peer| wanted(peer)).collect();
            clients.into_iter().for_each(|peer| match &fresh {
                Some(fresh) => server.call_before_running(peer, call, fresh),
                None => server.call(peer, call, mode),
            });
        });
        self.send();
    }

    /// The node and settings of a received call's method, if `caller` may call it.
    fn admit_method(&self, caller: PeerId, call: &Call) -> Option<(Gd<Node>, StringName)> {
        let entity = self
            .entity_or_waiting(call.object?)
            .filter(|entity| entity.present.get() && !call.name.contains('\0'))?;
        let (path, name) = call.name.split_once(':').unwrap_or(("", &call.name));
        let name = StringName::from(name);
        let node = descend(entity.node.clone(), path).filter(|node| {
            self.entity_around(node).is_some_and(|nearest| Rc::ptr_eq(&nearest, &entity))
        });
        let Some((method, node)) = node.and_then(|node| {
            let tables = &mut self.rpc_tables.borrow_mut();
            Some((Method::of(&node, &name.to_variant(), tables)?, node))
        }) else {
            self.complain(&entity.node, &format!("a peer called {:?}, which is no @rpc method here. Use the same script on both sides.", call.name));
            return None;
        };
        // On a client the owner was checked by the server, and may have changed since. The listed
        // name is made anew, as a caller can spell one method in several ways.
        let owner_only =
            self.is_authority() && is_owner_only(&entity, &listed_name(&entity, &node, &name));
        let rule = MethodRule {
            authority: (!method.any_peer).then(|| PeerId(node.get_multiplayer_authority())),
            owner: owner_only.then(|| entity.owner.get()),
        };
        if let Err(refusal) = rule.check(caller) {
            self.refuse_call(&entity, &name, caller, refusal);
            return None;
        }
        Some((node, name))
    }

    fn refuse_call(
        &self,
        entity: &Entity,
        method: &impl Display,
        caller: PeerId,
        refusal: Refusal,
    ) {
        let problem = format!("the RPC {method} from peer {} was refused: {refusal}.", caller.0);
        self.complain(&entity.node, &problem);
    }

    /// On the server: a client's call is checked, passed on with its true sender, and run.
    pub(super) fn receive_call(&self, from: PeerId, call: Call, mode: CallMode) {
        if call.callee == Callee::Named {
            return self.receive_named(from, call);
        }
        let Some(((mut node, method), args)) = self
            .admit_method(from, &call)
            .and_then(|found| Some((found, self.arguments_of(from, &call)?)))
        else {
            return;
        };
        let target = call.peer;
        if self.link.inner().is_server_relay_enabled() && target != PeerId::SERVER.0 {
            self.send_to_clients(
                &Call { peer: from.0, ..call },
                mode,
                includes(target, PeerId::SERVER),
                |peer| peer != from && includes(target, peer),
            );
        }
        if includes(target, PeerId::SERVER) && node.is_instance_valid() {
            self.link.as_sender(from, || node.callv(&method, &args));
        }
    }

    /// On a client.
    pub(super) fn run_call(&self, caller: PeerId, call: &Call) {
        match call.callee {
            Callee::Named => self.run_named(caller, call),
            Callee::Event(tick) => self.receive_event(tick, call),
            Callee::Method => {
                if let Some(((mut node, method), args)) = self
                    .admit_method(caller, call)
                    .and_then(|found| Some((found, self.arguments_of(caller, call)?)))
                {
                    self.link.as_sender(caller, || node.callv(&method, &args));
                }
            }
        }
    }
}
