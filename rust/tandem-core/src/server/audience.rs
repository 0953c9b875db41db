//! Which clients have made an object's node, for the stock synchronizers inside it.
//!
//! The engine sends a synchronizer's path once, and gives up for good on a peer that lacks it. So a
//! synchronizer must be hidden from each client until that has the node, and again when it loses it.

use super::{Event, Server};
use crate::wire::messages::Down;
use crate::{NetId, PeerId};

impl Server {
    /// Whether the client has said so, and still has the object.
    pub fn has_node(&self, peer: PeerId, id: NetId) -> bool {
        self.objects.get(id).is_some_and(|object| object.audience.contains(&peer))
    }

    /// Names the clients that send for a synchronizer in the object, and so must know who has it.
    pub fn set_senders(&mut self, id: NetId, senders: Vec<PeerId>) {
        let Some(object) = self.objects.get_mut(id) else {
            return;
        };
        let old = std::mem::replace(&mut object.senders, senders.clone());
        for sender in senders.into_iter().filter(|sender| !old.contains(sender)) {
            self.list_audience(id, sender);
        }
    }

    pub(super) fn join_audience(&mut self, id: NetId, peer: PeerId) {
        if !self.sees(peer, id) || self.has_node(peer, id) {
            return;
        }
        let object = self.objects.get_mut(id).expect("the peer sees it");
        object.audience.push(peer);
        if object.senders.contains(&peer) {
            self.list_audience(id, peer);
        }
        self.announce_audience(id, peer, true);
    }

    /// Takes out the clients that have lost their objects.
    pub(super) fn shrink_audiences(&mut self) {
        let mut lost = Vec::new();
        for viewer in self.viewers.values_mut() {
            lost.extend(viewer.lost.drain(..).map(|id| (id, viewer.peer)));
        }
        for (id, peer) in lost {
            if let Some(object) = self.objects.get_mut(id) {
                object.audience.retain(|&other| other != peer);
                self.announce_audience(id, peer, false);
            }
        }
    }

    fn announce_audience(&mut self, id: NetId, peer: PeerId, has_node: bool) {
        self.events.push_back(Event::AudienceChanged(id, peer));
        for sender in self.objects.get(id).map(|object| object.senders.clone()).unwrap_or_default()
        {
            self.tell_sender(id, sender, peer, has_node);
        }
    }

    fn list_audience(&mut self, id: NetId, sender: PeerId) {
        for peer in self.objects.get(id).map(|object| object.audience.clone()).unwrap_or_default() {
            self.tell_sender(id, sender, peer, true);
        }
    }

    fn tell_sender(&mut self, id: NetId, sender: PeerId, peer: PeerId, has_node: bool) {
        if let Some(viewer) = self.viewers.get_mut(&sender)
            && let Some(slot) = viewer.slot_of(id.index)
            && sender != peer
        {
            viewer.control(&Down::Audience { slot, peer, has_node }, self.tick, &mut self.outbox);
        }
    }
}
