//! What the relay's owner chooses.

use std::net::SocketAddr;

const MAX_ROOMS: usize = 10_000;
const MAX_ROOMS_PER_ADDRESS: usize = 32;
const MAX_ALLOCATIONS: usize = 20_000;
const MAX_ALLOCATIONS_PER_ADDRESS: usize = 64;
const MAX_BROWSERS: usize = 4000;
const MAX_BROWSERS_PER_ADDRESS: usize = 64;
const GUESSES_PER_MINUTE: u32 = 30;
const RELAYED_BYTES_PER_SECOND: u32 = 2 << 20;
const IPV6_PREFIX: u8 = 56;

/// An *address* here is an IPv4 address, or an IPv6 network of `ipv6_prefix` bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    pub rooms: usize,
    pub rooms_per_address: usize,
    pub allocations: usize,
    pub allocations_per_address: usize,
    /// WebSockets, of which a page has one to play and one to search.
    pub browsers: usize,
    pub browsers_per_address: usize,
    /// Rooms that an address may open, enter or miss. It can save up two minutes of them.
    pub guesses_per_minute: u32,
    /// What an address may send through the relay's own TURN. It can save up one second of it.
    pub bytes_per_second: u32,
    pub ipv6_prefix: u8,
    /// With these, the relay carries no game's traffic itself.
    pub coturn: Option<Coturn>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coturn {
    /// Each server's address in either family, or in both.
    pub servers: Vec<Vec<SocketAddr>>,
    /// Their `static-auth-secret`.
    pub secret: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rooms: MAX_ROOMS,
            rooms_per_address: MAX_ROOMS_PER_ADDRESS,
            allocations: MAX_ALLOCATIONS,
            allocations_per_address: MAX_ALLOCATIONS_PER_ADDRESS,
            browsers: MAX_BROWSERS,
            browsers_per_address: MAX_BROWSERS_PER_ADDRESS,
            guesses_per_minute: GUESSES_PER_MINUTE,
            bytes_per_second: RELAYED_BYTES_PER_SECOND,
            ipv6_prefix: IPV6_PREFIX,
            coturn: None,
        }
    }
}
