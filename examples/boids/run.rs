//! One run, from the flags to the checksum.

use std::{io::Write, path::Path, time::Instant};

use pico_args::Arguments;
use shoal_ecs::{SaveFormat, Schedule, World, WorldOptions, random::Random};

use super::systems::{self, Bird, Sightings, Sky};
use crate::common::{
    flags::{self, Outcome, Output},
    picture::{NIGHT, Picture, heading_colour},
};

const HELP: &str = "\
Simulates birds that all steer at once, from the state of the step before.

Usage: cargo run --release --example boids -- [FLAGS]

  --entities N   birds; the sky grows with them [1000000]
  --steps N      steps to run [200]
  --threads N    worker threads [one for each core]
  --seed N       chooses where the birds start [1]
  --png FILE     write a picture of the final state, coloured by heading
  --save FILE    save the world after the last step
  --load FILE    carry on from a save; --steps counts further steps
  -h, --help     print this text

The last line printed is a checksum, which is the same at any thread count.";

pub fn run(mut arguments: Arguments, out: &mut impl Write) -> Outcome {
    if arguments.contains(["-h", "--help"]) {
        return Ok(writeln!(out, "{HELP}")?);
    }
    let birds = flags::number(&mut arguments, "--entities", 1..=1_000_000_000)?;
    let steps = flags::number(&mut arguments, "--steps", 0..=u64::MAX)?.unwrap_or(200);
    let threads = flags::number(&mut arguments, "--threads", 1..=1024)?;
    let seed = flags::number(&mut arguments, "--seed", 0..=u64::MAX)?;
    let [png, save, load] = ["--png", "--save", "--load"].map(|f| flags::value(&mut arguments, f));
    let (png, save, load) = (png?, save?, load?);
    flags::finish(arguments)?;
    save.as_deref().map(Path::new).map(flags::check_save_path).transpose()?;
    let png = Output::create(png)?;

    let mut world = match load {
        Some(path) => resume(&path, birds, seed)?,
        None => {
            systems::build_world(birds.unwrap_or(1_000_000), seed.unwrap_or(1), WorldOptions::new())
        }
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build()?;
    let (birds, seed) = (world.len(), world.resource::<Random>()?.seed());
    writeln!(out, "birds {birds}, seed {seed}, threads {}", pool.current_num_threads())?;

    let mut schedule = systems::schedule();
    schedule.set_profiling(true);
    let start = Instant::now();
    for done in 1..=steps {
        pool.install(|| schedule.run(&mut world))?;
        if done.is_multiple_of(steps.div_ceil(10)) {
            let step = world.resource::<Random>()?.step();
            let seen = world.resource::<Sightings>()?.0 as f64 / birds as f64;
            writeln!(out, "step {step:>6}  {seen:.1} neighbours each")?;
        }
    }
    if steps > 0 {
        report(out, &schedule, steps, birds, start.elapsed().as_secs_f64())?;
    }

    if let Some(path) = save {
        world.save_file(SaveFormat::Binary, path)?;
    }
    if let Some(png) = png {
        png.write(|file| Ok(draw(&world)?.write(file)?))?;
    }
    Ok(writeln!(out, "checksum {:016x}", world.state_hash()?)?)
}

fn resume(path: &str, birds: Option<u32>, seed: Option<u64>) -> Outcome<World> {
    let mut world = systems::build_world(0, 0, WorldOptions::new());
    world.load_file(path)?;
    world.insert_resource(systems::sky_for(world.len() as u32));
    for (flag, given, saved) in [
        ("--entities", birds.map(u64::from), world.len() as u64),
        ("--seed", seed, world.resource::<Random>()?.seed()),
    ] {
        if given.is_some_and(|given| given != saved) {
            return Err(format!("`{path}` was made with {flag} {saved}; leave {flag} out").into());
        }
    }
    Ok(world)
}

fn report(
    out: &mut impl Write,
    schedule: &Schedule,
    steps: u64,
    birds: usize,
    seconds: f64,
) -> Outcome {
    let steps = steps as f64;
    writeln!(out, "\n{:<16}{:>10}", "per step", "ms")?;
    for system in schedule.stats() {
        writeln!(out, "{:<16}{:>10.3}", system.name, system.time.as_secs_f64() * 1e3 / steps)?;
    }
    let (rate, each) = (steps / seconds, seconds * 1e9 / steps / birds as f64);
    Ok(writeln!(out, "\n{rate:.1} steps per second, {each:.1} ns per bird and step")?)
}

fn draw(world: &World) -> Outcome<Picture> {
    let side = f64::from(world.resource::<Sky>()?.extent()[0]);
    let mut picture = Picture::new(((2.0 * side) as usize).clamp(300, 1500), side, NIGHT);
    world.query::<&Bird>().for_each(|bird| {
        let colour = heading_colour(bird.velocity.map(f64::from));
        picture.square(bird.position.map(f64::from), 1.0, colour);
    });
    Ok(picture)
}
