//! Keeps from ENet the fragments that would leave a gap in their packet.
//!
//! ENet allocates a packet of the length that its first fragment claims, and hands it over once it
//! has counted enough fragments. Whatever they did not cover is old memory of this process, which
//! a relay would then send on to the sender's other client. An honest sender cuts a packet into
//! equal pieces, of a size that follows from the connection's MTU, so nothing else is let through.

use super::header;

/// What ENet takes from its MTU before it decides whether to split a packet.
pub(super) const HEADER_BYTES: usize = 28;

/// The size of a fragment on each open connection, by ENet's peer index.
#[derive(Default)]
pub(super) struct Fragments(Vec<Option<u32>>);

impl Fragments {
    pub fn open(&mut self, index: usize, mtu: u16) {
        self.0.resize(self.0.len().max(index + 1), None);
        self.0[index] = Some(u32::from(mtu) - HEADER_BYTES as u32);
    }

    pub fn close(&mut self, index: usize) {
        self.0[index] = None;
    }

    /// The datagram up to its first fragment that is wrong, or that came before its connection was
    /// open. The commands before that still count, and a reliable fragment is sent again.
    pub fn screen<'a>(&self, datagram: &'a [u8]) -> &'a [u8] {
        let &[high, low, ..] = datagram else { return datagram };
        let index = usize::from(u16::from_be_bytes([high & 0x0f, low]));
        let size = self.0.get(index).copied().flatten();
        let passed = header::commands(datagram).take_while(|command| is_in_place(command, size));
        let at = header::length(datagram) + passed.map(<[u8]>::len).sum::<usize>();
        let is_fragment = datagram.get(at).is_some_and(|command| matches!(command & 0x0f, 8 | 12));
        if !is_fragment {
            return datagram;
        }
        log::debug!("Dropped the rest of a datagram: a fragment is early or out of place.");
        &datagram[..at]
    }
}

/// False for a fragment that ENet must not read.
fn is_in_place(command: &[u8], size: Option<u32>) -> bool {
    if !matches!(command[0] & 0x0f, 8 | 12) {
        return true;
    }
    let Some(size) = size else { return false };
    let long = |at: usize| u32::from_be_bytes(std::array::from_fn(|index| command[at + index]));
    let (count, number, total, offset) = (long(8), long(12), long(16), long(20));
    count == total.div_ceil(size)
        && number.checked_mul(size) == Some(offset)
        && total.checked_sub(offset).map(|rest| rest.min(size) as usize) == Some(command.len() - 24)
}
