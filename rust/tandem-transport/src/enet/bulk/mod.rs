//! Takes a busy channel's messages round ENet's window, between two Tandem peers.
//!
//! ENet has at most 64 KiB on its way, for all channels together, and sends in the order in which it
//! was given messages. So once a channel has much waiting, its messages take a *detour*: a stream of
//! a QUIC connection, whose packets travel as unreliable ENet messages. A marker in the channel keeps
//! the detour's place. Each direction has its own connection, made when it is first needed.

mod keys;
mod quic;
mod receiver;
mod sender;
mod window;

use std::time::Duration;

use rusty_enet::Peer;

use super::channels::{self, Backlog};
use super::fragments;
use super::wire::Wire;
use crate::batch::{self, NOT_A_BATCH};
use crate::{Mode, Qos};
use keys::Clear;
use quic::Quic;
use receiver::Receiver;
use sender::Sender;

/// What ENet is given for one channel, and for all. The rest of its window is for small messages.
const CHANNEL_BYTES: usize = 24 * 1024;
const TOTAL_BYTES: usize = 48 * 1024;
/// A channel goes on taking detours while they hold this much, so that a transfer in small pieces
/// is paced like one large message.
const BUSY_BYTES: usize = 8 * 1024;

/// The second byte of a message that is [`NOT_A_BATCH`].
const MARKER: u8 = 0;
const FROM_SENDER: u8 = 1;
const FROM_RECEIVER: u8 = 2;

#[derive(Default)]
pub(super) struct Bulk {
    sender: Option<Box<Sender>>,
    receiver: Option<Box<Receiver>>,
}

impl Bulk {
    /// Whether the channel's next message must take a detour, to stay in order.
    pub fn is_open(&self, qos: Qos) -> bool {
        self.sender.as_ref().is_some_and(|sender| sender.is_open(channels::channel_of(qos)))
    }

    /// Takes a message if it is to make a detour, and says whether it did.
    pub fn divert(
        &mut self,
        now: Duration,
        peer: &mut Peer<Wire>,
        direct: &mut Backlog,
        qos: Qos,
        message: &[u8],
    ) -> bool {
        let channel = channels::channel_of(qos);
        let is_busy = |sender: &Sender| sender.backlog(Some(channel)) >= BUSY_BYTES;
        let diverts = match qos.mode {
            Mode::Unreliable => false,
            Mode::UnreliableOrdered => match &mut self.sender {
                Some(sender) if sender.is_open(channel) => {
                    sender.push_unreliable(channel, message);
                    return true;
                }
                _ => false,
            },
            Mode::Reliable => {
                direct.bytes_on(channel) + message.len() > CHANNEL_BYTES
                    || direct.bytes() + message.len() > TOTAL_BYTES
                    || self.is_open(qos)
                    || self.sender.as_deref().is_some_and(is_busy)
            }
        };
        if diverts {
            let start = || Box::new(Sender::new(now, peer.round_trip_time(), keys_for(peer)));
            if let Some(number) = self.sender.get_or_insert_with(start).push(channel, message) {
                let marker = [&[NOT_A_BATCH, MARKER][..], &number.to_le_bytes()].concat();
                channels::send(peer, direct, qos, &marker);
            }
        }
        diverts
    }

    /// Takes a message from ENet if it is QUIC's or has to wait, and says whether it did.
    pub fn intercept(
        &mut self,
        now: Duration,
        peer: &mut Peer<Wire>,
        direct: &mut Backlog,
        channel: u8,
        message: &[u8],
    ) -> bool {
        let start = || Box::new(Receiver::new(now, peer.round_trip_time(), keys_for(peer)));
        match *message {
            [NOT_A_BATCH, MARKER, a, b, c, d] => {
                let number = u32::from_le_bytes([a, b, c, d]);
                self.receiver.get_or_insert_with(start).expect(channel, number);
            }
            [NOT_A_BATCH, FROM_SENDER, ref datagram @ ..] => {
                let quic = &mut self.receiver.get_or_insert_with(start).quic;
                quic.receive(now, datagram);
                if quic.must_answer() {
                    transmit(quic, FROM_RECEIVER, now, peer, direct);
                }
            }
            [NOT_A_BATCH, FROM_RECEIVER, ref datagram @ ..] => {
                if let Some(sender) = &mut self.sender {
                    sender.quic.receive(now, datagram);
                }
            }
            _ => {
                return !batch::is_unordered(message)
                    && self.receiver.as_mut().is_some_and(|it| it.hold(channel, message));
            }
        }
        true
    }

    /// Gives `take` the messages that a detour has brought or held up, with ENet's channel.
    pub fn drain(&mut self, take: impl FnMut(u8, Vec<u8>)) {
        if let Some(receiver) = &mut self.receiver {
            receiver.drain(take);
        }
    }

    /// Queues QUIC's packets in ENet.
    pub fn transmit(&mut self, now: Duration, peer: &mut Peer<Wire>, direct: &mut Backlog) {
        if let Some(receiver) = &mut self.receiver {
            transmit(&mut receiver.quic, FROM_RECEIVER, now, peer, direct);
        }
        if let Some(sender) = &mut self.sender {
            sender.feed();
            transmit(&mut sender.quic, FROM_SENDER, now, peer, direct);
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.sender.is_some() || self.receiver.is_some()
    }

    /// Whether the other side has broken the protocol.
    pub fn is_broken(&self) -> bool {
        self.sender.as_ref().is_some_and(|sender| sender.quic.is_broken())
            || self.receiver.as_ref().is_some_and(|receiver| receiver.is_broken())
    }

    pub fn backlog(&self) -> usize {
        self.sender.as_ref().map_or(0, |sender| sender.backlog(None))
    }
}

/// ENet gives both sides the same MTU, of which each of QUIC's messages here takes two bytes more.
fn keys_for(peer: &Peer<Wire>) -> Clear {
    Clear::new(usize::from(peer.mtu()).saturating_sub(fragments::HEADER_BYTES + 2))
}

fn transmit(
    quic: &mut Quic,
    origin: u8,
    now: Duration,
    peer: &mut Peer<Wire>,
    direct: &mut Backlog,
) {
    quic.transmit(now, peer.round_trip_time(), |datagram| {
        channels::send(peer, direct, Qos::UNRELIABLE, &[&[NOT_A_BATCH, origin], datagram].concat());
    });
}
