//! Fuzzing your own systems: random edits drive a small game, and its rule is checked after every step.
//! `--forget-owners` plants a bug for the search to find and shrink.

use std::process::ExitCode;

use arbitrary::Arbitrary;
use serde::{Deserialize, Serialize};
use shoal_check::Fuzz;
use shoal_ecs::{WorldOptions, prelude::*};

#[derive(Arbitrary, Clone, Copy, Debug, Serialize, Deserialize)]
struct Health(u8);

#[derive(Arbitrary, Clone, Copy, Debug, Serialize, Deserialize)]
struct Poisoned;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sword {
    owner: Entity,
}

fn poison(mut sick: Query<&mut Health, With<Poisoned>>) {
    sick.par_for_each(|health| health.0 = health.0.saturating_sub(40));
}

fn bury(knights: Query<(Entity, &Health)>, mut commands: Commands) {
    for (knight, _) in knights.iter().filter(|(_, health)| health.0 == 0) {
        commands.despawn(knight);
    }
}

fn bury_swords(swords: Query<(Entity, &Sword)>, knights: Query<&Health>, mut commands: Commands) {
    for (entity, _) in swords.iter().filter(|(_, sword)| !knights.contains(sword.owner)) {
        commands.despawn(entity);
    }
}

fn build(options: WorldOptions, forget_owners: bool) -> (World, Schedule) {
    let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
    world.register::<Health>("Health").copy().serde();
    world.register::<Poisoned>("Poisoned").copy().serde();
    world.register::<Sword>("Sword").copy().serde();
    schedule.add_stage("clean up").add(poison).add(bury.after(poison));
    if !forget_owners {
        schedule.add(bury_swords.in_stage("clean up"));
    }
    (world, schedule)
}

/// A test calls `run` on it, and a `cargo fuzz` target calls `run_bytes`.
pub fn fuzzer(forget_owners: bool) -> Fuzz<'static> {
    Fuzz::new(move |options| build(options, forget_owners))
        .spawn::<(Health,)>()
        .insert::<Poisoned, With<Health>>()
        .remove::<Poisoned>()
        .input_to::<With<Health>, _, _>("arm", |world, owner, ()| {
            _ = world.spawn((Sword { owner },))
        })
        .rollbacks()
        .reloads()
        .invariant("every sword has an owner", |world| {
            world.query::<&Sword>().iter().all(|sword| world.contains(sword.owner))
        })
}

fn main() -> ExitCode {
    let mut arguments = pico_args::Arguments::from_env();
    let forget_owners = arguments.contains("--forget-owners");
    if let Some(unknown) = arguments.finish().first() {
        eprintln!("unknown argument {unknown:?}; the only option is --forget-owners");
        return ExitCode::from(2);
    }
    match fuzzer(forget_owners).run() {
        Ok(report) => {
            println!("{report}");
            ExitCode::SUCCESS
        }
        Err(failure) => {
            println!("{failure}");
            ExitCode::FAILURE
        }
    }
}
