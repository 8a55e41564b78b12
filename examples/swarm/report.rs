//! What a run prints.

use std::{
    io::{self, Write},
    time::Duration,
};

use shoal_ecs::{Schedule, World};

use crate::systems::Census;

/// Totals over the steps of one run.
#[derive(Debug, Default)]
pub struct Totals {
    pub steps: u64,
    /// The sum of every step's population.
    pub agent_steps: u64,
    pub time: Duration,
}

pub fn progress(out: &mut impl Write, step: u64, census: Census) -> io::Result<()> {
    let energy = census.energy / census.agents.max(1) as f64;
    writeln!(out, "step {step:>6}  {:>10} agents  mean energy {energy:.2}", census.agents)
}

pub fn timings(out: &mut impl Write, schedule: &Schedule, totals: &Totals) -> io::Result<()> {
    let millis = |time: Duration| time.as_secs_f64() * 1e3 / totals.steps as f64;
    writeln!(
        out,
        "\n{:<16}{:>10}{:>10}{:>10}{:>10}",
        "per step", "run ms", "apply ms", "span ms", "commands"
    )?;
    for system in schedule.stats() {
        let (run, apply) = (millis(system.time), millis(system.command_time));
        let span = millis(system.effort.span + system.command_effort.span);
        let commands = system.commands_applied / totals.steps;
        writeln!(out, "{:<16}{run:>10.3}{apply:>10.3}{span:>10.3}{commands:>10}", system.name)?;
    }
    writeln!(out, "\n{}", schedule.profile())?;
    let seconds = totals.time.as_secs_f64();
    let agent_steps = totals.agent_steps.max(1) as f64;
    let changes: u64 = schedule.stats().map(|system| system.commands_applied).sum();
    writeln!(
        out,
        "\n{:.1} steps per second, {:.1} ns per agent and step\n\
         {:.2}% of agents change structurally each step",
        totals.steps as f64 / seconds,
        seconds * 1e9 / agent_steps,
        100.0 * changes as f64 / agent_steps,
    )
}

pub fn memory(out: &mut impl Write, world: &World) -> io::Result<()> {
    let stats = world.stats();
    let megabytes = |bytes: usize| bytes as f64 / 1e6;
    writeln!(
        out,
        "{} agents in {} archetypes and {} chunks, {:.1}% full\n\
         {:.1} MB allocated for {:.1} MB of components",
        stats.entities,
        stats.archetypes.iter().filter(|archetype| archetype.entities > 0).count(),
        stats.chunks,
        100.0 * stats.fill,
        megabytes(stats.bytes),
        megabytes(stats.component_bytes),
    )
}
