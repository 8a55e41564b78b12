//! Building one program from parts: sets, orders, states, pinned systems and plugins.

mod apart;
mod conditions;
mod listed;
mod names;
mod once;
mod ordering;
mod pinned;
mod plugins;
mod runner;
mod sets;
mod states;
mod support;
