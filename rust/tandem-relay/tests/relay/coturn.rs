//! The shipped configuration under coturn, in a network that has no way out.

use std::net::UdpSocket;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use stun_types::attribute::ErrorCode;
use tandem_relay::{Config, Coturn};
use turn_types::message::{ALLOCATE, REFRESH};

use crate::net::{Net, UNIX_START, address};
use crate::peer::CHANNEL;
use crate::process::{Process, Program, RELAY, is_in_own_network, wait_until};

const SERVER: &str = "203.0.113.1";
const SECRET: &str = "0123456789abcdef";

/// Fills in the two places that the manual says to.
fn start_coturn(folder: &std::path::Path, options: &[&str]) -> Process {
    let text = include_str!("../../deploy/turnserver.conf");
    let file = folder.join("turnserver.conf");
    std::fs::write(&file, text.replace("@SECRET@", SECRET).replace("@ADDRESS@", SERVER)).unwrap();
    let mut command = Command::new(std::env::var_os("TURNSERVER").expect("TURNSERVER is not set"));
    command.arg("-c").arg(file).args(["-L", SERVER, "-E", SERVER]).args(options);
    command.arg("--pidfile").arg(folder.join("pid")).arg("--db").arg(folder.join("db"));
    let process = Process(command.stdout(Stdio::null()).spawn().unwrap());
    let probe = UdpSocket::bind("127.0.0.1:0").unwrap();
    probe.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
    wait_until("coturn answers", || {
        probe.send_to(&Net::new().peer().signed(ALLOCATE, &[]), (SERVER, 3478)).unwrap();
        probe.recv(&mut [0; 512]).is_ok()
    });
    process
}

fn start_relay() -> Program {
    let arguments = ["--bind", "127.0.0.1:0", "--turn", SERVER, "--guesses-per-minute", "99"];
    Program::start(Command::new(RELAY).args(arguments).env("TANDEM_TURN_SECRET", SECRET))
}

#[test]
#[ignore = "needs coturn and a network namespace; `ci/test relay` runs it"]
fn coturn_relays_between_players_and_nowhere_else_within_its_quota() {
    if !is_in_own_network(&[SERVER]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (_coturn, relay) = (start_coturn(folder.path(), &[]), start_relay());
    let (mut host, mut guest) = (relay.peer("127.0.0.1", 1), relay.peer("127.0.0.2", 2));
    assert_eq!((host.host(1), guest.find(1)), (Ok(()), Ok(())));
    let relayed = host.connect(&mut guest);
    assert_eq!(relayed.map(|address| address.ip().to_string()), [SERVER; 2]);
    assert!(host.reaches(&mut guest) && guest.reaches(&mut host));

    let denied =
        "0.0.0.1 10.0.0.1 100.64.0.1 127.0.0.1 169.254.0.9 172.16.0.1 192.168.0.1 203.0.113.2";
    for ip in denied.split(' ') {
        let (peer, forbidden) = (address(&format!("{ip}:9")), Err(ErrorCode::FORBIDDEN));
        assert_eq!(
            (host.permit(peer), host.bind(CHANNEL + 1, peer)),
            (forbidden, forbidden),
            "{ip}"
        );
    }
    for ip in ["::1", "::ffff:10.0.0.1", "fe80::1", "fd00::1"] {
        assert!(host.permit(address(&format!("[{ip}]:9"))).is_err(), "{ip}");
    }

    let mut crowd: Vec<_> = (10..75).map(|number| relay.peer("127.0.0.3", number)).collect();
    let errors = crowd.iter_mut().map(|peer| {
        peer.find(1).unwrap();
        peer.allocate().err()
    });
    let expected = [vec![None; 64], vec![Some(ErrorCode::ALLOCATION_QUOTA_REACHED)]].concat();
    assert_eq!(errors.collect::<Vec<_>>(), expected);

    drop(relay);
    assert!(host.reaches(&mut guest), "the game needs the relay");
}

#[test]
#[ignore = "needs coturn and a network namespace; `ci/test relay` runs it"]
fn coturn_refuses_an_old_ticket_but_keeps_the_game_that_it_opened() {
    if !is_in_own_network(&[SERVER]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (_coturn, relay) = (start_coturn(folder.path(), &["--stale-nonce=1"]), start_relay());
    let unix_time = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let peer_with = |secret: &str, expiry: u64| {
        let servers = vec![vec![address(&format!("{SERVER}:3478"))]];
        let coturn = Some(Coturn { servers, secret: secret.into() });
        let net = Net::with(Config { coturn, ..Config::default() });
        net.wait(expiry - 600 - UNIX_START);
        let mut peer = relay.peer("127.0.0.1", 1);
        peer.ticket = net.pair(1).0.ticket;
        peer
    };
    assert_eq!(peer_with("another", unix_time() + 600).allocate(), Err(ErrorCode::UNAUTHORIZED));

    let mut opened = None;
    wait_until("a ticket is used in its last seconds", || {
        let expiry = unix_time() + 1;
        let mut peer = peer_with(SECRET, expiry);
        opened = peer.allocate().ok().map(|relayed| (peer, relayed, expiry));
        opened.is_some()
    });
    let (mut player, relayed, expiry) = opened.unwrap();
    wait_until("it has expired", || unix_time() > expiry + 1);

    assert_eq!(peer_with(SECRET, expiry).allocate(), Err(ErrorCode::UNAUTHORIZED));
    assert_eq!((player.call(REFRESH, &[]).err(), player.bind(CHANNEL, relayed)), (None, Ok(())));
}
