//! The client's side of the handshake.

use std::time::Duration;

use spake2::{Ed25519Group, Spake2};
use tandem_core::session::{Detail, RejectReason, Rejection};
use tandem_core::wire::PROTOCOL_VERSION;

use super::message::{Cookie, Message, Refusal};
use super::{Cipher, NO_PASSWORD, noise, spake_inputs};

enum Stage {
    Knocking,
    Guessing(Cookie, Box<Spake2<Ed25519Group>>),
    Proving(Box<snow::HandshakeState>),
    Over,
}

pub(crate) enum Progress {
    /// Not the answer that was awaited.
    None,
    Advanced,
    Done(Box<Cipher>),
    Failed(Rejection),
}

pub(crate) struct Caller {
    password: String,
    /// Set if it came by a code; empty if that is a listed room's.
    secret: Option<String>,
    stage: Stage,
    request: Vec<u8>,
    send_at: Duration,
    random: fastrand::Rng,
}

impl Caller {
    pub fn new(password: &str, seed: u64) -> Self {
        Self {
            password: password.to_owned(),
            secret: None,
            stage: Stage::Knocking,
            request: Message::Knock { version: PROTOCOL_VERSION, padding: [0; 24] }.encode(),
            send_at: Duration::ZERO,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn set_secret(&mut self, secret: &str) {
        self.secret = Some(secret.to_owned());
    }

    /// The message to send now, if it is time.
    pub fn poll(&mut self, now: Duration) -> Option<&[u8]> {
        if now < self.send_at || matches!(self.stage, Stage::Over) {
            return None;
        }
        // Uneven, so that a crowd which arrives together does not come back together.
        self.send_at = now + Duration::from_millis(self.random.u64(100..300));
        Some(&self.request)
    }

    pub fn handle(&mut self, datagram: &[u8]) -> Progress {
        let Some(message) = Message::decode(datagram) else {
            return Progress::None;
        };
        let progress = match (std::mem::replace(&mut self.stage, Stage::Over), message) {
            (Stage::Over, _) => return Progress::None,
            (_, Message::Refused(refusal)) => Some(Progress::Failed(self.rejection(refusal))),
            (Stage::Knocking, Message::Cookie { cookie, has_password }) => {
                self.begin(cookie, has_password)
            }
            (Stage::Guessing(cookie, guess), Message::Counter { spake }) => {
                let key = guess.finish(spake).ok().and_then(|key| key.try_into().ok());
                key.and_then(|key| self.prove(cookie, &key))
            }
            (Stage::Proving(mut handshake), Message::Welcome { noise }) => {
                let cipher = handshake
                    .read_message(noise, &mut [])
                    .ok()
                    .and_then(|_| Cipher::new(*handshake));
                cipher.map(|cipher| Progress::Done(Box::new(cipher)))
            }
            (stage, _) => {
                self.stage = stage;
                Some(Progress::None)
            }
        };
        progress.unwrap_or_else(|| {
            let detail = Detail::HandshakeFailed;
            Progress::Failed(Rejection::new(RejectReason::Refused, detail))
        })
    }

    fn begin(&mut self, cookie: Cookie, has_password: bool) -> Option<Progress> {
        let secret = self.secret.as_deref().unwrap_or_default();
        let detail = match (has_password, self.password.is_empty()) {
            (false, true) if secret.is_empty() => return self.prove(cookie, &NO_PASSWORD),
            (false, true) | (true, false) => {
                let (password, client, server) = spake_inputs(secret, &self.password);
                let (guess, spake) = Spake2::start_a(&password, &client, &server);
                let request = match secret {
                    "" => Message::Guess { cookie, spake: &spake },
                    _ => Message::GuessWithCode { cookie, spake: &spake },
                };
                return Some(self.advance(Stage::Guessing(cookie, Box::new(guess)), &request));
            }
            (true, true) => Detail::PasswordNeeded,
            // Going on would let an impostor get round the password by claiming to have none.
            (false, false) => Detail::PasswordNotNeeded,
        };
        Some(Progress::Failed(Rejection::new(RejectReason::WrongPassword, detail)))
    }

    fn prove(&mut self, cookie: Cookie, key: &[u8; 32]) -> Option<Progress> {
        let mut handshake = noise(key, true)?;
        let mut buffer = [0; 64];
        let length = handshake.write_message(&[], &mut buffer).ok()?;
        let request = Message::Proof { cookie, noise: &buffer[..length] };
        Some(self.advance(Stage::Proving(Box::new(handshake)), &request))
    }

    fn advance(&mut self, stage: Stage, request: &Message) -> Progress {
        self.stage = stage;
        self.request = request.encode();
        self.send_at = Duration::ZERO;
        Progress::Advanced
    }

    fn rejection(&self, refusal: Refusal) -> Rejection {
        use RejectReason::{Refused, Unreachable, VersionMismatch, WrongPassword};
        let has_secret = self.secret.as_ref().is_some_and(|secret| !secret.is_empty());
        let has_only_secret = has_secret && self.password.is_empty();
        let (reason, detail) = match refusal {
            Refusal::Version => (VersionMismatch, Detail::OtherProtocol),
            Refusal::NotARoom if self.secret.is_some() => (Unreachable, Detail::UnknownCode),
            Refusal::NotARoom => (Refused, Detail::NotARoom),
            Refusal::WrongPassword if has_only_secret => (Unreachable, Detail::UnknownCode),
            Refusal::WrongPassword if has_secret => (WrongPassword, Detail::WrongCodeOrPassword),
            Refusal::WrongPassword => (WrongPassword, Detail::WrongPassword),
            Refusal::TooManyGuesses if has_only_secret => (Unreachable, Detail::TooManyCodes),
            Refusal::TooManyGuesses => (Refused, Detail::TooManyGuesses),
        };
        Rejection::new(reason, detail)
    }
}
