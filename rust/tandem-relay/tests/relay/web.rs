//! The program's port for browsers, on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use tandem_rendezvous::{Answer, Ask, Reply, Request, SUBPROTOCOL};
use tungstenite::{ClientRequestBuilder, Message, WebSocket};

use crate::process::{Program, RELAY, wait_until};

fn start(options: &[&str]) -> (Program, SocketAddr) {
    let arguments = ["--bind", "127.0.0.1:0", "--web", "127.0.0.1:0"];
    let mut relay = Program::start(Command::new(RELAY).args(arguments).args(options));
    let web = relay.address_after("web_url=ws://");
    (relay, web)
}

fn dial(web: SocketAddr) -> TcpStream {
    let tcp = TcpStream::connect(web).unwrap();
    tcp.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    tcp
}

fn connect(web: SocketAddr, subprotocol: &str, forwarded: &str) -> Option<WebSocket<TcpStream>> {
    let request = ClientRequestBuilder::new("ws://localhost/any/path".parse().unwrap());
    let request = request.with_sub_protocol(subprotocol).with_header("X-Forwarded-For", forwarded);
    Some(tungstenite::client(request, dial(web)).ok()?.0)
}

/// The address at which the relay sees it; `None` if it has been closed.
fn seen(socket: &mut WebSocket<TcpStream>) -> Option<String> {
    let ask = Ask::List { after: None };
    let request = Request { token: 0, cookie: [0; 16], game: [0; 16], ask };
    socket.send(Message::binary(request.encode())).ok()?;
    loop {
        let reply = Reply::decode(&socket.read().ok()?.into_data());
        if let Ok(Reply { answer: Answer::Cookie { seen, .. }, .. }) = reply {
            return Some(seen.ip().to_string());
        }
    }
}

#[test]
fn only_a_named_proxy_says_whose_a_connection_is() {
    let forwarded = "192.0.2.1, 198.51.100.7";
    for (options, expected) in [(&[][..], "127.0.0.1"), (&["--proxy", "127.0.0.1"], "198.51.100.7")]
    {
        let (_relay, web) = start(&[options, &["--browsers-per-address", "1"]].concat());
        let visit = |forwarded| seen(&mut connect(web, SUBPROTOCOL, forwarded)?);
        let mut first = connect(web, SUBPROTOCOL, forwarded).unwrap();
        assert_eq!((seen(&mut first).as_deref(), visit(forwarded)), (Some(expected), None));
        assert_eq!(visit("198.51.100.8").is_some(), !options.is_empty());
        drop(first);
        wait_until("its place is free", || visit(forwarded).is_some());
    }
}

#[test]
fn what_is_no_browser_of_a_game_ends_only_its_own_connection() {
    let (_relay, web) = start(&[]);
    let mut bystander = connect(web, SUBPROTOCOL, "").unwrap();
    assert!(connect(web, "tandem", "").is_none());
    // The second begins TLS, for which this relay has no certificate.
    for junk in [&b"GET / HTTP/1.1\r\n\r\n"[..], b"\x16\x03\x01", &[0xff; 5000]] {
        let mut tcp = dial(web);
        tcp.write_all(junk).unwrap();
        let outcome = tcp.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
        assert_ne!(outcome, Err(std::io::ErrorKind::WouldBlock));
    }
    let mut greedy = connect(web, SUBPROTOCOL, "").unwrap();
    greedy.send(Message::binary(vec![0; 2048])).unwrap();
    assert!(seen(&mut greedy).is_some());
    greedy.send(Message::binary(vec![0; 2049])).unwrap();
    assert_eq!(seen(&mut greedy), None);
    assert!(seen(&mut bystander).is_some());
}

#[test]
fn a_port_or_a_certificate_that_cannot_be_used_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, manifest) =
        (taken.local_addr().unwrap().to_string(), env!("CARGO_MANIFEST_PATH"));
    for (options, complaint) in [
        (["--web", &address], "cannot take browsers on TCP port"),
        (["--certificate", "missing.pem"], "cannot read missing.pem"),
        (["--certificate", manifest], "holds no certificate"),
    ] {
        let output =
            Command::new(RELAY).args(["--bind", "127.0.0.1:0"]).args(options).output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && text.contains(complaint), "{text}");
    }
}

#[test]
fn a_connection_that_never_asks_is_closed() {
    let (_relay, web) = start(&[]);
    let (mut silent, mut slow) = (dial(web), dial(web));
    slow.write_all(b"GET / HTTP/1.1\r\n").unwrap();
    assert_eq!([&mut silent, &mut slow].map(|tcp| tcp.read(&mut [0]).ok()), [Some(0); 2]);
}
