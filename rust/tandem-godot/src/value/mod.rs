//! Variants to and from the format of [`tandem_core::wire::value`], and arithmetic on them.

mod compare;
mod decode;
mod encode;
mod numbers;
mod plain;

pub use compare::is_close;
pub use decode::{decode, decode_finite, decode_with_objects};
pub use encode::{EncodeError, encode, encode_with_objects};
pub use numbers::Numbers;
