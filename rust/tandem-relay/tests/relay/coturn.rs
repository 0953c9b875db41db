//! The shipped configuration under coturn, in a network that has no way out.

use std::process::Command;
use std::time::SystemTime;

use stun_types::attribute::ErrorCode;
use tandem_relay::{Config, Coturn};
use turn_types::message::REFRESH;

use crate::net::{Net, UNIX_START, address};
use crate::peer::CHANNEL;
use crate::process::{Program, RELAY, SECRET, SERVER, is_in_own_network, start_coturn, wait_until};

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
    let (_coturn, relay) = (start_coturn(&[]), start_relay());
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
    let (_coturn, relay) = (start_coturn(&["--stale-nonce=1"]), start_relay());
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

#[test]
#[ignore = "needs coturn and a network namespace; `ci/test relay` runs it"]
fn coturn_joins_both_families_on_a_machine_with_only_a_private_ipv4_address() {
    if !is_in_own_network(&[SERVER, "10.0.0.5", "2001:db8::1"]) {
        return;
    }
    // `SERVER` stands in for the cloud's router. coturn relays on the private address alone.
    let _coturn = start_coturn(&["--external-ip=203.0.113.1/10.0.0.5", "--relay-ip=10.0.0.5"]);
    let relay = start_relay();
    let (mut host, mut guest) = (relay.peer("127.0.0.1", 1), relay.peer("127.0.0.2", 2));
    assert_eq!((host.host(1), guest.find(1)), (Ok(()), Ok(())));
    guest.link = std::net::UdpSocket::bind("[2001:db8::1]:0").unwrap();
    guest.ticket.as_mut().unwrap().server = vec![address("[2001:db8::1]:3478")];

    let relayed = host.connect(&mut guest);
    assert_eq!(relayed.map(|address| address.ip().to_string()), [SERVER; 2]);
    assert!(host.reaches(&mut guest) && guest.reaches(&mut host));
    assert_eq!(host.permit(address("10.0.0.6:9")), Err(ErrorCode::FORBIDDEN));
}
