//! Feeds Tandem's decoders hostile bytes.
//!
//! Each [`target`] stands on one side of a trust boundary, and panics if a promise is broken. The
//! same body runs under libFuzzer (`ci/fuzz`) and under seeded mutation (`cargo test`). Its first
//! inputs are the real traffic of the short games in [`play`].

pub mod handshake;
pub mod play;
pub mod script;
pub mod target;

mod heap;
