//! An error on its way out, gathering its place as it goes.

use std::{fmt, path::Path};

use serde::{de, ser};

use super::{PrefabError, tree::At};
use crate::state::save::nearest;

pub(super) type Outcome<T> = Result<T, Fault>;

#[derive(Debug)]
pub(super) struct Fault(Box<Detail>);

#[derive(Debug, Default)]
struct Detail {
    cause: String,
    at: Option<At>,
    /// Innermost first, as is `field`.
    prefab: Vec<String>,
    field: Vec<String>,
    /// The field that serde was given twice.
    repeated: Option<&'static str>,
    mismatch: Option<Mismatch>,
}

/// A value that a type refused, and what it wanted, in serde's words.
#[derive(Debug)]
pub(super) struct Mismatch {
    pub found: String,
    pub expected: String,
}

impl Fault {
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Detail { cause: cause.to_string(), ..Detail::default() }))
    }

    /// For a name that is not among `known`.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const MOST_LISTED: usize = 12;
        let mut known: Vec<_> = known.into_iter().collect();
        known.sort_unstable();
        let advice = match nearest(name, known.iter().copied()) {
            Some(near) => format!("; did you mean `{near}`?"),
            None if known.is_empty() => "; there is none to choose from".into(),
            None if known.len() > MOST_LISTED => String::new(),
            None => format!("; use one of `{}`", known.join("`, `")),
        };
        Self::new(format_args!("unknown {what} `{name:.60}`{advice}"))
    }

    /// The innermost place stands.
    pub fn at(mut self, at: Option<At>) -> Self {
        self.0.at = self.0.at.or(at);
        self
    }

    pub fn place(&self) -> Option<At> {
        self.0.at
    }

    pub fn in_field(mut self, field: impl fmt::Display) -> Self {
        self.0.field.push(field.to_string());
        self
    }

    pub fn in_prefab(mut self, name: &str) -> Self {
        self.0.prefab.push(name.into());
        self
    }

    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.cause = reword(&self.0.cause);
        self
    }

    pub fn take_repeated(&mut self) -> Option<&'static str> {
        self.0.repeated.take()
    }

    pub fn mismatch(&self) -> Option<&Mismatch> {
        self.0.mismatch.as_ref()
    }

    fn invalid(what: &str, found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let (found, expected) = (found.to_string(), expected.to_string());
        let mut fault = Self::new(format_args!("invalid {what}: {found}, expected {expected}"));
        fault.0.mismatch = Some(Mismatch { found, expected });
        fault
    }

    /// `path_of` gives the path of a file by its number.
    pub fn placed<'a>(self, path_of: impl FnOnce(usize) -> Option<&'a Path>) -> PrefabError {
        let Detail { cause, at, prefab, field, .. } = *self.0;
        let joined = |mut steps: Vec<String>, separator| {
            steps.reverse();
            (!steps.is_empty()).then(|| steps.join(separator))
        };
        PrefabError {
            path: at.and_then(|at| path_of(at.file)).map(Into::into),
            position: at.map(|at| (at.line as usize, at.column as usize)),
            prefab: joined(prefab, "/"),
            field: joined(field, "."),
            cause,
        }
    }
}

/// For a fault that lies in no file.
impl From<Fault> for PrefabError {
    fn from(fault: Fault) -> Self {
        Self { position: None, ..fault.placed(|_| None) }
    }
}

impl From<Fault> for crate::Error {
    fn from(fault: Fault) -> Self {
        PrefabError::from(fault).into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)
    }
}

impl std::error::Error for Fault {}

impl ser::Error for Fault {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::invalid("type", found, expected)
    }

    fn invalid_value(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::invalid("value", found, expected)
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("field", field, expected.iter().copied())
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("variant", variant, expected.iter().copied())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format_args!("the field `{field}` is missing, and has no default here"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        let mut fault = Self::new(format_args!("`{field}` is given twice, under two names"));
        fault.0.repeated = Some(field);
        fault
    }
}
