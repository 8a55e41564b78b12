//! What changed since a snapshot, deltas and replicas, and the changes of resources.

mod changes;
#[path = "../persistence/checksum.rs"]
mod checksum;
mod forgeries;
mod format;
mod herd;
mod links;
mod refusals;
mod replicas;
mod resources;
mod rollbacks;
mod support;
mod village;
