use fastrand::Rng;

use super::*;

fn size(base: &[u8], value: &[u8]) -> usize {
    let patch = diff(base, value);
    assert_eq!(apply(base, &patch).as_deref(), Ok(value));
    patch.len()
}

type Element = fn(usize, &mut Rng) -> Vec<u8>;

/// A dictionary's entries, tiles, floats, mostly zeros, and flags.
const ELEMENTS: [Element; 5] = [
    |i, random| format!("\x04\x09item_{i}\x02{}", random.u16(..300)).into(),
    |i, random| {
        [i as u16 % 90, i as u16 / 90, 0, random.u16(..3), 0, 0].map(u16::to_le_bytes).concat()
    },
    |_, random| random.f32().to_le_bytes().into(),
    |_, random| (if random.u8(..50) == 0 { random.u32(..) } else { 0 }).to_le_bytes().into(),
    |_, random| vec![random.u8(..2)],
];

fn encode(elements: &[Vec<u8>]) -> Vec<u8> {
    [(elements.len() as u32).to_le_bytes().into(), elements.concat()].concat()
}

#[test]
fn a_patch_follows_the_size_of_the_edits_and_not_of_the_value() {
    let mut random = Rng::with_seed(1);
    for (kind, element) in ELEMENTS.into_iter().enumerate() {
        for (edits, run) in [(1, 1), (3, 1), (20, 1), (2, 40)] {
            let mut elements: Vec<_> = (0..8000).map(|i| element(i, &mut random)).collect();
            let (mut total, mut fresh) = (0, 0);
            for round in 0..30 {
                let base = encode(&elements);
                for _ in 0..edits {
                    let at = random.usize(..elements.len() - run);
                    let (removed, added) = [(run, run), (run, 0), (0, run)][random.usize(..3)];
                    let new: Vec<_> =
                        (0..added).map(|i| element(9000 + round + i, &mut random)).collect();
                    fresh += new.concat().len();
                    elements.splice(at..at + removed, new);
                }
                total += size(&base, &encode(&elements));
            }
            let overhead = total.saturating_sub(fresh) / 30;
            assert!(
                overhead <= 12 + (24 + run) * edits,
                "kind {kind}, {edits} of {run}: {overhead}"
            );
        }
    }
}

#[test]
fn a_queue_and_a_rotation_cost_only_their_ends() {
    let mut random = Rng::with_seed(2);
    for element in ELEMENTS {
        let mut elements: Vec<_> = (0..8000).map(|i| element(i, &mut random)).collect();
        for shift in [1, 3, 500, 7999] {
            let base = encode(&elements);
            elements.rotate_left(shift);
            assert!(size(&base, &encode(&elements)) < 200, "{shift}");
        }
    }
}

#[test]
fn any_two_values_are_patched_exactly_and_at_little_more_than_the_new_one() {
    let mut random = Rng::with_seed(3);
    for _ in 0..3000 {
        let (symbols, most) = (random.u8(1..5), 1 << random.u8(..12));
        let base: Vec<_> = (0..random.usize(..=most)).map(|_| random.u8(..symbols)).collect();
        let mut value = Vec::new();
        for _ in 0..random.u8(..6) {
            let start = random.usize(..=base.len());
            value.extend(&base[start..random.usize(start..=base.len())]);
            value.extend((0..random.usize(..=most / 8)).map(|_| random.u8(..symbols)));
        }
        assert!(size(&base, &value) <= value.len() + 8);
    }
}

#[test]
fn a_patch_cannot_reach_outside_its_base_or_multiply_it() {
    let base = [7; 100];
    let patch = |steps: &[Step]| -> Vec<u8> {
        steps.iter().flat_map(|step| postcard::to_stdvec(step).unwrap()).collect()
    };
    assert_eq!(apply(&base, &patch(&[(&[1], 98, 1)])), Ok(vec![1, 7]));
    let huge = vec![0; limits::VALUE_BYTES];
    let bad: [&[Step]; 5] = [
        &[(&[1], 99, 1)],
        &[(&[], -1, 1)],
        &[(&[], i32::MAX, u32::MAX)],
        &[(&[], 0, 100), (&[], -100, 1)],
        &[(&[], 0, 1), (&huge, 0, 0)],
    ];
    for steps in bad {
        assert_eq!(apply(&base, &patch(steps)), Err(MISFIT));
    }
}

#[test]
fn patches_that_do_not_fit_leave_every_base() {
    let (mut sender, mut receiver) = (Bases::default(), Bases::default());
    let first = vec![(1, sender.send(1, &[5; 300]))];
    assert_eq!(receiver.receive(&first, 3), Ok(vec![(1, vec![5; 300])]));
    let other = (1, diff(&[], &[6; 300]));
    for bad in [(2, vec![0, 0, 1]), (3, Vec::new()), other.clone()] {
        assert_eq!(receiver.receive(&vec![other.clone(), bad], 3), Err(MISFIT));
    }
    let second = vec![(1, sender.send(1, &[5; 299]))];
    assert_eq!(receiver.receive(&second, 3), Ok(vec![(1, vec![5; 299])]));
}
