//! Holds today's code to the released protocol, as it is recorded in `packets`. See docs/protocol.md.

mod objects;
mod recording;
mod session;
mod transport;
mod version_1;
mod version_4;
mod world;
