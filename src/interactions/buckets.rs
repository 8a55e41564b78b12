//! Records on their way to numbered destinations, which many threads write and many threads read.
//!
//! Applying each record at once would miss the cache every time, and would need atomics. Instead each
//! piece of a loop sorts its own records into *buckets* of neighbouring destinations while they are in
//! its cache. One thread then takes all of a bucket, piece by piece, and so in the serial order.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{
    types::{
        pool::Workers,
        prefetch::{CACHE_LINE, prefetch, prefetch_start},
    },
    world::query::SlotRanges,
};

/// A piece sorts its records once it has this many, so that they are still in the cache.
const MOST_UNSORTED: usize = 16_384;
/// With fewer, a piece leaves them to be sorted together with those of its neighbours. The ends of the
/// buckets would otherwise outweigh the records.
const FEWEST_SORTED: usize = 1024;

/// Scattered writes work out this many addresses before they make the first. A processor that may not
/// read past a write of unknown address, as on many shared hosts, would otherwise take them in single file.
pub(super) const BLOCK: usize = 8;

pub(super) trait Record: Copy + Send + Sync {
    fn destination(&self) -> u32;
}

/// Enough buckets to share among many threads, each small enough for one core's cache. Beyond 512 they
/// widen instead, so that each piece still has several records for each.
pub(super) fn buckets_for(destinations: usize) -> SlotRanges {
    let bits = destinations.next_power_of_two().ilog2();
    let shift = bits.saturating_sub(6).clamp(6, 15).max(bits.saturating_sub(9));
    SlotRanges::covering(destinations, shift)
}

/// Records in the order of their buckets.
struct Parcel<R> {
    records: Vec<R>,
    /// Where each bucket starts, and then where the last ends.
    bounds: Vec<u32>,
}

impl<R> Default for Parcel<R> {
    fn default() -> Self {
        Self { records: Vec::new(), bounds: Vec::new() }
    }
}

impl<R: Record> Parcel<R> {
    /// Replaces its records with those of `lists`.
    fn fill(&mut self, lists: &[Vec<R>], buckets: SlotRanges) {
        let Self { records, bounds } = self;
        let filler = *lists.iter().flatten().next().expect("a parcel has a record");
        records.resize(lists.iter().map(Vec::len).sum(), filler);
        bounds.clear();
        bounds.resize(buckets.count() + 1, 0);
        // The place after a bucket's own holds its count, then its start, and finally its end.
        let (records, cursors) = (&mut records[..], &mut bounds[1..]);
        // The records will be scattered over memory that is not in the cache, so it is loaded meanwhile.
        let mut room = records.as_ptr();
        let bucket_of = |record: &R| buckets.of(record.destination());
        for list in lists {
            let (blocks, rest) = list.as_chunks::<BLOCK>();
            for block in blocks {
                (0..size_of_val(block))
                    .step_by(CACHE_LINE)
                    .for_each(|at| prefetch(room.wrapping_byte_add(at)));
                room = room.wrapping_add(BLOCK);
                block.each_ref().map(bucket_of).into_iter().for_each(|it| cursors[it] += 1);
            }
            rest.iter().for_each(|record| cursors[bucket_of(record)] += 1);
        }
        cursors.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut next_place = |bucket: usize| {
            cursors[bucket] += 1;
            cursors[bucket] as usize - 1
        };
        for list in lists {
            let (blocks, rest) = list.as_chunks::<BLOCK>();
            for block in blocks {
                let mut places = block.each_ref().map(bucket_of);
                places.iter_mut().for_each(|place| *place = next_place(*place));
                places.into_iter().zip(block).for_each(|(place, &record)| records[place] = record);
            }
            rest.iter().for_each(|&record| records[next_place(bucket_of(&record))] = record);
        }
    }

    #[inline(always)]
    fn bucket(&self, bucket: usize) -> &[R] {
        &self.records[self.bounds[bucket] as usize..self.bounds[bucket + 1] as usize]
    }
}

pub(super) struct Bucketed<R> {
    buckets: SlotRanges,
    parcels: Vec<Parcel<R>>,
    /// They come after those of the parcels.
    unsorted: Vec<R>,
    /// The parcels of the last use. Fresh pages would cost more than filling them does.
    spares: Arc<Mutex<Vec<Parcel<R>>>>,
}

impl<R> Default for Bucketed<R> {
    fn default() -> Self {
        let (buckets, spares) = Default::default();
        Self { buckets, parcels: Vec::new(), unsorted: Vec::new(), spares }
    }
}

impl<R: Record> Bucketed<R> {
    pub fn buckets(&self) -> SlotRanges {
        self.buckets
    }

    /// It must be empty.
    pub fn set_buckets(&mut self, buckets: SlotRanges) {
        debug_assert!(self.is_empty());
        self.buckets = buckets;
    }

    pub fn is_empty(&self) -> bool {
        self.parcels.is_empty() && self.unsorted.is_empty()
    }

    pub fn len(&self) -> usize {
        self.unsorted.len() + self.parcels.iter().map(|it| it.records.len()).sum::<usize>()
    }

    /// An empty one, for a piece of a loop.
    pub fn fork(&self) -> Self {
        let spares = self.spares.clone();
        Self { buckets: self.buckets, parcels: Vec::new(), unsorted: Vec::new(), spares }
    }

    /// Whether the next push may sort the latest records.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.unsorted.len() == self.unsorted.capacity()
    }

    #[inline(always)]
    pub fn push(&mut self, record: R) {
        if self.is_full() {
            self.make_room();
        }
        self.unsorted.push(record);
    }

    #[cold]
    fn make_room(&mut self) {
        match self.unsorted.len() {
            MOST_UNSORTED.. => self.sort(),
            len => self.unsorted.reserve_exact((7 * len).clamp(16, MOST_UNSORTED / 2)),
        }
    }

    /// The latest records, which the caller may still change or take.
    #[inline(always)]
    pub fn unsorted(&mut self) -> &mut Vec<R> {
        &mut self.unsorted
    }

    /// Ends a piece.
    pub fn seal(&mut self) {
        if self.unsorted.len() >= FEWEST_SORTED {
            self.sort();
        }
        self.unsorted.shrink_to_fit();
    }

    pub fn join(&mut self, mut later: Self) {
        assert!(self.buckets == later.buckets, "a batch was swapped with one of another sink");
        if !later.parcels.is_empty() || self.unsorted.len() >= MOST_UNSORTED {
            self.sort();
            self.parcels.append(&mut later.parcels);
        }
        self.unsorted.append(&mut later.unsorted);
    }

    /// Joins each part in turn. The records that they left unsorted are sorted on the pool.
    pub fn join_all(&mut self, parts: impl Iterator<Item = Self>) {
        // Each job is the lists that make up one parcel, and that parcel's place.
        let mut jobs: Vec<(Vec<Vec<R>>, usize)> = Vec::new();
        let (mut waiting, mut total) = (self.unsorted.len(), 0);
        let mut lists = vec![std::mem::take(&mut self.unsorted)];
        for mut part in parts {
            assert!(self.buckets == part.buckets, "a batch was swapped with one of another sink");
            if waiting >= 2 * FEWEST_SORTED || waiting > 0 && !part.parcels.is_empty() {
                jobs.push((std::mem::take(&mut lists), self.parcels.len()));
                self.parcels.push(Parcel::default());
                total += std::mem::take(&mut waiting);
            }
            self.parcels.append(&mut part.parcels);
            waiting += part.unsorted.len();
            lists.push(part.unsorted);
        }
        self.unsorted = lists.concat();
        let (buckets, spares, parcels) =
            (self.buckets, &self.spares, Mutex::new(&mut self.parcels));
        Workers::for_items(total).for_each(jobs.into_iter(), |(lists, place)| {
            let mut parcel = spares.lock().pop().unwrap_or_default();
            parcel.fill(&lists, buckets);
            parcels.lock()[place] = parcel;
        });
    }

    /// Sorts the latest records into a parcel, so that [`bucket`](Self::bucket) sees them.
    pub fn sort(&mut self) {
        if !self.unsorted.is_empty() {
            let mut parcel = self.spares.lock().pop().unwrap_or_default();
            parcel.fill(std::slice::from_ref(&self.unsorted), self.buckets);
            self.unsorted.clear();
            self.parcels.push(parcel);
        }
    }

    /// The sorted records of one bucket, in the order that they were pushed.
    #[inline]
    pub fn bucket(&self, bucket: usize) -> impl Iterator<Item = &[R]> + Clone {
        self.parcels.iter().enumerate().map(move |(index, parcel)| {
            // Each parcel has only a few, and the processor cannot guess where the next ones are.
            if let Some(later) = self.parcels.get(index + 12) {
                prefetch(later.bounds.as_ptr().wrapping_add(bucket));
            }
            if let Some(later) = self.parcels.get(index + 3) {
                prefetch_start(later.bucket(bucket));
            }
            parcel.bucket(bucket)
        })
    }

    pub fn len_of(&self, bucket: usize) -> usize {
        self.parcels.iter().map(|parcel| parcel.bucket(bucket).len()).sum()
    }

    /// Keeps as much memory as this use needed.
    pub fn clear(&mut self) {
        self.unsorted.clear();
        *self.spares.lock() = std::mem::take(&mut self.parcels);
    }
}
