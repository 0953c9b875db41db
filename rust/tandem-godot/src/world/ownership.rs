//! Who owns an object, and which peer simulates it.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::server::OwnerState;
use tandem_core::state::{Pose, Source};
use tandem_core::{NetId, PeerId};

use super::apply::{set_lane_slot, set_value_slot};
use super::binding::{Binding, LaneSlot, Lanes};
use super::entity::Phase;
use super::parting::{announce_parting, parting_state};
use super::{Entity, World};
use crate::value;

impl World {
    /// Whether `peer` is the server or one of its clients.
    pub fn is_present(&self, peer: PeerId) -> bool {
        peer == PeerId::SERVER || self.server(|server| server.has_client(peer)) == Some(true)
    }

    /// A client's predicted spawn has an owner before it has an id.
    pub(super) fn owner_of_node(&self, node: &Gd<Node>) -> Option<PeerId> {
        let entity = self.entity(node)?;
        let is_predicted = !self.is_authority() && entity.made.borrow().is_some();
        (entity.id.get().is_some() || is_predicted).then(|| entity.owner.get())
    }

    /// On the server.
    pub(super) fn set_owner(&self, entity: &Rc<Entity>, owner: PeerId) {
        let start = (owner != PeerId::SERVER).then(|| parting_state(entity)).flatten();
        let has_moved = || self.publisher.borrow().moved.iter().any(|it| Rc::ptr_eq(it, entity));
        // That pose is relative to the new parent, so the owner must hear of the move first.
        let must_wait = start.is_some() && has_moved();
        if entity.owner.replace(owner) == owner {
            return;
        }
        if let Some(id) =
            entity.id.get().filter(|_| entity.phase.get() == Phase::Live && !must_wait)
        {
            let state = start.as_ref().map(|(lanes, values)| (&lanes[..], &values[..]));
            let binding = entity.binding();
            let predicted =
                binding.as_ref().and_then(|it| it.layout.value_index(&Source::Predicted));
            self.server(|server| {
                // The exact state is captured only while a client predicts, so it may be long out of date.
                if let Some(index) = predicted.filter(|_| server.owner(id) == Some(PeerId::SERVER))
                {
                    server.set_value(id, index, &[]);
                }
                server.hand_over(id, owner, state);
            });
            self.update_authority(entity);
            self.send();
            if let Some(((lanes, values), binding)) = start.zip(binding) {
                entity.reported.replace(Some(lanes.clone()));
                announce_parting(entity, &binding, lanes, &values);
            }
            if owner == PeerId::SERVER {
                self.rest_inputs(entity);
            }
        }
        if entity.phase.get() == Phase::Live || entity.announced.get() {
            self.announce_owner(entity);
        }
    }

    /// Makes a handover that waited for the object's move.
    pub(super) fn finish_handover(&self, entity: &Rc<Entity>) {
        let owner = entity.owner.get();
        if let Some(id) = entity.id.get().filter(|_| entity.present.get())
            && self.server(|server| server.owner(id)).flatten().is_some_and(|old| old != owner)
        {
            self.server(|server| server.set_owner(id, owner));
            self.update_authority(entity);
        }
    }

    pub fn try_set_owner(&self, entity: &Rc<Entity>, owner: PeerId) -> Error {
        if !self.is_authority() {
            godot_error!(
                "Only the server can give {} an owner. On a client, call request_ownership().",
                entity.label()
            );
            return Error::ERR_UNAUTHORIZED;
        }
        if !self.is_present(owner) {
            godot_error!(
                "Cannot give {} to peer {}, who is not connected.",
                entity.label(),
                owner.0
            );
            return Error::ERR_INVALID_PARAMETER;
        }
        self.set_owner(entity, owner);
        Error::OK
    }

    /// On the server: gives all that `from` owns to `to`.
    pub fn transfer_objects(&self, from: PeerId, to: PeerId) {
        let owned = self.server(|server| server.owned_by(from).to_vec()).unwrap_or_default();
        let pending = {
            let publisher = self.publisher.borrow();
            [&publisher.fresh[..], &publisher.moved].concat()
        };
        for entity in owned.into_iter().filter_map(|id| self.entity_of(id)).chain(pending) {
            if entity.owner.get() == from {
                self.set_owner(&entity, to);
            }
        }
    }

    pub(super) fn announce_owner(&self, entity: &Entity) {
        if entity.is_alive() {
            self.emit(
                "owner_changed",
                &[entity.node.to_variant(), entity.owner.get().0.to_variant()],
            );
        }
    }

    /// On the server. Returns whether `peer` now owns the object.
    pub(super) fn consider_request(&self, entity: &Rc<Entity>, peer: PeerId) -> bool {
        let filter = entity
            .present
            .get()
            .then(|| entity.replica.bind().ownership_filter.clone())
            .filter(Callable::is_valid);
        let allows = |filter: Callable| {
            let answer = crate::direct::try_call(&filter, &[peer.0.to_variant()]);
            if answer.is_none() {
                self.complain(&entity.node, "its ownership_filter must take one argument, the peer. The request was refused.");
            }
            answer.is_some_and(|answer| answer.booleanize())
        };
        let granted = entity.owner.get() == peer || filter.is_some_and(allows);
        if granted && self.is_present(peer) {
            self.set_owner(entity, peer);
        }
        granted
    }

    pub(super) fn request_ownership(&self, entity: &Rc<Entity>, id: NetId) -> Error {
        if self.is_authority() {
            return if self.consider_request(entity, PeerId::SERVER) {
                Error::OK
            } else {
                Error::ERR_UNAUTHORIZED
            };
        }
        self.client(|client| client.request_ownership(id));
        self.send();
        Error::OK
    }

    pub(super) fn release_ownership(&self, entity: &Rc<Entity>, id: NetId) -> Error {
        if entity.owner.get() != self.local_id() {
            godot_error!(
                "Cannot release {}: peer {} owns it.",
                entity.label(),
                entity.owner.get().0
            );
            return Error::ERR_UNAUTHORIZED;
        }
        if self.simulates(entity) && entity.present.get() {
            self.report(entity, &mut Vec::new());
        }
        self.client(|client| client.release_ownership(id));
        self.send();
        Error::OK
    }

    /// Whether this is a client with authority over the object.
    pub(super) fn simulates(&self, entity: &Rc<Entity>) -> bool {
        self.mirror.borrow().simulated.iter().any(|other| Rc::ptr_eq(other, entity))
    }

    pub(super) fn on_owner_changed(&self, id: NetId) {
        let owner = self.client(|client| Some(client.replica(id)?.owner)).flatten();
        if let Some((entity, owner)) = self.entity_of(id).zip(owner) {
            entity.owner.set(owner);
            self.restart_prediction(&entity);
            self.update_authority(&entity);
            if !entity.remote.get() {
                self.present_now(&entity);
            }
            self.announce_owner(&entity);
        }
    }

    /// Works out whether this peer simulates the object, and hands its node over if that changed.
    pub(super) fn update_authority(&self, entity: &Rc<Entity>) {
        let (Some(binding), Some(id)) = (entity.binding(), entity.id.get()) else {
            return;
        };
        let (owns, by_owner) =
            (entity.owner.get() == self.local_id(), binding.layout.owner_authority);
        if self.is_authority() {
            let resumes = entity.remote.get() && owns;
            entity.set_remote(by_owner && !owns, false);
            if resumes && entity.is_alive() {
                // The node has all but the velocities, which a frozen body is not given.
                let lanes = binding.lanes.borrow().clone();
                show_slots(entity, &binding, &lanes, |slot| slot.is_motion);
                // The core may not have had the last report.
                binding.forget();
                entity.reported.take();
            }
            return;
        }
        {
            let simulated = &mut self.mirror.borrow_mut().simulated;
            simulated.retain(|other| !Rc::ptr_eq(other, entity));
            simulated.extend((owns && by_owner).then(|| entity.clone()));
        }
        binding.forget();
        entity.set_remote(!owns || (!by_owner && self.predictions.of(entity).is_none()), true);
        self.client(|client| client.mark_changing(id));
    }

    /// On the server: takes on the state that the object's owner sent.
    pub(super) fn apply_report(&self, entity: &Rc<Entity>, state: OwnerState) {
        let Some(binding) =
            entity.binding().filter(|_| entity.remote.get() && entity.present.get())
        else {
            return;
        };
        if state.teleported {
            self.teleport(entity);
        }
        if let Some(lanes) = state.lanes {
            binding.lanes.replace(Lanes::from_slice(&lanes));
            entity.reported.replace(Some(Lanes::from_slice(&lanes)));
            binding.set_pose(entity, binding.layout.read_pose(&lanes, &Pose::IDENTITY));
            show_slots(entity, &binding, &lanes, |_| true);
        }
        for (index, bytes) in state.values.iter().take_while(|_| entity.present.get()) {
            let Some((slot, value)) = binding
                .value_slots
                .iter()
                .position(|slot| slot.index == *index)
                .zip(value::decode_finite(bytes))
            else {
                continue;
            };
            // A client must not be able to break the server's scripts with a value of another type.
            let is_number = |kind| matches!(kind, VariantType::INT | VariantType::FLOAT);
            let (old, new) = (
                binding.value_slots[slot].property.get().unwrap_or_default().get_type(),
                value.get_type(),
            );
            if old == new || old == VariantType::NIL || (is_number(old) && is_number(new)) {
                set_value_slot(entity, &binding, slot, &value, true);
            }
        }
    }

    pub fn teleport(&self, entity: &Entity) {
        entity.teleported.set(true);
        self.watch.borrow_mut().touch(entity);
        self.hitboxes.borrow_mut().forget(entity.key);
        self.predictions.of(entity).inspect(|predictor| predictor.skip_smoothing());
        if entity.present.get() {
            entity.node.clone().reset_physics_interpolation();
        }
    }
}

fn show_slots(entity: &Entity, binding: &Binding, lanes: &[i32], wanted: fn(&LaneSlot) -> bool) {
    let slots = binding.lane_slots.iter().enumerate().filter(|(_, slot)| wanted(slot));
    for (index, slot) in slots.take_while(|_| entity.is_alive()) {
        let value = binding.numbers(slot, &lanes[slot.lanes.clone()]).to_variant();
        set_lane_slot(entity, binding, index, &value, true);
    }
}
