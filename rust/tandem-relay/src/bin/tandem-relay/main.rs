//! The program around [`tandem_relay::Relay`]: one UDP socket, and HTTP for health and metrics.

#![forbid(unsafe_code)]

mod check;
mod http;
mod options;
mod server;
mod socket;

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::process::ExitCode;

use options::{Command, Options};
use server::Server;
use socket::Socket;
use tandem_rendezvous::SCHEME;

fn main() -> ExitCode {
    let secret = std::env::var(options::SECRET_VARIABLE).ok();
    let outcome = match options::parse(std::env::args_os().skip(1), secret) {
        Ok(Command::Print(text)) => {
            print(&text);
            Ok(())
        }
        Ok(Command::Check(url)) => check::run(&url).map(|text| print(&text)),
        Ok(Command::Serve(options)) => serve(options),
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

fn serve(options: Options) -> Result<(), String> {
    let socket = Socket::bind(options.ip, options.port).map_err(|error| {
        let ip = options.ip.map_or(String::new(), |ip| format!(" of {ip}"));
        format!("cannot listen on UDP port {}{ip}: {error}. --bind chooses another.", options.port)
    })?;
    let port = socket.address.port();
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
    let ip = match options.ip {
        Some(ip) if !ip.is_unspecified() => ip,
        _ => own_address(socket.address.is_ipv6()),
    };
    let server = Server::new(socket, options.config).map_err(|error| error.to_string())?;
    let metrics_address = listener.as_ref().and_then(|listener| listener.local_addr().ok());
    if let Some(listener) = listener {
        http::spawn(listener, server.monitor()).map_err(|error| error.to_string())?;
    }
    print(&format!("relay_url={SCHEME}://{}", SocketAddr::new(ip, port)));
    if let Some(address) = metrics_address {
        print(&format!("metrics_url=http://{address}/metrics"));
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
