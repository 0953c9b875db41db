//! Bounds ENet's back-off, which has no setting.
//!
//! ENet doubles its wait each time that it sends a command again, so after a blackout it stays
//! silent for up to as long again. This keeps a copy of each command that ENet has had to repeat. It
//! sends one now and then as a probe, and the others once something later has been acknowledged.
//! The acknowledgements go to ENet as if it had sent them, so a stock peer gains from it too.

use std::collections::BTreeMap;
use std::time::Duration;

use ahash::AHashMap;

use super::header;
use crate::Remote;

const PROBE_INTERVAL: Duration = Duration::from_millis(200);
/// A command is taken for lost once one that was sent this much later has arrived.
const REORDERING: Duration = Duration::from_millis(30);
/// Small commands share a datagram up to this size.
const SHARED_BYTES: usize = 1024;
const ACKNOWLEDGE: u8 = 1;
const WANTS_ACKNOWLEDGEMENT: u8 = 0x80;

#[derive(Default)]
struct Line {
    /// The first two bytes of the connection's datagrams.
    address: [u8; 2],
    /// The newest sequence number sent on each channel.
    newest: Vec<(u8, u16)>,
    /// By channel and sequence number, with when each was last sent. ENet's window bounds them.
    repeated: BTreeMap<(u8, u16), (Duration, Vec<u8>)>,
    /// When the newest datagram that is known to have arrived was sent.
    arrived: Duration,
    next_probe: Duration,
}

#[derive(Default)]
pub(super) struct Resends {
    lines: AHashMap<Remote, Line>,
    /// False only if no line has a repeated command.
    is_needed: bool,
}

/// ENet's time, as its datagrams carry it.
fn stamp(now: Duration) -> u16 {
    (now.as_millis() as u16).wrapping_add(1)
}

fn short(command: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([command[at], command[at + 1]])
}

impl Resends {
    pub fn open(&mut self, remote: Remote) {
        self.lines.insert(remote, Line::default());
    }

    pub fn close(&mut self, remote: Remote) {
        self.lines.remove(&remote);
    }

    pub fn on_sent(&mut self, now: Duration, to: Remote, datagram: &[u8]) {
        let &[high, low, ..] = datagram else { return };
        if high & header::HAS_TIME == 0 || header::is_greeting(datagram) {
            return;
        }
        let Some(line) = self.lines.get_mut(&to) else { return };
        line.address = [high, low];
        for command in header::commands(datagram).filter(|it| it[0] & WANTS_ACKNOWLEDGEMENT != 0) {
            let (channel, number) = (command[1], short(command, 2));
            match line.newest.iter_mut().find(|(other, _)| *other == channel) {
                None => line.newest.push((channel, number)),
                Some((_, newest)) if number.wrapping_sub(*newest) as i16 > 0 => *newest = number,
                Some(_) => {
                    line.repeated.insert((channel, number), (now, command.to_vec()));
                    self.is_needed = true;
                }
            }
        }
    }

    pub fn on_received(&mut self, now: Duration, from: Remote, datagram: &[u8]) {
        if !self.is_needed {
            return;
        }
        let Some(line) = self.lines.get_mut(&from) else { return };
        for command in header::commands(datagram).filter(|it| it[0] & 0x0f == ACKNOWLEDGE) {
            line.repeated.remove(&(command[1], short(command, 4)));
            let age = Duration::from_millis(stamp(now).wrapping_sub(short(command, 6)).into());
            line.arrived = line.arrived.max(now.saturating_sub(age));
        }
    }

    /// The datagrams to send now.
    pub fn poll(&mut self, now: Duration) -> Vec<(Remote, Vec<u8>)> {
        let mut datagrams: Vec<(Remote, Vec<u8>)> = Vec::new();
        if !std::mem::take(&mut self.is_needed) {
            return datagrams;
        }
        for (&remote, line) in &mut self.lines {
            self.is_needed |= !line.repeated.is_empty();
            for (sent, command) in line.repeated.values_mut() {
                let is_probe = now >= line.next_probe && now >= *sent + PROBE_INTERVAL;
                if !is_probe && line.arrived < *sent + REORDERING {
                    continue;
                }
                (*sent, line.next_probe) = (now, now + PROBE_INTERVAL);
                match datagrams.last_mut() {
                    Some((to, last))
                        if *to == remote && last.len() + command.len() <= SHARED_BYTES =>
                    {
                        last.extend_from_slice(command);
                    }
                    _ => {
                        let time = stamp(now).to_be_bytes();
                        datagrams.push((remote, [&line.address[..], &time, command].concat()));
                    }
                }
            }
        }
        datagrams
    }
}
