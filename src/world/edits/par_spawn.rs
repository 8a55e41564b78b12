//! Spawning a batch from an index, on the pool.
//!
//! Invariant: storage gets a closure only together with the edge of the bundle that it returns.
#![allow(unsafe_code)]

use crate::{
    Bundle,
    storage::Passage,
    world::{Spawned, World},
};

impl World {
    /// [`spawn_batch`](Self::spawn_batch) of `(0..count).map(make)`, with the bundles made on the
    /// pool. The ids, the order of rows, the ticks and the calls of hooks are the same. O(`count`).
    ///
    /// `make` is called once for each index, in no fixed order. It stays on this thread for a batch
    /// under about 65,000 rows and 4 MiB, and for a bundle with a hook or a sparse component.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Age(usize);
    ///
    /// let mut world = World::new();
    /// let people: Vec<_> = world.par_spawn_batch(1000, |index| (Age(index % 90),)).collect();
    /// assert_eq!(world.get::<Age>(people[100])?.0, 10);
    /// # Ok::<(), shoal_ecs::Error>(())
    /// ```
    ///
    /// # Panics
    /// As `spawn` does, or if the world could not hold so many entities. If `make` panics, the
    /// entities before the lowest such index stay, and any bundles made for later ones are dropped.
    #[track_caller]
    pub fn par_spawn_batch<B: Bundle>(
        &mut self,
        count: usize,
        make: impl Fn(usize) -> B + Sync,
    ) -> Spawned<'_> {
        let edge = self.spawn_edge::<B>();
        let plan = &self.edges[edge];
        if !plan.spawns_in_bulk() {
            return Spawned::list(self.spawn_each((0..count).map(make)));
        }
        let archetype = plan.target();
        let first = self.storage.table(archetype).len();
        // SAFETY: the plan spawns in bulk and is that of `B`.
        unsafe { self.storage.par_spawn_batch(plan, count, make) };
        self.index_rows(archetype, first..usize::MAX, Passage::Arrived);
        self.finish_batch(archetype, first)
    }
}
