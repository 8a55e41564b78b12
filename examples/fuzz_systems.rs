//! Fuzzing your own systems: random inputs drive a small game, and its rules are checked after
//! every step. `--forget-owners` plants a bug for the search to find and shrink.

use std::{process::ExitCode, time::Duration};

use arbitrary::{Arbitrary, Unstructured};
use proptest::{
    collection::vec,
    prelude::any,
    strategy::Strategy,
    test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner},
};
use shoal_ecs::{WorldOptions, prelude::*};

struct Health(u8);
struct Poisoned;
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

/// What the outside world can do to the game. A number picks among the knights so far, the dead
/// ones included.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Input {
    Recruit { health: u8 },
    Arm { knight: u8 },
    Poison { knight: u8 },
    Wait,
}

struct Game {
    world: World,
    schedule: Schedule,
    knights: Vec<Entity>,
}

impl Game {
    fn new(forget_owners: bool) -> Self {
        // Tiny chunks put short inputs across chunk edges, and even tiny loops go to the pool.
        let options = WorldOptions::new().chunk_rows(2).inline_below(Duration::ZERO);
        let mut schedule = Schedule::new();
        schedule.add_stage("clean up").add(poison).add(bury.after(poison));
        if !forget_owners {
            schedule.add(bury_swords.in_stage("clean up"));
        }
        Self { world: World::with_options(options), schedule, knights: Vec::new() }
    }

    fn living(&self, pick: u8) -> Option<Entity> {
        let knight = self.knights[usize::from(pick).checked_rem(self.knights.len())?];
        self.world.contains(knight).then_some(knight)
    }

    fn step(&mut self, input: Input) -> Result<(), shoal_ecs::Error> {
        match input {
            Input::Recruit { health } => self.knights.push(self.world.spawn((Health(health),))),
            Input::Arm { knight } if let Some(owner) = self.living(knight) => {
                self.world.spawn((Sword { owner },));
            }
            Input::Poison { knight } if let Some(knight) = self.living(knight) => {
                self.world.insert_one(knight, Poisoned)?;
            }
            _ => {}
        }
        self.schedule.run(&mut self.world)
    }
}

/// The body of a fuzz target.
fn check(inputs: &[Input], forget_owners: bool) -> Result<(), Box<dyn std::error::Error>> {
    let mut game = Game::new(forget_owners);
    for &input in inputs {
        game.step(input)?;
        game.world.validate()?;
        for (entity, sword) in game.world.query::<(Entity, &Sword)>() {
            if !game.world.contains(sword.owner) {
                return Err(format!("sword {entity} outlived its owner {}", sword.owner).into());
            }
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut arguments = pico_args::Arguments::from_env();
    let forget_owners = arguments.contains("--forget-owners");
    if let Some(unknown) = arguments.finish().first() {
        eprintln!("unknown argument {unknown:?}; the only option is --forget-owners");
        return ExitCode::from(2);
    }
    let input = any::<[u8; 8]>()
        .prop_filter_map("too few bytes", |bytes| Unstructured::new(&bytes).arbitrary().ok());
    let config =
        Config { failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let mut runner = TestRunner::new(config);
    let outcome = runner.run(&vec(input, 0..40), |inputs| {
        check(&inputs, forget_owners).map_err(|broken| TestCaseError::fail(broken.to_string()))
    });
    match outcome {
        Ok(()) => {
            println!("{} games kept every rule", runner.config().cases);
            return ExitCode::SUCCESS;
        }
        Err(TestError::Fail(broken, inputs)) => {
            println!("{broken}, after:");
            inputs.iter().for_each(|input| println!("  {input:?}"));
        }
        Err(TestError::Abort(reason)) => eprintln!("the search gave up: {reason}"),
    }
    ExitCode::FAILURE
}
