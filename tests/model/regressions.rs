//! Faults that the models have found, each cut down to a few calls.

use std::{
    hash::{Hash, Hasher},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use shoal_ecs::{ComponentConfig, Groups, MailWriter, prelude::*};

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

/// `run` takes a step that sends a letter, and that panics after its last system.
fn check_that_a_late_panic_drops_mail(run: fn(&mut Schedule, &mut World)) {
    #[derive(Clone, Copy)]
    struct Spark;

    let mut world = World::new();
    let settings = ComponentConfig::<Spark>::new().one_frame().on_remove(|_, _, _| panic!("hook"));
    world.configure(settings).unwrap();
    world.register::<Spark>("Spark").copy();
    let recipient = world.spawn((Spark,));
    let mut schedule = Schedule::new();
    schedule.add(move |mut mail: MailWriter<u32>| mail.send(recipient, 1));
    assert!(catch_unwind(AssertUnwindSafe(|| run(&mut schedule, &mut world))).is_err());
    // It is refused while a letter waits.
    world.snapshot().unwrap();
}

#[test]
fn a_panic_at_the_end_of_a_step_drops_its_mail() {
    check_that_a_late_panic_drops_mail(|schedule, world| schedule.run(world).unwrap());
}

#[test]
fn a_panic_in_the_last_turn_of_a_step_drops_its_mail() {
    check_that_a_late_panic_drops_mail(|schedule, world| {
        schedule.turns(world).unwrap().for_each(drop);
    });
}

#[test]
fn a_panic_between_the_stages_of_a_step_drops_its_mail() {
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Team;

    impl Hash for Team {
        fn hash<H: Hasher>(&self, _: &mut H) {
            assert!(!IS_ARMED.swap(false, Relaxed), "hash");
        }
    }

    static IS_ARMED: AtomicBool = AtomicBool::new(false);
    let mut world = World::new();
    world.configure(ComponentConfig::<Team>::new().grouped()).unwrap();
    world.register::<Team>("Team").copy();
    let recipient = world.spawn(());
    let mut schedule = Schedule::new();
    schedule.add(move |mut mail: MailWriter<u32>, mut commands: Commands| {
        mail.send(recipient, 1);
        commands.spawn((Team,));
        commands.run(|_| IS_ARMED.store(true, Relaxed));
    });
    // Before this stage, the schedule hashes the new member's key to put it in its group.
    schedule.add_stage("later").add((|_: Groups<Team>| {}).in_stage("later"));
    assert!(catch_unwind(AssertUnwindSafe(|| schedule.run(&mut world))).is_err());
    world.snapshot().unwrap();
}
