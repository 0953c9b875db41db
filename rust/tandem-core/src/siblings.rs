//! The order of objects under one parent.
//!
//! A client has only some of the server's children, and some of its own. So an object's place is
//! not an index, but a rank among the replicated siblings, and the next sibling that is not one.

use serde::{Deserialize, Serialize};

/// Leaves room for a few objects to be moved in between two others.
pub const RANK_STEP: i64 = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// Where its level has it.
    #[default]
    Unchanged,
    Ranked {
        rank: i64,
        /// The name of the next sibling that is not replicated; empty for none.
        before: String,
    },
}

/// Makes `ranks` rise, changing as few as it can.
pub fn rerank(ranks: &mut [i64]) {
    let mut start = 0;
    for kept in longest_rise(ranks).into_iter().map(Some).chain([None]) {
        let end = kept.unwrap_or(ranks.len());
        let gaps = (end - start) as i64 + 1;
        let (low, step) = match (start.checked_sub(1), kept) {
            (Some(below), Some(above)) => (ranks[below], (ranks[above] - ranks[below]) / gaps),
            (Some(below), None) => (ranks[below], RANK_STEP),
            (None, Some(above)) => (ranks[above] - gaps * RANK_STEP, RANK_STEP),
            (None, None) => return,
        };
        if step == 0 {
            return spread(ranks, 0, RANK_STEP);
        }
        spread(&mut ranks[start..end], low, step);
        start = end + 1;
    }
}

fn spread(ranks: &mut [i64], low: i64, step: i64) {
    for (rank, count) in ranks.iter_mut().zip(1..) {
        *rank = low + count * step;
    }
}

/// The positions of a longest rising subsequence.
fn longest_rise(ranks: &[i64]) -> Vec<usize> {
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(ranks.len()));
    for (position, &rank) in ranks.iter().enumerate() {
        let length = ends.partition_point(|&end| ranks[end] < rank);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = position,
            None => ends.push(position),
        }
    }
    let mut rise: Vec<_> =
        std::iter::successors(ends.last().copied(), |&position| previous[position]).collect();
    rise.reverse();
    rise
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_one_sibling_changes_one_rank() {
        for (from, to) in [(0, 9), (9, 0), (2, 6), (7, 1)] {
            let mut ranks: Vec<_> = (0..10).map(|count| count * RANK_STEP).collect();
            let moved = ranks.remove(from);
            ranks.insert(to, moved);
            let before = ranks.clone();
            rerank(&mut ranks);
            assert!(ranks.is_sorted_by(|a, b| a < b));
            assert_eq!(ranks.iter().zip(before).filter(|(new, old)| **new != *old).count(), 1);
        }
    }

    #[test]
    fn ranks_rise_after_any_shuffle() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut ranks = vec![0; 30];
        for _ in 0..2000 {
            let start = random.usize(..30);
            random.shuffle(&mut ranks[start..(start + 6).min(30)]);
            rerank(&mut ranks);
            assert!(ranks.is_sorted_by(|a, b| a < b));
        }
    }
}
