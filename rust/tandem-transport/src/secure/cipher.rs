//! Encrypts the datagrams of one connection, and refuses any that it has seen before.
//!
//! A sealed datagram is the low four bytes of its counter, the ciphertext, and a 16-byte tag.

use snow::StatelessTransportState;

use super::credential::Binding;

const COUNTER_BYTES: usize = 4;
pub const OVERHEAD: usize = COUNTER_BYTES + 16;

/// A datagram that is overtaken by more than this many is dropped.
const WINDOW: u64 = 1024;
/// Loss is measured over this many of the latest datagrams.
const LOSS_WINDOW: u64 = 256;

pub(crate) struct Cipher {
    keys: StatelessTransportState,
    pub binding: Binding,
    sent: u64,
    /// One more than the highest counter received.
    expected: u64,
    /// A bit for each counter in the window, at its value modulo the window.
    seen: [u64; WINDOW as usize / 64],
}

fn slot(counter: u64) -> (usize, u64) {
    ((counter % WINDOW / 64) as usize, 1 << (counter % 64))
}

impl Cipher {
    pub(super) fn new(handshake: snow::HandshakeState) -> Option<Self> {
        let binding = Binding(handshake.get_handshake_hash().try_into().ok()?);
        let keys = handshake.into_stateless_transport_mode().ok()?;
        Some(Self { keys, binding, sent: 0, expected: 0, seen: Default::default() })
    }

    /// Writes to the start of `buffer`, growing it if needed. `None` past Noise's limit of 64 KiB.
    pub fn seal<'a>(&mut self, plain: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let sealed = reserve(buffer, plain.len() + OVERHEAD);
        let (counter, rest) = sealed.split_at_mut(COUNTER_BYTES);
        counter.copy_from_slice(&(self.sent as u32).to_le_bytes());
        self.keys.write_message(self.sent, plain, rest).ok()?;
        self.sent += 1;
        Some(sealed)
    }

    /// `None` for a datagram that is forged, altered, repeated or too old; it changes nothing.
    pub fn open<'a>(&mut self, sealed: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let (low, ciphertext) = sealed.split_first_chunk()?;
        let distance = u32::from_le_bytes(*low).wrapping_sub(self.expected as u32) as i32;
        let counter = self.expected.checked_add_signed(distance.into())?;
        let repeated = counter < self.expected && self.has_seen(counter);
        if sealed.len() < OVERHEAD || repeated || counter + WINDOW < self.expected {
            return None;
        }
        let plain = reserve(buffer, ciphertext.len());
        let length = self.keys.read_message(counter, ciphertext, plain).ok()?;
        for skipped in self.expected.max(counter.saturating_sub(WINDOW))..counter {
            let (word, bit) = slot(skipped);
            self.seen[word] &= !bit;
        }
        let (word, bit) = slot(counter);
        self.seen[word] |= bit;
        self.expected = self.expected.max(counter + 1);
        Some(&plain[..length])
    }

    fn has_seen(&self, counter: u64) -> bool {
        let (word, bit) = slot(counter);
        self.seen[word] & bit != 0
    }

    /// Grows whenever something new arrives.
    pub fn received(&self) -> u64 {
        self.expected
    }

    /// The share of the other side's latest datagrams that have not arrived.
    pub fn loss(&self) -> f32 {
        let first = self.expected.saturating_sub(LOSS_WINDOW);
        let lost = (first..self.expected).filter(|&counter| !self.has_seen(counter)).count();
        lost as f32 / (self.expected - first).max(1) as f32
    }
}

fn reserve(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if buffer.len() < length {
        buffer.resize(length, 0);
    }
    &mut buffer[..length]
}

#[cfg(test)]
mod tests {
    use super::super::{NO_PASSWORD, noise};
    use super::*;

    fn pair() -> (Cipher, Cipher) {
        let mut client = noise(&NO_PASSWORD, true).unwrap();
        let mut server = noise(&NO_PASSWORD, false).unwrap();
        let mut message = [0; 64];
        let length = client.write_message(&[], &mut message).unwrap();
        server.read_message(&message[..length], &mut []).unwrap();
        let length = server.write_message(&[], &mut message).unwrap();
        client.read_message(&message[..length], &mut []).unwrap();
        (Cipher::new(client).unwrap(), Cipher::new(server).unwrap())
    }

    #[test]
    fn each_datagram_opens_once_in_any_order_within_the_window() {
        let (mut sender, mut receiver) = pair();
        let mut buffer = Vec::new();
        let sealed: Vec<_> =
            (0..2000).map(|_| sender.seal(b"x", &mut buffer).unwrap().to_vec()).collect();
        let mut opens = |index: usize| receiver.open(&sealed[index], &mut buffer).is_some();
        let order = [5, 3, 3, 5, 1029, 1027, 5, 4, 6, 1999, 1029, 976, 975];
        let expected =
            [true, true, false, false, true, true, false, false, true, true, false, true, false];
        assert_eq!(order.map(&mut opens), expected);
    }

    #[test]
    fn the_counter_outlives_its_four_bytes() {
        let (mut sender, mut receiver) = pair();
        sender.sent = u64::from(u32::MAX) - 1;
        receiver.expected = sender.sent;
        for _ in 0..4 {
            let sealed = sender.seal(b"late", &mut Vec::new()).unwrap().to_vec();
            assert_eq!(receiver.open(&sealed, &mut Vec::new()), Some(&b"late"[..]));
        }
    }
}
