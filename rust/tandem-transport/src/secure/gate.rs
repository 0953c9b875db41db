//! The server's side of the handshake, and the keys of its clients.
//!
//! Anyone can send to a gate, so all its work and memory are bounded: it keeps nothing for an
//! address before that has returned a cookie, and it rations answers, key exchanges and guesses.

use std::io;
use std::time::Duration;

use ahash::AHashMap;
use spake2::{Ed25519Group, Spake2};
use tandem_core::Bucket;
use tandem_core::wire::PROTOCOL_VERSION;

use super::message::{Cookie, Message, Refusal};
use super::{Cipher, NO_PASSWORD, mac, noise, random, spake_inputs};
use crate::Remote;

/// A cookie is good for between one and two of these.
const COOKIE_SECONDS: u64 = 30;
/// How long a handshake is remembered when no connection is using it.
const PATIENCE: Duration = Duration::from_secs(5);
/// Clients that have begun a handshake and are not yet admitted.
const MAX_PENDING: usize = 1024;
const MAX_PENDING_PER_PARTY: usize = 64;
/// What a client may send between its handshake and its admission. ENet would keep 32 MiB of it.
const PENDING_BYTES: usize = 512 * 1024;
const ANSWERS_PER_SECOND: f64 = 4000.0;
const EXCHANGES_PER_SECOND: f64 = 400.0;
const EXCHANGE_BURST: f64 = 32.0;
const WRONG_GUESSES_PER_SECOND: f64 = 0.5;
const WRONG_GUESS_BURST: f64 = 5.0;
/// From all addresses together, since a relay could make addresses up.
const WRONG_SECRETS_PER_SECOND: f64 = 5.0;
const WRONG_SECRET_BURST: f64 = 50.0;

enum Stage {
    Guessed { key: [u8; 32], with_code: bool },
    Open(Box<Cipher>),
    Failed,
}

struct Visitor {
    stage: Stage,
    /// The last request and its answer, to give again if that was lost.
    exchange: (Vec<u8>, Vec<u8>),
    /// `None` while a connection uses it.
    expires: Option<Duration>,
    admitted: bool,
    /// How much it sent before it was admitted.
    pending_bytes: usize,
}

/// The address has finished no handshake.
pub(crate) struct NoKeys;

struct Party {
    pending: usize,
    guesses: Bucket,
}

pub(crate) struct Gate {
    password: String,
    /// Of the room's code; empty if it has none.
    secret: String,
    /// Whether those whom the relay introduces may do without the secret.
    pub was_listed: bool,
    wrong_secrets: Bucket,
    cookie_key: [u8; 32],
    visitors: AHashMap<Remote, Visitor>,
    parties: AHashMap<u128, Party>,
    pending: usize,
    answers: Bucket,
    exchanges: Bucket,
}

/// The answer of a server that has no gate, so that a client need not wait to find out.
pub(crate) fn turn_away(request: &[u8]) -> Option<Vec<u8>> {
    let knocks = matches!(Message::decode(request)?, Message::Knock { .. });
    knocks.then(|| Message::Refused(Refusal::NotARoom).encode())
}

impl Gate {
    pub fn new(password: &str) -> io::Result<Self> {
        Ok(Self {
            password: password.to_owned(),
            secret: String::new(),
            was_listed: false,
            wrong_secrets: Bucket::new(WRONG_SECRETS_PER_SECOND, WRONG_SECRET_BURST),
            cookie_key: random()?,
            visitors: AHashMap::new(),
            parties: AHashMap::new(),
            pending: 0,
            answers: Bucket::new(ANSWERS_PER_SECOND, ANSWERS_PER_SECOND / 8.0),
            exchanges: Bucket::new(EXCHANGES_PER_SECOND, EXCHANGE_BURST),
        })
    }

    pub fn set_secret(&mut self, secret: &str) {
        secret.clone_into(&mut self.secret);
    }

    /// Takes a handshake message, and returns the answer.
    pub fn handle(&mut self, now: Duration, from: Remote, request: &[u8]) -> Option<Vec<u8>> {
        if !self.answers.has_token(now) {
            log::debug!("Dropped a handshake message from {from}: too many are being answered.");
            return None;
        }
        let answer = match self.visitors.get(&from) {
            Some(Visitor { exchange: (last, answer), .. }) if last == request => answer.clone(),
            // Nothing may replace live keys, or a replayed handshake would end the connection.
            Some(Visitor { stage: Stage::Open(_), .. }) => return None,
            _ => self.answer(now, from, request)?,
        };
        self.answers.spend(1.0);
        Some(answer)
    }

    fn answer(&mut self, now: Duration, from: Remote, request: &[u8]) -> Option<Vec<u8>> {
        let period = now.as_secs() / COOKIE_SECONDS;
        let has_password = !self.password.is_empty();
        let message = Message::decode(request)?;
        let cookie = match message {
            Message::Knock { version: PROTOCOL_VERSION, .. } => {
                return Some(
                    Message::Cookie { cookie: self.cookie(from, period), has_password }.encode(),
                );
            }
            Message::Knock { version, .. } => {
                log::debug!(
                    "Refused {from}: it speaks protocol {version}, not {PROTOCOL_VERSION}."
                );
                return Some(Message::Refused(Refusal::Version).encode());
            }
            Message::Guess { cookie, .. } | Message::Proof { cookie, .. } => cookie,
            Message::GuessWithCode { cookie, .. } if !self.secret.is_empty() => cookie,
            _ => return None,
        };
        if cookie != self.cookie(from, period)
            && cookie != self.cookie(from, period.wrapping_sub(1))
        {
            log::debug!("Dropped a handshake message from {from}: its cookie is stale or forged.");
            return None;
        }
        let with_code = match self.visitors.get(&from) {
            Some(Visitor { stage: Stage::Guessed { with_code, .. }, .. }) => *with_code,
            _ => matches!(message, Message::GuessWithCode { .. }),
        };
        if matches!(from, Remote::Introduced { .. }) && !with_code && !self.was_listed {
            log::debug!("Refused {from}: it lacks the code's secret, and the room is not listed.");
            return Some(Message::Refused(Refusal::NotARoom).encode());
        }
        if with_code && !self.wrong_secrets.has_token(now) {
            log::debug!("Refused {from}: too many wrong codes have been tried on this room.");
            return Some(Message::Refused(Refusal::TooManyGuesses).encode());
        }
        let is_new = !self.visitors.contains_key(&from);
        let mut crowded = self.pending >= MAX_PENDING;
        if let Some(party) = self.parties.get_mut(&from.party()) {
            if !party.guesses.has_token(now) {
                log::debug!("Refused {from}: it has given too many wrong passwords.");
                return Some(Message::Refused(Refusal::TooManyGuesses).encode());
            }
            crowded |= party.pending >= MAX_PENDING_PER_PARTY;
        }
        if is_new && crowded {
            log::debug!("Dropped a handshake message from {from}: too many clients are waiting.");
            return None;
        }
        let (stage, answer) =
            match (message, self.visitors.get(&from).map(|visitor| &visitor.stage)) {
                (Message::Guess { spake, .. }, None) if has_password => {
                    self.counter(now, false, spake)?
                }
                (Message::GuessWithCode { spake, .. }, None) => self.counter(now, true, spake)?,
                (Message::Proof { noise, .. }, Some(&Stage::Guessed { key, .. })) => {
                    self.check(now, &key, noise)?
                }
                (Message::Proof { noise, .. }, None) if !has_password => {
                    self.check(now, &NO_PASSWORD, noise)?
                }
                _ => return None,
            };
        let party = self.parties.entry(from.party()).or_insert_with(|| Party {
            pending: 0,
            guesses: Bucket::new(WRONG_GUESSES_PER_SECOND, WRONG_GUESS_BURST),
        });
        party.pending += usize::from(is_new);
        self.pending += usize::from(is_new);
        if (has_password || with_code) && matches!(stage, Stage::Failed) {
            log::debug!("Refused {from}: its password or its code is wrong.");
            party.guesses.take(now);
            if with_code {
                self.wrong_secrets.take(now);
            }
        }
        let exchange = (request.to_vec(), answer.clone());
        self.visitors.insert(
            from,
            Visitor {
                stage,
                exchange,
                expires: Some(now + PATIENCE),
                admitted: false,
                pending_bytes: 0,
            },
        );
        Some(answer)
    }

    fn cookie(&self, remote: Remote, period: u64) -> Cookie {
        let port = remote.socket().map_or(0, |address| address.port());
        let parts = [&period.to_le_bytes()[..], &remote.party().to_le_bytes(), &port.to_le_bytes()];
        let tag = mac(&self.cookie_key, &parts);
        std::array::from_fn(|index| tag[index])
    }

    fn counter(
        &mut self,
        now: Duration,
        with_code: bool,
        guess: &[u8],
    ) -> Option<(Stage, Vec<u8>)> {
        if !self.exchanges.take(now) {
            return None;
        }
        let secret = if with_code { &self.secret } else { "" };
        let (password, client, server) = spake_inputs(secret, &self.password);
        let (state, spake) = Spake2::<Ed25519Group>::start_b(&password, &client, &server);
        Some(match state.finish(guess).ok().and_then(|key| key.try_into().ok()) {
            Some(key) => {
                (Stage::Guessed { key, with_code }, Message::Counter { spake: &spake }.encode())
            }
            None => (Stage::Failed, Message::Refused(Refusal::WrongPassword).encode()),
        })
    }

    fn check(&mut self, now: Duration, key: &[u8; 32], proof: &[u8]) -> Option<(Stage, Vec<u8>)> {
        if !self.exchanges.take(now) {
            return None;
        }
        let mut handshake = noise(key, false)?;
        if handshake.read_message(proof, &mut []).is_err() {
            return Some((Stage::Failed, Message::Refused(Refusal::WrongPassword).encode()));
        }
        let mut buffer = [0; 64];
        let length = handshake.write_message(&[], &mut buffer).ok()?;
        let answer = Message::Welcome { noise: &buffer[..length] }.encode();
        Some((Stage::Open(Box::new(Cipher::new(handshake)?)), answer))
    }

    pub fn cipher(&self, remote: Remote) -> Option<&Cipher> {
        match &self.visitors.get(&remote)?.stage {
            Stage::Open(cipher) => Some(cipher),
            _ => None,
        }
    }

    pub fn cipher_mut(&mut self, remote: Remote) -> Option<&mut Cipher> {
        match &mut self.visitors.get_mut(&remote)?.stage {
            Stage::Open(cipher) => Some(cipher),
            _ => None,
        }
    }

    /// Decrypts a datagram; `None` for one that is to be ignored.
    pub fn open<'a>(
        &mut self,
        from: Remote,
        sealed: &[u8],
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<&'a [u8]>, NoKeys> {
        let Some(Visitor { stage: Stage::Open(cipher), admitted, pending_bytes, .. }) =
            self.visitors.get_mut(&from)
        else {
            return Err(NoKeys);
        };
        if *admitted {
            return Ok(cipher.open(sealed, buffer));
        }
        if *pending_bytes >= PENDING_BYTES {
            return Ok(None);
        }
        let plain = cipher.open(sealed, buffer);
        *pending_bytes += plain.map_or(0, <[u8]>::len);
        Ok(plain)
    }

    /// Hands over the keys of a finished handshake, to a transport that needs nothing repeated.
    pub fn take_cipher(&mut self, now: Duration, remote: Remote) -> Option<Box<Cipher>> {
        self.cipher(remote)?;
        self.release(now, remote);
        match std::mem::replace(&mut self.visitors.get_mut(&remote)?.stage, Stage::Failed) {
            Stage::Open(cipher) => Some(cipher),
            _ => None,
        }
    }

    /// Keeps the keys of `remote` until [`release`](Self::release).
    pub fn hold(&mut self, remote: Remote) {
        if let Some(visitor) = self.visitors.get_mut(&remote) {
            visitor.expires = None;
        }
    }

    /// Stops counting `remote` against the limits on pending clients.
    pub fn admit(&mut self, remote: Remote) {
        if let Some(visitor) = self.visitors.get_mut(&remote).filter(|visitor| !visitor.admitted) {
            visitor.admitted = true;
            self.pending -= 1;
            self.parties.entry(remote.party()).and_modify(|party| party.pending -= 1);
        }
    }

    /// Lets the next [`sweep`](Self::sweep) forget `remote`.
    pub fn release(&mut self, now: Duration, remote: Remote) {
        if let Some(visitor) = self.visitors.get_mut(&remote) {
            visitor.expires = Some(now);
        }
    }

    pub fn sweep(&mut self, now: Duration) {
        self.visitors.retain(|remote, visitor| {
            let stays = visitor.expires.is_none_or(|expires| now < expires);
            if !stays && !visitor.admitted {
                self.pending -= 1;
                self.parties.entry(remote.party()).and_modify(|party| party.pending -= 1);
            }
            stays
        });
        self.parties.retain(|_, party| party.pending > 0 || !party.guesses.is_full(now));
    }
}
