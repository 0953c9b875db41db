//! What the session does after each poll: once a frame, and once more each tick while the world
//! is in use. Nearly always there is nothing to do, which has to be quick to find out.

use std::time::Duration;

use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, Status};
use tandem_transport::Event;

use super::TandemSession;
use super::connect::REDIAL_INTERVAL;
use super::internet::RelayNews;
use super::termination::Watch;
use crate::engine::scene_tree;
use crate::peer::TandemPeer;

/// For the pings.
const REFRESH_INTERVAL: Duration = Duration::from_millis(500);

/// Work that can run scripts.
enum Chore {
    Terminate,
    GiveUpRejoining,
    ReplacePeer,
    Judge(Gd<TandemPeer>),
    Evict(PeerId),
}

impl TandemSession {
    #[inline]
    pub fn is_idle(this: &Gd<Self>) -> bool {
        let session = this.bind();
        !session.used && session.core.is_settled()
    }

    #[inline]
    pub fn on_poll(this: &Gd<Self>) {
        if !Self::is_idle(this) {
            Self::keep_up(this.clone());
        }
    }

    fn keep_up(mut this: Gd<Self>) {
        if this.bind().used {
            let chore = this.bind_mut().keep_time();
            chore.into_iter().for_each(|chore| Self::carry_out_chore(&this, chore));
            if this.bind().may_have_news() {
                Self::poll_steam(&this);
                Self::poll_search(&this);
                Self::poll_router(&this);
                Self::poll_relay(&this);
            }
        }
        Self::settle(&this);
    }

    /// From anywhere but the room's own connections.
    fn may_have_news(&self) -> bool {
        self.uses_steam()
            || self.is_on_steam()
            || self.search.is_some()
            || self.connection.open_port.is_some()
            || self.connection.has_relay
            || self.relay_news != RelayNews::default()
    }

    fn keep_time(&mut self) -> Option<Chore> {
        let now = self.now();
        self.follow_outages(now);
        self.watch_join(now);
        self.core.grant_changes(now);
        if self.connection.termination.as_ref().is_some_and(Watch::is_requested) {
            return Some(Chore::Terminate);
        } else if self.core.has_missed_rejoin(now) {
            return Some(Chore::GiveUpRejoining);
        } else if self.connection.is_spent {
            return Some(Chore::ReplacePeer);
        }
        let Some(own) = self.peer() else {
            let (peer, _) = self.connection.evictions.pop_front_if(|(_, at)| now >= *at)?;
            return Some(Chore::Evict(peer));
        };
        let (peer, is_server) = (own.bind(), self.core.status() == Status::Server);
        self.meter.sample(now, peer.traffic());
        if is_server {
            self.answer_searches(now);
            self.core.expire_slots(now);
            self.core.retain_reservations(|id| peer.remote(id).is_some());
        }
        if now >= self.next_refresh {
            self.next_refresh = now + REFRESH_INTERVAL;
            if is_server {
                self.core.update_pings(|id| Some(peer.quality(id)?.round_trip));
            }
            if is_server && self.connection.has_relay {
                self.core.update_routes(|id| Some(peer.is_relayed(peer.remote(id)?)));
                peer.with_enet(|enet| enet.list(self.entry_for_relay()));
            }
        }
        if !peer.has_applicants() {
            return None;
        }
        peer.set_resumable(self.core.room().rejoin_ms > 0);
        Some(Chore::Judge(own.clone()))
    }

    /// Tells the room of suspended links, and gives this client's a new connection to try.
    fn follow_outages(&mut self, now: Duration) {
        let Some(mut peer) = self.peer() else { return };
        while let Some(event) = peer.bind_mut().next_outage() {
            match event {
                Event::Suspended(id) => self.core.link_suspended(now, id),
                Event::Resumed(id) => self.core.link_resumed(id),
                _ => {}
            }
        }
        if self.core.is_rejoining()
            && now >= self.connection.next_redial
            && peer.bind().wants_transport()
            && let Some(destination) = self.connection.destination.clone()
        {
            self.connection.next_redial = now + REDIAL_INTERVAL;
            if let Ok(opened) = self.dial(&destination) {
                peer.bind_mut().redial(opened.endpoint, opened.port);
            }
        }
    }

    fn carry_out_chore(this: &Gd<Self>, chore: Chore) {
        match chore {
            Chore::Terminate => {
                Self::hang_up(this, DisconnectReason::ServerShutdown.into());
                scene_tree().iter_mut().for_each(|tree| tree.quit());
            }
            Chore::GiveUpRejoining => {
                let link = this.bind().link.clone();
                link.strand();
                Self::hang_up(this, DisconnectReason::Timeout.into());
            }
            Chore::ReplacePeer => Self::replace_spent_peer(this),
            Chore::Judge(peer) => Self::judge_applicants(this, peer),
            Chore::Evict(peer) => {
                let link = this.bind().link.clone();
                if link.inner().get_peers().contains(peer.0)
                    && let Some(mut transport) = link.peer()
                {
                    transport.disconnect_peer(peer.0);
                }
            }
        }
    }
}
