//! What the session asks of its peer. None of it runs a script.

use std::time::{Duration, Instant};

use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Ending, Rejection};
use tandem_transport::{Applicant, Endpoint, Enet, Event, Quality, Remote, Traffic};

use super::TandemPeer;

impl TandemPeer {
    pub fn has_applicants(&self) -> bool {
        self.active.as_ref().is_some_and(|active| !active.applicants.is_empty())
    }

    pub fn next_applicant(&mut self) -> Option<Applicant> {
        self.active.as_mut()?.applicants.pop_front()
    }

    /// The next poll emits `peer_connected`. Fails if the applicant has gone.
    pub fn admit(&mut self, applicant: &Applicant) -> bool {
        self.active.as_ref().is_some_and(|active| active.driver.endpoint().admit(applicant))
    }

    pub fn reject(&mut self, applicant: &Applicant, rejection: Rejection) {
        if let Some(active) = &self.active {
            active.driver.with(|endpoint, now| endpoint.reject(now, applicant, rejection));
        }
    }

    /// Whether the clients that are admitted from now on can resume after a time-out.
    pub fn set_resumable(&self, resumable: bool) {
        if let Some(active) = &self.active {
            active.driver.endpoint().resumable = resumable;
        }
    }

    /// The next `Suspended` or `Resumed`.
    pub fn next_outage(&mut self) -> Option<Event> {
        self.active.as_mut()?.outages.pop_front()
    }

    pub fn wants_transport(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.driver.endpoint().wants_transport())
    }

    /// Tries to resume a suspended client's link over the transport of `fresh`.
    pub fn redial(&mut self, mut fresh: Endpoint, local_port: u16) {
        let Some(active) = &self.active else { return };
        fresh.simulate(self.simulation);
        if let (Some(enet), Ok(codec)) = (fresh.enet(), super::codecs::codec(active.compression)) {
            enet.compress(codec);
        }
        active.driver.endpoint().redial(fresh);
        self.local_port = local_port;
    }

    /// It goes on looking as if it were connecting for this long, even if the attempt has failed.
    pub fn hold_failure(&mut self, time: Duration) {
        if let Some(active) = &mut self.active {
            active.earliest_failure = Instant::now() + time;
        }
    }

    /// Ends a client's attempt at the next poll, as if its transport had.
    pub fn give_up(&mut self, rejection: Rejection) {
        if let Some(active) = &mut self.active {
            active.events.push_back(tandem_transport::Event::Failed(rejection));
        }
    }

    /// `None` while the peer is open.
    pub fn ending(&self) -> Option<Ending> {
        self.ending.clone()
    }

    /// Why `peer` went, during its `peer_disconnected` signal.
    pub fn departure_reason(&self, peer: PeerId) -> Option<DisconnectReason> {
        self.last_departure.filter(|(gone, _)| *gone == peer).map(|(_, reason)| reason)
    }

    pub fn remote(&self, peer: PeerId) -> Option<Remote> {
        self.active.as_ref()?.driver.endpoint().remote(peer)
    }

    /// `None` without ENet.
    pub fn with_enet<T>(&self, action: impl FnOnce(&mut Enet) -> T) -> Option<T> {
        self.active.as_ref()?.driver.endpoint().enet().map(action)
    }

    pub fn is_relayed(&self, remote: Remote) -> bool {
        self.with_enet(|enet| enet.is_relayed(remote)) == Some(true)
    }

    pub fn quality(&self, peer: PeerId) -> Option<Quality> {
        self.active.as_ref()?.driver.endpoint().quality(peer)
    }

    pub fn qualities(&self) -> Vec<Quality> {
        let peers = self.active.iter().flat_map(|active| active.peers.keys());
        peers.filter_map(|&peer| self.quality(peer)).collect()
    }

    pub fn traffic(&self) -> Traffic {
        self.active.as_ref().map(|active| active.driver.endpoint().traffic()).unwrap_or_default()
    }
}
