//! An outage of the bus that cannot be replayed.
//!
//! A client's updates arrive, both ways, unless it is told that its connection has ended. So those
//! whom the lost frames may have concerned are ejected, and start afresh when they join again.

use ahash::AHashSet;
use tandem_core::session::DisconnectReason;

use super::Server;
use crate::wire::LOST_TOUCH;
use crate::{ClientId, ObjectId, ProcessId};

impl Server {
    /// For just after the client's update to the object was queued.
    pub(super) fn note_request(&mut self, client: ClientId, id: ObjectId) {
        let Some(session) = self.sessions.by_id.get_mut(&client) else { return };
        let serial = self.member.last_serial();
        if let Some(object) = self.objects.get(id) {
            session.last_requests.insert(object.ai, serial);
        } else if !self.member.is_connected() {
            // There has been no way to learn which of them has this global object.
            session.last_requests.extend(self.member.ais().map(|(ai, _)| (ai, serial)));
        }
    }

    /// The objects of an AI that was taken for dead have left already, so its return ejects nobody.
    pub(super) fn eject_viewers_of(&mut self, ai: ProcessId) {
        let objects = self.objects.iter().filter(|(_, object)| object.ai == ai);
        let viewers = objects.flat_map(|(_, object)| self.audience(object)).collect();
        self.eject_all(viewers);
    }

    pub(super) fn eject_senders_to(&mut self, ai: ProcessId, after: u64) {
        let senders = self.sessions.by_id.iter().filter(|(_, session)| {
            session.last_requests.get(&ai).is_some_and(|&serial| serial > after)
        });
        self.eject_all(senders.map(|(&client, _)| client).collect());
    }

    fn eject_all(&mut self, clients: AHashSet<ClientId>) {
        for client in clients {
            self.eject(client, DisconnectReason::Timeout, LOST_TOUCH);
        }
    }
}
