//! The `boids` example repeats bit for bit, and reads only the state of the step before.

#[path = "../../examples/boids/rules.rs"]
mod rules;
#[path = "../../examples/boids/run.rs"]
mod run;
#[path = "../../examples/boids/systems.rs"]
mod systems;

use shoal_ecs::{WorldOptions, prelude::*};

use self::{
    rules::{Flockmates, SIGHT},
    systems::{Bird, Sightings},
};
use crate::support::printed;

fn checksum(flags: &str) -> String {
    let text = printed(&Vec::from_iter(flags.split('|')), run::run).unwrap();
    text.lines().last().unwrap().strip_prefix("checksum ").unwrap().into()
}

#[test]
fn the_checksum_is_the_same_at_any_thread_count() {
    // Enough birds for a parallel rebuild.
    let [one, three] =
        [1, 3].map(|n| checksum(&format!("--entities=21000|--steps=2|--threads={n}")));
    assert_eq!(one, three);
    let [a, b] = [1, 2].map(|seed| checksum(&format!("--entities=9|--steps=1|--seed={seed}")));
    assert_ne!(a, b);
}

#[test]
fn a_loaded_run_carries_on_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("birds").display().to_string();
    checksum(&format!("--entities=100|--steps=20|--seed=4|--save={path}"));
    let resumed = checksum(&format!("--steps=20|--load={path}"));
    assert_eq!(resumed, checksum("--entities=100|--steps=40|--seed=4"));
    let clash = printed(&["--load", &path, "--seed", "5"], run::run).unwrap_err();
    assert!(clash.ends_with("was made with --seed 4; leave --seed out"), "{clash}");
}

#[test]
fn a_step_equals_brute_force_on_the_state_before() {
    let (mut world, side) = (systems::build_world(400, 1, WorldOptions::new()), rules::side(400));
    let before =
        Vec::from_iter(world.query::<(Entity, &Bird)>().iter().map(|(e, bird)| (e, *bird)));
    systems::schedule().run(&mut world).unwrap();
    let shortest = |direct: f32| direct - (direct / side).round() * side;
    let mut sightings = 0;
    for (me, old) in &before {
        let mut mates = Flockmates::default();
        for (_, other) in before.iter().filter(|(other, _)| other != me) {
            let [x, y] = [0, 1].map(|axis| shortest(other.position[axis] - old.position[axis]));
            if x * x + y * y <= SIGHT * SIGHT {
                mates.add([x, y], x * x + y * y, other.velocity);
            }
        }
        sightings += u64::from(mates.count);
        let (velocity, new) = (mates.steer(old.velocity), world.get::<Bird>(*me).unwrap());
        for (axis, speed) in velocity.into_iter().enumerate() {
            assert!((new.velocity[axis] - speed).abs() < 1e-4);
            assert!(shortest(new.position[axis] - old.position[axis] - speed).abs() < 1e-4);
        }
    }
    assert_eq!(world.resource::<Sightings>().unwrap().0, sightings);
    assert!((9 * 400..11 * 400).contains(&sightings));
}
