//! The swarm's data and rules, as plain structs and functions that know nothing of an ECS.
//!
//! No rule depends on the order in which agents are visited or on their ids: agents affect each
//! other only through integer counts.

pub mod agent;
pub mod dice;
pub mod habitat;
