//! `--check`: asks a relay as a game would, so it also tries the firewall between.

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::time::Duration;

use tandem_rendezvous::{Answer, Ask, Reply, Request, Unreadable, VERSION};

use crate::socket::any_port_towards;

const TRIES: usize = 4;
const PATIENCE: Duration = Duration::from_millis(500);

/// Succeeds if the relay answers at one of its addresses, and says how each did.
pub fn run(addresses: &[SocketAddr]) -> Result<String, String> {
    let (mut lines, mut has_answered) = (Vec::new(), false);
    for &address in addresses {
        let outcome = ask(address);
        has_answered |= outcome.is_ok();
        lines.push(match outcome {
            Ok(seen) => format!("The relay at {address} answers, and sees this machine as {seen}."),
            Err(error) => format!("No relay for this version answers at {address}: {error}."),
        });
    }
    if has_answered { Ok(lines.join("\n")) } else { Err(lines.join("\n")) }
}

fn ask(address: SocketAddr) -> io::Result<IpAddr> {
    let socket = UdpSocket::bind(any_port_towards(address))?;
    socket.connect(address)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    let request =
        Request { token: 0, cookie: [0; 16], game: [0; 16], ask: Ask::List { after: None } };
    let mut buffer = [0; 1500];
    for _ in 0..TRIES {
        socket.send(&request.encode())?;
        let length = match socket.recv(&mut buffer) {
            Err(error)
                if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) =>
            {
                continue;
            }
            length => length?,
        };
        match Reply::decode(&buffer[..length]) {
            Ok(Reply { answer: Answer::Cookie { seen, .. }, .. }) => return Ok(seen.ip()),
            Err(Unreadable::Version { version, .. }) => {
                return Err(io::Error::other(format!(
                    "it speaks protocol {version}, not {VERSION}"
                )));
            }
            _ => {}
        }
    }
    Err(io::Error::other("nothing came back; is its UDP port open?"))
}
