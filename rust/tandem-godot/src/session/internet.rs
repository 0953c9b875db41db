//! Join codes, and the room's entry in the relay's list.

use std::net::IpAddr;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::session::{Detail, Status};
use tandem_transport::{Address, Interfaces, JoinCode, RelayOptions, RelayUrl};

use super::TandemSession;
use super::endpoints::Failure;

/// What a player can ask to join.
#[derive(Clone)]
pub(super) enum Target {
    Address(Address),
    Code(JoinCode, RelayUrl),
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct RelayNews {
    code: Option<JoinCode>,
    error: Option<Detail>,
}

fn text(value: Option<impl ToString>) -> GString {
    value.map(|value| (&value.to_string()).into()).unwrap_or_default()
}

#[godot_api(secondary)]
impl TandemSession {
    /// The ten letters and digits by which a friend can [method join] this room. Empty unless this
    /// peer hosts with a [member relay_url], and until the relay has answered; see
    /// [signal join_code_changed]. A room that is [member lan_only] or on Steam has none.
    #[func(gd_self)]
    fn get_join_code(this: Gd<Self>) -> GString {
        Self::read(&this, |session| text(session.ask_relay().code))
    }

    /// Whether this host has asked its relay, and has neither a code nor an error yet.
    #[func(gd_self)]
    fn is_getting_join_code(this: Gd<Self>) -> bool {
        Self::read(&this, |session| {
            let is_asking = session.connection.has_relay && session.core.status() == Status::Server;
            is_asking && session.ask_relay() == RelayNews::default()
        })
    }

    /// Why this room has no join code, or else why a search gets no list from the relay, as a
    /// sentence fit to show a player. Empty while all is well, or the first answer may still come.
    #[func(gd_self)]
    fn get_relay_error(this: Gd<Self>) -> GString {
        Self::read(&this, |session| text(session.ask_relay().error))
    }
}

impl TandemSession {
    pub(super) fn relay(&self) -> Result<Option<RelayUrl>, Failure> {
        RelayUrl::parse(&self.relay_url.to_string()).map_err(Failure::invalid)
    }

    /// The relay that a room opened now would ask for a code.
    pub(super) fn room_relay(&self) -> Result<Option<RelayUrl>, Failure> {
        if self.lan_only || self.uses_steam() { Ok(None) } else { self.relay() }
    }

    /// For a socket that is bound to `ip` and `port`.
    pub(super) fn relay_options(
        &self,
        url: RelayUrl,
        ip: Option<IpAddr>,
        port: u16,
    ) -> RelayOptions {
        let (game_id, interfaces) = (self.game_id.to_string(), Interfaces::of(ip, port));
        RelayOptions { url, game_id, interfaces, always_relay: self.always_relay }
    }

    pub(super) fn parse_target(&self, text: &str) -> Result<Target, Failure> {
        let relay = self.relay();
        let Some(code) = JoinCode::recognise(text, !matches!(relay, Ok(None))) else {
            let address = Address::parse(text, self.default_port.try_into().unwrap_or(0));
            return address.map(Target::Address).map_err(Failure::invalid);
        };
        let code = code.map_err(Failure::invalid)?;
        Ok(Target::Code(code, relay?.ok_or(Failure(Error::ERR_UNCONFIGURED, Detail::NoRelay))?))
    }

    fn ask_relay(&self) -> RelayNews {
        let mut news = RelayNews { code: None, error: self.search_error().cloned() };
        if self.connection.has_relay
            && self.core.status() == Status::Server
            && let Some(peer) = self.peer()
        {
            peer.bind().with_enet(|enet| match enet.join_code() {
                Some(Ok(code)) => news.code = Some(code.clone()),
                Some(Err(error)) => news.error = Some(error.clone()),
                None => {}
            });
        }
        news
    }

    pub(super) fn poll_relay(this: &Gd<Self>) {
        let news = this.bind().ask_relay();
        if news == this.bind().relay_news {
            return;
        }
        let old = std::mem::replace(&mut this.clone().bind_mut().relay_news, news.clone());
        let mut object = this.clone().upcast::<Object>();
        if news.code != old.code {
            object.emit_signal("join_code_changed", &[text(news.code).to_variant()]);
        }
        if news.error.is_some() && news.error != old.error {
            object.emit_signal("relay_failed", &[text(news.error).to_variant()]);
        }
    }
}
