//! ENet's compression, done outside ENet so that all else here sees plain datagrams.

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use rusty_enet::{Compressor, MTU_MAX};

use super::header;

/// Compresses the commands of one datagram.
pub trait Codec: Send {
    fn compress(&mut self, plain: &[u8]) -> Option<Vec<u8>>;

    /// `None` if it is malformed, or longer than `limit`.
    fn decompress(&mut self, packed: &[u8], limit: usize) -> Option<Vec<u8>>;
}

/// ENet's own.
#[derive(Default)]
pub struct RangeCoder(rusty_enet::RangeCoder);

impl Codec for RangeCoder {
    fn compress(&mut self, plain: &[u8]) -> Option<Vec<u8>> {
        written(plain.len(), |out| self.0.compress(&[plain], plain.len(), out))
    }

    fn decompress(&mut self, packed: &[u8], limit: usize) -> Option<Vec<u8>> {
        written(limit, |out| self.0.decompress(packed, out))
    }
}

fn written(limit: usize, write: impl FnOnce(&mut [u8]) -> usize) -> Option<Vec<u8>> {
    let mut out = vec![0; limit];
    let length = write(&mut out);
    out.truncate(length);
    (length > 0).then_some(out)
}

pub struct Zlib;

impl Codec for Zlib {
    fn compress(&mut self, plain: &[u8]) -> Option<Vec<u8>> {
        Some(compress_to_vec_zlib(plain, 6))
    }

    fn decompress(&mut self, packed: &[u8], limit: usize) -> Option<Vec<u8>> {
        decompress_to_vec_zlib_with_limit(packed, limit).ok()
    }
}

/// `None` if the datagram is to go as it is. A greeting does, so that its trailer can be seen.
pub(super) fn pack(codec: &mut dyn Codec, datagram: &[u8]) -> Option<Vec<u8>> {
    let (head, commands) = datagram.split_at_checked(header::length(datagram))?;
    if commands.is_empty() || header::is_greeting(datagram) {
        return None;
    }
    let packed = codec.compress(commands).filter(|packed| packed.len() < commands.len())?;
    Some([&[head[0] | header::COMPRESSED], &head[1..], &packed].concat())
}

/// `None` if the datagram is not compressed, or not with this codec. ENet ignores the latter.
pub(super) fn unpack(codec: &mut dyn Codec, datagram: &[u8]) -> Option<Vec<u8>> {
    let (head, packed) = datagram.split_at_checked(header::length(datagram))?;
    if head[0] & header::COMPRESSED == 0 || packed.is_empty() {
        return None;
    }
    let commands = codec.decompress(packed, MTU_MAX - head.len())?;
    Some([&[head[0] & !header::COMPRESSED], &head[1..], &commands].concat())
}
