//! Agents acting on agents: mail, claims, tallies, groups, `Uid`s, dice and sampling.

mod claims;
mod dice;
mod groups;
mod mail;
mod sampling;
mod support;
mod tallies;
mod uids;
