//! Runs the `structural` cases of the model tests under libFuzzer.
#![no_main]

mod mutation;
mod progress;
#[path = "../../../tests/model/structural/mod.rs"]
mod structural;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(init: progress::start(), |case: structural::Case| {
    progress::count(case.size, case.check());
});

fuzz_mutator!(|bytes: &mut [u8], len: usize, most: usize, seed: u32| {
    // libFuzzer takes an exit from inside a case for a crash, so this is done between two.
    progress::exit_if_done();
    mutation::mutate(bytes, len, most, seed)
});
