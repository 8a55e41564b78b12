//! The conditions that a case can use, each both as a formula and as the engine's own.

use std::fmt;

use shoal_ecs::{System, compose::SystemSet, prelude::*};

#[derive(Debug)]
pub enum Formula {
    TotalIsEven,
    /// Fails every third time that it is tried. No formula has two.
    Mostly,
    InState(u8),
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
}

impl Formula {
    pub fn holds(&self, total: u64, mode: Option<u8>, tries: &mut u32) -> bool {
        match self {
            Self::TotalIsEven => total.is_multiple_of(2),
            Self::Mostly => real::count_try(tries),
            Self::InState(wanted) => mode == Some(*wanted),
            Self::Not(inner) => !inner.holds(total, mode, tries),
            Self::And(both) => both.iter().all(|it| it.holds(total, mode, tries)),
            Self::Or(either) => either.iter().any(|it| it.holds(total, mode, tries)),
        }
    }

    /// Whether it fails in this mode, whatever the total and the count of tries.
    pub fn is_ruled_out(&self, mode: Option<u8>) -> bool {
        [(0, 0), (0, 2), (1, 0), (1, 2)]
            .iter()
            .all(|&(total, tries)| !self.holds(total, mode, &mut { tries }))
    }
}

mod formula {
    use super::Formula;
    pub use super::Formula::{InState as in_state, Mostly as mostly, TotalIsEven as total_is_even};

    pub fn not(inner: Formula) -> Formula {
        Formula::Not(inner.into())
    }

    pub fn and(first: Formula, second: Formula) -> Formula {
        Formula::And([first, second].into())
    }

    pub fn or(first: Formula, second: Formula) -> Formula {
        Formula::Or([first, second].into())
    }
}

mod real {
    pub use shoal_ecs::compose::{and, in_state, not, or};
    use shoal_ecs::prelude::*;

    pub fn total_is_even(total: Res<u64>) -> bool {
        total.is_multiple_of(2)
    }

    pub fn mostly(mut tries: Local<u32>) -> bool {
        count_try(&mut tries)
    }

    pub fn count_try(tries: &mut u32) -> bool {
        *tries += 1;
        !tries.is_multiple_of(3)
    }
}

pub struct Condition {
    pub formula: fn() -> Formula,
    pub on_system: fn(System) -> System,
    pub on_set: fn(SystemSet) -> SystemSet,
}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.formula)().fmt(f)
    }
}

macro_rules! conditions {
    ($($condition:expr,)*) => {
        pub const CONDITIONS: &[Condition] = &[$(Condition {
            formula: || { use formula::*; $condition },
            on_system: |system| { use real::*; system.run_if($condition) },
            on_set: |set| { use real::*; set.run_if($condition) },
        }),*];
    };
}

conditions! {
    total_is_even,
    mostly,
    in_state(0_u8),
    not(in_state(1_u8)),
    and(mostly, or(in_state(0_u8), in_state(2_u8))),
    or(in_state(1_u8), mostly),
    not(or(and(total_is_even, mostly), in_state(2_u8))),
}
