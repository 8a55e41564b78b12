//! The checker and the fuzzer, on models with planted faults.

mod faults;
mod fuzzing;
mod handles;
mod orders;
mod places;
mod support;
mod traps;
