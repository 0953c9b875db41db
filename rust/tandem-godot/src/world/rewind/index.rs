//! Finds the few groups that a ray into the past may hit.

use tandem_core::rewind::{Bound, Ray, Sieve};

use super::{Group, Groups, Hitboxes, Past};

#[derive(Default)]
pub struct Index {
    keys: Vec<[i64; 2]>,
    sieve: Sieve,
}

impl Index {
    fn of(groups: &Groups, past: &Past) -> Self {
        let mut index = Self::default();
        for (key, group) in groups {
            // Some client may draw it elsewhere than in its history.
            let is_loose = group.entity.as_deref().is_some_and(|entity| {
                (past.is_predicted)(entity)
                    || entity.binding().is_some_and(|binding| {
                        binding.is_rigid
                            || binding.layout.owner_authority
                            || !binding.layout.interpolated
                    })
            });
            index.keys.push(*key);
            index.sieve.push(if is_loose { Bound::ANYWHERE } else { group.rig.bound() });
        }
        index
    }
}

impl Hitboxes {
    /// Visits at least those of one dimension that are in the ray's way, in their order.
    #[inline(always)]
    pub(super) fn visit_groups<'a>(
        &self,
        groups: &'a Groups,
        (ray, flat): (Ray, bool),
        past: Option<&Past>,
        visit: impl FnMut(&'a Group),
    ) {
        let is_alike = |group: &&Group| group.root.is_flat() == flat;
        let Some(past) = past else {
            return groups.values().filter(is_alike).for_each(visit);
        };
        let mut index = self.index.borrow_mut();
        let Index { keys, sieve } = index.get_or_insert_with(|| Index::of(groups, past));
        let near = sieve.near(&ray, &past.sight).into_iter();
        near.filter_map(|number| groups.get(&keys[number])).filter(is_alike).for_each(visit);
    }
}
