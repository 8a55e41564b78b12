use rustc_hash::FxHashMap;

use super::{SaveError, fault::require};
use crate::{
    Entity,
    types::{memory, memory::OutOfMemory},
};

/// The generation in each slot that a file mentions. Its memory follows the number of entities,
/// however large their indices are.
pub(super) struct Census {
    /// Zero where there is none.
    low: Vec<u32>,
    high: FxHashMap<u32, u32>,
    pub count: usize,
}

impl Census {
    pub fn for_count(expected: usize) -> Result<Self, SaveError> {
        let low = memory::collect(expected, std::iter::repeat_n(0, expected))?;
        Ok(Self { low, high: FxHashMap::default(), count: 0 })
    }

    #[inline]
    pub fn add(&mut self, entity: Entity) -> Result<(), SaveError> {
        let index = entity.index();
        let slot = match self.low.get_mut(index as usize) {
            Some(slot) => slot,
            None => {
                self.high.try_reserve(1).map_err(|_| OutOfMemory)?;
                self.high.entry(index).or_default()
            }
        };
        require!(*slot == 0, "entity {entity} is listed twice, or shares its index with another");
        *slot = entity.generation().get();
        self.count += 1;
        Ok(())
    }

    /// [`add`](Self::add)s each, with the usual case in a tight loop.
    pub fn add_all(&mut self, entities: &[Entity]) -> Result<(), SaveError> {
        let mut rest = entities.iter();
        loop {
            let (before, low) = (rest.len(), &mut self.low[..]);
            let unusual = rest.find(|entity| {
                let vacant = low.get_mut(entity.index() as usize).filter(|slot| **slot == 0);
                vacant.map(|slot| *slot = entity.generation().get()).is_none()
            });
            self.count += before - rest.len() - usize::from(unusual.is_some());
            let Some(&entity) = unusual else { return Ok(()) };
            self.add(entity)?;
        }
    }

    pub fn contains(&self, entity: Entity) -> bool {
        let found =
            self.low.get(entity.index() as usize).or_else(|| self.high.get(&entity.index()));
        found == Some(&entity.generation().get())
    }

    pub fn require(&self, entity: Entity) -> Result<(), SaveError> {
        require!(self.contains(entity), "entity {entity} is in no archetype");
        Ok(())
    }

    /// Distinct indices that are all below their count leave no gap. `unlisted` more are still to
    /// be added.
    pub fn require_dense(&self, unlisted: usize) -> Result<(), SaveError> {
        let (count, highest) =
            (self.count + unlisted, self.high.keys().max().map_or(0, |&index| index as usize + 1));
        require!(
            highest <= count && count < u32::MAX as usize,
            "entity index {} is in use, but only {count} slots are live, free or retired",
            highest.saturating_sub(1)
        );
        Ok(())
    }
}
