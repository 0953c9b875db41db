//! Takes the built-in scripts, and the names of types and files, out of scenes and resources.

use memchr::memmem;

use crate::Engine;
use crate::lexer::read_string;

/// What is compressed has this, then the mode, the size of a block, the whole size, the packed size
/// of each block, and the blocks.
const COMPRESSED: &[u8] = b"RSCC";
/// The engine writes blocks of 4 KiB.
const MAX_BLOCK_BYTES: usize = 1 << 20;

/// A built-in script of a text scene.
pub struct BuiltIn {
    pub source: String,
    /// For each byte of the source, where it is in the scene.
    pub offsets: Vec<usize>,
}

/// Each quoted value that follows `key`, which ends in the opening quote, with its offset.
fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    memmem::find_iter(text.as_bytes(), key).map(move |found| {
        let quote = found + key.len() - 1;
        let (range, _) = read_string(&text[quote..], false);
        (quote + range.start, &text[quote..][range])
    })
}

/// The types of the nodes and resources in a text scene, and the files that it uses.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    values(text, " type=\"").chain(values(text, " path=\"")).map(|(_, name)| name)
}

pub fn built_in_scripts(text: &str) -> impl Iterator<Item = BuiltIn> {
    values(text, "script/source = \"").map(|(start, escaped)| {
        let mut script = BuiltIn { source: String::new(), offsets: Vec::new() };
        let mut letters = escaped.char_indices();
        while let Some(mut letter) = letters.next() {
            if letter.1 == '\\' {
                letter = match letters.next() {
                    Some((offset, 'n')) => (offset, '\n'),
                    Some((offset, 't')) => (offset, '\t'),
                    other => other.unwrap_or(letter),
                };
            }
            script.source.push(letter.1);
            script.offsets.resize(script.source.len(), start + letter.0);
        }
        script
    })
}

/// The contents of a binary scene, or `None` if it is damaged.
pub fn unpack(file: Vec<u8>, engine: &dyn Engine) -> Option<Vec<u8>> {
    let Some(rest) = file.strip_prefix(COMPRESSED) else {
        return Some(file);
    };
    let mut numbers = rest.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes) as usize);
    let (mode, block_size, size) = (numbers.next()?, numbers.next()?, numbers.next()?);
    if block_size > MAX_BLOCK_BYTES {
        return None;
    }
    let count = size.checked_div(block_size)? + 1;
    let mut blocks = rest.get(count.checked_add(3)?.checked_mul(4)?..)?;
    let mut contents = Vec::new();
    for packed_size in numbers.take(count) {
        let block = blocks.split_off(..packed_size)?;
        if contents.len() < size {
            contents.extend(engine.decompress(block, block_size, mode as u32));
        }
    }
    Some(contents)
}

/// Each string of a binary scene lies between the top byte of its length and a closing zero.
pub fn binary_strings(contents: &[u8]) -> impl Iterator<Item = &str> {
    contents.split(|&byte| byte == 0).filter_map(|bytes| str::from_utf8(bytes).ok())
}
