//! The socket that ENet sees.

use std::time::Duration;

use rusty_enet::{MTU_MAX, PacketReceived};

use super::compression::{self, Codec};
use super::fragments::Fragments;
use super::guard::{Buffers, Guard};
use super::resends::Resends;
use super::{abbreviation, header};
use crate::datagram::{Pipe, Queue};
use crate::internet::Router;
use crate::{Datagrams, Remote};

/// Ends ENet's pass once it has read everything, before it would send the acknowledgements.
#[derive(Debug, thiserror::Error)]
#[error("all datagrams have been read")]
pub(super) struct Drained;

pub(super) struct Wire {
    pub pipe: Pipe,
    /// Set in a room that is hosted or joined by a code.
    pub router: Option<Box<Router>>,
    pub guard: Guard,
    pub fragments: Fragments,
    pub resends: Resends,
    pub codec: Option<Box<dyn Codec>>,
    pub now: Duration,
    /// How many times each datagram is sent.
    pub copies: usize,
    /// Whether acknowledgements wait for the next flush or poll.
    pub holds_acks: bool,
    /// Who has asked to disconnect in this poll; ENet reports that just like a timeout.
    pub hangups: Vec<Remote>,
    buffers: Buffers,
    /// For a datagram in its other form, short or long.
    other_form: Vec<u8>,
    /// Whether ENet may hold packets that it has not handed over.
    fed: bool,
}

/// Sends what the guard has made.
pub(super) fn send(
    pipe: &mut Pipe,
    router: &mut Option<Box<Router>>,
    now: Duration,
    to: Remote,
    datagram: &[u8],
) {
    match router {
        Some(router) => router.send(pipe, now, to, datagram),
        None => pipe.send(now, to, datagram),
    }
}

impl Wire {
    pub fn new(datagrams: Box<dyn Datagrams>, guard: Guard) -> Self {
        let buffers = Buffers { inbound: Queue::new(), answers: Vec::new(), scratch: Vec::new() };
        let pipe = Pipe::new(datagrams);
        Self {
            pipe,
            router: None,
            guard,
            fragments: Fragments::default(),
            resends: Resends::default(),
            codec: None,
            now: Duration::ZERO,
            copies: 1,
            holds_acks: false,
            hangups: Vec::new(),
            buffers,
            other_form: Vec::new(),
            fed: false,
        }
    }

    /// Reads the network, and keeps for ENet what the guard lets through.
    pub fn fill(&mut self) {
        let Self { pipe, router, guard, buffers, now, .. } = self;
        pipe.receive(*now, |from, datagram| {
            let Some(router) = router else { return guard.receive(*now, from, datagram, buffers) };
            if let Some((from, datagram)) = router.receive(*now, from, datagram, guard) {
                guard.receive(*now, from, &datagram, buffers);
            }
        });
        if let Some(router) = router {
            router.poll(pipe, *now, guard);
        }
        for (to, answer) in buffers.answers.drain(..) {
            send(pipe, router, *now, to, &answer);
        }
        if let Some(codec) = &mut self.codec {
            let arrived = std::mem::replace(&mut buffers.inbound, Queue::new());
            for (&from, datagram) in arrived.iter() {
                let plain = compression::unpack(codec.as_mut(), datagram);
                buffers.inbound.push(from, plain.as_deref().unwrap_or(datagram));
            }
        }
        self.hangups.clear();
        self.fed = false;
    }

    /// Sends what ENet is waiting too long to send again.
    pub fn resend(&mut self) {
        for (to, datagram) in self.resends.poll(self.now) {
            self.transmit(to, &datagram);
        }
    }

    fn transmit(&mut self, to: Remote, datagram: &[u8]) {
        let datagram = match self.guard.cipher(to) {
            Some(_) => abbreviation::shorten(datagram, &mut self.other_form),
            None => datagram,
        };
        let packed = self.codec.as_mut().and_then(|it| compression::pack(it.as_mut(), datagram));
        let datagram = packed.as_deref().unwrap_or(datagram);
        for _ in 0..self.copies {
            if let Some(wrapped) = self.guard.wrap(to, datagram, &mut self.buffers.scratch) {
                send(&mut self.pipe, &mut self.router, self.now, to, wrapped);
            }
        }
    }

    /// Lets another socket have the port, and goes on hearing `remotes`.
    pub fn retire(&mut self, remotes: &[Remote]) {
        let Self { pipe, router, now, .. } = self;
        let senders = router.as_mut().map(|router| router.retire(pipe, *now, remotes));
        pipe.retire(senders.as_deref().unwrap_or(remotes));
    }

    /// Sends all that is left to send.
    pub fn close(&mut self) {
        if let Some(router) = &mut self.router {
            router.close(&mut self.pipe, self.now);
        }
        self.pipe.flush(Duration::MAX);
    }

    pub fn is_drained(&self) -> bool {
        self.buffers.inbound.is_empty()
    }
}

impl rusty_enet::Socket for Wire {
    type Address = Remote;
    type Error = Drained;

    fn send(&mut self, to: Remote, datagram: &[u8]) -> Result<usize, Drained> {
        self.resends.on_sent(self.now, to, datagram);
        self.transmit(to, datagram);
        Ok(datagram.len())
    }

    fn receive(
        &mut self,
        buffer: &mut [u8; MTU_MAX],
    ) -> Result<Option<(Remote, PacketReceived)>, Drained> {
        let inbound = &mut self.buffers.inbound;
        let hangs_up = inbound.iter().next().is_some_and(|(_, next)| header::is_disconnect(next));
        // A disconnect makes ENet discard that peer's packets, so it must hand them over first.
        if hangs_up && std::mem::take(&mut self.fed) {
            return Ok(None);
        }
        let Some((from, datagram)) = inbound.pop() else {
            return if self.holds_acks { Err(Drained) } else { Ok(None) };
        };
        if hangs_up {
            self.hangups.push(from);
        } else {
            self.fed = true;
        }
        let datagram = abbreviation::expand(datagram, &mut self.other_form);
        self.resends.on_received(self.now, from, datagram);
        let datagram = self.fragments.screen(datagram);
        let Some(target) = buffer.get_mut(..datagram.len()) else {
            return Ok(Some((from, PacketReceived::Partial)));
        };
        target.copy_from_slice(datagram);
        Ok(Some((from, PacketReceived::Complete(datagram.len()))))
    }
}

impl rusty_enet::Address for Remote {
    fn same_host(&self, other: &Self) -> bool {
        self.party() == other.party()
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn is_broadcast(&self) -> bool {
        false
    }
}
