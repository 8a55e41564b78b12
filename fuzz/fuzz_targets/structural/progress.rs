//! Counting operations. With `SHOAL_FUZZ_OPERATIONS` set, the run ends once it has done that many.

use std::{
    ffi::c_int,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::structural::Size;

const REPORT_EVERY: usize = 250_000;

static BY_SIZE: [AtomicUsize; Size::ALL.len()] = [const { AtomicUsize::new(0) }; _];
static GOAL: LazyLock<Option<usize>> = LazyLock::new(|| {
    let goal = std::env::var("SHOAL_FUZZ_OPERATIONS").ok()?;
    Some(goal.parse().expect("SHOAL_FUZZ_OPERATIONS must be a whole number"))
});

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// libFuzzer has no call of its own for the end of a run.
pub fn start() {
    assert_eq!(atexit(report), 0, "the final count could not be arranged");
}

pub fn count(size: Size, operations: usize) {
    BY_SIZE[size as usize].fetch_add(operations, Relaxed);
    if total() % REPORT_EVERY < operations {
        report();
    }
}

pub fn exit_if_done() {
    if GOAL.is_some_and(|goal| total() >= goal) {
        std::process::exit(0);
    }
}

fn total() -> usize {
    BY_SIZE.iter().map(|count| count.load(Relaxed)).sum()
}

/// `scripts/fuzz` looks for this line.
extern "C" fn report() {
    let [small, medium, large] = BY_SIZE.each_ref().map(|count| count.load(Relaxed));
    eprintln!("Checked {} operations: {small} small, {medium} medium, {large} large", total());
}
