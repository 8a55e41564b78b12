//! Keeping a directory up to date: edits only leave notes, which the next reader merges.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::{GroupKey, directory::Directory, members::Member, merge::Note};
use crate::{
    ComponentId, Error,
    storage::Passage,
    types::{error::ensure, pool::Workers},
    world::{Index, KeyRows, Keys},
};

/// Beyond this many notes, and one for every four members, it is cheaper to read the tables again.
const FEWEST_NOTES_KEPT: usize = 4096;

pub(super) struct GroupIndex<K> {
    component: ComponentId,
    /// Empty while there are changes to merge.
    current: OnceLock<Directory<K>>,
    backlog: Mutex<Backlog<K>>,
}

struct Backlog<K> {
    /// What the notes apply to. With none, no notes are taken and the tables are read instead.
    outdated: Option<Directory<K>>,
    notes: Vec<Note>,
    /// The group of each note.
    keys: Vec<K>,
}

impl<K> Default for Backlog<K> {
    fn default() -> Self {
        Self { outdated: None, notes: Vec::new(), keys: Vec::new() }
    }
}

impl<K: GroupKey> GroupIndex<K> {
    pub fn boxed(component: ComponentId) -> Box<dyn Index> {
        Box::new(Self { component, current: OnceLock::new(), backlog: Mutex::default() })
    }

    /// It merges on this thread alone. A thread that waited for the pool could meanwhile take on a job
    /// that asks for this same directory, and would wait for itself.
    #[inline]
    pub fn directory(&self, keys: Keys<'_>) -> &Directory<K> {
        self.current.get_or_init(|| self.merged(keys, Workers::ThisThread))
    }

    /// If a key's `hash` or `eq` panics, the directory is lost, and the next call builds it anew.
    fn merged(&self, keys: Keys<'_>, workers: Workers) -> Directory<K> {
        let Backlog { outdated, notes, keys: groups } = &mut *self.backlog.lock();
        let merged = outdated.take().map(|mut directory| {
            directory.merge(groups, notes, workers);
            directory
        });
        notes.clear();
        groups.clear();
        let merged = merged.filter(|directory| !directory.is_wasteful());
        merged.unwrap_or_else(|| Directory::build(keys, self.component))
    }
}

impl<K: GroupKey> Index for GroupIndex<K> {
    fn note(&mut self, rows: KeyRows<'_>, passage: Passage) {
        let Some(values) = rows.values::<K>(self.component) else { return };
        let backlog = self.backlog.get_mut();
        if self.current.get().is_some() {
            backlog.outdated = self.current.take();
        }
        let Some(directory) = &backlog.outdated else { return };
        if backlog.notes.len() + values.len() > FEWEST_NOTES_KEPT + directory.members / 4 {
            *backlog = Backlog::default();
            return;
        }
        let (uids, is_in) = (rows.uids(), passage == Passage::Arrived);
        for (row, (&key, &entity)) in values.iter().zip(rows.entities()).enumerate() {
            let member = Member { uid: uids.map(|uids| uids[row]), entity };
            backlog.notes.push(Note::new(member, is_in));
            backlog.keys.push(key);
        }
    }

    fn catch_up(&mut self, keys: Keys<'_>) {
        if self.current.get().is_none() {
            self.current = self.merged(keys, Workers::Pool).into();
        }
    }

    /// It merges nothing, so that checking a world does not change what a later merge has to do.
    fn validate(&self, keys: Keys<'_>) -> Result<(), Error> {
        let Some(kept) = self.current.get() else { return Ok(()) };
        let fresh = Directory::<K>::build(keys, self.component);
        let sizes = [kept, &fresh].map(|it| (it.filled_groups().count(), it.members));
        ensure!(sizes[0] == sizes[1], "groups are those of the tables", "{sizes:?}");
        for (key, wanted) in fresh.filled_groups() {
            let group = kept.groups.get(key).copied().unwrap_or_default();
            let is_same = |at| kept.lists.member(group, at) == fresh.lists.member(wanted, at);
            let are_same = group.len == wanted.len && (0..group.len as usize).all(is_same);
            let first = fresh.lists.member(wanted, 0).entity;
            ensure!(are_same, "a group lists its members in order", "the group of {first}");
        }
        Ok(())
    }
}
