//! Spawns each prefab of a file once and prints it, and with `--watch` shows edits arriving.

mod components;
#[expect(dead_code, reason = "the other examples use the rest")]
#[path = "../common/flags.rs"]
mod flags;

use std::{
    error::Error,
    fmt::Debug,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use components::{AiController, FlightCapability, Health, LootTable, Position};
use shoal_ecs::{
    Component, Pacing, Runner,
    prefab::{Changes, Follows, Instance, Reload, Source},
    prelude::*,
};

const HELP: &str = "\
Spawns each prefab once and prints its components.

Usage: cargo run --example bestiary --all-features -- [--watch] FILE

  FILE         a .ron, .yaml or .yml file, or a folder of them; try examples/bestiary/bestiary.ron
  --watch      keep running, and print what each edit changes
  -h, --help   print this text";

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

fn main() -> ExitCode {
    flags::launch("bestiary", |arguments, _| run(arguments).map_err(|error| error as _))
}

fn run(mut arguments: pico_args::Arguments) -> Outcome {
    if arguments.contains(["-h", "--help"]) {
        return Ok(writeln!(io::stdout(), "{HELP}")?);
    }
    let watching = arguments.contains("--watch");
    let Ok([path]) = <[_; 1]>::try_from(arguments.finish()) else {
        return Err("expected one file or folder; try --help".into());
    };
    let source = Source::path(PathBuf::from(path));
    let mut world = World::new();
    components::register(&mut world);
    if !watching {
        let changes = world.load_prefabs(&source)?;
        return show(&mut world, &changes);
    }
    let mut runner = Runner::new(world, Duration::from_millis(50));
    let changes = runner.watch_prefabs(&source)?;
    show(runner.world_mut(), &changes)?;
    runner.update().add(show_reloads);
    Ok(runner.run(Pacing::RealTime)?)
}

fn show_reloads(world: &mut World) -> Outcome {
    let reloads: Vec<_> = world.events::<Reload>("bestiary").read().cloned().collect();
    for reload in reloads {
        if let Reload::Refused(error) = reload {
            eprintln!("keeping the last good version: {error}");
        } else if let Reload::Applied(changes) = reload {
            let Changes { added, changed, removed, .. } = &changes;
            writeln!(
                io::stdout(),
                "\nreloaded: added {added:?}, changed {changed:?}, removed {removed:?}"
            )?;
            show(world, &changes)?;
        }
    }
    Ok(())
}

/// Keeps one entity for each prefab, and prints the new and the changed.
fn show(world: &mut World, changes: &Changes) -> Outcome {
    for entity in followers(world, &changes.removed) {
        world.despawn(entity)?;
    }
    let mut shown = followers(world, &changes.changed);
    for name in &changes.added {
        shown.push(world.spawn_prefab(Instance::of(name).following(), ())?);
    }
    let mut output = io::stdout().lock();
    for root in shown {
        for entity in [root].into_iter().chain(world.relations::<ChildOf>().descendants(root)) {
            writeln!(output, "{}", world.get::<Follows>(entity)?.prefab())?;
            for print in PRINTERS {
                print(world, entity, &mut output)?;
            }
        }
    }
    Ok(())
}

fn followers(world: &World, sorted_names: &[String]) -> Vec<Entity> {
    let is_named = |follows: &Follows| {
        sorted_names.binary_search_by(|name| (**name).cmp(follows.prefab())).is_ok()
    };
    let all = world.query::<(Entity, &Follows)>().into_iter();
    all.filter_map(|(entity, follows)| is_named(follows).then_some(entity)).collect()
}

const PRINTERS: [fn(&World, Entity, &mut dyn Write) -> io::Result<()>; 5] = [
    print::<Position>,
    print::<Health>,
    print::<AiController>,
    print::<FlightCapability>,
    print::<LootTable>,
];

fn print<T: Component + Debug>(
    world: &World,
    entity: Entity,
    output: &mut dyn Write,
) -> io::Result<()> {
    world.get::<T>(entity).map_or(Ok(()), |component| writeln!(output, "  {component:?}"))
}
