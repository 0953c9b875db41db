//! The little that is read or changed in ENet's datagrams from outside ENet.
//!
//! Two plain Tandem peers recognise each other by a trailer on the first datagram each way. It
//! starts with command 0, at which ENet stops reading, so a stock peer never notices it. Its last
//! byte is a version, so two peers that differ in that take each other for stock ones.

pub(super) const TRAILER: [u8; 4] = [0, b'T', b'd', 2];

/// Set in the connect data of a client that sent the trailer. No valid peer id has this bit.
pub(super) const TANDEM_BIT: u32 = 1 << 31;

const CONNECT: u8 = 2;
const VERIFY_CONNECT: u8 = 3;
const DISCONNECT: u8 = 4;
const CONNECT_BYTES: usize = 52;
const VERIFY_BYTES: usize = 48;

/// The flags in a datagram's first byte.
pub(super) const HAS_TIME: u8 = 0x80;
pub(super) const COMPRESSED: u8 = 0x40;

/// Where a datagram's commands start.
pub(super) fn length(datagram: &[u8]) -> usize {
    if datagram.first().is_some_and(|flags| flags & HAS_TIME != 0) { 4 } else { 2 }
}

fn first_command(datagram: &[u8]) -> Option<u8> {
    if datagram.first()? & COMPRESSED != 0 {
        return None;
    }
    datagram.get(length(datagram)).map(|command| command & 0x0f)
}

/// Each whole command with its payload, up to where ENet stops reading.
pub(super) fn commands(datagram: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = datagram.get(length(datagram)..).unwrap_or_default();
    std::iter::from_fn(move || {
        let short = |at: usize| Some(u16::from_be_bytes(*rest.get(at..)?.first_chunk()?));
        let (fixed, payload) = match rest.first()? & 0x0f {
            1 | 4 => (8, 0),
            2 => (48, 0),
            3 => (44, 0),
            5 => (4, 0),
            6 => (6, short(4)?),
            7 | 9 => (8, short(6)?),
            8 | 12 => (24, short(6)?),
            10 => (12, 0),
            11 => (16, 0),
            _ => return None,
        };
        rest.split_off(..fixed + usize::from(payload))
    })
}

/// Whether it is addressed to no peer, which only a request to connect may be.
pub(super) fn is_unaddressed(datagram: &[u8]) -> bool {
    matches!(datagram, [high, 0xff, ..] if high & 0x0f == 0x0f)
}

/// The random number that names an attempt, if the datagram is a well-formed request to connect.
pub(super) fn connect_id(datagram: &[u8]) -> Option<[u8; 4]> {
    if first_command(datagram) != Some(CONNECT) || datagram[0] & HAS_TIME == 0 {
        return None;
    }
    datagram.get(..CONNECT_BYTES)?[44..48].try_into().ok()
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
