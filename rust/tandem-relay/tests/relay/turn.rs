//! STUN, and the relay's own TURN.

use std::time::Duration;

use stun_types::TransportType::Udp;
use stun_types::attribute::{ErrorCode, XorMappedAddress};
use stun_types::message::{BINDING, Message, MessageClass};
use tandem_relay::{Config, Coturn};
use tandem_rendezvous::pad_stun;
use turn_client_proto::api::{Transmit, TurnClientApi, TurnConfig, TurnRecvRet};
use turn_client_proto::udp::TurnClientUdp;
use turn_types::attribute::{Data, EvenPort, Lifetime, RequestedTransport};
use turn_types::message::{ALLOCATE, REFRESH, SEND};
use turn_types::{Instant, TurnCredentials};

use crate::net::{Net, Port, UNIX_START, address};
use crate::peer::{self, CHANNEL, Link, Peer};

/// A client that others wrote, and that refreshes by itself.
struct Standard(Peer<Port>, TurnClientUdp);

impl Standard {
    fn new(peer: Peer<Port>) -> Self {
        let ticket = peer.ticket.as_ref().unwrap();
        let config = TurnConfig::new(TurnCredentials::new(&ticket.username, &ticket.password));
        let client = TurnClientUdp::allocate(peer.link.address, peer.relay, config);
        Self(peer, client)
    }

    /// Exchanges all that is due, and gives what peers sent.
    fn run(&mut self, now: Instant) -> Vec<Vec<u8>> {
        let (Self(peer, client), mut heard) = (self, Vec::new());
        loop {
            client.poll(now);
            if let Some(transmit) = client.poll_transmit(now) {
                let mut bytes = transmit.data.to_vec();
                pad_stun(&mut bytes);
                peer.link.send(peer.relay, &bytes);
            } else if let Some(bytes) = peer.link.receive() {
                let transmit = Transmit::new(bytes, Udp, peer.relay, peer.link.address);
                if let TurnRecvRet::PeerData(data) = client.recv(transmit, now) {
                    heard.push(data.data().to_vec());
                }
            } else {
                return heard;
            }
        }
    }

    fn relayed(&self) -> std::net::SocketAddr {
        self.1.relayed_addresses().next().unwrap().1
    }

    fn tell(&mut self, other: &mut Self, now: Instant) -> Vec<Vec<u8>> {
        let transmit = self.1.send_to(Udp, other.relayed(), b"hello", now);
        let transmit = transmit.unwrap_or_else(|error| panic!("{error} at {now:?}")).unwrap();
        self.0.link.send(self.0.relay, &transmit.build().data);
        other.run(now)
    }
}

#[test]
fn a_standard_client_talks_for_hours_by_channel_and_by_indication() {
    let (net, mut now) = (Net::new(), Instant::ZERO);
    let [mut host, mut guest] = <[_; 2]>::from(net.pair(1)).map(Standard::new);
    // It leaves a pause between two requests.
    let run = |clients: [&mut Standard; 2], now: &mut Instant| {
        for client in clients {
            (0..4).for_each(|second| drop(client.run(*now + Duration::from_secs(second))));
        }
        net.wait(5);
        *now += Duration::from_secs(5);
    };
    run([&mut host, &mut guest], &mut now);
    host.1.create_permission(Udp, guest.relayed().ip(), now).unwrap();
    host.1.bind_channel(Udp, guest.relayed(), now).unwrap();
    guest.1.create_permission(Udp, host.relayed().ip(), now).unwrap();
    for seconds in (0..2 * 3600).step_by(5) {
        run([&mut host, &mut guest], &mut now);
        assert_eq!(host.tell(&mut guest, now), [b"hello"], "after {seconds} s");
        assert_eq!(guest.tell(&mut host, now), [b"hello"], "after {seconds} s");
    }
    assert!(net.metric("turn_errors_total{code=\"438\"}") > 0);
}

#[test]
fn binding_tells_the_address() {
    let net = Net::new();
    for mut peer in [net.peer(), net.peer_at("2001:db8::1")] {
        peer.link.send(peer.relay, &peer.signed(BINDING, &[]));
        let bytes = peer.link.receive().unwrap();
        let response = Message::from_bytes(&bytes).unwrap();
        let seen = response.attribute::<XorMappedAddress>().unwrap();
        assert_eq!(seen.addr(response.transaction_id()), peer.link.address);
    }
}

#[test]
fn nothing_is_relayed_to_an_address_outside() {
    let net = Net::new();
    let (mut host, guest) = net.pair(1);
    host.allocate().unwrap();
    let outside = ["127.0.0.1:53", "10.0.0.1:9", "203.0.113.1:9", "224.0.0.1:9", "[::1]:9"];
    for target in outside.map(address).into_iter().chain([guest.link.address, host.relay]) {
        let forbidden = Err(ErrorCode::FORBIDDEN);
        assert_eq!((host.permit(target), host.bind(CHANNEL, target)), (forbidden, forbidden));
        let attributes = [&peer::peer_address(target) as _, &Data::new(b"out") as _];
        host.link.send(host.relay, &peer::stun(MessageClass::Indication, SEND, &attributes));
    }
    host.bind(CHANNEL, address("255.255.255.255:9")).unwrap();
    host.say(b"out");
    assert_eq!(net.drain(), []);
}

#[test]
fn nothing_is_relayed_to_another_room_or_to_a_later_one_with_the_same_id() {
    let net = Net::new();
    let ((mut host, mut early), (mut other, _)) = (net.pair(1), net.pair(2));
    host.connect(&mut other);
    assert!(!host.reaches(&mut other) && !other.reaches(&mut host));

    net.wait(30);
    let (mut later, _) = net.pair(1);
    later.connect(&mut early);
    assert!(!later.reaches(&mut early) && !early.reaches(&mut later));
}

#[test]
fn a_member_gets_nothing_from_one_that_it_has_not_permitted() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(1);
    guest.allocate().unwrap();
    guest.bind(CHANNEL, host.allocate().unwrap()).unwrap();
    guest.say(b"unasked");
    net.peer().say(b"from a stranger");
    assert_eq!(net.drain(), []);
}

#[test]
fn a_ticket_cannot_be_forged_or_used_after_ten_minutes() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(1);
    let mut forger = net.peer();
    forger.ticket = guest.ticket.clone();
    forger.ticket.as_mut().unwrap().username = host.ticket.clone().unwrap().username;
    assert_eq!(forger.allocate(), Err(ErrorCode::UNAUTHORIZED));

    net.wait(599);
    host.allocate().unwrap();
    net.wait(1);
    assert_eq!(guest.allocate(), Err(ErrorCode::UNAUTHORIZED));
    assert!(host.call(REFRESH, &[]).is_ok());
}

#[test]
fn a_recorded_allocate_does_nothing_from_elsewhere_or_when_repeated() {
    let net = Net::new();
    let ((mut host, mut guest), mut other) = (net.pair(1), net.peer());
    host.connect(&mut guest);
    let recorded = host.signed(ALLOCATE, &[&RequestedTransport::new(RequestedTransport::UDP)]);
    other.link.send(other.relay, &recorded);
    host.link.send(host.relay, &recorded);
    assert_eq!(net.drain().len(), 2);
    assert!(guest.reaches(&mut host) && host.reaches(&mut guest));
}

#[test]
fn a_peer_that_moves_has_the_same_relayed_address() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(1);
    let relayed = host.connect(&mut guest);

    guest.link.address = address("[::1]:9");
    assert!(!guest.reaches(&mut host));
    assert_eq!(guest.call(REFRESH, &[]), Err(ErrorCode::ALLOCATION_MISMATCH));
    assert_eq!(guest.allocate(), Ok(relayed[1]));
    guest.bind(CHANNEL, relayed[0]).unwrap();

    assert!(guest.reaches(&mut host) && host.reaches(&mut guest));
    assert_eq!(net.metric("allocations"), 2);
}

#[test]
fn after_a_restart_new_tickets_give_the_same_relayed_addresses() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(1);
    let relayed = host.connect(&mut guest);

    net.restart();
    assert_eq!(host.allocate(), Err(ErrorCode::UNAUTHORIZED));
    host.host(1).unwrap();
    guest.find(1).unwrap();

    assert_eq!(host.connect(&mut guest), relayed);
    assert!(guest.reaches(&mut host));
}

#[test]
fn permissions_and_allocations_end_unless_they_are_refreshed() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(1);
    let relayed = host.connect(&mut guest);
    net.wait(300);
    host.permit(relayed[1]).unwrap();
    assert!(guest.reaches(&mut host) && !host.reaches(&mut guest));

    host.call(REFRESH, &[]).unwrap();
    net.wait(300);
    assert_eq!(guest.permit(relayed[0]), Err(ErrorCode::ALLOCATION_MISMATCH));
    host.call(REFRESH, &[&Lifetime::new(0)]).unwrap();
    net.wait(1);
    assert_eq!((net.metric("allocations"), net.metric("addresses")), (0, 0));
}

#[test]
fn a_wrong_request_gets_its_standard_error() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(1);
    let [udp, tcp] =
        [RequestedTransport::UDP, RequestedTransport::TCP].map(RequestedTransport::new);
    assert_eq!(host.call(ALLOCATE, &[]), Err(400));
    assert_eq!(host.call(ALLOCATE, &[&tcp]), Err(442));
    assert_eq!(host.call(ALLOCATE, &[&udp, &EvenPort::new(true)]), Err(420));
    let relayed = host.connect(&mut guest);
    for (channel, peer) in [(0x3fff, relayed[0]), (CHANNEL, relayed[0]), (CHANNEL + 1, relayed[1])]
    {
        assert_eq!(host.bind(channel, peer), Err(400));
    }
    host.ticket = guest.ticket;
    assert_eq!(host.call(REFRESH, &[]), Err(441));
}

#[test]
fn with_coturn_a_room_has_one_server_and_the_relay_carries_nothing() {
    let servers = ["127.0.0.1:1", "127.0.0.1:2"].map(|text| vec![address(text)]).to_vec();
    let coturn = Some(Coturn { servers: servers.clone(), secret: "secret".into() });
    let net = Net::with(Config { coturn, ..Config::default() });
    let mut used = Vec::new();
    for room in 0..16 {
        let (mut host, guest) = net.pair(room);
        assert_eq!(host.turn_server(), guest.turn_server());
        let username = host.ticket.clone().unwrap().username;
        assert!(username.starts_with(&format!("{}:", UNIX_START + 600)), "{username}");
        assert_eq!(host.allocate(), Err(ErrorCode::UNAUTHORIZED));
        used.push(vec![host.turn_server()]);
    }
    assert!(servers.iter().all(|server| used.contains(server)));
}
