//! Which folders a source's paths lead through at present, and which changes in them matter.
//!
//! The system watches a folder and not a path, so a watch is left behind when the path comes to
//! mean something else. Each path is therefore looked up here one name at a time, as the system does
//! it, and every folder on the way is watched. What the path means cannot change unless one of those
//! names does. A folder is watched before it is looked into, so no change falls between the two.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    path::{Component, Path, PathBuf},
};

use notify::{
    Config, Event, EventHandler, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode,
    Watcher as _, event::ModifyKind,
};

use super::{
    Source,
    source::{Format, files, is_hidden},
};

/// Ends a circle of links. Systems give up on a path after 32 to 63.
const MOST_LINKS: usize = 64;

/// No path in here leads through a link.
pub(super) struct Subscription {
    watcher: RecommendedWatcher,
    /// Every folder on the way, and why it could not be watched, if so.
    folders: BTreeMap<PathBuf, notify::Result<()>>,
    /// Every file, folder and link that was looked up, also if it was missing.
    entries: BTreeSet<PathBuf>,
    /// The folders that the source reads whole, where a new name matters too.
    listed: BTreeSet<PathBuf>,
}

impl Subscription {
    pub fn new(handler: impl EventHandler) -> notify::Result<Self> {
        // This leaves out opening and closing, or reading the files would count as a change.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        Ok(Self {
            watcher: RecommendedWatcher::new(handler, config)?,
            folders: BTreeMap::new(),
            entries: BTreeSet::new(),
            listed: BTreeSet::new(),
        })
    }

    /// Watches what the paths of `source` mean now, and nothing else. Relative ones start at `base`.
    ///
    /// Fails if a folder that holds the files cannot be watched. One further up may be closed to
    /// this user, as `/home` often is, which must not stand in the way of seeing edits.
    pub fn renew(&mut self, source: &Source, base: &Path) -> Result<(), String> {
        let earlier = mem::take(&mut self.folders);
        self.entries.clear();
        self.listed.clear();
        let mut targets = Vec::new();
        for path in source.paths() {
            // This comes first, or a folder could appear unseen just after `files` found none.
            targets.extend(self.follow(&base.join(path)));
            let found = files(base, path, |folder| {
                if let Some(folder) = self.follow(folder) {
                    self.watch(&folder);
                    self.listed.insert(folder);
                }
            });
            // The reader reports a folder that cannot be listed.
            let found = found.into_iter().flatten().map(|file| base.join(file));
            for link in found.filter(|file| file.is_symlink()) {
                targets.extend(self.follow(&link));
            }
        }
        for folder in earlier.keys().filter(|&folder| !self.folders.contains_key(folder)) {
            // The watch on a deleted folder has ended by itself.
            _ = self.watcher.unwatch(folder);
        }
        let holders = targets.iter().filter(|it| it.is_file()).filter_map(|file| file.parent());
        let mut needed = holders.chain(self.listed.iter().map(PathBuf::as_path));
        let error = needed.find_map(|folder| self.folders.get(folder)?.as_ref().err());
        error.map_or(Ok(()), |error| Err(error.to_string()))
    }

    /// Where the absolute `path` leads, if anywhere. Watches each step of the way.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let (mut reached, mut ahead, mut links) = (PathBuf::new(), path.to_owned(), 0);
        loop {
            let mut steps = ahead.components();
            let Some(step) = steps.next() else { return Some(reached) };
            let mut rest = steps.as_path().to_owned();
            match step {
                Component::Prefix(_) | Component::RootDir => reached.push(step),
                Component::CurDir => {}
                Component::ParentDir => _ = reached.pop(),
                Component::Normal(name) => {
                    self.watch(&reached);
                    let entry = reached.join(name);
                    self.entries.insert(entry.clone());
                    match entry.read_link() {
                        Ok(_) if links == MOST_LINKS => return None,
                        Ok(target) => (rest, links) = (target.join(rest), links + 1),
                        Err(_) => {
                            // Where case is ignored, events spell a name as the disk has it.
                            reached = entry.canonicalize().ok()?;
                            self.entries.insert(reached.clone());
                        }
                    }
                }
            }
            ahead = rest;
        }
    }

    /// Each renewal asks again, since another folder may have taken the name.
    fn watch(&mut self, folder: &Path) {
        let watch = || self.watcher.watch(folder, RecursiveMode::NonRecursive);
        self.folders.entry(folder.into()).or_insert_with(watch);
    }

    /// Whether the source may read differently after `event`. Most events in a folder such as
    /// `/tmp` are about other names.
    pub fn is_affected_by(&self, event: &Event) -> bool {
        let written =
            matches!(event.kind, EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any));
        let matters = |path: &PathBuf| {
            if self.entries.contains(path) {
                // Some systems report a write to a folder when anything in it changes.
                return !(written && self.folders.contains_key(path));
            }
            path.parent().is_some_and(|folder| self.listed.contains(folder))
                && !is_hidden(path)
                && (Format::of(path).is_some() || (!written && path.is_dir()))
        };
        event.need_rescan() || event.paths.iter().any(matters)
    }
}
