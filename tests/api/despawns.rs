//! Despawns in bulk and in streaks equal single ones, whichever entities have something that needs
//! more than their row removed.

use shoal_ecs::{ComponentConfig, Uid, prelude::*};

use crate::support::*;

struct Sparse(u32);
struct ReadSparse;
struct Hooked;

/// Three archetypes of twelve. Each bit of `extras` gives some entities one more thing.
fn populated(extras: u32) -> (World, Vec<Entity>) {
    let mut world = small_world();
    let hooked = ComponentConfig::<Hooked>::new().sparse().on_remove(|entity, _, queue| {
        queue.spawn((A(100), B(100)));
        // The entities that are still to go must be in the index when this runs.
        queue.run(move |world| {
            let uids = world.uids().unwrap();
            let mut holders = world.query::<(Entity, &Uid)>();
            holders.for_each(|(holder, &uid)| {
                assert_eq!(uids.get(uid), Some(holder), "after {entity}")
            });
        });
    });
    world.configure(hooked).unwrap();
    world.configure(ComponentConfig::<Sparse>::new().sparse()).unwrap();
    world.configure(ComponentConfig::<ReadSparse>::new().sparse()).unwrap();
    let mut all = spawn_numbered(&mut world, 12);
    all.extend(world.spawn_batch((0..12).map(|i| (A(i), B(i)))));
    all.extend(world.spawn_batch((0..12).map(|i| (A(i), C(i), Uid(i.into())))));
    let survivors: Vec<_> = world.spawn_batch((0..4).map(|i| (C(i),))).collect();
    let has = |bit: u32| extras >> bit & 1 == 1;
    if has(0) {
        for (&entity, number) in all.iter().step_by(5).chain(&survivors).zip(0..) {
            world.insert_one(entity, Sparse(number)).unwrap();
        }
    }
    if has(1) {
        world.removals::<B>("test");
    }
    if has(2) {
        world.removals::<ReadSparse>("test");
        world.insert_one(all[14], ReadSparse).unwrap();
    }
    if has(3) {
        world.link::<ChildOf>(all[30], all[13]).unwrap();
        world.link::<ChildOf>(survivors[1], all[13]).unwrap();
    }
    if has(4) {
        [3, 28].into_iter().for_each(|index| world.insert_one(all[index], Hooked).unwrap());
    }
    (world, all)
}

#[test]
fn every_way_to_despawn_ends_in_the_same_world() {
    let ways: [fn(&mut World, &[Entity]); 3] = [
        |world, all| all.iter().for_each(|&entity| _ = world.despawn(entity)),
        |world, _| _ = world.despawn_where::<With<A>>(),
        |world, all| {
            let mut commands = CommandBuffer::new();
            all.iter().chain(&all[..3]).for_each(|&entity| commands.despawn(entity));
            commands.apply(world);
        },
    ];
    for extras in 0..32 {
        let [single, bulk, streaks] = ways.map(|despawn| {
            let (mut world, all) = populated(extras);
            despawn(&mut world, &all);
            assert!(all.iter().all(|&entity| !world.contains(entity)));
            let removed = Vec::from_iter(world.removals::<B>("test").read());
            assert_eq!(removed, if extras & 2 == 0 { &[] } else { &all[12..24] });
            let removed_sparse = Vec::from_iter(world.removals::<ReadSparse>("test").read());
            assert_eq!(removed_sparse, if extras & 4 == 0 { &[] } else { &all[14..15] });
            let set = Vec::from_iter(world.query::<&Sparse>().iter().map(|sparse| sparse.0));
            // Later spawns show the order of the free list.
            (set, spawn_numbered(&mut world, 50), contents(&world))
        });
        assert_eq!(single, bulk, "extras {extras:#b}");
        assert_eq!(single, streaks, "extras {extras:#b}");
    }
}
