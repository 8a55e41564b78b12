//! The tests of `shoal-cluster`, as one program so that they link once.

mod checkpoints;
mod collectives;
mod damage;
mod failures;
mod generated;
mod load;
mod neighbours;
mod pasture;
mod plain;
mod post;
mod refusals;
mod support;
mod ties;
mod traffic;
mod version_1;
