//! What lets plugins share a world: named hooks, observers, and parameters that borrow much of it.

mod cascades;
mod exclusive;
mod hooks;
mod observers;
mod pairs;
mod param_sets;
mod several_queries;
#[expect(dead_code, reason = "some of it is only for the other test crate")]
#[path = "../api/support.rs"]
mod support;
