//! A stable sort of rows by numeric keys, on the pool.
//!
//! Each piece of the rows sorts itself into buckets by the top bits of its keys. One thread then takes
//! a whole bucket, piece by piece, and finishes it in its cache.

use std::mem;

use super::{
    pieces::{PIECES, defaults, map_pieces},
    pool::Workers,
};

/// The keys' range fills more than half of the buckets, so there are at least `PIECES` in use.
const BUCKET_BITS: u32 = 8;

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(crate) struct KeyedRow {
    pub key: u64,
    pub row: u32,
}

/// The keys from `least` up to, but without, `least + 2^bits`.
#[derive(Clone, Copy)]
struct KeyRange {
    least: u64,
    bits: u32,
}

/// A range of keys, cut into buckets of equal width.
#[derive(Clone, Copy)]
struct Buckets {
    least: u64,
    width_bits: u32,
    count: usize,
}

impl KeyRange {
    /// Into `2^most_bits` buckets, or fewer if that gives each key its own.
    fn cut(self, most_bits: u32) -> Buckets {
        let bits = self.bits.min(most_bits);
        Buckets { least: self.least, width_bits: self.bits - bits, count: 1 << bits }
    }
}

impl Buckets {
    #[inline(always)]
    fn of(self, row: &KeyedRow) -> usize {
        ((row.key - self.least) >> self.width_bits) as usize
    }

    fn keys(self, bucket: usize) -> KeyRange {
        let least = self.least.saturating_add((bucket as u64) << self.width_bits);
        KeyRange { least, bits: self.width_bits }
    }

    /// A counting sort: tells `put` each row's place. Gives where each bucket starts, and then the end.
    #[inline(always)]
    fn distribute(self, parts: &[&[KeyedRow]], mut put: impl FnMut(usize, KeyedRow)) -> Vec<u32> {
        let mut bounds = vec![0; self.count + 1];
        // The place after a bucket's own holds its count, then its start, and finally its end.
        let cursors = &mut bounds[1..];
        parts.iter().copied().flatten().for_each(|row| cursors[self.of(row)] += 1);
        cursors.iter_mut().fold(0, |start, count| start + mem::replace(count, start));
        for &part in parts {
            for row in part {
                let cursor = &mut cursors[self.of(row)];
                put(*cursor as usize, *row);
                *cursor += 1;
            }
        }
        bounds
    }
}

/// The rows of all the `pieces` by rising key, and on a tie in the order given.
pub(crate) fn sorted_rows(pieces: Vec<Vec<KeyedRow>>) -> Vec<u32> {
    let mut sorted = defaults(pieces.iter().map(Vec::len).sum());
    sort(pieces, &mut sorted);
    sorted
}

fn sort(mut pieces: Vec<Vec<KeyedRow>>, sorted: &mut [u32]) {
    let (len, workers) = (sorted.len(), Workers::for_items(sorted.len()));
    let keys = key_range(workers, &pieces);
    if workers == Workers::ThisThread {
        return sort_here(&Vec::from_iter(pieces.iter().map(Vec::as_slice)), keys, sorted);
    }
    if keys.bits == 0 {
        let places = split(sorted, pieces.iter().map(Vec::len));
        return workers.for_each(pieces.into_iter().zip(places), |(piece, places)| {
            places.iter_mut().zip(piece).for_each(|(place, row)| *place = row.row);
        });
    }
    let buckets = keys.cut(BUCKET_BITS);
    let bounds = map_pieces(workers, pieces.iter_mut(), |piece| {
        buckets.distribute(&[&piece.clone()], |place, row| piece[place] = row)
    });
    let mut starts = vec![0; buckets.count + 1];
    for bounds in &bounds {
        starts.iter_mut().zip(bounds).for_each(|(start, own)| *start += own);
    }
    let places = split(sorted, starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize));
    workers.for_each(places.into_iter().enumerate(), |(bucket, places)| {
        let parts = pieces.iter().zip(&bounds);
        let parts = parts.map(|(piece, at)| &piece[at[bucket] as usize..at[bucket + 1] as usize]);
        let parts = Vec::from_iter(parts.filter(|part| !part.is_empty()));
        // Uneven keys can put most rows in one bucket, which is then shared out in turn.
        if places.len() > 4 * len / PIECES && Workers::for_items(places.len()) == Workers::Pool {
            let piece_rows = places.len().div_ceil(PIECES);
            let pieces = Vec::from_iter(parts.iter().flat_map(|part| part.chunks(piece_rows)));
            sort(map_pieces(workers, pieces.into_iter(), <[_]>::to_vec), places);
        } else if !places.is_empty() {
            sort_here(&parts, buckets.keys(bucket), places);
        }
    });
    // Returning pages to the system takes time too.
    workers.for_each(pieces.into_iter(), drop);
}

fn key_range(workers: Workers, pieces: &[Vec<KeyedRow>]) -> KeyRange {
    const NONE: (u64, u64) = (u64::MAX, 0);
    let widen = |(least, most): (u64, u64), (low, high)| (least.min(low), most.max(high));
    let ends = map_pieces(workers, pieces.iter(), |piece| {
        piece.iter().map(|row| (row.key, row.key)).fold(NONE, widen)
    });
    let (least, most) = ends.into_iter().fold(NONE, widen);
    KeyRange { least, bits: u64::BITS - most.saturating_sub(least).leading_zeros() }
}

fn sort_here(parts: &[&[KeyedRow]], keys: KeyRange, sorted: &mut [u32]) {
    let buckets = keys.cut(sorted.len().max(1).ilog2() + 2);
    if buckets.width_bits == 0 {
        buckets.distribute(parts, |place, row| sorted[place] = row.row);
        return;
    }
    let mut rows = vec![KeyedRow { key: 0, row: 0 }; sorted.len()];
    buckets.distribute(parts, |place, row| rows[place] = row);
    for bucket in rows.chunk_by_mut(|a, b| buckets.of(a) == buckets.of(b)) {
        bucket.sort_by_key(|row| row.key);
    }
    sorted.iter_mut().zip(rows).for_each(|(place, row)| *place = row.row);
}

fn split(mut whole: &mut [u32], lens: impl Iterator<Item = usize>) -> Vec<&mut [u32]> {
    lens.map(|len| whole.split_off_mut(..len).expect("the lengths add up to the whole")).collect()
}
