//! TURN's four requests, once their sender is known.

use std::net::SocketAddrV4;
use std::ops::RangeInclusive;
use std::time::Duration;

use stun_types::AddressFamily;
use stun_types::attribute::{
    AttributeType, ErrorCode, MessageIntegrity, Nonce, Realm, Username, XorMappedAddress,
};
use stun_types::message::Message;
use stun_types::prelude::*;
use turn_types::attribute::{
    ChannelNumber, DontFragment, Lifetime, RequestedAddressFamily, RequestedTransport,
    XorPeerAddress, XorRelayedAddress,
};
use turn_types::message::{ALLOCATE, CHANNEL_BIND, CREATE_PERMISSION, REFRESH};

use super::allocations::{Allocation, Allocations, as_peer};
use crate::parties::{Parties, Party};
use crate::{Path, tickets};

/// Every allocation gets this, whatever it asks for.
const ALLOCATION_LIFETIME: Duration = Duration::from_secs(600);
/// As in RFC 5766. Its successor has fewer, but clients of both are about.
const CHANNELS: RangeInclusive<u16> = 0x4000..=0x7fff;

/// The attributes that may not be ignored, and are not.
pub const UNDERSTOOD: [AttributeType; 10] = [
    Username::TYPE,
    Realm::TYPE,
    Nonce::TYPE,
    MessageIntegrity::TYPE,
    ChannelNumber::TYPE,
    DontFragment::TYPE,
    Lifetime::TYPE,
    RequestedAddressFamily::TYPE,
    RequestedTransport::TYPE,
    XorPeerAddress::TYPE,
];

/// The attributes of a success, or STUN's code for an error.
pub type Response = Result<Vec<Box<dyn AttributeWrite>>, u16>;

/// A request whose credentials are right.
pub struct Call<'a> {
    pub now: Duration,
    pub from: Path,
    pub party: Party,
    pub username: &'a str,
    pub message: &'a Message<'a>,
}

fn lifetime(duration: Duration) -> Box<Lifetime> {
    Box::new(Lifetime::new(duration.as_secs() as u32))
}

impl Call<'_> {
    pub fn carry_out(&self, allocations: &mut Allocations, parties: &mut Parties) -> Response {
        let method = self.message.method();
        if method == ALLOCATE {
            return self.allocate(allocations, parties);
        }
        let allocation =
            allocations.get_mut(self.from.origin()).ok_or(ErrorCode::ALLOCATION_MISMATCH)?;
        if allocation.username != self.username {
            return Err(ErrorCode::WRONG_CREDENTIALS);
        }
        match method {
            REFRESH
                if self.message.attribute().is_ok_and(|asked: Lifetime| asked.seconds() == 0) =>
            {
                allocations.remove(parties, self.from.origin());
                Ok(vec![lifetime(Duration::ZERO)])
            }
            REFRESH => {
                allocation.expires_at = self.now + ALLOCATION_LIFETIME;
                Ok(vec![lifetime(ALLOCATION_LIFETIME)])
            }
            CREATE_PERMISSION => {
                allocation.permit(self.now, &self.peers()?)?;
                Ok(Vec::new())
            }
            CHANNEL_BIND => {
                let channel =
                    self.message.attribute().map(|number: ChannelNumber| number.channel());
                let channel = channel.ok().filter(|channel| CHANNELS.contains(channel));
                allocation.bind(
                    self.now,
                    channel.ok_or(ErrorCode::BAD_REQUEST)?,
                    self.peers()?[0],
                )?;
                Ok(Vec::new())
            }
            _ => Err(ErrorCode::BAD_REQUEST),
        }
    }

    fn allocate(&self, allocations: &mut Allocations, parties: &mut Parties) -> Response {
        let transaction = self.message.transaction_id();
        let seat = tickets::seat_of(self.now, self.username).ok_or(ErrorCode::UNAUTHORIZED)?;
        let transport: RequestedTransport =
            self.message.attribute().or(Err(ErrorCode::BAD_REQUEST))?;
        if transport.protocol() != RequestedTransport::UDP {
            return Err(ErrorCode::UNSUPPORTED_TRANSPORT_PROTOCOL);
        }
        let family = self.message.attribute().map(|asked: RequestedAddressFamily| asked.family());
        if family.is_ok_and(|family| family != AddressFamily::IPV4) {
            return Err(ErrorCode::ADDRESS_FAMILY_NOT_SUPPORTED);
        }
        let mut allocation =
            Allocation::new(self.from, self.party, seat, self.username, transaction.into());
        allocation.expires_at = self.now + ALLOCATION_LIFETIME;
        let relayed = allocation.relayed;
        let is_repeated = allocations.get(self.from.origin()).is_some_and(|former| {
            former.transaction == allocation.transaction && former.username == self.username
        });
        if !is_repeated {
            allocations.insert(parties, allocation)?;
        }
        Ok(vec![
            Box::new(XorRelayedAddress::new(relayed.into(), transaction)),
            lifetime(ALLOCATION_LIFETIME),
            Box::new(XorMappedAddress::new(self.from.remote, transaction)),
        ])
    }

    /// The peers that the request names; at least one.
    fn peers(&self) -> Result<Vec<SocketAddrV4>, u16> {
        let mut peers = Vec::new();
        for (_, raw) in self.message.iter_attributes() {
            if raw.get_type() == XorPeerAddress::TYPE {
                let peer = XorPeerAddress::from_raw(raw).or(Err(ErrorCode::BAD_REQUEST))?;
                let peer = as_peer(peer.addr(self.message.transaction_id()));
                peers.push(peer.ok_or(ErrorCode::FORBIDDEN)?);
            }
        }
        if peers.is_empty() { Err(ErrorCode::BAD_REQUEST) } else { Ok(peers) }
    }
}
