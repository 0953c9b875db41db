//! WebSockets, with Tandem's client and with a bare one that acts like a browser.

use std::cell::RefCell;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use tandem_core::PeerId;
use tandem_core::session::{DisconnectReason, RejectReason};
use tandem_transport::websocket::{Dial, Listener, WebSocket};
use tandem_transport::*;
use tungstenite::Message;

use crate::harness::*;

const PATIENT: Duration = Duration::from_secs(60);

fn serve(password: &str, limits: Limits) -> (Side, u16) {
    let options = RoomOptions { allow_stock: true, ..options(password, PATIENT) };
    let listener = Listener::bind(Some(LOOPBACK), 0, None, &options).unwrap();
    let port = listener.port();
    let endpoint =
        Endpoint::room_server(vec![Box::new(WebSocket::server(listener, PATIENT))], limits);
    (Side::new(endpoint, Duration::ZERO), port)
}

fn dial(port: u16, password: &str) -> Side {
    let dial =
        Dial::new(Host::Name("localhost".into()), port, "/", None, options(password, PATIENT));
    Side::new(
        Endpoint::room_client(Box::new(WebSocket::client(dial, PATIENT)), application()),
        Duration::ZERO,
    )
}

/// Returns once the server has admitted it, with the id that it was given.
fn bare_client(server: &mut Side, port: u16) -> (tungstenite::WebSocket<TcpStream>, PeerId) {
    let connecting = std::thread::spawn(move || {
        let tcp = TcpStream::connect((LOOPBACK, port)).unwrap();
        tcp.set_read_timeout(Some(PATIENT)).unwrap();
        let (mut socket, _) = tungstenite::client(format!("ws://{LOOPBACK}:{port}"), tcp).unwrap();
        let id =
            std::iter::repeat_with(|| socket.read().unwrap()).find(Message::is_binary).unwrap();
        (socket, PeerId(i32::from_le_bytes(id.into_data()[..].try_into().unwrap())))
    });
    poll_until([server], |_| connecting.is_finished());
    connecting.join().unwrap()
}

/// Sends a snapshot and a reliable packet for each of `ticks`, or until the client is dropped.
fn play(server: &mut Side, to: PeerId, ticks: u32, reliable_bytes: usize) {
    for tick in 0..ticks {
        let reliable = [&tick.to_le_bytes()[..], &vec![0; reliable_bytes - 4]].concat();
        let _ = server.driver.endpoint().send(to, Qos::UNRELIABLE, &[0xff; 10_000]);
        let _ = server.driver.endpoint().send(to, Qos::RELIABLE, &reliable);
        server.poll();
    }
}

#[test]
fn channels_and_large_packets_pass_and_the_password_is_checked() {
    let (mut server, port) = serve("sesame", Limits::default());
    let mut intruder = dial(port, "barley");
    poll_until([&mut intruder, &mut server], |sides| !sides[0].events.is_empty());
    assert!(
        matches!(&intruder.events[0], Event::Failed(why) if why.reason == RejectReason::WrongPassword)
    );

    let mut client = dial(port, "sesame");
    poll_until([&mut server, &mut client], all_have(1));
    let ordered = Qos { channel: 7, mode: Mode::UnreliableOrdered };
    let sent = [
        (ordered, vec![1]),
        (Qos::RELIABLE, vec![]),
        (Qos::RELIABLE, (0..3_000_000).map(|at| at as u8).collect()),
    ];
    for (qos, data) in &sent {
        client.driver.endpoint().send(PeerId::SERVER, *qos, data).unwrap();
    }
    poll_until([&mut server, &mut client], |sides| sides[0].events.len() == 4);
    let expected = sent.map(|(qos, data)| Event::Packet(Packet { from: GUEST, qos, data }));
    assert!(server.events.iter().skip(1).eq(&expected));

    drop(server);
    poll_until([&mut client], all_have(2));
    assert_eq!(
        client.events[1],
        Event::Disconnected(PeerId::SERVER, DisconnectReason::ServerShutdown.into())
    );
}

#[test]
fn c4_a_client_that_pauses_misses_snapshots_and_nothing_reliable() {
    let (mut server, port) = serve("", Limits::default());
    let (mut socket, id) = bare_client(&mut server, port);
    play(&mut server, id, 5000, 4);

    let reading = std::thread::spawn(move || {
        let (mut snapshots, mut ticks) = (0, Vec::new());
        loop {
            match socket.read().unwrap() {
                Message::Binary(data) if data.len() == 4 => {
                    ticks.push(u32::from_le_bytes(data[..].try_into().unwrap()))
                }
                Message::Binary(data) if data.len() == 1 => return (snapshots, ticks),
                message => snapshots += usize::from(message.is_binary()),
            }
        }
    });
    poll_until([&mut server], |sides| {
        // This fresh snapshot ends the reading, so snapshots have resumed.
        let _ = sides[0].driver.endpoint().send(id, Qos::UNRELIABLE, &[1]);
        reading.is_finished()
    });
    let (snapshots, ticks) = reading.join().unwrap();
    assert!(ticks.into_iter().eq(0..5000));
    assert!((1..1000).contains(&snapshots), "{snapshots}");
}

#[test]
fn c4_a_client_that_falls_too_far_behind_is_told_why() {
    let (mut server, port) = serve("", Limits { backlog_bytes: 2 << 20, ..Limits::default() });
    let (mut socket, id) = bare_client(&mut server, port);
    play(&mut server, id, 2000, 10_000);
    assert!(matches!(server.events[1], Event::Disconnected(peer, _) if peer == id));

    let reading = std::thread::spawn(move || {
        std::iter::repeat_with(|| socket.read().unwrap()).find(Message::is_close)
    });
    poll_until([&mut server], |_| reading.is_finished());
    let Some(Message::Close(Some(frame))) = reading.join().unwrap() else { panic!("no reason") };
    assert_eq!(
        (frame.code.into(), &*frame.reason),
        (4002_u16, "Your connection could not keep up with the game.")
    );
}

#[test]
fn junk_and_oversized_messages_end_only_their_own_connection() {
    let (mut server, port) = serve("", Limits::default());
    let (mut bystander, id) = bare_client(&mut server, port);
    for junk in [&b"GET / HTTP/1.1\r\n\r\n"[..], &[0xff; 5000], b"GET /never-finished"] {
        std::io::Write::write_all(&mut TcpStream::connect((LOOPBACK, port)).unwrap(), junk)
            .unwrap();
    }
    let (mut greedy, _) = bare_client(&mut server, port);
    // The header of a masked binary frame of 4 GiB.
    std::io::Write::write_all(greedy.get_mut(), &[0x82, 0xff, 0, 0, 0, 1, 0, 0, 0, 0, 1, 2, 3, 4])
        .unwrap();
    poll_until([&mut server], all_have(3));
    bystander.send(Message::binary(vec![7])).unwrap();
    poll_until([&mut server], all_have(4));
    assert!(matches!(server.events[2], Event::Disconnected(peer, _) if peer != id));
    assert_eq!(
        server.events[3],
        Event::Packet(Packet { from: id, qos: Qos::RELIABLE, data: vec![7] })
    );
}

#[test]
fn a_client_that_pings_and_never_reads_is_dropped() {
    let (mut server, port) = serve("", Limits::default());
    let (mut socket, id) = bare_client(&mut server, port);
    // Each answer would wait in the server's memory. This is 50 MB of them at most.
    let pinging = std::thread::spawn(move || {
        let ping = Message::Ping(vec![0; 125].into());
        (0..400_000).try_for_each(|_| socket.send(ping.clone())).map(|()| socket)
    });
    poll_until([&mut server], all_have(2));
    assert!(matches!(server.events[1], Event::Disconnected(peer, _) if peer == id));
    drop((server, pinging.join()));
}

#[test]
fn a_client_that_is_not_admitted_cannot_send_a_large_message() {
    let (mut server, port) = serve("", Limits::default());
    let dial = Dial::new(Host::Ip(LOOPBACK), port, "/", None, options("", PATIENT));
    let client = RefCell::new(WebSocket::client(dial, PATIENT));
    let (events, start) = (RefCell::new(Vec::new()), Instant::now());
    let has_events = |count| {
        client.borrow_mut().poll(start.elapsed(), &mut events.borrow_mut());
        events.borrow_mut().retain(|event| !matches!(event, TransportEvent::Received { .. }));
        events.borrow().len() >= count
    };
    poll_until([&mut server], |_| has_events(1));
    let TransportEvent::Opened { connection, .. } = events.borrow()[0] else { panic!("refused") };
    client.borrow_mut().send(connection, Qos::RELIABLE, &[0; 60_001]);
    poll_until([&mut server], |_| has_events(2));
    let TransportEvent::Closed { farewell, .. } = &events.borrow()[1] else { panic!("still open") };
    assert_eq!(farewell.reason, DisconnectReason::ProtocolViolation);
}
