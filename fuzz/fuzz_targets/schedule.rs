//! Runs the `schedule`, `composed` and `fused` cases of the model tests under libFuzzer.
#![no_main]

#[path = "../../tests/model/fused.rs"]
mod fused;
#[path = "../../tests/model/schedule/mod.rs"]
mod schedule;

#[derive(arbitrary::Arbitrary, Debug)]
enum Case {
    Schedule(schedule::Case),
    Composed(schedule::composed::Case),
    Fused(fused::Case),
}

libfuzzer_sys::fuzz_target!(|case: Case| match case {
    Case::Schedule(case) => case.check(),
    Case::Composed(case) => case.check(),
    Case::Fused(case) => case.check(),
});
