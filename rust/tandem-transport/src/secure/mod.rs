//! A room's handshake and encryption, without sockets.
//!
//! ```text
//! client (Caller)                 server (Gate)
//! Knock(version)           ->
//!                          <-     Cookie          proves the client's address; no state is kept
//! Guess(cookie, SPAKE2)    ->                     these two only if the room has a password
//!                          <-     Counter(SPAKE2)
//! Proof(cookie, Noise 1)   ->                     Noise NNpsk0, keyed by the SPAKE2 result
//!                          <-     Welcome(Noise 2), or Refused
//! ```
//!
//! A client with a join code always guesses, and puts the code's secret before the password. That is
//! short, so nothing but SPAKE2 may use it: with anything else, a listener could try every one.
//!
//! The client repeats its last message until it is answered. No answer is larger than its request.

mod caller;
mod cipher;
pub(crate) mod credential;
mod gate;
mod message;

pub(crate) use caller::{Caller, Progress};
pub(crate) use cipher::Cipher;
pub use cipher::OVERHEAD;
pub(crate) use gate::{Gate, NoKeys, turn_away};
pub(crate) use message::is_handshake;

use std::io;

use hmac::{Hmac, Mac};
use sha2::Sha256;
use spake2::{Identity, Password};
use tandem_core::session::spelling;

/// The Noise key of a room without a password.
const NO_PASSWORD: [u8; 32] = [0; 32];

fn noise(key: &[u8; 32], initiator: bool) -> Option<snow::HandshakeState> {
    let pattern = "Noise_NNpsk0_25519_ChaChaPoly_SHA256".parse().ok()?;
    let builder = snow::Builder::new(pattern).psk(0, key).ok()?;
    if initiator { builder.build_initiator() } else { builder.build_responder() }.ok()
}

/// A code's secret always has the same length, and is empty for a client that has none.
fn spake_inputs(secret: &str, password: &str) -> (Password, Identity, Identity) {
    let password = Password::new(secret.to_owned() + &spelling::password(password));
    (password, Identity::new(b"tandem client"), Identity::new(b"tandem server"))
}

/// The HMAC-SHA-256 of the parts in a row.
fn mac(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("a key can have any length");
    parts.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().into()
}

/// From the system's generator, which in a browser is `crypto.getRandomValues()`.
pub(crate) fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|_| io::Error::other("the system gives no random numbers"))?;
    Ok(bytes)
}

/// 128 bits from the system's generator, in hexadecimal; empty if the system gives none.
pub fn random_secret() -> String {
    random().map(|bits| format!("{:032x}", u128::from_le_bytes(bits))).unwrap_or_default()
}
