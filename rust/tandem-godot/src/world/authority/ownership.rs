//! What each player owns, from its arrival to its departure.

use std::rc::Rc;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;

use super::Authority;
use crate::engine::direct::try_call;
use crate::world::entity::{Entity, Phase};

impl Authority {
    pub fn add_client(&self, peer: PeerId) {
        self.server.get().add_client(peer);
    }

    pub fn greet_client(&self, peer: PeerId) {
        if !self.shared.branch.is_loading() {
            let current =
                self.shared.branch.current_scene().map(|scene| scene.get_scene_file_path());
            self.server.get().note_current_scene(&current.unwrap_or_default().to_string());
        }
        self.server.get().greet_client(peer);
    }

    pub fn drop_client(&self, peer: PeerId) {
        self.server.get().remove_client(peer);
        if !self.players.absent.borrow().contains(&peer) {
            self.players.pass_on_view(peer, None);
            self.update_spawners();
            self.transfer_objects(peer, PeerId::SERVER);
        }
    }

    pub fn drop_all_clients(&self) {
        self.server.get().outbox.clear();
        let absent = self.players.absent.borrow().clone();
        absent.into_iter().for_each(|peer| self.release_slot(peer));
        self.players.clients().into_iter().for_each(|peer| self.drop_client(peer));
    }

    /// The session holds the slot of `peer`, whose objects wait for it.
    pub fn hold_slot(&self, peer: PeerId) {
        self.players.absent.borrow_mut().insert(peer);
    }

    pub fn release_slot(&self, peer: PeerId) {
        if self.players.absent.borrow_mut().remove(&peer) {
            self.drop_client(peer);
        }
    }

    /// The player who was `old` is back as `new`, perhaps before the old connection has ended.
    pub fn welcome_back(&self, old: PeerId, new: PeerId) {
        self.players.absent.borrow_mut().remove(&old);
        if old == new {
            return self.update_spawners();
        }
        self.server.get().remove_client(old);
        self.add_client(new);
        self.players.pass_on_view(old, Some(new));
        self.spawners().for_each(|spawner| spawner.rename_player(self, old, new));
        self.update_spawners();
        self.transfer_objects(old, new);
    }

    /// Whether `peer` is a player, and if so whether it has the current scene.
    pub fn player_state(&self, peer: PeerId) -> Option<bool> {
        if peer == PeerId::SERVER {
            return (!self.shared.room.get().is_dedicated)
                .then(|| !self.shared.branch.is_loading());
        }
        if self.players.absent.borrow().contains(&peer) {
            return Some(false);
        }
        let server = self.server.get();
        server.has_client(peer).then(|| server.is_loaded(peer))
    }

    fn spawners(&self) -> impl Iterator<Item = Rc<dyn crate::world::Spawner>> {
        let spawners = self.shared.spawners.borrow().clone();
        spawners.into_iter().filter(|it| it.key().lookup_validity() && !self.server.is_closed())
    }

    /// Gives each player that has loaded its node, and takes those of players that are gone.
    pub fn update_spawners(&self) {
        for spawner in self.spawners() {
            spawner.update(self, &[vec![PeerId::SERVER], self.players.clients()].concat());
        }
    }

    /// This peer is becoming a client.
    pub fn remove_players(&self) {
        let absent = self.players.absent.borrow().clone();
        absent.into_iter().for_each(|peer| self.release_slot(peer));
        self.spawners().for_each(|spawner| spawner.clear(self));
    }

    pub(super) fn set_owner(&self, entity: &Rc<Entity>, owner: PeerId) {
        if entity.owner.get() == owner {
            return;
        }
        if entity.phase.get() == Phase::Live {
            // The core can put the handover after a move only if it knows of the move.
            self.publisher.publish();
        }
        if entity.phase.get() == Phase::Live {
            self.recorder.hand_over(entity, owner);
            if owner == PeerId::SERVER {
                self.shared.inputs.rest(entity);
            }
            self.shared.signals.owner_changed(entity);
        } else {
            entity.owner.set(owner);
            if entity.announced.get() {
                self.shared.signals.owner_changed(entity);
            }
        }
    }

    pub fn try_set_owner(&self, entity: &Rc<Entity>, owner: PeerId) -> Error {
        if !self.players.is_present(owner) {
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

    fn transfer_objects(&self, from: PeerId, to: PeerId) {
        let (owned, pending) = (self.server.get().owned_by(from), self.publisher.pending());
        for entity in
            owned.into_iter().filter_map(|id| self.shared.registry.of_id(id)).chain(pending)
        {
            if entity.owner.get() == from {
                self.set_owner(&entity, to);
            }
        }
    }

    /// Returns whether `peer` may have the object.
    pub fn consider_request(&self, entity: &Rc<Entity>, peer: PeerId) -> bool {
        let granted = entity.owner.get() == peer || passes_filter(entity, peer);
        if granted && self.players.is_present(peer) {
            self.set_owner(entity, peer);
        }
        granted
    }
}

fn passes_filter(entity: &Entity, peer: PeerId) -> bool {
    if !entity.present.get() {
        return false;
    }
    let filter = entity.replica.dyn_bind().rules().ownership_filter.clone();
    if !filter.is_valid() {
        return false;
    }
    let Some(answer) = try_call(&filter, &[peer.0.to_variant()]) else {
        entity.complain(
            "its ownership_filter must take one argument, the peer. The request was refused.",
        );
        return false;
    };
    answer.booleanize()
}
