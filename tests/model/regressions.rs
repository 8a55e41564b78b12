//! Faults that the models have found, each cut down to a few calls.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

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

#[test]
fn a_fork_is_not_leaked_when_a_destructor_panics() {
    #[derive(Clone)]
    struct PanicsOnce(Arc<AtomicBool>);

    impl Drop for PanicsOnce {
        fn drop(&mut self) {
            assert!(!self.0.swap(false, Relaxed), "destructor");
        }
    }

    let armed = Arc::new(AtomicBool::new(true));
    let mut world = World::new();
    world.register::<PanicsOnce>("PanicsOnce").clone();
    world.spawn((PanicsOnce(armed.clone()),));
    assert!(catch_unwind(AssertUnwindSafe(|| world.fork().is_ok())).is_err());
    assert_eq!(Arc::strong_count(&armed), 2);
}
