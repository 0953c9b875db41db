//! Programs that a test or the benchmark runs.

use std::io::{BufRead, BufReader, Lines};
use std::net::{SocketAddr, UdpSocket};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use stun_types::message::MessageClass;
use tempfile::TempDir;
use turn_types::message::ALLOCATE;

use crate::peer::{Peer, stun};

pub const RELAY: &str = env!("CARGO_BIN_EXE_tandem-relay");
/// coturn relays to no loopback address, so it gets this one, in a network of its own.
pub const SERVER: &str = "203.0.113.1";
pub const SECRET: &str = "0123456789abcdef";

/// Ends with the test.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Program {
    pub process: Process,
    pub address: SocketAddr,
    pub http: SocketAddr,
    lines: Lines<BufReader<ChildStdout>>,
}

fn address_after(lines: &mut Lines<BufReader<ChildStdout>>, prefix: &str) -> SocketAddr {
    let line = lines.next().unwrap().unwrap();
    line.strip_prefix(prefix).unwrap().trim_end_matches("/metrics").parse().unwrap()
}

impl Program {
    pub fn start(command: &mut Command) -> Self {
        let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        Self {
            address: address_after(&mut lines, "relay_url=udp://"),
            http: address_after(&mut lines, "metrics_url=http://"),
            process,
            lines,
        }
    }

    /// In the next line that it has printed.
    pub fn address_after(&mut self, prefix: &str) -> SocketAddr {
        address_after(&mut self.lines, prefix)
    }

    pub fn peer(&self, ip: &str, number: u64) -> Peer<UdpSocket> {
        Peer::new(UdpSocket::bind((ip, 0)).unwrap(), self.address, number)
    }
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// coturn at [`SERVER`] with the shipped configuration, filled in as the manual says.
pub fn start_coturn(options: &[&str]) -> (Process, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let text = include_str!("../../deploy/turnserver.conf");
    let file = |name: &str| folder.path().join(name);
    let text = text.replace("@SECRET@", SECRET).replace("@ADDRESS@", SERVER);
    std::fs::write(file("turnserver.conf"), text).unwrap();
    let mut command = Command::new(std::env::var_os("TURNSERVER").expect("TURNSERVER is not set"));
    command.arg("-c").arg(file("turnserver.conf")).args(options);
    command.arg("--pidfile").arg(file("pid")).arg("--db").arg(file("db"));
    let process = Process(command.stdout(Stdio::null()).spawn().unwrap());
    let probe = UdpSocket::bind("127.0.0.1:0").unwrap();
    probe.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
    wait_until("coturn answers", || {
        probe.send_to(&stun(MessageClass::Request, ALLOCATE, &[]), (SERVER, 3478)).unwrap();
        probe.recv(&mut [0; 512]).is_ok()
    });
    (process, folder)
}

/// A command that runs this program again in a network with no way out, where the machine has
/// these addresses. `None` in that second run.
pub fn own_network(addresses: &[&str]) -> Option<Command> {
    if std::env::var_os("TANDEM_OWN_NETWORK").is_some() {
        return None;
    }
    let mut script = String::from("PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; ");
    // Programs that look for the machine's addresses pass over the loopback interface.
    script.push_str(
        "ip link add wan type veth peer name far; ip link set far up; ip link set wan up; ",
    );
    for ip in addresses {
        script += &format!(
            "ip address add {ip} dev wan {}; ",
            if ip.contains(':') { "nodad" } else { "" }
        );
    }
    script.push_str(r#"ulimit -n "$(ulimit -H -n)"; exec "$0" "$@""#);
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "sh", "-ec", &script]);
    command.arg(std::env::current_exe().unwrap()).env("TANDEM_OWN_NETWORK", "1");
    Some(command)
}

/// Runs the calling test again in such a network. True in that second run.
pub fn is_in_own_network(addresses: &[&str]) -> bool {
    let Some(mut command) = own_network(addresses) else { return true };
    command.args(["--ignored", "--quiet", "--exact", std::thread::current().name().unwrap()]);
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(text.contains("ok. 1 passed"), "{text}");
    false
}
