//! The groups of one component, by key.

use super::{
    GroupKey,
    keyed::Keyed,
    members::{Extent, MemberLists, narrow},
    merge::{Merge, Note},
};
use crate::{ComponentId, Entity, types::pool::Workers, world::Keys};

/// Work on the pool is cut into about this many pieces.
const PIECES: usize = 64;

pub(super) struct Directory<K> {
    /// A group that has lost all its members stays, with its room, until the directory is built anew.
    pub groups: Keyed<K, Extent>,
    pub lists: MemberLists,
    pub members: usize,
    /// The notes of the latest merge, by group. Fresh pages would cost more than filling them does.
    sorted_notes: Vec<Note>,
}

impl<K: GroupKey> Directory<K> {
    /// Reads every holder of the component from the tables. Groups lie in the order of rows, so a sweep
    /// that looks them up reads forwards.
    pub fn build(keys: Keys<'_>, component: ComponentId) -> Self {
        let holders =
            || keys.rows_with(component).filter_map(|it| Some((it, it.values::<K>(component)?)));
        let members = holders().map(|(_, values)| values.len()).sum();
        let mut groups = Keyed::<K, Extent>::new(members);
        for same in holders().flat_map(|(_, values)| values.chunk_by(K::eq)) {
            groups.value_mut(same[0]).capacity += same.len() as u32;
        }
        let mut places = 0;
        for (_, group) in &mut groups.entries {
            // A large group gets room to grow, since moving it would be costly.
            (group.start, group.capacity) =
                (narrow(places), narrow(group.capacity as usize * 17 / 16));
            places += group.capacity as usize;
        }
        let mut lists = MemberLists::with_places(narrow(places) as usize, keys);
        let named = holders().filter(|(rows, _)| rows.uids().is_some());
        for (rows, values) in named.chain(holders().filter(|(rows, _)| rows.uids().is_none())) {
            let uids = rows.uids();
            for (row, (&key, &entity)) in values.iter().zip(rows.entities()).enumerate() {
                lists.push(groups.value_mut(key), entity, uids.map(|uids| uids[row]));
            }
        }
        let mut scratch = Vec::new();
        groups.entries.iter().for_each(|&(_, group)| lists.sort(group, &mut scratch));
        Self { groups, lists, members, sorted_notes: Vec::new() }
    }

    #[inline]
    pub fn members(&self, key: K) -> &[Entity] {
        self.groups.get(key).map_or(&[], |group| &self.lists.entities[group.members()])
    }

    pub fn filled_groups(&self) -> impl Iterator<Item = (K, Extent)> {
        self.groups.entries.iter().copied().filter(|(_, group)| group.len > 0)
    }

    /// Whether groups that moved or shrank have left so many places unused that it should be built anew.
    pub fn is_wasteful(&self) -> bool {
        self.lists.entities.len() > 3 * self.members + 1024
    }

    /// It costs the notes, and the members of each group that they change.
    pub fn merge(&mut self, keys: &[K], notes: &[Note], workers: Workers) {
        // For each group that has notes: first how many, then where its next goes, and finally their end.
        let mut cursors = Keyed::<K, usize>::new(notes.len());
        keys.iter().for_each(|&key| *cursors.value_mut(key) += 1);
        cursors
            .entries
            .iter_mut()
            .fold(0, |start, (_, count)| start + std::mem::replace(count, start));
        self.sorted_notes.resize(notes.len(), Note::FILLER);
        for (&key, &note) in keys.iter().zip(notes) {
            let cursor = cursors.value_mut(key);
            self.sorted_notes[*cursor] = note;
            *cursor += 1;
        }
        let (mut rest, mut start) = (&mut self.sorted_notes[..], 0);
        let mut merges = Vec::from_iter(cursors.entries.iter().map(|&(key, end)| {
            let own = rest.split_off_mut(..end - std::mem::replace(&mut start, end));
            let group = self.groups.get(key).copied().unwrap_or_default();
            self.members -= group.len as usize;
            Merge { group, notes: own.expect("they were counted") }
        }));
        apply(&mut merges, &mut self.lists, notes.len(), workers);
        for (&(key, _), Merge { group, .. }) in cursors.entries.iter().zip(merges) {
            self.members += group.len as usize;
            if group.capacity > 0 {
                *self.groups.value_mut(key) = group;
            }
        }
    }
}

fn apply(merges: &mut [Merge<'_>], lists: &mut MemberLists, notes: usize, allowed: Workers) {
    let moved: usize = merges.iter().map(|merge| merge.group.len as usize).sum();
    // Placing a note costs as much as moving some dozens of members.
    let worth = Workers::for_items(4 * notes + moved / 8);
    let workers = if allowed == Workers::Pool { worth } else { allowed };
    let per_piece = merges.len() / PIECES + 1;
    workers.for_each(merges.chunks_mut(per_piece), |piece| {
        piece.iter_mut().for_each(|merge| merge.plan(lists));
    });
    let mut merges = Vec::from_iter(merges.iter_mut().filter(|merge| !merge.notes.is_empty()));
    for merge in &mut merges {
        let needed = merge.new_len();
        if needed > merge.group.capacity as usize {
            lists.enlarge(&mut merge.group, needed);
        }
    }
    merges.sort_unstable_by_key(|merge| merge.group.start);
    let rooms = Vec::from_iter(lists.rooms(merges.iter().map(|merge| merge.group)));
    let mut jobs = Vec::from_iter(merges.into_iter().zip(rooms));
    workers.for_each(jobs.chunks_mut(per_piece), |piece| {
        piece.iter_mut().for_each(|(merge, room)| merge.apply(room));
    });
}
