//! How a player shows a room who it is, and gives the host nothing to show to another.
//!
//! The `player_key` is the seed of an Ed25519 key pair. The client signs the hash of the connection's
//! Noise handshake. That covers a fresh key of each side, so no two connections have the same.

use ed25519_dalek::{Signature, Signer, SigningKey, Verifier, VerifyingKey};
use serde::{Deserialize, Serialize};
use tandem_core::session::{Application, PlayerKey};

/// What the two ends of one encrypted connection share, and no other connection has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Binding(pub(super) [u8; 32]);

impl Binding {
    /// Names the connection in the clear.
    pub(crate) fn tag(self) -> [u8; 8] {
        std::array::from_fn(|index| self.0[index])
    }

    fn statement(self) -> Vec<u8> {
        [b"tandem application", &self.0[..]].concat()
    }
}

/// A player's secret. It cannot be serialised or printed.
#[derive(Clone)]
pub struct Credential([u8; 32]);

/// Good on one connection only.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Proof {
    public: [u8; 32],
    signature: [[u8; 32]; 2],
}

pub fn player_key(secret: &str) -> Credential {
    // Not the bare SHA-256 of the secret, which every host of protocol 1 was sent.
    Credential(super::mac(b"tandem player key", &[secret.as_bytes()]))
}

/// What a client sends over the connection with this binding.
pub(crate) fn sign(application: &Application<Credential>, binding: Binding) -> Application<Proof> {
    let pair = SigningKey::from_bytes(&application.key.0);
    let signature = pair.sign(&binding.statement());
    application.clone().with_key(Proof {
        public: pair.verifying_key().to_bytes(),
        signature: [*signature.r_bytes(), *signature.s_bytes()],
    })
}

/// `None` unless the key's owner signed for the connection with this binding.
pub(crate) fn verify(application: Application<Proof>, binding: Binding) -> Option<Application> {
    let Proof { public, signature: [r, s] } = application.key;
    let key = VerifyingKey::from_bytes(&public).ok()?;
    key.verify(&binding.statement(), &Signature::from_components(r, s)).ok()?;
    Some(application.with_key(PlayerKey(public)))
}
