//! Who uses TURN, and from whom each takes datagrams.
//!
//! A relayed address is no socket, only a name for a member of a room, and is looked up within the
//! sender's room. So there is no way to reach another room, or anything outside the relay.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::time::Duration;

use stun_types::attribute::ErrorCode;
use tandem_rendezvous::Member;

use crate::Path;
use crate::parties::{Parties, Party};
use crate::path::Origin;
use crate::tickets::{RoomTag, Seat};

/// Of permissions, and of channels, in one allocation.
const MAX_PEERS: usize = 256;
const PERMISSION_LIFETIME: Duration = Duration::from_secs(300);
const CHANNEL_LIFETIME: Duration = Duration::from_secs(600);
/// 240.0.0.0/4 is reserved, so a datagram that is sent there by mistake reaches nobody.
const RELAYED_NETWORK: u32 = 0xf000_0000;

/// It depends on the member alone, so a peer that comes back has the same.
fn relayed_address(Member(bits): Member) -> SocketAddrV4 {
    SocketAddrV4::new(
        Ipv4Addr::from_bits(RELAYED_NETWORK | bits as u32),
        ((bits >> 32) as u16).max(1),
    )
}

/// `None` for what cannot be a relayed address.
pub fn as_peer(address: SocketAddr) -> Option<SocketAddrV4> {
    match address {
        SocketAddr::V4(peer) if peer.ip().to_bits() >= RELAYED_NETWORK => Some(peer),
        _ => None,
    }
}

pub struct Allocation {
    pub path: Path,
    pub party: Party,
    pub username: String,
    /// Of the request that made it, which may come again.
    pub transaction: u128,
    pub relayed: SocketAddrV4,
    pub expires_at: Duration,
    room: RoomTag,
    permissions: HashMap<Ipv4Addr, Duration>,
    channels: HashMap<u16, (SocketAddrV4, Duration)>,
    numbers: HashMap<SocketAddrV4, u16>,
}

impl Allocation {
    pub fn new(path: Path, party: Party, seat: Seat, username: &str, transaction: u128) -> Self {
        Self {
            path,
            party,
            username: username.to_owned(),
            transaction,
            relayed: relayed_address(seat.member),
            expires_at: Duration::ZERO,
            room: seat.room,
            permissions: HashMap::new(),
            channels: HashMap::new(),
            numbers: HashMap::new(),
        }
    }

    pub fn permits(&self, now: Duration, peer: SocketAddrV4) -> bool {
        self.permissions.get(peer.ip()).is_some_and(|&until| now < until)
    }

    pub fn peer_on(&self, now: Duration, channel: u16) -> Option<SocketAddrV4> {
        let &(peer, until) = self.channels.get(&channel)?;
        if now < until { Some(peer) } else { None }
    }

    pub fn channel_to(&self, now: Duration, peer: SocketAddrV4) -> Option<u16> {
        let channel = *self.numbers.get(&peer)?;
        self.peer_on(now, channel).and(Some(channel))
    }

    /// Permits all of them, or none. An error is STUN's code.
    pub fn permit(&mut self, now: Duration, peers: &[SocketAddrV4]) -> Result<(), u16> {
        self.permissions.retain(|_, until| now < *until);
        let new = peers.iter().filter(|peer| !self.permissions.contains_key(peer.ip()));
        if self.permissions.len() + new.count() > MAX_PEERS {
            return Err(ErrorCode::INSUFFICIENT_CAPACITY);
        }
        self.permissions.extend(peers.iter().map(|peer| (*peer.ip(), now + PERMISSION_LIFETIME)));
        Ok(())
    }

    pub fn bind(&mut self, now: Duration, channel: u16, peer: SocketAddrV4) -> Result<(), u16> {
        for (_, (peer, _)) in self.channels.extract_if(|_, (_, until)| now >= *until) {
            self.numbers.remove(&peer);
        }
        match (self.peer_on(now, channel), self.numbers.contains_key(&peer)) {
            (Some(bound), _) if bound == peer => {}
            (Some(_), _) | (None, true) => return Err(ErrorCode::BAD_REQUEST),
            (None, false) if self.channels.len() < MAX_PEERS => {}
            (None, false) => return Err(ErrorCode::INSUFFICIENT_CAPACITY),
        }
        self.permit(now, &[peer])?;
        self.channels.insert(channel, (peer, now + CHANNEL_LIFETIME));
        self.numbers.insert(peer, channel);
        Ok(())
    }
}

pub struct Allocations {
    by_remote: HashMap<Origin, Allocation>,
    by_relayed: HashMap<(RoomTag, SocketAddrV4), Origin>,
    most: usize,
}

impl Allocations {
    pub fn new(most: usize) -> Self {
        Self { by_remote: HashMap::new(), by_relayed: HashMap::new(), most }
    }

    pub fn len(&self) -> usize {
        self.by_remote.len()
    }

    pub fn get(&self, remote: Origin) -> Option<&Allocation> {
        self.by_remote.get(&remote)
    }

    pub fn get_mut(&mut self, remote: Origin) -> Option<&mut Allocation> {
        self.by_remote.get_mut(&remote)
    }

    /// The allocation with this relayed address in the sender's room.
    pub fn peer_of(&self, sender: &Allocation, peer: SocketAddrV4) -> Option<&Allocation> {
        self.by_remote.get(self.by_relayed.get(&(sender.room, peer))?)
    }

    /// Replaces what the member had at another address, and what its address had in another room.
    /// Neither can be released by a peer that has moved or crashed.
    pub fn insert(&mut self, parties: &mut Parties, allocation: Allocation) -> Result<(), u16> {
        let (remote, name) = (allocation.path.origin(), (allocation.room, allocation.relayed));
        self.remove(parties, remote);
        if let Some(&former) = self.by_relayed.get(&name) {
            self.remove(parties, former);
        }
        if self.by_remote.len() >= self.most {
            return Err(ErrorCode::INSUFFICIENT_CAPACITY);
        }
        if !parties.take_allocation(allocation.party) {
            return Err(ErrorCode::ALLOCATION_QUOTA_REACHED);
        }
        self.by_relayed.insert(name, remote);
        self.by_remote.insert(remote, allocation);
        Ok(())
    }

    pub fn remove(&mut self, parties: &mut Parties, remote: Origin) {
        if let Some(allocation) = self.by_remote.remove(&remote) {
            self.by_relayed.remove(&(allocation.room, allocation.relayed));
            parties.return_allocation(allocation.party);
        }
    }

    pub fn expire(&mut self, now: Duration, parties: &mut Parties) {
        let expired = self.by_remote.iter().filter(|(_, allocation)| now >= allocation.expires_at);
        for remote in expired.map(|(&remote, _)| remote).collect::<Vec<_>>() {
            self.remove(parties, remote);
        }
    }
}
