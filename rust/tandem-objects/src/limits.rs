//! The bounds and the periods of the protocol.

use std::time::Duration;

/// Clients of one server. ENet has no more slots.
pub const CLIENTS: usize = 4000;
/// After this long, a client that has not signed in gives way to another if the server is full.
pub const SIGN_IN: Duration = Duration::from_secs(15);
/// Interests that one client may have open.
pub const INTERESTS: usize = 64;
/// Zones in one interest.
pub const INTEREST_ZONES: usize = 1024;
/// Zones in all of a client's interests.
pub const CLIENT_ZONES: usize = 4096;
/// Global objects that one client may follow.
pub const CLIENT_GLOBALS: usize = 64;
/// Zones that a client may open or close a second. It may save up for four seconds.
pub const ZONE_CHANGES_PER_SECOND: f64 = 4096.0;
/// This many bytes of the objects that enter and leave through such a change count as one more.
pub const ZONE_CHANGE_BYTES: f64 = 1024.0;
/// A server goes on mirroring a zone for this long after its last viewer has left.
pub const IDLE_WATCH: Duration = Duration::from_secs(1);
/// Bytes that may wait for a client to take them.
pub const CLIENT_BACKLOG: usize = 16 << 20;
/// Bytes that a client may send in fields that reach other clients, and how many it may save up.
pub const RELAYED_BYTES_PER_SECOND: f64 = 131072.0;
pub const RELAYED_BURST: f64 = 16.0 * RELAYED_BYTES_PER_SECOND;
/// For this long after a client lost an object, what it sends to it is dropped and not punished.
pub const GRACE: Duration = Duration::from_secs(30);

/// The stored fields of one object. Its state must fit in one NATS message.
pub const OBJECT_BYTES: usize = 512 << 10;
/// Bytes that may wait in each direction between a repository and the bus.
pub const BUS_QUEUE: usize = 64 << 20;

/// Bytes that a repository keeps of what it has published, to send again after an outage.
pub const REPLAY_BYTES: usize = 16 << 20;

pub const HEARTBEAT: Duration = Duration::from_millis(500);
/// A process that has been silent for this long is taken for dead.
pub const SILENCE: Duration = Duration::from_secs(3);
/// Heartbeats and connections outlast a stalled main thread for this long.
pub const STALL: Duration = Duration::from_secs(60);
/// A connection between a client and a server ends after this much silence.
pub const CONNECTION_TIMEOUT: Duration = Duration::from_secs(5);
/// How often servers check their mirrors and AIs their clients, and how many at a time.
pub const AUDIT: Duration = Duration::from_secs(1);
pub const AUDIT_SIZE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a client may have {INTERESTS} interests of up to {INTEREST_ZONES} zones, and {CLIENT_ZONES} zones in all"
)]
pub struct TooMuchInterest;

/// Whether a client may have an interest of `zones` zones beside `others`.
pub(crate) fn check_interest(
    zones: usize,
    others: impl Iterator<Item = usize>,
) -> Result<(), TooMuchInterest> {
    let (count, total) =
        others.fold((1, zones), |(count, total), zones| (count + 1, total + zones));
    if zones > INTEREST_ZONES || count > INTERESTS || total > CLIENT_ZONES {
        return Err(TooMuchInterest);
    }
    Ok(())
}
