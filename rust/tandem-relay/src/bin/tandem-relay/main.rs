//! The program around [`tandem_relay::Relay`]: one UDP socket, a TCP port for browsers, and HTTP
//! for health and metrics.

#![forbid(unsafe_code)]

mod check;
mod http;
mod options;
mod server;
mod socket;
mod web;

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::process::ExitCode;

use options::{Command, Options};
use server::Server;
use socket::Socket;
use tandem_rendezvous::{SCHEME, web_port};
use web::{Certificate, Web};

fn main() -> ExitCode {
    let secret = std::env::var(options::SECRET_VARIABLE).ok();
    let outcome = match options::parse(std::env::args_os().skip(1), secret) {
        Ok(Command::Print(text)) => {
            print(&text);
            Ok(())
        }
        Ok(Command::Check(url)) => check::run(&url).map(|text| print(&text)),
        Ok(Command::Serve(options)) => serve(*options),
        Err(error) => {
            eprintln!("error: {error}\n`tandem-relay --help` lists the options.");
            return ExitCode::from(2);
        }
    };
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Unlike `println!`, this survives a reader that has gone.
fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

fn warn(text: &str) {
    let _ = writeln!(std::io::stderr(), "warning: {text}.");
}

/// `None` if the relay is to take no browsers, or cannot on a port that nobody chose.
fn listen_for_browsers(options: &Options, udp_port: u16) -> Result<Option<Web>, String> {
    if options.config.browsers == 0 {
        return Ok(None);
    }
    let certificate = options.certificate.clone().map(Certificate::load).transpose()?;
    let (ip, port) = options.web.unwrap_or((options.ip, web_port(udp_port)));
    let complain =
        |error| format!("cannot take browsers on TCP port {port}: {error}. --web chooses another");
    let mut web = match Web::bind(ip, port).map_err(complain) {
        Ok(web) => web,
        Err(error) if options.web.is_some() || certificate.is_some() => return Err(error),
        Err(error) => {
            warn(&error);
            return Ok(None);
        }
    };
    (web.certificate, web.proxies) = (certificate, options.proxies.clone());
    Ok(Some(web))
}

fn serve(options: Options) -> Result<(), String> {
    let socket = Socket::bind(options.ip, options.port).map_err(|error| {
        let ip = options.ip.map_or(String::new(), |ip| format!(" of {ip}"));
        format!("cannot listen on UDP port {}{ip}: {error}. --bind chooses another.", options.port)
    })?;
    let port = socket.address.port();
    let web = listen_for_browsers(&options, port)?;
    let listener = match options.metrics {
        Some(address) => Some(
            TcpListener::bind(address)
                .map_err(|error| format!("cannot serve metrics on {address}: {error}"))?,
        ),
        // Nobody chose this port, so its being taken must not stop the relay.
        None => [port, 0]
            .into_iter()
            .find_map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()),
    };
    let public = |address: SocketAddr| match address.ip() {
        ip if ip.is_unspecified() => SocketAddr::new(own_address(ip.is_ipv6()), address.port()),
        _ => address,
    };
    let relay_url = format!("{SCHEME}://{}", public(socket.address));
    let web_url = web.as_ref().map(|web| {
        format!(
            "{}://{}",
            if web.certificate.is_some() { "wss" } else { "ws" },
            public(web.address)
        )
    });
    let server = Server::new(socket, web, options.config).map_err(|error| error.to_string())?;
    let metrics_address = listener.as_ref().and_then(|listener| listener.local_addr().ok());
    if let Some(listener) = listener {
        http::spawn(listener, server.monitor()).map_err(|error| error.to_string())?;
    }
    print(&format!("relay_url={relay_url}"));
    if let Some(address) = metrics_address {
        print(&format!("metrics_url=http://{address}/metrics"));
    }
    if let Some(url) = web_url {
        print(&format!("web_url={url}"));
    }
    server.run().map_err(|error| error.to_string())
}

/// The machine's address that the most players can reach.
fn own_address(takes_ipv6: bool) -> IpAddr {
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let usable = interfaces.iter().filter(|interface| {
        interface.is_oper_up() && !interface.is_loopback() && !interface.is_link_local()
    });
    let ips = usable.map(|interface| interface.ip()).filter(|ip| ip.is_ipv4() || takes_ipv6);
    let best = ips.min_by_key(|ip| match ip {
        IpAddr::V4(ip) => (0, ip.is_private()),
        IpAddr::V6(ip) => (1, ip.is_unique_local()),
    });
    best.unwrap_or(Ipv4Addr::LOCALHOST.into())
}
