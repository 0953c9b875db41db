//! The little that is read or changed in ENet's datagrams from outside ENet.
//!
//! Two plain Tandem peers recognise each other by a trailer on the first datagram each way. It
//! starts with command 0, at which ENet stops reading, so a stock peer never notices it.

pub(super) const TRAILER: [u8; 4] = [0, b'T', b'd', 1];

/// Set in the connect data of a client that sent the trailer. No valid peer id has this bit.
pub(super) const TANDEM_BIT: u32 = 1 << 31;

const CONNECT: u8 = 2;
const VERIFY_CONNECT: u8 = 3;
const DISCONNECT: u8 = 4;
const CONNECT_BYTES: usize = 52;
const VERIFY_BYTES: usize = 48;

fn first_command(datagram: &[u8]) -> Option<u8> {
    let has_time = datagram.first()? & 0x80 != 0;
    Some(datagram.get(if has_time { 4 } else { 2 })? & 0x0f)
}

/// Whether it is addressed to no peer, which only a request to connect may be.
pub(super) fn is_unaddressed(datagram: &[u8]) -> bool {
    matches!(datagram, [high, 0xff, ..] if high & 0x0f == 0x0f)
}

/// The random number that names an attempt, if the datagram is a well-formed request to connect.
pub(super) fn connect_id(datagram: &[u8]) -> Option<[u8; 4]> {
    let is_request = first_command(datagram) == Some(CONNECT) && datagram[0] & 0x80 != 0;
    let request = datagram.get(..CONNECT_BYTES).filter(|_| is_request)?;
    request[44..48].try_into().ok()
}

/// Whether it is the first datagram of a connection, in either direction, with nothing after.
pub(super) fn is_greeting(datagram: &[u8]) -> bool {
    let shape = (first_command(datagram), datagram.len());
    shape == (Some(CONNECT), CONNECT_BYTES) || shape == (Some(VERIFY_CONNECT), VERIFY_BYTES)
}

pub(super) fn has_trailer(datagram: &[u8]) -> bool {
    datagram.strip_suffix(&TRAILER).is_some_and(is_greeting)
}

/// Carries the trailer's news through ENet, which hands back the connect data.
pub(super) fn set_tandem_bit(request: &mut [u8]) {
    if let Some(high_byte) = request.get_mut(CONNECT_BYTES - 4) {
        *high_byte |= 0x80;
    }
}

pub(super) fn is_disconnect(datagram: &[u8]) -> bool {
    first_command(datagram) == Some(DISCONNECT)
}
