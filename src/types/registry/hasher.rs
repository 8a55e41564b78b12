//! The 64-bit XXH3 of a stream, with long stretches hashed on the pool.
//!
//! XXH3 adds a sum over each block of 1 KiB to its state, and then scrambles the state. A block's
//! sum does not depend on the state, so any thread can work it out, and only the scrambling is done
//! in order. `twox_hash` does not give out those sums. It hashes the short streams, and the tests
//! compare the long ones with it.

use std::{borrow::Cow, hash::Hasher};

use twox_hash::{XxHash3_64, xxhash3_64::SecretBuffer};

use crate::types::{bulk, pool::Workers, prefetch::prefetch};

const STRIPE: usize = 64;
const BLOCK: usize = 16 * STRIPE;
/// Short writes gather up to this many bytes before any are hashed.
const MOST_HELD: usize = 4 * BLOCK;
const PIECE_BLOCKS: usize = 128;
/// The most block sums that wait to be added.
const ROUND_BLOCKS: usize = 16 << 10;

type Lanes = [u64; 8];

/// As the XXH3 specification gives them.
const FIRST_LANES: Lanes = [
    0xC2B2_AE3D,
    0x9E37_79B1_85EB_CA87,
    0xC2B2_AE3D_27D4_EB4F,
    0x1656_67B1_9E37_79F9,
    0x85EB_CA77_C2B2_AE63,
    0x85EB_CA77,
    0x27D4_EB2F_1656_67C5,
    0x9E37_79B1,
];

/// XXH3 with no seed. Sizes are written as 64 bits, whatever the pointer width.
pub(crate) struct StableHasher {
    lanes: Lanes,
    /// How many bytes have gone into `lanes`.
    absorbed: u64,
    /// The bytes after those. Once any are absorbed it has at least a stripe, for `finish`.
    held: Vec<u8>,
    /// Room for the block sums of a round.
    sums: Vec<Lanes>,
}

impl Default for StableHasher {
    fn default() -> Self {
        Self { lanes: FIRST_LANES, absorbed: 0, held: Vec::with_capacity(256), sums: Vec::new() }
    }
}

impl StableHasher {
    pub fn write_name(&mut self, name: &str) {
        self.write_usize(name.len());
        self.write(name.as_bytes());
    }

    /// How many bytes it has been given.
    pub fn written(&self) -> u64 {
        self.absorbed + self.held.len() as u64
    }

    /// Equals a `write` of each, and uses the pool if there is enough to hash.
    pub fn write_all(&mut self, parts: &[Cow<'_, [u8]>]) {
        let len = parts.iter().map(|part| part.len()).sum();
        self.absorb(parts, len, bulk::workers_for(len));
    }

    /// `len` is that of all the parts.
    #[inline(never)]
    fn absorb(&mut self, parts: &[Cow<'_, [u8]>], len: usize, workers: Workers) {
        let len = self.held.len() + len;
        let blocks = len.saturating_sub(STRIPE) / BLOCK;
        let (mut stream, mut scratch) = (Stream { current: &self.held, later: parts }, [0; BLOCK]);
        self.sums.clear();
        // A load must not abort for want of memory.
        if workers == Workers::Pool && self.sums.try_reserve(blocks.min(ROUND_BLOCKS)).is_ok() {
            for first in (0..blocks).step_by(ROUND_BLOCKS) {
                self.sums.resize(ROUND_BLOCKS.min(blocks - first), Lanes::default());
                sum_on_the_pool(&mut stream, &mut self.sums);
                self.sums.iter().for_each(|sum| add_block(&mut self.lanes, sum));
            }
        } else {
            for _ in 0..blocks {
                add_block(&mut self.lanes, &sum_of(stream.block(&mut scratch)));
            }
        }
        let rest = &mut [0; BLOCK + STRIPE][..len - blocks * BLOCK];
        stream.read(rest);
        self.held.clear();
        self.held.extend_from_slice(rest);
        self.absorbed += (blocks * BLOCK) as u64;
    }
}

impl Hasher for StableHasher {
    fn finish(&self) -> u64 {
        if self.absorbed == 0 {
            return XxHash3_64::oneshot(&self.held);
        }
        // The block and the stripe that hold the last byte are never taken as whole ones.
        let (blocks, rest) = self.held[..self.held.len() - 1].as_chunks::<BLOCK>();
        let mut lanes = self.lanes;
        blocks.iter().for_each(|block| add_block(&mut lanes, &sum_of(block)));
        add(&mut lanes, &sum_of(rest));
        add(&mut lanes, &sum_with_keys(&self.held[self.held.len() - STRIPE..], 121));
        let keyed = |lane: usize| u128::from(lanes[lane] ^ key(11 + 8 * lane));
        let products = (0..8).step_by(2).map(|lane| keyed(lane) * keyed(lane + 1));
        let folded = products.map(|product| product as u64 ^ (product >> 64) as u64);
        let hash = folded.fold(self.written().wrapping_mul(FIRST_LANES[1]), u64::wrapping_add);
        let hash = (hash ^ hash >> 37).wrapping_mul(0x1656_6791_9E37_79F9);
        hash ^ hash >> 32
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        if self.held.len() + bytes.len() <= MOST_HELD {
            self.held.extend_from_slice(bytes);
        } else {
            self.absorb(&[bytes.into()], bytes.len(), Workers::ThisThread);
        }
    }

    #[inline]
    fn write_usize(&mut self, size: usize) {
        self.write_u64(size as u64);
    }

    #[inline]
    fn write_isize(&mut self, size: isize) {
        self.write_i64(size as i64);
    }
}

/// Bytes that lie in several places.
#[derive(Clone, Copy)]
struct Stream<'a> {
    current: &'a [u8],
    later: &'a [Cow<'a, [u8]>],
}

impl<'a> Stream<'a> {
    /// As many of the next `most` bytes as are adjacent.
    fn take(&mut self, most: usize) -> &'a [u8] {
        while self.current.is_empty() {
            (self.current, self.later) = (&self.later[0], &self.later[1..]);
        }
        let taken;
        (taken, self.current) = self.current.split_at(most.min(self.current.len()));
        taken
    }

    fn skip(&mut self, mut count: usize) {
        while count > 0 {
            count -= self.take(count).len();
        }
    }

    fn read(&mut self, mut room: &mut [u8]) {
        while !room.is_empty() {
            let bytes = self.take(room.len());
            room[..bytes.len()].copy_from_slice(bytes);
            room = &mut room[bytes.len()..];
        }
    }

    fn block<'s>(&mut self, scratch: &'s mut [u8; BLOCK]) -> &'s [u8]
    where
        'a: 's,
    {
        if self.current.len() >= BLOCK {
            return self.take(BLOCK);
        }
        self.read(scratch);
        scratch
    }
}

fn sum_on_the_pool(stream: &mut Stream<'_>, sums: &mut [Lanes]) {
    let pieces = sums.chunks_mut(PIECE_BLOCKS).map(|sums| {
        let start = *stream;
        stream.skip(sums.len() * BLOCK);
        (start, sums)
    });
    Workers::Pool.for_each(pieces, |(mut stream, sums)| {
        let mut scratch = [0; BLOCK];
        sums.iter_mut().for_each(|sum| *sum = sum_of(stream.block(&mut scratch)));
    });
}

/// Eight bytes of XXH3's default secret.
#[inline(always)]
fn key(offset: usize) -> u64 {
    word(SecretBuffer::default().into_secret(), offset)
}

#[inline(always)]
fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(*bytes[offset..].first_chunk().expect("a word has eight bytes"))
}

/// What the whole stripes at the start of a block add to the lanes.
#[inline(never)]
fn sum_of(block: &[u8]) -> Lanes {
    sum_with_keys(block, 0)
}

#[inline(always)]
fn sum_with_keys(bytes: &[u8], first_key: usize) -> Lanes {
    // Kept apart, the two sums need no shuffle in the loop.
    let (mut products, mut words) = (Lanes::default(), Lanes::default());
    let secret = &SecretBuffer::default().into_secret()[first_key..];
    for (index, stripe) in bytes.as_chunks::<STRIPE>().0.iter().enumerate() {
        let keys = &secret[8 * index..][..STRIPE];
        prefetch(stripe.as_ptr().wrapping_add(2 * BLOCK));
        for lane in 0..8 {
            let value = word(stripe, 8 * lane);
            let keyed = value ^ word(keys, 8 * lane);
            products[lane] = products[lane].wrapping_add((keyed & 0xFFFF_FFFF) * (keyed >> 32));
            words[lane] = words[lane].wrapping_add(value);
        }
    }
    std::array::from_fn(|lane| products[lane].wrapping_add(words[lane ^ 1]))
}

#[inline]
fn add(lanes: &mut Lanes, sum: &Lanes) {
    lanes.iter_mut().zip(sum).for_each(|(lane, &sum)| *lane = lane.wrapping_add(sum));
}

#[inline]
fn add_block(lanes: &mut Lanes, sum: &Lanes) {
    add(lanes, sum);
    for (index, lane) in lanes.iter_mut().enumerate() {
        *lane = (*lane ^ *lane >> 47 ^ key(128 + 8 * index)).wrapping_mul(FIRST_LANES[7]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(len: usize) -> Vec<u8> {
        let words = (1..=len.div_ceil(8) as u64).map(|it| it.wrapping_mul(FIRST_LANES[1]));
        bytemuck::cast_slice(&Vec::from_iter(words))[..len].to_vec()
    }

    #[test]
    fn every_ending_and_every_cut_gives_the_xxh3() {
        let bytes = noise(10 * BLOCK);
        let near_edges = (0..bytes.len()).filter(|len| matches!((len + 1) % STRIPE, 0..3));
        for bytes in near_edges.map(|len| &bytes[..len]) {
            for cut in [61, BLOCK, 5000] {
                let [mut one_by_one, mut at_once] = [(); 2].map(|()| StableHasher::default());
                bytes.chunks(cut).for_each(|part| one_by_one.write(part));
                at_once.write_all(&Vec::from_iter(bytes.chunks(cut).map(Cow::from)));
                let found = [one_by_one.finish(), at_once.finish()];
                assert_eq!(found, [XxHash3_64::oneshot(bytes); 2], "{} by {cut}", bytes.len());
            }
        }
    }

    #[test]
    #[cfg_attr(miri, ignore = "it is too large")]
    fn the_pool_gives_the_xxh3() {
        let bytes = noise((ROUND_BLOCKS + 200) * BLOCK + 5);
        let expected = XxHash3_64::oneshot(&bytes);
        let parts = Vec::from_iter(bytes[7..].chunks(12_345).map(Cow::from));
        for threads in [1, 2, 7] {
            let mut hasher = StableHasher::default();
            hasher.write(&bytes[..7]);
            let pool = rayon_core::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| hasher.write_all(&parts));
            assert_eq!(hasher.finish(), expected);
        }
    }
}
