//! One allocation, from its first request until it fails or is released.

use std::net::SocketAddr;
use std::time::Duration;

use tandem_rendezvous::Ticket;
use turn_types::attribute::{
    ChannelNumber, Lifetime, RequestedTransport, XorPeerAddress, XorRelayedAddress,
};
use turn_types::message::{ALLOCATE, CHANNEL_BIND, REFRESH};
use turn_types::stun::attribute::ErrorCode;
use turn_types::stun::message::Message;

use super::channels::Channels;
use super::signer::{Signer, Transaction, Verdict};
use crate::internet::Outbox;

/// Binding a channel again renews its permission, which lasts five minutes.
const RENEWAL: Duration = Duration::from_secs(120);
const SHORTEST_RENEWAL: Duration = Duration::from_secs(1);

pub(super) struct Allocation {
    pub server: SocketAddr,
    pub relayed: Option<SocketAddr>,
    pub channels: Channels,
    pub has_failed: bool,
    /// The server no longer has it, and had nothing against its ticket.
    was_lost: bool,
    signer: Signer,
    /// Allocates, and from then on refreshes.
    upkeep: Transaction,
}

impl Allocation {
    pub fn new(server: SocketAddr, ticket: &Ticket) -> Self {
        Self {
            server,
            relayed: None,
            channels: Channels::default(),
            has_failed: false,
            was_lost: false,
            signer: Signer::new(ticket),
            upkeep: Transaction::at(Duration::ZERO),
        }
    }

    pub fn want(&mut self, now: Duration, peer: SocketAddr, until: Duration) {
        self.has_failed |= !self.channels.want(now, peer, until);
    }

    /// The ticket that the next allocation must have. coturn holds an address to the first user name
    /// that comes from it, and that was this one's.
    pub fn ticket_to_keep(&self) -> Option<Ticket> {
        self.was_lost.then(|| self.signer.ticket.clone())
    }

    pub fn check(&mut self, now: Duration) {
        self.upkeep.hasten(now);
    }

    pub fn poll(&mut self, now: Duration, outbox: &mut Outbox) {
        let Self { server, signer, upkeep, .. } = self;
        let mut send = |request: Option<Vec<u8>>| outbox.extend(request.map(|it| (*server, it)));
        if upkeep.poll(now, signer) {
            let udp = RequestedTransport::new(RequestedTransport::UDP);
            send(match self.relayed {
                None => signer.request(ALLOCATE, upkeep.id, &[&udp]),
                Some(_) => signer.request(REFRESH, upkeep.id, &[]),
            });
        }
        if self.relayed.is_none() {
            return;
        }
        for channel in self.channels.wanted(now) {
            if channel.bind.poll(now, signer) {
                let (number, id) = (ChannelNumber::new(channel.number), channel.bind.id);
                let peer = XorPeerAddress::new(channel.peer, id);
                send(signer.request(CHANNEL_BIND, id, &[&number, &peer]));
            }
        }
    }

    pub fn handle(&mut self, now: Duration, datagram: &[u8]) {
        match Message::from_bytes(datagram) {
            Ok(response) if response.transaction_id() == self.upkeep.id => {
                self.handle_upkeep(now, &response);
            }
            Ok(response) => self.handle_bind(now, &response),
            Err(error) => log::debug!("Dropped a message of the TURN server: {error}."),
        }
    }

    fn handle_upkeep(&mut self, now: Duration, response: &Message) {
        match self.signer.judge(&self.upkeep, response) {
            None => {}
            Some(Verdict::Again) => self.upkeep = Transaction::at(now),
            Some(Verdict::Granted) => {
                if let Ok(relayed) = response.attribute::<XorRelayedAddress>() {
                    self.relayed = Some(relayed.addr(self.upkeep.id));
                }
                self.has_failed |= self.relayed.is_none();
                let lifetime = response.attribute().map_or(0, |it: Lifetime| it.seconds());
                let renewal = Duration::from_secs(lifetime.into()) / 3;
                self.upkeep = Transaction::at(now + renewal.clamp(SHORTEST_RENEWAL, RENEWAL));
            }
            Some(Verdict::Refused(code)) => {
                log::debug!("The TURN server {} refused an allocation: {code}.", self.server);
                self.has_failed = true;
                self.was_lost = code == ErrorCode::ALLOCATION_MISMATCH && self.relayed.is_some();
            }
        }
    }

    fn handle_bind(&mut self, now: Duration, response: &Message) {
        let has_idle = self.channels.has_idle(now);
        let id = response.transaction_id();
        let Some(channel) = self.channels.wanted(now).find(|it| it.bind.id == id) else { return };
        match self.signer.judge(&channel.bind, response) {
            None => {}
            Some(Verdict::Again) => channel.bind = Transaction::at(now),
            Some(Verdict::Granted) => {
                (channel.is_bound, channel.bind) = (true, Transaction::at(now + RENEWAL));
            }
            // The peer named the address, and must not cost the others their allocation.
            Some(Verdict::Refused(code)) => {
                log::debug!("The TURN server refused a channel to {}: {code}.", channel.peer);
                channel.bind = Transaction::at(now + SHORTEST_RENEWAL);
                self.has_failed |= code == ErrorCode::INSUFFICIENT_CAPACITY && has_idle;
                self.upkeep.hasten(now);
            }
        }
    }

    /// Also after a failure: an older allocation of this address may have been the cause.
    pub fn release(self, outbox: &mut Outbox) {
        let id = Transaction::at(Duration::ZERO).id;
        let request = self.signer.request(REFRESH, id, &[&Lifetime::new(0)]);
        outbox.extend(request.map(|request| (self.server, request)));
    }
}
