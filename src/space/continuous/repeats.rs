//! Finding the `Uid`s that occur more than once, cheaply enough to do it at every rebuild.
//!
//! A hash set of a million `Uid`s does not fit in the cache. So each is hashed to a single bit, and
//! only the few that share their bit with another are sorted and compared.

use crate::Uid;

/// With this many, at most about one `Uid` in nine shares its bit by chance.
const BITS_PER_UID: usize = 8;

/// The repeated ones among `count` `Uid`s, in rising order and each once.
pub(super) fn repeated(uids: impl Iterator<Item = Uid> + Clone, count: usize) -> Vec<Uid> {
    let (mut bits, mut suspects) = (HashedBits::for_count(count), Vec::new());
    uids.clone().filter(|&uid| bits.set(uid)).for_each(|uid| suspects.push(uid));
    if suspects.is_empty() {
        return suspects;
    }
    bits.words.fill(0);
    suspects.drain(..).for_each(|uid| _ = bits.set(uid));
    uids.filter(|&uid| bits.is_set(uid)).for_each(|uid| suspects.push(uid));
    occurring_twice(suspects)
}

/// Which of `shares` lists a `Uid` goes in, so that each list can be checked alone. It is another hash
/// than that of the bits, or a list would use only a few of those.
#[inline]
pub(super) fn share_of(uid: Uid, shares: usize) -> usize {
    (((uid.0.wrapping_mul(0xd1b5_4a32_d192_ed03) >> 32) * shares as u64) >> 32) as usize
}

fn occurring_twice(mut uids: Vec<Uid>) -> Vec<Uid> {
    uids.sort_unstable();
    uids.chunk_by(Uid::eq).filter_map(|equal| equal.get(1).copied()).collect()
}

struct HashedBits {
    words: Vec<u64>,
    /// Leaves as many of a hash's top bits as it takes to number a bit of `words`.
    shift: u32,
}

impl HashedBits {
    fn for_count(count: usize) -> Self {
        let words = count.div_ceil(64 / BITS_PER_UID).next_power_of_two();
        Self { words: vec![0; words], shift: 64 - 6 - words.ilog2() }
    }

    /// The index of a word, and a mask. Multiplying by the golden ratio spreads consecutive numbers
    /// so evenly that they do not share a bit.
    #[inline]
    fn place(&self, uid: Uid) -> (usize, u64) {
        let bit = uid.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift;
        ((bit / 64) as usize, 1 << (bit % 64))
    }

    #[inline]
    fn is_set(&self, uid: Uid) -> bool {
        let (word, mask) = self.place(uid);
        self.words[word] & mask != 0
    }

    /// Returns whether the bit was set already.
    #[inline]
    fn set(&mut self, uid: Uid) -> bool {
        let (word, mask) = self.place(uid);
        let before = self.words[word];
        self.words[word] = before | mask;
        before & mask != 0
    }
}
