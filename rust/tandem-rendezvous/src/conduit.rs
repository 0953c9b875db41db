//! Datagrams in a WebSocket, between a browser and its relay.
//!
//! Each binary message is one datagram, just as it would travel by UDP, or a receipt. Both ends lose
//! what has waited too long, as a router does.

use std::collections::VecDeque;
use std::time::Duration;

use crate::{Pace, shed_stale};

pub const SUBPROTOCOL: &str = "tandem-relay";
/// No [`Kind`](crate::Kind) of datagram starts with this.
const RECEIPT: u8 = 0xf5;
/// ENet's window, and some snapshots.
const MAX_WAITING_BYTES: usize = 96 * 1024;
/// So that empty datagrams are not free.
const WAITING_COST: usize = 64;

/// One end.
#[derive(Default)]
pub struct Conduit {
    pub pace: Pace,
    waiting: VecDeque<(Duration, Vec<u8>)>,
    waiting_bytes: usize,
}

fn cost((_, datagram): &(Duration, Vec<u8>)) -> usize {
    datagram.len() + WAITING_COST
}

impl Conduit {
    pub fn push(&mut self, now: Duration, datagram: &[u8]) {
        self.waiting.push_back((now, datagram.to_vec()));
        self.waiting_bytes += datagram.len() + WAITING_COST;
        while self.waiting_bytes > MAX_WAITING_BYTES && self.pop().is_some() {}
    }

    fn pop(&mut self) -> Option<Vec<u8>> {
        let first = self.waiting.pop_front()?;
        self.waiting_bytes -= cost(&first);
        Some(first.1)
    }

    /// The next message for the socket.
    pub fn poll(&mut self, now: Duration) -> Option<Vec<u8>> {
        if let Some(count) = self.pace.poll_receipt(now) {
            return Some([&[RECEIPT][..], &count.to_le_bytes()].concat());
        }
        if self.waiting.front()?.0 < now {
            shed_stale(&mut self.waiting, now, |&(queued, _)| Some(queued));
            self.waiting_bytes = self.waiting.iter().map(cost).sum();
        }
        if !self.pace.may_send(now) {
            return None;
        }
        let datagram = self.pop()?;
        self.pace.on_sent(now, datagram.len());
        Some(datagram)
    }

    /// Takes a message from the socket, and gives it back if it is a datagram.
    pub fn take<'a>(&mut self, now: Duration, message: &'a [u8]) -> Option<&'a [u8]> {
        if let [RECEIPT, low, high] = *message {
            self.pace.on_receipt(now, u16::from_le_bytes([low, high]));
            return None;
        }
        self.pace.on_taken(now, message.len());
        Some(message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_so_many_datagrams_wait_and_a_receipt_is_as_the_manual_says() {
        let (mut sender, mut reader, now) =
            (Conduit::default(), Conduit::default(), Duration::ZERO);
        (0..200).for_each(|number| sender.push(now, &[number; 960]));
        let sent: Vec<_> = std::iter::from_fn(|| sender.poll(now)).collect();
        assert!(sent.iter().map(|it| reader.take(now, it).unwrap()[0]).eq(104..200));
        let receipt = reader.poll(now).unwrap();
        assert_eq!((&receipt[..], sender.take(now, &receipt)), (&[0xf5, 96, 0][..], None));
        assert!(sender.pace.is_settled());
    }
}
