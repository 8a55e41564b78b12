//! More entities in one archetype, and more past holders of one slot.

use shoal_ecs::{ComponentConfig, SaveFormat, prelude::*};

use crate::{
    check::{Check, per, repeated},
    heap::peak_of,
    scene::*,
};

const SIZE: usize = 4000;

fn on_bodies(name: &'static str, measure: fn(&mut World, &[Entity]) -> f64) -> Check {
    let measure = move |setting: Setting| {
        let mut scene = setting.bodies();
        measure(&mut scene.world, &scene.entities)
    };
    Check::flat(name, SIZE, measure).with_every_feature()
}

pub fn checks() -> Vec<Check> {
    [edits(), reads(), state(), slots()].into_iter().flatten().collect()
}

fn edits() -> Vec<Check> {
    vec![
        on_bodies("entities/spawn", |world, all| {
            per(all.len(), || (0..all.len()).for_each(|index| _ = world.spawn(body(index))))
        }),
        on_bodies("entities/spawn_batch", |world, all| {
            // It reuses memory, since the first touch of fresh pages would cost more than the spawn.
            world.despawn_where::<With<Mass>>();
            per(all.len(), || world.spawn_batch((0..all.len()).map(body)).len())
        }),
        on_bodies("entities/despawn", |world, all| {
            per(all.len(), || all.iter().for_each(|&entity| world.despawn(entity).unwrap()))
        }),
        on_bodies("entities/despawn_where", |world, all| {
            per(all.len(), || world.despawn_where::<With<Mass>>())
        }),
        on_bodies("entities/despawn_where_with_a_reader", |world, all| {
            // With no capacity, the time would go to the fresh memory of the feed.
            world.set_removal_capacity::<Mass>(1000);
            world.removals::<Mass>("growth");
            per(all.len(), || world.despawn_where::<With<Mass>>())
        }),
        on_bodies("entities/despawn_commands", |world, all| {
            let mut commands = CommandBuffer::new();
            all.iter().for_each(|&entity| commands.despawn(entity));
            per(all.len(), || commands.apply(world))
        }),
        on_bodies("entities/despawn_commands_twice", |world, all| {
            let mut commands = CommandBuffer::new();
            all.iter().flat_map(|&entity| [entity; 2]).for_each(|entity| commands.despawn(entity));
            per(all.len(), || commands.apply(world))
        }),
        on_bodies("entities/insert_remove", |world, all| {
            per(all.len(), || {
                all.iter().for_each(|&it| world.insert_one(it, Charge::default()).unwrap());
                all.iter().for_each(|&it| _ = world.remove_one::<Charge>(it).unwrap());
            })
        }),
        on_bodies("entities/insert_remove_sparse", |world, all| {
            world.configure(ComponentConfig::<Charge>::new().sparse()).unwrap();
            repeated(1, all.len(), || {
                all.iter().for_each(|&it| world.insert_one(it, Charge::default()).unwrap());
                all.iter().for_each(|&it| _ = world.remove_one::<Charge>(it).unwrap());
            })
        }),
        on_bodies("entities/insert_remove_where", |world, all| {
            repeated(4, all.len(), || {
                world.insert_where::<With<Mass>>((Charge::default(),));
                world.remove_where::<(Charge,), With<Mass>>()
            })
        }),
        on_bodies("entities/insert_commands", |world, all| {
            let mut commands = CommandBuffer::new();
            all.iter().for_each(|&entity| commands.insert_one(entity, Charge::default()));
            per(all.len(), || commands.apply(world))
        }),
        on_bodies("entities/clone_entity", |world, all| {
            repeated(200, 1, || world.clone_entity(all[0]).unwrap())
        }),
        on_bodies("entities/take_batches", |world, all| {
            per(400, || world.take_batches(&all[..400]).unwrap())
        }),
        on_bodies("entities/sort_by_key", |world, all| {
            per(all.len(), || world.sort_by_key::<&Mass, _>(|mass| !mass.0))
        }),
    ]
}

fn reads() -> Vec<Check> {
    vec![
        on_bodies("entities/world_get", |world, all| {
            let read = |&entity| world.get::<Mass>(entity).unwrap().0;
            repeated(2, all.len(), || all.iter().map(read).max())
        }),
        on_bodies("entities/query_get", |world, all| {
            let query = world.query::<&Mass>();
            repeated(2, all.len(), || all.iter().map(|&it| query.get(it).unwrap().0).max())
        }),
        on_bodies("entities/get_batch", |world, all| {
            let query = world.query::<&Mass>();
            repeated(2, all.len(), || query.get_batch(all).map(|mass| mass.unwrap().0).max())
        }),
        on_bodies("entities/for_each", |world, all| {
            repeated(8, all.len(), || join::<Speed>(world))
        }),
        on_bodies("entities/idle_step", |world, _| {
            let mut schedule = Schedule::new();
            schedule.add(|mut charges: Query<&mut Charge>| charges.for_each(|it| it.0 += 1));
            repeated(500, 1, || schedule.run(world).unwrap())
        }),
        Check::ratio("lookups/half_miss_by_archetype", 2.0, || {
            half_miss::<Without<Charge>>(|world, entity| {
                world.insert_one(entity, Charge::default()).unwrap()
            })
        }),
        Check::ratio("lookups/half_miss_by_row", 5.0, || {
            half_miss::<Enabled<Speed>>(|world, entity| {
                world.set_enabled::<Speed>(entity, false).unwrap()
            })
        }),
        Check::ratio("lookups/world_get_over_query_get", 2.0, || {
            let Scene { world, entities, .. } = Setting::plain(1_000_000).bodies();
            let (query, all) = (world.query::<&Mass>(), shuffled(&entities));
            let from_world = |&entity| world.get::<Mass>(entity).unwrap().0;
            [
                repeated(2, all.len(), || all.iter().map(|&it| query.get(it).unwrap().0).max()),
                repeated(2, all.len(), || all.iter().map(from_world).max()),
            ]
        }),
        Check::ratio("transient/sweep", 2.0, || {
            table_and_transient(shuffled, |world| {
                world.query_mut::<&mut Charge>().for_each(|charge| charge.0 += 1);
            })
        }),
        Check::ratio("transient/join_in_order", 6.0, || {
            table_and_transient(<[Entity]>::to_vec, join::<Charge>)
        }),
        Check::flat("transient/join_out_of_order", 40_000, |setting| {
            let mut world = charged(setting.size, true, shuffled);
            repeated(2, setting.size, || join::<Charge>(&mut world))
        }),
    ]
}

fn join<T: Copy + Send + Sync + bytemuck::Pod>(world: &mut World) {
    let mut query = world.query_mut::<(&mut Mass, &T)>();
    query.for_each(|(mass, &other)| mass.0 ^= bytemuck::cast::<T, u32>(other));
}

/// Lookups of entities of which `exclude` has taken half out of `F`. The first cost is of a query with
/// no filter and a branch on the same outcome, which the processor mispredicts just as often.
fn half_miss<F: shoal_ecs::QueryFilter>(exclude: fn(&mut World, Entity)) -> [f64; 2] {
    let Scene { mut world, entities, .. } = Setting::plain(0).scene(|world| {
        world.configure(ComponentConfig::<Speed>::new().switchable()).unwrap();
        spawn_bodies(world, 100_000)
    });
    entities.iter().step_by(2).for_each(|&entity| exclude(&mut world, entity));
    let (all, query) = (shuffled(&entities), world.query::<&Mass>());
    let filtered = world.query::<&Mass>().filtered::<F>();
    let keep = |mass: &Mass| _ = std::hint::black_box(mass.0);
    let is_odd = |mass: &&Mass| mass.0 % 2 == 1;
    [
        repeated(2, all.len(), || {
            all.iter().filter_map(|&it| query.get(it).ok().filter(is_odd)).for_each(keep);
        }),
        repeated(2, all.len(), || {
            all.iter().filter_map(|&it| filtered.get(it).ok()).for_each(keep)
        }),
    ]
}

/// Bodies that were each given a `Charge`, in some order.
fn charged(count: usize, is_transient: bool, order: fn(&[Entity]) -> Vec<Entity>) -> World {
    let mut world = World::new();
    if is_transient {
        world.register_transient::<Charge>();
    }
    for entity in order(&spawn_bodies(&mut world, count)) {
        world.insert_one(entity, Charge::default()).unwrap();
    }
    world
}

fn table_and_transient(order: fn(&[Entity]) -> Vec<Entity>, sweep: fn(&mut World)) -> [f64; 2] {
    [false, true].map(|is_transient| {
        let mut world = charged(100_000, is_transient, order);
        repeated(8, world.len(), || sweep(&mut world))
    })
}

fn state() -> Vec<Check> {
    vec![
        on_bodies("entities/snapshot_restore", |world, all| {
            let mut held = world.snapshot().unwrap();
            repeated(4, all.len(), || {
                join::<Speed>(world);
                held = world.snapshot().unwrap();
                join::<Speed>(world);
                world.restore(&held).unwrap();
            })
        }),
        on_bodies("entities/state_hash", |world, all| {
            repeated(2, all.len(), || world.state_hash().unwrap())
        }),
        on_bodies("entities/fork", |world, all| repeated(1, all.len(), || world.fork().unwrap())),
        on_bodies("entities/save_load", |world, all| {
            let mut save = Vec::new();
            per(all.len(), || {
                world.save(SaveFormat::Binary, &mut save).unwrap();
                world.load(&save).unwrap();
            })
        }),
        Check::ratio("state/diff_over_two_hashes", 10.0, || {
            let Scene { mut world, entities, .. } = Setting::plain(100_000).bodies();
            let other = world.fork().unwrap();
            entities
                .iter()
                .step_by(25_000)
                .for_each(|&it| world.get_mut::<Mass>(it).unwrap().0 += 1);
            [
                per(world.len(), || [&world, &other].map(|it| it.state_hash().unwrap())),
                per(world.len(), || world.diff(&other, 10).unwrap()),
            ]
        }),
        Check::ratio("state/ron_save_over_world", 2.0, || {
            let mut world = World::new();
            world.register::<Mass>("Mass").serde();
            world.register::<Speed>("Speed").serde();
            world.spawn_batch((0..100_000).map(body));
            let peak = peak_of(|| world.save(SaveFormat::Ron, std::io::sink()).unwrap());
            [world.stats().bytes as f64, peak]
        })
        .in_bytes(),
    ]
}

/// Past its 255th holder a slot takes a longer path, so both sizes are beyond that.
fn slots() -> Vec<Check> {
    fn worn(setting: Setting) -> Scene {
        setting.scene(|world| {
            (0..setting.size).for_each(|_| respawn(world));
            spawn_bodies(world, 1)
        })
    }
    fn respawn(world: &mut World) {
        let entity = world.spawn(body(0));
        world.despawn(entity).unwrap();
    }
    vec![
        Check::flat("holders/spawn_despawn", 300, |setting| {
            let mut scene = worn(setting);
            scene.world.despawn(scene.entities[0]).unwrap();
            repeated(1000, 1, || respawn(&mut scene.world))
        })
        .with_every_feature(),
        Check::flat("holders/get", 300, |setting| {
            let Scene { world, entities, .. } = &worn(setting);
            let query = world.query::<&Mass>();
            repeated(2000, 1, || (query.get(entities[0]).is_ok(), world.has::<Mass>(entities[0])))
        })
        .with_every_feature(),
    ]
}
