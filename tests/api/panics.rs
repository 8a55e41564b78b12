//! User code that panics leaves a whole world, and every value is dropped exactly once.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, panic_any},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

/// Runs `operation` on nine entities of which the third holds a bomb, as table and sparse values.
fn defuse(
    operation: impl Fn(&mut World, &[Entity], &Log<u32>),
    dropped: &[u32],
    survivors: usize,
    held: usize,
) {
    for config in [ComponentConfig::<Dropper>::new(), ComponentConfig::new().sparse()] {
        let (mut world, drops) = (small_world(), Log::new());
        world.configure(config).unwrap();
        let bundle = |i| (A(i), if i == 2 { drops.bomb(i) } else { drops.dropper(i) });
        let entities: Vec<_> = world.spawn_batch((0..9).map(bundle)).collect();
        assert_eq!(panic_message(|| operation(&mut world, &entities, &drops)), "bomb 2");
        assert_eq!((&drops.take_sorted()[..], world.len()), (dropped, survivors));
        world.validate().unwrap();
        world.query::<(&A, &Dropper)>().for_each(|(a, own)| assert_eq!(a.0, *own.number % 100));

        world.spawn((drops.dropper(50),));
        drop(world);
        let rest = drops.take();
        assert!(rest.len() == held + 1 && rest.iter().all(|number| !dropped.contains(number)));
    }
}

const ALL: [u32; 9] = [0, 1, 2, 3, 4, 5, 6, 7, 8];

#[test]
fn a_panicking_drop_during_overwrite_leaves_the_new_value() {
    defuse(|world, e, drops| world.insert_one(e[2], drops.dropper(102)).unwrap(), &[2], 9, 9);
    defuse(|world, e, drops| world.insert(e[2], (drops.dropper(102), Tag)).unwrap(), &[2], 9, 9);
}

#[test]
fn a_panicking_drop_during_despawn_or_clear_still_ends_the_entities() {
    defuse(|world, e, _| world.despawn(e[2]).unwrap(), &[2], 8, 8);
    defuse(|world, _, _| world.clear(), &ALL, 0, 0);
}

#[test]
fn a_panicking_drop_during_removal_still_removes() {
    defuse(|world, _, _| _ = world.remove_where::<(Dropper,), ()>(), &ALL, 9, 0);
}

#[test]
fn a_panicking_drop_in_a_run_of_commands_stops_no_other_command() {
    let apply = |record: fn(&mut CommandBuffer, Entity)| {
        move |world: &mut World, entities: &[Entity], _: &Log<u32>| {
            let mut commands = CommandBuffer::new();
            entities[..5].iter().for_each(|&entity| record(&mut commands, entity));
            commands.apply(world);
        }
    };
    defuse(apply(|commands, e| commands.despawn(e)), &ALL[..5], 4, 4);
    defuse(apply(|commands, e| commands.remove_one::<Dropper>(e)), &ALL[..5], 9, 4);
}

#[test]
fn dropping_a_world_drops_everything_though_several_destructors_panic() {
    let (mut world, drops) = (small_world(), Log::new());
    world.spawn_batch((0..6).map(|i| (drops.bomb(i),)));
    world.insert_resource(drops.bomb(6));
    world.insert_resource([drops.bomb(7)]);
    assert_eq!(panic_message(|| drop(world)), "bomb 0");
    assert_eq!(drops.take_sorted(), ALL[..8]);
}

#[test]
fn a_batch_iterator_that_panics_leaves_only_whole_rows() {
    for fails_at in [0, 1, 4, 6] {
        let (mut world, drops) = (small_world(), Log::new());
        let bundle = |i| (drops.dropper(i), if i == fails_at { panic!("no more") } else { A(i) });
        assert_eq!(panic_message(|| world.spawn_batch((0..9).map(bundle)).len()), "no more");
        assert_eq!(numbers::<With<Dropper>>(&world), Vec::from_iter(0..fails_at));
        assert_eq!(drops.take(), [fails_at]);
        world.validate().unwrap();
        drop(world);
        assert_eq!(drops.take_sorted(), Vec::from_iter(0..fails_at));
    }
}

#[test]
fn a_clone_that_panics_gives_each_entity_all_of_the_bundle_or_none() {
    struct Rationed(Arc<AtomicU32>);

    impl Clone for Rationed {
        fn clone(&self) -> Self {
            assert!(self.0.fetch_sub(1, Relaxed) > 0, "out of clones");
            Self(self.0.clone())
        }
    }

    for ration in [0, 3, 6, 8] {
        let mut world = small_world();
        spawn_numbered(&mut world, 6);
        world.spawn_batch((6..12).map(|i| (A(i), Tag)));
        let left = Arc::new(AtomicU32::new(ration));
        let bundle = (left.clone(), Rationed(left.clone()));
        assert_eq!(panic_message(|| world.insert_where::<()>(bundle)), "out of clones");
        let served = numbers::<With<Rationed>>(&world);
        assert_eq!(numbers::<With<Arc<AtomicU32>>>(&world), served);
        assert_eq!((Arc::strong_count(&left), world.len()), (1 + 2 * served.len(), 12));
        world.validate().unwrap();
    }
}

struct Hinting(std::ops::Range<u32>, usize);

impl Iterator for Hinting {
    type Item = (A,);

    fn next(&mut self) -> Option<(A,)> {
        self.0.next().map(|i| (A(i),))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.1, Some(self.1))
    }
}

#[test]
fn a_wrong_size_hint_only_reserves() {
    for (count, hint) in [(0, 100), (50, 0), (50, 3), (3, 5000), (3, usize::MAX)] {
        let mut world = World::new();
        assert_eq!(world.spawn_batch(Hinting(0..count, hint)).len(), count as usize);
        assert_eq!(numbers::<()>(&world), Vec::from_iter(0..count));
        assert!(world.stats().bytes < 1 << 20, "what was not needed goes back");
        world.validate().unwrap();
    }
}

fn record_every_kind(commands: &mut CommandBuffer, target: Entity, drops: &Log<u32>) {
    commands.spawn((drops.dropper(1),));
    commands.insert_one(target, drops.dropper(2));
    let captured = drops.dropper(3);
    commands.run(move |world| _ = world.spawn((captured,)));
}

#[test]
fn an_unapplied_buffer_drops_each_payload_once() {
    let (mut world, drops) = (small_world(), Log::new());
    let target = world.spawn((A(0),));
    let mut commands = CommandBuffer::new();
    record_every_kind(&mut commands, target, &drops);
    commands.clear();
    assert_eq!((drops.take(), commands.apply(&mut world).applied), (vec![1, 2, 3], 0));

    commands.spawn((drops.bomb(0),));
    world.query::<Entity>().par_for_each_with(&mut commands, |commands, entity| {
        record_every_kind(commands, entity, &drops);
    });
    assert_eq!(panic_message(|| drop(commands)), "bomb 0");
    assert_eq!(drops.take(), [0, 1, 2, 3]);
}

#[test]
fn commands_after_one_that_panics_are_dropped_and_never_fire() {
    let (mut world, drops) = (small_world(), Log::new());
    let mut commands = CommandBuffer::new();
    commands.spawn((drops.dropper(0),));
    commands.run(|_| panic!("stop"));
    record_every_kind(&mut commands, world.spawn(()), &drops);
    assert_eq!(panic_message(|| commands.apply(&mut world)), "stop");
    assert_eq!(drops.take(), [1, 2, 3]);
    assert_eq!((commands.apply(&mut world).applied, world.len()), (0, 2));
    drop((commands, world));
    assert_eq!(drops.take(), [0]);
}

#[test]
fn a_panic_on_a_worker_resumes_on_the_caller_with_the_systems_name() {
    fn fragile(mut query: Query<&mut A>) {
        query.par_for_each(|a| assert!(a.0 != 70, "unlucky"));
    }

    for threads in [1, 2, 3] {
        let (mut world, drops) = (small_world(), Log::new());
        let unlucky = spawn_numbered(&mut world, 100)[70];
        let payloads = drops.clone();
        let founder = move |mut ids: EntityIds, mut commands: Commands| {
            commands.insert_one(ids.reserve(), payloads.dropper(1));
        };
        let mut schedule = Schedule::new();
        schedule.add(founder.named("founder")).add(fragile.after("founder"));
        schedule.add(|mut query: Query<&mut B>| query.for_each(|b| b.0 += 1));
        on_pool(threads, || {
            assert_mentions(panic_message(|| schedule.run(&mut world)), &["`fragile`", "unlucky"]);
            assert_eq!((world.len(), drops.take()), (100, vec![1]));
            world.validate().unwrap();
            world.despawn(unlucky).unwrap();
            schedule.run(&mut world).unwrap();
        });
        assert_eq!(world.query::<&Dropper>().count(), 1);
    }
}

#[test]
fn a_payload_that_is_not_text_reaches_the_caller_as_it_is() {
    fn thrower() {
        panic_any(A(7));
    }

    let run = || Schedule::new().add(thrower).run(&mut World::new());
    assert_eq!(catch_unwind(AssertUnwindSafe(run)).unwrap_err().downcast_ref(), Some(&A(7)));
}

#[test]
fn a_panic_in_a_parallel_loop_loses_no_payload_of_its_sink() {
    let (mut world, drops, made) = (small_world(), Log::new(), Log::new());
    spawn_numbered(&mut world, 100);
    let mut commands = CommandBuffer::new();
    let sweep = || {
        world.query::<&A>().par_for_each_with(&mut commands, |commands, a| {
            made.push(a.0);
            commands.spawn((drops.dropper(a.0),));
            assert!(a.0 != 50, "half way");
        });
    };
    assert_eq!(on_pool(2, || panic_message(sweep)), "half way");
    drop(commands);
    assert_eq!(drops.take_sorted(), made.take_sorted());
}

#[test]
fn forgetting_a_schedule_drops_every_local_even_if_several_panic() {
    #[derive(Default)]
    struct Fuse(Option<std::sync::Arc<()>>);
    impl Drop for Fuse {
        fn drop(&mut self) {
            panic!("a fuse blew");
        }
    }
    let (mut world, mut schedule, shared) =
        (World::new(), Schedule::new(), std::sync::Arc::new(()));
    for name in ["a", "b", "c"] {
        let mut share = Some(shared.clone());
        schedule.add((move |mut fuse: Local<Fuse>| fuse.0 = share.take()).named(name));
    }
    schedule.run(&mut world).unwrap();
    assert_eq!(panic_message(|| world.forget_schedule("main")), "a fuse blew");
    assert_eq!(std::sync::Arc::strong_count(&shared), 1);
}
