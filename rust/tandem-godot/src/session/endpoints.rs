//! Builds the endpoints of a room from the session's properties.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use godot::global::Error;
use tandem_core::PeerId;
use tandem_core::session::{Application, Detail, JoinWatch};
use tandem_transport::steam::Lobby;
use tandem_transport::{
    Address, Advert, Credential, Endpoint, Enet, Limits, Lookup, MissingFeature, RoomOptions,
    Transport, UdpSocket, player_key,
};

use super::TandemSession;
use super::internet::Target;
use super::search::Listing;
use super::steam::JOIN_PATIENCE;
use crate::peer::{describe_bind_error, parse_bind_ip};
use crate::settings::{self, Setting};

const MAX_PLAYERS: i32 = 1024;

/// The code to return, and why.
pub(super) struct Failure(pub Error, pub Detail);

impl Failure {
    pub fn invalid(problem: impl Into<Detail>) -> Self {
        Self(Error::ERR_INVALID_PARAMETER, problem.into())
    }

    pub fn cannot_create(problem: impl Into<Detail>) -> Self {
        Self(Error::ERR_CANT_CREATE, problem.into())
    }

    pub fn cannot_bind(error: &io::Error, port: u16) -> Self {
        let (code, problem) = describe_bind_error(error, port);
        Self(code, problem)
    }
}

impl From<MissingFeature> for Failure {
    fn from(missing: MissingFeature) -> Self {
        Self(Error::ERR_UNAVAILABLE, missing.into())
    }
}

#[derive(Clone)]
pub(super) struct Destination {
    pub target: Target,
    pub password: String,
}

pub(super) struct Opened {
    pub endpoint: Endpoint,
    pub id: PeerId,
    /// The local UDP port, or 0.
    pub port: u16,
    pub lobby: Option<Lobby>,
    /// For a client.
    pub join_watch: Option<JoinWatch>,
}

fn port_number(port: i32) -> Result<u16, Failure> {
    u16::try_from(port)
        .ok()
        .filter(|&port| port != 0)
        .ok_or_else(|| Failure::invalid(Detail::InvalidPort))
}

fn udp(ip: Option<IpAddr>, port: u16) -> Result<UdpSocket, Failure> {
    UdpSocket::bind(ip, port).map_err(|error| Failure::cannot_bind(&error, port))
}

fn options(password: String, allow_stock: bool) -> RoomOptions {
    let seconds = |setting: Setting<f64>| {
        let duration = Duration::try_from_secs_f64(setting.get().clamp(1.0, 86_400.0));
        duration.unwrap_or(Duration::from_secs(1))
    };
    let (connect_timeout, timeout) =
        (seconds(settings::CONNECT_TIMEOUT_SECONDS), seconds(settings::TIMEOUT_SECONDS));
    RoomOptions { password, allow_stock, connect_timeout, timeout }
}

fn limits() -> Limits {
    let read = |setting: Setting<i32>| setting.get().max(1) as u32;
    Limits {
        packets_per_second: read(settings::LIMIT_PACKETS_PER_SECOND),
        bytes_per_second: read(settings::LIMIT_BYTES_PER_SECOND),
        queued_bytes: read(settings::LIMIT_QUEUED_BYTES) as usize,
        backlog_bytes: read(settings::LIMIT_BACKLOG_BYTES) as usize,
    }
}

impl TandemSession {
    fn check_room(&self) -> Result<(), Failure> {
        let problem = if !(1..=MAX_PLAYERS).contains(&self.max_players) {
            Detail::InvalidMaxPlayers { most: MAX_PLAYERS.to_string() }
        } else if !(0.0..=86_400.0).contains(&self.rejoin_seconds) {
            Detail::InvalidRejoinSeconds
        } else if !(Self::TRANSPORT_ENET..=Self::TRANSPORT_STEAM).contains(&self.transport) {
            Detail::InvalidTransport
        } else if self.uses_steam() && self.lan_only {
            Detail::SteamLanOnly
        } else if self.uses_steam()
            && self.friends_only
            && self.websocket_port != -1
            && self.password.is_empty()
        {
            Detail::UnguardedWebSocket
        } else if self.allow_stock_clients && !self.password.is_empty() {
            Detail::StockClientPassword
        } else {
            return Ok(());
        };
        Err(Failure::invalid(problem))
    }

    /// Also returns how the room can be reached.
    pub(super) fn open_room(&mut self, port: i32) -> Result<(Opened, Listing), Failure> {
        if cfg!(target_family = "wasm") {
            return Err(Failure(Error::ERR_UNAVAILABLE, Detail::NotInBrowser));
        }
        self.check_room()?;
        let port = port_number(if port == 0 { self.default_port } else { port })?;
        let ip = parse_bind_ip(&self.bind_address.to_string()).map_err(Failure::invalid)?;
        let options = options(self.password.to_string(), self.allow_stock_clients);
        let (capacity, mut lobby) = (self.max_players as usize, None);
        let enet = if self.uses_steam() {
            let socket = lobby.insert(self.create_lobby(&options)?).listen();
            Enet::room_server(socket, capacity, &options)
        } else if let Some(url) = self.room_relay()? {
            let relay = self.relay_options(url, ip, port);
            Enet::room_server_with_code(udp(ip, port)?, capacity, &options, relay)
        } else {
            Enet::room_server(udp(ip, port)?, capacity, &options)
        };
        let enet = enet.map_err(Failure::cannot_create)?;
        let port = if self.uses_steam() { 0 } else { port };
        let mut transports: Vec<Box<dyn Transport>> = vec![Box::new(enet)];
        let websocket_port =
            if self.websocket_port == -1 { None } else { Some(port_number(self.websocket_port)?) };
        if let Some(port) = websocket_port {
            transports.push(self.listen_for_websockets(ip, port, &options)?);
        }
        let (only_ip, has_password) =
            (ip.filter(|ip| !ip.is_unspecified()), !self.password.is_empty());
        let advert =
            Advert { ip: only_ip, port, websocket_port, has_password, ..Advert::default() };
        Ok((
            Opened {
                endpoint: Endpoint::room_server(transports, limits()),
                id: PeerId::SERVER,
                port,
                lobby,
                join_watch: None,
            },
            Listing::new(advert, ip),
        ))
    }

    pub(super) fn dial(
        &mut self,
        Destination { target, password }: &Destination,
    ) -> Result<Opened, Failure> {
        let id = PeerId(fastrand::i32(2..));
        let mut options = options(password.clone(), false);
        if let Target::Address(Address::SteamLobby(_)) = target {
            options.connect_timeout *= JOIN_PATIENCE;
        }
        let join_watch = Some(JoinWatch::new(options.connect_timeout));
        let mut lobby = None;
        let (transport, port): (Box<dyn Transport>, u16) = match target {
            Target::Code(code, url) if self.is_browser() => {
                let (tunnel, url) = self.tunnel(url)?;
                let relay = self.relay_options(url, None, 0);
                let enet = Enet::room_client_with_code(tunnel, code, id, &options, relay);
                (Box::new(enet.map_err(Failure::cannot_create)?), 0)
            }
            Target::Address(Address::Enet { host, port }) if self.is_browser() => {
                (self.dial_from_page((host, *port, "/", None), options)?, 0)
            }
            Target::Address(Address::WebSocket { host, port, path, tls }) if self.is_browser() => {
                (self.dial_from_page((host, *port, path, Some(*tls)), options)?, 0)
            }
            Target::Address(Address::SteamLobby(_)) if self.is_browser() => {
                return Err(Failure(Error::ERR_UNAVAILABLE, Detail::SteamInBrowser));
            }
            Target::Code(code, url) => {
                let socket = udp(None, 0)?;
                let local_port = socket.port();
                let relay = self.relay_options(url.clone(), None, local_port);
                let enet = Enet::room_client_with_code(socket, code, id, &options, relay);
                (Box::new(enet.map_err(Failure::cannot_create)?), local_port)
            }
            Target::Address(Address::Enet { host, port }) => {
                let socket = udp(None, 0)?;
                let local_port = socket.port();
                let enet = Enet::room_client(socket, Lookup::start(host, *port), id, &options);
                (Box::new(enet.map_err(Failure::cannot_create)?), local_port)
            }
            Target::Address(Address::WebSocket { host, port, path, tls }) => {
                (self.dial_websocket(host, *port, path, *tls, options)?, 0)
            }
            Target::Address(Address::SteamLobby(lobby_id)) => {
                let (socket, host) = lobby.insert(self.join_lobby(*lobby_id, &options)?).dial();
                let enet = Enet::room_client(socket, host, id, &options);
                (Box::new(enet.map_err(Failure::cannot_create)?), 0)
            }
        };
        let application = self.application(id)?;
        Ok(Opened {
            endpoint: Endpoint::room_client(transport, application),
            id,
            port,
            lobby,
            join_watch,
        })
    }

    fn application(&self, peer: PeerId) -> Result<Application<Credential>, Failure> {
        let (game_id, game_version) = (self.game_id.to_string(), self.game_version.to_string());
        if game_id.len().max(game_version.len()) > 256 {
            return Err(Failure::invalid(Detail::GameIdTooLong));
        }
        if self.player_key.is_empty() {
            return Err(Failure::invalid(Detail::EmptyPlayerKey));
        }
        Ok(Application {
            peer,
            game_id,
            game_version,
            name: tandem_core::session::text::name(&self.player_name.to_string()),
            key: player_key(&self.player_key.to_string()),
            resuming: self.core.is_rejoining(),
        })
    }
}
