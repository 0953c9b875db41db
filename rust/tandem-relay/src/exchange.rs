//! What the relay's two parts are handed with a datagram, and what they hand back.

use crate::Path;
use crate::metrics::Counters;
use crate::parties::Parties;
use crate::tickets::Tickets;

pub struct Shared {
    pub parties: Parties,
    pub tickets: Tickets,
    pub counters: Counters,
}

pub enum Outcome<'a> {
    /// Sent only if it is no larger than the request.
    Answer(Path, Vec<u8>),
    /// A game's datagram, for a peer that has asked for its sender's.
    Relayed(Path, &'a [u8]),
}
