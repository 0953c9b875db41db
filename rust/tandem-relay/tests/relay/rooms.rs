//! Opening, finding and listing rooms, and signals.

use tandem_rendezvous::{
    Answer, Ask, Guest, MAX_PAYLOAD_BYTES, Member, REGISTER_INTERVAL, ROOM_LIFETIME, Refusal,
    Reply, RoomId,
};

use crate::net::{Net, Port, address};
use crate::peer::{Link, Peer};

const ROOM: RoomId = RoomId(7);

fn to_host(guest: &mut Peer<Port>, host: &mut Peer<Port>, signal: &[u8]) -> Guest {
    assert_eq!(guest.ask(Ask::ToHost { room: ROOM, key: guest.key, signal: signal.into() }), None);
    match host.hear() {
        Some(Answer::FromGuest { guest, signal: heard }) if heard == signal => guest,
        other => panic!("{other:?}"),
    }
}

fn to_guest(host: &mut Peer<Port>, guest: Member, signal: &[u8]) -> Option<Answer> {
    host.ask(Ask::ToGuest { room: ROOM, key: host.key, guest, signal: signal.into() })
}

/// The ids, and how many pages they took.
fn list(peer: &mut Peer<Port>) -> (Vec<u32>, usize) {
    let (mut ids, mut pages) = (Vec::new(), 0);
    loop {
        let after = ids.last().copied().map(RoomId);
        let Some(Answer::Rooms { rooms, more }) = peer.ask(Ask::List { after }) else { panic!() };
        ids.extend(rooms.iter().map(|listing| listing.room.0));
        pages += 1;
        if !more {
            return (ids, pages);
        }
    }
}

#[test]
fn the_largest_signals_pass_both_ways_with_the_guests_real_address() {
    let net = Net::new();
    let ip = "2001:db8:ffff:ffff:ffff:ffff:ffff:ffff";
    let (mut host, mut guest) = (net.peer_at(ip), net.peer_at(ip));
    host.host(ROOM.0).unwrap();
    let signal = vec![9; MAX_PAYLOAD_BYTES];

    let sender = to_host(&mut guest, &mut host, &signal);
    assert_eq!(sender.seen, guest.link.address);
    assert_eq!(to_guest(&mut host, sender.member, &signal), None);
    assert_eq!(guest.hear(), Some(Answer::FromHost { signal }));
}

#[test]
fn a_room_is_found_only_in_its_own_game() {
    let net = Net::new();
    let (_, mut guest) = net.pair(7);
    assert_eq!(guest.find(8), Err(Refusal::NoSuchRoom));
    guest.game = [2; 16];
    assert_eq!(guest.find(7), Err(Refusal::NoSuchRoom));
    assert_eq!(guest.host(7), Ok(()));
}

#[test]
fn only_its_host_can_take_close_or_speak_for_a_room() {
    let net = Net::new();
    let ((mut host, mut guest), mut other) = (net.pair(ROOM.0), net.peer());
    let member = to_host(&mut guest, &mut host, b"").member;

    assert_eq!(other.advertise(ROOM.0, b"mine"), Err(Refusal::Taken));
    assert_eq!(other.ask(Ask::Close { room: ROOM, key: other.key }), Some(Answer::Closed));
    assert_eq!(to_guest(&mut other, member, b""), Some(Answer::Refused(Refusal::NoSuchRoom)));
    assert_eq!((guest.hear(), list(&mut guest).0), (None, vec![]));
    to_host(&mut guest, &mut host, b"still there");

    assert_eq!(host.ask(Ask::Close { room: ROOM, key: host.key }), Some(Answer::Closed));
    assert_eq!(guest.find(ROOM.0), Err(Refusal::NoSuchRoom));
}

#[test]
fn a_room_lives_while_its_host_registers() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(7);
    for _ in 0..200 {
        net.wait(REGISTER_INTERVAL.as_secs());
        host.advertise(7, b"").unwrap();
    }
    net.wait(ROOM_LIFETIME.as_secs() - 1);
    assert_eq!(guest.find(7), Ok(()));
    net.wait(1);
    assert_eq!((guest.find(7), list(&mut guest).0), (Err(Refusal::NoSuchRoom), vec![]));
    net.wait(10);
    let metrics = ["rooms_opened_total", "rooms", "addresses"].map(|name| net.metric(name));
    assert_eq!(metrics, [1, 0, 0]);
}

#[test]
fn peers_that_change_their_address_keep_their_room_and_their_name() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(ROOM.0);
    let member = to_host(&mut guest, &mut host, b"before").member;

    host.link.address = address("127.9.9.1:1");
    guest.link.address = address("[::1]:2");
    host.host(ROOM.0).unwrap();

    assert_eq!(
        to_host(&mut guest, &mut host, b"after"),
        Guest { member, seen: guest.link.address }
    );
    to_guest(&mut host, member, b"back");
    assert_eq!(guest.hear(), Some(Answer::FromHost { signal: b"back".into() }));
}

#[test]
fn after_a_restart_a_host_has_its_id_and_a_guest_its_name_again() {
    let net = Net::new();
    let (mut host, mut guest) = net.pair(ROOM.0);
    let before = to_host(&mut guest, &mut host, b"");

    net.restart();
    for _ in 0..100 {
        assert_eq!(guest.find(ROOM.0), Err(Refusal::NoSuchRoom));
    }
    host.host(ROOM.0).unwrap();

    assert_eq!(to_host(&mut guest, &mut host, b""), before);
}

#[test]
fn the_list_has_each_listed_room_of_the_game_once() {
    let net = Net::new();
    let listed: Vec<u32> = (0..50).chain(u32::MAX - 49..=u32::MAX).collect();
    for &room in &listed {
        let advert = vec![1; MAX_PAYLOAD_BYTES - room as usize % 7 * 60];
        net.peer().advertise(room, &advert).unwrap();
    }
    let (mut unlisted, mut foreign) = (net.peer(), net.peer());
    unlisted.advertise(100, b"no longer").unwrap();
    unlisted.host(100).unwrap();
    foreign.game = [2; 16];
    foreign.advertise(101, b"another game").unwrap();

    let (ids, pages) = list(&mut net.peer());
    assert_eq!(ids, listed);
    assert!((10..30).contains(&pages), "{pages}");
    assert_eq!((net.metric("rooms"), net.metric("listed_rooms")), (102, 101));
}

#[test]
fn a_cookie_holds_only_at_its_address_and_for_minutes() {
    let net = Net::new();
    let mut host = net.peer();
    host.host(1).unwrap();
    let (home, register) =
        (host.link.address, Ask::Register { room: ROOM, key: host.key, advert: None });
    for (from, seconds) in [(address("127.9.9.9:1"), 0), ((home.ip(), 9).into(), 0), (home, 240)] {
        net.wait(seconds);
        host.link.address = from;
        host.link.send(host.relay, &host.request(register.clone()));
        assert!(matches!(host.hear(), Some(Answer::Cookie { seen, .. }) if seen == from));
    }
    assert_eq!((net.metric("rooms_opened_total"), net.metric("addresses")), (1, 0));
}

#[test]
fn a_game_of_another_version_is_told_so() {
    let net = Net::new();
    let mut peer = net.peer();
    let mut request = peer.request(Ask::List { after: None });
    request[8] += 1;
    peer.link.send(peer.relay, &request);
    assert_eq!(peer.link.receive(), Some(Reply::other_version(peer.token)));
}
