//! The packets of `SceneMultiplayer` that name a node, read as the engine reads them.

use crate::PeerId;

const COMMAND_MASK: u8 = 7;
const CALL: u8 = 0;
const NAME_PATH: u8 = 1;
const SYNC: u8 = 6;
const SYSTEM: u8 = 7;
const RELAY: u8 = 3;
/// The command, `RELAY`, and a peer: on the way to the server the target, and from it the source.
const RELAY_HEADER_BYTES: usize = 6;
/// The command, and a digest of the node's methods.
const NAME_HEADER_BYTES: usize = 34;

/// In a call's first byte: the size of its node number as a power of two, and of its method's.
const NODE_SIZE_SHIFT: u8 = 4;
const NODE_SIZE_MASK: u8 = 3 << NODE_SIZE_SHIFT;
const WIDE_METHOD: u8 = 1 << 6;
/// In a node number: the rest is the offset of a path, which ends the packet.
const BY_PATH: u32 = 1 << 31;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Target<'a> {
    Number(u32),
    Path(&'a [u8]),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Command<'a> {
    /// From now on the sender calls the node at `path` by `number`.
    Name {
        number: u32,
        path: &'a [u8],
    },
    Call {
        node: Target<'a>,
        method: u16,
    },
    /// States of stock synchronizers.
    Sync,
    /// One that calls nothing.
    Other,
}

/// False for nearly all ordinary traffic, and quick to tell.
#[inline]
pub fn may_concern(from: PeerId, packet: &[u8]) -> bool {
    match packet.first().map(|first| first & COMMAND_MASK) {
        Some(CALL | NAME_PATH | SYNC) => from != PeerId::SERVER,
        Some(SYSTEM) => packet.get(1) >= Some(&RELAY),
        _ => false,
    }
}

/// The peer that a packet for the server's relay names: its target, or from the server its source.
pub fn relayed_peer(packet: &[u8]) -> Option<PeerId> {
    let &[command, RELAY, a, b, c, d, ..] = packet else { return None };
    (command & COMMAND_MASK == SYSTEM).then_some(PeerId(i32::from_le_bytes([a, b, c, d])))
}

/// Who the engine will say that a packet is from, and how long its relay header is. `None` if
/// this peer will not act on it.
pub(super) fn origin(local: PeerId, from: PeerId, packet: &[u8]) -> Option<(PeerId, usize)> {
    if packet.first()? & COMMAND_MASK != SYSTEM {
        return Some((from, 0));
    }
    let Some(peer) = relayed_peer(packet) else { return Some((from, 0)) };
    if local == PeerId::SERVER {
        crate::calls::includes(peer.0, local).then_some((from, RELAY_HEADER_BYTES))
    } else {
        (from == PeerId::SERVER).then_some((peer, RELAY_HEADER_BYTES))
    }
}

fn split_number(bytes: &[u8], size: usize) -> Option<(u32, &[u8])> {
    let (number, rest) = bytes.split_at_checked(size)?;
    Some((number.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte)), rest))
}

/// A call's node number, and all that follows it.
fn split_call(packet: &[u8]) -> Option<(u32, &[u8])> {
    let (first, rest) = packet.split_first()?;
    let size = [1, 2, 4].get(usize::from((first & NODE_SIZE_MASK) >> NODE_SIZE_SHIFT))?;
    split_number(rest, *size)
}

fn until_nul(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or(text)
}

impl<'a> Command<'a> {
    /// `None` if it is not understood. Godot 4.6 refuses such a packet, but a later one may not.
    pub fn read(packet: &'a [u8]) -> Option<Self> {
        match packet.first()? & COMMAND_MASK {
            NAME_PATH => {
                let (number, path) = split_number(packet.get(NAME_HEADER_BYTES..)?, 4)?;
                Some(Self::Name { number, path: until_nul(path) })
            }
            SYNC => Some(Self::Sync),
            CALL => {
                let (number, rest) = split_call(packet)?;
                let (method, _) =
                    split_number(rest, 1 + usize::from(packet[0] & WIDE_METHOD != 0))?;
                let node = match number & BY_PATH {
                    0 => Target::Number(number),
                    _ => Target::Path(until_nul(packet.get((number ^ BY_PATH) as usize..)?)),
                };
                Some(Self::Call { node, method: method as u16 })
            }
            SYSTEM if packet.get(1) >= Some(&RELAY) => None,
            _ => Some(Self::Other),
        }
    }
}

/// The call that starts at `start` in `packet`, with `path` in place of its node number.
pub(super) fn readdress(packet: &[u8], start: usize, path: &str) -> Option<Vec<u8>> {
    let (header, call) = packet.split_at_checked(start)?;
    let (_, rest) = split_call(call)?;
    let first = call[0] & !NODE_SIZE_MASK | 2 << NODE_SIZE_SHIFT;
    let number = BY_PATH | (1 + 4 + rest.len()) as u32;
    Some([header, &[first], &number.to_le_bytes(), rest, path.as_bytes(), &[0]].concat())
}

/// The [`Command::Sync`] that starts at `start` in `packet`, without the states of the synchronizers
/// whose numbers are `gone`. `None` if that leaves it as it is, and no bytes if it leaves no state.
pub(super) fn drop_states(
    packet: &[u8],
    start: usize,
    gone: impl Fn(u32) -> bool,
) -> Option<Vec<u8>> {
    const DELTA: u8 = 1 << 4;
    // Each state follows a number, in a delta a mask of properties, and a size.
    let (header, size_at) = if packet.get(start)? & DELTA == 0 { (3, 4) } else { (1, 12) };
    let (header, mut rest) = packet.split_at_checked(start + header)?;
    let mut kept = header.to_vec();
    while !rest.is_empty() {
        let (number, size) = (split_number(rest, 4)?.0, split_number(rest.get(size_at..)?, 4)?.0);
        let state = rest.split_off(..(size as usize).checked_add(size_at + 4)?)?;
        if number & BY_PATH == 0 || !gone(number ^ BY_PATH) {
            kept.extend_from_slice(state);
        }
    }
    if kept.len() == header.len() {
        kept.clear();
    }
    (kept.len() < packet.len()).then_some(kept)
}
