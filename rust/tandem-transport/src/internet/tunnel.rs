//! A browser's datagrams, which travel in a WebSocket to the relay and can go nowhere else.
//!
//! A socket that breaks is replaced. To all above, that is a short outage and a new address.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use tandem_rendezvous::{Conduit, Kind, SUBPROTOCOL};

use crate::browser::{BrowserSocket, Site, SocketState};
use crate::datagram::{MAX_DATAGRAM_BYTES, RECEIVE_BUDGET};
use crate::silence::Attendance;
use crate::{Datagrams, Remote};

/// Stands for the relay's address, which a page does not learn.
pub(super) const RELAY: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 1);
/// TCP would take minutes to find that its network is gone. A socket is given up after this long
/// without an answer.
const PATIENCE: Duration = Duration::from_secs(5);

struct Line {
    socket: Box<dyn BrowserSocket>,
    conduit: Conduit,
    /// When it last had no answer to wait for, or got one.
    heard: Duration,
}

pub struct Tunnel {
    site: Site,
    line: Option<Line>,
    /// Whom the room takes for its TURN server. The relay passes that one's datagrams on.
    turn: Remote,
    attendance: Attendance,
    now: Duration,
}

impl Tunnel {
    pub(super) fn new(site: Site) -> Self {
        let (line, attendance, now) = Default::default();
        Self { site, line, turn: Remote::Ip(RELAY), attendance, now }
    }

    fn line(&mut self) -> Option<&mut Line> {
        if self.line.is_none() {
            let socket = self.site.connect(self.now, SUBPROTOCOL)?;
            self.line = Some(Line { socket, conduit: Conduit::default(), heard: self.now });
        }
        self.line.as_mut()
    }
}

fn is_turns(datagram: &[u8]) -> bool {
    Kind::of(datagram) != Some(Kind::Rendezvous)
}

impl Datagrams for Tunnel {
    fn set_time(&mut self, now: Duration) {
        self.now = now;
    }

    fn send(&mut self, to: Remote, datagram: &[u8]) {
        if is_turns(datagram) {
            self.turn = to;
        }
        let now = self.now;
        if let Some(line) = self.line() {
            line.conduit.push(now, datagram);
        }
    }

    fn flush(&mut self) {
        let Some(Line { socket, conduit, .. }) = &mut self.line else { return };
        if socket.state() == SocketState::Open {
            std::iter::from_fn(|| conduit.poll(self.now)).for_each(|it| socket.send(&it));
        }
    }

    fn receive(&mut self, take: &mut dyn FnMut(Remote, &[u8])) {
        let now = self.now;
        let counts_silence = self.attendance.attend(now);
        let Some(Line { socket, conduit, heard }) = &mut self.line else { return };
        // Old acknowledgements would pass for a round trip as long as the absence.
        let is_pile = conduit.pace.finds_pile(now);
        for message in std::iter::from_fn(|| socket.receive()).take(RECEIVE_BUDGET) {
            *heard = now;
            if let Some(datagram) = conduit.take(now, &message)
                && !is_pile
                && datagram.len() <= MAX_DATAGRAM_BYTES
            {
                take(if is_turns(datagram) { self.turn } else { Remote::Ip(RELAY) }, datagram);
            }
        }
        let state = socket.state();
        if state == SocketState::Open && conduit.pace.is_settled() {
            *heard = now;
        }
        if matches!(state, SocketState::Closed(_)) || counts_silence && now > *heard + PATIENCE {
            log::debug!("The WebSocket to {} has closed, or does not answer.", self.site.url);
            self.line = None;
        }
    }
}
