//! Keeping a directory up to date: edits only leave notes, which the next reader merges.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::{GroupKey, directory::Directory, merge::Note, roster::Member};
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
    notes: Vec<(K, Note)>,
}

impl<K: GroupKey> GroupIndex<K> {
    pub fn boxed(component: ComponentId) -> Box<dyn Index> {
        let backlog = Mutex::new(Backlog::<K> { outdated: None, notes: Vec::new() });
        Box::new(Self { component, current: OnceLock::new(), backlog })
    }

    /// It merges on this thread alone. A thread that waited for the pool could meanwhile take on a job
    /// that asks for this same directory, and would wait for itself.
    #[inline]
    pub fn directory(&self, keys: Keys<'_>) -> &Directory<K> {
        self.current.get_or_init(|| self.merged(keys, Workers::ThisThread))
    }

    /// If a key's `hash` or `eq` panics, the directory is lost, and the next call builds it anew.
    fn merged(&self, keys: Keys<'_>, workers: Workers) -> Directory<K> {
        let Backlog { outdated, notes } = &mut *self.backlog.lock();
        let merged = outdated.take().map(|mut directory| {
            directory.merge(notes, workers);
            directory
        });
        notes.clear();
        let merged = merged.filter(|directory| !directory.is_wasteful());
        merged.unwrap_or_else(|| Directory::build(keys, self.component))
    }
}

impl<K: GroupKey> Index for GroupIndex<K> {
    fn note(&mut self, rows: KeyRows<'_>, passage: Passage) {
        let Some(values) = rows.values::<K>(self.component) else { return };
        let Backlog { outdated, notes } = self.backlog.get_mut();
        if let Some(current) = self.current.take() {
            *outdated = Some(current);
        }
        let Some(directory) = outdated else { return };
        if notes.len() + values.len() > FEWEST_NOTES_KEPT + directory.members / 4 {
            (*outdated, *notes) = (None, Vec::new());
            return;
        }
        let (uids, is_in) = (rows.uids(), passage == Passage::Arrived);
        for (row, (&key, &entity)) in values.iter().zip(rows.entities()).enumerate() {
            let member = Member { uid: uids.map(|uids| uids[row]), entity };
            notes.push((key, Note { member, is_in }));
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
        let sizes = [kept, &fresh].map(|it| (it.groups.len(), it.members));
        ensure!(sizes[0] == sizes[1], "groups are those of the tables", "{sizes:?}");
        for (key, &wanted) in &fresh.groups {
            let group = kept.groups.get(key).copied().unwrap_or_default();
            let is_same = |at| kept.roster.member(group, at) == fresh.roster.member(wanted, at);
            let are_same = group.len == wanted.len && (0..group.len as usize).all(is_same);
            let first = fresh.roster.member(wanted, 0).entity;
            ensure!(are_same, "a group lists its members in order", "the group of {first}");
        }
        Ok(())
    }
}
