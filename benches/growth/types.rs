//! More component types.

use std::alloc::Layout;

use shoal_ecs::{ComponentConfig, SaveFormat, prelude::*};

use crate::{
    check::{Check, per, repeated},
    scene::*,
};

const BODIES: usize = 20_000;

/// Gives `holder` a value of each of `count` new types.
fn add_types(world: &mut World, holder: Entity, count: usize, sparse: bool) {
    let configure = |index| {
        let config = ComponentConfig::run_time(format!("type {index}"), Layout::new::<u32>());
        let id = world.configure(if sparse { config.sparse() } else { config }).unwrap();
        (id, &[0_u8; 4][..])
    };
    let values: Vec<_> = (0..count).map(configure).collect();
    world.insert_bytes(holder, &values).unwrap();
}

/// The last entity has all the types, and the others none.
fn among_types(
    name: &'static str,
    sparse: bool,
    measure: fn(&mut World, &[Entity]) -> f64,
) -> Check {
    Check::flat(name, 10, move |setting| {
        let mut scene = setting.scene(|world| {
            let bodies = spawn_bodies(world, BODIES);
            let holder = world.spawn(());
            add_types(world, holder, setting.size, sparse);
            bodies
        });
        measure(&mut scene.world, &scene.entities)
    })
}

/// The cost for each type of something that has to deal with all of them.
fn per_type(name: &'static str, measure: fn(&mut World)) -> Check {
    Check::flat(name, 200, move |setting| {
        let mut world = World::new();
        let holder = world.spawn(());
        add_types(&mut world, holder, setting.size, true);
        per(setting.size, || measure(&mut world))
    })
}

pub fn checks() -> Vec<Check> {
    vec![
        among_types("types/despawn_among_sparse", true, |world, all| {
            per(all.len(), || all.iter().for_each(|&entity| world.despawn(entity).unwrap()))
        }),
        among_types("types/despawn_where_among_sparse", true, |world, all| {
            per(all.len(), || world.despawn_where::<With<Mass>>())
        }),
        among_types("types/components_among_sparse", true, |world, all| {
            repeated(1000, 1, || world.components(all[0]).unwrap())
        }),
        among_types("types/get", false, |world, all| {
            repeated(1, all.len(), || all.iter().filter(|&&it| world.has::<Mass>(it)).count())
        }),
        among_types("types/insert", false, |world, all| {
            per(all.len(), || {
                all.iter().for_each(|&it| world.insert_one(it, Charge::default()).unwrap())
            })
        }),
        // An entity is looked for in each set that has had a holder among its 256 neighbouring slots.
        Check::flat("types/despawn_for_each_sparse_type_nearby", 10, |setting| {
            let Scene { mut world, entities, .. } = Setting::plain(1).bodies();
            add_types(&mut world, entities[0], setting.size, true);
            for _ in 0..20 {
                world.spawn_batch((0..255).map(body));
                world.clone_entity(entities[0]).unwrap();
            }
            let all = Vec::from_iter(world.query::<Entity>().iter());
            per(all.len() * setting.size, || all.iter().for_each(|&it| world.despawn(it).unwrap()))
        }),
        Check::ratio("types/100_sparse_on_the_last_entity", 1.2, || {
            let Scene { mut world, entities, .. } = Setting::plain(1_000_000).bodies();
            let before = world.stats().bytes;
            add_types(&mut world, entities[entities.len() - 1], 100, true);
            [before as f64, world.stats().bytes as f64]
        })
        .in_bytes(),
        Check::flat("types/configure_sparse", 500, |setting| {
            let mut world = World::new();
            let sparse = |index| {
                ComponentConfig::run_time(format!("{index}"), Layout::new::<u32>()).sparse()
            };
            per(setting.size, || {
                (0..setting.size).for_each(|it| _ = world.configure(sparse(it)).unwrap())
            })
        }),
        per_type("types/snapshot_restore", |world| {
            let snapshot = world.snapshot().unwrap();
            world.restore(&snapshot).unwrap();
        }),
        per_type("types/state_hash", |world| _ = world.state_hash().unwrap()),
        per_type("types/save_load", |world| {
            let mut save = Vec::new();
            world.save(SaveFormat::Binary, &mut save).unwrap();
            world.load(&save).unwrap();
        }),
    ]
}
