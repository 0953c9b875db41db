//! What a browser gives a page in place of sockets.

use std::time::Duration;

use tandem_core::session::Detail;

use crate::Host;

/// What a socket must be able to keep unread: a window, and the last words of a connection that ends.
pub const BUFFER_BYTES: usize = 2 << 20;
pub const BUFFER_MESSAGES: usize = 16_384;
/// A browser logs each connection that fails, and holds back a page that fails often.
const RETRY: Duration = Duration::from_secs(1);

pub trait Browser: Send {
    /// Whether the page came by HTTPS.
    fn is_secure(&self) -> bool;

    /// `None` if the attempt has already failed.
    fn connect(&self, url: &str, subprotocol: &str) -> Option<Box<dyn BrowserSocket>>;
}

/// A WebSocket of binary messages. It answers pings by itself, and no method blocks.
pub trait BrowserSocket: Send {
    fn state(&mut self) -> SocketState;

    fn receive(&mut self) -> Option<Vec<u8>>;

    /// Does nothing unless it is open.
    fn send(&mut self, message: &[u8]);

    fn close(&mut self, code: u16, reason: &str);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SocketState {
    Connecting,
    Open,
    /// With the code and the reason of the other side's close frame, if that came.
    Closed(Option<(u16, String)>),
}

/// A URL that the page may connect to.
pub struct Site {
    browser: Box<dyn Browser>,
    pub(crate) url: String,
    next_try: Duration,
}

impl Site {
    /// Without `tls`, it has that where the page needs it.
    pub fn new(
        browser: Box<dyn Browser>,
        host: &Host,
        port: u16,
        path: &str,
        tls: Option<bool>,
    ) -> Result<Self, Detail> {
        let is_own_machine = match host {
            Host::Ip(ip) => ip.is_loopback(),
            Host::Name(name) => name == "localhost",
            Host::Zoned(..) => return Err(Detail::InvalidUrl),
        };
        let needs_tls = browser.is_secure() && !is_own_machine;
        if needs_tls && tls == Some(false) {
            return Err(Detail::InsecureFromPage);
        }
        let scheme = if tls.unwrap_or(needs_tls) { "wss" } else { "ws" };
        let url = format!("{scheme}://{host}:{port}{path}");
        Ok(Self { browser, url, next_try: Duration::ZERO })
    }

    /// `None` also if the last attempt was only just made.
    pub(crate) fn connect(
        &mut self,
        now: Duration,
        subprotocol: &str,
    ) -> Option<Box<dyn BrowserSocket>> {
        if now < self.next_try {
            return None;
        }
        self.next_try = now + RETRY;
        self.browser.connect(&self.url, subprotocol)
    }
}
