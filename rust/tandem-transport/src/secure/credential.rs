//! How a player shows a room who it is, and gives the host nothing to show to another.
//!
//! The `player_key` is the seed of an Ed25519 key pair. The client signs the hash of the connection's
//! Noise handshake. That covers a fresh key of each side, so no two connections have the same.

use ring::hmac;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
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
    let salt = hmac::Key::new(hmac::HMAC_SHA256, b"tandem player key");
    let seed = hmac::sign(&salt, secret.as_bytes());
    Credential(std::array::from_fn(|index| seed.as_ref()[index]))
}

/// What a client sends over the connection with this binding.
pub(crate) fn sign(application: &Application<Credential>, binding: Binding) -> Application<Proof> {
    let mut proof = Proof::default();
    // It fails only for a seed of another length.
    if let Ok(pair) = Ed25519KeyPair::from_seed_unchecked(&application.key.0) {
        proof.public.copy_from_slice(pair.public_key().as_ref());
        proof
            .signature
            .as_flattened_mut()
            .copy_from_slice(pair.sign(&binding.statement()).as_ref());
    }
    application.clone().with_key(proof)
}

/// `None` unless the key's owner signed for the connection with this binding.
pub(crate) fn verify(application: Application<Proof>, binding: Binding) -> Option<Application> {
    let Proof { public, signature } = application.key;
    let key = UnparsedPublicKey::new(&ED25519, public);
    key.verify(&binding.statement(), signature.as_flattened()).ok()?;
    Some(application.with_key(PlayerKey(public)))
}
