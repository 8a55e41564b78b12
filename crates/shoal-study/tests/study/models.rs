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
use shoal_ecs::{WorldOptions, prelude::*, random::Random};
use shoal_study::{Model, Outcome};

use self::{
    flocking::rules::Bird,
    wolf_sheep::rules::{Animal, Field, Sheep},
};
use crate::{
    common::{Parameters, Size},
    printed,
};

const LARGE: Parameters = Parameters { size: Size::Large };

fn series<M>(model: Model<Parameters, M>, size: Size, steps: u64) -> Vec<M> {
    model
        .steps(steps)
        .run(&Parameters { size }, 1)
        .unwrap()
        .series
        .into_iter()
        .map(|row| row.1)
        .collect()
}

/// For a world of another size than the published ones.
fn series_from<M>(
    start: (World, Schedule),
    measure: fn(&World) -> Outcome<M>,
    steps: usize,
) -> Vec<M> {
    let (mut world, mut schedule) = start;
    let first = measure(&world).unwrap();
    let later =
        (0..steps).map(|_| schedule.run(&mut world).map(|()| measure(&world).unwrap()).unwrap());
    [first].into_iter().chain(later).collect()
}

#[test]
fn alignment_rises() {
    let rows = series(flocking::study::model(), Size::Small, 100);
    let (first, last) = (rows[0], rows[100]);
    assert!(
        first.local_alignment.abs() < 0.15 && last.local_alignment > 0.5,
        "{first:?} to {last:?}"
    );
}

/// The published rule, term by term, with every bird looked at.
#[test]
fn birds_see_the_moves_of_those_before_them() {
    let (mut world, mut schedule) = flocking::study::build(&LARGE, 1).unwrap();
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
        let rows = series(schelling::study::model(), size, steps);
        let (first, last) = (&rows[0], &rows[steps as usize]);
        assert!(
            (first.segregation - 0.5).abs() < 0.03 && last.segregation > 0.7,
            "{first:?} to {last:?}"
        );
        assert!(last.happy > 0.9, "{last:?}");
    }
}

#[test]
fn people_who_want_nothing_or_have_nowhere_to_go_stay() {
    for (people, wanted) in [(50, 0), (100, 9)] {
        let start = schelling::rules::build(10, people, 1, wanted, 1, WorldOptions::new());
        let rows = series_from(start, schelling::study::measure, 3);
        assert_eq!(
            (rows[3].happy, rows[3].segregation),
            (f64::from(wanted == 0), rows[0].segregation)
        );
    }
}

#[test]
fn wolves_starve_without_sheep() {
    let start =
        wolf_sheep::rules::build(25, [0, 40], [0.2, 0.1], 20, 1, WorldOptions::new()).unwrap();
    let rows = series_from(start, wolf_sheep::study::measure, 27);
    assert!(rows[5].wolves > 0);
    // No wolf starts with more than 26 energy, and the grass has had time to grow.
    assert_eq!((rows[27].sheep, rows[27].wolves, rows[27].grass), (0, 0, 625));
}

#[test]
fn wolves_live_on_sheep_and_keep_their_number_down() {
    let start =
        wolf_sheep::rules::build(25, [60, 0], [0.2, 0.1], 20, 1, WorldOptions::new()).unwrap();
    let alone = series_from(start, wolf_sheep::study::measure, 60);
    let hunted = series(wolf_sheep::study::model(), Size::Small, 60);
    let sheep =
        |rows: &[wolf_sheep::study::Measures]| rows.iter().map(|row| row.sheep).sum::<usize>();
    assert!(4 * sheep(&hunted) < 3 * sheep(&alone) && hunted[60].wolves > 0);
}

#[test]
fn the_field_holds_exactly_the_living_sheep() {
    let (mut world, mut schedule) = wolf_sheep::study::build(&LARGE, 2).unwrap();
    for _ in 0..5 {
        schedule.run(&mut world).unwrap();
        let field = world.resource::<Field>().unwrap();
        let flock = world.query::<(Entity, &Animal)>().filtered::<With<Sheep>>();
        assert!(flock.iter().all(|(sheep, animal)| field.cell_of(sheep) == Some(animal.cell)));
        assert_eq!((field.len(), world.len()), (flock.count(), world.query::<&Animal>().count()));
    }
}

/// The last lines are those that version 0.1.0 printed.
#[test]
fn a_seed_gives_one_time_series() {
    let runs: [(fn(&[&str]) -> _, _, _, _); 3] = [
        (
            |it| printed(flocking::study::model(), it),
            "10",
            "local_alignment,global_alignment,neighbours",
            "10,0.06329771803956588,0.12404212794565891,1.9",
        ),
        (
            |it| printed(schelling::study::model(), it),
            "10",
            "happy,segregation",
            "10,0.975,0.8598355037697053",
        ),
        (|it| printed(wolf_sheep::study::model(), it), "30", "sheep,wolves,grass", "30,54,44,357"),
    ];
    for (run, steps, columns, last) in runs {
        let [a, b, c] =
            ["1", "1", "2"].map(|seed| run(&["--steps", steps, "--seed", seed]).unwrap());
        assert!(a == b && a != c);
        assert!(
            a.starts_with(&format!("step,{columns}\n0,")) && a.ends_with(&format!("\n{last}\n")),
            "{a}"
        );
    }
}

#[test]
fn the_files_that_are_asked_for_are_written() {
    let folder = tempfile::tempdir().unwrap();
    let [csv, svg, png] =
        ["a.csv", "a.svg", "a.png"].map(|name| folder.path().join(name).display().to_string());
    let flags = ["--steps", "0", "--series", &csv, "--plot", &svg, "--png", &png];
    assert_eq!(printed(wolf_sheep::study::model(), &flags).unwrap(), "");
    assert!(fs::read_to_string(csv).unwrap().starts_with("step,sheep,wolves,grass\n0,60,40,"));
    assert!(fs::read_to_string(svg).unwrap().contains("wolves"));
    assert!(fs::read(png).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn bad_flags_are_named() {
    for (flags, cause) in [
        (&["--size", "huge"][..], "`size`: `huge` is not one of `small`, `large`"),
        (&["--seed", "-1"], "--seed takes a whole number"),
        (&["--steps", "1", "--steps", "2"], "multiple times"),
        (&["--sise"], "a similar argument exists: '--size'"),
        (&["--plot", "curves.png"], "--plot writes SVG, so end the name in .svg"),
        (&["--png", "field.jpg"], "--png writes PNG, so end the name in .png"),
        (&["--png", "no/such/folder.png"], "cannot write `no/such/folder.png`"),
    ] {
        let error = printed(schelling::study::model(), flags).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
