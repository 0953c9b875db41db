//! Variants to and from the format of [`tandem_core::wire::value`], and arithmetic on them.

mod blend;
mod codec;
mod compare;
mod decode;
mod encode;
mod numbers;
mod plain;
mod resources;

pub use blend::Blend;
pub use codec::{Arguments, Codec, Nodes, decode_finite, encode};
pub use compare::{is_close, is_similar};
pub use encode::EncodeError;
pub use numbers::Numbers;
