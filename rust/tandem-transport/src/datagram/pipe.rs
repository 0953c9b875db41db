//! Datagrams behind the link simulator and the traffic counters.

use std::time::Duration;

use super::Datagrams;
use crate::simulator::DelayLine;
use crate::{Remote, Simulation, Traffic};

pub(crate) struct Pipe {
    datagrams: Box<dyn Datagrams>,
    outward: DelayLine<(Remote, Vec<u8>)>,
    inward: DelayLine<(Remote, Vec<u8>)>,
    pub traffic: Traffic,
}

impl Pipe {
    pub fn new(datagrams: Box<dyn Datagrams>) -> Self {
        Self {
            datagrams,
            outward: DelayLine::new(),
            inward: DelayLine::new(),
            traffic: Traffic::default(),
        }
    }

    pub fn simulate(&mut self, simulation: Simulation) {
        self.outward.configure(simulation, 1);
        self.inward.configure(simulation, 2);
    }

    pub fn largest_datagram(&self) -> usize {
        self.datagrams.largest_datagram()
    }

    pub fn retire(&mut self, remotes: &[Remote]) {
        self.datagrams.retire(remotes);
    }

    pub fn send(&mut self, now: Duration, to: Remote, datagram: &[u8]) {
        self.datagrams.set_time(now);
        self.traffic.sent_datagrams += 1;
        self.traffic.sent += datagram.len() as u64;
        if self.outward.is_idle() {
            self.datagrams.send(to, datagram);
        } else if !self.outward.loses(now, datagram.len()) {
            self.outward.push(now, datagram.len(), (to, datagram.to_vec()));
        }
    }

    pub fn flush(&mut self, now: Duration) {
        while let Some((to, datagram)) = self.outward.pop(now) {
            self.datagrams.send(to, &datagram);
        }
        self.datagrams.flush();
    }

    pub fn receive(&mut self, now: Duration, mut take: impl FnMut(Remote, &[u8])) {
        let Self { datagrams, inward, traffic, .. } = self;
        datagrams.set_time(now);
        let mut take = |from: Remote, datagram: &[u8]| {
            traffic.received_datagrams += 1;
            traffic.received += datagram.len() as u64;
            take(from, datagram);
        };
        if inward.is_idle() {
            return datagrams.receive(&mut take);
        }
        datagrams.receive(&mut |from, datagram| {
            if !inward.loses(now, datagram.len()) {
                inward.push(now, datagram.len(), (from, datagram.to_vec()));
            }
        });
        while let Some((from, datagram)) = inward.pop(now) {
            take(from, &datagram);
        }
    }
}
