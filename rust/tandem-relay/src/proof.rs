//! Proofs that a sender receives at its address, which the relay checks without having kept them.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use ring::hmac;
use subtle::ConstantTimeEq;
use tandem_rendezvous::Cookie;

pub struct Proofs {
    key: hmac::Key,
    /// A proof holds for the period in which it was made, and the next.
    period: Duration,
}

/// A key for one purpose, from the relay's one secret.
pub fn derive(secret: &[u8], purpose: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), purpose.as_bytes())
}

impl Proofs {
    pub fn new(secret: &[u8], purpose: &str, period: Duration) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, derive(secret, purpose).as_ref()), period }
    }

    pub fn make(&self, now: Duration, address: SocketAddr) -> Cookie {
        let ip = match address.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let mut context = hmac::Context::with_key(&self.key);
        context.update(&(now.as_secs() / self.period.as_secs()).to_le_bytes());
        context.update(&ip.octets());
        context.update(&address.port().to_le_bytes());
        let tag = context.sign();
        std::array::from_fn(|index| tag.as_ref()[index])
    }

    pub fn holds(&self, now: Duration, address: SocketAddr, proof: &[u8]) -> bool {
        let made_at = [now, now.saturating_sub(self.period)];
        made_at.into_iter().any(|time| self.make(time, address)[..].ct_eq(proof).into())
    }
}
