//! Faults that the models have found, each cut down to a few calls.

use std::panic::{AssertUnwindSafe, catch_unwind};

use shoal_ecs::{ComponentConfig, prelude::*};

#[test]
fn a_panicking_hook_does_not_cut_a_batch_short() {
    struct Seed;
    let mut world = World::new();
    world.configure(ComponentConfig::<Seed>::new().on_add(|_, _, _| panic!("hook"))).unwrap();
    let spawn = AssertUnwindSafe(|| world.spawn_batch([(Seed,), (Seed,), (Seed,)]).len());
    assert!(catch_unwind(spawn).is_err());
    assert_eq!(world.len(), 3);
}
