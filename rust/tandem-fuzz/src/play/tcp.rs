//! A WebSocket transport on loopback, and the other end of its one connection, worked by hand.

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use tandem_transport::Host;
use tandem_transport::websocket::{Dial, Listener, WebSocket};

use super::link::{Side, options};
use crate::handshake::Keys;

pub const LOOPBACK: Ipv4Addr = Ipv4Addr::LOCALHOST;
pub const BINARY: u8 = 0x82;

/// The system takes its time over sockets, even on loopback.
#[track_caller]
pub fn until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(50);
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::yield_now();
    }
}

/// It is reset when dropped, so that thousands of connections a second leave no ports in use.
pub fn prepare(tcp: TcpStream) -> TcpStream {
    tcp.set_nonblocking(true).unwrap();
    tcp.set_nodelay(true).unwrap();
    socket2::SockRef::from(&tcp).set_linger(Some(Duration::ZERO)).unwrap();
    tcp
}

pub fn request(is_tandem: bool) -> String {
    let protocol = if is_tandem { "Sec-WebSocket-Protocol: tandem\r\n" } else { "" };
    format!(
        "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n{protocol}\r\n"
    )
}

pub struct Line {
    tcp: TcpStream,
    pub side: Side,
    written: u64,
    unread: Vec<u8>,
    is_over: bool,
    /// Keeps the port ours for as long as a client may call it.
    _listener: Option<TcpListener>,
}

impl Line {
    /// Nothing has been said on it yet.
    pub fn new(is_server: bool) -> Self {
        let options = options("", true);
        let (side, tcp, listener) = if is_server {
            let listener = Listener::bind(Some(LOOPBACK.into()), 0, None, &options).unwrap();
            let tcp = TcpStream::connect((LOOPBACK, listener.port())).unwrap();
            (Side::of_room(true, WebSocket::server(listener, options.timeout)), tcp, None)
        } else {
            let listener = TcpListener::bind((LOOPBACK, 0)).unwrap();
            let (port, timeout) = (listener.local_addr().unwrap().port(), options.timeout);
            let dial = Dial::new(Host::Ip(LOOPBACK.into()), port, "/", None, options);
            let mut side = Side::of_room(false, WebSocket::client(dial, timeout));
            side.poll();
            (side, listener.accept().unwrap().0, Some(listener))
        };
        let tcp = prepare(tcp);
        Self { tcp, side, written: 0, unread: Vec::new(), is_over: false, _listener: listener }
    }

    /// Goes through HTTP.
    pub fn upgrade(&mut self, is_tandem: bool) {
        if self.side.is_server {
            self.write(request(is_tandem).as_bytes());
        }
        let end =
            self.await_bytes(|bytes| bytes.array_windows().position(|end| end == b"\r\n\r\n"));
        let head = String::from_utf8(self.unread.drain(..end + 4).collect()).unwrap();
        let header = |wanted: &str| {
            let mut headers = head.lines().filter_map(|line| line.split_once(": "));
            headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
        };
        assert_eq!(header("Sec-WebSocket-Protocol"), is_tandem.then_some("tandem"));
        if let Some(key) = header("Sec-WebSocket-Key") {
            let accept = tungstenite::handshake::derive_accept_key(key.as_bytes());
            let response = format!(
                "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
                 Sec-WebSocket-Protocol: tandem\r\nSec-WebSocket-Accept: {accept}\r\n\r\n"
            );
            self.write(response.as_bytes());
        }
    }

    /// Goes through a room's handshake.
    pub fn secure(&mut self) -> Keys {
        let first = (!self.side.is_server).then(|| self.read_frame().1);
        let exchange = |message: &[u8]| {
            self.write_frame(BINARY, message);
            self.read_frame().1
        };
        let Some(first) = first else { return Keys::call("", exchange) };
        let (keys, welcome) = Keys::answer("", &first, exchange);
        self.write_frame(BINARY, &welcome);
        keys
    }

    /// Returns once the other side has read the bytes, or has hung up.
    pub fn write(&mut self, mut bytes: &[u8]) {
        self.written += bytes.len() as u64;
        until(|| {
            bytes = &bytes[self.tcp.write(bytes).unwrap_or(0)..];
            self.poll();
            (self.is_over || self.side.endpoint.traffic().received >= self.written).then_some(())
        });
    }

    /// `first` holds the opcode and the flags.
    pub fn write_frame(&mut self, first: u8, payload: &[u8]) {
        let mask: &[u8] = if self.side.is_server { &[0; 4] } else { &[] };
        let head = [first, u8::from(!mask.is_empty()) << 7 | 126];
        self.write(&[&head, &(payload.len() as u16).to_be_bytes(), mask, payload].concat());
    }

    /// The first byte and the payload of the next frame, which must be under 64 KiB long.
    pub fn read_frame(&mut self) -> (u8, Vec<u8>) {
        let header = |bytes: &[u8]| match bytes.get(1)? & 0x7f {
            126 => Some((4, usize::from(u16::from_be_bytes(*bytes[2..].first_chunk()?)))),
            length => Some((2, usize::from(length))),
        };
        let mask_bytes = if self.side.is_server { 0 } else { 4 };
        let end = self.await_bytes(|bytes| {
            let (head, length) = header(bytes)?;
            Some(head + mask_bytes + length).filter(|&end| end <= bytes.len())
        });
        let frame: Vec<_> = self.unread.drain(..end).collect();
        let (head, _) = header(&frame).unwrap();
        let start = head + mask_bytes;
        let mask = frame[head..start].iter().cycle().chain(std::iter::repeat(&0));
        (frame[0], frame[start..].iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect())
    }

    fn await_bytes(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> usize {
        until(|| {
            self.poll();
            find(&self.unread).or_else(|| self.is_over.then(|| panic!("the connection ended")))
        })
    }

    fn poll(&mut self) {
        self.side.poll();
        let outcome = self.tcp.read_to_end(&mut self.unread);
        self.is_over |= !outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
    }
}
