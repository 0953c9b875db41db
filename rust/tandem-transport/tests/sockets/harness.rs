//! Drivers that are polled until something has happened.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, Instant};

use tandem_core::PeerId;
use tandem_core::session::Application;
use tandem_transport::*;

pub const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
pub const GUEST: PeerId = PeerId(2);

pub fn options(password: &str, timeout: Duration) -> RoomOptions {
    RoomOptions {
        password: password.to_owned(),
        allow_stock: false,
        connect_timeout: Duration::from_secs(30),
        timeout,
    }
}

pub fn application() -> Application<Credential> {
    let [game_id, game_version, name] = ["game", "1", "Guest"].map(String::from);
    Application {
        peer: GUEST,
        game_id,
        game_version,
        name,
        key: player_key("key"),
        resuming: false,
    }
}

/// A server admits everyone.
pub struct Side {
    pub driver: Driver,
    pub events: VecDeque<Event>,
}

impl Side {
    pub fn new(endpoint: Endpoint, max_stall: Duration) -> Self {
        Self { driver: Driver::new(endpoint, max_stall).unwrap(), events: VecDeque::new() }
    }

    pub fn poll(&mut self) {
        self.driver.poll(&mut self.events);
        self.events.retain(|event| {
            let Event::Applied(applicant) = event else { return true };
            self.driver.endpoint().admit(applicant);
            false
        });
    }

    pub fn send(&self, to: PeerId, packet: &[u8]) {
        self.driver.sender().send(to, Qos::RELIABLE, packet).unwrap();
    }
}

#[track_caller]
pub fn poll_until<const N: usize>(
    mut sides: [&mut Side; N],
    done: impl Fn(&[&mut Side; N]) -> bool,
) {
    let start = Instant::now();
    while !done(&sides) {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        sides.iter_mut().for_each(|side| side.poll());
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub fn all_have<const N: usize>(count: usize) -> impl Fn(&[&mut Side; N]) -> bool {
    move |sides| sides.iter().all(|side| side.events.len() >= count)
}
