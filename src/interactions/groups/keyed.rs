//! Numbering the distinct keys of an index, in the order that they are met.

use std::hash::Hasher;

use rustc_hash::FxHashMap;

use super::GroupKey;

const NO_KEY: u32 = u32::MAX;

/// Most keys wrap one small integer, which indexes a list. Neighbouring rows tend to have neighbouring
/// keys, so a sweep then reads forwards, where a map would miss the cache for every group.
pub(super) struct Keyed<K, V> {
    /// In the order of their numbers.
    pub entries: Vec<(K, V)>,
    /// A key is here or in the map, never in both.
    listed: Vec<u32>,
    most_listed: usize,
    mapped: FxHashMap<K, u32>,
}

impl<K: GroupKey, V: Default> Keyed<K, V> {
    /// The list may grow to a few places for each of about `uses` uses.
    pub fn new(uses: usize) -> Self {
        let (entries, listed, mapped) = Default::default();
        Self { entries, listed, most_listed: uses.saturating_mul(4) + 64, mapped }
    }

    #[inline(always)]
    pub fn get(&self, key: K) -> Option<&V> {
        Some(&self.entries[self.find(key)?].1)
    }

    /// The key's number. A new key gets the default value.
    #[inline]
    pub fn number(&mut self, key: K) -> usize {
        self.find(key).unwrap_or_else(|| self.add(key))
    }

    #[inline]
    pub fn value_mut(&mut self, key: K) -> &mut V {
        let number = self.number(key);
        &mut self.entries[number].1
    }

    #[inline(always)]
    fn find(&self, key: K) -> Option<usize> {
        let listed = integer_of(key).and_then(|place| Some(*self.listed.get(place)? as usize));
        // Unequal keys may hash alike, so the list gives only a candidate.
        let listed =
            listed.filter(|&number| self.entries.get(number).is_some_and(|it| it.0 == key));
        listed.or_else(|| self.find_in_map(key))
    }

    /// Apart, so that the way through the list is short enough to join a user's loop.
    #[inline(never)]
    fn find_in_map(&self, key: K) -> Option<usize> {
        self.mapped.get(&key).map(|&number| number as usize)
    }

    fn add(&mut self, key: K) -> usize {
        let number = super::members::narrow(self.entries.len() + 1) - 1;
        let is_free = |&place: &usize| self.listed.get(place).is_none_or(|&it| it == NO_KEY);
        match integer_of(key).filter(|&place| place < self.most_listed).filter(is_free) {
            Some(place) => {
                self.listed.resize(self.listed.len().max(place + 1), NO_KEY);
                self.listed[place] = number;
            }
            None => _ = self.mapped.insert(key, number),
        }
        self.entries.push((key, V::default()));
        number as usize
    }
}

/// The one integer that a key's `Hash` writes, if that is all it writes. It compiles to next to nothing.
#[inline(always)]
fn integer_of(key: impl GroupKey) -> Option<usize> {
    let mut spy = Spy { writes: 0, latest: None };
    key.hash(&mut spy);
    spy.latest.filter(|_| spy.writes == 1)
}

struct Spy {
    writes: usize,
    latest: Option<usize>,
}

macro_rules! spy_on {
    ($($write:ident $integer:ty)*) => {$(
        #[inline(always)]
        fn $write(&mut self, integer: $integer) {
            (self.writes, self.latest) = (self.writes + 1, Some(integer as usize));
        }
    )*};
}

/// Signed integers come through the unsigned ones.
impl Hasher for Spy {
    spy_on!(write_u8 u8 write_u16 u16 write_u32 u32 write_u64 u64 write_usize usize);

    #[inline(always)]
    fn write(&mut self, _: &[u8]) {
        (self.writes, self.latest) = (self.writes + 1, None);
    }

    fn finish(&self) -> u64 {
        0
    }
}
