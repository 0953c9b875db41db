//! Who owns an object, and which peer simulates it.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::state::Source;
use tandem_core::{NetId, PeerId};

use super::assign::Stage;
use super::entity::Phase;
use super::{Entity, World};

impl World {
    /// Whether `peer` is the server or one of its clients.
    pub fn is_present(&self, peer: PeerId) -> bool {
        let is_client = self.server(|server| server.has_client(peer)) == Some(true);
        peer == PeerId::SERVER || (is_client && !self.absent.borrow().contains(&peer))
    }

    /// A client's predicted spawn has an owner before it has an id.
    pub(super) fn owner_of_node(&self, node: &Gd<Node>) -> Option<PeerId> {
        let entity = self.entity(node)?;
        let is_predicted = !self.is_authority() && entity.made.borrow().is_some();
        (entity.id.get().is_some() || is_predicted).then(|| entity.owner.get())
    }

    /// On the server.
    pub(super) fn set_owner(&self, entity: &Rc<Entity>, owner: PeerId) {
        if entity.owner.get() == owner {
            return;
        }
        if entity.phase.get() == Phase::Live {
            // The new owner starts from a pose under the new parent, so it must hear of a move first.
            self.publish();
        }
        let (Some(id), Some(binding), Phase::Live) =
            (entity.id.get(), entity.binding(), entity.phase.get())
        else {
            entity.owner.set(owner);
            if entity.announced.get() {
                self.announce_owner(entity);
            }
            return;
        };
        // Scripts may have changed it since the last capture, and an owner with authority is sent no more.
        let is_given = binding.layout.owner_authority && entity.present.get();
        let mut changes =
            if is_given { self.read(entity, &binding, true) } else { Default::default() };
        self.file(entity, &binding, &mut changes);
        let start = match entity.remote.get() {
            true => Some(entity.reported.borrow().clone()),
            false => changes.lanes.clone(),
        };
        entity.owner.set(owner);
        let predicted = binding.layout.value_index(&Source::Predicted);
        self.server(|server| {
            // The exact state is captured only while a client predicts, so it may be long out of date.
            if let Some(index) = predicted.filter(|_| server.owner(id) == Some(PeerId::SERVER)) {
                server.set_value(id, index, &[]);
            }
            server.hand_over(id, owner, start.as_deref());
        });
        self.send();
        if !entity.remote.get()
            && let Some(start) = start
        {
            entity.reported.replace(start);
        }
        self.update_authority(entity);
        self.commit(entity, &binding, changes);
        if owner == PeerId::SERVER {
            self.rest_inputs(entity);
        }
        self.announce_owner(entity);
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
        let pending = self.publisher.borrow().queue.clone();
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
            let answer = crate::engine::direct::try_call(&filter, &[peer.0.to_variant()]);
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
            self.report(entity, false);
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
            let was_simulated = self.simulates(&entity);
            entity.owner.set(owner);
            self.restart_prediction(&entity);
            self.update_authority(&entity);
            if was_simulated || self.simulates(&entity) {
                // The server's values were passed over while this client had its own.
                self.restart_values(&entity);
            }
            if !entity.remote.get() {
                self.present_now(&entity, Stage::Running);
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
            let (resumes, is_remote) = (entity.remote.get() && owns, by_owner && !owns);
            if is_remote && entity.reported.borrow().is_empty() {
                entity.reported.borrow_mut().clone_from(&binding.lanes.borrow());
            }
            entity.set_remote(is_remote, true);
            if resumes && entity.is_alive() {
                self.resume_motion(entity, &binding);
            }
            let bodies = &mut self.publisher.borrow_mut().written_back;
            if resumes || entity.takeover.is_written_back.get() {
                bodies.retain(|other| !Rc::ptr_eq(other, entity) && other.id.get().is_some());
                bodies.extend(is_remote.then(|| entity.clone()));
            }
            return;
        }
        {
            let simulated = &mut self.mirror.borrow_mut().simulated;
            simulated.retain(|other| !Rc::ptr_eq(other, entity));
            simulated.extend((owns && by_owner).then(|| entity.clone()));
        }
        binding.forget();
        entity.set_remote(!owns || (!by_owner && self.predictions.of(entity).is_none()), false);
        if entity.takeover.is_written_back.get() && !binding.is_guarded.replace(true) {
            self.audit.borrow_mut().written_back.push((entity.clone(), glam::Affine3A::NAN, None));
        }
        if entity.remote.get() {
            binding.slots.iter().for_each(|slot| drop(slot.foreseen.take()));
        }
        self.client(|client| client.mark_changing(id));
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
