//! The published models behave as they are known to.

#[path = "../../examples/flocking"]
mod flocking {
    pub mod rules;
    pub mod study;
}
#[path = "../../examples/schelling"]
mod schelling {
    pub mod rules;
    pub mod study;
}
#[path = "../../examples/wolf_sheep"]
mod wolf_sheep {
    pub mod rules;
    pub mod study;
}

use std::fs;

use glam::DVec2;
use shoal_ecs::{prelude::*, random::Random};

use self::{
    flocking::{rules::Bird, study::MODEL as FLOCKING},
    schelling::study::MODEL as SCHELLING,
    wolf_sheep::{
        rules::{Animal, Field, Sheep},
        study::MODEL as WOLF_SHEEP,
    },
};
use crate::{
    common::model::{Model, Size},
    support::printed,
};

fn series(model: &Model, size: Size, steps: u32) -> Vec<Vec<f64>> {
    let (mut world, mut schedule) = (model.build)(size, 1).unwrap();
    model.series(&mut world, &mut schedule, steps).unwrap()
}

#[test]
fn alignment_rises() {
    let rows = series(&FLOCKING, Size::Small, 100);
    assert!(rows[0][0].abs() < 0.15 && rows[100][0] > 0.5, "{:?}", [&rows[0], &rows[100]]);
}

/// The published rule, term by term, with every bird looked at.
#[test]
fn birds_see_the_moves_of_those_before_them() {
    let (mut world, mut schedule) = (FLOCKING.build)(Size::Large, 1).unwrap();
    let birds = |world: &World| {
        Vec::from_iter(world.query::<&Bird>().iter().map(|bird| (bird.position, bird.velocity)))
    };
    let mut expected = birds(&world);
    for me in Random::new(1).stream("fly", ()).shuffled(0..expected.len()) {
        let (position, velocity) = expected[me];
        let ([mut cohere, mut align, mut separate], mut seen) = ([DVec2::ZERO; 3], 0.0_f64);
        for (other_position, other_velocity) in expected[..me].iter().chain(&expected[me + 1..]) {
            let direct = other_position - position;
            let offset = direct - (direct / 150.0).round() * 150.0;
            if offset.length() <= 15.0 {
                (cohere, align, seen) = (cohere + offset, align + other_velocity, seen + 1.0);
                separate -= offset * f64::from(offset.length() < 1.0);
            }
        }
        let change = (cohere * 0.03 + align * 0.05 + separate * 0.015) / seen.max(1.0);
        let velocity = (velocity + change).normalize();
        expected[me] = ((position + velocity).rem_euclid(DVec2::splat(150.0)), velocity);
    }
    schedule.run(&mut world).unwrap();
    for (bird, expected) in birds(&world).into_iter().zip(expected) {
        assert!(bird.0.abs_diff_eq(expected.0, 1e-9) && bird.1.abs_diff_eq(expected.1, 1e-9));
    }
}

#[test]
fn segregation_rises() {
    for (size, steps) in [(Size::Small, 20), (Size::Large, 5)] {
        let rows = series(&SCHELLING, size, steps);
        let (first, last) = (&rows[0], &rows[steps as usize]);
        assert!((first[1] - 0.5).abs() < 0.03 && last[1] > 0.7, "{first:?} to {last:?}");
        assert!(last[0] > 0.9, "{last:?}");
    }
}

#[test]
fn people_who_want_nothing_or_have_nowhere_to_go_stay() {
    for (people, wanted) in [(50, 0), (100, 9)] {
        let (mut world, mut schedule) = schelling::rules::build(10, people, 1, wanted, 1);
        let rows = SCHELLING.series(&mut world, &mut schedule, 3).unwrap();
        assert_eq!(rows[3], [f64::from(wanted == 0), rows[0][1]]);
    }
}

#[test]
fn wolves_starve_without_sheep() {
    let (mut world, mut schedule) =
        wolf_sheep::rules::build(25, [0, 40], [0.2, 0.1], 20, 1).unwrap();
    let rows = WOLF_SHEEP.series(&mut world, &mut schedule, 27).unwrap();
    assert!(rows[5][1] > 0.0);
    // No wolf starts with more than 26 energy, and the grass has had time to grow.
    assert_eq!(rows[27], [0.0, 0.0, 625.0]);
}

#[test]
fn wolves_live_on_sheep_and_keep_their_number_down() {
    let (mut world, mut schedule) =
        wolf_sheep::rules::build(25, [60, 0], [0.2, 0.1], 20, 1).unwrap();
    let alone = WOLF_SHEEP.series(&mut world, &mut schedule, 60).unwrap();
    let hunted = series(&WOLF_SHEEP, Size::Small, 60);
    let sheep = |rows: &[Vec<f64>]| rows.iter().map(|row| row[0]).sum::<f64>();
    assert!(sheep(&hunted) < 0.75 * sheep(&alone) && hunted[60][1] > 0.0);
}

#[test]
fn the_field_holds_exactly_the_living_sheep() {
    let (mut world, mut schedule) = (WOLF_SHEEP.build)(Size::Large, 2).unwrap();
    for _ in 0..5 {
        schedule.run(&mut world).unwrap();
        let field = world.resource::<Field>().unwrap();
        let flock = world.query::<(Entity, &Animal)>().filtered::<With<Sheep>>();
        assert!(flock.iter().all(|(sheep, animal)| field.cell_of(sheep) == Some(animal.cell)));
        assert_eq!((field.len(), world.len()), (flock.count(), world.query::<&Animal>().count()));
    }
}

fn run(model: &Model, flags: &[&str]) -> Result<String, String> {
    printed(flags, |arguments, out| model.run(arguments, out))
}

#[test]
fn a_seed_gives_one_time_series() {
    for model in [FLOCKING, SCHELLING, WOLF_SHEEP] {
        let [a, b, c] =
            ["1", "1", "2"].map(|seed| run(&model, &["--steps", "2", "--seed", seed]).unwrap());
        assert!(a == b && a != c);
        assert_eq!(a.lines().next().unwrap(), format!("step,{}", model.columns.join(",")));
        assert!(a.lines().map(|line| line.split(',').count()).eq([model.columns.len() + 1; 4]));
    }
}

#[test]
fn the_files_that_are_asked_for_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let [csv, svg, png] =
        ["a.csv", "a.svg", "a.png"].map(|name| folder.path().join(name).display().to_string());
    let flags = ["--steps", "0", "--csv", &csv, "--plot", &svg, "--png", &png];
    assert_eq!(run(&WOLF_SHEEP, &flags).unwrap(), "");
    assert!(fs::read_to_string(csv).unwrap().starts_with("step,sheep,wolves,grass\n0,60,40,"));
    assert!(fs::read_to_string(svg).unwrap().contains("wolves"));
    assert!(fs::read(png).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn bad_flags_are_named() {
    for (flags, cause) in [
        (&["--size", "huge"][..], "--size takes `small` or `large`, not `huge`"),
        (&["--seed", "-1"], "--seed takes a whole number"),
        (&["--steps", "1", "--steps", "2"], "more than once"),
        (&["--sise"], "unknown argument `--sise`"),
        (&["--png", "no/such/folder.png"], "cannot write `no/such/folder.png`"),
    ] {
        let error = run(&SCHELLING, flags).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
