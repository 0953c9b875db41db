//! The methods that `TandemPeer` shares with `ENetMultiplayerPeer`.

use std::io;
use std::net::IpAddr;

use godot::global::Error;
use godot::prelude::*;
use tandem_core::PeerId;
use tandem_core::session::Detail;
use tandem_transport::{Endpoint, Enet, Host, Lookup, MissingFeature, PlainOptions, UdpSocket};

use super::TandemPeer;

/// The code to return, and the reason to log.
type Failure = (Error, Detail);

/// `Ok(None)` stands for every address.
pub fn parse_bind_ip(text: &str) -> Result<Option<IpAddr>, Detail> {
    match (text.trim(), Host::parse(text)) {
        ("*", _) => Ok(None),
        (_, Ok(Host::Ip(ip))) => Ok(Some(ip)),
        _ => Err(Detail::InvalidBindAddress { text: text.to_owned() }),
    }
}

pub fn describe_bind_error(error: &io::Error, port: u16) -> Failure {
    if let Some(missing) = MissingFeature::behind(error) {
        return (Error::ERR_UNAVAILABLE, missing.into());
    }
    let port = port.to_string();
    cannot_create(match error.kind() {
        io::ErrorKind::AddrInUse => Detail::PortInUse { port },
        io::ErrorKind::AddrNotAvailable => Detail::ForeignBindAddress,
        io::ErrorKind::PermissionDenied => Detail::PortForbidden { port },
        _ => Detail::PortFailed { port, error: error.to_string() },
    })
}

fn invalid(problem: Detail) -> Failure {
    (Error::ERR_INVALID_PARAMETER, problem)
}

fn cannot_create(problem: impl Into<Detail>) -> Failure {
    (Error::ERR_CANT_CREATE, problem.into())
}

fn options(channels: i32, in_bandwidth: i32, out_bandwidth: i32) -> Result<PlainOptions, Failure> {
    match (in_bandwidth.try_into(), out_bandwidth.try_into()) {
        (Ok(in_bandwidth), Ok(out_bandwidth)) => {
            Ok(PlainOptions { channels: channels.clamp(0, 255) as u8, in_bandwidth, out_bandwidth })
        }
        _ => Err(invalid(Detail::InvalidBandwidth)),
    }
}

#[godot_api(secondary)]
impl TandemPeer {
    /// Listens on UDP `port` (0: any free one), for stock ENet clients and Tandem's alike.
    ///
    /// The bandwidths are in bytes a second, and 0 means no limit. As with the stock peer, a
    /// client gets the channels that it asks for whatever `max_channels` is. Logs the cause and
    /// returns `ERR_ALREADY_IN_USE` if this peer is open, `ERR_INVALID_PARAMETER` for a number out
    /// of range, and `ERR_CANT_CREATE` if the port cannot be had.
    #[func]
    fn create_server(
        &mut self,
        port: i32,
        #[opt(default = 32)] max_clients: i32,
        #[opt(default = 0)] max_channels: i32,
        #[opt(default = 0)] in_bandwidth: i32,
        #[opt(default = 0)] out_bandwidth: i32,
    ) -> Error {
        self.create("create_server", |peer| {
            if !(1..=4095).contains(&max_clients) {
                return Err(invalid(Detail::InvalidMaxClients));
            }
            let options = options(max_channels, in_bandwidth, out_bandwidth)?;
            let socket = peer.bind_socket(peer.bind_ip, port)?;
            let port = socket.port();
            let enet =
                Enet::server(socket, max_clients as usize, options).map_err(cannot_create)?;
            peer.start(Endpoint::server(enet), PeerId::SERVER, port).map_err(cannot_create)
        })
    }

    /// Starts connecting to a stock ENet server or to one made with [method create_server].
    ///
    /// `address` is a name or an IP address of either family. A name is looked up in the
    /// background, so an unknown one ends in [signal MultiplayerAPI.connection_failed], as does a
    /// server that is silent for 30 seconds; [method get_close_reason] then says which. Fails like
    /// [method create_server], and with `ERR_CANT_CREATE` for a malformed address or port.
    #[func]
    fn create_client(
        &mut self,
        address: GString,
        port: i32,
        #[opt(default = 0)] channel_count: i32,
        #[opt(default = 0)] in_bandwidth: i32,
        #[opt(default = 0)] out_bandwidth: i32,
        #[opt(default = 0)] local_port: i32,
    ) -> Error {
        self.create("create_client", |peer| {
            let options = options(channel_count, in_bandwidth, out_bandwidth)?;
            let bind_ip = if local_port == 0 { None } else { peer.bind_ip };
            let socket = peer.bind_socket(bind_ip, local_port)?;
            let host = Host::parse(&address.to_string()).map_err(cannot_create)?;
            let port = u16::try_from(port).ok().filter(|&port| port != 0);
            let server =
                Lookup::start(&host, port.ok_or_else(|| cannot_create(Detail::InvalidPort))?);
            let (id, local_port) = (PeerId(peer.base().generate_unique_id() as i32), socket.port());
            let enet = Enet::client(socket, server, id, options).map_err(cannot_create)?;
            peer.start(Endpoint::client(enet), id, local_port).map_err(cannot_create)
        })
    }

    /// The local address for the next [method create_server], or [method create_client] with a
    /// `local_port`. The default, `"*"`, is every address of both families.
    #[func]
    fn set_bind_ip(&mut self, ip: GString) {
        match parse_bind_ip(&ip.to_string()) {
            Ok(ip) => self.bind_ip = ip,
            Err(problem) => self.log_error(&problem.to_string()),
        }
    }
}

impl TandemPeer {
    fn create(
        &mut self,
        method: &str,
        open: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Error {
        let result = match self.active {
            Some(_) => Err((Error::ERR_ALREADY_IN_USE, Detail::PeerActive)),
            None => open(self),
        };
        let Err((error, problem)) = result else {
            return Error::OK;
        };
        self.log_error(&format!("TandemPeer.{method}(): {problem}"));
        error
    }

    fn bind_socket(&self, ip: Option<IpAddr>, port: i32) -> Result<UdpSocket, Failure> {
        let port = u16::try_from(port).map_err(|_| invalid(Detail::InvalidLocalPort))?;
        UdpSocket::bind(ip, port).map_err(|error| describe_bind_error(&error, port))
    }
}
