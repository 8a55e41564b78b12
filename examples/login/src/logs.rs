//! Logs to the console and to rotating files, with a level for each system that can change.

use std::{collections::HashMap, fmt, fs, io, path::Path, sync::Arc};

use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use parking_lot::RwLock;
use tracing::{
    Metadata, Subscriber,
    field::Field,
    level_filters::LevelFilter,
    span::{Attributes, Id},
    subscriber::Interest,
};
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{Layer, layer::Context, prelude::*, registry::LookupSpan};

use crate::Failure;

const OLD_FILES_KEPT: usize = 4;
/// Past this, lines are dropped rather than waited for.
const LINES_QUEUED: usize = 16_384;

/// A filter that asks which system an event comes from. An `EnvFilter` could make one system
/// louder than the rest, but not quieter.
#[derive(Clone)]
pub struct Levels(Arc<RwLock<Table>>);

struct Table {
    general: LevelFilter,
    by_system: HashMap<String, LevelFilter>,
}

struct SystemName(String);

impl Levels {
    pub fn set_all(&self, general: LevelFilter) {
        *self.0.write() = Table { general, by_system: HashMap::new() };
    }

    pub fn set(&self, system: &str, level: LevelFilter) {
        self.0.write().by_system.insert(system.into(), level);
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Levels {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id).filter(|span| span.name() == "system") else { return };
        attributes.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "name" {
                let name = format!("{value:?}").trim_matches('"').into();
                span.extensions_mut().insert(SystemName(name));
            }
        });
    }

    fn enabled(&self, metadata: &Metadata<'_>, context: Context<'_, S>) -> bool {
        let table = self.0.read();
        let own = || {
            let span = context.lookup_current()?;
            table.by_system.get(&span.extensions().get::<SystemName>()?.0).copied()
        };
        metadata.is_span() || *metadata.level() <= own().unwrap_or(table.general)
    }
}

pub fn parse_level(text: &str) -> Result<LevelFilter, String> {
    let is_word = text.starts_with(char::is_alphabetic);
    let level = text.parse().ok().filter(|_| is_word);
    level.ok_or(format!("`{text}` is not one of off, error, warn, info, debug and trace"))
}

/// Dropping the guards writes out the lines that still wait.
pub fn start(
    folder: &Path,
    general: LevelFilter,
    file_bytes: usize,
) -> Result<(Levels, [WorkerGuard; 2]), Failure> {
    let path = folder.join("server.log");
    // `FileRotate` would drop every line of a file that it cannot open.
    fs::create_dir_all(folder)
        .and_then(|()| fs::File::options().create(true).append(true).open(&path))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    let (kept, limit) =
        (AppendCount::new(OLD_FILES_KEPT), ContentLimit::BytesSurpassed(file_bytes));
    let (file, file_guard) = detach(FileRotate::new(path, kept, limit, Compression::None, None));
    let (console, console_guard) = detach(io::stderr());
    let levels = Levels(Arc::new(RwLock::new(Table { general, by_system: HashMap::new() })));
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(file.and(console));
    tracing_subscriber::registry().with(lines).with(levels.clone()).try_init()?;
    Ok((levels, [file_guard, console_guard]))
}

fn detach(writer: impl io::Write + Send + 'static) -> (NonBlocking, WorkerGuard) {
    NonBlockingBuilder::default().buffered_lines_limit(LINES_QUEUED).finish(writer)
}
