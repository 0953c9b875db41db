//! A client on its socket.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Application, Detail, DisconnectReason, RejectReason};
use tandem_transport::websocket::{Dial, Trust, WebSocket};
use tandem_transport::{
    Address, Driver, Endpoint, Enet, Lookup, Qos, Transport, UdpSocket, player_key,
};

use super::{DEFAULT_PORT, GAME_ID, room_options, version};
use crate::client::{Client, Event};
use crate::limits;
use crate::schema::Schema;

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    Address(#[from] Detail),
    #[error("A server repository cannot be reached through Steam.")]
    Unsupported,
    #[error("The trusted certificates cannot be used: {0}")]
    Trust(String),
    #[error("The socket could not be opened: {0}.")]
    Socket(#[from] io::Error),
}

/// Why a connection ended or never began. The numbers are public API; the first five are a session's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Quit = 1,
    Timeout,
    Kicked,
    ProtocolViolation,
    ServerShutdown,
    SchemaMismatch,
    Unreachable,
    Refused,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub reason: Reason,
    /// A sentence fit to show a player.
    pub detail: String,
}

/// An endpoint that is calling the server at `address`. For `wss://`, `trusted` says whom to
/// trust.
pub fn dial(
    schema: &Schema,
    address: &str,
    trusted: impl FnOnce() -> Result<Trust, String>,
) -> Result<Endpoint, ConnectError> {
    let peer = PeerId(fastrand::i32(2..));
    let transport: Box<dyn Transport> = match Address::parse(address, DEFAULT_PORT)? {
        Address::Enet { host, port } => Box::new(
            Enet::room_client(
                UdpSocket::bind(None, 0)?,
                Lookup::start(&host, port),
                peer,
                &room_options(),
            )?
            .holding_acks(),
        ),
        Address::WebSocket { host, port, path, tls } => {
            let trust = tls.then(trusted).transpose().map_err(ConnectError::Trust)?;
            Box::new(WebSocket::client(
                Dial::new(host, port, &path, trust, room_options()),
                limits::CONNECTION_TIMEOUT,
            ))
        }
        Address::SteamLobby(_) => return Err(ConnectError::Unsupported),
    };
    let (game_id, game_version) = (GAME_ID.to_owned(), version(schema));
    Ok(Endpoint::room_client(
        transport,
        Application {
            peer,
            game_id,
            game_version,
            name: String::new(),
            key: player_key(""),
            resuming: false,
        },
    ))
}

pub struct Connection {
    pub client: Client,
    driver: Driver,
    admitted: bool,
    ending: Option<Ending>,
}

impl Connection {
    pub fn open(
        schema: Arc<Schema>,
        address: &str,
        trusted: impl FnOnce() -> Result<Trust, String>,
    ) -> Result<Self, ConnectError> {
        let driver = Driver::new(dial(&schema, address, trusted)?, limits::STALL)?;
        Ok(Self { client: Client::new(schema), driver, admitted: false, ending: None })
    }

    pub fn poll(&mut self, now: Duration) {
        use tandem_transport::Event::{
            Applied, Connected, Disconnected, Failed, Packet, Resumed, Suspended,
        };
        let mut events = VecDeque::new();
        self.driver.poll(&mut events);
        for event in events {
            match event {
                Connected(_) => self.admitted = true,
                Packet(packet) => self.client.handle_packet(now, packet.data),
                Disconnected(_, farewell) => {
                    let (reason, detail) = match farewell.reason {
                        DisconnectReason::Quit | DisconnectReason::ServerShutdown => {
                            (Reason::ServerShutdown, "The server has shut down.".into())
                        }
                        DisconnectReason::Timeout => (Reason::Timeout, farewell.detail.to_string()),
                        DisconnectReason::Kicked => (Reason::Kicked, farewell.detail.to_string()),
                        DisconnectReason::ProtocolViolation => {
                            (Reason::ProtocolViolation, farewell.detail.to_string())
                        }
                    };
                    self.ending = Some(Ending { reason, detail });
                }
                Failed(rejection) => {
                    let reason = match rejection.reason {
                        RejectReason::VersionMismatch => Reason::SchemaMismatch,
                        RejectReason::Unreachable => Reason::Unreachable,
                        _ => Reason::Refused,
                    };
                    self.ending = Some(Ending { reason, detail: rejection.detail.to_string() });
                }
                Applied(_) | Suspended(_) | Resumed(_) => {}
            }
        }
    }

    /// The ending comes after all else that arrived. The connection is then of no more use.
    pub fn next_event(&mut self) -> Result<Option<Event>, Ending> {
        match self.client.next_event() {
            Ok(None) => self.ending.clone().map_or(Ok(None), Err),
            Ok(event) => Ok(event),
            Err(_) => Err(Ending {
                reason: Reason::ProtocolViolation,
                detail: "The server sent a malformed message.".into(),
            }),
        }
    }

    pub fn flush(&mut self, now: Duration) {
        self.driver.with(|endpoint, time| {
            if self.admitted {
                // It fails only when the connection has ended, which the next poll reports.
                self.client
                    .flush(now, |packet| _ = endpoint.send(PeerId::SERVER, Qos::RELIABLE, packet));
            }
            endpoint.flush(time);
        });
    }
}
