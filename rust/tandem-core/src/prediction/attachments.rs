//! What a predicted object holds, and what holds it.

use crate::state::Socket;
use crate::wire::{BitReader, BitWriter, DecodeError};
use crate::{NetId, limits};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attachments {
    pub socket: Option<Socket>,
    /// In the order of their indices, each with the digest of its socket's path.
    pub items: Vec<(NetId, u32)>,
}

fn write_pair((id, path): (NetId, u32), out: &mut BitWriter) {
    out.number(id.index, 4);
    out.number(id.generation, 0);
    out.bits(path.into(), 32);
}

fn read_pair(reader: &mut BitReader) -> Result<(NetId, u32), DecodeError> {
    let id = NetId { index: reader.number(4)?, generation: reader.number(0)? };
    Ok((id, reader.bits(32)? as u32))
}

impl Attachments {
    /// Only an unusual pace follows them, so having none takes no bit.
    pub(super) fn write(&self, out: &mut BitWriter) {
        if *self == Self::default() {
            return;
        }
        out.flag(true);
        out.flag(self.socket.is_some());
        if let Some(socket) = self.socket {
            write_pair((socket.holder, socket.path), out);
        }
        out.number(self.items.len() as u32, 0);
        self.items.iter().for_each(|item| write_pair(*item, out));
    }

    pub(super) fn read(reader: &mut BitReader) -> Result<Self, DecodeError> {
        if reader.finish().is_ok() || !reader.flag()? {
            return Ok(Self::default());
        }
        let socket = reader.flag()?.then(|| read_pair(reader)).transpose()?;
        let count = reader.number(0)?;
        if count as usize > limits::HELD_ITEMS {
            return Err(DecodeError::Malformed("an object holds too many items"));
        }
        let items = (0..count).map(|_| read_pair(reader)).collect::<Result<_, _>>()?;
        Ok(Self { socket: socket.map(|(holder, path)| Socket { holder, path }), items })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::Motion;

    #[test]
    fn attachments_travel_with_a_motion_up_to_their_limit() {
        let id = |index| NetId { index, generation: 3 };
        let holding = |count: usize| {
            let items = (0..count as u32).map(|index| (id(index), u32::MAX - index)).collect();
            let socket = Some(Socket { holder: id(NetId::MAX_OBJECTS - 1), path: 7 });
            Motion { attachments: Attachments { socket, items }, ..Motion::default() }
        };
        let full = holding(limits::HELD_ITEMS);
        assert_eq!(Motion::decode(&full.encode()).ok(), Some(full));
        assert!(Motion::decode(&holding(limits::HELD_ITEMS + 1).encode()).is_err());
    }
}
