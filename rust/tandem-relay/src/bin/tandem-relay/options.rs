//! The command line.

use std::ffi::OsString;
use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use lexopt::prelude::*;
use tandem_relay::{Config, Coturn};
use tandem_rendezvous::{DEFAULT_PORT, VERSION, url_authority, web_port};

/// Not an option, since every user of a machine can read a command line.
pub const SECRET_VARIABLE: &str = "TANDEM_TURN_SECRET";
const SHORTEST_SECRET: usize = 16;
const TURN_PORT: u16 = 3478;

#[derive(Debug, PartialEq)]
pub enum Command {
    Print(String),
    Check(Vec<SocketAddr>),
    Serve(Box<Options>),
}

#[derive(Debug, PartialEq)]
pub struct Options {
    /// `None` for every address of both families.
    pub ip: Option<IpAddr>,
    pub port: u16,
    pub metrics: Option<SocketAddr>,
    /// Where browsers connect, if not at the usual place.
    pub web: Option<(Option<IpAddr>, u16)>,
    /// The files of the chain and of its key.
    pub certificate: Option<[PathBuf; 2]>,
    pub proxies: Vec<IpAddr>,
    pub config: Config,
}

fn help() -> String {
    let config = Config::default();
    format!(
        "\
Join codes, the list of rooms, STUN and TURN for games that use Tandem.

Usage: tandem-relay [OPTION...]

  --bind ADDRESS               IP, IP:PORT or :PORT to listen on, by UDP (every address, port {DEFAULT_PORT})
  --metrics ADDRESS            Where HTTP serves /health and /metrics (127.0.0.1, the same port)
  --web ADDRESS                Where browsers connect, by TCP (the same address, the next port)
  --certificate FILE           A chain in PEM, with which they can use wss://
  --key FILE                   Its private key, unless that is in the same file
  --proxy IP                   A proxy in front of that port, whose X-Forwarded-For counts; once for each
  --turn ADDRESS               A coturn server that carries the traffic; once for each (port {TURN_PORT}).
                               {SECRET_VARIABLE} must hold its static-auth-secret
  --rooms N                    Rooms in all ({})
  --rooms-per-address N        ({})
  --allocations N              Relayed players and hosts in all ({})
  --allocations-per-address N  ({})
  --browsers N                 WebSockets in all; 0 leaves the port closed ({})
  --browsers-per-address N     ({})
  --guesses-per-minute N       Rooms that one address may open, enter or miss ({})
  --bytes-per-second N         What one address may have relayed ({})
  --ipv6-prefix BITS           How much of an IPv6 address counts as one address ({})
  --check URL                  Only asks whether a relay answers there, and fails if not
  --help, --version",
        config.rooms,
        config.rooms_per_address,
        config.allocations,
        config.allocations_per_address,
        config.browsers,
        config.browsers_per_address,
        config.guesses_per_minute,
        config.bytes_per_second,
        config.ipv6_prefix,
    )
}

pub fn parse(
    arguments: impl IntoIterator<Item = OsString>,
    secret: Option<String>,
) -> Result<Command, lexopt::Error> {
    let mut parser = lexopt::Parser::from_args(arguments);
    let (mut config, mut servers) = (Config::default(), Vec::new());
    let (mut bind, mut metrics) = ((None, DEFAULT_PORT), None);
    let (mut web, mut chain, mut key, mut proxies) = (None, None, None, Vec::new());
    while let Some(argument) = parser.next()? {
        let name = match argument {
            Short('h') | Long("help") => return Ok(Command::Print(help())),
            Short('V') | Long("version") => {
                let version = env!("CARGO_PKG_VERSION");
                return Ok(Command::Print(format!("tandem-relay {version}, protocol {VERSION}")));
            }
            Long(name) => format!("--{name}"),
            _ => return Err(argument.unexpected()),
        };
        let mut value = || parser.value()?.string();
        let outcome = match name.as_str() {
            "--bind" => listening(&value()?, DEFAULT_PORT).map(|address| bind = address),
            "--metrics" => listening(&value()?, DEFAULT_PORT).map(|(ip, port)| {
                metrics = Some(SocketAddr::new(ip.unwrap_or(Ipv4Addr::UNSPECIFIED.into()), port));
            }),
            "--web" => {
                listening(&value()?, web_port(DEFAULT_PORT)).map(|address| web = Some(address))
            }
            "--certificate" => file(&value()?).map(|file| chain = Some(file)),
            "--key" => file(&value()?).map(|file| key = Some(file)),
            "--proxy" => resolve(&value()?, 0).map(|found| {
                proxies.extend(found.iter().map(|address| address.ip().to_canonical()));
            }),
            "--browsers" => number(&value()?, 0..=1_000_000, &mut config.browsers),
            "--browsers-per-address" => {
                number(&value()?, 1..=1_000_000, &mut config.browsers_per_address)
            }
            "--turn" => turn_server(&value()?).map(|server| servers.push(server)),
            "--check" => match resolve(&value()?, DEFAULT_PORT) {
                Ok(addresses) => return Ok(Command::Check(addresses)),
                Err(error) => Err(error),
            },
            "--rooms" => number(&value()?, 1..=10_000_000, &mut config.rooms),
            "--rooms-per-address" => {
                number(&value()?, 1..=10_000_000, &mut config.rooms_per_address)
            }
            "--allocations" => number(&value()?, 0..=10_000_000, &mut config.allocations),
            "--allocations-per-address" => {
                number(&value()?, 0..=10_000_000, &mut config.allocations_per_address)
            }
            "--guesses-per-minute" => {
                number(&value()?, 1..=1_000_000, &mut config.guesses_per_minute)
            }
            "--bytes-per-second" => {
                number(&value()?, 2000..=u32::MAX, &mut config.bytes_per_second)
            }
            "--ipv6-prefix" => number(&value()?, 16..=128, &mut config.ipv6_prefix),
            _ => return Err(lexopt::Error::UnexpectedOption(name)),
        };
        outcome.map_err(|error| format!("{name}: {error}"))?;
    }
    if !servers.is_empty() {
        let secret = secret.unwrap_or_default().trim().to_owned();
        if secret.len() < SHORTEST_SECRET {
            let what =
                format!("coturn's static-auth-secret, of at least {SHORTEST_SECRET} characters");
            return Err(format!("--turn needs {SECRET_VARIABLE} to hold {what}").into());
        }
        config.coturn = Some(Coturn { servers, secret });
    }
    let certificate = match (chain, key) {
        (None, Some(_)) => return Err("--key needs --certificate".into()),
        (chain, key) => chain.map(|chain| [chain.clone(), key.unwrap_or(chain)]),
    };
    let (ip, port) = bind;
    Ok(Command::Serve(Box::new(Options { ip, port, metrics, web, certificate, proxies, config })))
}

fn file(text: &str) -> Result<PathBuf, String> {
    if text.is_empty() { Err("the name of the file is empty".into()) } else { Ok(text.into()) }
}

fn number<T: FromStr + PartialOrd + Display>(
    text: &str,
    range: RangeInclusive<T>,
    into: &mut T,
) -> Result<(), String> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    *into = number.ok_or_else(|| {
        format!("\"{text}\" is not a whole number from {} to {}", range.start(), range.end())
    })?;
    Ok(())
}

/// A bare port, with or without its colon, stands for every address.
fn listening(text: &str, default_port: u16) -> Result<(Option<IpAddr>, u16), String> {
    let text = text.trim();
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((None, port));
    }
    let address = resolve(text, default_port)?[0];
    Ok((Some(address.ip()), address.port()))
}

fn turn_server(text: &str) -> Result<Vec<SocketAddr>, String> {
    let server = resolve(text.trim().trim_start_matches("turn:"), TURN_PORT)?;
    if server.iter().any(|address| address.ip().is_unspecified() || address.port() == 0) {
        return Err(format!("players cannot send to \"{text}\"; give the server's public address"));
    }
    Ok(server)
}

/// The first address of each family, IPv4 first; at least one.
fn resolve(text: &str, default_port: u16) -> Result<Vec<SocketAddr>, String> {
    let wrong = |cause: &dyn Display| format!("\"{text}\" is no usable address: {cause}");
    let authority = url_authority(text).ok_or_else(|| wrong(&"it has a path, or is not udp://"))?;
    let host =
        authority.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(authority);
    let is_digit = |byte: u8| byte.is_ascii_digit() || byte == b'.';
    let found = if host.parse::<IpAddr>().is_ok() {
        (host, default_port).to_socket_addrs()
    } else if host.split(':').next().is_some_and(|name| name.bytes().all(is_digit)) {
        // The system would read 1.2.3 as 1.2.0.3.
        let address = host.parse::<SocketAddr>().map_err(|error| wrong(&error))?;
        Ok(vec![address].into_iter())
    } else if host.contains(':') {
        host.to_socket_addrs()
    } else {
        (host, default_port).to_socket_addrs()
    };
    let mut addresses: Vec<_> = found.map_err(|error| wrong(&error))?.collect();
    addresses.sort_by_key(SocketAddr::is_ipv6);
    addresses.dedup_by_key(|address| address.is_ipv6());
    if addresses.is_empty() { Err(wrong(&"the name has none")) } else { Ok(addresses) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str, secret: &str) -> Result<Options, String> {
        match parse(line.split_whitespace().map(OsString::from), Some(secret.into())) {
            Ok(Command::Serve(options)) => Ok(*options),
            Ok(other) => panic!("{other:?}"),
            Err(error) => Err(error.to_string()),
        }
    }

    #[test]
    fn each_spelling_of_an_address_is_taken() {
        for (text, ip, port) in [
            ("127.0.0.1", "127.0.0.1", DEFAULT_PORT),
            ("127.0.0.1:0", "127.0.0.1", 0),
            ("udp://127.0.0.1:9/", "127.0.0.1", 9),
            ("localhost:9", "127.0.0.1", 9),
            ("localhost", "127.0.0.1", DEFAULT_PORT),
            ("::1", "::1", DEFAULT_PORT),
            ("[::1]", "::1", DEFAULT_PORT),
            ("[::1]:9", "::1", 9),
            (":9", "", 9),
            ("9", "", 9),
        ] {
            for line in [format!("--bind {text}"), format!("--bind={text}")] {
                let options = parsed(&line, "").unwrap();
                assert_eq!((options.ip, options.port), (ip.parse().ok(), port), "{line}");
            }
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (line, complaint) in [
            ("--bind", "missing argument for option '--bind'"),
            ("--bind 127.0.1", "--bind: \"127.0.1\" is no usable address"),
            ("--bind 127.0.0.1:70000", "is no usable address"),
            ("--bind :70000", "is no usable address"),
            ("--bind http://localhost", "is not udp://"),
            ("--rooms 0", "--rooms: \"0\" is not a whole number from 1 to"),
            ("--ipv6-prefix 129", "from 16 to 128"),
            ("--room 1", "invalid option '--room'"),
            ("127.0.0.1", "unexpected argument"),
            ("--key a.pem", "--key needs --certificate"),
            ("--turn 127.0.0.1", "--turn needs TANDEM_TURN_SECRET"),
            ("--turn 0.0.0.0", "give the server's public address"),
        ] {
            let error = parsed(line, "too short").unwrap_err();
            assert!(error.contains(complaint), "{line}: {error}");
        }
    }

    #[test]
    fn every_option_reaches_the_configuration() {
        let line = "--rooms 1 --rooms-per-address 2 --allocations 3 --allocations-per-address 4 \
            --guesses-per-minute 5 --bytes-per-second 6000 --ipv6-prefix 48 \
            --browsers 7 --browsers-per-address 8 \
            --turn turn:127.0.0.1 --turn [::1]:9";
        let servers = ["127.0.0.1:3478", "[::1]:9"].map(|text| vec![text.parse().unwrap()]).into();
        let expected = Config {
            rooms: 1,
            rooms_per_address: 2,
            allocations: 3,
            allocations_per_address: 4,
            browsers: 7,
            browsers_per_address: 8,
            guesses_per_minute: 5,
            bytes_per_second: 6000,
            ipv6_prefix: 48,
            coturn: Some(Coturn { servers, secret: "0123456789abcdef".into() }),
        };
        assert_eq!(parsed(line, "0123456789abcdef\r\n").unwrap().config, expected);
    }
}
