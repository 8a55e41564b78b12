//! Sorting the letters of one bucket by recipient.

use std::{num::NonZeroU32, ops::Range};

use parking_lot::Mutex;

use crate::{Entity, QueryData, QueryFilter, interactions::buckets::Record, world::query::Lender};

/// With fewer letters than one for this many slots, comparing them is cheaper than counting by slot.
const SLOTS_PER_LETTER: usize = 16;

/// How many recipients ahead a delivery asks for a row.
const AHEAD: usize = 8;

/// A recipient's letters go by `rank`, and those of one rank in the order of sending.
#[derive(Clone, Copy)]
pub(super) struct Letter<R, T> {
    pub to: Entity,
    pub rank: R,
    pub contents: T,
}

impl<R: Copy + Send + Sync, T: Copy + Send + Sync> Record for Letter<R, T> {
    #[inline(always)]
    fn destination(&self) -> u32 {
        self.to.index()
    }
}

/// The letters of one bucket, with those of each recipient together.
pub(super) struct Pile<T> {
    /// In order, each with the end of its letters.
    recipients: Vec<(Entity, usize)>,
    pub contents: Vec<T>,
}

impl<T> Default for Pile<T> {
    fn default() -> Self {
        Self { recipients: Vec::new(), contents: Vec::new() }
    }
}

impl<T> Pile<T> {
    /// Each recipient, with where its letters are in `contents`.
    #[inline]
    fn recipients(&self) -> impl Iterator<Item = (Entity, Range<usize>)> {
        let mut start = 0;
        self.recipients.iter().map(move |&(to, end)| (to, std::mem::replace(&mut start, end)..end))
    }

    /// Whether the recipients' rows are too far apart for the processor to load them ahead by itself.
    fn is_scattered(&self) -> bool {
        let slot = |recipient: Option<&(Entity, usize)>| recipient.map_or(0, |it| it.0.index());
        let slots = slot(self.recipients.last()) - slot(self.recipients.first());
        slots as usize > 4 * self.recipients.len()
    }

    /// Visits the recipients that `lender` has, and returns how many letters the others had.
    #[inline]
    pub fn deliver<'q, D: QueryData, F: QueryFilter, P>(
        &self,
        mut lender: Lender<'q, D, F>,
        part: &mut P,
        visit: &impl Fn(&mut P, D::Item<'q>, &[T]),
    ) -> usize {
        let mut unreached = 0;
        let is_scattered = self.is_scattered();
        for (index, (to, letters)) in self.recipients().enumerate() {
            if is_scattered && let Some(&(later, _)) = self.recipients.get(index + 2 * AHEAD) {
                lender.prefetch(self.recipients[index + AHEAD].0, later);
            }
            match lender.lend(to) {
                Some(item) => visit(part, item, &self.contents[letters]),
                None => unreached += letters.len(),
            }
        }
        unreached
    }

    pub fn of(&self, recipient: Entity) -> &[T] {
        let Ok(at) = self.recipients.binary_search_by_key(&recipient, |&(to, _)| to) else {
            return &[];
        };
        let start = at.checked_sub(1).map_or(0, |before| self.recipients[before].1);
        &self.contents[start..self.recipients[at].1]
    }
}

/// The letters for one slot.
#[derive(Clone, Copy, Default)]
struct Pigeonhole {
    /// First how many there are, and then where the next goes.
    cursor: u32,
    generation: u32,
}

/// The memory in which one thread sorts a bucket.
pub(super) struct Sorter<R, T> {
    pub pile: Pile<T>,
    pigeonholes: Vec<Pigeonhole>,
    /// Beside the pile's contents.
    ranks: Vec<R>,
    compared: Vec<Letter<R, T>>,
}

impl<R, T> Default for Sorter<R, T> {
    fn default() -> Self {
        let (pile, pigeonholes, ranks, compared) = Default::default();
        Self { pile, pigeonholes, ranks, compared }
    }
}

impl<R: Copy + Ord, T: Copy> Sorter<R, T> {
    /// Replaces the pile. `letters` come in the order of sending, and most are for the `width` slots
    /// from `first_slot` on.
    pub fn sort(
        &mut self,
        letters: impl Iterator<Item = Letter<R, T>> + Clone,
        count: usize,
        (first_slot, width): (usize, usize),
    ) {
        self.pile.recipients.clear();
        let is_dense = count >= width / SLOTS_PER_LETTER && u32::try_from(count).is_ok();
        if is_dense && self.count_by_slot(letters.clone(), first_slot, width) {
            self.place_by_slot(letters, count, first_slot);
            if size_of::<R>() > 0 {
                self.order_by_rank();
            }
        } else {
            self.compare(letters);
        }
    }

    /// It gives up if a slot is out of range, or has letters for two generations.
    fn count_by_slot(
        &mut self,
        letters: impl Iterator<Item = Letter<R, T>>,
        first_slot: usize,
        width: usize,
    ) -> bool {
        self.pigeonholes.clear();
        self.pigeonholes.resize(width, Pigeonhole::default());
        let pigeonholes = &mut self.pigeonholes[..];
        letters.fold(true, |fit, Letter { to, .. }| {
            let Some(hole) = pigeonholes.get_mut(to.index() as usize - first_slot) else {
                return false;
            };
            let generation = to.generation().get();
            let agrees = (hole.cursor == 0) | (hole.generation == generation);
            *hole = Pigeonhole { cursor: hole.cursor + 1, generation };
            fit & agrees
        })
    }

    fn place_by_slot(
        &mut self,
        letters: impl Iterator<Item = Letter<R, T>> + Clone,
        count: usize,
        first_slot: usize,
    ) {
        let Some(filler) = letters.clone().next() else { return self.pile.contents.clear() };
        let Pile { recipients, contents } = &mut self.pile;
        recipients.resize(count.min(self.pigeonholes.len()) + 1, (Entity::DEAD, 0));
        let (mut found, mut end) = (0, 0);
        // Which slots have letters is unpredictable, so each is written and only some are kept.
        for (slot, hole) in (first_slot..).zip(&mut self.pigeonholes) {
            let letters = std::mem::replace(&mut hole.cursor, end);
            end += letters;
            let generation = hole.generation.try_into().unwrap_or(NonZeroU32::MIN);
            recipients[found] = (Entity::new(slot as u32, generation), end as usize);
            found += usize::from(letters > 0);
        }
        recipients.truncate(found);
        contents.resize(count, filler.contents);
        self.ranks.resize(count, filler.rank);
        let (holes, contents, ranks) =
            (&mut self.pigeonholes[..], &mut contents[..], &mut self.ranks[..]);
        letters.for_each(|letter| {
            let cursor = &mut holes[letter.to.index() as usize - first_slot].cursor;
            contents[*cursor as usize] = letter.contents;
            ranks[*cursor as usize] = letter.rank;
            *cursor += 1;
        });
    }

    fn order_by_rank(&mut self) {
        let mut start = 0;
        for &(to, end) in &self.pile.recipients {
            let own = std::mem::replace(&mut start, end)..end;
            let (ranks, contents) = (&self.ranks[own.clone()], &mut self.pile.contents[own]);
            if !ranks.is_sorted() {
                let letters = ranks.iter().zip(&*contents);
                self.compared.clear();
                self.compared.extend(letters.map(|(&rank, &contents)| Letter {
                    to,
                    rank,
                    contents,
                }));
                sort_letters(&mut self.compared);
                contents.iter_mut().zip(&self.compared).for_each(|(to, from)| *to = from.contents);
            }
        }
    }

    fn compare(&mut self, letters: impl Iterator<Item = Letter<R, T>>) {
        let Pile { recipients, contents } = &mut self.pile;
        self.compared.clear();
        letters.for_each(|letter| self.compared.push(letter));
        sort_letters(&mut self.compared);
        contents.clear();
        for own in self.compared.chunk_by(|a, b| a.to == b.to) {
            contents.extend(own.iter().map(|letter| letter.contents));
            recipients.push((own[0].to, contents.len()));
        }
    }
}

fn sort_letters<R: Copy + Ord, T>(letters: &mut [Letter<R, T>]) {
    letters.sort_by_key(|letter| (letter.to, letter.rank));
}

/// Sorters that are not in use. Their memory is likely to be in some core's cache.
pub(super) struct Sorters<R, T>(Mutex<Vec<Sorter<R, T>>>);

impl<R, T> Default for Sorters<R, T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<R, T> Sorters<R, T> {
    pub fn lend<O>(&self, work: impl FnOnce(&mut Sorter<R, T>) -> O) -> O {
        let mut sorter = self.0.lock().pop().unwrap_or_default();
        let outcome = work(&mut sorter);
        self.0.lock().push(sorter);
        outcome
    }
}
