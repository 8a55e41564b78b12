//! Checking a world against its own invariants.

use crate::{
    Error,
    types::{error::ensure, sorting},
    world::World,
};

impl World {
    /// Checks every internal invariant, and names the first that is broken.
    ///
    /// No safe program can make it fail, so a failure is a fault in Shoal or in some `unsafe`
    /// code. It takes time in proportion to the world's size: call it from tests and fuzzers.
    pub fn validate(&self) -> Result<(), Error> {
        self.storage.validate(&self.catalog)?;
        self.attachments.iter().try_for_each(|attachment| attachment.validate(self))?;
        self.validate_indexes()?;
        self.validate_edges()
    }

    fn validate_edges(&self) -> Result<(), Error> {
        for plan in self.edges.transitions() {
            let archetypes = self.storage.archetypes();
            let ends =
                archetypes.get(plan.source().index()).zip(archetypes.get(plan.target().index()));
            let leads_right = ends.is_some_and(|(source, target)| {
                let mut expected = source.components().to_vec();
                expected.retain(|&id| plan.removed().iter().all(|field| field.component != id));
                expected.extend(plan.inserted().iter().map(|field| field.component));
                expected.retain(|&id| self.catalog[id].sparse_set.is_none());
                sorting::sort(&mut expected);
                expected.dedup();
                expected == target.components()
            });
            let (source, target) = (plan.source(), plan.target());
            ensure!(
                leads_right,
                "a cached edge leads to its archetype",
                "{source:?} to {target:?}"
            );
        }
        Ok(())
    }
}
