//! Random structural changes and queries, checked against a reference model.

mod agents;
mod buffer;
mod bytes;
mod columns;
mod comparison;
mod components;
mod driver;
mod feeds;
mod filters;
mod link_ops;
mod links;
mod menu;
mod ops;
mod parts;
mod population;
#[cfg(feature = "random")]
mod post;
#[cfg(feature = "prefab")]
mod prefabs;
mod queries;
mod reference;
pub mod rollback;
mod runner;
#[cfg(feature = "save")]
mod saves;
#[cfg(feature = "save")]
mod scenes;
mod setup;
mod side;
mod size;
#[cfg(test)]
mod size_tests;
mod terms;
mod transient;

use std::{fmt, mem::ManuallyDrop};

use arbitrary::{Arbitrary, Result, Unstructured};

use self::{driver::Driver, ops::FailingClone, setup::Setup};
pub use self::{ops::Op, size::Size};

/// How seldom a fuzzer's case compares whole worlds. A rehearsed operation makes three checks, and
/// this is no multiple of three, so that each of them gets its turn.
const FUZZER_COMPARES_EVERY: usize = 16;

#[derive(Clone)]
pub struct Case {
    pub size: Size,
    pub setups: [Setup; 2],
    pub ending: Option<FailingClone>,
    /// Results, hook calls and drop counts are compared after each operation, and whole worlds
    /// after this many.
    pub compare_every: usize,
    pub ops: Vec<Op>,
}

impl Case {
    /// Panics at the first difference between the engine and the model. Returns how many of the
    /// operations called the engine.
    pub fn check(&self) -> usize {
        match self.size {
            Size::Large => size::in_own_pool(|| self.check_on_this_thread()),
            Size::Small | Size::Medium => self.check_on_this_thread(),
        }
    }

    fn check_on_this_thread(&self) -> usize {
        // After a failure the worlds are leaked: their destructors could hide the report.
        let mut driver =
            ManuallyDrop::new(Driver::new(self.size, &self.setups, self.compare_every));
        let done = self.ops.iter().filter(|op| driver.step(op)).count();
        driver.compare_fully();
        driver.drain_feeds();
        if let Some(ending) = &self.ending {
            driver.fail_a_clone(ending);
        }
        ManuallyDrop::into_inner(driver).finish();
        done
    }

    /// Decodes all that comes before the operations.
    pub fn without_ops(input: &mut Unstructured) -> Result<Self> {
        let (size, setups, ending) = input.arbitrary()?;
        Ok(Self { size, setups, ending, compare_every: FUZZER_COMPARES_EVERY, ops: Vec::new() })
    }
}

impl Arbitrary<'_> for Case {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        let mut case = Self::without_ops(input)?;
        while !input.is_empty() && case.ops.len() < case.size.most_ops() {
            case.ops.push(input.arbitrary()?);
        }
        Ok(case)
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}, compared fully every {}", self.size, self.compare_every)?;
        self.setups.iter().try_for_each(|setup| writeln!(f, "{:?}", setup.resized(self.size)))?;
        self.ops.iter().try_for_each(|op| writeln!(f, "{op:?}"))?;
        self.ending.iter().try_for_each(|ending| writeln!(f, "{ending:?}"))
    }
}
