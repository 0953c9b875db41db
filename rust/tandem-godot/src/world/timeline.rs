//! On a client: runs the server's events as their moments come, each with its state in place.

use tandem_core::PeerId;
use tandem_core::client::{Client, Event};

use super::World;
use super::present::Pass;

impl World {
    /// Whether a reliable packet from the server that is not the world's would overtake an event.
    #[inline]
    pub fn has_waiting_events(&self) -> bool {
        self.client(|client| client.has_waiting_events()) == Some(true)
    }

    pub fn hold_packet(&self, packet: &[u8]) {
        self.client(|client| client.hold_packet(packet.into()));
    }

    /// The connection is about to end. Returns whether that must wait for the end of this poll.
    pub fn flush_events(&self) -> bool {
        let must_wait = self.has_waiting_events() && !self.is_running_events.get();
        if must_wait {
            self.client(Client::flush_events);
        }
        must_wait
    }

    /// At the end of a poll.
    #[inline]
    pub fn run_urgent_events(&self) {
        if self.client(|client| client.has_urgent_events()) == Some(true) {
            self.run_events(false);
            self.send();
        }
    }

    pub(super) fn draw_frame(&self, fraction: f64) {
        self.client(|client| client.begin_frame(fraction));
        self.present(Pass::Everything);
        self.run_events(true);
        self.undo_engine_moves();
    }

    /// `is_drawn` if every pose is that of the view time already.
    fn run_events(&self, is_drawn: bool) {
        if self.is_running_events.replace(true) {
            return;
        }
        let (era, mut packets, mut has_run) = (self.era.get(), Vec::new(), false);
        while self.era.get() == era {
            // A row of packets is given to the engine at once.
            let has_packet = self.client(|client| client.is_packet_next()) == Some(true);
            if !has_packet && !packets.is_empty() {
                self.link.replay(std::mem::take(&mut packets));
                continue;
            }
            match self.client(Client::poll_due).flatten() {
                Some(Event::Packet(packet)) => packets.push(packet),
                Some(Event::States) => {
                    let is_early = self.client(|client| client.is_ahead_of_view()) == Some(true);
                    self.present(if is_drawn && !is_early {
                        Pass::Values
                    } else {
                        Pass::Everything
                    });
                }
                Some(event) => self.on_client_event(event),
                None if packets.is_empty() => break,
                None => {}
            }
            self.retry_hastened();
            has_run = true;
        }
        self.is_running_events.set(false);
        if has_run && is_drawn {
            self.present(Pass::Values);
        }
    }

    pub(super) fn on_client_event(&self, event: Event) {
        match event {
            Event::TickRate(rate) => self.adopt_tick_rate(rate as i32),
            Event::ReliableStates => {
                self.client(|client| client.begin_frame(0.0));
                self.present(Pass::Everything);
            }
            Event::Foreseeable(call) => {
                if !self.confirm_event(&call) {
                    self.client(|client| client.schedule_call(call));
                }
            }
            Event::AudienceChanged(id, peer) => {
                self.entity_of(id).inspect(|entity| self.update_synchronizers(entity, peer));
            }
            Event::Scene(path) => self.load_server_scene(path),
            Event::Spawned(id, spawned) => self.on_spawned(id, spawned),
            Event::Despawned(id) => self.on_despawned(id),
            Event::Presence(place, presence) => self.on_presence(place, presence),
            Event::Moved { id, parent, name, order } => self.on_moved(id, parent, name, order),
            Event::Ordered(id, order) => self.on_ordered(id, order),
            Event::OwnerChanged(id) => self.on_owner_changed(id),
            Event::Call(call) => self.run_call(PeerId(call.peer), &call),
            Event::States | Event::Packet(_) => {}
        }
    }
}
