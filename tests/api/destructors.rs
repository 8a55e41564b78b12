//! However many destructors panic in one call, each runs once and one panic comes out. A fault here
//! aborts the test process.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use shoal_ecs::{ComponentConfig, Runner, Scratch, WorldOptions, prelude::*};

use crate::support::*;

/// Panics at every drop. `N` makes distinct types, and the `Arc` counts the live values.
#[derive(Clone, Default)]
struct Bomb<const N: u8>(Arc<Fuses>);

#[derive(Default)]
struct Fuses {
    /// Makes each [`Fragile`] that is marked `true` panic when it is cloned.
    clones_fail: AtomicBool,
}

impl<const N: u8> Drop for Bomb<N> {
    fn drop(&mut self) {
        panic!("bomb");
    }
}

struct Fragile(Bomb<9>, bool);

impl Clone for Fragile {
    fn clone(&self) -> Self {
        assert!(!(self.1 && self.0.0.clones_fail.load(Relaxed)), "clone");
        Self(self.0.clone(), self.1)
    }
}

struct Factory(Arc<Fuses>);

impl Factory {
    fn new() -> Self {
        Self(Arc::default())
    }

    fn bomb<const N: u8>(&self) -> Bomb<N> {
        Bomb(self.0.clone())
    }

    fn pair(&self) -> (Bomb<0>, Bomb<1>) {
        (self.bomb(), self.bomb())
    }

    fn live(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    /// Bombs in two columns of several chunks, two channels, two resources and a `Local`.
    fn world(&self) -> World {
        let mut world = small_world();
        world.register::<Bomb<0>>("Zero").clone();
        world.register::<Bomb<1>>("One").clone().frozen();
        world.spawn_batch((0..9).map(|_| self.pair()));
        for _ in 0..3 {
            world.send(self.bomb::<0>());
            world.send(self.bomb::<1>());
        }
        world.insert_resource(self.bomb::<0>());
        world.insert_resource(self.bomb::<1>());
        Schedule::new().add(|_: Local<Bomb<0>>, _: Local<Bomb<1>>| {}).run(&mut world).unwrap();
        world
    }
}

#[track_caller]
fn explodes<R>(work: impl FnOnce() -> R) {
    assert_mentions(panic_message(work), &["bomb"]);
}

#[test]
fn a_world_and_its_snapshot_are_dropped_or_restored_over() {
    let factory = Factory::new();
    let mut world = factory.world();
    let (in_world, snapshot) = (factory.live(), world.snapshot().unwrap());
    explodes(|| world.restore(&snapshot));
    world.validate().unwrap();
    assert_eq!(factory.live(), 2 * in_world);
    explodes(|| drop(snapshot));
    explodes(|| world.fork());
    explodes(|| world.forget_schedule("main"));
    assert_eq!(factory.live(), in_world);
    explodes(|| drop(world));
    assert_eq!(factory.live(), 0);
}

#[test]
fn a_clone_that_panics_drops_the_clones_before_it() {
    let factory = Factory::new();
    let mut world = factory.world();
    world.register::<Fragile>("Fragile").clone();
    world.spawn_batch([false, false, true].map(|fails| (Fragile(factory.bomb(), fails),)));
    let snapshot = world.snapshot().unwrap();
    let live = factory.live();
    factory.0.clones_fail.store(true, Relaxed);
    assert_eq!(panic_message(|| world.snapshot()), "clone");
    assert_eq!(panic_message(|| world.restore(&snapshot)), "clone");
    assert_eq!(factory.live(), live);
    explodes(|| drop((snapshot, world)));
    assert_eq!(factory.live(), 0);
}

#[test]
fn events_that_were_read_are_trimmed() {
    let (factory, mut world) = (Factory::new(), World::new());
    (0..5).for_each(|_| world.send(factory.bomb::<0>()));
    world.events::<Bomb<0>>("reader").clear();
    explodes(|| world.events::<Bomb<0>>("reader").len());
    assert_eq!((factory.live(), world.events::<Bomb<0>>("reader").len()), (0, 0));
}

#[test]
fn events_that_are_pushed_out_stop_neither_a_batch_nor_a_buffer() {
    let by_batch = |world: &mut World, mut bombs: Vec<Bomb<0>>| {
        let send = move |mut events: EventWriter<Bomb<0>>| events.send_batch(bombs.drain(..));
        Schedule::new().add(send).run(world).unwrap();
    };
    let by_buffer = |world: &mut World, bombs: Vec<Bomb<0>>| {
        let mut commands = CommandBuffer::new();
        bombs.into_iter().for_each(|bomb| commands.send(bomb));
        commands.apply(world);
    };
    for send in [by_batch, by_buffer] {
        let (factory, mut world) = (Factory::new(), World::new());
        world.set_event_capacity::<Bomb<0>>(1);
        explodes(|| send(&mut world, (0..200).map(|_| factory.bomb()).collect()));
        // Enrolling may drop more of them.
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            world.events::<Bomb<0>>("reader");
        }));
        assert_eq!(world.events::<Bomb<0>>("reader").missed(), 199);
        explodes(|| drop(world));
        assert_eq!(factory.live(), 0);
    }
}

#[test]
fn the_unsent_events_of_a_parallel_loop_that_panics_are_dropped() {
    let (factory, mut world) = (Factory::new(), small_world());
    spawn_numbered(&mut world, 40);
    let fuses = factory.0.clone();
    let send = move |mut rows: Query<&A>, mut events: EventWriter<Bomb<0>>| {
        rows.set_batch_size(10).par_for_each_with(&mut events, |events, row| {
            assert!(row.0 != 5, "loop");
            events.send(Bomb(fuses.clone()));
        });
    };
    let run = || on_pool(2, || Schedule::new().add(send).run(&mut world));
    assert_mentions(panic_message(run), &["loop"]);
    assert_eq!(factory.live(), 0);
}

#[test]
fn a_bundle_that_reaches_no_entity_is_dropped() {
    let ways: [fn(&mut World, (Bomb<0>, Bomb<1>)); 7] = [
        |world, pair| _ = world.insert(Entity::DEAD, pair),
        |world, (one, other)| {
            let entity = world.spawn(());
            _ = world.exchange::<(A,)>(entity, (one,).and((other,)));
        },
        |world, pair| _ = world.insert_where::<With<A>>(pair),
        |_, pair| _ = CommandBuffer::new().spawn(pair),
        |_, pair| CommandBuffer::new().insert(Entity::DEAD, pair),
        |world, pair| {
            let mut commands = CommandBuffer::new();
            commands.insert(Entity::DEAD, pair);
            commands.apply(world);
        },
        |world, pair| {
            world
                .configure(ComponentConfig::<A>::new().on_remove(|_, _, _| panic!("bomb")))
                .unwrap();
            let entity = world.spawn(pair.and((A(0),)));
            _ = world.remove::<(Bomb<0>, Bomb<1>, A)>(entity);
        },
    ];
    for (number, way) in ways.into_iter().enumerate() {
        let (factory, mut world) = (Factory::new(), World::new());
        explodes(|| way(&mut world, factory.pair()));
        assert_eq!(factory.live(), 0, "way {number}");
    }
    let factory = Factory::new();
    let repeated = (factory.bomb::<0>(), factory.bomb::<0>());
    assert_mentions(panic_message(|| World::new().spawn(repeated)), &["twice"]);
    assert_eq!(factory.live(), 0);
}

#[test]
fn a_runner_is_dropped_with_its_systems_hooks_and_posted_work() {
    let factory = Factory::new();
    // Each call gives a closure body that owns a bomb.
    let owner = || {
        let bomb = factory.bomb::<2>();
        move || _ = &bomb
    };
    let mut world = factory.world();
    let (added, removed) = (owner(), owner());
    let config = ComponentConfig::<A>::new().on_add(move |_, _, _| added());
    world.configure(config.on_remove(move |_, _, _| removed())).unwrap();
    let mut runner = Runner::new(world, Duration::from_secs(1));
    let (condition, on_step) = (owner(), owner());
    runner.update().add(owner()).add(owner().run_if(move || {
        condition();
        true
    }));
    runner.shutdown().add(|_: Scratch<Bomb<0>>, _: Scratch<Bomb<1>>| {});
    runner.on_step(move |_, _| on_step());
    for work in [owner(), owner()] {
        runner.inbox().post(move |_| work()).unwrap();
    }
    explodes(|| drop(runner));
    assert_eq!(factory.live(), 0);
}

#[test]
fn a_scope_that_replaces_its_resource_drops_that_and_its_result() {
    let (factory, mut world) = (Factory::new(), World::new());
    world.insert_resource(factory.bomb::<0>());
    explodes(|| {
        world.resource_scope(|world, _: &mut Bomb<0>| {
            world.insert_resource(factory.bomb::<0>());
            factory.bomb::<1>()
        })
    });
    assert_eq!(factory.live(), 1);
    explodes(|| drop(world));
}

/// A world whose parallel loops stay on the calling thread, and one whose loops go to the pool.
fn inline_and_pooled_worlds() -> [World; 2] {
    [Duration::from_secs(3600), Duration::ZERO].map(|inline_below| {
        let mut world = World::with_options(WorldOptions::new().inline_below(inline_below));
        spawn_numbered(&mut world, 16);
        world
    })
}

#[test]
fn a_parallel_loop_that_panics_drops_the_parts_of_its_sinks() {
    for world in inline_and_pooled_worlds() {
        let (factory, mut first, mut second) = (Factory::new(), Vec::new(), Vec::new());
        let fill = || {
            let sinks = (&mut first, (&mut second,));
            world.query::<&A>().set_batch_size(4).par_for_each_with(sinks, |(one, (two,)), a| {
                one.push(factory.bomb::<0>());
                two.push(factory.bomb::<1>());
                assert!(a.0 != 10, "visit");
            });
        };
        assert_eq!(on_pool(2, || panic_message(fill)), "visit");
        assert_eq!(factory.live(), first.len() + second.len());
        first.into_iter().for_each(|bomb| explodes(|| drop(bomb)));
        second.into_iter().for_each(|bomb| explodes(|| drop(bomb)));
    }
}

#[test]
fn a_parallel_fold_that_panics_drops_the_other_accumulators() {
    for world in inline_and_pooled_worlds() {
        for failing_row in [0, 10] {
            let factory = Factory::new();
            // Each closure gets rid of its own values first, so only the engine's are left.
            let defuse = |bomb| explodes(|| drop::<Bomb<0>>(bomb));
            let fold = |bomb, a: &A| {
                if a.0 == failing_row {
                    defuse(bomb);
                    panic!("fold");
                }
                bomb
            };
            let combine = |earlier, later| {
                defuse(later);
                earlier
            };
            let fold_all =
                || world.query::<&A>().set_batch_size(4).par_fold(|| factory.bomb(), fold, combine);
            assert_eq!(on_pool(2, || panic_message(fold_all)), "fold");
            assert_eq!(factory.live(), 0);
        }
    }
}
