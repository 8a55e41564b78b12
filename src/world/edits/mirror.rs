//! Edits that repeat those of another world, where their consequences have already happened.

use std::collections::VecDeque;

use crate::{Entity, World};

impl World {
    /// Calls no hook during `edit`. Indexes, feeds and ticks follow as usual. `edit` must not unwind.
    pub(crate) fn without_hooks(&mut self, edit: impl FnOnce(&mut Self)) {
        let observers = std::mem::take(&mut self.hooks);
        edit(self);
        self.hooks = observers;
        // Edges that were cached meanwhile say that nothing hears of their edits.
        self.forget_edges();
    }

    /// Despawns these and no entity that would die with them. A destructor's panic is held.
    pub(crate) fn despawn_exactly(&mut self, entities: &[Entity]) {
        let mut spared = VecDeque::new();
        for &entity in entities {
            self.despawn_one(entity, &mut spared);
            spared.clear();
        }
    }
}
