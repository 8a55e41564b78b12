//! What can go wrong.

use std::{any::type_name, fmt, path::Path};

use shoal_ecs::space::SpaceError;

/// What a rank's function returns, so that `?` takes any error.
pub type Outcome<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a rank cannot go on, as text that names the cause and the fix. It ends every rank.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }

    pub(crate) fn in_file(path: &Path, cause: impl fmt::Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `main` and `unwrap` print errors with `Debug`, and the advice should be legible there.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<shoal_ecs::Error> for Error {
    fn from(error: shoal_ecs::Error) -> Self {
        Self::new(error)
    }
}

impl From<SpaceError> for Error {
    fn from(error: SpaceError) -> Self {
        Self::new(error)
    }
}

/// Turns each `a::b::C` into `C`.
pub(crate) fn without_paths(text: &str) -> String {
    let words = text.split_inclusive(|it: char| !(it.is_alphanumeric() || "_:{}".contains(it)));
    words.map(|word| word.rsplit_once("::").map_or(word, |(_, last)| last)).collect()
}

/// A type's name, for an error. The purpose of an exchange takes the whole name, which tells types apart.
pub(crate) fn short_name<T: ?Sized>() -> String {
    without_paths(type_name::<T>())
}

/// Returns an [`Error`] with this text.
macro_rules! refuse {
    ($($cause:tt)+) => { return Err($crate::Error::new(format_args!($($cause)+))) };
}
pub(crate) use refuse;
