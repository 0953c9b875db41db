//! A TURN client over UDP (RFC 8656), for the relay's own server and for coturn alike.
//!
//! Both peers allocate, and each binds a channel to the other's allocation. There is an allocation
//! only while a path wants one. Whatever goes wrong with it, the cure is a new one.

mod allocation;
mod channels;
mod signer;

use std::net::SocketAddr;
use std::time::Duration;

use tandem_rendezvous::Ticket;
use turn_types::channel::ChannelData;

use super::Outbox;
use super::relay::RelayClient;
use allocation::Allocation;

pub(crate) const CHANNEL_HEADER_BYTES: usize = 4;
/// How long an allocation or a channel is kept up after it was last wanted.
const LINGER: Duration = Duration::from_secs(10);
/// The least time between two allocations, and between two checks of one.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Turn {
    allocation: Option<Allocation>,
    /// Goes before the newest, once.
    kept_ticket: Option<Ticket>,
    wanted_until: Duration,
    next_allocation: Duration,
    next_doubt: Duration,
}

impl Turn {
    pub fn server(&self) -> Option<SocketAddr> {
        Some(self.allocation.as_ref()?.server)
    }

    pub fn relayed(&self) -> Option<SocketAddr> {
        self.allocation.as_ref()?.relayed
    }

    /// Asks for an allocation, and for a channel to `peer`, for some seconds from now.
    pub fn want(&mut self, now: Duration, peer: Option<SocketAddr>) {
        self.wanted_until = now + LINGER;
        if let (Some(allocation), Some(peer)) = (&mut self.allocation, peer) {
            allocation.want(now, peer, self.wanted_until);
        }
    }

    /// Checks the allocation, since a server drops data for one that it lacks without a word.
    pub fn doubt(&mut self, now: Duration) {
        if let Some(allocation) = &mut self.allocation
            && now >= self.next_doubt
        {
            self.next_doubt = now + PAUSE;
            allocation.check(now);
        }
    }

    pub fn poll(&mut self, now: Duration, relay: &mut RelayClient, outbox: &mut Outbox) {
        let is_wanted = now < self.wanted_until;
        if let Some(allocation) = &self.allocation {
            if allocation.has_failed {
                // The ticket may be the cause.
                relay.doubt(now);
                self.kept_ticket = allocation.ticket_to_keep();
            }
            if allocation.has_failed || !is_wanted || relay.turn_server() != self.server() {
                self.release(outbox);
            }
        }
        if is_wanted
            && self.allocation.is_none()
            && now >= self.next_allocation
            && let (Some(server), Some(ticket)) = (relay.turn_server(), &relay.ticket)
        {
            self.next_allocation = now + PAUSE;
            let kept = self.kept_ticket.take();
            self.allocation = Some(Allocation::new(server, kept.as_ref().unwrap_or(ticket)));
        }
        if let Some(allocation) = &mut self.allocation {
            allocation.poll(now, outbox);
        }
    }

    /// Takes a STUN message from the server.
    pub fn handle(&mut self, now: Duration, datagram: &[u8]) {
        if let Some(allocation) = &mut self.allocation {
            allocation.handle(now, datagram);
        }
    }

    pub fn release(&mut self, outbox: &mut Outbox) {
        if let Some(allocation) = self.allocation.take() {
            allocation.release(outbox);
        }
    }

    /// Writes the datagram that carries `payload` to `peer`, and returns where to send it.
    pub fn wrap(&self, peer: SocketAddr, payload: &[u8], out: &mut Vec<u8>) -> Option<SocketAddr> {
        let allocation = self.allocation.as_ref()?;
        let number = allocation.channels.number_of(peer)?;
        out.resize(CHANNEL_HEADER_BYTES + payload.len(), 0);
        ChannelData::new(number, payload).write_into_unchecked(out);
        Some(allocation.server)
    }

    /// The sender and the payload of the server's channel data.
    pub fn unwrap<'a>(&self, datagram: &'a [u8]) -> Option<(SocketAddr, &'a [u8])> {
        let (number, length) = ChannelData::parse_header(datagram).ok()?;
        let payload = datagram.get(CHANNEL_HEADER_BYTES..)?.get(..length)?;
        Some((self.allocation.as_ref()?.channels.peer_of(number)?, payload))
    }
}
