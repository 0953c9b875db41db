//! How a client gets its connection: looks the name up, and tries each address until one answers.

use std::time::Duration;

use rusty_enet::Host;
use tandem_core::PeerId;
use tandem_core::session::Rejection;

use super::guard::Guard;
use super::wire::{self, Wire};
use crate::resolve::{Patience, STAGGER};
use crate::secure::Progress;
use crate::{Lookup, Remote};

pub(super) struct Dial {
    lookup: Lookup,
    candidates: Option<Vec<Remote>>,
    tried: usize,
    next_try: Duration,
    patience: Patience,
    timeout: Duration,
    /// When a client with a code began to look for a way to its host.
    seeking_since: Option<Duration>,
    peer: PeerId,
    channels: usize,
}

impl Dial {
    pub fn new(lookup: Lookup, peer: PeerId, channels: usize, timeout: Duration) -> Self {
        Self {
            lookup,
            candidates: None,
            tried: 0,
            next_try: Duration::ZERO,
            patience: Patience::new(timeout),
            timeout,
            seeking_since: None,
            peer,
            channels,
        }
    }

    pub fn poll(&mut self, now: Duration, host: &mut Host<Wire>) -> Result<(), Rejection> {
        if self.candidates.is_none()
            && let Some(answer) = self.lookup.poll()
        {
            self.candidates = Some(answer?);
        }
        let candidates = self.candidates.as_deref().unwrap_or_default();
        let data = self.peer.0 as u32;
        let Wire { guard, pipe, router, .. } = host.socket_mut();
        let heard =
            !matches!(guard, Guard::Calling { server: None, .. } | Guard::PlainClient { .. });
        match guard {
            Guard::Calling { caller, asked, server, outcome } => {
                if let Some(rejection) = router.as_ref().and_then(|router| router.refusal()) {
                    return Err(rejection);
                }
                match (std::mem::replace(outcome, Progress::None), *server) {
                    (Progress::Failed(rejection), _) => return Err(rejection),
                    (Progress::Done(cipher), Some(server)) => {
                        *guard = Guard::RoomClient { server, cipher };
                        if router.is_some() {
                            self.seeking_since = Some(now);
                        } else {
                            let _ = host.connect(server, self.channels, data);
                        }
                    }
                    // A knock leaves no trace on a server, so all addresses can be tried at once.
                    _ if !candidates.is_empty() => {
                        if let Some(request) = caller.poll(now) {
                            candidates.clone_into(asked);
                            for &to in if heard { server.as_slice() } else { candidates } {
                                wire::send(pipe, router, now, to, request);
                            }
                        }
                    }
                    _ => {}
                }
            }
            &mut Guard::RoomClient { server, .. } => {
                let has_way = router.as_ref().is_some_and(|it| it.is_relayed(server).is_some());
                if has_way && self.seeking_since.take().is_some() {
                    let _ = host.connect(server, self.channels, data);
                }
            }
            Guard::PlainClient { .. } => {
                if now >= self.next_try
                    && let Some(&to) = candidates.get(self.tried)
                {
                    let _ = host.connect(to, self.channels, data);
                    self.tried += 1;
                    self.next_try = now + STAGGER;
                }
            }
            _ => {}
        }
        let has_no_way = self.seeking_since.is_some_and(|since| now > since + self.timeout);
        if self.patience.is_spent(now, heard) || has_no_way {
            return Err(self.unreachable(host.socket()));
        }
        Ok(())
    }

    pub fn unreachable(&self, wire: &Wire) -> Rejection {
        wire.router.as_ref().map_or_else(|| self.lookup.no_answer(), |it| it.explain_silence())
    }
}
