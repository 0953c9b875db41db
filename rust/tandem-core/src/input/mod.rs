//! A player's input: one frame a tick, sent several times over so that a loss costs nothing. While
//! nothing happens, one idle frame stands for many.

mod buffer;
mod codec;
mod frame;
mod sender;
mod view;
mod watched;

pub(crate) use buffer::InputBuffer;
pub use buffer::{Input, InputStats};
pub use codec::{Bases, read_frames};
pub use frame::{Channel, Frame};
pub(crate) use sender::InputSender;
pub use view::View;
pub use watched::Watched;
