//! Events, relations, run-time components, the runner and observability, through the public API.

mod capacity;
mod events;
mod link_changes;
mod networks;
mod one_frame;
mod parents_first;
mod peeks;
mod profiles;
mod relations;
mod removals;
mod run_time;
mod runner;
#[cfg(feature = "tracing")]
mod spans;
mod statistics;
mod support;
mod switches;
mod taps;
mod together;
mod turns;
mod watches;
