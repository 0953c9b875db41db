//! Real sockets on loopback, and the real clock.

mod harness;
mod udp;
mod websocket;
