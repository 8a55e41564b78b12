//! Letters as they are sent.

use super::pile::Letter;
use crate::{Entity, Uid, interactions::buckets::Bucketed, world::UidIndex};

/// About as many loads as a processor keeps in flight, several times over.
const MOST_UNADDRESSED: usize = 64;

/// Whom a letter is for.
#[derive(Clone, Copy, Debug)]
pub enum Address {
    Entity(Entity),
    Uid(Uid),
}

/// Letters with one kind of rank.
pub(super) struct Tray<R, T> {
    pub letters: Bucketed<Letter<R, T>>,
    /// The latest letters to a `Uid`, each with its place among the unsorted ones. Looking a `Uid` up
    /// misses the cache, so it is only prefetched at first, and several are then looked up together.
    unaddressed: Vec<(usize, Uid)>,
}

impl<R, T> Default for Tray<R, T> {
    fn default() -> Self {
        Self { letters: Bucketed::default(), unaddressed: Vec::new() }
    }
}

impl<R: Copy + Send + Sync, T: Copy + Send + Sync> Tray<R, T> {
    #[inline(always)]
    pub fn push(&mut self, to: Address, (rank, contents): (R, T), uids: &UidIndex) {
        if self.letters.is_full() || self.unaddressed.len() == MOST_UNADDRESSED {
            self.address(uids);
        }
        let entity = if let Address::Entity(entity) = to { entity } else { Entity::DEAD };
        self.letters.push(Letter { to: entity, rank, contents });
        if let Address::Uid(uid) = to {
            uids.prefetch(uid);
            self.unaddressed.push((self.letters.unsorted().len() - 1, uid));
        }
    }

    /// It must come before anything that moves the letters.
    #[inline(never)]
    fn address(&mut self, uids: &UidIndex) -> &mut Bucketed<Letter<R, T>> {
        let letters = self.letters.unsorted();
        for (place, uid) in self.unaddressed.drain(..) {
            letters[place].to = uids.get(uid).unwrap_or(Entity::DEAD);
        }
        &mut self.letters
    }

    fn fork(&self) -> Self {
        Self { letters: self.letters.fork(), unaddressed: Vec::new() }
    }

    fn clear(&mut self) {
        self.letters.clear();
        self.unaddressed.clear();
    }
}

/// The two kinds are apart so that an unsigned letter takes no room for a sender.
pub(super) struct Outbox<T> {
    pub unsigned: Tray<(), T>,
    pub signed: Tray<Uid, T>,
}

impl<T> Default for Outbox<T> {
    fn default() -> Self {
        Self { unsigned: Tray::default(), signed: Tray::default() }
    }
}

impl<T: Copy + Send + Sync> Outbox<T> {
    pub fn len(&self) -> usize {
        self.unsigned.letters.len() + self.signed.letters.len()
    }

    pub fn is_empty(&self) -> bool {
        self.unsigned.letters.is_empty() && self.signed.letters.is_empty()
    }

    pub fn fork(&self) -> Self {
        Self { unsigned: self.unsigned.fork(), signed: self.signed.fork() }
    }

    pub fn seal(&mut self, uids: &UidIndex) {
        self.unsigned.address(uids).seal();
        self.signed.address(uids).seal();
    }

    /// `later` is sealed.
    pub fn join(&mut self, later: Self, uids: &UidIndex) {
        self.unsigned.address(uids).join(later.unsigned.letters);
        self.signed.address(uids).join(later.signed.letters);
    }

    /// The parts are sealed.
    pub fn join_all(&mut self, parts: impl Iterator<Item = Self>, uids: &UidIndex) {
        let (unsigned, signed): (Vec<_>, Vec<_>) =
            parts.map(|part| (part.unsigned.letters, part.signed.letters)).unzip();
        self.unsigned.address(uids).join_all(unsigned.into_iter());
        self.signed.address(uids).join_all(signed.into_iter());
    }

    pub fn sort(&mut self, uids: &UidIndex) {
        self.unsigned.address(uids).sort();
        self.signed.address(uids).sort();
    }

    pub fn clear(&mut self) {
        self.unsigned.clear();
        self.signed.clear();
    }
}
