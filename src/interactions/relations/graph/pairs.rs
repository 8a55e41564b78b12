//! Links outside a graph.

use super::PLAIN_WEIGHT;
use crate::{Link, storage::Roster};

/// A link between two slots.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub source: u32,
    pub target: u32,
    pub weight: f32,
}

impl Pair {
    pub fn link(self, roster: Roster<'_>) -> Link {
        let Self { source, target, weight } = self;
        Link { source: roster.entity(source), target: roster.entity(target), weight }
    }
}

/// A list of [`Pair`]s, which spends nothing on plain weights.
#[derive(Default)]
pub(crate) struct Pairs {
    /// Source and target.
    pub(super) slots: Vec<[u32; 2]>,
    /// It ends at the last weight that is not plain.
    weights: Vec<f32>,
    highest_slot: u32,
}

impl Pairs {
    /// The capacity is only a wish, since it may come from a user's size hint.
    pub fn with_capacity(capacity: usize) -> Self {
        let mut pairs = Self::default();
        _ = pairs.slots.try_reserve(capacity);
        pairs
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[cfg(feature = "save")]
    pub fn is_weighted(&self) -> bool {
        !self.weights.is_empty()
    }

    /// How many slots there are up to the highest one here.
    pub fn slot_count(&self) -> usize {
        self.highest_slot as usize + 1
    }

    #[inline(always)]
    pub fn push(&mut self, Pair { source, target, weight }: Pair) {
        if weight != PLAIN_WEIGHT {
            self.weights.resize(self.slots.len(), PLAIN_WEIGHT);
            self.weights.push(weight);
        }
        self.slots.push([source, target]);
        self.highest_slot = self.highest_slot.max(source).max(target);
    }

    #[inline]
    pub fn get(&self, at: usize) -> Pair {
        let [source, target] = self.slots[at];
        Pair { source, target, weight: self.weights.get(at).copied().unwrap_or(PLAIN_WEIGHT) }
    }

    pub fn iter(&self) -> impl Iterator<Item = Pair> {
        (0..self.len()).map(|at| self.get(at))
    }
}

impl Extend<Pair> for Pairs {
    fn extend<I: IntoIterator<Item = Pair>>(&mut self, pairs: I) {
        pairs.into_iter().for_each(|pair| self.push(pair));
    }
}
