//! The checker passes the example models. That of `login` is checked in its own package.

#[path = "../../../../examples/bestiary/components.rs"]
mod bestiary;
#[path = "../../../../examples/boids"]
mod boids {
    pub mod rules;
    pub mod systems;
}
#[path = "../../../../examples/contagion.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod contagion;
#[path = "../../../shoal-study/examples/flocking/rules.rs"]
mod flocking;
#[path = "../../../../examples/game_loop.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod game_loop;
#[path = "../../../../examples/paced/game.rs"]
#[expect(dead_code, reason = "it is run at a smaller size")]
mod paced;
#[path = "../../../shoal-study/examples/schelling/rules.rs"]
mod schelling;
#[path = "../../../shoal-study/examples/sugarscape/rules.rs"]
mod sugarscape;
#[path = "../../../../examples/swarm"]
#[expect(dead_code, reason = "its command line is not run")]
mod swarm {
    pub mod rules;
    pub mod save;
    pub mod state;
    pub mod systems;
}
#[path = "../../../shoal-study/examples/wolf_sheep/rules.rs"]
mod wolf_sheep;

use std::collections::HashSet;

use epidemic::rules::Scenario;
use shoal_check::{Check, Fuzz, Report, Twin, Warning};
use shoal_ecs::{
    Error,
    prefab::{Instance, Prefabs, Source},
    prelude::*,
};

const USUAL_TWINS: usize = 8;

/// Every twin ran, and there is no warning.
#[track_caller]
fn passes(check: Check<'_>) -> Report {
    let report = check.run().unwrap();
    assert!(report.warnings.is_empty() && report.twins.len() >= USUAL_TWINS, "{report}");
    assert!(report.entities > 0, "{report}");
    report
}

#[track_caller]
fn passes_in_any_order(check: Check<'_>) {
    let report = passes(check.with(Twin::Shuffled).with(Twin::OtherHandles));
    assert!(report.twins.ends_with(&[Twin::Shuffled, Twin::OtherHandles]), "{report}");
}

/// For a model that is not meant to be saved. All the other twins ran, and every warning is about saves.
#[track_caller]
fn passes_without_saves(check: Check<'_>) {
    let report = check.run().unwrap();
    let is_about_saves = |warning: &Warning| match warning {
        Warning::Unregistered { types, .. } => {
            types.iter().all(|it| it.allows_hash && it.allows_snapshot)
        }
        Warning::TwinSkipped { twin, .. } => matches!(twin, Twin::Reloaded(_)),
        other => matches!(other, Warning::UnnamedSystems { .. }),
    };
    assert!(report.warnings.iter().all(is_about_saves), "{report}");
    assert_eq!(report.twins.len(), USUAL_TWINS - 2, "{report}");
}

#[test]
fn swarm() {
    let build = |options| {
        let mut world = swarm::state::build_world(200, 1, options);
        swarm::save::register(&mut world);
        (world, swarm::systems::schedule())
    };
    passes(Check::new(build).steps(10));
}

#[test]
fn boids() {
    let build =
        |options| (boids::systems::build_world(100, 1, options), boids::systems::schedule());
    // The rows are sorted in steps 0 and 32.
    passes(Check::new(build).steps(34));
}

#[test]
fn flocking() {
    let habits = flocking::Habits {
        sight: 5.0,
        speed: 1.0,
        spacing: 1.0,
        cohere: 0.03,
        align: 0.05,
        separate: 0.015,
    };
    passes(Check::new(|options| flocking::build(30.0, 40, habits, 1, options)).steps(10));
}

#[test]
fn schelling() {
    passes(Check::new(|options| schelling::build(10, 70, 1, 3, 1, options)).steps(10));
}

#[test]
fn wolf_sheep() {
    passes(
        Check::new(|options| wolf_sheep::build(12, [40, 10], [0.2, 0.1], 5, 1, options)).steps(10),
    );
}

#[test]
fn sugarscape_also_with_other_rows_and_handles() {
    let numbers = Vec::from_iter(0..60);
    let check = Check::new(|options| sugarscape::build(20, &numbers, 1, options));
    passes_in_any_order(check.steps(10));
}

#[test]
fn sugarscape_under_the_fuzzer() {
    let fuzz = Fuzz::new(|options| sugarscape::build(8, &[0, 1, 2, 3, 4, 5, 6, 7], 1, options))
        .despawn::<()>()
        .rollbacks()
        .reloads()
        .invariant("nobody shares a cell", |world| {
            HashSet::<_>::from_iter(world.query::<&sugarscape::Cell>()).len() == world.len()
        });
    assert_eq!(fuzz.cases(20).run().unwrap().cases, 20);
}

#[test]
fn contagion_also_with_other_rows_and_handles() {
    let check = Check::new(|options| contagion::town(80, options));
    passes_in_any_order(check.steps(10));
}

#[test]
fn epidemic_also_with_other_rows_and_handles() {
    let scenario = Scenario::generated(1000, None);
    let check = Check::new(|options| {
        epidemic::model::build(scenario, 1, options)
            .map(|world| (world, epidemic::model::schedule()))
    });
    passes_in_any_order(check.steps(12));
}

#[test]
fn game_loop() {
    let brigade = |world: &mut World, step| {
        if step % 3 == 0 {
            game_loop::douse(world);
        }
    };
    passes_without_saves(Check::new(game_loop::siege).inputs(brigade).steps(30));
}

#[test]
fn paced() {
    passes_without_saves(Check::new(|options| paced::skirmish(200, u64::MAX, options)));
}

#[test]
fn dungeon() {
    let play = |world: &mut World, step| {
        world.insert_resource(dungeon::script::buttons(1).nth(step as usize).unwrap());
    };
    let check = Check::new(|options| dungeon::game::runner(1, options));
    passes(check.inputs(play).steps(60));
}

/// The example only prints its monsters, so here each step adds one of every kind.
#[test]
fn bestiary() {
    fn breed(prefabs: Res<Prefabs>, mut commands: Commands) {
        for name in prefabs.names() {
            commands.spawn_prefab(Instance::of(name).following(), ());
        }
    }
    let build = |options| {
        let (mut world, mut schedule) = (World::with_options(options), Schedule::new());
        bestiary::register(&mut world);
        world.load_prefabs(&Source::ron(include_str!(
            "../../../../examples/bestiary/bestiary.ron"
        )))?;
        schedule.add(breed);
        Ok::<_, Error>((world, schedule))
    };
    assert_eq!(passes(Check::new(build).steps(5)).entities, 10);
}
