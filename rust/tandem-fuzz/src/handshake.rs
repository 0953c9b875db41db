//! Both sides of a room's handshake and cipher, as docs/protocol.md has them for version 4.
//!
//! It shares no code with the transport. So it can seal any bytes for a fuzzer, and it stops
//! getting through if the transport's handshake ever changes.

use ring::digest::{SHA256, digest};
use ring::hmac;
use ring::signature::{Ed25519KeyPair, KeyPair};
use spake2::{Ed25519Group, Identity, Password, Spake2};

const PREFIX: &[u8] = b"\x7fTandem\x00";
pub const VERSION: u8 = 4;
/// That of every client in these games.
pub const PLAYER_KEY: &str = "key";
pub const KNOCK: u8 = 0;
pub const REFUSED: u8 = 1;
pub const COOKIE: u8 = 2;
pub const GUESS: u8 = 3;
pub const COUNTER: u8 = 4;
pub const PROOF: u8 = 5;
pub const WELCOME: u8 = 6;

/// Adds the prefix and the checksum.
pub fn frame(message: &[u8]) -> Vec<u8> {
    let bytes = [PREFIX, message].concat();
    [&bytes, &digest(&SHA256, &bytes).as_ref()[..4]].concat()
}

pub fn unframe(datagram: &[u8]) -> Option<&[u8]> {
    let message = datagram.strip_prefix(PREFIX)?.split_last_chunk::<4>()?.0;
    (frame(message) == datagram).then_some(message)
}

pub fn knock(version: u8) -> Vec<u8> {
    [&[KNOCK, version][..], &[0; 24]].concat()
}

fn message(kind: u8, cookie: &[u8], counted: &[u8]) -> Vec<u8> {
    frame(&[&[kind], cookie, &[counted.len() as u8], counted].concat())
}

/// What follows the kind and `head`.
#[track_caller]
fn expect<'a>(datagram: &'a [u8], kind: u8, head: &[&[u8]]) -> &'a [u8] {
    let head = [&[kind][..], &head.concat()].concat();
    let rest = unframe(datagram).and_then(|message| message.strip_prefix(&head[..]));
    rest.unwrap_or_else(|| panic!("expected a handshake message like {head:?}, got {datagram:?}"))
}

fn spake(password: &str, is_client: bool) -> (Spake2<Ed25519Group>, Vec<u8>) {
    let start = if is_client { Spake2::start_a } else { Spake2::start_b };
    let [client, server] = [b"tandem client", b"tandem server"].map(|name| Identity::new(name));
    start(&Password::new(password), &client, &server)
}

fn noise(key: &[u8; 32]) -> snow::Builder<'_> {
    let pattern = "Noise_NNpsk0_25519_ChaChaPoly_SHA256".parse().unwrap();
    snow::Builder::new(pattern).psk(0, key).unwrap()
}

pub struct Keys {
    noise: snow::StatelessTransportState,
    handshake_hash: Vec<u8>,
    /// The counter of the next datagram.
    pub sent: u32,
}

impl Keys {
    /// Plays the client. `exchange` sends a datagram and returns the answer.
    pub fn call(password: &str, mut exchange: impl FnMut(&[u8]) -> Vec<u8>) -> Self {
        let answer = exchange(&frame(&knock(VERSION)));
        let (cookie, has_password) = expect(&answer, COOKIE, &[]).split_at(16);
        assert_eq!(has_password, [u8::from(!password.is_empty())]);
        let (mut key, mut proof) = ([0; 32], [0; 48]);
        if !password.is_empty() {
            let (state, guess) = spake(password, true);
            let answer = exchange(&message(GUESS, cookie, &guess));
            key.copy_from_slice(&state.finish(expect(&answer, COUNTER, &[&[33]])).unwrap());
        }
        let mut noise = noise(&key).build_initiator().unwrap();
        noise.write_message(&[], &mut proof).unwrap();
        let answer = exchange(&message(PROOF, cookie, &proof));
        noise.read_message(expect(&answer, WELCOME, &[&[48]]), &mut []).unwrap();
        Self::after(noise)
    }

    /// Plays the server, to a client that has sent `first`. Also returns the welcome to send.
    pub fn answer(
        password: &str,
        first: &[u8],
        mut exchange: impl FnMut(&[u8]) -> Vec<u8>,
    ) -> (Self, Vec<u8>) {
        assert_eq!(first, frame(&knock(VERSION)));
        let (cookie, mut key, mut welcome) = ([7; 16], [0; 32], [0; 48]);
        let has_password = u8::from(!password.is_empty());
        let mut request = exchange(&frame(&[&[COOKIE], &cookie[..], &[has_password]].concat()));
        if !password.is_empty() {
            let (state, counter) = spake(password, false);
            key.copy_from_slice(&state.finish(expect(&request, GUESS, &[&cookie, &[33]])).unwrap());
            request = exchange(&message(COUNTER, &[], &counter));
        }
        let mut noise = noise(&key).build_responder().unwrap();
        noise.read_message(expect(&request, PROOF, &[&cookie, &[48]]), &mut []).unwrap();
        noise.write_message(&[], &mut welcome).unwrap();
        let keys = Self::after(noise);
        (keys, message(WELCOME, &[], &welcome))
    }

    fn after(noise: snow::HandshakeState) -> Self {
        let handshake_hash = noise.get_handshake_hash().to_vec();
        Self { noise: noise.into_stateless_transport_mode().unwrap(), handshake_hash, sent: 0 }
    }

    /// If `plain` holds an application with [`PLAYER_KEY`], signs that for this connection.
    pub fn sign(&self, plain: &[u8]) -> Vec<u8> {
        let salt = hmac::Key::new(hmac::HMAC_SHA256, b"tandem player key");
        let seed = hmac::sign(&salt, PLAYER_KEY.as_bytes());
        let pair = Ed25519KeyPair::from_seed_unchecked(seed.as_ref()).unwrap();
        let mut plain = plain.to_vec();
        let is_proof = |bytes: &[u8]| bytes.starts_with(pair.public_key().as_ref());
        if let Some(at) = plain.windows(96).position(is_proof) {
            let signature = pair.sign(&[b"tandem application", &self.handshake_hash[..]].concat());
            plain[at + 32..at + 96].copy_from_slice(signature.as_ref());
        }
        plain
    }

    pub fn seal(&mut self, plain: &[u8]) -> Vec<u8> {
        let mut sealed = (self.sent as u16).to_le_bytes().to_vec();
        sealed.resize(plain.len() + 18, 0);
        self.noise.write_message(self.sent.into(), plain, &mut sealed[2..]).unwrap();
        self.sent += 1;
        sealed
    }

    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (counter, rest) = sealed.split_first_chunk()?;
        let mut plain = vec![0; rest.len()];
        let length =
            self.noise.read_message(u16::from_le_bytes(*counter).into(), rest, &mut plain).ok()?;
        plain.truncate(length);
        Some(plain)
    }
}
