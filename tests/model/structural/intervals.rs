//! How often a case makes its two costly checks. Results, panics, hook calls and drop counts are
//! compared after every operation, whatever these say.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intervals {
    /// Whole worlds are compared at one check in so many, and at the end.
    pub comparison: usize,
    /// A world that rehearses does so for one operation in so many.
    pub rehearsal: usize,
}

impl Intervals {
    /// A failure then shows at the operation that caused it.
    pub const EVERY_OP: Self = Self { comparison: 1, rehearsal: 1 };
    /// Each of these checks costs as much as dozens of operations, and a wrong value or a broken
    /// invariant mostly lasts until the next. The engine's caches also get to fall far behind.
    /// The first is a prime, so that it falls on each stage of a rehearsal in turn.
    pub const SAMPLED: Self = Self { comparison: 31, rehearsal: 8 };
}
