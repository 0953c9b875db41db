//! Finds a way to one peer, watches it, and finds another when it fails.
//!
//! A way counts only while probes that are sent along it come back as echoes. Each side chooses for
//! itself, and takes a direct way whenever it has one. The guest leads: it sends offers for as long
//! as it has no way, and the host answers them. So a guest that is gone costs the relay nothing.

use std::net::SocketAddr;
use std::time::Duration;

use tandem_core::Bucket;

use super::nonce;
use super::note::{MAX_OFFERED, Note, Offer};

/// How often the way in use is probed, which also keeps the routers' mappings.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// With no echo for this long, the way is probed at every [`QUICK`].
const OVERDUE: Duration = Duration::from_millis(1250);
/// With none for this long, it is lost.
const LOST: Duration = Duration::from_secs(2);
const QUICK: Duration = Duration::from_millis(100);
/// Probes of a direct way that does not answer slow down to this, and after the exploration to that.
const SLOW: Duration = Duration::from_millis(500);
const SELDOM: Duration = Duration::from_secs(10);
/// How long the direct ways are tried after the last sign that they are needed.
const EXPLORATION: Duration = Duration::from_secs(5);
/// What the direct ways have before TURN is begun, which then takes four round trips.
const HEAD_START: Duration = Duration::from_millis(400);
const OFFER_INTERVAL: Duration = Duration::from_millis(300);
/// Of one peer: those that it offered, and those from which its probes came.
const MAX_LEADS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Way {
    Direct(SocketAddr),
    /// Through the TURN server, to the peer's allocation.
    Relayed(SocketAddr),
}

impl Way {
    pub fn is_direct(self) -> bool {
        matches!(self, Self::Direct(_))
    }
}

/// A way that may work.
struct Lead {
    way: Way,
    /// Sent nowhere else, so its echo shows that the peer receives there.
    nonce: u64,
    echoed_at: Option<Duration>,
    /// When the peer last offered it, or used it.
    named_at: Duration,
    probed_at: Option<Duration>,
    /// Since the exploration began.
    probes: u32,
}

impl Lead {
    fn has_echo_within(&self, now: Duration, time: Duration) -> bool {
        self.echoed_at.is_some_and(|at| now < at + time)
    }
}

#[derive(Default)]
pub(super) struct Path {
    is_guest: bool,
    leads: Vec<Lead>,
    /// It is kept when it is lost, until there is another.
    way: Option<Way>,
    lost_at: Option<Duration>,
    explore_until: Duration,
    turn_until: Duration,
    /// What the peer was last sent, and when.
    offered: Option<(Offer, Duration)>,
    owes_offer: bool,
    /// When the relay last said that the peer is a browser which is still there.
    pub vouched: Duration,
}

impl Path {
    pub fn new(is_guest: bool) -> Self {
        Self { is_guest, ..Self::default() }
    }

    pub fn way(&self) -> Option<Way> {
        self.way
    }

    /// Whether it had a way, which has stopped working.
    pub fn is_broken(&self) -> bool {
        self.way.is_some() && self.lost_at.is_some()
    }

    /// Whether either side is looking for a way, or lately was.
    pub fn is_exploring(&self, now: Duration) -> bool {
        now < self.explore_until
    }

    pub fn wants_turn(&self, now: Duration) -> bool {
        now < self.turn_until || matches!(self.way, Some(Way::Relayed(_)))
    }

    /// The peer's allocation.
    pub fn relayed(&self) -> Option<SocketAddr> {
        self.leads.iter().find_map(|lead| match lead.way {
            Way::Relayed(address) => Some(address),
            Way::Direct(_) => None,
        })
    }

    pub fn has_lead(&self, way: Way) -> bool {
        self.leads.iter().any(|lead| lead.way == way)
    }

    fn explore(&mut self, now: Duration) {
        if !self.is_exploring(now) {
            self.leads.iter_mut().for_each(|lead| lead.probes = 0);
        }
        self.explore_until = now + EXPLORATION;
    }

    fn name(&mut self, now: Duration, way: Way) -> &mut Lead {
        let index = self.leads.iter().position(|lead| lead.way == way).unwrap_or_else(|| {
            if self.leads.len() >= MAX_LEADS {
                let spare = (0..MAX_LEADS).filter(|&it| Some(self.leads[it].way) != self.way);
                let oldest = spare.min_by_key(|&it| self.leads[it].named_at);
                self.leads.remove(oldest.unwrap_or_default());
            }
            let (echoed_at, probed_at) = (None, None);
            let nonce = nonce();
            self.leads.push(Lead { way, nonce, echoed_at, named_at: now, probed_at, probes: 0 });
            self.leads.len() - 1
        });
        self.leads[index].named_at = now;
        &mut self.leads[index]
    }

    /// Its addresses must be ones that may be sent to.
    pub fn take_offer(&mut self, now: Duration, offer: Offer) {
        self.leads.retain(|lead| match lead.way {
            Way::Direct(_) => now < lead.named_at + EXPLORATION || Some(lead.way) == self.way,
            Way::Relayed(address) => offer.relayed.is_none_or(|relayed| relayed == address),
        });
        let direct = offer.addresses.into_iter().take(MAX_OFFERED).map(Way::Direct);
        for way in direct.chain(offer.relayed.map(Way::Relayed)) {
            self.name(now, way);
        }
        self.explore(now);
        self.owes_offer = !self.is_guest;
        if offer.wants_turn && !self.is_guest {
            self.turn_until = now + EXPLORATION;
        }
    }

    /// Returns the answer to send back by `from`, and the way that `echo` has proved.
    pub fn take_probe(
        &mut self,
        now: Duration,
        from: Way,
        ask: Option<u64>,
        echo: Option<u64>,
    ) -> (Option<Note>, Option<Way>) {
        let proved = self.leads.iter_mut().find(|lead| Some(lead.nonce) == echo).map(|lead| {
            lead.echoed_at = Some(now);
            lead.way
        });
        let lead = self.name(now, from);
        // Only a bare question is asked back, or the two could go on for ever.
        let asks_back = echo.is_none() && !lead.has_echo_within(now, OVERDUE);
        let answer = Note::Probe { ask: asks_back.then_some(lead.nonce), echo: ask };
        self.choose(now);
        (ask.and(Some(answer)), proved)
    }

    fn choose(&mut self, now: Duration) {
        let working = self.leads.iter().filter(|lead| lead.has_echo_within(now, LOST));
        let best = working.max_by_key(|lead| (lead.way.is_direct(), Some(lead.way) == self.way));
        match best {
            Some(lead) => (self.way, self.lost_at) = (Some(lead.way), None),
            None => _ = self.lost_at.get_or_insert(now),
        }
    }

    /// Runs the timers. Without `may_go_direct` there is nothing for TURN to wait for.
    pub fn advance(&mut self, now: Duration, may_go_direct: bool) {
        self.choose(now);
        let Some(lost_at) = self.lost_at else { return };
        self.explore(now);
        if self.is_guest && (now >= lost_at + HEAD_START || !may_go_direct) {
            self.turn_until = now + EXPLORATION;
        }
    }

    /// The offer to signal now, if any. `own` is what this side has.
    pub fn poll_offer(&mut self, now: Duration, own: &Offer) -> Option<Note> {
        let is_wanted = if self.is_guest { self.lost_at.is_some() } else { self.is_exploring(now) };
        if !is_wanted {
            return None;
        }
        let offer = Offer { wants_turn: self.wants_turn(now), ..own.clone() };
        let is_due = match &self.offered {
            Some((last, _)) if *last != offer => true,
            Some((_, at)) if self.is_guest => now >= *at + OFFER_INTERVAL,
            Some((_, at)) => self.owes_offer && now >= *at + QUICK,
            None => true,
        };
        if !is_due {
            return None;
        }
        (self.offered, self.owes_offer) = (Some((offer.clone(), now)), false);
        Some(Note::Offer(offer))
    }

    /// How often a lead is to be probed, if at all.
    fn interval(&self, now: Duration, lead: &Lead) -> Option<Duration> {
        let is_content = self.lost_at.is_none() && self.way.is_some_and(Way::is_direct);
        // The peer sends by it, and is not understood until it is proved.
        let is_unproved = lead.echoed_at.is_none() && now < lead.named_at + LOST;
        if Some(lead.way) == self.way {
            Some(if lead.has_echo_within(now, OVERDUE) { HEARTBEAT } else { QUICK })
        } else if !lead.way.is_direct() {
            (!is_content && self.wants_turn(now)).then_some(QUICK)
        } else if is_content {
            is_unproved.then_some(SLOW)
        } else if self.is_exploring(now) {
            Some(SLOW.min(QUICK * lead.probes))
        } else {
            Some(SELDOM)
        }
    }

    /// Gives `send` the probes that are due. Those to an address that never answered, and so may be
    /// anyone's, are paid from `strangers`.
    pub fn poll_probes(
        &mut self,
        now: Duration,
        strangers: &mut Bucket,
        mut send: impl FnMut(Way, Note),
    ) {
        for index in 0..self.leads.len() {
            let Some(interval) = self.interval(now, &self.leads[index]) else { continue };
            let lead = &mut self.leads[index];
            let is_due = lead.probed_at.is_none_or(|at| now >= at + interval);
            if is_due && (lead.echoed_at.is_some() || !lead.way.is_direct() || strangers.take(now))
            {
                (lead.probed_at, lead.probes) = (Some(now), lead.probes.saturating_add(1));
                send(lead.way, Note::Probe { ask: Some(lead.nonce), echo: None });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_has_only_so_many_leads_and_keeps_the_one_in_use() {
        let way = |port| Way::Direct(([192, 0, 2, 1], port).into());
        let mut path = Path::new(false);
        let (Some(Note::Probe { ask: nonce, .. }), None) =
            path.take_probe(Duration::ZERO, way(1), Some(7), None)
        else {
            panic!("it did not ask back");
        };
        assert_eq!(path.way(), None);
        assert_eq!(path.take_probe(Duration::ZERO, way(1), None, nonce).1, Some(way(1)));
        for port in 2..100 {
            path.take_probe(Duration::from_millis(port.into()), way(port), Some(7), Some(7));
        }
        assert_eq!((path.leads.len(), path.way()), (MAX_LEADS, Some(way(1))));
        assert!(path.has_lead(way(1)) && path.has_lead(way(99)) && !path.has_lead(way(2)));
    }
}
