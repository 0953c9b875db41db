//! Carries a link over to a new connection after its own has timed out.
//!
//! The peer stays connected meanwhile, and its reliable packets wait in the ledgers. The owners
//! decide for how long, and the client's supplies each new transport. So the client may come back
//! from another address, and its id, and all that either side has made of it, stay as they are.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Farewell, RejectReason, Rejection};

use super::control::Control;
use super::ledger::{Counts, Ticket};
use super::link::{Handle, Link, Stage};
use super::{Endpoint, Event, Role};
use crate::batch::Batch;
use crate::{
    Binding, Connection, Qos, Quality, Remote, Simulation, Traffic, Transport, TransportEvent,
};

impl Endpoint {
    /// Keeps a link whose connection has ended, if it can be resumed. Returns whether it did.
    pub(super) fn suspend(&mut self, handle: Handle, farewell: &Farewell) -> bool {
        let Some(link @ Link { ticket: Some(_), .. }) = self.links.get_mut(&handle) else {
            return false;
        };
        let (Stage::Member(peer), DisconnectReason::Timeout) = (link.stage, farewell.reason) else {
            return false;
        };
        if !std::mem::replace(&mut link.is_suspended, true) {
            self.events.push_back(Event::Suspended(peer));
        }
        self.hang_up_transport();
        true
    }

    /// A client's transport is good for one attempt, and may hold what the next one needs.
    fn hang_up_transport(&mut self) {
        if !self.is_server() {
            self.past_traffic = self.traffic();
            self.transports[0] = Box::new(Nowhere);
            self.wants_transport = true;
        }
    }

    pub(super) fn suspended_client(&self) -> Option<Handle> {
        let link = self.links.values().next()?;
        (link.is_suspended && !self.is_server()).then_some(link.handle)
    }

    pub fn is_suspended(&self, peer: PeerId) -> bool {
        self.peers.get(&peer).and_then(|it| self.links.get(it)).is_some_and(|it| it.is_suspended)
    }

    /// Whether this is a suspended client that waits for [`redial`](Self::redial).
    pub fn wants_transport(&self) -> bool {
        self.wants_transport && self.suspended_client().is_some()
    }

    /// Tries to resume over the transport of `fresh`, a client of the same room that was never polled.
    pub fn redial(&mut self, mut fresh: Self) {
        if self.wants_transport() && !fresh.is_closed() {
            self.transports[0] = fresh.transports.swap_remove(0);
            self.wants_transport = false;
        }
    }

    pub(super) fn on_redial_failed(&mut self, handle: Handle, rejection: &Rejection) {
        if rejection.reason == RejectReason::Unreachable {
            self.hang_up_transport();
        } else {
            self.forget(handle, DisconnectReason::Timeout.into());
        }
    }

    /// Puts the link of `old` on the connection `new`.
    fn move_link(
        &mut self,
        old: Handle,
        new: Handle,
        remote: Remote,
    ) -> Option<(&mut Link, &mut dyn Transport)> {
        let mut link = self.links.remove(&old)?;
        if let Stage::Member(peer) = link.stage {
            self.peers.insert(peer, new);
        }
        (link.handle, link.remote, link.batch) = (new, remote, Batch::new());
        self.links.insert(new, link);
        self.link(new)
    }

    /// On a suspended client whose new connection has opened.
    pub(super) fn ask_to_resume(&mut self, old: Handle, new: Handle, remote: Remote) {
        let Role::Client(Some(application)) = &self.role else { return };
        let peer = application.peer;
        if let Some((link, transport)) = self.move_link(old, new, remote)
            && let (Some(ticket), Some(ledger)) = (link.ticket, &link.ledger)
        {
            let received = ledger.received();
            link.send_control(transport, &Control::Resume { peer, ticket, received });
        }
    }

    /// On the server, which may not have noticed yet that the old connection is lost.
    pub(super) fn answer_resume(
        &mut self,
        now: Duration,
        new: Handle,
        peer: PeerId,
        ticket: Ticket,
        received: &Counts,
    ) {
        let has_ticket =
            |old: &Handle| self.links.get(old).is_some_and(|it| it.ticket == Some(ticket));
        let Some(old) = self.peers.get(&peer).copied().filter(has_ticket) else {
            return self.end(now, new, DisconnectReason::Timeout.into());
        };
        let Some(remote) = self.links.get(&new).map(|link| link.remote) else { return };
        self.transports[old.transport].abandon(now, old.connection);
        let Some((link, transport)) = self.move_link(old, new, remote) else { return };
        transport.admit(new.connection, peer);
        link.intake.iter_mut().for_each(|intake| intake.report_again());
        let ours = link.ledger.as_ref().map(|ledger| ledger.received()).unwrap_or_default();
        link.send_control(transport, &Control::Resumed(ours));
        link.resume(transport, received);
        self.events.push_back(Event::Resumed(peer));
    }
}

impl Link {
    pub(super) fn resume(&mut self, transport: &mut dyn Transport, received: &Counts) {
        self.is_suspended = false;
        self.ledger.iter_mut().for_each(|ledger| ledger.confirm(received));
        self.replay(transport);
    }
}

/// A suspended client's transport between two attempts.
struct Nowhere;

impl Transport for Nowhere {
    fn poll(&mut self, _: Duration, _: &mut Vec<TransportEvent>) {}
    fn send(&mut self, _: Connection, _: Qos, _: &[u8]) {}
    fn flush(&mut self, _: Duration) {}
    fn admit(&mut self, _: Connection, _: PeerId) {}
    fn disconnect(&mut self, _: Duration, _: Connection, _: &Farewell) {}
    fn abandon(&mut self, _: Duration, _: Connection) {}
    fn close(&mut self, _: Duration, _: &Farewell) {}
    fn retire(&mut self) {}
    fn simulate(&mut self, _: Simulation) {}

    fn binding(&self, _: Connection) -> Option<Binding> {
        None
    }

    fn batch_bytes(&self) -> usize {
        0
    }

    fn last_channel(&self, _: Connection) -> u8 {
        0
    }

    fn quality(&self, _: Connection) -> Quality {
        Quality::default()
    }

    fn backlog(&self, _: Connection) -> usize {
        0
    }

    fn is_flushed(&self) -> bool {
        true
    }

    fn traffic(&self) -> Traffic {
        Traffic::default()
    }
}
