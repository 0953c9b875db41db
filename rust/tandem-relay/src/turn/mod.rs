//! STUN (RFC 8489) and TURN over UDP (RFC 8656), between the members of one room.

mod allocations;
mod methods;
mod requests;

use std::net::SocketAddrV4;
use std::time::Duration;

use stun_types::message::{Message, MessageClass, MessageWriteVec, StunWriteError};
use stun_types::prelude::*;
use turn_types::attribute::{Data, XorPeerAddress};
use turn_types::channel::ChannelData;
use turn_types::message::{DATA, SEND};

use self::allocations::{Allocation, Allocations, as_peer};
use self::requests::Requests;
use crate::Path;
use crate::exchange::{Outcome, Shared};
use crate::metrics::Dropped;

const CHANNEL_HEADER_BYTES: usize = 4;

pub struct Turn {
    pub allocations: Allocations,
    requests: Requests,
    /// Holds the datagram that is being relayed.
    buffer: Vec<u8>,
}

impl Turn {
    pub fn new(secret: &[u8], most_allocations: usize) -> Self {
        let allocations = Allocations::new(most_allocations);
        Self { allocations, requests: Requests::new(secret), buffer: Vec::new() }
    }

    pub fn handle_channel_data(
        &mut self,
        shared: &mut Shared,
        now: Duration,
        from: Path,
        datagram: &[u8],
    ) -> Result<Outcome<'_>, Dropped> {
        let message = ChannelData::parse(datagram).or(Err(Dropped::Malformed))?;
        let peer = |sender: &Allocation| sender.peer_on(now, message.id());
        self.forward(shared, now, from, peer, message.data())
    }

    pub fn handle_stun(
        &mut self,
        shared: &mut Shared,
        now: Duration,
        from: Path,
        datagram: &[u8],
    ) -> Result<Outcome<'_>, Dropped> {
        let message = Message::from_bytes(datagram).or(Err(Dropped::Malformed))?;
        match message.class() {
            MessageClass::Request => {
                let answer =
                    self.requests.answer(&mut self.allocations, shared, now, from, &message);
                Ok(Outcome::Answer(from, answer?))
            }
            MessageClass::Indication if message.method() == SEND => {
                let peer: XorPeerAddress = message.attribute().or(Err(Dropped::Malformed))?;
                let data: Data = message.attribute().or(Err(Dropped::Malformed))?;
                let peer = as_peer(peer.addr(message.transaction_id()));
                let peer = |sender: &Allocation| peer.filter(|&peer| sender.permits(now, peer));
                self.forward(shared, now, from, peer, data.data())
            }
            _ => Err(Dropped::Malformed),
        }
    }

    fn forward(
        &mut self,
        shared: &mut Shared,
        now: Duration,
        from: Path,
        peer: impl FnOnce(&Allocation) -> Option<SocketAddrV4>,
        payload: &[u8],
    ) -> Result<Outcome<'_>, Dropped> {
        let sender = self.allocations.get(from.origin()).ok_or(Dropped::NoAllocation)?;
        let receiver = peer(sender)
            .and_then(|peer| self.allocations.peer_of(sender, peer))
            .filter(|receiver| receiver.permits(now, sender.relayed))
            .ok_or(Dropped::NoPeer)?;
        if !shared.parties.may_send(now, sender.party, payload.len()) {
            return Err(Dropped::Bandwidth);
        }
        if let Some(channel) = receiver.channel_to(now, sender.relayed) {
            self.buffer.resize(CHANNEL_HEADER_BYTES + payload.len(), 0);
            ChannelData::new(channel, payload).write_into_unchecked(&mut self.buffer);
        } else {
            self.buffer = indication(sender.relayed, payload).or(Err(Dropped::Malformed))?;
        }
        shared.counters.relayed_datagrams += 1;
        shared.counters.relayed_bytes += payload.len() as u64;
        Ok(Outcome::Relayed(receiver.path, &self.buffer))
    }
}

fn indication(from: SocketAddrV4, payload: &[u8]) -> Result<Vec<u8>, StunWriteError> {
    let mut out = Message::builder_indication(DATA, MessageWriteVec::new());
    out.add_attribute(&XorPeerAddress::new(from.into(), out.transaction_id()))?;
    out.add_attribute(&Data::new(payload))?;
    Ok(out.finish())
}
