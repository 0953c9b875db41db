//! What comes over sockets on loopback: WebSockets from and to anyone, and Panda3D's framing of
//! TCP and UDP, whose datagrams must come out just as they went in.

use std::io::Write;
use std::net::{TcpStream, UdpSocket};
use std::time::Duration;

use tandem_objects::connections::{Connections, Event};

use super::{STEP, Target, WAIT, steps_of};
use crate::handshake;
use crate::play::link;
use crate::play::tcp::{self, BINARY, LOOPBACK, Line, until};
use crate::script::{self, Step};

pub const TARGET: Target = Target { run, seeds, megabytes: 8 };

/// The setups: how far a WebSocket has come, on a server unless it says otherwise.
const CONNECTED: u8 = 0;
const STOCK: u8 = 1;
const UPGRADED: u8 = 2;
const SECURED: u8 = 3;
const CLIENT_UPGRADED: u8 = 4;
const CLIENT_SECURED: u8 = 5;
const PANDA_TCP: u8 = 6;
const PANDA_UDP: u8 = 7;

/// The actions. A `FRAME` starts with its opcode and flags.
const RAW: u8 = 0;
const HANDSHAKE: u8 = 1;
const SEALED: u8 = 2;
const FRAME: u8 = 3;

fn seeds() -> Vec<Vec<u8>> {
    let batches = link::play_batches();
    let frames = [&b"\x82packet"[..], b"\x89ping", b"\x8a\0\0\0\0", b"\x88\x0f\xa3Bye."]
        .map(|frame| (FRAME, frame));
    let pieces = [(SEALED, &b"\0\x03\x04first"[..]), (SEALED, b"\0\x02 last")];
    let game = |setup, is_server| {
        let (steps, ending) =
            (steps_of(is_server, &batches, SEALED), pieces.into_iter().chain(frames));
        script::write(
            setup,
            steps[..12].iter().map(|(action, bytes)| (*action, &bytes[..])).chain(ending),
        )
    };
    vec![
        script::write(CONNECTED, [(RAW, tcp::request(false))]),
        script::write(STOCK, frames),
        script::write(UPGRADED, [(HANDSHAKE, handshake::knock(handshake::VERSION))]),
        script::write(CLIENT_UPGRADED, [(HANDSHAKE, [handshake::REFUSED, 2])]),
        game(SECURED, true),
        game(CLIENT_SECURED, false),
        script::write(PANDA_TCP, [(RAW, &b"\x02\0hi\0\0\x03"[..]), (RAW, b"\0abc")]),
        script::write(PANDA_UDP, [(RAW, b"\x03\0\x01\x02"), (RAW, b"\x04\0\x01\x02")]),
    ]
}

fn run(setup: u8, steps: &[Step]) -> usize {
    match setup % 8 {
        PANDA_TCP => run_tcp(steps),
        PANDA_UDP => run_udp(steps),
        setup => run_websocket(setup, steps),
    }
}

fn run_websocket(setup: u8, steps: &[Step]) -> usize {
    let mut line = Line::new(setup < CLIENT_UPGRADED);
    if setup != CONNECTED {
        line.upgrade(setup != STOCK);
    }
    let mut keys = [SECURED, CLIENT_SECURED].contains(&setup).then(|| line.secure());
    let said = line.side.endpoint.traffic().sent;
    for &(action, bytes) in steps {
        match (action % 8, &mut keys, bytes) {
            (STEP, ..) => line.side.step(),
            (WAIT, ..) => line.side.now += Duration::from_secs(4),
            (HANDSHAKE, ..) => line.write_frame(BINARY, &handshake::frame(bytes)),
            (SEALED, Some(keys), _) => line.write_frame(BINARY, &keys.seal(&keys.sign(bytes))),
            (FRAME, _, [first, payload @ ..]) => line.write_frame(*first, payload),
            _ => line.write(bytes),
        }
    }
    line.side.events.len()
        + usize::from(setup == UPGRADED && line.side.endpoint.traffic().sent > said)
}

/// Polls until `expected` has come.
fn expect(connections: &mut Connections, expected: &[&[u8]]) {
    let mut received = Vec::new();
    until(|| {
        connections.poll(Duration::ZERO);
        while let Some(event) = connections.next_event() {
            match event {
                Event::Received { datagram, .. } => received.push(datagram),
                Event::Opened(_) => {}
                Event::Lost(_, why) => panic!("{why}"),
            }
        }
        (received.len() >= expected.len()).then_some(())
    });
    assert_eq!(received, expected);
}

fn run_tcp(steps: &[Step]) -> usize {
    let mut connections = Connections::default();
    let listener = connections.listen_tcp(Some(LOOPBACK.into()), 0).unwrap();
    let port = connections.local_port(listener).unwrap();
    let mut socket = tcp::prepare(TcpStream::connect((LOOPBACK, port)).unwrap());
    let (mut stream, mut depth) = (Vec::new(), 0);
    for (_, bytes) in steps {
        socket.write_all(bytes).unwrap();
        stream.extend_from_slice(bytes);
        let (mut rest, mut whole) = (&stream[..], Vec::new());
        while let [low, high, body @ ..] = rest
            && let Some((datagram, after)) =
                body.split_at_checked(usize::from(*low) + 256 * usize::from(*high))
        {
            whole.push(datagram);
            rest = after;
        }
        expect(&mut connections, &whole);
        depth += whole.len();
        stream = rest.to_vec();
    }
    depth
}

fn run_udp(steps: &[Step]) -> usize {
    let (mut connections, socket) =
        (Connections::default(), UdpSocket::bind((LOOPBACK, 0)).unwrap());
    let handle = connections.open_udp(Some(LOOPBACK.into()), 0).unwrap();
    socket.connect((LOOPBACK, connections.local_port(handle).unwrap())).unwrap();
    let mut depth = 0;
    for (_, bytes) in steps.iter().take(32) {
        socket.send(bytes).unwrap();
        let sum = |body: &[u8]| body.iter().map(|&byte| u32::from(byte)).sum::<u32>() as u16;
        let whole = bytes
            .split_first_chunk()
            .filter(|(head, body)| u16::from_le_bytes(**head) == sum(body));
        expect(&mut connections, whole.map(|(_, body)| body).as_slice());
        depth += usize::from(whole.is_some());
    }
    depth
}
