//! Real sockets on loopback, and the real clock.

mod browser;
#[allow(dead_code, reason = "the tests of the relay use the rest")]
#[path = "../virtual_time/fake_browser.rs"]
mod fake_browser;
mod harness;
mod udp;
mod websocket;
