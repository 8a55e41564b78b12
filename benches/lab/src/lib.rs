//! The cases of the cache laboratory. `benches/simulate.rs` runs them, and the `lab` program
//! turns the counts into verdicts, tables and charts.

mod bodies;
mod case;
#[cfg(feature = "experiments")]
pub mod experiments;
pub mod limits;
pub mod paced;

pub use case::{Case, Trial};
use shoal_lab::{Caches, Cost};

/// The cases that one run of the benchmark simulates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suite {
    /// Every limit, built with Cargo's default release profile.
    Limits,
    /// The sweep limits again, built with `codegen-units = 1`.
    OneUnit,
    Paced,
    /// `Paced` with a last-level cache that its data does not fit in.
    PacedSmallCache,
    #[cfg(feature = "experiments")]
    Experiments,
}

impl Suite {
    const ALL: &[Self] = &[
        Self::Limits,
        Self::OneUnit,
        Self::Paced,
        Self::PacedSmallCache,
        #[cfg(feature = "experiments")]
        Self::Experiments,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Limits => "limits",
            Self::OneUnit => "one-unit",
            Self::Paced => "paced",
            Self::PacedSmallCache => "paced-small-cache",
            #[cfg(feature = "experiments")]
            Self::Experiments => "experiments",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|suite| suite.name() == name)
    }

    pub fn caches(self) -> Caches {
        let divisor = if self == Self::PacedSmallCache { 4 } else { 1 };
        Caches { last_level_bytes: Caches::DEFAULT.last_level_bytes / divisor, ..Caches::DEFAULT }
    }

    pub fn cases(self) -> Vec<Case> {
        match self {
            Self::Limits => limits::all().into_iter().map(|guard| guard.case).collect(),
            Self::Paced | Self::PacedSmallCache => vec![paced::steady_steps()],
            Self::OneUnit => limits::sweeps().into_iter().map(|guard| guard.case).collect(),
            #[cfg(feature = "experiments")]
            Self::Experiments => experiments::all().into_iter().flat_map(|one| one.cases).collect(),
        }
    }
}
