//! How a client in a browser gets its WebSocket, and then uses it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tandem_core::session::{Detail, RejectReason, Rejection};

use super::framing::{Call, Fault, Frame, Framing, READ_ALLOWANCE, Totals, call};
use super::socket::Socket;
use super::{SUBPROTOCOL, Source, WebSocket};
use crate::browser::{BrowserSocket, Site, SocketState};
use crate::internet::HOST;
use crate::resolve::Patience;
use crate::secure::Caller;
use crate::{Remote, RoomOptions};

struct Borrowed {
    socket: Box<dyn BrowserSocket>,
    totals: Arc<Totals>,
    has_read: bool,
    allowance: usize,
}

impl Framing for Borrowed {
    fn read(&mut self) -> Result<Frame, Fault> {
        if self.allowance == 0 {
            return Err(Fault::WouldBlock);
        }
        let Some(message) = self.socket.receive() else {
            return match self.socket.state() {
                SocketState::Connecting | SocketState::Open => Err(Fault::WouldBlock),
                SocketState::Closed(frame) => Ok(Frame::Close(frame)),
            };
        };
        self.has_read = true;
        self.allowance = self.allowance.saturating_sub(message.len().max(1));
        self.totals.received.fetch_add(message.len() as u64, Relaxed);
        Ok(Frame::Binary(message.into()))
    }

    fn write(&mut self, frame: Frame) -> Result<(), Fault> {
        match frame {
            Frame::Binary(message) => {
                self.totals.sent.fetch_add(message.len() as u64, Relaxed);
                self.socket.send(&message);
            }
            Frame::Close(Some((code, reason))) => self.socket.close(code, &reason),
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn allow(&mut self, bytes: usize) -> bool {
        self.allowance = bytes;
        std::mem::take(&mut self.has_read)
    }
}

struct Dial {
    site: Site,
    password: String,
    attempt: Option<(Box<Borrowed>, Caller)>,
    patience: Patience,
    heard: bool,
}

impl WebSocket {
    /// A client that uses a browser's socket.
    pub fn in_browser(site: Site, options: RoomOptions) -> Self {
        let (password, patience) = (options.password, Patience::new(options.connect_timeout));
        Self::new(Dial { site, password, attempt: None, patience, heard: false }, options.timeout)
    }
}

impl Source for Dial {
    fn poll(
        &mut self,
        now: Duration,
        totals: &Arc<Totals>,
        _strangers: &[Remote],
    ) -> Option<Result<Vec<Socket>, Rejection>> {
        if self.attempt.is_none()
            && let Some(socket) = self.site.connect(now, SUBPROTOCOL)
        {
            let totals = Arc::clone(totals);
            let framing = Borrowed { socket, totals, has_read: false, allowance: READ_ALLOWANCE };
            self.attempt =
                Some((Box::new(framing), Caller::new(&self.password, fastrand::u64(..))));
        }
        if let Some((mut framing, mut caller)) = self.attempt.take() {
            let outcome = match framing.socket.state() {
                SocketState::Connecting => Ok(Call::Waiting),
                state => {
                    self.heard |= state == SocketState::Open;
                    call(now, &mut *framing, &mut caller)
                }
            };
            match outcome {
                Ok(Call::Waiting) => self.attempt = Some((framing, caller)),
                Ok(Call::Broken) => {}
                // A page does not learn the address behind a name.
                Ok(Call::Done(cipher)) => {
                    return Some(Ok(vec![Socket::to_server(now, framing, HOST, cipher)]));
                }
                Err(rejection) => return Some(Err(rejection)),
            }
        }
        if !self.patience.is_spent(now, self.heard) {
            return None;
        }
        // Nor why a connection has failed.
        let detail = Detail::NoWebSocket { address: self.site.url.clone() };
        Some(Err(Rejection::new(RejectReason::Unreachable, detail)))
    }
}
