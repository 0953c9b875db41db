//! Addresses as players type them, and as sockets report them.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use tandem_core::session::{Detail, spelling};

/// Where a datagram or a connection comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Remote {
    /// An IPv4 address is never in its IPv6-mapped form.
    Ip(SocketAddr),
    /// Someone who came by a code: the address at which the relay first saw it, and the relay's
    /// name for it. Its datagrams may take any way.
    Introduced { address: SocketAddr, member: u64 },
    /// A Steam account, and the number that tells a client's connections apart.
    Steam(u64, u16),
}

impl fmt::Display for Remote {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ip(address) => address.fmt(out),
            Self::Introduced { address, .. } => write!(out, "{address} (by a code)"),
            Self::Steam(account, _) => write!(out, "Steam account {account}"),
        }
    }
}

impl Remote {
    pub(crate) fn from_socket(address: SocketAddr) -> Self {
        match address.ip().to_canonical() {
            ip @ IpAddr::V4(_) => Self::Ip(SocketAddr::new(ip, address.port())),
            IpAddr::V6(_) => Self::Ip(address),
        }
    }

    pub fn socket(self) -> Option<SocketAddr> {
        match self {
            Self::Ip(address) => Some(address),
            Self::Introduced { address, .. } => (address.port() != 0).then_some(address),
            Self::Steam(..) => None,
        }
    }

    /// What limits and bans count as one party: an IPv4 address, an IPv6 /64, or an account.
    pub fn party(self) -> u128 {
        match self {
            Self::Ip(SocketAddr::V4(address)) => address.ip().to_ipv6_mapped().to_bits(),
            Self::Ip(SocketAddr::V6(address)) => address.ip().to_bits() >> 64 << 64,
            Self::Introduced { address, .. } => Self::Ip(address).party(),
            Self::Steam(account, _) => u128::MAX << 64 | u128::from(account),
        }
    }

    /// Whether an answer from here can be that of the server at `asked`. A server with several
    /// addresses may answer from another, but a stranger far away must not take its place.
    pub(crate) fn may_answer_for(self, asked: Self) -> bool {
        let port = |remote: Self| remote.socket().map(|address| address.port());
        port(self) == port(asked) && (self.party() == asked.party() || self.is_local())
    }

    /// Whether it is a loopback, private or link-local address.
    pub fn is_local(self) -> bool {
        match self {
            Self::Ip(SocketAddr::V4(address)) => {
                let ip = address.ip();
                ip.is_loopback() || ip.is_private() || ip.is_link_local()
            }
            Self::Ip(SocketAddr::V6(address)) => {
                let ip = address.ip();
                ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local()
            }
            // It would be the relay's word, and about the relay's network.
            Self::Introduced { .. } => false,
            Self::Steam(..) => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    Ip(IpAddr),
    /// A link-local IPv6 address, and the name or number of the interface that leads to it.
    Zoned(Ipv6Addr, String),
    Name(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Enet { host: Host, port: u16 },
    WebSocket { host: Host, port: u16, path: String, tls: bool },
    SteamLobby(u64),
}

#[cfg(not(target_os = "emscripten"))]
fn spell_name(name: &str) -> Option<String> {
    idna::domain_to_ascii(name).ok()
}

/// A browser has the tables for other alphabets, and applies them to a URL itself.
#[cfg(target_os = "emscripten")]
fn spell_name(name: &str) -> Option<String> {
    Some(name.to_ascii_lowercase())
}

impl Host {
    /// Takes a name, an IPv4 address, or an IPv6 address with or without brackets and zone.
    pub fn parse(text: &str) -> Result<Self, Detail> {
        let text = &spelling::address(text);
        if text.is_empty() {
            return Err(Detail::EmptyAddress);
        }
        let is_label = |label: &str| {
            let is_foreign = |byte: u8| cfg!(target_os = "emscripten") && !byte.is_ascii();
            let allowed = |byte: u8| {
                byte.is_ascii_alphanumeric() || b"-_".contains(&byte) || is_foreign(byte)
            };
            (1..=63).contains(&label.len()) && label.bytes().all(allowed)
        };
        if text.contains(':') {
            let bare =
                text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
            let (ip, zone) =
                bare.split_once('%').map_or((bare, None), |(ip, zone)| (ip, Some(zone)));
            return match (ip.parse::<Ipv6Addr>(), zone) {
                (Ok(ip), None) => Ok(Self::Ip(ip.to_canonical())),
                (Ok(ip), Some(zone)) if zone.split('.').all(is_label) => {
                    Ok(Self::Zoned(ip, zone.to_owned()))
                }
                _ => Err(Detail::InvalidHost),
            };
        }
        if let Ok(ip) = text.parse() {
            return Ok(Self::Ip(ip));
        }
        let text = spell_name(text).ok_or(Detail::InvalidHost)?;
        let name = text.strip_suffix('.').unwrap_or(&text);
        // A name never ends in a number, so that is a mistyped IPv4 address.
        let last = name.rsplit('.').next().unwrap_or(name);
        let numeric = last.bytes().all(|byte| byte.is_ascii_digit());
        if numeric || name.len() > 253 || !name.split('.').all(is_label) {
            return Err(Detail::InvalidHost);
        }
        Ok(Self::Name(text))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(IpAddr::V6(ip)) => write!(formatter, "[{ip}]"),
            Self::Ip(ip) => ip.fmt(formatter),
            Self::Zoned(ip, zone) => write!(formatter, "[{ip}%{zone}]"),
            Self::Name(name) => name.fmt(formatter),
        }
    }
}

impl Address {
    /// `default_port` is for ENet; a WebSocket address has the web's defaults, 80 and 443.
    pub fn parse(text: &str, default_port: u16) -> Result<Self, Detail> {
        let text = &spelling::address(text);
        if let Some((scheme, lobby)) = text.split_once(':')
            && scheme.eq_ignore_ascii_case("steam")
        {
            return lobby.trim().parse().map(Self::SteamLobby).map_err(|_| Detail::InvalidLobby);
        }
        let Some((scheme, rest)) = text.split_once("://") else {
            let (host, port) = host_and_port(text, default_port)?;
            return Ok(Self::Enet { host, port });
        };
        let (tls, default_port) = match scheme.to_ascii_lowercase().as_str() {
            "ws" => (false, 80),
            "wss" => (true, 443),
            _ => return Err(Detail::InvalidScheme),
        };
        let (authority, path) = rest.find('/').map_or((rest, "/"), |at| rest.split_at(at));
        if !path.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Detail::InvalidPath);
        }
        let (host, port) = host_and_port(authority, default_port)?;
        Ok(Self::WebSocket { host, port, path: path.to_owned(), tls })
    }
}

pub(crate) fn host_and_port(text: &str, default_port: u16) -> Result<(Host, u16), Detail> {
    let (host, port) = match text.rsplit_once(':') {
        // Any other colon belongs to an IPv6 address.
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
            (host, port.trim().parse().map_err(|_| Detail::InvalidPort)?)
        }
        _ => (text, default_port),
    };
    let host = Host::parse(host)?;
    if port == 0 {
        return Err(Detail::InvalidPort);
    }
    Ok((host, port))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> Result<String, Detail> {
        Ok(match Address::parse(text, 7777)? {
            Address::Enet { host, port } => format!("{host} {port}"),
            Address::WebSocket { host, port, path, tls } => format!("{host} {port} {path} {tls}"),
            Address::SteamLobby(lobby) => format!("lobby {lobby}"),
        })
    }

    #[test]
    fn every_documented_form_parses() {
        for (text, expected) in [
            ("  LocalHost\t", "localhost 7777"),
            ("127.0.0.1:80", "127.0.0.1 80"),
            ("::1", "[::1] 7777"),
            ("[::1]", "[::1] 7777"),
            (" [::1]:9 ", "[::1] 9"),
            ("fe80::1%eth0", "[fe80::1%eth0] 7777"),
            ("[fe80::1%3]:9", "[fe80::1%3] 9"),
            ("::ffff:127.0.0.1", "127.0.0.1 7777"),
            ("ws://localhost", "localhost 80 / false"),
            ("WSS://[::1]:8/a?b", "[::1] 8 /a?b true"),
            ("steam:42", "lobby 42"),
        ] {
            assert_eq!(shown(text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn an_address_is_read_as_it_looks() {
        for (text, expected) in [
            ("１２７。０．０｡１：８０\u{3000}", "127.0.0.1 80"),
            ("\u{feff}\u{202a} 127.0.0.1:8\u{200b}0\u{202c}\u{a0}\r\n", "127.0.0.1 80"),
            ("\u{2066}［：：１］：9\u{2069}", "[::1] 9"),
            ("my\u{2011}ho\u{ad}me\u{2013}pc", "my-home-pc 7777"),
            ("Bu\u{308}cher.test", "xn--bcher-kva.test 7777"),
            ("ｗｓｓ：／／localhost/a\u{200e}", "localhost 443 /a true"),
            ("Steam： 42\u{2060}", "lobby 42"),
        ] {
            assert_eq!(shown(text).as_deref(), Ok(expected), "{text}");
        }
        assert_eq!(shown("\u{200b}"), Err(Detail::EmptyAddress));
    }

    #[test]
    fn each_mistake_has_its_own_error() {
        for (text, expected) in [
            (" ", Detail::EmptyAddress),
            (":80", Detail::EmptyAddress),
            ("two words", Detail::InvalidHost),
            ("127.0.0.256", Detail::InvalidHost),
            ("fe80::1%", Detail::InvalidHost),
            ("[::1", Detail::InvalidHost),
            ("localhost:0", Detail::InvalidPort),
            ("localhost:65536", Detail::InvalidPort),
            ("localhost:", Detail::InvalidPort),
            ("http://localhost", Detail::InvalidScheme),
            ("steam:x", Detail::InvalidLobby),
            ("ws://localhost/a\r\nb", Detail::InvalidPath),
        ] {
            assert_eq!(shown(text), Err(expected), "{text}");
        }
    }

    #[test]
    fn a_party_is_an_address_or_an_ipv6_network() {
        let remote = |text: &str| Remote::from_socket(text.parse().unwrap());
        assert_eq!(remote("10.0.0.1:1").party(), remote("[::ffff:10.0.0.1]:2").party());
        assert_ne!(remote("10.0.0.1:1").party(), remote("10.0.0.2:1").party());
        assert_eq!(remote("[fd00::1]:1").party(), remote("[fd00::2]:1").party());
        assert!(remote("192.168.1.4:1").is_local() && remote("[fe80::1]:1").is_local());
        assert!(!remote("192.0.2.1:1").is_local() && !remote("[2001:db8::1]:1").is_local());
    }
}
