//! What tells apart the streams of one purpose.

use crate::{Entity, Uid};

/// Whose stream it is: an [`Entity`], a [`Uid`], an integer, `()` for nobody's, or a pair, triple or
/// array of these.
///
/// Integers of equal value are the same key whatever their type. Keys of different kinds may
/// coincide, so keep to one kind for each purpose. The trait is sealed.
pub trait StreamKey: Sealed {}

impl<K: Sealed> StreamKey for K {}

pub trait Sealed {
    fn word(self) -> u64;
}

impl Sealed for Entity {
    #[inline]
    fn word(self) -> u64 {
        self.to_bits()
    }
}

impl Sealed for Uid {
    #[inline]
    fn word(self) -> u64 {
        self.0
    }
}

impl Sealed for () {
    #[inline]
    fn word(self) -> u64 {
        1 << 63
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Sealed for $integer {
            #[inline]
            fn word(self) -> u64 {
                self as u64
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl<A: StreamKey, B: StreamKey> Sealed for (A, B) {
    #[inline]
    fn word(self) -> u64 {
        [self.0.word(), self.1.word()].word()
    }
}

impl<A: StreamKey, B: StreamKey, C: StreamKey> Sealed for (A, B, C) {
    #[inline]
    fn word(self) -> u64 {
        [self.0.word(), self.1.word(), self.2.word()].word()
    }
}

impl<K: StreamKey, const N: usize> Sealed for [K; N] {
    #[inline]
    fn word(self) -> u64 {
        self.into_iter().fold(0, |word, key| mix(word ^ key.word()))
    }
}

/// One step of SplitMix64: a bijection in which every input bit affects every output bit.
#[inline]
pub(super) fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}
