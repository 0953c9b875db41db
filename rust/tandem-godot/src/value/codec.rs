//! What a value may hold beyond plain data, which depends on who sends it and in what.

use godot::prelude::*;
use tandem_core::limits::{VALUE_BYTES, VALUE_ELEMENTS};
use tandem_core::wire::value::{Accept, read, read_elements};
use tandem_core::{NetId, PeerId};

use super::EncodeError;

pub type Arguments = smallvec::SmallVec<[Variant; 4]>;

/// Translates between replicated nodes and their ids.
pub trait Nodes {
    fn id_of(&self, node: &Gd<Node>) -> Option<NetId>;
    /// `None` if this peer lacks the node, or `sender` may not name it. This can run scripts.
    fn node_of(&self, id: NetId, sender: PeerId) -> Option<Gd<Node>>;
}

#[derive(Clone, Copy)]
pub struct Codec<'a> {
    /// Without this, neither a node nor a resource can be named.
    pub nodes: Option<&'a dyn Nodes>,
    pub sender: PeerId,
    pub accept: Accept,
    pub most_bytes: usize,
}

impl Codec<'_> {
    pub const PLAIN: Self =
        Self { nodes: None, sender: PeerId::SERVER, accept: Accept::Data, most_bytes: VALUE_BYTES };

    /// Replaces the contents of `out`.
    #[inline]
    pub fn encode(&self, value: &Variant, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        out.clear();
        self.write(value, 0, out, &mut { VALUE_ELEMENTS })
    }

    /// Whether two encoded values are equal, give or take rounding.
    pub fn is_close(&self, a: &[u8], b: &[u8]) -> bool {
        a == b || self.decode(a).zip(self.decode(b)).is_some_and(|(a, b)| super::is_close(&a, &b))
    }

    /// Malformed bytes give `None`, and make the engine log nothing.
    pub fn decode(&self, bytes: &[u8]) -> Option<Variant> {
        if bytes.len() > self.most_bytes {
            return None;
        }
        read(bytes, self.accept, self)
    }

    /// The same for the elements of an array.
    pub fn decode_elements(&self, bytes: &[u8]) -> Option<Arguments> {
        let mut elements = Arguments::new();
        if bytes.len() > self.most_bytes {
            return None;
        }
        read_elements(bytes, self.accept, self, |element| elements.push(element))?;
        Some(elements)
    }
}

/// For plain data.
pub fn encode(value: &Variant, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    Codec::PLAIN.encode(value, out)
}

/// For plain data. It refuses NaN and infinity, at any depth.
pub fn decode_finite(bytes: &[u8]) -> Option<Variant> {
    Codec { accept: Accept::Finite, ..Codec::PLAIN }.decode(bytes)
}
