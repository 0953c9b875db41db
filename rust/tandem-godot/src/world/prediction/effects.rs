//! Events and spawns from inside a tick. The owner has them at once, and takes them back if the
//! server does not have them too.

use std::rc::Rc;

use godot::prelude::*;
use tandem_core::wire::{Call, CallMode, Callee};
use tandem_core::{NetId, PeerId, Tick};

use super::{Predictor, Step};
use crate::value;
use crate::world::entity::{Phase, label};
use crate::world::{Entity, Order, World};

/// How far a late input may move an effect.
const TOLERANCE_SECONDS: f32 = 0.25;

#[derive(Clone)]
pub enum Effect {
    Event { name: String, args: Variant },
    Spawn { scene: String, entity: Rc<Entity> },
}

impl Effect {
    fn is_event(&self, name: &str, args: &Variant) -> bool {
        matches!(self, Self::Event { name: own, args: own_args } if own == name && value::is_close(own_args, args))
    }

    fn spawned(&self, path: &str) -> Option<&Rc<Entity>> {
        match self {
            Self::Spawn { scene, entity } if scene == path => Some(entity),
            _ => None,
        }
    }
}

impl Predictor {
    fn signal(&self, signal: &str, name: &str, args: &Variant) {
        if let Step::Method(companion) = &self.step
            && companion.is_instance_valid()
        {
            companion
                .clone()
                .upcast::<Object>()
                .emit_signal(signal, &[name.to_variant(), args.clone()]);
        }
    }
}

impl World {
    pub(super) fn tolerance(&self) -> u32 {
        self.client(|client| client.timing())
            .flatten()
            .map_or(0, |timing| timing.ticks(TOLERANCE_SECONDS))
    }

    /// What is needed to have an effect: on a client, that is a tick of an object of its own.
    fn effect_source(
        &self,
        node: &Gd<Node>,
        function: &str,
    ) -> Option<(Rc<Predictor>, Rc<Entity>)> {
        let entity = self.entity(node).filter(|entity| {
            self.is_authority() || (self.predictions.tick().is_some() && !entity.remote.get())
        });
        let found = entity.and_then(|entity| Some((self.predictions.of(&entity)?, entity)));
        if found.is_none() {
            godot_error!(
                "{}: {function}() works only inside _tandem_tick, on a node with a TandemReplica.",
                label(node)
            );
        }
        found
    }

    pub fn emit_event(&self, node: &Gd<Node>, name: &str, args: &AnyArray) {
        let Some((predictor, entity)) = self.effect_source(node, "emit_event") else {
            return;
        };
        let (tick, args) =
            (self.tick(), args.iter_shared().collect::<VarArray>().duplicate_deep().to_variant());
        let call = match self.make_call(entity.id.get(), Callee::Event(tick), name.into(), &args) {
            Ok(call) => call,
            Err(why) => {
                return godot_error!(
                    "{}: cannot emit the event \"{name}\": {why}.",
                    entity.label()
                );
            }
        };
        if self.is_authority() {
            self.publish();
            call.object
                .inspect(|_| self.send_to_clients(&call, CallMode::Reliable, false, |_| true));
        } else if entity.binding().is_some_and(|binding| binding.layout.owner_authority) {
            return self.complain(node, "events come from the server's tick, which an object with AUTHORITY_OWNER does not have. Use an RPC.");
        } else {
            let (tolerance, mut ledger) = (self.tolerance(), predictor.ledger.borrow_mut());
            if ledger.replay(tick, tolerance, |effect| effect.is_event(name, &args)).is_some() {
                return;
            }
            ledger.add(tick, Effect::Event { name: name.into(), args: args.clone() });
        }
        predictor.signal("event", name, &args);
    }

    /// The predictor that an event is for, and the event's arguments.
    fn event_target(&self, call: &Call) -> Option<(Rc<Predictor>, Variant)> {
        let predictor = self.predictions.of(&*self.entity_or_waiting(call.object?)?)?;
        let args = self.arguments_of(PeerId::SERVER, call).filter(|_| !call.name.contains('\0'))?;
        Some((predictor, args.to_variant()))
    }

    /// On the owner: whether its prediction has had this event of the server's already.
    pub(in crate::world) fn confirm_event(&self, call: &Call) -> bool {
        let (Callee::Event(tick), Some((predictor, args))) = (call.callee, self.event_target(call))
        else {
            return false;
        };
        let (tolerance, mut ledger) = (self.tolerance(), predictor.ledger.borrow_mut());
        predictor.is_running()
            && ledger
                .confirm(tick, tolerance, |effect| effect.is_event(&call.name, &args))
                .is_some()
    }

    /// On a client: the server's tick had an event.
    pub(in crate::world) fn receive_event(&self, tick: Tick, call: &Call) {
        let Some((predictor, args)) = self.event_target(call).filter(|_| !self.confirm_event(call))
        else {
            return;
        };
        if predictor.is_running() {
            let effect = Effect::Event { name: call.name.clone(), args: args.clone() };
            predictor.ledger.borrow_mut().add_confirmed(tick, effect);
        }
        predictor.signal("event", &call.name, &args);
    }

    pub fn spawn_predicted(
        &self,
        node: &Gd<Node>,
        scene: &Gd<PackedScene>,
        transform: Variant,
        properties: AnyDictionary,
    ) -> Option<Gd<Node>> {
        let (predictor, entity) = self.effect_source(node, "spawn")?;
        let (tick, path) = (self.tick(), scene.get_path().to_string());
        let tolerance = self.tolerance();
        let earlier = predictor
            .ledger
            .borrow_mut()
            .replay(tick, tolerance, |effect| effect.spawned(&path).is_some())
            .cloned();
        if let Some(Effect::Spawn { entity, .. }) = earlier {
            return entity.is_alive().then(|| entity.node.clone());
        }
        let cause = entity.id.get().map(|id| (id, tick));
        let order = Order {
            owner: entity.owner.get(),
            transform,
            parent: None,
            properties,
            cause,
            set_authority: false,
        };
        let spawned = self.spawn(scene.instantiate()?, order)?;
        if !self.is_authority() {
            self.predictions.of(&spawned).inspect(|own| own.provisional.set(true));
            predictor
                .ledger
                .borrow_mut()
                .add(tick, Effect::Spawn { scene: path, entity: spawned.clone() });
        }
        Some(spawned.node.clone())
    }

    /// On a client: the node that it made ahead of this spawn of the server's. It may be freed by now.
    pub(in crate::world) fn claim_predicted(
        &self,
        &(source, tick): &(NetId, Tick),
        path: &str,
    ) -> Option<Rc<Entity>> {
        let (predictor, tolerance) =
            (self.predictions.of(&*self.entity_of(source)?)?, self.tolerance());
        let mut ledger = predictor.ledger.borrow_mut();
        ledger
            .confirm(tick, tolerance, |effect| effect.spawned(path).is_some())?
            .spawned(path)
            .cloned()
    }

    pub(super) fn expire_effects(&self, predictor: &Predictor) {
        let complete = self.client(|client| client.complete_tick()).unwrap_or_default();
        // What has not been checked may yet be replayed.
        let settled = if predictor.is_running() {
            complete.min(predictor.log.borrow().checked())
        } else {
            complete
        };
        let denied = predictor.ledger.borrow_mut().expire(settled, self.tolerance());
        for effect in denied {
            match effect {
                Effect::Event { name, args } => predictor.signal("event_cancelled", &name, &args),
                Effect::Spawn { entity, .. } => free_unconfirmed(&entity),
            }
        }
    }

    /// The predictor is going, so nothing will ever confirm what it spawned.
    pub(super) fn cancel_spawns(&self, predictor: &Predictor) {
        for effect in predictor.ledger.take().expire(Tick::MAX, 0) {
            if let Effect::Spawn { entity, .. } = effect {
                free_unconfirmed(&entity);
            }
        }
    }
}

fn free_unconfirmed(entity: &Entity) {
    if entity.is_alive() {
        entity.phase.set(Phase::Dead);
        entity.node.clone().queue_free();
    }
}
