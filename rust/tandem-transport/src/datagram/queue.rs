//! A queue of datagrams in one buffer, which allocates nothing once it has grown.

use std::collections::VecDeque;
use std::ops::Range;

pub(crate) struct Queue<A> {
    bytes: Vec<u8>,
    entries: VecDeque<(A, Range<usize>)>,
}

impl<A> Queue<A> {
    pub fn new() -> Self {
        Self { bytes: Vec::new(), entries: VecDeque::new() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Returns the copy.
    pub fn push(&mut self, address: A, datagram: &[u8]) -> &mut [u8] {
        if self.entries.is_empty() {
            self.bytes.clear();
        }
        let start = self.bytes.len();
        self.bytes.extend_from_slice(datagram);
        self.entries.push_back((address, start..self.bytes.len()));
        &mut self.bytes[start..]
    }

    pub fn pop(&mut self) -> Option<(A, &[u8])> {
        let (address, range) = self.entries.pop_front()?;
        Some((address, &self.bytes[range]))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&A, &[u8])> {
        self.entries.iter().map(|(address, range)| (address, &self.bytes[range.clone()]))
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }
}
