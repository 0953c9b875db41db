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
/// A queue that fills within this many ticks was filled by a burst.
const BURST_TICKS: u64 = 300;

/// How full the fullest of a client's queues is, as a share of its limit, without and with a call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fill {
    pub before: f64,
    pub after: f64,
}

impl Fill {
    pub fn new(waiting: usize, call: usize, limit: usize) -> Self {
        let share = |bytes: usize| bytes as f64 / limit.max(1) as f64;
        Self { before: share(waiting), after: share(waiting + call) }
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

struct Rise {
    /// The last tick in which the client kept up.
    calm: u64,
    /// Whether the script has been refused a call for it since.
    is_paced: bool,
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
            let rise = self.rises.entry(peer).or_insert(Rise { calm: self.calm, is_paced: false });
            if fill.before <= CALM {
                *rise = Rise { calm: tick, is_paced: false };
            }
            if fill.is_full() {
                let is_large = fill.after - fill.before > LARGE;
                if rise.calm == tick
                    || (rise.is_paced && (outruns_all || is_large))
                    || (outruns_all && tick < rise.calm + BURST_TICKS)
                {
                    rise.is_paced = true;
                    refused_for = Some(peer);
                }
            }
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
    fn a_burst_that_fits_is_not_refused() {
        let calls = |tick| vec![1 << 20; if tick == 0 { 30 } else { 0 }];
        assert_eq!(run(&[70_000], calls), (vec![], vec![]));
    }

    #[test]
    fn a_client_that_falls_behind_is_dropped_and_costs_the_others_no_call() {
        assert_eq!(run(&[0, 1 << 20], |_| vec![500_000]), (vec![], vec![0]));
        assert_eq!(run(&[70_000, 5000], |_| vec![20_000]), (vec![], vec![1]));
        assert_eq!(run(&[5000], |_| vec![20_000]), (vec![], vec![0]));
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
