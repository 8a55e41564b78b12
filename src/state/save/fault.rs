use std::fmt;

use crate::{
    Error,
    types::{
        error::Misuse,
        memory::{OUT_OF_MEMORY, OutOfMemory},
    },
};

/// Why a save could not be read or written, and where.
#[derive(Debug)]
#[non_exhaustive]
pub struct SaveError {
    /// The file, if the call was given a path.
    pub path: Option<std::path::PathBuf>,
    /// The line and column in a text save, from 1.
    pub position: Option<(usize, usize)>,
    /// What is wrong, and how to mend it where that is known.
    pub cause: String,
    /// The kind of the I/O error behind it, if there is one. A lack of memory counts as one.
    pub io: Option<std::io::ErrorKind>,
}

impl SaveError {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        let cause = cause.to_string();
        // Serde passes on only the words of an error.
        let io = (cause == OUT_OF_MEMORY).then_some(std::io::ErrorKind::OutOfMemory);
        Self { path: None, position: None, cause, io }
    }

    pub(super) fn at(self, position: Option<(usize, usize)>) -> Self {
        Self { position: self.position.or(position), ..self }
    }

    pub(crate) fn in_file(self, path: &std::path::Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// For a name that is not among `known`.
    pub(super) fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
        fix: &str,
    ) -> Self {
        match nearest(name, known) {
            Some(near) => {
                Self::new(format!("unknown {what} `{name}`; did you mean `{near}`? If not, {fix}"))
            }
            None => Self::new(format!("unknown {what} `{name}`; {fix}")),
        }
    }
}

/// The one of `known` that `name` may be a misspelling of. Their order has no effect.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing costs the product of the lengths, and a real name is short.
    let is_short = |name: &&str| name.len() <= 256;
    let name = Some(name).filter(is_short)?.to_lowercase();
    let score = |known: &'a str| (strsim::damerau_levenshtein(&name, &known.to_lowercase()), known);
    let (edits, near) = known.filter(is_short).map(score).min()?;
    (edits <= name.chars().count().div_ceil(3)).then_some(near)
}

/// Opens a message with the file and the position, as far as they are known.
pub(crate) fn write_place(
    f: &mut fmt::Formatter<'_>,
    path: Option<&std::path::Path>,
    position: Option<(usize, usize)>,
) -> fmt::Result {
    match (path, position) {
        (Some(path), Some((line, column))) => write!(f, "{}:{line}:{column}: ", path.display()),
        (Some(path), None) => write!(f, "{}: ", path.display()),
        (None, Some((line, column))) => write!(f, "line {line}, column {column}: "),
        (None, None) => Ok(()),
    }
}

impl fmt::Display for SaveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_place(f, self.path.as_deref(), self.position)?;
        f.write_str(&self.cause)
    }
}

impl std::error::Error for SaveError {}

impl From<std::io::Error> for SaveError {
    fn from(error: std::io::Error) -> Self {
        Self { io: Some(error.kind()), ..Self::new(error) }
    }
}

impl From<OutOfMemory> for SaveError {
    fn from(error: OutOfMemory) -> Self {
        Self::new(error)
    }
}

impl From<Misuse> for SaveError {
    fn from(misuse: Misuse) -> Self {
        Self::new(misuse.0)
    }
}

impl From<SaveError> for Error {
    fn from(error: SaveError) -> Self {
        Self::Save(Box::new(error))
    }
}

/// Fails with a formatted cause unless the condition holds.
macro_rules! require {
    ($holds:expr, $($cause:tt)+) => {
        if !$holds {
            return Err($crate::state::save::SaveError::new(format_args!($($cause)+)));
        }
    };
}

pub(super) use require;
