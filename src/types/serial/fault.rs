//! An error inside a value, which gathers the names of the fields around it on its way out.

use std::fmt;

use serde::{de, ser};

use crate::types::memory::OUT_OF_MEMORY;

pub(crate) const TOO_LARGE: &str =
    "it expands beyond the limit; raise `LoadLimits::expansion` if the file is trusted";

pub(crate) const TOO_DEEP: &str = "it nests too deeply; raise `LoadLimits::depth` if the file is trusted (RON stops at 128 levels)";

pub(crate) type Outcome<T> = Result<T, Fault>;

#[derive(Debug)]
pub(crate) struct Fault(Box<Detail>);

#[derive(Debug)]
struct Detail {
    cause: String,
    /// Innermost first.
    fields: Vec<String>,
}

impl Fault {
    #[cold]
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Detail { cause: cause.to_string(), fields: Vec::new() }))
    }

    #[cold]
    pub fn in_field(mut self, field: &dyn fmt::Display) -> Self {
        self.0.fields.push(field.to_string());
        self
    }

    /// The cause, if it is a limit. No one field is to blame for that.
    pub fn limit(&self) -> Option<&'static str> {
        [TOO_DEEP, TOO_LARGE, OUT_OF_MEMORY].into_iter().find(|&limit| limit == self.0.cause)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)?;
        let fields = self.0.fields.iter().rev().map(String::as_str);
        match fields.filter(|field| !field.is_empty()).collect::<Vec<_>>().join(".") {
            path if path.is_empty() || self.limit().is_some() => Ok(()),
            path => write!(f, ", in the field `{path}`"),
        }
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
}
