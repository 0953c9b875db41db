//! How links end without losing what is on its way.

use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Farewell};

use super::control::Control;
use super::link::{Handle, Link, Stage};
use super::{Endpoint, Event};
use crate::Transport;

/// How long the calls of a client that has gone may take to run, at the rates that they are held to.
const DEPARTURE_TIMEOUT: Duration = Duration::from_secs(120);

impl Link {
    /// Whether all that was sent has arrived. The batch must be finished.
    fn is_flushed(&self, transport: &dyn Transport) -> bool {
        transport.backlog(self.handle.connection) == 0
            && self.outbox.as_ref().is_none_or(|outbox| outbox.bytes() == 0)
    }
}

impl Endpoint {
    /// Reports a connection as ended. Unless that is for a fault, what is queued on it is still
    /// delivered, for up to [`flush_timeout`](Self::flush_timeout).
    pub fn disconnect(&mut self, now: Duration, peer: PeerId, farewell: Farewell) {
        use DisconnectReason::{ProtocolViolation, Timeout};
        let Some(link) = self.peers.get(&peer).and_then(|handle| self.links.get_mut(handle)) else {
            return;
        };
        let handle = link.handle;
        let is_gone = link.is_suspended || link.departure.is_some();
        if is_gone || matches!(farewell.reason, Timeout | ProtocolViolation) {
            return self.end(now, handle, farewell);
        }
        (link.stage, link.farewell) =
            (Stage::Draining(now + self.flush_timeout), Some(farewell.clone()));
        (link.ticket, link.ledger, link.intake) = (None, None, None);
        self.peers.remove(&peer);
        self.events.push_back(Event::Disconnected(peer, farewell));
        self.drain_link(now, handle);
    }

    /// Says goodbye on a draining link once all else has arrived, as that could overtake another channel.
    pub(super) fn drain_link(&mut self, now: Duration, handle: Handle) {
        let Some((link, transport)) = self.link(handle) else { return };
        link.finish_batch(now, transport);
        transport.flush(now);
        let is_late = matches!(link.stage, Stage::Draining(deadline) if now >= deadline);
        if is_late {
            log::debug!("Dropped the last packets for {}: it did not take them.", link.remote);
        }
        if (is_late || link.is_flushed(transport))
            && let Some(farewell) = link.farewell.take()
        {
            self.end(now, handle, farewell);
        }
    }

    /// The other side has ended a connection, or it has timed out.
    pub(super) fn on_closed(&mut self, now: Duration, handle: Handle, farewell: Farewell) {
        let Some(link) = self.links.get_mut(&handle) else { return };
        let is_member = matches!(link.stage, Stage::Member(_));
        if is_member && link.intake.as_ref().is_some_and(|intake| !intake.is_settled()) {
            link.departure.get_or_insert((farewell, now + DEPARTURE_TIMEOUT));
            (link.ticket, link.ledger) = (None, None);
        } else {
            self.forget(handle, farewell);
        }
    }

    /// Begins to close. The ports can be bound again at once, and nothing more is reported. Polls
    /// deliver what is queued, until it [is closed](Self::is_closed).
    pub fn finish(&mut self, now: Duration, farewell: &Farewell) {
        if self.closing.is_some() || self.is_closed() {
            return;
        }
        self.flush(now);
        let is_flushed = self.transports.iter().all(|transport| transport.is_flushed())
            && self
                .links
                .values()
                .all(|link| link.is_flushed(self.transports[link.handle.transport].as_ref()));
        if is_flushed || (!self.is_server() && self.links.values().all(|link| link.is_suspended)) {
            return self.close(now, farewell);
        }
        for (handle, stage) in
            self.links.values().map(|it| (it.handle, it.stage)).collect::<Vec<_>>()
        {
            match stage {
                Stage::Member(peer) => self.disconnect(now, peer, farewell.clone()),
                Stage::Draining(_) => {}
                _ => self.end(now, handle, farewell.clone()),
            }
        }
        self.transports.iter_mut().for_each(|transport| transport.retire());
        self.closing = Some((farewell.clone(), now + self.flush_timeout));
        self.events.clear();
    }

    /// After a poll.
    pub(super) fn go_on_closing(&mut self, now: Duration) {
        let Some((farewell, deadline)) = self.closing.clone() else { return };
        self.events.clear();
        if now >= deadline
            || (self.links.is_empty() && self.transports.iter().all(|it| it.is_flushed()))
        {
            self.close(now, &farewell);
        }
    }

    /// Ends every connection at once, whatever is lost by that. Nothing is reported after this.
    pub fn close(&mut self, now: Duration, farewell: &Farewell) {
        for (handle, mut link) in self.links.drain() {
            let transport = self.transports[handle.transport].as_mut();
            let last_word = link.farewell.take().unwrap_or_else(|| farewell.clone());
            link.send_control(transport, &Control::Goodbye(last_word));
            link.finish_batch(now, transport);
        }
        for mut transport in self.transports.drain(..) {
            transport.close(now, farewell);
        }
        self.peers.clear();
        self.events.clear();
    }

    pub fn is_closed(&self) -> bool {
        self.transports.is_empty()
    }
}
