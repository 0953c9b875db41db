//! Godot's values as compact bytes, without Godot. The first byte is its number for the type.
//!
//! Every rule of the format is here, so whatever builds values from it only has to convert.

mod mentions;
mod read;
mod write;

pub use mentions::{mentions, named_nodes};
pub use read::{Accept, Build, read, read_elements};
pub use write::{write_array, write_characters, write_dictionary, write_leaf};

use crate::NetId;

/// A number of `Variant.Type`.
pub type Type = u8;

/// As the type of a container's elements, it allows any.
pub const NIL: Type = 0;
const BOOL: Type = 1;
const INT: Type = 2;
const FLOAT: Type = 3;
const STRING: Type = 4;
const STRING_NAME: Type = 21;
const NODE_PATH: Type = 22;
pub const OBJECT: Type = 24;
const DICTIONARY: Type = 27;
const ARRAY: Type = 28;
const PACKED_STRING_ARRAY: Type = 34;
const LAST_TYPE: Type = 38;

/// First bytes beyond Godot's own. `BOOL` alone is false.
const TRUE: u8 = 64;
const SHORT_FLOAT: u8 = 65;
const NODE: u8 = 66;
const RESOURCE: u8 = 67;

/// What a container's elements must be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Element<'a> {
    pub kind: Type,
    /// For objects: the engine's class, and the path of a script or nothing.
    pub class: &'a str,
    pub script: &'a str,
}

impl From<Type> for Element<'_> {
    #[inline(always)]
    fn from(kind: Type) -> Self {
        Self { kind, ..Self::default() }
    }
}

/// Any value but an array or a dictionary.
#[derive(Clone, Debug, PartialEq)]
pub enum Leaf<'a> {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A string, a string name or a node path.
    Text(Type, &'a str),
    /// A packed array of strings.
    Texts(Vec<&'a str>),
    /// A vector, a colour, a transform or the like: its numbers, little-endian.
    Plain(Type, &'a [u8]),
    /// A packed array of numbers or of those: a whole number of elements.
    Packed(Type, &'a [u8]),
    /// In Godot's own format.
    Object(&'a [u8]),
    /// A replicated node.
    Node(NetId),
    /// The path of a resource that is a file of the game.
    Resource(&'a str),
}

#[derive(Clone, Copy)]
enum Number {
    Integer,
    Single,
    Double,
}

/// The size of a [`Leaf::Plain`], and what it is made of.
fn plain_shape(kind: Type) -> Option<(usize, Number)> {
    use Number::{Integer, Single};
    Some(match kind {
        5 => (8, Single),                      // Vector2
        6 => (8, Integer),                     // Vector2i
        9 => (12, Single),                     // Vector3
        10 => (12, Integer),                   // Vector3i
        7 | 12 | 14 | 15 | 20 => (16, Single), // Rect2, Vector4, Plane, Quaternion, Color
        8 | 13 => (16, Integer),               // Rect2i, Vector4i
        11 | 16 => (24, Single),               // Transform2D, AABB
        17 => (36, Single),                    // Basis
        18 => (48, Single),                    // Transform3D
        19 => (64, Single),                    // Projection
        _ => return None,
    })
}

/// The same for one element of a [`Leaf::Packed`].
fn element_shape(kind: Type) -> Option<(usize, Number)> {
    use Number::{Double, Integer, Single};
    Some(match kind {
        29 => (1, Integer),
        30 => (4, Integer),
        31 => (8, Integer),
        32 => (4, Single),
        33 => (8, Double),
        35 => (8, Single),       // Vector2
        36 => (12, Single),      // Vector3
        37 | 38 => (16, Single), // Color, Vector4
        _ => return None,
    })
}
