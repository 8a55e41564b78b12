//! Parallel loops give the same result at any thread count.

use std::time::Duration;

use shoal_ecs::{ComponentConfig, WorldOptions, prelude::*};

use crate::support::*;

/// Runs `work` on every mix of pool and options that must not change a result, and returns it.
fn same_everywhere<R: PartialEq + std::fmt::Debug + Send>(work: fn(&mut World) -> R) -> R {
    let forced = WorldOptions::new().inline_below(Duration::ZERO);
    let run = |threads, options| on_pool(threads, || work(&mut World::with_options(options)));
    let serial = run(1, WorldOptions::new());
    let others = [
        (2, forced),
        (7, forced.chunk_rows(8)),
        (3, forced.portable(true).huge_pages(false)),
        (2, WorldOptions::new().chunk_rows(128)),
        (2, WorldOptions::new().inline_below(Duration::MAX)),
    ];
    for (threads, options) in others {
        assert_eq!(run(threads, options), serial, "on {threads} threads with {options:?}");
    }
    serial
}

fn spawn_two_archetypes(world: &mut World) {
    spawn_numbered(world, 333);
    world.spawn_batch((333..700).map(|i| (A(i), Tag)));
}

#[test]
fn sinks_fill_in_row_order() {
    let (listed, spawned) = same_everywhere(|world| {
        spawn_two_archetypes(world);
        let (mut listed, mut commands) = (vec![1000], CommandBuffer::new());
        world.query::<&A>().par_for_each_with(
            (&mut listed, &mut commands),
            |(listed, commands), a| {
                listed.extend((a.0 % 3 == 0).then_some(a.0));
                commands.spawn((B(a.0),));
            },
        );
        commands.apply(world);
        let spawned = world.query::<(Entity, &B)>().into_iter().map(|(e, b)| (e.index(), b.0));
        (listed, Vec::from_iter(spawned))
    });
    assert!(listed.into_iter().eq([1000].into_iter().chain((0..700).step_by(3))));
    assert!(spawned.into_iter().eq((0..700).map(|i| (700 + i, i))));
}

#[test]
fn a_float_fold_repeats_bit_for_bit() {
    let sum = same_everywhere(|world| {
        spawn_two_archetypes(world);
        let add = |sum, a: &A| sum + 1.0 / (a.0 + 1) as f32;
        world.query::<&A>().par_fold(|| 0.0, add, |x, y| x + y).to_bits()
    });
    assert!((f32::from_bits(sum) - 7.129).abs() < 1e-3, "the 700th harmonic number");
}

#[test]
fn a_fold_is_grouped_by_its_batch_size_and_combined_from_the_left() {
    let grouping = same_everywhere(|world| {
        world.configure(ComponentConfig::<A>::new().switchable()).unwrap();
        let off = spawn_numbered(world, 5)[1];
        world.spawn_batch((5..8).map(|i| (A(i), Tag)));
        world.set_enabled::<A>(off, false).unwrap();
        world.query::<&A>().filtered::<Enabled<A>>().set_batch_size(3).par_fold(
            String::new,
            |text, a| format!("{text}{}", a.0),
            |left, right| format!("({left} {right})"),
        )
    });
    assert_eq!(grouping, "((02 345) 67)");
    assert_eq!(World::new().query::<&A>().par_fold(|| 9, |_, _| 0, |_, _| 0), 9);
}

#[test]
fn a_whole_simulation_repeats_ids_and_row_order() {
    fn age(mut living: Query<Mut<A>>) {
        living.par_for_each(|mut a| {
            if a.0 % 5 != 0 {
                a.0 = a.0 * 7 % 1009;
            }
        });
    }
    fn breed(mut changed: Query<(Entity, &A), Changed<A>>, mut commands: Commands) {
        changed.par_for_each_with(&mut commands, |commands, (entity, a)| match a.0 % 11 {
            0 => commands.despawn(entity),
            1 => commands.insert_one(entity, B(a.0)),
            2 => {
                let child = commands.spawn((A(a.0 + 1),));
                commands.insert_one(child, C(entity.index()));
            }
            _ => {}
        });
    }
    fn wear(mut marked: Query<(Entity, &mut B)>, mut ids: EntityIds, mut commands: Commands) {
        marked.par_for_each_with(&mut commands, |commands, (entity, b)| {
            b.0 /= 8;
            if b.0 == 0 {
                commands.remove_one::<B>(entity);
            }
        });
        commands.insert_one(ids.reserve(), A(marked.count() as u32));
    }
    fn simulate(world: &mut World, run: fn(&mut Schedule, &mut World) -> Outcome) {
        spawn_two_archetypes(world);
        let mut schedule = Schedule::new();
        schedule.add(age).add(breed).add(wear).add(wear);
        (0..6).for_each(|_| run(&mut schedule, world).unwrap());
    }

    let parallel = same_everywhere(|world| {
        simulate(world, Schedule::run);
        contents(world)
    });
    let mut serial = World::new();
    simulate(&mut serial, Schedule::run_serial);
    assert!(parallel == contents(&serial) && serial.stats().archetypes.len() > 5);
}
