//! Decides which of a server script's reliable calls are refused, so that they drop no client.
//!
//! A client is dropped when too much waits for it. That is right for one that falls behind over time,
//! and it must not hold up the calls to everybody. But when a burst of the script's fills the queue,
//! the script has to wait.

use ahash::AHashMap;

use crate::PeerId;

/// Below this share of its limit a client keeps up.
const CALM: f64 = 0.5;
/// A burst is refused here. The rest is for replication, and for small calls to everybody.
const FULL: f64 = 15.0 / 16.0;
/// A call that takes this share is too large for that rest.
const LARGE: f64 = 1.0 / 64.0;
/// A queue that fills within this many ticks, though its client takes things, was filled by a burst.
const BURST_TICKS: u64 = 300;
/// Less than this may have gone only into the buffer of a socket that nobody reads.
const TAKEN_BYTES: f64 = (256 << 10) as f64;
/// A burst also filled one that gains this much a tick, which is more than any client takes.
const TICK_BYTES: u64 = 256 << 10;
/// The script is not kept waiting longer for a client that takes nothing.
const STUCK_TICKS: u64 = 600;

/// How full the fullest of a client's queues is, as a share of its limit, without and with a call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fill {
    pub before: f64,
    pub after: f64,
    limit: f64,
}

impl Fill {
    pub fn new(waiting: usize, call: usize, limit: usize) -> Self {
        let share = |bytes: usize| bytes as f64 / limit.max(1) as f64;
        Self { before: share(waiting), after: share(waiting + call), limit: limit as f64 }
    }

    pub fn max(self, other: Self) -> Self {
        if other.after > self.after { other } else { self }
    }

    pub fn is_calm(self) -> bool {
        self.after <= CALM
    }

    pub fn is_full(self) -> bool {
        self.after > FULL
    }
}

/// What has happened to one client's queue since it last kept up.
#[derive(Default)]
struct Rise {
    /// The last tick in which it did.
    calm: u64,
    /// The share that it would have now, had the client taken nothing since the last call.
    expected: f64,
    /// The bytes that it has been seen to take, and when it last did.
    taken: f64,
    taken_at: u64,
    /// When the script was first refused a call for it.
    paced: Option<u64>,
}

impl Rise {
    fn since(calm: u64) -> Self {
        Self { calm, ..Self::default() }
    }

    /// Whether the script has filled the queue, and not the client's slowness.
    fn is_burst(&self, tick: u64, fill: Fill, outruns_all: bool) -> bool {
        let ticks = tick - self.calm;
        if let Some(paced) = self.paced {
            let is_stuck = tick > paced.max(self.taken_at) + STUCK_TICKS;
            let is_large = fill.after - fill.before > LARGE;
            return ticks == 0 || (!is_stuck && (outruns_all || is_large));
        }
        let outruns_any_link = (fill.after - CALM) * fill.limit > (ticks * TICK_BYTES) as f64;
        let outruns_its_link = self.taken > TAKEN_BYTES && ticks < BURST_TICKS;
        ticks == 0 || (outruns_all && (outruns_any_link || outruns_its_link))
    }
}

#[derive(Default)]
pub struct Bursts {
    /// The last tick in which all kept up.
    calm: u64,
    rises: AHashMap<PeerId, Rise>,
}

impl Bursts {
    /// In place of a check, for a call that can fill no queue, while every client keeps up.
    pub fn note_calm(&mut self, tick: u64) {
        self.calm = tick;
        self.rises.clear();
    }

    /// The client for whose sake a call to all of `targets` is refused, if there is one.
    pub fn check(&mut self, tick: u64, targets: &[(PeerId, Fill)]) -> Option<PeerId> {
        let outruns_all = targets.iter().all(|(_, fill)| fill.before > CALM);
        let mut refused_for = None;
        for &(peer, fill) in targets {
            let rise = self.rises.entry(peer).or_insert(Rise::since(self.calm));
            let taken = (rise.expected - fill.before) * fill.limit;
            if fill.before <= CALM {
                *rise = Rise::since(tick);
            } else if taken >= 1.0 {
                (rise.taken, rise.taken_at) = (rise.taken + taken, tick);
            }
            if fill.is_full() && rise.is_burst(tick, fill, outruns_all) {
                rise.paced.get_or_insert(tick);
                refused_for = Some(peer);
            }
        }
        for (peer, fill) in targets {
            let expected = if refused_for.is_some() { fill.before } else { fill.after };
            self.rises.entry(*peer).and_modify(|rise| rise.expected = expected);
        }
        refused_for
    }

    pub fn forget(&mut self, peer: PeerId) {
        self.rises.remove(&peer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: usize = 32 << 20;

    /// What a script that offers `calls(tick)` to everybody gets through, and which clients are
    /// dropped. Each takes its `rates` a tick.
    fn run(rates: &[usize], calls: impl Fn(u64) -> Vec<usize>) -> (Vec<usize>, Vec<i32>) {
        let (mut bursts, mut refused, mut dropped) = (Bursts::default(), Vec::new(), Vec::new());
        let mut clients: Vec<_> = (0..).zip(rates).map(|(id, rate)| (id, *rate, 0)).collect();
        for tick in 0..3600 {
            for call in calls(tick) {
                let fill = |&(id, _, waiting)| (PeerId(id), Fill::new(waiting, call, LIMIT));
                if bursts.check(tick, &Vec::from_iter(clients.iter().map(fill))).is_some() {
                    refused.push(call);
                } else {
                    clients.iter_mut().for_each(|client| client.2 += call);
                }
            }
            dropped.extend(clients.extract_if(.., |client| client.2 > LIMIT).map(|it| it.0));
            clients.iter_mut().for_each(|it| it.2 = it.2.saturating_sub(it.1));
        }
        (refused, dropped)
    }

    #[test]
    fn a_burst_is_refused_however_it_is_cut_and_retried() {
        for (size, count) in [(16 << 20, 3), (1 << 20, 40), (1 << 20, 1), (10_000, 100)] {
            for rates in [&[70_000][..], &[1000], &[70_000, 68_000]] {
                let (refused, dropped) = run(rates, |_| vec![size; count]);
                assert!(!refused.is_empty() && dropped.is_empty(), "{size}, {count}, {rates:?}");
            }
        }
    }

    #[test]
    fn a_stream_that_outruns_a_working_link_is_refused() {
        let (refused, dropped) = run(&[20_000], |_| vec![150_000]);
        assert!(!refused.is_empty() && dropped.is_empty());
    }

    #[test]
    fn a_burst_that_fits_is_not_refused() {
        let calls = |tick| vec![1 << 20; if tick == 0 { 30 } else { 0 }];
        assert_eq!(run(&[70_000], calls), (vec![], vec![]));
    }

    #[test]
    fn a_client_that_falls_behind_is_dropped_and_costs_the_others_no_call() {
        assert_eq!(run(&[0, 1 << 20], |_| vec![500_000]), (vec![], vec![0]));
        assert_eq!(run(&[70_000, 5000], |_| vec![20_000]), (vec![], vec![1]));
        assert_eq!(run(&[5000], |_| vec![20_000]), (vec![], vec![0]));
        assert_eq!(run(&[0], |_| vec![100_000]), (vec![], vec![0]));
    }

    #[test]
    fn a_burst_waits_ten_seconds_for_a_client_that_takes_nothing() {
        let (refused, dropped) = run(&[0], |_| vec![1 << 20]);
        assert_eq!((refused.len(), dropped), (601, vec![0]));
    }

    #[test]
    fn a_client_that_stalls_in_a_burst_holds_up_no_later_call() {
        let calls = |tick| match tick {
            0 => vec![1 << 20; 40],
            1..600 => vec![],
            _ => vec![2000],
        };
        assert_eq!(run(&[0, 70_000], calls), (vec![1 << 20; 10], vec![0]));
    }
}
