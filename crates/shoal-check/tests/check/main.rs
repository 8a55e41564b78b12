//! The checker and the fuzzer, on models with planted faults.

mod faults;
mod fuzzing;
mod orders;
mod places;
mod support;
mod traps;
