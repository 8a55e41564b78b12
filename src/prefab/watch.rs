//! The thread that reads, parses and checks files as they change.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{
        Arc, Weak,
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::Duration,
};

use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _, event::ModifyKind};

use super::{
    Changes, PrefabError, Prefabs, Source,
    fault::Fault,
    source::{Format, Text, files},
};
use crate::{
    Error, Inbox, LoadLimits, Runner,
    panic::{self, HeldPanic},
    registry::Registry,
};

/// How long the files must stay the same to count as saved. An editor that writes in place first
/// empties the file, and half a YAML file may well parse.
const SETTLING_TIME: Duration = Duration::from_millis(50);

/// The event that a [watching](Runner::watch_prefabs) runner sends after the files changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reload {
    /// The world has the new version.
    Applied(Changes),
    /// The world is untouched, and keeps the last good version.
    Refused(PrefabError),
}

impl Runner {
    /// [Loads](crate::World::load_prefabs) `source` now, and again whenever its files change, until
    /// the runner is dropped or watches another source.
    ///
    /// A thread parses and checks each change, with the types and systems that are registered by
    /// now. The runner applies it before its next step and sends a [`Reload`] event.
    ///
    /// # Errors
    /// If the first load fails, or the files cannot be watched. Nothing changes then.
    pub fn watch_prefabs(&mut self, source: &Source) -> Result<Changes, Error> {
        let (signal, signals) = mpsc::channel();
        let (stop, current) = (signal.clone(), Arc::new(()));
        let world = self.world();
        let mut watch = Watch {
            files: notify::recommended_watcher(move |event| {
                if may_matter(&event) {
                    _ = signal.send(Signal::Look);
                }
            })
            .map_err(cannot_watch)?,
            source: source.clone(),
            registry: world.registry.clone(),
            limits: world.options.load_limits,
            inbox: self.inbox(),
            current: Arc::downgrade(&current),
        };
        // Watching comes first, so that no edit falls between the two.
        let watching = watch.subscribe();
        let texts = source.read(watch.limits)?;
        watching.map_err(cannot_watch)?;
        let prefabs = Prefabs::build(texts.as_slice().into(), &watch.registry, watch.limits)?;
        let thread = thread::Builder::new().name("shoal-prefabs".into());
        thread.spawn(move || watch.run(Ok(texts), &signals)).map_err(cannot_watch)?;
        let watcher = Watcher { stop, _current: current };
        let changes = self.world_mut().replace_prefabs(prefabs)?;
        self.watcher = Some(watcher);
        Ok(changes)
    }
}

fn cannot_watch(error: impl std::fmt::Display) -> Fault {
    Fault::new(format_args!("the files cannot be watched: {error}"))
}

/// Reading the files must not wake the thread, and nor should a log that grows beside them.
fn may_matter(event: &notify::Result<notify::Event>) -> bool {
    let Ok(event) = event else { return true };
    match event.kind {
        EventKind::Access(_) => false,
        EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any) => {
            event.paths.iter().any(|path| Format::of(path).is_some())
        }
        _ => true,
    }
}

/// Dropping it ends the thread, and voids what that has posted.
pub(crate) struct Watcher {
    stop: Sender<Signal>,
    _current: Arc<()>,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.stop.send(Signal::Stop);
    }
}

#[derive(PartialEq)]
enum Signal {
    Look,
    Stop,
}

type Reading = Result<Vec<Text>, PrefabError>;

struct Watch {
    files: RecommendedWatcher,
    source: Source,
    registry: Registry,
    limits: LoadLimits,
    inbox: Inbox,
    current: Weak<()>,
}

impl Watch {
    /// A save by rename puts a new file or folder at the path, so its parent is watched, and so is
    /// that of a link's target. Every path is tried, even after an error.
    fn subscribe(&mut self) -> notify::Result<()> {
        let (mut parents, mut folders) = (BTreeSet::new(), Vec::new());
        for path in self.source.paths() {
            let links = files(path).into_iter().flatten().filter(|file| file.is_symlink());
            let targets = links.chain([path.into()]).filter_map(|path| path.canonicalize().ok());
            let all = std::path::absolute(path).ok().into_iter().chain(targets);
            parents.extend(all.filter_map(|path| path.parent().map(Path::to_owned)));
            folders.extend(path.canonicalize().ok().filter(|target| target.is_dir()));
        }
        parents.retain(|parent| !folders.iter().any(|folder| parent.starts_with(folder)));
        let parents = parents.iter().map(|path| (path, RecursiveMode::NonRecursive));
        let all = parents.chain(folders.iter().map(|path| (path, RecursiveMode::Recursive)));
        let outcomes: Vec<_> = all.map(|(path, mode)| self.files.watch(path, mode)).collect();
        outcomes.into_iter().collect()
    }

    fn run(mut self, mut reported: Reading, signals: &Receiver<Signal>) {
        while signals.recv() == Ok(Signal::Look) {
            let mut earlier = None;
            loop {
                thread::sleep(SETTLING_TIME);
                if signals.try_iter().any(|signal| signal == Signal::Stop) {
                    return;
                }
                // A path that cannot be watched cannot be read either, which is reported.
                _ = self.subscribe();
                let reading = self.source.read(self.limits);
                if reading == reported {
                    break;
                } else if earlier.as_ref() == Some(&reading) {
                    self.post(reading.clone());
                    reported = reading;
                    break;
                }
                earlier = Some(reading);
            }
        }
    }

    fn post(&self, reading: Reading) {
        let mut panic = HeldPanic::default();
        let built = panic.catch(|| Prefabs::build(reading?.into(), &self.registry, self.limits));
        let built = built.unwrap_or_else(|| {
            let payload = panic.take();
            let message = payload.as_ref().and_then(panic::message).unwrap_or("no message");
            Err(Fault::new(format_args!("a registered type or system panicked: {message}")).into())
        });
        let current = self.current.clone();
        // A runner that has shut down needs no prefabs.
        _ = self.inbox.post(move |world| {
            if current.strong_count() > 0 {
                let outcome = built.and_then(|prefabs| world.replace_prefabs(prefabs));
                world.send(outcome.map_or_else(Reload::Refused, Reload::Applied));
            }
        });
    }
}
