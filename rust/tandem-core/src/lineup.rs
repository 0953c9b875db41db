//! A list in order of arrival, from which any entry leaves without moving the others.

use std::collections::BTreeMap;

#[derive(Clone)]
pub struct Lineup<K, V = K> {
    places: BTreeMap<K, u64>,
    values: BTreeMap<u64, V>,
}

impl<K, V> Default for Lineup<K, V> {
    fn default() -> Self {
        Self { places: BTreeMap::new(), values: BTreeMap::new() }
    }
}

impl<K: Ord, V> Lineup<K, V> {
    /// An entry that had this key leaves its place.
    pub fn push(&mut self, key: K, value: V) {
        let place = self.values.last_key_value().map_or(0, |(last, _)| last + 1);
        if let Some(old) = self.places.insert(key, place) {
            self.values.remove(&old);
        }
        self.values.insert(place, value);
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.values.remove(&self.places.remove(key)?)
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.values.get(self.places.get(key)?)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&V) -> bool) {
        self.values.retain(|_, value| keep(value));
        self.places.retain(|_, place| self.values.contains_key(place));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &V> {
        self.values.values()
    }

    /// For a loop during which the list may change.
    #[inline]
    pub fn to_vec(&self) -> Vec<V>
    where
        V: Clone,
    {
        if self.is_empty() { Vec::new() } else { self.iter().cloned().collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_acts_like_a_list() {
        let (mut random, mut lineup) = (fastrand::Rng::with_seed(1), Lineup::default());
        let mut model: Vec<(u8, u32)> = Vec::new();
        for value in 0..2000 {
            let key = random.u8(..20);
            let old = model.extract_if(.., |(other, _)| *other == key).next();
            assert_eq!(lineup.get(&key), old.as_ref());
            match random.u8(..20) {
                0..6 => assert_eq!(lineup.remove(&key), old),
                6 => {
                    lineup.retain(|(other, _)| other % 5 != key % 5);
                    model.retain(|(other, _)| other % 5 != key % 5);
                }
                _ => {
                    lineup.push(key, (key, value));
                    model.push((key, value));
                }
            }
            assert_eq!(lineup.to_vec(), model);
        }
    }
}
