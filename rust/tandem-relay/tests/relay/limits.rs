//! What one address, and a stranger, can make the relay do.

use stun_types::attribute::ErrorCode;
use stun_types::message::{BINDING, MessageClass};
use tandem_relay::Config;
use tandem_rendezvous::{Answer, Ask, Member, Refusal, RoomId};
use turn_types::attribute::RequestedTransport;
use turn_types::message::ALLOCATE;

use crate::net::{Net, address};
use crate::peer::{self, CHANNEL, Link};

#[test]
fn the_relays_answers_to_a_stranger_are_no_larger_than_the_request() {
    let net = Net::new();
    net.peer().advertise(1, &[1; 384]).unwrap();
    for ip in ["127.0.0.2", "2001:db8::1"] {
        let mut stranger = net.peer_at(ip);
        let transport = RequestedTransport::new(RequestedTransport::UDP);
        let padded = [
            stranger.request(Ask::List { after: None }),
            stranger.request(Ask::Find { room: RoomId(1), key: [0; 16] }),
            stranger.signed(BINDING, &[]),
            stranger.signed(ALLOCATE, &[&transport]),
        ];
        for request in padded {
            stranger.link.send(stranger.relay, &request);
            assert!(stranger.link.receive().unwrap().len() <= request.len());
        }
        for method in [BINDING, ALLOCATE] {
            stranger
                .link
                .send(stranger.relay, &peer::stun(MessageClass::Request, method, &[&transport]));
        }
        assert_eq!(net.drain(), []);
    }
    assert_eq!(net.metric("dropped_datagrams_total{reason=\"unpadded\"}"), 4);
    assert_eq!(net.metric("addresses"), 1);
}

#[test]
fn the_relay_bounds_rooms_for_an_address_and_in_all() {
    let net = Net::with(Config { rooms: 33, ..Config::default() });
    let mut hosts: Vec<_> = (0..33).map(|_| net.peer_at("127.0.0.2")).collect();
    let opened: Vec<_> = hosts.iter_mut().zip(0..).map(|(host, room)| host.host(room)).collect();
    assert_eq!(opened, [vec![Ok(()); 32], vec![Err(Refusal::TooManyRooms)]].concat());

    let mut mover = net.peer();
    assert_eq!((mover.host(100), net.peer().host(101)), (Ok(()), Err(Refusal::Full)));
    mover.link.address = address("127.0.0.2:999");
    assert_eq!(mover.host(100), Err(Refusal::TooManyRooms));

    let key = hosts[0].key;
    hosts[0].ask(Ask::Close { room: RoomId(0), key });
    assert_eq!(hosts[32].host(32), Ok(()));
}

#[test]
fn the_relay_counts_an_ipv6_network_as_one_address() {
    let net = Net::with(Config { rooms_per_address: 1, ..Config::default() });
    for (room, (ip, outcome)) in (0..).zip([
        ("2001:db8:0:100::1", Ok(())),
        ("2001:db8:0:1ff:ffff::2", Err(Refusal::TooManyRooms)),
        ("2001:db8:0:200::1", Ok(())),
        ("127.0.0.2", Ok(())),
        ("127.0.0.3", Ok(())),
    ]) {
        assert_eq!(net.peer_at(ip).host(room), outcome, "{ip}");
    }
    let mapped = tandem_relay::Path::from(address("[::ffff:127.0.0.2]:9"));
    assert_eq!(mapped.remote, address("127.0.0.2:9"));
}

#[test]
fn an_address_without_guesses_learns_nothing_from_the_relay() {
    let net = Net::new();
    net.peer().host(1000).unwrap();
    let (mut player, mut guesser) = (net.peer_at("127.0.0.2"), net.peer_at("127.0.0.2"));
    player.find(1000).unwrap();
    for room in 0..59 {
        assert_eq!(guesser.find(room), Err(Refusal::NoSuchRoom));
    }
    for room in [58, 59, 1000] {
        assert_eq!(guesser.find(room), Err(Refusal::TooManyGuesses));
        assert_eq!(guesser.host(room), Err(Refusal::TooManyGuesses));
    }
    assert_eq!((player.find(1000), net.peer().find(1000)), (Ok(()), Ok(())));

    net.wait(2);
    assert_eq!((guesser.find(1000), guesser.find(60)), (Ok(()), Err(Refusal::TooManyGuesses)));
}

#[test]
fn the_relay_bounds_the_requests_of_an_address() {
    let net = Net::new();
    let mut peer = net.peer();
    let mut answered = || (0..500).filter_map(|_| peer.ask(Ask::List { after: None })).count();
    assert_eq!(answered(), 400);
    net.wait(1);
    assert_eq!(answered(), 200);
}

#[test]
fn the_relay_keeps_a_bounded_number_of_addresses() {
    let net = Net::new();
    let mut peer = net.peer();
    let mut is_refused = |number: u32| {
        peer.link.address.set_ip(std::net::Ipv4Addr::from_bits(0x7f10_0000 + number).into());
        let refused =
            peer.ask(Ask::Close { room: RoomId(0), key: [0; 16] }) != Some(Answer::Closed);
        net.drain();
        refused
    };
    assert_eq!((0..100_001).find(|&number| is_refused(number)), Some(100_000));
    net.wait(1);
    assert!(!is_refused(100_000));
}

#[test]
fn a_room_at_the_relay_forgets_the_guest_that_was_longest_silent() {
    let net = Net::new();
    let (mut host, room) = (net.peer(), RoomId(1));
    host.host(1).unwrap();
    let mut members: Vec<Member> = Vec::new();
    for _ in 0..257 {
        let mut guest = net.peer();
        guest.ask(Ask::ToHost { room, key: guest.key, signal: Vec::new() });
        let Some(Answer::FromGuest { guest, .. }) = host.hear() else { panic!() };
        members.push(guest.member);
        net.wait(u64::from(members.len() == 1));
    }
    for (&guest, delivered) in members.iter().zip([0, 1]) {
        host.ask(Ask::ToGuest { room, key: host.key, guest, signal: Vec::new() });
        assert_eq!(net.drain().len(), delivered);
    }
}

#[test]
fn the_relay_bounds_allocations_for_an_address_and_in_all() {
    let net = Net::with(Config { allocations: 65, guesses_per_minute: 60, ..Config::default() });
    let (mut host, mut guest) = net.pair(1);
    let allocate = |_| {
        let mut guest = net.peer_at("127.0.0.2");
        guest.find(1).unwrap();
        guest.allocate().err()
    };
    let errors: Vec<_> = (0..65).map(allocate).collect();
    assert_eq!(errors, [vec![None; 64], vec![Some(ErrorCode::ALLOCATION_QUOTA_REACHED)]].concat());
    assert!(host.allocate().is_ok());
    assert_eq!(guest.allocate(), Err(ErrorCode::INSUFFICIENT_CAPACITY));
}

#[test]
fn the_relay_bounds_the_peers_of_an_allocation() {
    let net = Net::new();
    let (mut host, _) = net.pair(1);
    host.allocate().unwrap();
    let peer = |number: u16| ([240, 0, (number >> 8) as u8, number as u8], 9).into();
    for number in 0..256 {
        host.bind(CHANNEL + number, peer(number)).unwrap();
    }
    let full = Err(ErrorCode::INSUFFICIENT_CAPACITY);
    assert_eq!((host.bind(CHANNEL + 256, peer(256)), host.permit(peer(256))), (full, full));
    assert_eq!(host.bind(CHANNEL, peer(0)), Ok(()));
}

#[test]
fn the_relay_bounds_the_bandwidth_of_an_address() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(1);
    host.connect(&mut guest);
    for _ in 0..2 {
        (0..3000).for_each(|_| guest.say(&[0; 1000]));
        assert_eq!(net.drain().len(), (2 << 20) / 1048);
        assert!(host.reaches(&mut guest));
        net.wait(1);
    }
    for (payload, delivered) in [(1496, 1), (1497, 0)] {
        guest.say(&vec![0; payload]);
        assert_eq!(net.drain().len(), delivered);
    }
}
