//! Which entity has each `Uid`.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{KeyRows, Keys};
use crate::{
    Entity, Error, Uid,
    storage::Passage,
    types::{error::ensure, prefetch::prefetch},
};

/// The list may have this many places for each live entity, beyond `LEAST_PLACES`.
const PLACES_PER_ENTITY: usize = 4;
const LEAST_PLACES: usize = 1024;

/// Most models number their agents from zero, so small numbers index a list. A `Uid` is in the list
/// or in the map, never both.
#[derive(Default)]
pub(crate) struct UidIndex {
    /// [`Entity::DEAD`] marks an empty place.
    listed: Vec<Entity>,
    mapped: FxHashMap<Uid, Entity>,
    /// The holders of a duplicate, but for the lowest handle. Which one is found therefore does not
    /// depend on who came first.
    surplus: BTreeSet<(Uid, Entity)>,
}

impl UidIndex {
    #[inline]
    pub fn get(&self, uid: Uid) -> Option<Entity> {
        match usize::try_from(uid.0).ok().and_then(|place| self.listed.get(place)) {
            Some(&entity) if entity != Entity::DEAD => Some(entity),
            _ => self.mapped.get(&uid).copied(),
        }
    }

    /// Starts to load what [`get`](Self::get) will read.
    #[inline(always)]
    pub fn prefetch(&self, uid: Uid) {
        prefetch(self.listed.as_ptr().wrapping_add(uid.0 as usize));
    }

    fn holder_mut(&mut self, uid: Uid) -> Option<&mut Entity> {
        match usize::try_from(uid.0).ok().and_then(|place| self.listed.get_mut(place)) {
            Some(entity) if *entity != Entity::DEAD => Some(entity),
            _ => self.mapped.get_mut(&uid),
        }
    }

    /// Fails at the lowest `Uid` that two entities share.
    #[inline]
    pub fn check_unique(&self) -> Result<(), Error> {
        match self.surplus.is_empty() {
            true => Ok(()),
            false => Err(self.first_duplicate()),
        }
    }

    #[cold]
    fn first_duplicate(&self) -> Error {
        let &(uid, second) = self.surplus.first().expect("there is a duplicate");
        let first = self.get(uid).expect("a duplicate has a first holder");
        Error::DuplicateUid { uid, holders: [first, second] }
    }

    pub(super) fn note(&mut self, rows: KeyRows<'_>, passage: Passage, keys: Keys<'_>) {
        let Some(uids) = rows.uids() else { return };
        for (&uid, &entity) in uids.iter().zip(rows.entities()) {
            match passage {
                Passage::Arrived => self.insert(uid, entity, keys),
                Passage::Leaving => self.remove(uid, entity),
            }
        }
    }

    fn insert(&mut self, uid: Uid, entity: Entity, keys: Keys<'_>) {
        let allowed = keys.population().saturating_mul(PLACES_PER_ENTITY) + LEAST_PLACES;
        let is_small = uid.0 < allowed.max(self.listed.len()) as u64;
        match self.holder_mut(uid) {
            Some(holder) if *holder == entity => {}
            Some(holder) => {
                let higher = entity.max(*holder);
                *holder = entity.min(*holder);
                self.surplus.insert((uid, higher));
            }
            None if is_small => {
                self.cover(uid.0 as usize + 1, keys);
                self.listed[uid.0 as usize] = entity;
            }
            None => _ = self.mapped.insert(uid, entity),
        }
    }

    fn cover(&mut self, places: usize, keys: Keys<'_>) {
        if places > self.listed.capacity() {
            let mut longer = keys.list_for_lookups(places.max(2 * self.listed.capacity()));
            longer.extend_from_slice(&self.listed);
            self.listed = longer;
        }
        if places > self.listed.len() {
            self.listed.resize(places, Entity::DEAD);
        }
    }

    fn remove(&mut self, uid: Uid, entity: Entity) {
        if self.get(uid) != Some(entity) {
            self.surplus.remove(&(uid, entity));
        } else if let Some(&(_, heir)) =
            self.surplus.range((uid, entity)..(uid, Entity::DEAD)).next()
        {
            self.surplus.remove(&(uid, heir));
            *self.holder_mut(uid).expect("it was just found") = heir;
        } else if self.mapped.remove(&uid).is_none() {
            self.listed[uid.0 as usize] = Entity::DEAD;
        }
    }

    pub(super) fn validate<'w>(
        &self,
        rows: impl Iterator<Item = KeyRows<'w>>,
    ) -> Result<(), Error> {
        let mut holders = 0;
        for rows in rows {
            for (&uid, &entity) in rows.uids().unwrap_or_default().iter().zip(rows.entities()) {
                let is_found = self.get(uid).is_some_and(|first| {
                    first == entity || first < entity && self.surplus.contains(&(uid, entity))
                });
                ensure!(is_found, "each Uid is in the index", "{uid} of {entity}");
                holders += 1;
            }
        }
        let listed = self.listed.iter().filter(|&&entity| entity != Entity::DEAD).count();
        let indexed = listed + self.mapped.len() + self.surplus.len();
        ensure!(indexed == holders, "each indexed Uid is held", "{indexed} for {holders} holders");
        Ok(())
    }
}
