//! Values to bytes, each at the end of `out`.

use super::{
    ARRAY, BOOL, DICTIONARY, Element, FLOAT, INT, Leaf, NIL, NODE, OBJECT, PACKED_STRING_ARRAY,
    RESOURCE, SHORT_FLOAT, TRUE, element_shape,
};

/// A signed one is zigzagged.
#[inline]
fn varint(value: impl serde::Serialize, out: &mut Vec<u8>) {
    postcard::to_io(&value, out).expect("writing to memory cannot fail");
}

#[inline]
fn tagged(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    out.extend_from_slice(bytes);
}

/// A first byte, a count, and what was counted.
#[inline]
fn counted(tag: u8, count: usize, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    varint(count as u64, out);
    out.extend_from_slice(bytes);
}

/// Always inlined, because each caller knows which leaf it has.
#[inline(always)]
pub fn write_leaf(leaf: &Leaf, out: &mut Vec<u8>) {
    match *leaf {
        Leaf::Nil => out.push(NIL),
        Leaf::Bool(value) => out.push(if value { TRUE } else { BOOL }),
        Leaf::Int(value) => {
            out.push(INT);
            varint(value, out);
        }
        Leaf::Float(long) if f64::from(long as f32) == long => {
            tagged(SHORT_FLOAT, &(long as f32).to_le_bytes(), out)
        }
        Leaf::Float(long) => tagged(FLOAT, &long.to_le_bytes(), out),
        Leaf::Text(kind, text) => counted(kind, text.len(), text.as_bytes(), out),
        Leaf::Texts(ref texts) => {
            counted(PACKED_STRING_ARRAY, texts.len(), &[], out);
            texts.iter().for_each(|each| text(each, out));
        }
        Leaf::Plain(kind, bytes) => tagged(kind, bytes, out),
        Leaf::Packed(kind, bytes) => {
            let (size, _) = element_shape(kind).expect("the type is that of a packed array");
            counted(kind, bytes.len() / size, bytes, out);
        }
        Leaf::Object(bytes) => counted(OBJECT, bytes.len(), bytes, out),
        Leaf::Node(id) => {
            out.push(NODE);
            varint(id.to_number() as u64, out);
        }
        Leaf::Resource(path) => counted(RESOURCE, path.len(), path.as_bytes(), out),
    }
}

fn text(text: &str, out: &mut Vec<u8>) {
    varint(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

fn element(element: Element, out: &mut Vec<u8>) {
    out.push(element.kind);
    if element.kind == OBJECT {
        text(element.class, out);
        text(element.script, out);
    }
}

/// The elements are to follow.
pub fn write_array(kind: Element, count: usize, out: &mut Vec<u8>) {
    out.push(ARRAY);
    element(kind, out);
    varint(count as u64, out);
}

/// Each key and its value are to follow.
pub fn write_dictionary(kinds: [Element; 2], count: usize, out: &mut Vec<u8>) {
    out.push(DICTIONARY);
    kinds.into_iter().for_each(|kind| element(kind, out));
    varint(count as u64, out);
}
