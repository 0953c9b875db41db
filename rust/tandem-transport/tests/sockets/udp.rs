//! UDP, and the thread that keeps connections alive.

use std::net::Ipv6Addr;
use std::time::{Duration, Instant};

use tandem_core::PeerId;
use tandem_core::session::DisconnectReason;
use tandem_transport::*;

use crate::harness::*;

#[test]
fn a_burst_arrives_whole_in_both_families() {
    for ip in [LOOPBACK, Ipv6Addr::LOCALHOST.into()] {
        let mut receiver = UdpSocket::bind(Some(ip), 0).unwrap();
        let mut sender = UdpSocket::bind(None, 0).unwrap();
        let to = Remote::Ip((ip, receiver.port()).into());
        sender.send(to, &[0; 3000]);
        // The system refuses port 0, which must not hold up the rest.
        sender.send(Remote::Ip((ip, 0).into()), b"refused");
        (0..70).for_each(|index| sender.send(to, &vec![index; index.into()]));
        sender.flush();

        let (mut received, start) = (Vec::new(), Instant::now());
        while received.len() < 70 && start.elapsed() < Duration::from_secs(30) {
            receiver.receive(&mut |from, datagram| received.push((from, datagram.to_vec())));
        }
        let from = Remote::Ip((ip, sender.port()).into());
        assert_eq!(
            received,
            (0..70).map(|index| (from, vec![index; index.into()])).collect::<Vec<_>>()
        );
    }
}

/// A server and its client, connected.
fn room(timeout: Duration, max_stall: Duration) -> (Side, Side) {
    let options = options("", timeout);
    let socket = UdpSocket::bind(Some(LOOPBACK), 0).unwrap();
    let lookup = Lookup::start(&Host::Ip(LOOPBACK), socket.port());
    let enet = Enet::room_server(socket, 1, &options).unwrap();
    let mut server =
        Side::new(Endpoint::room_server(vec![Box::new(enet)], Limits::default()), max_stall);
    let enet =
        Enet::room_client(UdpSocket::bind(Some(LOOPBACK), 0).unwrap(), lookup, GUEST, &options)
            .unwrap();
    let mut client = Side::new(Endpoint::room_client(Box::new(enet), application()), max_stall);
    poll_until([&mut server, &mut client], all_have(1));
    (server, client)
}

#[test]
fn the_owner_polls_while_another_thread_prepares_and_what_it_sends_comes_afterwards() {
    let (mut server, mut client) = room(Duration::from_secs(30), Duration::MAX);
    let (go, gate) = std::sync::mpsc::channel::<()>();
    let Ok(errand) = server.driver.send_aside(
        (gate, 0),
        |(gate, number)| *number = gate.recv().map_or(0, |()| 7),
        |(_, number), endpoint| endpoint.send(GUEST, Qos::RELIABLE, &[*number]).unwrap(),
    ) else {
        return assert_eq!(std::thread::available_parallelism().unwrap().get(), 1);
    };
    client.send(PeerId::SERVER, b"meanwhile");
    poll_until([&mut server, &mut client], |sides| sides[0].events.len() == 2);
    go.send(()).unwrap();
    server.send(GUEST, &[8]);
    poll_until([&mut server, &mut client], |sides| sides[1].events.len() == 3);

    let packet = |number| {
        Event::Packet(Packet { from: PeerId::SERVER, qos: Qos::RELIABLE, data: vec![number] })
    };
    assert_eq!([&client.events[1], &client.events[2]], [&packet(7), &packet(8)]);
    assert!(matches!(errand.wait(), ((_, 7), Ok(()))));
}

#[test]
fn a_stalled_client_is_kept_alive_up_to_its_limit_and_no_longer() {
    let (timeout, max_stall) = (Duration::from_secs(3), Duration::from_secs(5));
    let (mut server, mut client) = room(timeout, max_stall);

    let stalled = Instant::now();
    server.send(GUEST, b"while you were out");
    poll_until([&mut server], all_have(2));
    // Without the thread it would have timed out after `timeout` alone.
    assert!(stalled.elapsed() > max_stall);
    assert_eq!(server.events[1], Event::Disconnected(GUEST, DisconnectReason::Timeout.into()));
    poll_until([&mut client], all_have(3));
    let packet =
        Packet { from: PeerId::SERVER, qos: Qos::RELIABLE, data: b"while you were out".into() };
    assert_eq!(client.events[1], Event::Packet(packet));
}
