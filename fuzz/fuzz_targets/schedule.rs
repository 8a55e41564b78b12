//! Runs the `schedule` cases of the model tests under libFuzzer.
#![no_main]

#[path = "../../tests/model/schedule/mod.rs"]
mod schedule;

libfuzzer_sys::fuzz_target!(|case: schedule::Case| case.check());
