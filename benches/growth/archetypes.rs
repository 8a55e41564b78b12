//! More archetypes, each with one entity.

use std::alloc::Layout;

use shoal_ecs::{ComponentConfig, ComponentId, SaveFormat, prelude::*};

use crate::{
    check::{Check, per, repeated},
    scene::*,
};

const SIZE: usize = 200;
/// They are costly to set up, so these checks take only the features that keep something for each
/// archetype or cause it to be looked at.
const FEATURES: &[Feature] = &[Feature::Sparse, Feature::Removed, Feature::Uid, Feature::Snapshot];

/// Every archetype has a `Mass`, and a tag for each bit of its number.
fn fragmented(setting: Setting) -> Scene {
    setting.scene(|world| {
        let mass = world.configure(ComponentConfig::<Mass>::new()).unwrap();
        let tag = |bit| ComponentConfig::run_time(format!("tag {bit}"), Layout::new::<()>());
        let tags: Vec<_> = (0..16).map(|bit| world.configure(tag(bit)).unwrap()).collect();
        let spawn = |number: usize| {
            let bits = (0..tags.len()).filter(|bit| number >> bit & 1 == 1);
            let mut values: Vec<(ComponentId, &[u8])> =
                bits.map(|bit| (tags[bit], &[][..])).collect();
            values.push((mass, &[0; 4]));
            world.spawn_bytes(&values).unwrap()
        };
        (0..setting.size).map(spawn).collect()
    })
}

fn on_fragments(name: &'static str, measure: fn(&mut World, &[Entity]) -> f64) -> Check {
    let measure = move |setting| {
        let mut scene = fragmented(setting);
        measure(&mut scene.world, &scene.entities)
    };
    Check::flat(name, SIZE, measure).with(FEATURES)
}

fn idle_systems() -> Schedule {
    let mut schedule = Schedule::new();
    for index in 0..100 {
        let idle = |mut charges: Query<&Charge>| charges.for_each(|_| unreachable!());
        schedule.add(idle.named(format!("idle {index}")));
    }
    schedule
}

/// The time of the steps alone, each of which comes after `between`.
fn steps_after(world: &mut World, mut between: impl FnMut(&mut World)) -> f64 {
    let mut schedule = idle_systems();
    schedule.run(world).unwrap();
    let step = |_| {
        between(world);
        per(1, || schedule.run(world).unwrap())
    };
    (0..3).map(step).fold(f64::INFINITY, f64::min)
}

pub fn checks() -> Vec<Check> {
    vec![
        Check::flat("archetypes/create", SIZE, |setting| per(setting.size, || fragmented(setting))),
        Check::flat("archetypes/idle_step_after_restore", 500, |setting| {
            let Scene { world, .. } = &mut fragmented(setting);
            let snapshot = world.snapshot().unwrap();
            steps_after(world, |world| {
                world.spawn((Speed::default(),));
                world.restore(&snapshot).unwrap();
            })
        }),
        Check::flat("archetypes/fill_or_empty_then_get", 1000, |setting| {
            let Scene { world, entities, .. } = &mut fragmented(setting);
            repeated(50, 2, || {
                let newcomer = world.spawn(body(0));
                assert!(world.query::<&Mass>().get(entities[0]).is_ok());
                world.despawn(newcomer).unwrap();
                world.query::<&Mass>().get(entities[0]).is_ok()
            })
        }),
        // Emptying or filling the first archetype shifts the plan's entries of all the others.
        Check::flat("archetypes/shift_for_each_later_archetype", 1000, |setting| {
            let Scene { world, entities, .. } = &mut fragmented(setting);
            repeated(50, 2 * setting.size, || {
                world.despawn(entities[0]).unwrap();
                assert!(world.query::<&Mass>().get(entities[1]).is_ok());
                entities[0] = world.spawn((Mass::default(),));
                world.query::<&Mass>().get(entities[1]).is_ok()
            })
        }),
        on_fragments("archetypes/create_then_get", |world, all| {
            assert!(world.query::<&Mass>().contains(all[0]));
            per(all.len(), || {
                for &entity in all.iter().rev() {
                    world.insert_one(entity, Speed::default()).unwrap();
                    assert!(world.query::<&Speed>().get(entity).is_ok());
                }
            })
        }),
        on_fragments("archetypes/idle_step_after_a_spawn", |world, _| {
            steps_after(world, |world| _ = world.spawn_batch((0..100).map(body)))
        }),
        on_fragments("archetypes/for_each", |world, all| {
            repeated(4, all.len(), || world.query_mut::<&mut Mass>().for_each(|mass| mass.0 += 1))
        }),
        on_fragments("archetypes/despawn_where", |world, all| {
            per(all.len(), || world.despawn_where::<With<Mass>>())
        }),
        on_fragments("archetypes/spawn_then_despawn_where", |world, _| {
            repeated(50, 1, || {
                world.spawn(body(0));
                world.despawn_where::<With<Speed>>()
            })
        }),
        on_fragments("archetypes/snapshot_restore", |world, all| {
            per(all.len(), || {
                let snapshot = world.snapshot().unwrap();
                world.restore(&snapshot).unwrap();
            })
        })
        .with(&[]),
        on_fragments("archetypes/state_hash", |world, all| {
            per(all.len(), || world.state_hash().unwrap())
        })
        .with(&[]),
        on_fragments("archetypes/save_load", |world, all| {
            let mut save = Vec::new();
            per(all.len(), || {
                world.save(SaveFormat::Binary, &mut save).unwrap();
                world.load(&save).unwrap();
            })
        })
        .with(&[]),
    ]
}
