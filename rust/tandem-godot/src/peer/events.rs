//! Turns an endpoint's events into packets and signals.
//!
//! A handler may close the peer, open it again, poll it or drop it. So every event is taken from
//! the peer's own state just before it is handled, and nothing is carried across a signal.

use std::collections::BTreeSet;
use std::time::Instant;

use godot::classes::multiplayer_peer::ConnectionStatus;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Ending, Farewell};
use tandem_core::wire::{Topic, topic_of};
use tandem_transport::Event;

use super::{Active, Filter, TandemPeer};

impl Active {
    /// Snapshots and input skip the engine's queue. But each may build on an earlier message of
    /// Tandem's, so it stays behind one that is still waiting.
    fn offer_ticks(&mut self, filter: &dyn Filter) {
        let marked = self.packets.iter().filter(|packet| topic_of(&packet.data).is_some());
        let mut waiting: BTreeSet<_> = marked.map(|packet| packet.from).collect();
        self.events.retain(|event| {
            match event {
                Event::Packet(packet) if self.dropped.contains(&packet.from) => {}
                Event::Packet(packet) => match topic_of(&packet.data) {
                    Some(Topic::Tick) if !waiting.contains(&packet.from) => {
                        return !filter.take(packet.from, &packet.data);
                    }
                    Some(_) => _ = waiting.insert(packet.from),
                    None => {}
                },
                Event::Connected(peer) | Event::Disconnected(peer, _) => _ = waiting.insert(*peer),
                _ => {}
            }
            true
        });
    }

    fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front_if(|event| {
            !matches!(event, Event::Failed(_)) || Instant::now() >= self.earliest_failure
        })
    }
}

impl TandemPeer {
    /// Takes in what has arrived, and gives the filter what need not wait. This runs no script.
    pub fn receive(&mut self) {
        let filter = self.filter.upgrade();
        let Some(active) = &mut self.active else { return };
        active.unflushed = false;
        if active.id == PeerId::SERVER {
            let filter = filter.as_ref().filter(|filter| filter.rations_calls());
            active.driver.endpoint().set_loads(|peer| Some(filter?.load_of(peer)));
        }
        active.driver.poll(&mut active.events);
        if let Some(filter) = filter
            && !active.events.is_empty()
        {
            active.offer_ticks(&*filter);
        }
    }

    /// In place of a poll, if it returns true: nothing is there for the engine. If not, one must follow.
    pub fn receive_all(&mut self) -> bool {
        self.receive();
        let is_connected = self.status() == ConnectionStatus::CONNECTED;
        let Some(active) = &mut self.active else { return false };
        let is_all = is_connected
            && active.is_known
            && active.events.is_empty()
            && active.packets.is_empty()
            && active.departures.is_empty();
        active.has_received = !is_all;
        is_all
    }

    pub(super) fn poll_events(&mut self) {
        if self.filter.upgrade().is_some_and(|filter| filter.is_replaying()) {
            return;
        }
        if !self.active.as_mut().is_some_and(|active| std::mem::take(&mut active.has_received)) {
            self.receive();
        }
        let Some(active) = &mut self.active else { return };
        active.is_known = true;
        if active.events.is_empty() && active.departures.is_empty() {
            return;
        }
        let this = self.to_gd();
        self.announce_departures();
        while let Some(event) = self.active.as_mut().and_then(Active::next_event) {
            self.handle(event);
        }
        if this.get_reference_count() == 1 {
            // A handler let go of this peer, but the engine is still inside its `poll`.
            self.close_by_default();
            Callable::from_fn("tandem_release_peer", move |_| _ = this.instance_id())
                .call_deferred(&[]);
        }
    }

    fn handle(&mut self, event: Event) {
        let Some(active) = &mut self.active else { return };
        match event {
            Event::Packet(packet) => {
                if !active.dropped.contains(&packet.from) {
                    active.packets.push_back(packet);
                }
            }
            Event::Suspended(_) | Event::Resumed(_) => active.outages.push_back(event),
            Event::Applied(applicant) => active.applicants.push_back(*applicant),
            Event::Connected(peer) if active.departures.iter().any(|(gone, _)| *gone == peer) => {
                active.events.push_front(event);
                self.announce_departures();
            }
            Event::Connected(peer) => {
                let mut endpoint = active.driver.endpoint();
                active.peers.insert(peer, endpoint.remote(peer));
                if let (Some(timeouts), Some((enet, connection))) =
                    (active.timeouts, endpoint.enet_of(peer))
                {
                    enet.set_timeout(connection, timeouts);
                }
                drop(endpoint);
                self.base_mut().emit_signal("peer_connected", &[peer.0.to_variant()]);
            }
            // Godot discards the packets of a peer that it knows to be gone.
            Event::Disconnected(peer, farewell)
                if active.packets.iter().any(|packet| packet.from == peer) =>
            {
                active.departures.push_back((peer, farewell));
            }
            Event::Disconnected(peer, farewell) => self.announce_departure(peer, farewell),
            Event::Failed(rejection) => {
                self.close_by_default();
                self.ending = Some(Ending::NeverConnected(rejection));
            }
        }
    }

    fn announce_departures(&mut self) {
        for _ in 0..self.active.as_ref().map_or(0, |active| active.departures.len()) {
            if let Some((peer, farewell)) =
                self.active.as_mut().and_then(|active| active.departures.pop_front())
            {
                self.announce_departure(peer, farewell);
            }
        }
    }

    fn announce_departure(&mut self, peer: PeerId, farewell: Farewell) {
        let Some(active) = &mut self.active else { return };
        // What the server sent before it went may still be waiting for its moment.
        let is_servers_doing = peer == PeerId::SERVER && !active.dropped.contains(&peer);
        if is_servers_doing && self.filter.upgrade().is_some_and(|filter| filter.flush_server()) {
            return active.departures.push_back((peer, farewell));
        }
        active.dropped.remove(&peer);
        if !active.peers.contains_key(&peer) {
            return;
        }
        let id = active.id;
        self.last_departure = Some((peer, farewell.reason));
        // As with the stock peer, the handlers still see the connection as it was.
        self.base_mut().emit_signal("peer_disconnected", &[peer.0.to_variant()]);
        match self.active.as_mut().filter(|active| active.id == id) {
            Some(active) if id == PeerId::SERVER => _ = active.peers.remove(&peer),
            Some(_) => {
                self.close_by_default();
                self.ending = Some(Ending::Closed(farewell));
            }
            None => {}
        }
    }

    pub(super) fn close_by_default(&mut self) {
        let is_server = self.active.as_ref().is_some_and(|active| active.id == PeerId::SERVER);
        let reason =
            if is_server { DisconnectReason::ServerShutdown } else { DisconnectReason::Quit };
        self.close_with(reason.into());
    }
}
