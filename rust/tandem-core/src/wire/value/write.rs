//! Values to bytes, each at the end of `out`.

use super::{
    ARRAY, BOOL, DICTIONARY, Element, FLOAT, INT, Leaf, NIL, NODE, OBJECT, PACKED_STRING_ARRAY,
    RESOURCE, SHORT_FLOAT, TRUE, Type, element_shape,
};

/// As postcard writes it, whose writer takes several times as long. Containers are mostly these.
#[inline(always)]
fn varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline(always)]
fn tagged(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    out.extend_from_slice(bytes);
}

/// A first byte and a number. The usual sizes take one write.
#[inline(always)]
fn numbered(tag: u8, number: u64, out: &mut Vec<u8>) {
    let more = |shift: u32| (number >> shift) as u8 | 0x80;
    match number {
        ..0x80 => out.extend_from_slice(&[tag, number as u8]),
        0x80..0x4000 => out.extend_from_slice(&[tag, more(0), (number >> 7) as u8]),
        0x4000..0x20_0000 => out.extend_from_slice(&[tag, more(0), more(7), (number >> 14) as u8]),
        _ => {
            out.extend_from_slice(&[tag, more(0), more(7), more(14)]);
            varint(number >> 21, out);
        }
    }
}

/// A first byte, a count, and what was counted.
#[inline]
fn counted(tag: u8, count: usize, bytes: &[u8], out: &mut Vec<u8>) {
    numbered(tag, count as u64, out);
    out.extend_from_slice(bytes);
}

/// Always inlined, because each caller knows which leaf it has.
#[inline(always)]
pub fn write_leaf(leaf: &Leaf, out: &mut Vec<u8>) {
    match *leaf {
        Leaf::Nil => out.push(NIL),
        Leaf::Bool(value) => out.push(if value { TRUE } else { BOOL }),
        Leaf::Int(value) => {
            numbered(INT, ((value << 1) ^ (value >> 63)) as u64, out);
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

/// A [`Leaf::Text`] from UTF-32, as Godot holds it. What is no character becomes U+FFFD.
pub fn write_characters(kind: Type, characters: &[u32], out: &mut Vec<u8>) {
    /// Most keys are no longer, and for those one write of a fixed size is quickest.
    const SHORT: usize = 16;
    let (start, len, mut all) = (out.len(), characters.len(), 0);
    let mut narrow = |character: u32| {
        all |= character;
        character as u8
    };
    if (4..=SHORT).contains(&len) {
        out.extend_from_slice(&[0; 2 + SHORT]);
        let (head, text) = out[start..].split_at_mut(2);
        head.copy_from_slice(&[kind, len as u8]);
        // Four at a time, of which the last may overlap.
        for place in [0, 4, 8, 12].map(|place| place.min(len - 4)) {
            let four: [u32; 4] = characters[place..place + 4].try_into().expect("it has four");
            text[place..place + 4].copy_from_slice(&four.map(&mut narrow));
        }
        out.truncate(start + 2 + len);
    } else {
        numbered(kind, len as u64, out);
        out.extend(characters.iter().map(|&character| narrow(character)));
    }
    if all >= 0x80 {
        out.truncate(start);
        let replaced = |&it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER);
        write_leaf(&Leaf::Text(kind, &String::from_iter(characters.iter().map(replaced))), out);
    }
}

fn text(text: &str, out: &mut Vec<u8>) {
    varint(text.len() as u64, out);
    out.extend_from_slice(text.as_bytes());
}

#[inline(always)]
fn element(element: Element, out: &mut Vec<u8>) {
    out.push(element.kind);
    if element.kind == OBJECT {
        text(element.class, out);
        text(element.script, out);
    }
}

/// The elements are to follow.
#[inline(always)]
pub fn write_array(kind: Element, count: usize, out: &mut Vec<u8>) {
    out.push(ARRAY);
    element(kind, out);
    varint(count as u64, out);
}

/// Each key and its value are to follow.
#[inline(always)]
pub fn write_dictionary(kinds: [Element; 2], count: usize, out: &mut Vec<u8>) {
    out.push(DICTIONARY);
    element(kinds[0], out);
    element(kinds[1], out);
    varint(count as u64, out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_characters_are_written_as_postcard_would() {
        for number in (0..63).flat_map(|bits| [(1 << bits) - 1, 1 << bits, -1 << bits]) {
            let mut out = Vec::new();
            write_leaf(&Leaf::Int(number), &mut out);
            assert_eq!(out, postcard::to_stdvec(&(INT, number)).unwrap());
        }
        for (len, last) in (0..200).flat_map(|len| [(len, "!"), (len, "語"), (len, "")]) {
            let text = String::from_iter(('a'..='z').cycle().take(len)) + last;
            let mut out = vec![9];
            write_characters(4, &Vec::from_iter(text.chars().map(u32::from)), &mut out);
            assert_eq!(out, postcard::to_stdvec(&(9u8, 4u8, text)).unwrap());
        }
    }
}
