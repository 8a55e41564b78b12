use std::num::NonZeroU32;

use super::Entity;

/// The one source of entity ids: the most recently freed slot first, then slots never used.
///
/// It knows nothing of where entities live, so a system can reserve ids while others read rows.
#[derive(Default)]
pub(crate) struct Allocator {
    /// The handles that freed slots will have next.
    pub free: Vec<Entity>,
    /// How many slots have ever been handed out.
    pub slots: u32,
    /// Slots whose generations ran out.
    pub retired: Vec<u32>,
    /// Ids promised to systems, which become live at the next sync point.
    pub reserved: Vec<Entity>,
}

impl Allocator {
    #[inline]
    pub fn allocate(&mut self) -> Entity {
        self.free.pop().unwrap_or_else(|| Entity::new(self.fresh_slots(1), NonZeroU32::MIN))
    }

    /// Equals `count` calls of `allocate`; `put` gets each id with its position in the batch.
    #[inline]
    pub fn allocate_many(&mut self, count: usize, mut put: impl FnMut(usize, Entity)) {
        let reused = count.min(self.free.len());
        let first_fresh = self.fresh_slots(count - reused);
        let kept = self.free.len() - reused;
        for (position, entity) in self.free.drain(kept..).rev().enumerate() {
            put(position, entity);
        }
        for position in reused..count {
            let index = first_fresh + (position - reused) as u32;
            put(position, Entity::new(index, NonZeroU32::MIN));
        }
    }

    /// What `allocate` would give after `earlier` other calls, if there are slots for that many.
    #[inline]
    pub fn id_after(&self, earlier: usize) -> Entity {
        match earlier.checked_sub(self.free.len()) {
            None => self.free[self.free.len() - 1 - earlier],
            Some(fresh) => Entity::new(self.slots + fresh as u32, NonZeroU32::MIN),
        }
    }

    #[inline]
    pub fn free(&mut self, entity: Entity) {
        match entity.generation().checked_add(1) {
            Some(next) => self.free.push(Entity::new(entity.index(), next)),
            None => self.retired.push(entity.index()),
        }
    }

    /// `slots`, less those that reserving has added. O(reserved ids).
    pub fn settled_slots(&self) -> usize {
        let is_fresh = |entity: &&Entity| entity.generation() == NonZeroU32::MIN;
        self.slots as usize - self.reserved.iter().filter(is_fresh).count()
    }

    /// The next ids, without giving them out.
    #[cfg(feature = "save")]
    pub fn upcoming(&self) -> impl Iterator<Item = Entity> {
        let fresh = (self.slots..u32::MAX).map(|index| Entity::new(index, NonZeroU32::MIN));
        self.free.iter().rev().copied().chain(fresh)
    }

    /// Index `u32::MAX` is never handed out: it belongs to [`Entity::DEAD`].
    #[inline]
    fn fresh_slots(&mut self, count: usize) -> u32 {
        let first = self.slots;
        self.slots = u32::try_from(count)
            .ok()
            .and_then(|count| first.checked_add(count))
            .expect("a world has room for 2^32 - 1 entity slots");
        first
    }

    pub fn bytes(&self) -> usize {
        (self.free.capacity() + self.reserved.capacity()) * size_of::<Entity>()
    }
}
