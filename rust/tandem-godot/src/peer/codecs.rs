//! `ENetConnection`'s compression modes.

use godot::classes::file_access::CompressionMode;
use godot::prelude::*;
use tandem_transport::{Codec, RangeCoder, Zlib};

/// The engine's own, which any thread may use. Its zlib is not used: that logs each bad datagram.
struct Builtin(CompressionMode);

impl Codec for Builtin {
    fn compress(&mut self, plain: &[u8]) -> Option<Vec<u8>> {
        Some(PackedByteArray::from(plain).compress(self.0).ok()?.to_vec())
    }

    fn decompress(&mut self, packed: &[u8], limit: usize) -> Option<Vec<u8>> {
        Some(PackedByteArray::from(packed).decompress(limit, self.0).ok()?.to_vec())
    }
}

pub(super) struct NoSuchMode;

/// `mode` is an `ENetConnection.CompressionMode`.
pub(super) fn codec(mode: i32) -> Result<Option<Box<dyn Codec>>, NoSuchMode> {
    Ok(Some(match mode {
        0 => return Ok(None),
        1 => Box::new(RangeCoder::default()),
        2 => Box::new(Builtin(CompressionMode::FASTLZ)),
        3 => Box::new(Zlib),
        4 => Box::new(Builtin(CompressionMode::ZSTD)),
        _ => return Err(NoSuchMode),
    }))
}
