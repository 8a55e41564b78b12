//! Random structural changes and queries, checked against a reference model.

mod agents;
mod batches;
mod borrows;
mod buffer;
mod bytes;
mod changes;
mod columns;
mod comparison;
mod components;
#[cfg(feature = "save")]
pub mod deltas;
mod driver;
mod feeds;
mod filters;
mod intervals;
mod link_ops;
mod links;
mod menu;
mod ops;
mod parts;
mod perform;
mod plugins;
mod population;
#[cfg(feature = "random")]
mod post;
#[cfg(feature = "prefab")]
mod prefabs;
mod queries;
mod reference;
pub mod resource;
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
pub use self::{intervals::Intervals, ops::Op, size::Size};

#[derive(Clone)]
pub struct Case {
    pub size: Size,
    pub setups: [Setup; 2],
    pub ending: Option<FailingClone>,
    pub intervals: Intervals,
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
        let mut driver = ManuallyDrop::new(Driver::new(self.size, &self.setups, self.intervals));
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
        Ok(Self { size, setups, ending, intervals: Intervals::SAMPLED, ops: Vec::new() })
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
        writeln!(f, "{:?} worlds, {:?}", self.size, self.intervals)?;
        self.setups.iter().try_for_each(|setup| writeln!(f, "{:?}", setup.resized(self.size)))?;
        self.ops.iter().try_for_each(|op| writeln!(f, "{op:?}"))?;
        self.ending.iter().try_for_each(|ending| writeln!(f, "{ending:?}"))
    }
}
