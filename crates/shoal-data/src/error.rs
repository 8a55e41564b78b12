//! What went wrong, and where.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use arrow_schema::ArrowError;
use parquet::errors::ParquetError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table could not be read or written.
#[derive(Clone)]
#[non_exhaustive]
pub struct Error {
    /// The file or folder.
    pub file: Option<PathBuf>,
    /// Counted from 1. In a CSV it is the line on which the row starts.
    pub row: Option<u64>,
    /// As the file spells it.
    pub column: Option<String>,
    /// What is wrong, and often the fix. The wording is not part of the API.
    pub cause: String,
    /// Set if the system refused, as with [`StorageFull`](io::ErrorKind::StorageFull).
    pub io: Option<io::ErrorKind>,
}

impl Error {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self { file: None, row: None, column: None, cause: cause.to_string(), io: None }
    }

    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        self.file.get_or_insert_with(|| file.into());
        self
    }

    pub(crate) fn in_row(self, row: u64) -> Self {
        Self { row: Some(row), ..self }
    }

    pub(crate) fn in_column(self, column: &str) -> Self {
        Self { column: Some(column.into()), ..self }
    }
}

/// A user's text for a message: short, and with no control codes for the terminal.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    let show = |it: char| if it.is_control() { it.escape_debug().to_string() } else { it.into() };
    let more = if text.chars().nth(LONGEST).is_some() { "…" } else { "" };
    format!("`{}{more}`", String::from_iter(text.chars().take(LONGEST).map(show)))
}

/// The first few, so that a wide table does not fill the screen.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let first = Vec::from_iter(items.by_ref().take(20)).join(", ");
    if items.next().is_some() { first + " and more" } else { first }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = [
            self.file.as_ref().map(|file| file.display().to_string()),
            self.row.map(|row| format!("row {row}")),
            self.column.as_ref().map(|column| format!("column {}", quoted(column))),
        ];
        match Vec::from_iter(place.into_iter().flatten()).join(", ") {
            place if place.is_empty() => f.write_str(&self.cause),
            place => write!(f, "{place}: {}", self.cause),
        }
    }
}

/// The same as `Display`, since this is what a `main` that returns it prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self { io: Some(error.kind()), ..Self::new(error) }
    }
}

impl From<shoal_ecs::Error> for Error {
    fn from(error: shoal_ecs::Error) -> Self {
        Self::new(error)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) => error.into(),
            other => Self::new(other),
        }
    }
}

/// Not a `From`, which would put the `parquet` crate in the API.
pub(crate) fn from_parquet(error: ParquetError) -> Error {
    match error {
        ParquetError::External(inner) => {
            inner.downcast::<io::Error>().map_or_else(Error::new, |error| (*error).into())
        }
        other => Error::new(other),
    }
}
