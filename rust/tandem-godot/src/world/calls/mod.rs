//! Makes and runs the calls that Tandem carries: `@rpc` methods of replicated nodes, named calls and
//! events. They travel by net id and name, after the spawn and only to where the node is relevant.

mod method;
mod named;
mod stock;

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::rc::Rc;

use ahash::AHashMap;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::calls::{MethodRule, Refusal, Route};
use tandem_core::wire::value::Accept;
use tandem_core::wire::{Call, CallMode, Callee};
use tandem_core::{NetId, PeerId, Tick, limits};

pub use named::Registration;

use super::branch::descend;
use super::entity::Phase;
use super::registry::Registry;
use super::state::property::strings;
use super::{Entity, Side, World};
use crate::engine::{ancestors_and_self, as_node, direct, is_alive, label};
use crate::link::Link;
use crate::value::{Arguments, Codec};
use method::{Method, Methods};

pub struct Calls {
    link: Rc<Link>,
    registry: Rc<Registry>,
    methods: Methods,
    named: RefCell<AHashMap<String, Registration>>,
    /// Whether any replica had `owner_only_rpcs`, and the physics frame in which that was looked up.
    has_rules: Cell<Option<(u64, bool)>>,
    /// What the screen has refused in this poll. A logger may call back in, and so must wait.
    refused: RefCell<Vec<RefusedCall>>,
}

struct RefusedCall {
    entity: Rc<Entity>,
    method: String,
    caller: PeerId,
    refusal: Refusal,
}

/// A received call of a method, which its caller may make.
pub struct Admitted {
    node: Gd<Node>,
    /// As it is declared here.
    pub method: Rc<Method>,
    args: Arguments,
}

/// The name by which a replica knows a method of `node`: `method` or `Child:method`.
fn listed_name(entity: &Entity, node: &Gd<Node>, method: &str) -> String {
    if node.instance_id_unchecked() == entity.key {
        method.to_owned()
    } else {
        format!("{}:{method}", entity.node.get_path_to(node))
    }
}

fn is_owner_only(entity: &Entity, node: &Gd<Node>, method: &str) -> bool {
    let names = strings(entity.replica.dyn_bind().rules().owner_only_rpcs);
    // The listed name is made anew, as a caller can spell one method in several ways.
    names.iter().any(|name| name == "*" || *name == listed_name(entity, node, method))
}

fn refuse_call(entity: &Entity, method: &impl Display, caller: PeerId, refusal: Refusal) {
    entity.complain(&format!("the RPC {method} from peer {} was refused: {refusal}.", caller.0));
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
        let calls = &self.shared.calls;
        if calls.registry.is_empty() {
            return None;
        }
        self.side().prepare_call();
        let node = as_node(object).filter(direct::is_inside_tree)?;
        if let Some(entity) = calls.carrier_of(&node) {
            return Some(calls.call_method(&self.side(), &entity, node, target, method, args));
        }
        self.authority()?.mark_stock_call(target, || {
            calls.methods.find(&node, method).is_some_and(|it| it.mode == CallMode::Reliable)
        });
        None
    }

    pub fn is_reliable_rpc(&self, object: &Gd<Object>, method: &StringName) -> bool {
        let Some(node) = as_node(object) else { return false };
        self.shared.calls.methods.find(&node, method).is_some_and(|it| it.mode.is_reliable())
    }
}

impl Calls {
    pub fn new(link: Rc<Link>, registry: Rc<Registry>) -> Self {
        Self {
            link,
            registry,
            methods: Methods::default(),
            named: RefCell::default(),
            has_rules: Cell::default(),
            refused: RefCell::default(),
        }
    }

    /// The object through which Tandem carries the node's calls, if it does.
    fn carrier_of(&self, node: &Gd<Node>) -> Option<Rc<Entity>> {
        // What is inside a spawned object exists only where that does.
        let entity = self.registry.around(node)?;
        let is_ours = match entity.phase.get() {
            Phase::Live | Phase::Dead => {
                entity.key == node.instance_id_unchecked()
                    || ancestors_and_self(&entity.node)
                        .any(|it| self.registry.of(&it).is_some_and(|object| object.spawned.get()))
            }
            Phase::Fresh | Phase::Inert => false,
        };
        is_ours.then_some(entity)
    }

    fn call_method(
        &self,
        side: &Side,
        entity: &Entity,
        mut node: Gd<Node>,
        target: i32,
        method: &StringName,
        args: &VarArray,
    ) -> Error {
        let fail = |why: &str| {
            godot_error!("Cannot call the RPC {method} of {}: {why}.", label(&node));
            Error::ERR_INVALID_PARAMETER
        };
        let Some(config) = self.methods.find(&node, method) else {
            return fail("it is not marked with @rpc");
        };
        let me = self.link.local_id();
        if target == me.0 && !config.call_local {
            return fail("a call to oneself needs \"call_local\"");
        }
        if target > 0 && target != me.0 && !self.link.is_connected(PeerId(target)) {
            return fail(&format!("peer {target} is not connected"));
        }
        let name = listed_name(entity, &node, &config.text);
        let mut call = match self.make(entity.id.get(), Callee::Method, name, &args.to_variant()) {
            Ok(call) => call,
            Err(why) => return fail(&why),
        };
        let route = Route { caller: me, target, call_local: config.call_local, relays: true };
        // A despawned node may go on calling until it is freed.
        if entity.phase.get() == Phase::Live && target != me.0 {
            let error = side.send_call(&mut call, config.mode, route);
            if error != Error::OK {
                return error;
            }
        }
        if route.runs_on(me) && is_alive(&node) {
            self.link.as_sender(me, || node.callv(method, args));
        }
        Error::OK
    }

    fn make(
        &self,
        object: Option<NetId>,
        callee: Callee,
        name: String,
        args: &Variant,
    ) -> Result<Call, String> {
        if name.len() > limits::NAME_BYTES {
            return Err(format!("its name is longer than {} bytes", limits::NAME_BYTES));
        }
        let mut arguments = Vec::with_capacity(64);
        self.codec(self.link.local_id())
            .encode(args, &mut arguments)
            .map_err(|error| format!("the list of arguments cannot be sent: {error}"))?;
        Ok(Call { object, callee, name, arguments, peer: PeerId::SERVER.0 })
    }

    fn codec(&self, caller: PeerId) -> Codec<'_> {
        let takes_objects = direct::decodes_objects(self.link.stock());
        let accept = if takes_objects { Accept::Objects } else { Accept::Data };
        Codec { most_bytes: limits::CALL_BYTES, ..self.registry.codec(caller, accept) }
    }

    pub fn arguments_of(&self, caller: PeerId, call: &Call) -> Option<Arguments> {
        let arguments = self.codec(caller).decode_elements(&call.arguments);
        if arguments.is_none() {
            self.link.count_malformed(
                caller,
                &format!("the arguments of {:?} cannot be read", call.name),
            );
        }
        arguments
    }

    /// An event of the entity's tick, and a copy of its arguments. Logs an error if it cannot be sent.
    pub fn make_event(
        &self,
        entity: &Entity,
        tick: Tick,
        name: &str,
        args: &AnyArray,
    ) -> Option<(Call, Variant)> {
        let args = args.iter_shared().collect::<VarArray>().duplicate_deep().to_variant();
        match self.make(entity.id.get(), Callee::Event(tick), name.into(), &args) {
            Ok(call) => Some((call, args)),
            Err(why) => {
                godot_error!("{}: cannot emit the event \"{name}\": {why}.", entity.label());
                None
            }
        }
    }

    /// `None` unless `caller` may make the call on the entity.
    pub fn admit(&self, entity: &Rc<Entity>, caller: PeerId, call: &Call) -> Option<Admitted> {
        if !entity.present.get() || call.name.contains('\0') {
            return None;
        }
        let (path, method) = call.name.split_once(':').unwrap_or(("", &call.name));
        let Some(node) = descend(entity.node.clone(), path) else {
            log::debug!("Dropped the call {:?}: this peer lacks its node.", call.name);
            return None;
        };
        let node = Some(node)
            .filter(|node| self.registry.around(node).is_some_and(|it| Rc::ptr_eq(&it, entity)));
        let Some((config, node)) =
            node.and_then(|node| Some((self.methods.find_sent(&node, method)?, node)))
        else {
            entity.complain(&format!("a peer called {:?}, which is no @rpc method here. Use the same script on both sides.", call.name));
            return None;
        };
        // On a client the owner was checked by the server, and may have changed since.
        let owner_only =
            self.link.local_id() == PeerId::SERVER && is_owner_only(entity, &node, method);
        let rule = MethodRule {
            authority: (!config.any_peer).then(|| PeerId(direct::multiplayer_authority(&node))),
            owner: owner_only.then(|| entity.owner.get()),
        };
        if let Err(refusal) = rule.check(caller) {
            refuse_call(entity, &method, caller, refusal);
            return None;
        }
        Some(Admitted { args: self.arguments_of(caller, call)?, node, method: config })
    }

    pub fn run(&self, caller: PeerId, Admitted { mut node, method, args }: Admitted) {
        if !is_alive(&node) {
            return;
        }
        self.link.as_sender(caller, || {
            // A script's function does not start with the wrong arguments, and `callv` says which.
            let has_run = method.is_of_script
                && direct::try_method(&node.to_variant(), &method.name, &args).is_some();
            if !has_run && is_alive(&node) {
                node.callv(&method.name, &VarArray::from(&args[..]));
            }
        });
    }
}
