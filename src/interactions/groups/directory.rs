//! The groups of one component, by key.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{
    GroupKey,
    merge::{Merge, Note},
    roster::{Extent, Roster, narrow},
};
use crate::{ComponentId, Entity, types::pool::Workers, world::Keys};

/// Work on the pool is cut into about this many pieces.
const PIECES: usize = 64;

pub(super) struct Directory<K> {
    /// No group is empty.
    pub groups: FxHashMap<K, Extent>,
    pub roster: Roster,
    pub members: usize,
}

impl<K: GroupKey> Directory<K> {
    /// Reads every holder of the component from the tables.
    pub fn build(keys: Keys<'_>, component: ComponentId) -> Self {
        let holders =
            || keys.rows_with(component).filter_map(|it| Some((it, it.values::<K>(component)?)));
        let (mut groups, mut members) = (FxHashMap::<K, Extent>::default(), 0);
        for same in holders().flat_map(|(_, values)| values.chunk_by(K::eq)) {
            groups.entry(same[0]).or_default().capacity += same.len() as u32;
            members += same.len();
        }
        let mut places = 0;
        for group in groups.values_mut() {
            // A large group gets room to grow, since moving it would be costly.
            group.capacity = narrow(group.capacity as usize * 17 / 16);
            places += group.capacity as usize;
        }
        let mut roster = Roster::with_places(narrow(places) as usize, keys);
        let mut free = 0;
        let named = holders().filter(|(rows, _)| rows.uids().is_some());
        for (rows, values) in named.chain(holders().filter(|(rows, _)| rows.uids().is_none())) {
            let (entities, uids, mut done) = (rows.entities(), rows.uids(), 0);
            for same in values.chunk_by(K::eq) {
                let group = groups.get_mut(&same[0]).expect("a key equals itself");
                if group.len == 0 {
                    // Groups lie in the order of rows, so a sweep that looks them up reads forwards.
                    (group.start, free) = (free, free + group.capacity);
                }
                let (from, to) = (done..done + same.len(), group.members().end);
                roster.entities[to..][..same.len()].copy_from_slice(&entities[from.clone()]);
                if let Some(uids) = uids {
                    roster.uids[to..][..same.len()]
                        .copy_from_slice(bytemuck::cast_slice(&uids[from]));
                    group.named += same.len() as u32;
                }
                group.len += same.len() as u32;
                done += same.len();
            }
        }
        let mut scratch = Vec::new();
        groups.values().for_each(|&group| roster.sort(group, &mut scratch));
        Self { groups, roster, members }
    }

    #[inline]
    pub fn members(&self, key: K) -> &[Entity] {
        self.groups.get(&key).map_or(&[], |group| &self.roster.entities[group.members()])
    }

    /// Whether groups that moved or shrank have left so many places unused that it should be built anew.
    pub fn is_wasteful(&self) -> bool {
        self.roster.entities.len() > 3 * self.members + 1024
    }

    /// It costs the notes, and the members of each group that they change.
    pub fn merge(&mut self, notes: &[(K, Note)], workers: Workers) {
        let (mut keys, mut merges) = (Vec::new(), Vec::<Merge>::new());
        let mut numbers = FxHashMap::default();
        for &(key, note) in notes {
            let number = *numbers.entry(key).or_insert_with(|| {
                keys.push(key);
                merges.push(Merge::new(self.groups.get(&key).copied().unwrap_or_default()));
                merges.len() - 1
            });
            merges[number].notes.push(note);
        }
        self.members -= merges.iter().map(|merge| merge.group.len as usize).sum::<usize>();
        apply(&mut merges, &mut self.roster, notes.len(), workers);
        for (key, Merge { group, .. }) in keys.into_iter().zip(merges) {
            self.members += group.len as usize;
            match self.groups.entry(key) {
                Entry::Occupied(old) if group.len == 0 => _ = old.remove(),
                Entry::Vacant(_) if group.len == 0 => {}
                entry => _ = entry.insert_entry(group),
            }
        }
    }
}

fn apply(merges: &mut [Merge], roster: &mut Roster, notes: usize, allowed: Workers) {
    let moved: usize = merges.iter().map(|merge| merge.group.len as usize).sum();
    // Placing a note costs as much as moving some dozens of members.
    let worth = Workers::for_items(4 * notes + moved / 8);
    let workers = if allowed == Workers::Pool { worth } else { allowed };
    let per_piece = merges.len() / PIECES + 1;
    workers.for_each(merges.chunks_mut(per_piece), |piece| {
        piece.iter_mut().for_each(|merge| merge.plan(roster));
    });
    let mut merges = Vec::from_iter(merges.iter_mut().filter(|merge| !merge.changes_nothing()));
    for merge in &mut merges {
        let needed = merge.new_len();
        if needed > merge.group.capacity as usize {
            roster.enlarge(&mut merge.group, needed);
        }
    }
    merges.sort_unstable_by_key(|merge| merge.group.start);
    let rooms = Vec::from_iter(roster.rooms(merges.iter().map(|merge| merge.group)));
    let mut jobs = Vec::from_iter(merges.into_iter().zip(rooms));
    workers.for_each(jobs.chunks_mut(per_piece), |piece| {
        piece.iter_mut().for_each(|(merge, room)| merge.apply(room));
    });
}
