//! How an allocator differs from an earlier one.

use serde::{Deserialize, Serialize};

use super::{Allocator, Entity};

/// Its fields, in this order, are part of the format of a delta.
#[derive(Serialize, Deserialize)]
pub(crate) struct IdChanges {
    pub slots: u32,
    /// How much of the old free list stays. The added ids follow that.
    pub free_kept: usize,
    pub free_added: Vec<Entity>,
    pub retired_kept: usize,
    pub retired_added: Vec<u32>,
}

impl IdChanges {
    /// Whether each slot is still live, free or retired, and only one of those, once these entities
    /// have gone and come. The despawned ones are distinct and alive.
    pub fn fit(&self, old: &Allocator, despawned: &[Entity], spawned: &[Entity]) -> bool {
        let lists = old.free.get(self.free_kept..).zip(old.retired.get(self.retired_kept..));
        let Some((freed, unretired)) = lists.filter(|_| old.reserved.is_empty()) else {
            return false;
        };
        let slot = |entity: &Entity| entity.index();
        let (new_slots, lost_slots) = (old.slots..self.slots, self.slots..old.slots);
        let mut released = Vec::from_iter(despawned.iter().chain(freed).map(slot));
        released.extend(unretired);
        let mut claimed = Vec::from_iter(spawned.iter().chain(&self.free_added).map(slot));
        claimed.extend(&self.retired_added);
        // The counts come first, because a few bytes can name billions of slots.
        if released.len() as u64 + u64::from(self.slots)
            != claimed.len() as u64 + u64::from(old.slots)
        {
            return false;
        }
        released.extend(new_slots);
        claimed.extend(lost_slots);
        released.sort_unstable();
        claimed.sort_unstable();
        released == claimed
    }

    /// Ids that were freed since [`fit`](Self::fit) are forgotten.
    pub fn apply(&self, allocator: &mut Allocator) {
        allocator.slots = self.slots;
        allocator.free.truncate(self.free_kept);
        allocator.free.extend(&self.free_added);
        allocator.retired.truncate(self.retired_kept);
        allocator.retired.extend(&self.retired_added);
    }
}
