//! What stands between the network and ENet: nothing, or a room's handshake and encryption.

use std::time::Duration;

use ahash::AHashMap;

use super::header;
use crate::datagram::Queue;
use crate::internet::Keys;
use crate::secure::{self, Caller, Cipher, Gate, NoKeys, Progress};
use crate::{Dialect, Remote};

pub(super) enum Guard {
    PlainServer,
    /// Holds the addresses that answered with the trailer.
    PlainClient {
        tandem: Vec<Remote>,
    },
    RoomServer {
        gate: Box<Gate>,
        allow_stock: bool,
        /// The one attempt to connect that each handshake is good for.
        attempts: AHashMap<Remote, [u8; 4]>,
    },
    /// The first to answer for one of the addresses in `asked` becomes `server`.
    Calling {
        caller: Caller,
        asked: Vec<Remote>,
        server: Option<Remote>,
        outcome: Progress,
    },
    RoomClient {
        server: Remote,
        cipher: Box<Cipher>,
    },
}

pub(super) struct Buffers {
    /// Datagrams for ENet.
    pub inbound: Queue<Remote>,
    /// Answers to handshake messages.
    pub answers: Vec<(Remote, Vec<u8>)>,
    pub scratch: Vec<u8>,
}

impl Keys for Guard {
    fn cipher_mut(&mut self, remote: Remote) -> Option<&mut Cipher> {
        match self {
            Self::RoomServer { gate, .. } => gate.cipher_mut(remote),
            Self::RoomClient { cipher, .. } => Some(cipher),
            _ => None,
        }
    }
}

impl Guard {
    pub fn receive(&mut self, now: Duration, from: Remote, datagram: &[u8], buffers: &mut Buffers) {
        let Buffers { inbound, answers, scratch } = buffers;
        match self {
            Self::PlainServer if secure::is_handshake(datagram) => {
                answers.extend(secure::turn_away(datagram).map(|answer| (from, answer)));
            }
            Self::PlainServer => {
                let copy = inbound.push(from, datagram);
                if header::is_unaddressed(copy) && header::has_trailer(copy) {
                    header::set_tandem_bit(copy);
                }
            }
            // ENet has no clients as such: it would accept the caller, as a second server.
            Self::PlainClient { .. } if header::is_unaddressed(datagram) => {}
            Self::PlainClient { tandem } => {
                if header::has_trailer(datagram) && !tandem.contains(&from) && tandem.len() < 64 {
                    tandem.push(from);
                }
                inbound.push(from, datagram);
            }
            Self::RoomServer { gate, .. } if secure::is_handshake(datagram) => {
                answers.extend(gate.handle(now, from, datagram).map(|answer| (from, answer)));
            }
            Self::RoomServer { gate, allow_stock, attempts } => {
                match gate.open(from, datagram, scratch) {
                    Ok(Some(plain)) => {
                        let is_its_attempt = |id| *attempts.entry(from).or_insert(id) == id;
                        if !header::is_unaddressed(plain)
                            || header::connect_id(plain).is_some_and(is_its_attempt)
                        {
                            inbound.push(from, plain);
                        }
                    }
                    Err(NoKeys) if *allow_stock && !matches!(from, Remote::Introduced { .. }) => {
                        _ = inbound.push(from, datagram)
                    }
                    Err(NoKeys) => log::debug!("Dropped a datagram from {from}: it has no keys."),
                    Ok(None) => log::debug!(
                        "Dropped a datagram from {from}: it is forged, repeated or too early."
                    ),
                }
            }
            Self::Calling { caller, asked, server, outcome } => {
                let was_asked = || asked.iter().any(|&asked| from.may_answer_for(asked));
                if server.map_or_else(was_asked, |server| server == from) {
                    match caller.handle(datagram) {
                        Progress::None => return,
                        progress => *outcome = progress,
                    }
                    *server = Some(from);
                }
            }
            Self::RoomClient { server, cipher } => {
                if from == *server
                    && let Some(plain) = cipher.open(datagram, scratch)
                    && !header::is_unaddressed(plain)
                {
                    inbound.push(from, plain);
                } else {
                    log::debug!("Dropped a datagram from {from}: it is forged or repeated.");
                }
            }
        }
    }

    /// What goes on the network for one of ENet's datagrams, if anything.
    pub fn wrap<'a>(
        &mut self,
        to: Remote,
        datagram: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        match self {
            Self::PlainServer | Self::PlainClient { .. } if header::is_greeting(datagram) => {
                *scratch = [datagram, &header::TRAILER].concat();
                Some(scratch)
            }
            Self::PlainServer | Self::PlainClient { .. } => Some(datagram),
            Self::RoomServer { gate, allow_stock, .. } => match gate.cipher_mut(to) {
                Some(cipher) => cipher.seal(datagram, scratch),
                None => allow_stock.then_some(datagram),
            },
            Self::Calling { .. } => None,
            Self::RoomClient { cipher, .. } => cipher.seal(datagram, scratch),
        }
    }

    pub fn cipher(&self, remote: Remote) -> Option<&Cipher> {
        match self {
            Self::RoomServer { gate, .. } => gate.cipher(remote),
            Self::RoomClient { cipher, .. } => Some(cipher),
            _ => None,
        }
    }

    pub fn gate(&mut self) -> Option<&mut Gate> {
        match self {
            Self::RoomServer { gate, .. } => Some(gate),
            _ => None,
        }
    }

    pub fn dialect(&self, remote: Remote, connect_data: u32) -> Dialect {
        let is_tandem = match self {
            Self::PlainServer => connect_data & header::TANDEM_BIT != 0,
            Self::PlainClient { tandem } => tandem.contains(&remote),
            _ => self.cipher(remote).is_some(),
        };
        if is_tandem { Dialect::Tandem } else { Dialect::Stock }
    }

    /// Returns the addresses that had asked ENet to connect, and whose keys have now been forgotten.
    pub fn sweep(&mut self, now: Duration) -> Vec<Remote> {
        let Self::RoomServer { gate, attempts, .. } = self else { return Vec::new() };
        gate.sweep(now);
        attempts
            .extract_if(|&remote, _| gate.cipher(remote).is_none())
            .map(|(remote, _)| remote)
            .collect()
    }
}
