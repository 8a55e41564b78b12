//! The cases of the cache laboratory. `benches/simulate.rs` runs them, and the `lab` program
//! turns the counts into verdicts, tables and charts.

mod bodies;
mod case;
mod cost;
#[cfg(feature = "experiments")]
pub mod experiments;
pub mod limits;

pub use case::{CACHES, Case, GLIBC_TUNABLES, Trial};
pub use cost::Cost;

/// The cases that one run of the benchmark simulates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suite {
    /// Every limit, built with Cargo's default release profile.
    Limits,
    /// The sweep limits again, built with `codegen-units = 1`.
    OneUnit,
    #[cfg(feature = "experiments")]
    Experiments,
}

impl Suite {
    const ALL: &[Self] = &[
        Self::Limits,
        Self::OneUnit,
        #[cfg(feature = "experiments")]
        Self::Experiments,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Limits => "limits",
            Self::OneUnit => "one-unit",
            #[cfg(feature = "experiments")]
            Self::Experiments => "experiments",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|suite| suite.name() == name)
    }

    pub fn cases(self) -> Vec<Case> {
        match self {
            Self::Limits => limits::all().into_iter().map(|guard| guard.case).collect(),
            Self::OneUnit => limits::sweeps().into_iter().map(|guard| guard.case).collect(),
            #[cfg(feature = "experiments")]
            Self::Experiments => experiments::all().into_iter().flat_map(|one| one.cases).collect(),
        }
    }
}
