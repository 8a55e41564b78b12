//! One run, from the flags to the last two lines.

use std::{io::Write, time::Instant};

use shoal_ecs::{SaveFormat, World, WorldOptions};

use crate::{
    arrays::Arrays,
    cli::{Flags, Start},
    flags::{Outcome, Output, check_save_path},
    model::{self, History},
    plot,
    rules::{Census, State},
};

const DAYS_PER_LINE: usize = 10;

pub fn simulate(flags: &Flags, out: &mut (impl Write + Send)) -> Outcome {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(flags.threads.unwrap_or(0)).build()?;
    // The error cannot leave the pool as it is, since it need not be `Send`.
    Ok(pool.install(|| on_this_pool(flags, out).map_err(|error| error.to_string()))?)
}

fn on_this_pool(flags: &Flags, out: &mut impl Write) -> Outcome {
    flags.save.as_deref().map(check_save_path).transpose()?;
    let plot = Output::create(flags.plot.clone())?;
    let (history, digest) = match flags.start {
        Start::New { scenario, seed } => {
            in_world(model::build(scenario, seed, WorldOptions::new())?, flags, out)?
        }
        Start::Load(ref path) => in_world(model::load(path)?, flags, out)?,
        Start::Arrays { scenario, seed } => {
            let mut arrays = Arrays::new(scenario, seed);
            let history = follow(History(vec![arrays.census]), flags.days, out, || {
                arrays.step();
                Ok(arrays.census)
            })?;
            (history, arrays.digest())
        }
    };
    if let Some(plot) = plot {
        let rows = Vec::from_iter(history.0.iter().map(|day| day.0.map(|it| it as f64).to_vec()));
        plot.write(|file| Ok(file.write_all(plot::svg(&State::NAMES, &rows)?.as_bytes())?))?;
    }
    Ok(writeln!(out, "attack {:.6}\ndigest {digest:016x}", history.latest().attack())?)
}

fn in_world(mut world: World, flags: &Flags, out: &mut impl Write) -> Outcome<(History, u64)> {
    if flags.is_shuffled {
        model::shuffle(&mut world)?;
    }
    let mut schedule = model::schedule();
    let history = follow(world.resource::<History>()?.clone(), flags.days, out, || {
        schedule.run(&mut world)?;
        Ok(world.resource::<History>()?.latest())
    })?;
    flags.save.as_ref().map(|path| world.save_file(SaveFormat::Binary, path)).transpose()?;
    Ok((history, model::digest(&world)))
}

/// Takes days until nobody is ill, and prints how they go.
fn follow(
    mut history: History,
    most_days: Option<u32>,
    out: &mut impl Write,
    mut take_day: impl FnMut() -> Outcome<Census>,
) -> Outcome<History> {
    let (start, first_day) = (Instant::now(), history.0.len() - 1);
    let names = String::from_iter(State::NAMES.map(|name| format!("{name:>13}")));
    writeln!(out, "  day{names}  seconds")?;
    loop {
        let (day, census) = (history.0.len() - 1, history.latest());
        let is_last =
            census.is_over() || most_days.is_some_and(|it| day - first_day >= it as usize);
        if is_last || day == first_day || day.is_multiple_of(DAYS_PER_LINE) {
            let counts = String::from_iter(census.0.map(|people| format!("{people:>13}")));
            writeln!(out, "{day:>5}{counts}{:>9.3}", start.elapsed().as_secs_f64())?;
        }
        if is_last {
            return Ok(history);
        }
        history.0.push(take_day()?);
    }
}
