//! The thread that reads, parses and checks files as they change.

use std::{
    env,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::Duration,
};

use super::{
    Changes, PrefabError, Prefabs, Source, fault::Fault, source::Text, subscription::Subscription,
};
use crate::{
    Error, Inbox, LoadLimits, Runner,
    types::{panic, panic::HeldPanic, registry::Registry},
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
    /// The watch follows each path when a folder or link on its way is replaced. A relative path
    /// keeps starting at the working directory of this call.
    ///
    /// # Errors
    /// If the first load fails, or the files cannot be watched. Nothing changes then.
    pub fn watch_prefabs(&mut self, source: &Source) -> Result<Changes, Error> {
        let (signal, signals) = mpsc::channel();
        let (stop, current) = (signal.clone(), Arc::new(()));
        let world = self.world();
        let base = match source.paths().any(Path::is_relative) {
            true => env::current_dir().map_err(cannot_watch)?,
            false => PathBuf::new(),
        };
        let forward = move |event| _ = signal.send(Signal::Event(event));
        let mut watch = Watch {
            subscription: Subscription::new(forward).map_err(cannot_watch)?,
            base,
            source: source.clone(),
            registry: world.registry.clone(),
            limits: world.options.load_limits,
            inbox: self.inbox(),
            current: Arc::downgrade(&current),
        };
        // Watching comes first, so that no edit falls between the two.
        let watching = watch.subscription.renew(source, &watch.base);
        let texts = source.read(watch.limits)?;
        watching.map_err(cannot_watch)?;
        let prefabs = Prefabs::build(texts.as_slice().into(), &watch.registry, watch.limits)?;
        let thread = thread::Builder::new().name("shoal-prefabs".into());
        thread.spawn(move || watch.run(Ok(texts), &signals)).map_err(cannot_watch)?;
        let watcher = Watcher { stop, _current: current };
        let changes = self.world_mut().replace_prefabs(prefabs)?;
        self.keep(Box::new(watcher));
        Ok(changes)
    }
}

fn cannot_watch(error: impl std::fmt::Display) -> Fault {
    Fault::new(format_args!("the files cannot be watched: {error}"))
}

/// Dropping it ends the thread, and voids what that has posted.
struct Watcher {
    stop: Sender<Signal>,
    _current: Arc<()>,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.stop.send(Signal::Stop);
    }
}

enum Signal {
    Event(notify::Result<notify::Event>),
    Stop,
}

type Reading = Result<Vec<Text>, PrefabError>;

struct Watch {
    subscription: Subscription,
    /// Where relative paths start.
    base: PathBuf,
    source: Source,
    registry: Registry,
    limits: LoadLimits,
    inbox: Inbox,
    current: Weak<()>,
}

impl Watch {
    fn run(mut self, mut reported: Reading, signals: &Receiver<Signal>) {
        while let Ok(Signal::Event(event)) = signals.recv() {
            // An error may stand for events that were lost.
            if event.is_ok_and(|event| !self.subscription.is_affected_by(&event)) {
                continue;
            }
            let mut earlier = None;
            loop {
                thread::sleep(SETTLING_TIME);
                if signals.try_iter().any(|signal| matches!(signal, Signal::Stop)) {
                    return;
                }
                let reading = self.renew_and_read();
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

    /// Files that can be read and not watched are refused, or later edits would go unseen with no
    /// sign of it.
    fn renew_and_read(&mut self) -> Reading {
        let watching = self.subscription.renew(&self.source, &self.base);
        let texts = self.source.read_from(&self.base, self.limits)?;
        watching.map_err(cannot_watch)?;
        Ok(texts)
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
