//! The program, on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use tandem_rendezvous::{DEFAULT_PORT, Refusal};

use crate::net::metric;
use crate::process::{Program, RELAY, is_in_own_network, wait_until};

fn start(bind: &str) -> Program {
    Program::start(Command::new(RELAY).args(["--bind", bind]))
}

fn get(address: SocketAddr, target: &str) -> String {
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    stream
        .write_all(format!("GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes())
        .unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

/// The exit code, and all that was printed.
fn run(arguments: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(RELAY).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn it_relays_and_reports_that_over_http() {
    let relay = start("127.0.0.1:0");
    let (mut host, mut guest) = (relay.peer("127.0.0.1", 1), relay.peer("127.0.0.1", 2));
    assert_eq!((host.host(1), guest.find(1)), (Ok(()), Ok(())));
    host.connect(&mut guest);
    assert!(host.reaches(&mut guest) && guest.reaches(&mut host));

    let _silent = TcpStream::connect(relay.http).unwrap();
    wait_until("it is healthy", || get(relay.http, "/health").starts_with("HTTP/1.1 200 OK\r\n"));
    assert!(get(relay.http, "/").starts_with("HTTP/1.1 404"));
    wait_until("the metrics show the game", || {
        let text = get(relay.http, "/metrics");
        ["rooms", "allocations", "relayed_bytes_total"].map(|name| metric(&text, name))
            == [1, 2, 8].map(Some)
    });
}

#[test]
fn the_manual_names_every_option_and_metric() {
    let manual = include_str!("../../../../docs/relay.md");
    let (help, metrics) =
        (run(&["--help"]).1, tandem_relay::Relay::new(Default::default(), [0; 32]).metrics());
    let options = help.split_whitespace().filter(|word| word.starts_with("--"));
    let metrics = metrics
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE tandem_relay_")?.split(' ').next());
    let names: Vec<_> = options.map(|option| option.trim_end_matches(',')).chain(metrics).collect();
    assert!(names.len() > 20);
    for name in names {
        assert!(manual.contains(&format!("`{name}")), "{name}");
    }
}

#[test]
fn it_checks_a_relay_and_names_a_port_that_is_taken() {
    let relay = start("127.0.0.1:0");
    let url = format!("udp://{}", relay.address);
    wait_until("the check passes", || run(&["--check", &url]).0 == Some(0));
    let (code, text) = run(&["--bind", &url]);
    assert!(code == Some(1) && text.contains("cannot listen on UDP port"), "{text}");

    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let (code, text) = run(&["--check", &silent.local_addr().unwrap().to_string()]);
    assert!(code == Some(1) && text.contains("nothing came back"), "{text}");
}

#[test]
#[ignore = "needs a network namespace; `ci/test relay` runs it"]
fn without_options_it_serves_both_families_from_each_address_and_restarts() {
    if !is_in_own_network(&["203.0.113.1", "2001:db8::1"]) {
        return;
    }
    let mut relay = Program::start(&mut Command::new(RELAY));
    assert_eq!(
        (relay.address.port(), relay.http),
        (DEFAULT_PORT, ([127, 0, 0, 1], DEFAULT_PORT).into())
    );
    let [mut host, mut guest] =
        [("127.0.0.1", "203.0.113.1", 1), ("::1", "2001:db8::1", 2)].map(|(own, asked, number)| {
            let mut peer = relay.peer(own, number);
            peer.relay.set_ip(asked.parse().unwrap());
            // Like a router, it now takes nothing from the relay's other addresses.
            peer.link.connect(peer.relay).unwrap();
            peer
        });
    for _ in 0..2 {
        assert_eq!(guest.find(1), Err(Refusal::NoSuchRoom));
        assert_eq!((host.host(1), guest.find(1)), (Ok(()), Ok(())));
        host.connect(&mut guest);
        assert!(host.reaches(&mut guest) && guest.reaches(&mut host));

        let id = relay.process.0.id().to_string();
        assert!(Command::new("kill").args(["-TERM", &id]).status().unwrap().success());
        assert!(relay.process.0.wait().unwrap().success());
        relay = Program::start(&mut Command::new(RELAY));
    }
}
