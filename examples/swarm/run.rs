//! One run, from the flags to the checksum.

use std::{io::Write, time::Instant};

use shoal_ecs::{SaveFormat, World, WorldOptions};

use crate::{
    cli::Flags,
    flags::{Outcome, Output, check_save_path},
    picture,
    report::{self, Totals},
    rules::{dice::Clock, habitat::Habitat},
    save, state,
    systems::{self, Census},
};

pub fn simulate(flags: &Flags, out: &mut impl Write) -> Outcome {
    let png = Output::create(flags.png.clone())?;
    flags.save.as_deref().map(check_save_path).transpose()?;

    // A schedule runs on the pool that it is called from.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(flags.threads.unwrap_or(0)).build()?;
    let threads = pool.current_num_threads();
    let mut world = starting_world(flags)?;
    let (agents, seed) = (world.len(), world.resource::<Clock>()?.seed);
    writeln!(out, "agents {agents}, seed {seed}, threads {threads}")?;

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
    if let Some(path) = &flags.save {
        world.save_file(SaveFormat::Binary, path)?;
    }
    if let Some(png) = png {
        png.write(|file| picture::write_density(&world, file))?;
    }
    Ok(writeln!(out, "checksum {:016x}", state::checksum(&world)?)?)
}

fn starting_world(flags: &Flags) -> Outcome<World> {
    let Some(path) = &flags.load else {
        let (agents, seed) = (flags.entities.unwrap_or(1_000_000), flags.seed.unwrap_or(1));
        let mut world = state::build_world(agents, seed, WorldOptions::new());
        save::register(&mut world);
        return Ok(world);
    };
    let world = save::load(path)?;
    let founders = u64::from(world.resource::<Habitat>()?.capacity);
    for (flag, given, saved) in [
        ("--entities", flags.entities.map(u64::from), founders),
        ("--seed", flags.seed, world.resource::<Clock>()?.seed),
    ] {
        if given.is_some_and(|given| given != saved) {
            let path = path.display();
            return Err(format!("`{path}` was made with {flag} {saved}; leave {flag} out").into());
        }
    }
    Ok(world)
}
