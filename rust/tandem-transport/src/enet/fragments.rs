//! Keeps from ENet the fragments that would leave a gap in their packet.
//!
//! ENet allocates a packet of the length that its first fragment claims, and hands it over once it
//! has counted enough fragments. Whatever they did not cover is old memory of this process, which
//! a relay would then send on to the sender's other client. An honest sender cuts a packet into
//! equal pieces, of a size that follows from the connection's MTU, so nothing else is let through.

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
        let mut at = if high & 0x80 == 0 { 2 } else { 4 };
        while let Some(length) = datagram.get(at..).and_then(|rest| command_length(rest, size)) {
            at += length;
        }
        let is_fragment = datagram.get(at).is_some_and(|command| matches!(command & 0x0f, 8 | 12));
        if is_fragment { &datagram[..at] } else { datagram }
    }
}

/// With its payload. `None` where ENet stops reading, and for a fragment that it must not read.
fn command_length(command: &[u8], size: Option<u32>) -> Option<usize> {
    let short = |at: usize| Some(u16::from_be_bytes(*command.get(at..)?.first_chunk()?));
    let long = |at: usize| Some(u32::from_be_bytes(*command.get(at..)?.first_chunk()?));
    let (fixed, payload) = match command.first()? & 0x0f {
        1 | 4 => (8, 0),
        2 => (48, 0),
        3 => (44, 0),
        5 => (4, 0),
        6 => (6, short(4)?),
        7 | 9 => (8, short(6)?),
        8 | 12 => {
            let (size, length) = (size?, short(6)?);
            let (count, number, total, offset) = (long(8)?, long(12)?, long(16)?, long(20)?);
            let is_in_place = count == total.div_ceil(size)
                && number.checked_mul(size) == Some(offset)
                && u32::from(length) == total.checked_sub(offset)?.min(size);
            is_in_place.then_some((24, length))?
        }
        10 => (12, 0),
        11 => (16, 0),
        _ => return None,
    };
    Some(fixed + usize::from(payload))
}
