//! `open_port`: having the router forward the room's port.

use std::net::SocketAddr;
use std::time::Duration;

use godot::prelude::*;
use tandem_core::session::Detail;
use tandem_transport::Forwarding;

use super::TandemSession;
use super::search::Listing;
use crate::settings;

type Outcome = Result<SocketAddr, Detail>;

/// Lasts as long as the room.
pub(super) struct OpenPort {
    forwarding: Result<Forwarding, Detail>,
    /// What scripts were last told.
    outcome: Option<Outcome>,
}

impl OpenPort {
    fn poll(&mut self) -> Option<Outcome> {
        let news = match &self.forwarding {
            Ok(forwarding) => forwarding.poll()?,
            Err(problem) if self.outcome.is_none() => Err(problem.clone()),
            Err(_) => return None,
        };
        self.outcome = Some(news.clone());
        Some(news)
    }
}

#[godot_api(secondary)]
impl TandemSession {
    /// On a host with [member open_port]: the `address:port` that friends on the internet pass to
    /// [method join]. Empty until [signal port_opened], and after [signal port_failed].
    #[func(gd_self)]
    fn get_public_address(this: Gd<Self>) -> GString {
        match Self::read(&this, Self::port_outcome) {
            Some(Ok(address)) => (&address.to_string()).into(),
            _ => GString::new(),
        }
    }

    /// The `detail` of [signal port_failed], for as long as it holds. Otherwise empty.
    #[func(gd_self)]
    fn get_port_error(this: Gd<Self>) -> GString {
        match Self::read(&this, Self::port_outcome) {
            Some(Err(problem)) => (&problem.to_string()).into(),
            _ => GString::new(),
        }
    }

    /// Whether this host still waits for its first [signal port_opened] or [signal port_failed].
    #[func(gd_self)]
    fn is_opening_port(this: Gd<Self>) -> bool {
        Self::read(&this, |session| {
            session.connection.open_port.as_ref().is_some_and(|port| port.outcome.is_none())
        })
    }
}

impl TandemSession {
    fn port_outcome(&self) -> Option<Outcome> {
        self.connection.open_port.as_ref()?.outcome.clone()
    }

    /// For a room that has just opened.
    pub(super) fn ask_router(&self, Listing { advert, bind_ip, .. }: &Listing) -> Option<OpenPort> {
        if !self.open_port || self.uses_steam() {
            return None;
        }
        let forwarding = if self.lan_only {
            Err(Detail::PortNotForwardable)
        } else {
            let seconds = settings::OPEN_PORT_LEASE_SECONDS.get().clamp(3, 86_400);
            let term = Duration::from_secs(seconds as u64);
            Forwarding::begin(*bind_ip, advert.port, advert.websocket_port, term)
        };
        Some(OpenPort { forwarding, outcome: None })
    }

    pub(super) fn poll_router(this: &Gd<Self>) {
        let mut this = this.clone();
        let news = this.bind_mut().connection.open_port.as_mut().and_then(OpenPort::poll);
        let (signal, text) = match news {
            Some(Ok(address)) => ("port_opened", address.to_string()),
            Some(Err(problem)) => ("port_failed", problem.to_string()),
            None => return,
        };
        this.upcast::<Object>().emit_signal(signal, &[text.to_variant()]);
    }
}
