//! A page at a room's own WebSocket port. The time is virtual, and the browser is worked by hand.

use std::collections::VecDeque;
use std::net::TcpStream;
use std::time::Duration;

use tandem_core::PeerId;
use tandem_core::session::{Detail, DisconnectReason, Farewell};
use tandem_transport::browser::{Site, SocketState};
use tandem_transport::websocket::{Listener, WebSocket};
use tandem_transport::*;
use tungstenite::handshake::HandshakeError;
use tungstenite::protocol::CloseFrame;
use tungstenite::{ClientHandshake, ClientRequestBuilder, Message};

use crate::fake_browser::{FakeBrowser, FakeSocket};
use crate::harness::{GUEST, LOOPBACK, application, options};

const TICK: Duration = Duration::from_millis(20);
const TIMEOUT: Duration = Duration::from_secs(10);
const SERVER: usize = 0;
const PAGE: usize = 1;

type Framed = tungstenite::WebSocket<TcpStream>;
type Upgrade = Result<Framed, HandshakeError<ClientHandshake<TcpStream>>>;

struct Game {
    now: Duration,
    port: u16,
    sides: [(Endpoint, VecDeque<Event>); 2],
    browser: FakeBrowser,
    line: Option<(FakeSocket, Upgrade)>,
    is_hidden: bool,
    is_stalled: bool,
}

fn page(browser: &FakeBrowser, port: u16, password: &str) -> Endpoint {
    let site = Site::new(Box::new(browser.clone()), &Host::Ip(LOOPBACK), port, "/", None).unwrap();
    let transport = WebSocket::in_browser(site, options(password, TIMEOUT));
    Endpoint::room_client(Box::new(transport), application())
}

/// What a browser does whether or not the page runs.
fn carry(socket: &FakeSocket, framed: &mut Framed) {
    let mut buffers = socket.lock();
    buffers.unsent.drain(..).for_each(|message| _ = framed.write(Message::binary(message)));
    if let Some((code, reason)) = buffers.close_frame.take() {
        let _ = framed.close(Some(CloseFrame { code: code.into(), reason: reason.into() }));
    }
    if buffers.state == SocketState::Connecting {
        buffers.state = SocketState::Open;
    }
    while let Ok(message) = framed.read() {
        match message {
            Message::Binary(bytes) => buffers.deliver(bytes.into()),
            Message::Close(frame) => {
                buffers.state =
                    SocketState::Closed(frame.map(|it| (it.code.into(), it.reason.to_string())));
            }
            _ => {}
        }
    }
    let _ = framed.flush();
}

impl Game {
    fn knock(password: &str) -> Self {
        let listener =
            Listener::bind(Some(LOOPBACK), 0, None, &options("sesame", TIMEOUT)).unwrap();
        let (port, browser) = (listener.port(), FakeBrowser::default());
        let transport = Box::new(WebSocket::server(listener, TIMEOUT));
        let mut server = Endpoint::room_server(vec![transport], Limits::default());
        server.resumable = true;
        let sides = [server, page(&browser, port, password)].map(|it| (it, VecDeque::new()));
        let (now, line, is_hidden, is_stalled) = Default::default();
        let mut game = Self { now, port, sides, browser, line, is_hidden, is_stalled };
        game.run_until(|game| !game.sides[PAGE].1.is_empty());
        game
    }

    fn playing() -> Self {
        let mut game = Self::knock("sesame");
        game.play(1.0);
        (0..10).for_each(|_| game.step());
        game.sides.iter_mut().for_each(|(_, events)| events.clear());
        game
    }

    fn step(&mut self) {
        self.now += TICK;
        for (endpoint, events) in &mut self.sides[..if self.is_hidden { 1 } else { 2 }] {
            endpoint.poll(self.now);
            endpoint.take_events(events);
            events.retain(|event| !matches!(event, Event::Applied(it) if endpoint.admit(it)));
            endpoint.flush(self.now);
        }
        if let Some(socket) = self.browser.accept() {
            let tcp = TcpStream::connect((LOOPBACK, self.port)).unwrap();
            tcp.set_nonblocking(true).and_then(|()| tcp.set_nodelay(true)).unwrap();
            let request = ClientRequestBuilder::new("ws://localhost".parse().unwrap());
            let upgrade = tungstenite::client(request.with_sub_protocol("tandem"), tcp);
            self.line = Some((socket, upgrade.map(|(framed, _)| framed)));
        }
        self.line = match self.line.take() {
            Some((socket, Err(HandshakeError::Interrupted(it)))) => {
                Some((socket, it.handshake().map(|(framed, _)| framed)))
            }
            Some((socket, Ok(mut framed))) if !self.is_stalled => {
                carry(&socket, &mut framed);
                Some((socket, Ok(framed)))
            }
            line => line,
        };
    }

    /// Returns the seconds that it took.
    #[track_caller]
    fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> f64 {
        let start = self.now;
        while !done(self) {
            assert!(self.now - start < Duration::from_secs(200), "it never happened");
            self.step();
        }
        (self.now - start).as_secs_f64()
    }

    /// Each side that runs sends the time in every tick, reliably and not. Returns the ticks.
    fn play(&mut self, seconds: f64) -> usize {
        let ticks = (seconds / TICK.as_secs_f64()).round() as usize;
        for _ in 0..ticks {
            let time = self.now.as_secs_f64().to_le_bytes();
            for qos in [Qos::UNRELIABLE, Qos::RELIABLE] {
                let _ = self.sides[SERVER].0.send(GUEST, qos, &time);
                if !self.is_hidden {
                    let _ = self.sides[PAGE].0.send(PeerId::SERVER, qos, &time);
                }
            }
            self.step();
        }
        ticks
    }

    fn times(&self, side: usize, mode: Mode) -> Vec<f64> {
        let time = |event: &Event| match event {
            Event::Packet(it) if it.qos.mode == mode => {
                Some(f64::from_le_bytes(*it.data.first_chunk()?))
            }
            _ => None,
        };
        self.sides[side].1.iter().filter_map(time).collect()
    }

    /// Plays on for half a second, and returns how many unreliable packets came that were older.
    #[track_caller]
    fn catch_up(&mut self, side: usize, reliable: usize) -> usize {
        let now = self.now.as_secs_f64();
        self.play(0.5);
        let (all, unreliable) =
            (self.times(side, Mode::Reliable), self.times(side, Mode::Unreliable));
        assert!(all.len() > reliable && all.is_sorted(), "{} of {reliable}", all.len());
        assert!(unreliable.last().is_some_and(|&last| last > now + 0.4), "{unreliable:?}");
        assert!(self.sides[side].1.iter().all(|event| matches!(event, Event::Packet(_))));
        unreliable.iter().filter(|&&sent| sent < now - 0.5).count()
    }
}

#[test]
fn a_page_needs_the_password() {
    let game = Game::knock("barley");
    assert!(
        matches!(&game.sides[PAGE].1[0], Event::Failed(why) if why.detail == Detail::WrongPassword)
    );
}

#[test]
fn nothing_piles_up_behind_a_stalled_stream() {
    for side in [SERVER, PAGE] {
        let mut game = Game::playing();
        game.is_stalled = true;
        let reliable = game.play(8.0);
        game.is_stalled = false;
        // Of 375. These were on their way before a receipt was overdue.
        let stale = game.catch_up(side, reliable);
        assert!(stale <= 20, "{stale}");
    }
}

#[test]
fn a_hidden_page_keeps_its_place_and_is_in_step_at_once() {
    let mut game = Game::playing();
    game.is_hidden = true;
    // More than the browser's buffer holds.
    let large = [&0f64.to_le_bytes()[..], &[0; 5 << 20]].concat();
    game.sides[SERVER].0.send(GUEST, Qos::RELIABLE, &large).unwrap();
    let reliable = game.play(115.0);
    game.is_hidden = false;
    game.run_until(|game| !game.times(PAGE, Mode::Reliable).is_empty());
    assert_eq!(game.catch_up(PAGE, reliable), 0);
}

#[test]
fn a_page_that_stays_hidden_is_suspended_and_resumes_within_a_second() {
    let mut game = Game::playing();
    game.is_hidden = true;
    let reliable = game.play(119.0);
    assert_eq!(game.sides[SERVER].1, []);
    let reliable = reliable + game.play(30.0);
    assert_eq!(game.sides[SERVER].1, [Event::Suspended(GUEST)]);
    game.is_hidden = false;
    let noticing = game.run_until(|game| game.sides[PAGE].0.wants_transport());
    game.sides[PAGE].0.redial(page(&game.browser, game.port, "sesame"));
    let seconds =
        noticing + game.run_until(|game| game.times(PAGE, Mode::Reliable).len() >= reliable);
    assert!(seconds < 1.0 && game.times(PAGE, Mode::Reliable).len() == reliable, "{seconds}");
}

#[test]
fn a_hidden_page_is_told_why_it_was_removed() {
    let mut game = Game::playing();
    game.is_hidden = true;
    game.play(3.0);
    let farewell = Farewell::new(DisconnectReason::Kicked, "Away.");
    game.sides[SERVER].0.disconnect(game.now, GUEST, farewell.clone());
    game.play(60.0);
    game.is_hidden = false;
    game.step();
    assert_eq!(game.sides[PAGE].1.back(), Some(&Event::Disconnected(PeerId::SERVER, farewell)));
}

#[test]
fn a_page_that_is_reloaded_or_cut_off_keeps_its_slot() {
    let mut game = Game::playing();
    game.line.as_ref().unwrap().0.lock().close_frame = Some((1001, String::new()));
    assert!(game.run_until(|game| game.sides[SERVER].1 == [Event::Suspended(GUEST)]) < 0.5);

    let mut game = Game::playing();
    game.is_stalled = true;
    let seconds = game.run_until(|game| game.sides.iter().all(|(_, events)| !events.is_empty()));
    assert!((9.5..10.5).contains(&seconds), "{seconds}");
}
