//! The rows of the table, and their targets.

use workloads::{Edit, Work, *};

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// Against the peers that can do it.
    Shared(Work),
    /// With every `stride`th body written.
    Snapshot {
        stride: usize,
    },
    SaveLoad,
    Boids,
    Epidemic,
    Tally,
    Regroup {
        with_uids: bool,
    },
    Draws,
    Fused,
    /// Work over span, in the model that the row is named after.
    Span,
    /// The row of this name in the crate `links`.
    Links(&'static str),
}

/// Rows in one of Shoal's chunks.
const CHUNK: usize = 1024;

pub struct Row {
    pub name: &'static str,
    pub task: Task,
    /// The least ratio of the best peer's figure to Shoal's.
    pub target: f64,
    pub unit: &'static str,
    /// What a step's nanoseconds, or a world's bytes, are divided by.
    pub divisor: f64,
}

pub const NATIVE: &str = "iter_10k_native";

const fn per_entity(name: &'static str, work: Work, target: f64, entities: usize) -> Row {
    Row { name, task: Task::Shared(work), target, unit: "ns/entity", divisor: entities as f64 }
}

const fn per_step(name: &'static str, work: Work, target: f64) -> Row {
    Row { name, task: Task::Shared(work), target, unit: "µs/step", divisor: 1e3 }
}

const fn long_step(name: &'static str, task: Task, target: f64) -> Row {
    Row { name, task, target, unit: "ms/step", divisor: 1e6 }
}

pub const LINK_MEMORY: &str = "link_memory";

const fn about_links(name: &'static str, target: f64, unit: &'static str, divisor: usize) -> Row {
    Row { name, task: Task::Links(name), target, unit, divisor: divisor as f64 }
}

pub const ROWS: &[Row] = &[
    per_entity("iter_10k", Work::Iterate(10_000), 3.0, 10_000),
    per_entity("iter_1m", Work::Iterate(MILLION), 1.5, MILLION),
    per_entity("iter_10m", Work::Iterate(10 * MILLION), 1.2, 10 * MILLION),
    per_entity(NATIVE, Work::Iterate(10_000), 0.9, 10_000),
    per_entity("fragmented", Work::Fragmented, 1.0, 26 * FRAGMENT),
    per_entity("spawn_10k", Work::Spawn(10_000), 1.0, 10_000),
    per_entity("spawn_1m", Work::Spawn(MILLION), 3.0, MILLION),
    per_entity("churn", Work::Churn, 1.5, CHURNED),
    per_entity("add_remove", Work::AddRemove(Edit::Table), 1.3, EDITED),
    per_entity("add_remove_sparse", Work::AddRemove(Edit::Sparse), 1.5, EDITED),
    per_entity("add_remove_bulk", Work::AddRemove(Edit::Bulk), 10.0, EDITED),
    per_entity("deferred", Work::Deferred(DEFERRED), 4.0, DEFERRED),
    per_entity("deferred_scattered", Work::Deferred(MILLION), 2.0, DEFERRED),
    per_entity("random_get", Work::RandomGet(Lookup::Query), 1.0, MILLION),
    per_entity("random_get_batch", Work::RandomGet(Lookup::Batch), 2.0, MILLION),
    per_entity("world_get", Work::RandomGet(Lookup::World), 1.2, MILLION),
    per_step("changed", Work::Changed, 10.0),
    per_step("schedule_tiny", Work::ScheduleTiny, 1.0),
    per_step("schedule", Work::Schedule, 1.2),
    per_step("heavy_compute", Work::HeavyCompute, 1.0),
    long_step("frame", Task::Shared(Work::Frame), 2.0),
    long_step("boids", Task::Boids, 4.0),
    Row { unit: "B/entity", ..per_entity("memory", Work::Memory, 1.05, RESIDENT) },
    per_entity("scaling", Work::Scaling, 1.8, MILLION),
    long_step("snapshot_sparse", Task::Snapshot { stride: 100 * CHUNK }, 20.0),
    long_step("snapshot_full", Task::Snapshot { stride: CHUNK }, 0.7),
    long_step("save_load", Task::SaveLoad, 4.0),
    per_entity("mail", Work::Mail, 4.0, gifts::GIVERS),
    long_step("epidemic", Task::Epidemic, 1.5),
    long_step("tally", Task::Tally, 1.0),
    long_step("regroup", Task::Regroup { with_uids: false }, 1.0),
    long_step("regroup_uids", Task::Regroup { with_uids: true }, 1.0),
    long_step("draws", Task::Draws, 3.0),
    about_links("hierarchy", 1.5, "ns/entity", 200_000),
    about_links("link_build", 0.4, "ns/link", 10 * MILLION),
    about_links("link_sweep", 0.4, "ns/link", 10 * MILLION),
    about_links(LINK_MEMORY, 0.4, "B/link", 10 * MILLION),
    about_links("link_snapshot", 0.3, "µs/step", 1000),
    Row { unit: "ns/entity", divisor: 20e6, ..long_step("fused", Task::Fused, 2.5) },
    long_step("span_swarm", Task::Span, 25.0),
    long_step("span_boids", Task::Span, 50.0),
    long_step("span_epidemic", Task::Span, 25.0),
];

pub fn find(name: &str) -> Result<&'static Row, String> {
    ROWS.iter().find(|row| row.name == name).ok_or_else(|| {
        let names: Vec<_> = ROWS.iter().map(|row| row.name).collect();
        format!("there is no workload named `{name}`; the workloads are {}", names.join(", "))
    })
}
