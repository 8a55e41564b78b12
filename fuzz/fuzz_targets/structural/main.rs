//! Runs the `structural` cases of the model tests under libFuzzer.
#![no_main]

#[path = "../../tests/model/structural/mod.rs"]
mod structural;

libfuzzer_sys::fuzz_target!(|case: structural::Case| case.check());
