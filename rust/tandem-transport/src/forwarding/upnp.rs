//! The router, through `igd-next`. That follows no URL which leads away from the device that answered.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use igd_next::{
    AddPortError, GatewayIpVersion, GetExternalIpError, PortMappingProtocol, RemovePortError,
    RequestError, SearchOptions,
};

use super::lease::{Port, Refusal, Router};

/// A search may be lost, so there is a second. A device may wait three seconds before it answers.
pub const SEARCH_TIMES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// What the router's own list of forwarded ports shows.
const DESCRIPTION: &str = "Tandem";
/// Set aside for examples, so only a default route leads there. Nothing is sent to it.
const FAR_AWAY: (Ipv4Addr, u16) = (Ipv4Addr::new(192, 0, 2, 1), 9);

pub struct Gateway {
    device: igd_next::Gateway,
    /// Where it is to forward to.
    local_ip: IpAddr,
}

impl Gateway {
    /// Asks the network of `ip`, or else the one by which the room's answers would leave. Left to
    /// itself, a system with virtual adapters may well ask another.
    pub fn find(ip: Option<Ipv4Addr>, patience: Duration) -> Option<Self> {
        let local_ip = ip.map(IpAddr::V4).or_else(default_ip)?;
        let mut options = SearchOptions::default();
        options.bind_addr = SocketAddr::new(local_ip, 0);
        options.timeout = Some(patience);
        options.gateway_ip_version = GatewayIpVersion::V4;
        Some(Self { device: igd_next::search_gateway(options).ok()?, local_ip })
    }
}

fn default_ip() -> Option<IpAddr> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).ok()?;
    socket.connect(FAR_AWAY).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

fn protocol(port: Port) -> PortMappingProtocol {
    match port {
        Port::Udp(_) => PortMappingProtocol::UDP,
        Port::Tcp(_) => PortMappingProtocol::TCP,
    }
}

fn refusal(error: RequestError) -> Refusal {
    match error {
        RequestError::ErrorCode(code, text) => Refusal::Other(format!("error {code}, {text}")),
        RequestError::InvalidResponse(_) => Refusal::Other("its answer makes no sense".into()),
        RequestError::UnsupportedAction(action) => Refusal::Other(format!("it has no {action}")),
        _ => Refusal::Silence,
    }
}

impl Router for Gateway {
    fn public_ip(&self) -> Result<IpAddr, Refusal> {
        self.device.get_external_ip().map_err(|error| match error {
            GetExternalIpError::ActionNotAuthorized => Refusal::Forbidden,
            GetExternalIpError::RequestError(error) => refusal(error),
        })
    }

    fn forward(&self, outside: Port, inside: u16, seconds: u32) -> Result<(), Refusal> {
        let to = SocketAddr::new(self.local_ip, inside);
        let added =
            self.device.add_port(protocol(outside), outside.number(), to, seconds, DESCRIPTION);
        added.map_err(|error| match error {
            AddPortError::PortInUse => Refusal::Taken,
            AddPortError::OnlyPermanentLeasesSupported => Refusal::OnlyForever,
            AddPortError::ActionNotAuthorized => Refusal::Forbidden,
            AddPortError::RequestError(error) => refusal(error),
            other => Refusal::Other(other.to_string().trim_end_matches('.').to_owned()),
        })
    }

    fn remove(&self, outside: Port) -> Result<(), Refusal> {
        self.device.remove_port(protocol(outside), outside.number()).or_else(|error| match error {
            RemovePortError::NoSuchPortMapping => Ok(()),
            RemovePortError::ActionNotAuthorized => Err(Refusal::Forbidden),
            RemovePortError::RequestError(error) => Err(refusal(error)),
        })
    }
}
