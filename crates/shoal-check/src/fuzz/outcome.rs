//! What a fuzzer did, or what it found.

use std::fmt;

use super::{
    action::Action,
    execute::{Breach, Done},
};

/// The outcome of a [`Fuzz::run`](crate::Fuzz::run) that found nothing. It prints as a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FuzzReport {
    /// How many cases were tried.
    pub cases: u64,
    /// Each kind of operation, and how often it was done. At zero, no entity ever matched its filter.
    pub operations: Vec<(String, u64)>,
}

impl FuzzReport {
    pub(super) fn of(actions: &[Action<'_>]) -> Self {
        Self { cases: 0, operations: actions.iter().map(|it| (it.name.clone(), 0)).collect() }
    }

    pub(super) fn count(&mut self, case: &[Done]) {
        self.cases += 1;
        case.iter().for_each(|done| self.operations[done.operation.action].1 += 1);
    }
}

impl fmt::Display for FuzzReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no failure (cases: {})", self.cases)?;
        self.operations.iter().try_for_each(|(name, count)| write!(f, "\n{count:>9}  {name}"))
    }
}

/// A case that failed. It prints with its script, under `Debug` too, so that `unwrap` shows it.
#[derive(Clone)]
pub struct FuzzFailure {
    cause: String,
    system: Option<String>,
    script: String,
    /// The line above the script.
    heading: &'static str,
}

impl FuzzFailure {
    pub(super) fn new(Breach { culprit, fault }: Breach, script: String) -> Self {
        let cause = format!("{culprit} failed: {}", fault.message);
        let heading = "after these operations, which `Fuzz::replay` takes:";
        Self { cause, system: fault.system, script, heading }
    }

    pub(super) fn unreadable(cause: String, script: &str) -> Self {
        let cause = format!("the script cannot be read: {cause}");
        Self { cause, system: None, script: script.into(), heading: "in this script:" }
    }

    pub(super) fn not_recurring(self) -> Self {
        let heading = "after these operations, which passed when they were replayed; find out why the \
                       model does not repeat with `Check`:";
        Self { heading, ..self }
    }

    /// What failed, with its error or its panic.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// The system that returned the error or panicked, if one did.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// The operations that led to it, one a line, for [`Fuzz::replay`](crate::Fuzz::replay).
    pub fn script(&self) -> &str {
        &self.script
    }
}

impl fmt::Display for FuzzFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        if !self.script.is_empty() {
            write!(f, "\n{}", self.heading)?;
        }
        self.script.lines().try_for_each(|line| write!(f, "\n    {line}"))
    }
}

impl fmt::Debug for FuzzFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for FuzzFailure {}
