//! Follows the connection: which side this is, who is there, and what they send.

use godot::classes::Engine;
use godot::prelude::*;
use tandem_core::server::{self, Server};
use tandem_core::wire::Topic;
use tandem_core::{PeerId, client};

use super::entity::Phase;
use super::{Side, World};
use crate::engine::scene_tree;
use crate::link::{LinkEvent, Role};

impl World {
    pub fn on_link_event(&self, event: LinkEvent) {
        match event {
            LinkEvent::Reset(role) => self.reset(role),
            LinkEvent::Connected(peer) => {
                self.former_ids.borrow_mut().remove(&peer);
                self.server(|server| server.add_client(peer));
            }
            LinkEvent::Greeted(peer) if self.is_authority() => {
                if !self.is_loading_scene() {
                    let current = self.current_scene().map(|scene| scene.get_scene_file_path());
                    self.server(|server| {
                        server.note_current_scene(&current.unwrap_or_default().to_string())
                    });
                }
                self.server(|server| server.greet_client(peer));
            }
            LinkEvent::Greeted(_) => {
                self.client(|client| client.local_id = Some(self.link.local_id()));
                self.send_early_calls();
            }
            LinkEvent::Disconnected(peer) if self.is_authority() => {
                self.drop_client(peer);
            }
            LinkEvent::Disconnected(_) => {}
        }
        self.send();
    }

    fn drop_client(&self, peer: PeerId) {
        self.forget_client(peer);
        if !self.absent.borrow().contains(&peer) {
            self.release_player(peer);
        }
    }

    /// Stops serving a client. What it owns is left as it is.
    pub(super) fn forget_client(&self, peer: PeerId) {
        self.server(|server| server.remove_client(peer));
    }

    /// A peer is gone for good: its player is removed, and what else it owned goes to the server.
    pub fn release_player(&self, peer: PeerId) {
        self.pass_on_view(peer, None);
        self.update_spawners();
        self.transfer_objects(peer, PeerId::SERVER);
    }

    fn reset(&self, role: Role) {
        self.release_all_absent();
        self.bring_all_home();
        let clients = self.server(|server| server.clients().collect::<Vec<_>>());
        let was_server = clients.is_some();
        if was_server && role != Role::Client {
            // A server's objects outlive its connection, and single player can open into a room.
            self.server(|server| server.outbox.clear());
            return clients.into_iter().flatten().for_each(|peer| self.drop_client(peer));
        }
        self.era.set(self.era.get() + 1);
        if was_server {
            self.clear_spawners();
        }
        let side = match role {
            Role::Client => Side::Client(Box::default()),
            Role::Offline | Role::Server => {
                Side::Server(Box::new(Server::new(self.config.get(), self.tick())))
            }
        };
        self.side.replace(side);
        self.publisher.borrow_mut().reset();
        self.mirror.take();
        self.centers.take();
        self.former_ids.take();
        self.audit.take();
        self.referrers.take();
        self.scenes.borrow_mut().reset();
        self.reset_predictions();
        if let Some(rate) = self.own_tick_rate.take() {
            Engine::singleton().set_physics_ticks_per_second(rate);
        }

        let entities = self.registry.borrow().all();
        let mut gone = Vec::new();
        for entity in &entities {
            if !was_server && entity.spawned.get() && entity.id.get().is_some() {
                entity.phase.set(Phase::Dead);
                gone.push(entity);
            }
            self.unbind(entity);
            entity.published.take();
            if !entity.present.get() {
                self.registry.borrow_mut().remove(entity);
            }
        }
        for entity in entities
            .iter()
            .filter(|entity| entity.present.get() && entity.phase.get() == Phase::Inert)
        {
            entity.owner.set(PeerId::SERVER);
            self.mirror.borrow_mut().predates.insert(entity.key);
            if was_server {
                self.mirror.borrow_mut().leftovers.entities.push(entity.clone());
            }
            self.enrol(entity);
        }
        for entity in gone {
            self.announce_despawn(entity);
            if entity.is_alive() {
                entity.node.clone().queue_free();
            }
        }
    }

    pub fn on_message(&self, from: PeerId, topic: Topic, payload: &[u8]) {
        let result = match &mut *self.side.borrow_mut() {
            Side::Server(server) => server.handle_packet(from, topic, payload),
            Side::Client(client) => {
                // The poll before a tick comes just as the client's count of steps is about to rise.
                let is_before_tick =
                    !self.ticking.get() && Engine::singleton().is_in_physics_frame();
                let fraction = if is_before_tick { 1.0 } else { Self::fraction() };
                client.handle_packet(fraction, topic, payload)
            }
        };
        if let Err(why) = result {
            self.link.count_malformed(from, &why);
        }
        if topic != Topic::Tick {
            self.handle_events();
            self.send();
        }
    }

    pub(super) fn handle_events(&self) {
        while let Some(event) = self.server(Server::poll_event).flatten() {
            self.on_server_event(event);
        }
        while let Some(event) = self.client(client::Client::poll_event).flatten() {
            self.on_client_event(event);
        }
    }

    fn on_server_event(&self, event: server::Event) {
        match event {
            server::Event::Loaded(peer) => {
                self.update_spawners();
                (self.events)(super::Event::PlayerLoaded(peer, true));
            }
            server::Event::Call { from, call, mode } => self.receive_call(from, call, mode),
            server::Event::OwnershipRequested { from, object } => {
                self.entity_of(object).inspect(|entity| _ = self.consider_request(entity, from));
            }
            server::Event::OwnershipReleased(object) => {
                self.entity_of(object).inspect(|entity| self.set_owner(entity, PeerId::SERVER));
            }
            server::Event::Reported(object, state) => {
                _ = self.entity_of(object).inspect(|entity| self.apply_report(entity, state))
            }
            server::Event::AudienceChanged(object, peer) => {
                self.entity_of(object).inspect(|entity| self.update_synchronizers(entity, peer));
            }
            server::Event::Expelled { peer, detail } => self.link.expel(peer, detail),
        }
    }

    pub(super) fn is_default_api(&self) -> bool {
        let default = scene_tree().and_then(|tree| tree.get_multiplayer());
        default.map(|api| api.instance_id()) == self.link.api().map(|api| api.instance_id())
    }

    pub(super) fn adopt_tick_rate(&self, rate: i32) {
        let mut engine = Engine::singleton();
        let own = engine.get_physics_ticks_per_second();
        if own != rate && self.is_default_api() {
            self.own_tick_rate.set(self.own_tick_rate.get().or(Some(own)));
            engine.set_physics_ticks_per_second(rate);
        } else if own != rate {
            godot_warn!(
                "The server runs {rate} physics ticks a second and this client {own}. Set Engine.physics_ticks_per_second to match."
            );
        }
    }
}
