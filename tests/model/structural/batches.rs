//! Batches of spawns, whose iterators and closures may misbehave.

use shoal_ecs::Entity;

use super::{
    components::planned_panic,
    driver::Driver,
    menu::{Spawn, parts},
    ops::Count,
};

impl Driver {
    /// Gives the numbers of the bundles, and the entities that the model makes of them.
    fn model_batch(
        &mut self,
        bundle: &Spawn,
        count: Count,
        panics: bool,
    ) -> (Vec<u32>, Vec<Entity>) {
        let numbers: Vec<_> = (0..self.here.scale(count)).map(|_| self.number()).collect();
        let model = &mut self.here.model;
        // Even an empty batch fixes its archetype's place in the iteration order.
        model.entities.archetype(bundle.kinds.iter().copied().collect());
        let mut spawned = Vec::new();
        for &number in &numbers {
            spawned.push(model.spawn(&parts(bundle.kinds, number)));
            model.settle();
        }
        model.panics |= panics;
        (numbers, spawned)
    }

    pub fn par_spawn_batch(&mut self, bundle: &Spawn, count: Count, panics: bool) {
        let (numbers, spawned) = self.model_batch(bundle, count, panics);
        let number = |index: usize| numbers.get(index).copied().unwrap_or_else(|| planned_panic());
        let asked = if panics { 2 * numbers.len() + 1 } else { numbers.len() };
        self.here.expect(spawned, |world| (bundle.par_batch)(world, asked, &number));
    }

    pub fn spawn_batch(&mut self, bundle: &Spawn, count: Count, hint: Option<usize>, panics: bool) {
        let (numbers, spawned) = self.model_batch(bundle, count, panics);
        let mut batch = Batch { numbers: numbers.into_iter(), hint, panics };
        self.here.expect(spawned, |world| (bundle.batch)(world, &mut batch));
    }
}

struct Batch {
    numbers: std::vec::IntoIter<u32>,
    hint: Option<usize>,
    panics: bool,
}

impl Iterator for Batch {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.numbers.next().or_else(|| self.panics.then(|| planned_panic()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.hint.map_or(self.numbers.size_hint(), |hint| (hint, Some(hint)))
    }
}
