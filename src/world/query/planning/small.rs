//! Where the arrays of small tables are, so that a sweep enters one in a few instructions.
//!
//! A table is *small* if it has one chunk and no marks. With a few rows in each of many archetypes,
//! looking up a chunk's arrays would cost more than the loop over them.
//!
//! Invariant: while the plan is current, the pointers lead to its world's archetypes and to their
//! first arrays and dirty flags. Whatever moves any of these, or empties a table, puts the plan
//! out of date.
#![allow(unsafe_code)]

use std::{
    ptr::{NonNull, null},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use super::plan::{Match, Source};
use crate::{
    storage::{Archetype, Storage},
    world::query::loops::span::Rows,
};

/// Heads and arrays share one list, so that a small system's plan takes few cache lines.
#[derive(Clone, Copy)]
union Entry {
    head: Head,
    array: Array,
}

#[derive(Clone, Copy, PartialEq)]
struct Head {
    archetype: NonNull<Archetype>,
    first_source: u32,
    is_small: bool,
}

/// Dangling for a term that the table lacks.
#[derive(Clone, Copy, PartialEq)]
struct Array {
    start: NonNull<u8>,
    dirty: *const AtomicBool,
}

#[derive(Default)]
pub(crate) struct SmallTables {
    /// For each occupied archetype, a head and then an array per data term. It is empty if the plan
    /// goes row by row.
    entries: Vec<Entry>,
    /// Every occupied archetype is small, so a loop needs no cursor.
    pub are_all: bool,
    /// How many are not small.
    large: u32,
}

// SAFETY: the pointers are followed only while their world is borrowed, and it is `Sync`.
unsafe impl Send for SmallTables {}
// SAFETY: as above.
unsafe impl Sync for SmallTables {}

impl SmallTables {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.are_all = false;
    }

    /// For a plan in which every row of `occupied` matches and no data is sparse.
    pub fn refresh(
        &mut self,
        storage: &Storage,
        occupied: &[Match],
        sources: &[Source],
        terms: usize,
    ) {
        self.entries.clear();
        (self.are_all, self.large) = (true, 0);
        for &found in occupied {
            let (head, arrays) = describe(storage, found, sources, terms);
            self.count(head, 1);
            self.entries.push(Entry { head });
            self.entries.extend(arrays.map(|array| Entry { array }));
        }
    }

    /// Follows an insertion into the plan's `occupied`.
    pub fn insert(
        &mut self,
        place: usize,
        storage: &Storage,
        found: Match,
        sources: &[Source],
        terms: usize,
    ) {
        let (head, arrays) = describe(storage, found, sources, terms);
        self.count(head, 1);
        let (first, end) = (place * (1 + terms), self.entries.len());
        self.entries.resize(end + 1 + terms, Entry { head });
        self.entries.copy_within(first..end, first + 1 + terms);
        self.write(first, head, arrays);
    }

    /// For a table that still has rows, and whose memory may have moved.
    pub fn replace(
        &mut self,
        place: usize,
        storage: &Storage,
        found: Match,
        sources: &[Source],
        terms: usize,
    ) {
        let (head, arrays) = describe(storage, found, sources, terms);
        self.count(head, 1);
        self.count(self.head(place, terms), -1);
        self.write(place * (1 + terms), head, arrays);
    }

    /// Follows a removal from the plan's `occupied`.
    pub fn remove(&mut self, place: usize, terms: usize) {
        self.count(self.head(place, terms), -1);
        self.entries.drain(place * (1 + terms)..(place + 1) * (1 + terms));
    }

    /// Whether [`refresh`](Self::refresh) would change nothing.
    pub fn lists(
        &self,
        storage: &Storage,
        occupied: &[Match],
        sources: &[Source],
        terms: usize,
    ) -> bool {
        let is_listed = |(place, &found)| {
            let (head, arrays) = describe(storage, found, sources, terms);
            let listed = Arrays(&self.entries[place * (1 + terms) + 1..][..terms]);
            head == self.head(place, terms) && arrays.eq((0..terms).map(|term| listed.array(term)))
        };
        self.entries.len() == occupied.len() * (1 + terms)
            && occupied.iter().enumerate().all(is_listed)
            && self.are_all == (0..occupied.len()).all(|place| self.head(place, terms).is_small)
    }

    fn head(&self, place: usize, terms: usize) -> Head {
        // SAFETY: each table's entries start with a head, and a plan's count of terms never changes.
        unsafe { self.entries[place * (1 + terms)].head }
    }

    fn write(&mut self, first: usize, head: Head, arrays: impl Iterator<Item = Array>) {
        self.entries[first] = Entry { head };
        let entries = self.entries[first + 1..].iter_mut();
        arrays.zip(entries).for_each(|(array, entry)| *entry = Entry { array });
    }

    fn count(&mut self, head: Head, change: i32) {
        self.large = self.large.wrapping_add_signed(if head.is_small { 0 } else { change });
        self.are_all = self.large == 0;
    }

    /// Every table, if [`are_all`](Self::are_all).
    #[inline(always)]
    pub fn all(&self) -> Convoy<'_> {
        Convoy(self.entries.iter())
    }

    /// The occupied archetypes from the `first` on, for as long as they are small and `takes`
    /// accepts their length.
    ///
    /// # Safety
    /// The plan is current, is not `by_row`, and has this many data terms.
    #[inline]
    pub unsafe fn convoy(
        &self,
        first: usize,
        terms: usize,
        mut takes: impl FnMut(usize) -> bool,
    ) -> Convoy<'_> {
        /// Each table's header is read here for its length. The limit is low enough that the
        /// headers are still in the cache when the loop reads them again.
        const MOST_TABLES: usize = 32;
        let entries = &self.entries[first * (1 + terms)..];
        let mut end = 0;
        while let Some(entry) = entries.get(end).filter(|_| end < MOST_TABLES * (1 + terms))
            // SAFETY: each table's entries start with a head, whose pointer is good in a current
            // plan.
            && unsafe { entry.head.is_small && takes(entry.head.archetype.as_ref().table().len()) }
        {
            end += 1 + terms;
        }
        Convoy(entries[..end].iter())
    }
}

/// The entries of one occupied archetype.
fn describe(
    storage: &Storage,
    Match { archetype, first_source, .. }: Match,
    sources: &[Source],
    terms: usize,
) -> (Head, impl Iterator<Item = Array>) {
    let table = storage.table(archetype);
    let is_small = !table.has_marks() && table.has_one_chunk();
    let archetype = NonNull::new(storage.archetype_address(archetype).cast_mut())
        .expect("a vector is never at address zero");
    let arrays = sources[first_source as usize..][..terms].iter().map(|source| {
        let (start, dirty) = source.column().map_or((NonNull::dangling(), null()), |column| {
            (table.value(0, column), table.first_dirty_flag(column))
        });
        Array { start, dirty }
    });
    (Head { archetype, first_source, is_small }, arrays)
}

/// Small tables that follow each other in a plan.
#[derive(Clone, Default)]
pub(crate) struct Convoy<'w>(std::slice::Iter<'w, Entry>);

impl<'w> Convoy<'w> {
    /// # Safety
    /// The plan is current for `'w`, and has these sources and this many data terms.
    #[inline(always)]
    pub unsafe fn next(
        &mut self,
        sources: &'w [Source],
        terms: usize,
    ) -> Option<(Rows<'w>, Arrays<'w>)> {
        let first = self.0.next()?;
        // SAFETY: a convoy holds a head and all the arrays of each of its tables.
        unsafe {
            let arrays = self.0.as_slice().get_unchecked(..terms);
            for _ in 0..terms {
                self.0.next().unwrap_unchecked();
            }
            let table = first.head.archetype.as_ref().table();
            let sources = sources.get_unchecked(first.head.first_source as usize..);
            Some((Rows { table, sources }, Arrays(arrays)))
        }
    }
}

/// The arrays of one small table, by data term.
#[derive(Clone, Copy)]
pub(crate) struct Arrays<'w>(&'w [Entry]);

impl Arrays<'_> {
    #[inline(always)]
    fn array(self, term: usize) -> Array {
        // SAFETY: all these entries are arrays.
        unsafe { self.0[term].array }
    }

    #[inline(always)]
    pub fn start(self, term: usize) -> NonNull<u8> {
        self.array(term).start
    }

    /// Unlike `Table::set_dirty` it does not read the flag first: one thread visits all of a small
    /// table, so no other competes for the cache line.
    ///
    /// # Safety
    /// The table has the term's component.
    #[inline(always)]
    pub unsafe fn set_dirty(self, term: usize) {
        // SAFETY: then the pointer is to its flag.
        unsafe { &*self.array(term).dirty }.store(true, Relaxed);
    }
}
