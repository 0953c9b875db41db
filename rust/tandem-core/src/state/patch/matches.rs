//! Finds the stretches of a value that its base has too.
//!
//! Most edits leave the rest in place or shift it a little, which a few comparisons find. Only for
//! the others is the base indexed. General diff libraries index or tokenise all of it each time.

/// How far around an edit the base is tried without an index.
const REACH: usize = 32;
/// A shorter stretch could be chance, or the likeness of one element to the next.
const BLOCK: usize = 32;
/// No better stretch is looked for than one of this length.
const LONG: usize = 256;
/// A shorter one is not worth a step of the patch.
const SHORT: usize = 6;

#[derive(Clone, Copy, Debug, Default)]
pub struct Match {
    pub in_base: usize,
    pub in_value: usize,
    pub len: usize,
}

impl Match {
    pub fn base_end(&self) -> usize {
        self.in_base + self.len
    }

    pub fn value_end(&self) -> usize {
        self.in_value + self.len
    }
}

pub struct Matcher<'a> {
    base: &'a [u8],
    /// Without `ending`.
    value: &'a [u8],
    /// What the ends of the two have in common.
    ending: Match,
    /// The hash and the place of each block of the base, sorted. Empty until it is needed.
    blocks: Vec<(u64, usize)>,
}

fn common_start(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0);
    let start = 16 * words.take_while(|(a, b)| a == b).count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}

fn common_end(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_rchunks::<16>().1.iter().rev().zip(b.as_rchunks::<16>().1.iter().rev());
    let end = 16 * words.take_while(|(a, b)| a == b).count();
    let bytes = a[..a.len() - end].iter().rev().zip(b[..b.len() - end].iter().rev());
    end + bytes.take_while(|(a, b)| a == b).count()
}

fn hash(block: &[u8]) -> u64 {
    ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(block)
}

impl<'a> Matcher<'a> {
    pub fn new(base: &'a [u8], value: &'a [u8]) -> Self {
        let len = Some(common_end(base, value)).filter(|&len| len >= SHORT).unwrap_or(0);
        let ending = Match { in_base: base.len() - len, in_value: value.len() - len, len };
        Self { base, value: &value[..ending.in_value], ending, blocks: Vec::new() }
    }

    /// In the order of the value, where none overlaps another.
    pub fn for_each(mut self, mut visit: impl FnMut(Match)) {
        let mut last = Match::default();
        while let Some(found) = self.near(last).or_else(|| self.far(last)) {
            self.between(last, found.in_value, &mut visit);
            visit(found);
            last = found;
        }
        self.between(last, self.value.len(), &mut visit);
        visit(self.ending);
    }

    fn at(&self, in_base: usize, in_value: usize) -> Match {
        let rests = self.base.get(in_base..).zip(self.value.get(in_value..));
        Match { in_base, in_value, len: rests.map_or(0, |(base, value)| common_start(base, value)) }
    }

    /// What follows if a few bytes after `last` were replaced, removed or inserted.
    fn near(&self, last: Match) -> Option<Match> {
        let mut best: Option<Match> = None;
        for (removed, inserted) in (0..=REACH).flat_map(|it| [(it, it), (it, 0), (0, it)]) {
            let found = self.at(last.base_end() + removed, last.value_end() + inserted);
            if found.len >= LONG {
                return Some(found);
            } else if found.len > best.map_or(BLOCK - 1, |best| best.len) {
                best = Some(found);
            }
        }
        best
    }

    /// The next block after `last` that is anywhere in the base.
    fn far(&mut self, last: Match) -> Option<Match> {
        let (mut place, mut misses) = (last.value_end(), 0);
        while let Some(block) = self.value.get(place..place + BLOCK) {
            let unmoved = self.at(last.base_end() + place - last.value_end(), place);
            let found = if unmoved.len >= BLOCK {
                unmoved
            } else {
                let in_base = self.look_up(block, unmoved.in_base)?;
                self.at(in_base, place)
            };
            if found.len >= BLOCK {
                let before = &self.value[last.value_end()..place];
                let back = common_end(&self.base[..found.in_base], before);
                let (in_base, in_value) = (found.in_base - back, place - back);
                return Some(Match { in_base, in_value, len: found.len + back });
            }
            // What is all new is passed ever faster. An odd stride still meets the start of a block.
            misses += 1;
            place += (misses / 256) | 1;
        }
        None
    }

    /// The place of the likeliest block, which of equal ones is the first from `expected` on.
    /// `None` if the base has none at all.
    fn look_up(&mut self, block: &[u8], expected: usize) -> Option<usize> {
        if self.blocks.is_empty() {
            self.blocks.extend(self.base.chunks_exact(BLOCK).map(hash).zip((0..).step_by(BLOCK)));
            self.blocks.sort_unstable();
        }
        let hash = hash(block);
        let next = self.blocks.partition_point(|&other| other < (hash, expected));
        let later = self.blocks.get(next).filter(|(other, _)| *other == hash);
        Some(later.or(self.blocks.get(next.saturating_sub(1)))?.1)
    }

    /// The short stretches from `last` up to `end` that have stayed in place, among dense edits.
    fn between(&self, last: Match, end: usize, visit: &mut impl FnMut(Match)) {
        let base = self.base.get(last.base_end()..).unwrap_or_default();
        let mut len = 0;
        let equal = base.iter().zip(&self.value[last.value_end()..end]).map(|(a, b)| a == b);
        for (offset, is_equal) in equal.chain([false]).enumerate() {
            if !is_equal && len >= SHORT {
                let start = offset - len;
                visit(Match {
                    in_base: last.base_end() + start,
                    in_value: last.value_end() + start,
                    len,
                });
            }
            len = if is_equal { len + 1 } else { 0 };
        }
    }
}
