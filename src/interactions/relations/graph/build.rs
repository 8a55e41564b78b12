//! Making a whole graph at once, by a counting sort for each side.

use std::ops::Range;

use super::{
    End, Graph, Pairs, Side,
    ends::Ends,
    shelf::{SHELF_SLOTS, Shelf},
};
use crate::types::pool::Workers;

/// From this many links on, the two sides are built on two threads.
const PARALLEL_FROM: usize = 1 << 16;
/// Pairs are first dealt into buckets of this many owners, so that sorting one stays in the cache.
const BUCKET_SLOTS: usize = 32 * SHELF_SLOTS;

impl Graph {
    /// What linking the pairs in order gives, where a source may have many targets.
    /// O(pairs + slots).
    pub fn of(pairs: &Pairs) -> Self {
        let mut sides: [(Side, usize); 2] = Default::default();
        let workers = if pairs.len() < PARALLEL_FROM { Workers::ThisThread } else { Workers::Pool };
        workers.for_each(sides.iter_mut().zip([side::<0>, side::<1>]), |(it, build)| {
            *it = build(pairs)
        });
        let [(targets, len), (sources, _)] = sides;
        Self { targets, sources, len, slot_count: pairs.slot_count() }
    }
}

/// The lists of the slots at index `OWNER` of each pair, and their total length.
fn side<const OWNER: usize>(pairs: &Pairs) -> (Side, usize) {
    let (mut side, mut total) = (Side::default(), 0);
    let (mut last_owners, mut lists) = (vec![u32::MAX; pairs.slot_count()], Vec::new());
    let buckets = buckets::<OWNER>(pairs).into_iter().enumerate();
    for (nth, bucket) in buckets.filter(|(_, bucket)| bucket.len() > 0) {
        let owners = nth * BUCKET_SLOTS..bucket.slot_count().min((nth + 1) * BUCKET_SLOTS);
        let (mut ends, starts) = sort_by_owner::<OWNER>(&bucket, owners.clone());
        for first in owners.clone().step_by(SHELF_SLOTS) {
            lists.clear();
            for owner in first..owners.end.min(first + SHELF_SLOTS) {
                let list = starts[owner - owners.start]..starts[owner - owners.start + 1];
                lists.push(drop_repeats(&mut ends, list, owner as u32, &mut last_owners));
            }
            let count: usize = lists.iter().map(Range::len).sum();
            if count > 0 {
                let shelf = Shelf::of(lists.iter().map(|list| ends.stretch(list.clone())));
                side.0.set(first / SHELF_SLOTS, Some(shelf));
                total += count;
            }
        }
    }
    (side, total)
}

/// The pairs of each [`BUCKET_SLOTS`] owners, in their order.
fn buckets<const OWNER: usize>(pairs: &Pairs) -> Vec<Pairs> {
    let bucket = |slots: &[u32; 2]| slots[OWNER] as usize / BUCKET_SLOTS;
    let mut counts = vec![0; pairs.slot_count().div_ceil(BUCKET_SLOTS)];
    pairs.slots.iter().for_each(|slots| counts[bucket(slots)] += 1);
    let mut buckets: Vec<_> = counts.into_iter().map(Pairs::with_capacity).collect();
    for (at, slots) in pairs.slots.iter().enumerate() {
        buckets[bucket(slots)].push(pairs.get(at));
    }
    buckets
}

/// The lists of `owners` one after another, and where each starts.
fn sort_by_owner<const OWNER: usize>(pairs: &Pairs, owners: Range<usize>) -> (Ends, Vec<usize>) {
    let number = |slots: &[u32; 2]| slots[OWNER] as usize - owners.start;
    // Entry `number + 1` is an owner's next free position, and so ends as the next list's start.
    let mut starts = vec![0; owners.len() + 2];
    pairs.slots.iter().for_each(|slots| starts[number(slots) + 2] += 1);
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let mut ends = Ends::blank(pairs.len());
    for (at, slots) in pairs.slots.iter().enumerate() {
        let free = &mut starts[number(slots) + 1];
        ends.set(*free, End { slot: slots[1 - OWNER], weight: pairs.get(at).weight });
        *free += 1;
    }
    (ends, starts)
}

/// Keeps the newest end for each slot, and gives the part of `list` that holds what is kept.
/// `last_owners` says which list each slot was last seen in.
fn drop_repeats(
    ends: &mut Ends,
    list: Range<usize>,
    owner: u32,
    last_owners: &mut [u32],
) -> Range<usize> {
    let mut start = list.end;
    for at in list.clone().rev() {
        let slot = ends.all().slots()[at];
        if std::mem::replace(&mut last_owners[slot as usize], owner) != owner {
            start -= 1;
            if start != at {
                ends.copy_within(at..at + 1, start);
            }
        }
    }
    start..list.end
}
