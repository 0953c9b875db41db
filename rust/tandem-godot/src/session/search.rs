//! Finding rooms, and being found.

use std::net::IpAddr;
use std::time::Duration;

use godot::classes::PacketPeerUdp;
use godot::global::Error;
use godot::prelude::*;
use tandem_core::session::Detail;
use tandem_transport::steam::{FoundLobby, LobbySearch};
use tandem_transport::{
    Advert, Beacon, FoundRoom, Host, ListedRoom, MissingFeature, RelaySearch, SearchOptions,
    UdpSocket,
};

use super::TandemSession;
use super::endpoints::Failure;
use crate::settings;

/// How the session's own room can be reached.
pub(super) struct Listing {
    /// The parts that stay the same while the room is open.
    pub advert: Advert,
    /// `None` for every address of both families.
    pub bind_ip: Option<IpAddr>,
    /// Inside, `None` if it could not be had; that is tried once.
    beacon: Option<Option<Beacon>>,
    multicast_lock: Option<Gd<PacketPeerUdp>>,
}

impl Listing {
    pub fn new(advert: Advert, bind_ip: Option<IpAddr>) -> Self {
        Self { advert, bind_ip, beacon: None, multicast_lock: None }
    }
}

/// Some Android phones drop broadcasts unless the app holds a lock. The engine does, for as long as
/// one of its own sockets may broadcast.
fn multicast_lock() -> Gd<PacketPeerUdp> {
    let mut socket = PacketPeerUdp::new_gd();
    socket.bind_ex(0).bind_address("127.0.0.1").done();
    socket.set_broadcast_enabled(true);
    socket
}

pub(super) enum Search {
    /// At least one of the two.
    Udp {
        lan: Option<tandem_transport::Search>,
        relay: Option<Box<RelaySearch>>,
    },
    Steam(LobbySearch),
}

impl Search {
    fn rooms(&self) -> Array<VarDictionary> {
        let on_steam = |FoundLobby { id, advert }: &FoundLobby| {
            describe(advert, &format!("steam:{id}"), *id as i64, -1)
        };
        match self {
            Self::Udp { lan, relay } => merge(
                &lan.as_ref().map(tandem_transport::Search::rooms).unwrap_or_default(),
                relay.as_deref().map_or(&[], RelaySearch::rooms),
            ),
            Self::Steam(search) => search.lobbies().iter().map(on_steam).collect(),
        }
    }
}

/// By name. A room that is found both ways is given once, with its local address.
fn merge(local: &[FoundRoom], listed: &[ListedRoom]) -> Array<VarDictionary> {
    let on_lan = local.iter().map(|FoundRoom { address, advert, ping, .. }| {
        (&advert.name, describe(advert, address, 0, ping.as_millis() as i64))
    });
    let is_far = |room: &&ListedRoom| local.iter().all(|near| near.id != room.id);
    let on_relay = listed.iter().filter(is_far).map(|ListedRoom { code, advert, .. }| {
        let mut room = describe(advert, &format!("code:{code}"), 0, -1);
        room.set("internet", true);
        (&advert.name, room)
    });
    let mut rooms: Vec<_> = on_lan.chain(on_relay).collect();
    rooms.sort_by_key(|(name, _)| *name);
    rooms.into_iter().map(|(_, room)| room).collect()
}

fn describe(advert: &Advert, address: &str, lobby_id: i64, ping_ms: i64) -> VarDictionary {
    vdict! {
        "name" => advert.name.as_str(),
        "address" => address,
        "port" => advert.port,
        "websocket_port" => advert.websocket_port.map_or(-1, i32::from),
        "lobby_id" => lobby_id,
        "players" => advert.players,
        "max_players" => advert.max_players,
        "has_password" => advert.has_password,
        "scene" => advert.scene.as_str(),
        "ping_ms" => ping_ms,
        "internet" => false,
    }
}

#[godot_api(secondary)]
impl TandemSession {
    /// Starts looking for rooms of this [member game_id], on the local network or on Steam as
    /// [member transport] says, until [method end_search]. With a [member relay_url] it also finds
    /// the [member listed] ones there. It never blocks. Fails with
    /// `ERR_CANT_CREATE` if no socket can be had, and `ERR_UNAVAILABLE` without Steam, and in a
    /// browser or a build without the feature `search` that has no relay to ask.
    #[func]
    fn begin_search(&mut self) -> Error {
        match self.search.take().map_or_else(|| self.open_search(), Ok) {
            Ok(search) => self.search = Some(search),
            Err(Failure(error, problem)) => {
                self.unbound(|| godot_error!("session.begin_search(): {problem}"));
                self.last_error = problem;
                return error;
            }
        }
        Error::OK
    }

    /// Stops the search, and empties the list.
    #[func(gd_self)]
    fn end_search(mut this: Gd<Self>) {
        let had_rooms =
            this.bind_mut().search.take().is_some_and(|search| !search.rooms().is_empty());
        if had_rooms {
            this.upcast::<Object>().emit_signal("rooms_changed", &[]);
        }
    }

    /// Whether a search is running.
    #[func]
    fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// The rooms that the search has found, by name. A closed room goes within five seconds.
    ///
    /// The keys are `name`, `address`, `port`, `websocket_port` (-1 if none), `lobby_id` (0 unless
    /// on Steam), `players`, `max_players`, `has_password`, `scene`, `ping_ms` (-1 unless local) and
    /// `internet`, which is true for a room from the relay's list: its `address` is a short code.
    /// Anyone can answer, so treat them as untrusted text.
    #[func]
    fn get_rooms(&self) -> Array<VarDictionary> {
        self.search.as_ref().map(Search::rooms).unwrap_or_default()
    }

    /// Like [method join], for an entry of [method get_rooms].
    #[func(gd_self)]
    fn join_room(
        this: Gd<Self>,
        room: AnyDictionary,
        #[opt(default = "")] password: GString,
    ) -> Error {
        let field = |key: &str| room.get(key).unwrap_or_default();
        let host = field("address")
            .try_to::<GString>()
            .ok()
            .and_then(|address| Host::parse(&address.to_string()).ok());
        let address = match (field("lobby_id").try_to::<i64>(), host) {
            (Ok(lobby @ 1..), _) => format!("steam:{lobby}"),
            _ if field("internet").booleanize() => field("address").to_string(),
            (_, Some(host)) => format!("{host}:{}", field("port")),
            _ => String::new(),
        };
        Self::join(this, (&address).into(), password)
    }
}

impl TandemSession {
    fn open_search(&mut self) -> Result<Search, Failure> {
        if self.uses_steam() {
            return Ok(Search::Steam(self.connect_steam()?.search(&self.game_id.to_string())));
        }
        let failure = |error| match MissingFeature::behind(&error) {
            Some(missing) => missing.into(),
            None => Failure::cannot_create(Detail::SearchFailed { error: error.to_string() }),
        };
        let game_id = self.game_id.to_string();
        let relay = match self.relay()? {
            Some(url) if self.is_browser() => {
                let (tunnel, url) = self.tunnel(&url)?;
                let relay = RelaySearch::begin(tunnel, url, &game_id).map_err(failure)?;
                return Ok(Search::Udp { lan: None, relay: Some(Box::new(relay)) });
            }
            None if self.is_browser() => {
                return Err(Failure(Error::ERR_UNAVAILABLE, Detail::SearchInBrowser));
            }
            url => url.map(|url| RelaySearch::begin(UdpSocket::bind(None, 0)?, url, &game_id)),
        };
        let relay = relay.transpose().map_err(failure)?.map(Box::new);
        let lan = match tandem_transport::Search::begin(self.search_options()) {
            Err(error) if relay.is_some() && MissingFeature::behind(&error).is_some() => None,
            search => Some(search.map_err(failure)?),
        };
        Ok(Search::Udp { lan, relay })
    }

    /// Why the search gets no list from the relay.
    pub(super) fn search_error(&self) -> Option<&Detail> {
        match &self.search {
            Some(Search::Udp { relay: Some(relay), .. }) => relay.error(),
            _ => None,
        }
    }

    /// What the relay is to list, with the id by which a search of the local network knows the room.
    pub(super) fn entry_for_relay(&self) -> Option<(u64, Advert)> {
        let listing = self.connection.listing.as_ref().filter(|_| self.listed && !self.lan_only)?;
        let beacon = listing.beacon.as_ref().and_then(Option::as_ref);
        Some((beacon.map_or(0, Beacon::id), self.advert(&listing.advert)))
    }

    fn search_options(&self) -> SearchOptions {
        SearchOptions {
            game_id: self.game_id.to_string(),
            first_port: settings::SEARCH_FIRST_PORT.get().clamp(1, u16::MAX.into()) as u16,
            loopback_only: settings::SEARCH_LOOPBACK_ONLY.get(),
        }
    }

    pub(super) fn poll_search(this: &Gd<Self>) {
        if !this.bind().is_searching() {
            return;
        }
        let now = this.bind().now();
        let has_changed = match &mut this.clone().bind_mut().search {
            Some(Search::Udp { lan, relay }) => {
                let has_local_news = lan.as_ref().is_some_and(|search| search.take_changed());
                relay.as_mut().is_some_and(|search| search.poll(now)) || has_local_news
            }
            Some(Search::Steam(search)) => search.take_changed(),
            None => false,
        };
        if has_changed {
            this.clone().upcast::<Object>().emit_signal("rooms_changed", &[]);
        }
    }

    pub(super) fn answer_searches(&mut self, now: Duration) {
        let Some(mut listing) = self.connection.listing.take() else { return };
        if let Some(lobby) = &self.connection.lobby {
            lobby.publish(
                &self.game_id.to_string(),
                self.broadcast_enabled.then(|| self.advert(&listing.advert)),
            );
        } else if !self.broadcast_enabled {
            (listing.beacon, listing.multicast_lock) = (None, None);
        } else if let Some(beacon) =
            listing.beacon.get_or_insert_with(|| self.raise_beacon(listing.bind_ip))
        {
            beacon.poll(now, || self.advert(&listing.advert));
            if cfg!(target_os = "android") {
                listing.multicast_lock.get_or_insert_with(multicast_lock);
            }
        }
        self.connection.listing = Some(listing);
    }

    fn raise_beacon(&self, ip: Option<IpAddr>) -> Option<Beacon> {
        let error = match Beacon::bind(&self.search_options(), ip) {
            Ok(beacon) => return Some(beacon),
            Err(error) => error,
        };
        let cause = match MissingFeature::behind(&error) {
            Some(missing) => missing.to_string(),
            None => format!("No port is free among the 8 from tandem/search/first_port ({error})."),
        };
        let warn = move |_: &[&Variant]| {
            godot_warn!(
                "A search will not find this room. {cause} Turn broadcast_enabled off to silence this."
            )
        };
        // A game's logger may call the session or its peer, which are both bound now.
        Callable::from_fn("tandem_warn", warn).call_deferred(&[]);
        None
    }

    fn advert(&self, fixed: &Advert) -> Advert {
        let room = self.core.room();
        Advert {
            name: room.name.clone(),
            players: self.core.players().len() as u32,
            max_players: room.max_players,
            scene: room.scene.clone(),
            ..fixed.clone()
        }
    }
}
