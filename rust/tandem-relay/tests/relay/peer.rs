//! A bare client of the relay and of TURN, which waits for each answer. The benchmark and the fuzz
//! target use it too.

#![allow(dead_code, reason = "each user needs a part of it")]

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use stun_types::attribute::{ErrorCode, Nonce, Realm, Username};
use stun_types::message::{
    IntegrityAlgorithm, IntegrityKey, LongTermKeyCredentials, Message, MessageClass, MessageType,
    MessageWriteVec, Method, TransactionId,
};
use stun_types::prelude::*;
use tandem_rendezvous::{
    Answer, Ask, Cookie, Game, Key, Refusal, Reply, Request, RoomId, Ticket, pad_stun,
};
use turn_types::attribute::{ChannelNumber, RequestedTransport, XorPeerAddress, XorRelayedAddress};
use turn_types::channel::ChannelData;
use turn_types::message::{ALLOCATE, CHANNEL_BIND, CREATE_PERMISSION};

pub const CHANNEL: u16 = 0x4000;
/// Of all STUN requests, so that attributes can be made beforehand. An `Allocate` has its own.
const TRANSACTION: u128 = 0x1234;

pub trait Link {
    fn send(&mut self, to: SocketAddr, datagram: &[u8]);
    fn receive(&mut self) -> Option<Vec<u8>>;
}

impl Link for UdpSocket {
    fn send(&mut self, to: SocketAddr, datagram: &[u8]) {
        self.send_to(datagram, to).unwrap();
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        let mut buffer = [0; 2048];
        self.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        self.recv(&mut buffer).ok().map(|length| buffer[..length].to_vec())
    }
}

pub struct Peer<L> {
    pub link: L,
    pub relay: SocketAddr,
    pub game: Game,
    pub key: Key,
    pub token: u64,
    pub cookie: Cookie,
    pub ticket: Option<Ticket>,
    /// The realm and the nonce.
    challenge: Option<(Realm, Nonce)>,
    allocations: u128,
}

pub fn peer_address(address: SocketAddr) -> XorPeerAddress {
    XorPeerAddress::new(address, TRANSACTION.into())
}

pub fn channel_data(channel: u16, payload: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0; 4 + payload.len()];
    ChannelData::new(channel, payload).write_into_unchecked(&mut bytes);
    bytes
}

pub fn stun(class: MessageClass, method: Method, attributes: &[&dyn AttributeWrite]) -> Vec<u8> {
    write(MessageType::from_class_method(class, method), TRANSACTION.into(), attributes).finish()
}

fn write(
    kind: MessageType,
    id: TransactionId,
    attributes: &[&dyn AttributeWrite],
) -> MessageWriteVec {
    let mut out = Message::builder(kind, id, MessageWriteVec::new());
    for attribute in attributes {
        out.add_attribute(*attribute).unwrap();
    }
    out
}

impl<L: Link> Peer<L> {
    pub fn new(link: L, relay: SocketAddr, number: u64) -> Self {
        Self {
            link,
            relay,
            game: [1; 16],
            key: u128::from(number).to_le_bytes(),
            token: number,
            cookie: [0; 16],
            ticket: None,
            challenge: None,
            allocations: 0,
        }
    }

    pub fn request(&self, ask: Ask) -> Vec<u8> {
        Request { token: self.token, cookie: self.cookie, game: self.game, ask }.encode()
    }

    pub fn hear(&mut self) -> Option<Answer> {
        let reply = Reply::decode(&self.link.receive()?).unwrap();
        assert_eq!(reply.token, self.token);
        Some(reply.answer)
    }

    /// Asks again if it is given a cookie, and keeps any ticket.
    pub fn ask(&mut self, ask: Ask) -> Option<Answer> {
        self.link.send(self.relay, &self.request(ask.clone()));
        let mut answer = self.hear()?;
        if let Answer::Cookie { cookie, .. } = answer {
            self.cookie = cookie;
            self.link.send(self.relay, &self.request(ask));
            answer = self.hear()?;
        }
        if let Answer::Registered { ticket, .. } | Answer::Found { ticket, .. } = &answer {
            self.ticket = Some(ticket.clone());
        }
        Some(answer)
    }

    fn ask_for_ticket(&mut self, ask: Ask) -> Result<(), Refusal> {
        match self.ask(ask) {
            Some(Answer::Registered { .. } | Answer::Found { .. }) => Ok(()),
            Some(Answer::Refused(refusal)) => Err(refusal),
            other => panic!("the relay answered {other:?}"),
        }
    }

    pub fn host(&mut self, room: u32) -> Result<(), Refusal> {
        self.ask_for_ticket(Ask::Register { room: RoomId(room), key: self.key, advert: None })
    }

    pub fn advertise(&mut self, room: u32, advert: &[u8]) -> Result<(), Refusal> {
        let advert = Some(advert.to_vec());
        self.ask_for_ticket(Ask::Register { room: RoomId(room), key: self.key, advert })
    }

    pub fn find(&mut self, room: u32) -> Result<(), Refusal> {
        self.ask_for_ticket(Ask::Find { room: RoomId(room), key: self.key })
    }

    pub fn turn_server(&self) -> SocketAddr {
        self.ticket.as_ref().and_then(|ticket| ticket.server.first().copied()).unwrap_or(self.relay)
    }

    fn integrity_key(&self) -> Option<IntegrityKey> {
        let (Ticket { username, password, .. }, (realm, _)) =
            (self.ticket.clone()?, self.challenge.as_ref()?);
        let credentials = LongTermKeyCredentials::new(username, password, realm.realm().into());
        Some(credentials.make_key(IntegrityAlgorithm::Sha1))
    }

    /// With credentials, once it has a ticket and has been challenged.
    pub fn signed(&self, method: Method, attributes: &[&dyn AttributeWrite]) -> Vec<u8> {
        let id = TRANSACTION + if method == ALLOCATE { self.allocations } else { 0 };
        let kind = MessageType::from_class_method(MessageClass::Request, method);
        let mut out = write(kind, id.into(), attributes);
        if let (Some(key), Some(ticket), Some((realm, nonce))) =
            (self.integrity_key(), &self.ticket, &self.challenge)
        {
            out.add_attribute(&Username::new(&ticket.username).unwrap()).unwrap();
            out.add_attribute(realm).unwrap();
            out.add_attribute(nonce).unwrap();
            out.add_message_integrity_with_key(&key, IntegrityAlgorithm::Sha1).unwrap();
        }
        let mut bytes = out.finish();
        pad_stun(&mut bytes);
        bytes
    }

    /// The success, or the error's code. It answers one challenge.
    pub fn call(
        &mut self,
        method: Method,
        attributes: &[&dyn AttributeWrite],
    ) -> Result<Vec<u8>, u16> {
        let mut is_challenged = false;
        loop {
            self.link.send(self.turn_server(), &self.signed(method, attributes));
            let bytes = self.link.receive().expect("TURN does not answer");
            let response = Message::from_bytes(&bytes).unwrap();
            let Ok(error) = response.attribute::<ErrorCode>() else {
                response.validate_integrity_with_key(&self.integrity_key().unwrap()).unwrap();
                return Ok(bytes);
            };
            match (response.attribute(), response.attribute()) {
                (Ok(realm), Ok(nonce)) if !is_challenged => self.challenge = Some((realm, nonce)),
                _ => return Err(error.code()),
            }
            is_challenged = true;
        }
    }

    /// The relayed address.
    pub fn allocate(&mut self) -> Result<SocketAddr, u16> {
        self.allocations += 1;
        let bytes = self.call(ALLOCATE, &[&RequestedTransport::new(RequestedTransport::UDP)])?;
        let response = Message::from_bytes(&bytes).unwrap();
        Ok(response.attribute::<XorRelayedAddress>().unwrap().addr(response.transaction_id()))
    }

    pub fn permit(&mut self, peer: SocketAddr) -> Result<(), u16> {
        self.call(CREATE_PERMISSION, &[&peer_address(peer)]).map(drop)
    }

    pub fn bind(&mut self, channel: u16, peer: SocketAddr) -> Result<(), u16> {
        self.call(CHANNEL_BIND, &[&ChannelNumber::new(channel), &peer_address(peer)]).map(drop)
    }

    /// Allocates for both, binds [`CHANNEL`] each way, and gives their relayed addresses.
    pub fn connect(&mut self, other: &mut Self) -> [SocketAddr; 2] {
        let relayed = [self.allocate().unwrap(), other.allocate().unwrap()];
        self.bind(CHANNEL, relayed[1]).unwrap();
        other.bind(CHANNEL, relayed[0]).unwrap();
        relayed
    }

    pub fn say(&mut self, payload: &[u8]) {
        self.link.send(self.turn_server(), &channel_data(CHANNEL, payload));
    }

    /// Whether a datagram on [`CHANNEL`] arrives on the other's.
    pub fn reaches(&mut self, other: &mut Self) -> bool {
        self.say(b"ping");
        other.link.receive() == Some(channel_data(CHANNEL, b"ping"))
    }
}
