//! Programs that a test runs.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::peer::Peer;

pub const RELAY: &str = env!("CARGO_BIN_EXE_tandem-relay");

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
}

impl Program {
    pub fn start(command: &mut Command) -> Self {
        let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let mut address_after = |prefix: &str| {
            let line = lines.next().unwrap().unwrap();
            line.strip_prefix(prefix).unwrap().trim_end_matches("/metrics").parse().unwrap()
        };
        Self {
            address: address_after("relay_url=udp://"),
            http: address_after("metrics_url=http://"),
            process,
        }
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

/// Runs the calling test again in a network of its own, whose loopback also has these addresses.
/// True in that second run.
pub fn is_in_own_network(addresses: &[&str]) -> bool {
    if std::env::var_os("TANDEM_OWN_NETWORK").is_some() {
        return true;
    }
    let set_up: String =
        addresses.iter().map(|ip| format!("ip address add {ip} dev lo; ")).collect();
    let status = Command::new("unshare")
        .args(["--map-root-user", "--net", "sh", "-ec"])
        .arg(format!("PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; {set_up}exec \"$0\" \"$@\""))
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--quiet", "--exact", std::thread::current().name().unwrap()])
        .env("TANDEM_OWN_NETWORK", "1")
        .output()
        .unwrap();
    let output = String::from_utf8_lossy(&[status.stdout, status.stderr].concat()).into_owned();
    assert!(output.contains("ok. 1 passed"), "{output}");
    false
}
