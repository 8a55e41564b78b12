//! The public API, by topic, with the faults that other engines have shipped.

mod aliasing;
mod builders;
mod bulk;
mod changes;
mod commands;
mod destructors;
mod entities;
mod exchanges;
mod hashing;
mod hooks;
mod memory;
mod misuse;
mod ordering;
mod overlap;
mod panics;
mod par_spawn;
mod parallel;
mod plans;
mod queries;
mod sizes;
mod sorting;
mod soundness;
mod sparse;
mod support;
mod systems;
mod worlds;
