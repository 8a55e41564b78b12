//! Random structural changes and queries, checked against a reference model after each one.

mod agents;
mod buffer;
mod bytes;
mod columns;
mod components;
mod driver;
mod feeds;
mod link_ops;
mod links;
mod menu;
mod ops;
#[cfg(feature = "random")]
mod post;
#[cfg(feature = "prefab")]
mod prefabs;
mod queries;
mod reference;
mod rollback;
#[cfg(feature = "save")]
mod saves;
mod setup;
mod side;
mod terms;

use std::{fmt, mem::ManuallyDrop};

use arbitrary::{Arbitrary, Result, Unstructured};

pub use self::ops::Op;
use self::{driver::Driver, ops::FailingClone, setup::Setup};

pub const MOST_OPS: usize = 64;

#[derive(Clone)]
pub struct Case {
    pub setups: [Setup; 2],
    pub ending: Option<FailingClone>,
    pub ops: Vec<Op>,
}

impl Case {
    /// Panics at the first difference between the engine and the model.
    pub fn check(&self) {
        // After a failure the worlds are leaked: their destructors could hide the report.
        let mut driver = ManuallyDrop::new(Driver::new(&self.setups));
        self.ops.iter().for_each(|op| driver.step(op));
        driver.drain_feeds();
        if let Some(ending) = &self.ending {
            driver.fail_a_clone(ending);
        }
        ManuallyDrop::into_inner(driver).finish();
    }
}

impl Arbitrary<'_> for Case {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        let mut case = Self { setups: input.arbitrary()?, ending: input.arbitrary()?, ops: vec![] };
        while !input.is_empty() && case.ops.len() < MOST_OPS {
            case.ops.push(input.arbitrary()?);
        }
        Ok(case)
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.setups.iter().try_for_each(|setup| writeln!(f, "{setup:?}"))?;
        self.ops.iter().try_for_each(|op| writeln!(f, "{op:?}"))?;
        self.ending.iter().try_for_each(|ending| writeln!(f, "{ending:?}"))
    }
}
