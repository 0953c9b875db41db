//! Encrypts the datagrams of one connection, and refuses any that it has seen before.
//!
//! A sealed datagram is the low two bytes of its counter, the ciphertext, and a 16-byte tag.

use snow::StatelessTransportState;

use super::credential::Binding;

const COUNTER_BYTES: usize = 2;
pub const OVERHEAD: usize = COUNTER_BYTES + 16;

/// A datagram that is overtaken by more than this many is dropped.
const WINDOW: u64 = 1024;
/// Loss is measured over this many of the latest datagrams.
const LOSS_WINDOW: u64 = 256;

/// The nonces from here on are for what is sealed aside.
const ASIDE: u64 = 1 << 63;

pub(crate) struct Cipher {
    keys: StatelessTransportState,
    pub binding: Binding,
    main: Counters,
    aside: Counters,
}

#[derive(Default)]
struct Counters {
    /// The nonce of counter 0.
    base: u64,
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
        let aside = Counters { base: ASIDE, ..Counters::default() };
        Some(Self { keys, binding, main: Counters::default(), aside })
    }

    /// Writes to the start of `buffer`, growing it if needed. `None` past Noise's limit of 64 KiB.
    pub fn seal<'a>(&mut self, plain: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        self.main.seal(&self.keys, plain, buffer)
    }

    /// `None` for a datagram that is forged, altered, repeated or too old; it changes nothing.
    pub fn open<'a>(&mut self, sealed: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        self.main.open(&self.keys, sealed, buffer)
    }

    /// For a message that is not the connection's traffic. Neither kind opens as the other, and
    /// this one is no sign of life or of loss.
    pub fn seal_aside<'a>(&mut self, plain: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        self.aside.seal(&self.keys, plain, buffer)
    }

    pub fn open_aside<'a>(&mut self, sealed: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        self.aside.open(&self.keys, sealed, buffer)
    }

    /// Grows whenever something new arrives.
    pub fn received(&self) -> u64 {
        self.main.expected
    }

    /// The share of the other side's latest datagrams that have not arrived.
    pub fn loss(&self) -> f32 {
        let expected = self.main.expected;
        let first = expected.saturating_sub(LOSS_WINDOW);
        let lost = (first..expected).filter(|&counter| !self.main.has_seen(counter)).count();
        lost as f32 / (expected - first).max(1) as f32
    }
}

impl Counters {
    fn seal<'a>(
        &mut self,
        keys: &StatelessTransportState,
        plain: &[u8],
        buffer: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        let sealed = reserve(buffer, plain.len() + OVERHEAD);
        let (counter, rest) = sealed.split_at_mut(COUNTER_BYTES);
        counter.copy_from_slice(&(self.sent as u16).to_le_bytes());
        keys.write_message(self.base | self.sent, plain, rest).ok()?;
        self.sent += 1;
        Some(sealed)
    }

    fn open<'a>(
        &mut self,
        keys: &StatelessTransportState,
        sealed: &[u8],
        buffer: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        let (low, ciphertext) = sealed.split_first_chunk()?;
        // An older one than the window's is taken for a later one, and so does not open.
        let oldest = self.expected.saturating_sub(WINDOW);
        let counter = oldest + u64::from(u16::from_le_bytes(*low).wrapping_sub(oldest as u16));
        let repeated = counter < self.expected && self.has_seen(counter);
        if sealed.len() < OVERHEAD || repeated {
            return None;
        }
        let plain = reserve(buffer, ciphertext.len());
        let length = keys.read_message(self.base | counter, ciphertext, plain).ok()?;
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
    fn what_is_sealed_aside_opens_only_there_and_once() {
        let (mut sender, mut receiver) = pair();
        let aside = sender.seal_aside(b"x", &mut Vec::new()).unwrap().to_vec();
        let main = sender.seal(b"x", &mut Vec::new()).unwrap().to_vec();
        let buffer = &mut Vec::new();
        assert_eq!(receiver.open(&aside, buffer), None);
        assert_eq!(receiver.open_aside(&main, buffer), None);
        assert_eq!(receiver.open_aside(&aside, buffer), Some(&b"x"[..]));
        assert_eq!(receiver.open_aside(&aside, buffer), None);
        assert_eq!(receiver.received(), 0);
    }

    #[test]
    fn the_counter_outlives_its_two_bytes_and_a_long_outage() {
        let (mut sender, mut receiver) = pair();
        for _ in 0..4 {
            let sealed = sender.seal(b"late", &mut Vec::new()).unwrap().to_vec();
            assert_eq!(receiver.open(&sealed, &mut Vec::new()), Some(&b"late"[..]));
            sender.main.sent += 64_000;
        }
    }
}
