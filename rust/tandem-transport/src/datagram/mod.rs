//! Ways to move datagrams, which may be lost, doubled or reordered.

mod memory;
mod pipe;
mod queue;
#[cfg_attr(not(feature = "sockets"), path = "udp/absent.rs")]
mod udp;

pub use memory::{MemoryNetwork, MemorySocket};
pub(crate) use pipe::Pipe;
pub(crate) use queue::Queue;
pub use udp::UdpSocket;

use std::time::Duration;

use crate::Remote;

/// A datagram longer than this is dropped. Godot's ENet sends at most 1,400 bytes.
pub(crate) const MAX_DATAGRAM_BYTES: usize = 2048;

/// The most datagrams read in one call, so that a flood cannot hold up a frame.
pub(crate) const RECEIVE_BUDGET: usize = 8192;

/// No method blocks, and none fails: a datagram that cannot be sent is lost.
pub trait Datagrams: Send {
    /// Comes before the datagrams of that moment are sent or received.
    fn set_time(&mut self, _now: Duration) {}

    /// May hold the datagram until [`flush`](Self::flush).
    fn send(&mut self, to: Remote, datagram: &[u8]);

    fn flush(&mut self);

    /// Gives `take` what has arrived.
    fn receive(&mut self, take: &mut dyn FnMut(Remote, &[u8]));

    /// From now on only these are heard, and another socket may be bound to the same port.
    fn retire(&mut self, _remotes: &[Remote]) {}

    /// The most bytes that travel in one piece, where that is less than on the internet.
    fn largest_datagram(&self) -> usize {
        usize::MAX
    }
}
