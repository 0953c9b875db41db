//! Players whose datagrams come in a WebSocket. To the rest of the relay they are like any other.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use tandem_rendezvous::{Answer, Conduit, Kind, Reply};

use crate::parties::{Parties, Party};
use crate::{Path, StreamId};

/// How often a page that has fallen silent is pinged. Its browser answers for it.
const PING_INTERVAL: Duration = Duration::from_millis(500);
/// A connection ends after this long without even such an answer,
const BROWSER_TIMEOUT: Duration = Duration::from_secs(30);
/// and after this long with nothing else.
const PAGE_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, PartialEq, Eq)]
pub enum ToBrowser {
    Message(Vec<u8>),
    Ping,
}

pub struct Browser {
    pub path: Path,
    pub party: Party,
    /// The one that its ticket names.
    pub coturn: Option<SocketAddr>,
    conduit: Conduit,
    heard: Duration,
    spoke: Duration,
    next_ping: Duration,
    awaits_pong: bool,
    /// The TURN channel that it last sent on, which leads to its host.
    channel: Option<[u8; 2]>,
    is_woken: bool,
}

impl Browser {
    /// Gives a message back if it is a datagram.
    pub fn take<'a>(&mut self, now: Duration, message: &'a [u8]) -> Option<&'a [u8]> {
        (self.heard, self.spoke, self.next_ping) = (now, now, now + PING_INTERVAL);
        let datagram = self.conduit.take(now, message)?;
        if Kind::of(datagram) == Some(Kind::ChannelData) {
            self.channel = datagram.first_chunk().copied();
        }
        Some(datagram)
    }

    /// Returns what to send in the page's name: empty channel data, so that its host keeps waiting.
    pub fn take_pong(&mut self, now: Duration) -> Option<[u8; 4]> {
        if !std::mem::take(&mut self.awaits_pong) {
            return None;
        }
        self.heard = now;
        self.channel.map(|[high, low]| [high, low, 0, 0])
    }

    pub fn poll(&mut self, now: Duration) -> Option<ToBrowser> {
        if now >= self.next_ping {
            (self.next_ping, self.awaits_pong) = (now + PING_INTERVAL, true);
            return Some(ToBrowser::Ping);
        }
        self.conduit.poll(now).map(ToBrowser::Message)
    }

    pub fn is_gone(&self, now: Duration) -> bool {
        now > self.heard + BROWSER_TIMEOUT || now > self.spoke + PAGE_TIMEOUT
    }
}

pub struct Browsers {
    all: HashMap<StreamId, Browser>,
    opened: u64,
    most: usize,
    /// Those that have been given a datagram since this was last emptied.
    woken: Vec<StreamId>,
}

impl Browsers {
    pub fn new(most: usize) -> Self {
        Self { all: HashMap::new(), opened: 0, most, woken: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get(&mut self, stream: StreamId) -> Option<&mut Browser> {
        self.all.get_mut(&stream)
    }

    pub fn open(
        &mut self,
        parties: &mut Parties,
        now: Duration,
        from: SocketAddr,
    ) -> Option<StreamId> {
        let path = Path::from(from);
        let party = parties.admit(now, path.remote.ip()).ok()?;
        if self.all.len() >= self.most || !parties.take_browser(party) {
            return None;
        }
        self.opened += 1;
        let stream = StreamId(self.opened);
        let browser = Browser {
            path: Path { stream: Some(stream), ..path },
            party,
            coturn: None,
            conduit: Conduit::default(),
            heard: now,
            spoke: now,
            next_ping: now + PING_INTERVAL,
            awaits_pong: false,
            channel: None,
            is_woken: false,
        };
        self.all.insert(stream, browser);
        Some(stream)
    }

    pub fn close(&mut self, parties: &mut Parties, stream: StreamId) -> Option<Path> {
        let browser = self.all.remove(&stream)?;
        parties.return_browser(browser.party);
        Some(browser.path)
    }

    pub fn deliver(&mut self, now: Duration, stream: StreamId, datagram: &[u8]) {
        let Some(browser) = self.all.get_mut(&stream) else { return };
        if let Ok(Reply { answer: Answer::Found { ticket, .. }, .. }) = Reply::decode(datagram) {
            browser.coturn = ticket.server.first().copied();
        }
        browser.conduit.push(now, datagram);
        if !std::mem::replace(&mut browser.is_woken, true) {
            self.woken.push(stream);
        }
    }

    pub fn next_woken(&mut self) -> Option<StreamId> {
        let stream = self.woken.pop()?;
        if let Some(browser) = self.all.get_mut(&stream) {
            browser.is_woken = false;
        }
        Some(stream)
    }
}
