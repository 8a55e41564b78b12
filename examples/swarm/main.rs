//! A million agents that steer, feed, sicken, breed and die. Start reading at `systems.rs`.
//!
//! Run it with `cargo run --release --example swarm`, and add `-- --help` for the flags.

mod cli;
mod picture;
mod report;
mod rules;
mod state;
mod systems;

use std::{
    error::Error,
    fs::File,
    io::{self, Write},
    path::Path,
    process::ExitCode,
    time::Instant,
};

use shoal_ecs::WorldOptions;

use crate::{cli::Flags, report::Totals, rules::dice::Clock, systems::Census};

fn main() -> ExitCode {
    let out = &mut io::stdout();
    let outcome = match Flags::parse(pico_args::Arguments::from_env()) {
        Ok(Some(flags)) => simulate(&flags, out),
        Ok(None) => writeln!(out, "{}", cli::HELP).map_err(Into::into),
        Err(message) => Err(message.into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("swarm: {error}");
            ExitCode::FAILURE
        }
    }
}

fn simulate(flags: &Flags, out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    // Created first, so that a bad path does not cost a whole run.
    let create =
        |path| File::create(path).map(|file| (path, file)).map_err(|e| unwritable(path, &e));
    let png = flags.png.as_deref().map(create).transpose()?;

    // A schedule runs on the pool that it is called from.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(flags.threads.unwrap_or(0)).build()?;
    let threads = pool.current_num_threads();
    writeln!(out, "agents {}, seed {}, threads {threads}", flags.entities, flags.seed)?;

    let mut world = state::build_world(flags.entities, flags.seed, WorldOptions::new());
    let mut schedule = systems::schedule();
    schedule.set_profiling(true);

    let mut totals = Totals::default();
    while totals.steps < flags.steps {
        let start = Instant::now();
        pool.install(|| schedule.run(&mut world))?;
        totals.time += start.elapsed();
        totals.steps += 1;
        let census = *world.resource::<Census>()?;
        totals.agent_steps += census.agents;
        if totals.steps.is_multiple_of(flags.steps.div_ceil(10)) {
            report::progress(out, world.resource::<Clock>()?.step, census)?;
        }
    }

    if totals.steps > 0 {
        report::timings(out, &schedule, &totals)?;
    }
    report::memory(out, &world)?;
    if let Some((path, file)) = png {
        picture::write_density(&world, file).map_err(|error| unwritable(path, &*error))?;
    }
    Ok(writeln!(out, "checksum {:016x}", state::checksum(&world)?)?)
}

fn unwritable(path: &Path, cause: &dyn Error) -> String {
    format!("cannot write `{}`: {cause}", path.display())
}
