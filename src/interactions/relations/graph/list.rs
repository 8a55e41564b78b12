//! Reading the links of one entity on one side.

use super::{
    ends::{End, Stretch},
    hub::Hub,
};

/// The ends of one entity's links, oldest first. Iterating uses them up.
#[derive(Clone, Copy, Default)]
pub(crate) struct List<'a> {
    /// All of a short list, or the leaf of a hub that is being read.
    front: Stretch<'a>,
    /// How much of `front` is used up.
    taken: usize,
    rest: Option<Rest<'a>>,
}

/// The ends of a hub that come after the front. There is one at least.
#[derive(Clone, Copy)]
struct Rest<'a> {
    hub: &'a Hub,
    start: u32,
    end: u32,
}

impl<'a> Rest<'a> {
    fn unless_empty(self) -> Option<Self> {
        (self.start < self.end).then_some(self)
    }

    #[cold]
    fn split_front(self) -> (Stretch<'a>, Option<Self>) {
        let leaf = self.hub.stretch_from(self.start as usize);
        let len = (leaf.len() as u32).min(self.end - self.start);
        (leaf.part(0..len as usize), Self { start: self.start + len, ..self }.unless_empty())
    }
}

impl<'a> List<'a> {
    #[inline(always)]
    pub(super) fn short(front: Stretch<'a>) -> Self {
        Self { front, taken: 0, rest: None }
    }

    #[inline(always)]
    pub(super) fn long(hub: &'a Hub) -> Self {
        Self { rest: Some(Rest { hub, start: 0, end: hub.len() as u32 }), ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.front.len() - self.taken + self.rest.map_or(0, |rest| (rest.end - rest.start) as usize)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, rank: usize) -> Option<End> {
        let in_front = self.front.len() - self.taken;
        if rank < in_front {
            return Some(self.front.get(self.taken + rank));
        }
        let rest = self.rest.filter(|_| rank < self.len())?;
        Some(rest.hub.stretch_from(rest.start as usize + rank - in_front).get(0))
    }

    /// The hub that holds a long list.
    pub(super) fn hub(&self) -> Option<&'a Hub> {
        self.rest.map(|rest| rest.hub)
    }

    /// How many ends come before the one at `slot`, in a list of which nothing is used up.
    pub(super) fn rank_of(&self, slot: u32) -> Option<usize> {
        self.hub().map_or_else(|| self.front.position(slot), |hub| hub.rank_of(slot))
    }

    /// The end at `slot`, in a list of which nothing is used up.
    #[inline]
    pub(super) fn end_at(&self, slot: u32) -> Option<End> {
        match self.rest {
            Some(rest) => rest.hub.find(slot),
            None => self.front.position(slot).map(|at| self.front.get(at)),
        }
    }
}

/// It gives no size hint: `rand` picks from an iterator of known length with other draws, and
/// the released iterators over links have none.
impl Iterator for List<'_> {
    type Item = End;

    #[inline(always)]
    fn next(&mut self) -> Option<End> {
        if self.taken >= self.front.len() {
            (self.front, self.rest) = self.rest?.split_front();
            self.taken = 0;
        }
        self.taken += 1;
        Some(self.front.get(self.taken - 1))
    }

    #[inline(always)]
    fn fold<A, F: FnMut(A, End) -> A>(self, mut folded: A, mut fold: F) -> A {
        let Self { mut front, mut taken, mut rest } = self;
        loop {
            for at in taken..front.len() {
                folded = fold(folded, front.get(at));
            }
            let Some(more) = rest else { return folded };
            ((front, rest), taken) = (more.split_front(), 0);
        }
    }
}

impl DoubleEndedIterator for List<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<End> {
        let last = self.get(self.len().checked_sub(1)?);
        match self.rest {
            Some(rest) => self.rest = Rest { end: rest.end - 1, ..rest }.unless_empty(),
            None => self.front = self.front.part(0..self.front.len() - 1),
        }
        last
    }
}
