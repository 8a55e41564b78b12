//! Every entity's list on one side of a relation.

use rustc_hash::FxHashSet;

use super::{
    list::List,
    shared::SharedArray,
    shelf::{SHELF_SLOTS, Shelf},
};

/// The targets of each source, or the sources of each target. A list's *owner* is an entity slot.
#[derive(Clone, Default)]
pub(crate) struct Side(pub(super) SharedArray<Shelf>);

impl Side {
    #[inline(always)]
    pub fn of(&self, owner: u32) -> List<'_> {
        match self.0.get(owner as usize / SHELF_SLOTS) {
            Some(shelf) => shelf.list(owner as u8),
            None => List::default(),
        }
    }

    /// The slots whose lists are not empty, in order.
    pub fn owners(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|(nth, shelf)| {
            shelf.owners().map(move |owner| (nth * SHELF_SLOTS) as u32 + u32::from(owner))
        })
    }

    /// `change` gets the owner's shelf, and the owner's number on it.
    #[inline]
    pub(super) fn edit(&mut self, owner: u32, change: impl FnOnce(&mut Shelf, u8)) {
        let shelf = self.0.edit(owner as usize / SHELF_SLOTS);
        change(shelf, owner as u8);
        if shelf.is_empty() {
            self.0.set(owner as usize / SHELF_SLOTS, None);
        }
    }

    /// Everything reachable from `start`, depth first, each once, and without recursion.
    pub fn reachable(&self, start: u32) -> impl Iterator<Item = u32> {
        self.search(start).flatten()
    }

    /// The same with an item for each link that is followed: `None` if its end was seen before.
    pub(super) fn search(&self, start: u32) -> impl Iterator<Item = Option<u32>> {
        let mut path = vec![self.of(start)];
        let mut seen = FxHashSet::from_iter([start]);
        std::iter::from_fn(move || {
            loop {
                match path.last_mut()?.next() {
                    Some(next) if seen.insert(next.slot) => {
                        path.push(self.of(next.slot));
                        return Some(Some(next.slot));
                    }
                    Some(_) => return Some(None),
                    None => drop(path.pop()),
                }
            }
        })
    }
}
