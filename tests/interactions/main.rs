//! Agents acting on agents: mail, claims, tallies, groups, `Uid`s, dice and sampling.

mod claims;
mod dice;
mod groups;
mod mail;
mod sampling;
mod sugarscape;
mod support;
mod tallies;
mod uids;
