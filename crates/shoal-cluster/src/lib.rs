//! One [`World`](shoal_ecs::World) over many *ranks*, with the same agents and the same values at any
//! number of them. The ranks are threads of one process, or with `shoal-mpi`, processes on many machines.
//!
//! | To | Start at |
//! |---|---|
//! | start ranks in this process | [`on_threads`] |
//! | run the same model with no cluster, to study or check it | [`plain_world`] |
//! | say which rank holds an agent | [`Partition`] |
//! | take steps, compare results, write a checkpoint | [`Cluster`] |
//! | find neighbours across borders | [`Halo`] |
//! | send letters and settle claims across ranks | [`forward_mail`], [`settle_claims`] |
//! | add up tallies, number newborns, resume a checkpoint | [`Rank`] |
//!
//! Items that the documentation hides are not part of the API.

mod agreement;
mod births;
mod checkpoint;
mod cluster;
mod error;
mod groups;
mod halo;
mod ledger;
mod migration;
mod partition;
mod peers;
mod plain;
mod post;
mod rank;
mod review;
mod threads;
mod ties;
mod transport;
mod wire;

// For `shoal-mpi`, which asks for this exact version.
#[doc(hidden)]
pub use self::transport::{Transport, run_rank};
pub use self::{
    cluster::Cluster,
    error::{Error, Outcome},
    halo::Halo,
    partition::Partition,
    plain::plain_world,
    post::{forward_mail, settle_claims},
    rank::Rank,
    threads::on_threads,
    wire::Plain,
};

/// Compiles and runs the manual's examples.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/cluster.md")]
    mod cluster {}
}
