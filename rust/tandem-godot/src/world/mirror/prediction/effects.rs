//! Events and spawns from inside a tick. The owner has them at once, and takes them back if the
//! server does not have them too.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::wire::{Call, Callee};
use tandem_core::{NetId, PeerId, Tick};

use super::{Prediction, tolerance};
use crate::value;
use crate::world::prediction::Effect;
use crate::world::{Entity, Order, Predictor, spawning};

impl Effect {
    fn is_event(&self, name: &str, args: &Variant) -> bool {
        matches!(self, Self::Event { name: own, args: own_args } if own == name && value::is_similar(own_args, args))
    }

    fn spawned(&self, path: &str) -> Option<&Rc<Entity>> {
        match self {
            Self::Spawn { scene, entity } if scene == path => Some(entity),
            _ => None,
        }
    }
}

impl Prediction {
    /// Only a tick of this client's own object has effects. Another player's come from the server.
    fn source(&self, node: &Gd<Node>, function: &str) -> Option<(Rc<Predictor>, Rc<Entity>)> {
        let is_in_tick = |entity: &Rc<Entity>| self.current.get().is_some() && !entity.remote.get();
        let source = self.shared.predictions.source_of_effect(node, function, is_in_tick);
        source.filter(|(_, entity)| entity.owner.get() == self.shared.link.local_id())
    }

    pub fn emit_event(&self, node: &Gd<Node>, name: &str, args: &AnyArray) {
        let (Some((predictor, entity)), tick) = (self.source(node, "emit_event"), self.tick())
        else {
            return;
        };
        let Some((_, args)) = self.shared.calls.make_event(&entity, tick, name, args) else {
            return;
        };
        if entity.binding().is_some_and(|binding| binding.layout.owner_authority) {
            return entity.complain("events come from the server's tick, which an object with AUTHORITY_OWNER does not have. Use an RPC.");
        }
        let is_it = |effect: &Effect| effect.is_event(name, &args);
        if predictor.ledger.borrow_mut().replay(tick, tolerance(&self.client), is_it).is_none() {
            predictor
                .ledger
                .borrow_mut()
                .add(tick, Effect::Event { name: name.into(), args: args.clone() });
            predictor.signal("event", name, &args);
        }
    }

    /// The predictor that an event is for, and the event's arguments.
    fn event_target(&self, entity: &Entity, call: &Call) -> Option<(Rc<Predictor>, Variant)> {
        if call.name.contains('\0') {
            return None;
        }
        Some((
            self.shared.predictions.of(entity)?,
            VarArray::from(&self.shared.calls.arguments_of(PeerId::SERVER, call)?[..]).to_variant(),
        ))
    }

    /// Whether the prediction has had this event of the server's already.
    pub fn confirm_event(&self, entity: &Entity, call: &Call) -> bool {
        let (Callee::Event(tick), Some((predictor, args))) =
            (call.callee, self.event_target(entity, call))
        else {
            return false;
        };
        let is_it = |effect: &Effect| effect.is_event(&call.name, &args);
        predictor.is_running()
            && predictor.ledger.borrow_mut().confirm(tick, tolerance(&self.client), is_it).is_some()
    }

    /// The server's tick had an event.
    pub fn receive_event(&self, entity: &Entity, tick: Tick, call: &Call) {
        let (Some((predictor, args)), false) =
            (self.event_target(entity, call), self.confirm_event(entity, call))
        else {
            return;
        };
        if predictor.is_running() {
            let effect = Effect::Event { name: call.name.clone(), args: args.clone() };
            predictor.ledger.borrow_mut().add_confirmed(tick, effect);
        }
        predictor.signal("event", &call.name, &args);
    }

    pub fn spawn(
        &self,
        node: &Gd<Node>,
        scene: &Gd<PackedScene>,
        transform: Variant,
        properties: AnyDictionary,
    ) -> Option<Gd<Node>> {
        let (predictor, source) = self.source(node, "spawn")?;
        let (tick, path) = (self.tick(), scene.get_path().to_string());
        let is_it = |effect: &Effect| effect.spawned(&path).is_some();
        let earlier =
            predictor.ledger.borrow_mut().replay(tick, tolerance(&self.client), is_it).cloned();
        if let Some(Effect::Spawn { entity, .. }) = earlier {
            return entity.is_alive().then(|| entity.node.clone());
        }
        let order = Order::from_tick(&source, tick, transform, properties);
        let entity = spawning::spawn(
            &self.shared.registry,
            &self.shared.branch,
            scene.instantiate()?,
            order,
            |_| {},
        )?;
        if let Some(own) = self.shared.predictions.of(&entity) {
            own.provisional.set(true);
        }
        predictor
            .ledger
            .borrow_mut()
            .add(tick, Effect::Spawn { scene: path, entity: entity.clone() });
        Some(entity.node.clone())
    }

    /// The node that this client made ahead of a spawn of the server's. It may be freed by now.
    pub fn claim_spawn(&self, &(source, tick): &(NetId, Tick), path: &str) -> Option<Rc<Entity>> {
        let predictor = self.shared.predictions.of(&*self.shared.registry.of_id(source)?)?;
        let mut ledger = predictor.ledger.borrow_mut();
        ledger
            .confirm(tick, tolerance(&self.client), |effect| effect.spawned(path).is_some())?
            .spawned(path)
            .cloned()
    }

    pub(super) fn expire_effects(&self, predictor: &Predictor) {
        let mut settled = self.client.get().complete_tick();
        // What has not been checked may yet be replayed.
        if predictor.is_running() {
            settled = settled.min(predictor.log.borrow().checked());
        }
        let denied = predictor.ledger.borrow_mut().expire(settled, tolerance(&self.client));
        if !predictor.ledger.borrow().is_empty() {
            self.client.get().await_confirmations();
        }
        denied.into_iter().for_each(|effect| predictor.cancel(effect));
    }
}
