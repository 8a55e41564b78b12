//! A query that is kept sees the same world as a new one, however much has changed in between.

use std::alloc::Layout;

use shoal_ecs::{ComponentConfig, ComponentId, prelude::*};

use crate::support::*;

#[derive(Clone, Default)]
struct Seen(Vec<(Entity, u32)>);

fn note(mut all: Query<(Entity, &A)>, mut seen: ResMut<Seen>) {
    seen.0.clear();
    all.for_each(|(entity, a)| seen.0.push((entity, a.0)));
    assert!(seen.0.iter().all(|&(entity, number)| all.get(entity).unwrap().1.0 == number));
}

fn tagged_world() -> (World, Vec<ComponentId>) {
    let mut world = small_world();
    world.register::<A>("A").copy();
    world.register::<Seen>("Seen").clone();
    world.insert_resource(Seen::default());
    let tag = |bit| ComponentConfig::run_time(format!("{bit}"), Layout::new::<()>());
    let tags = (0..9).map(|bit| world.configure(tag(bit)).unwrap()).collect();
    (world, tags)
}

fn spawn_tagged(world: &mut World, tags: &[ComponentId], number: u32) -> Entity {
    let bits = (0..tags.len()).filter(|bit| number >> bit & 1 == 1);
    let entity = world.spawn_bytes(&Vec::from_iter(bits.map(|bit| (tags[bit], &[][..])))).unwrap();
    world.insert_one(entity, A(number)).unwrap();
    entity
}

fn assert_current(world: &mut World, schedule: &mut Schedule) {
    schedule.run(world).unwrap();
    let rows = |world: &World| {
        Vec::from_iter(world.query::<(Entity, &A)>().iter().map(|(entity, a)| (entity, a.0)))
    };
    let afresh = rows(&world.fork().unwrap());
    assert_eq!(world.resource::<Seen>().unwrap().0, afresh);
    assert_eq!(rows(world), afresh);
}

#[test]
fn a_query_follows_few_or_many_changes_and_the_restores_that_undo_them() -> Outcome {
    let ((mut world, tags), mut schedule) = (tagged_world(), Schedule::new());
    schedule.add(note);
    let mut number = 0_u32;
    for changes in [1, 2, 5, 30, 70, 300, 3, 1] {
        let before = world.snapshot()?;
        for is_kept in [false, true] {
            let mut spawn = |world: &mut World| {
                number = (number * 5 + 77) % 512;
                // Some tables outgrow their one chunk, and so move.
                Vec::from_iter((0..=number % 7).map(|_| spawn_tagged(world, &tags, number)))
            };
            let spawned = Vec::from_iter((0..changes).map(|_| spawn(&mut world)));
            assert_current(&mut world, &mut schedule);
            spawned.iter().step_by(2).flatten().try_for_each(|&entity| world.despawn(entity))?;
            assert_current(&mut world, &mut schedule);
            if !is_kept {
                world.restore(&before)?;
                assert_current(&mut world, &mut schedule);
            }
        }
        let full = world.snapshot()?;
        world.clear();
        assert_current(&mut world, &mut schedule);
        world.restore(&full)?;
        assert_current(&mut world, &mut schedule);
    }
    Ok(())
}

#[test]
fn an_archetype_that_takes_the_id_of_a_discarded_one_is_matched_anew() -> Outcome {
    let ((mut world, _), mut schedule) = (tagged_world(), Schedule::new());
    world.register::<B>("B").copy();
    schedule.add(note);
    let empty = world.snapshot()?;
    world.spawn((A(1),));
    assert_current(&mut world, &mut schedule);
    world.restore(&empty)?;
    let usurper = world.spawn((B(2),));
    assert_current(&mut world, &mut schedule);
    assert!(world.query::<(Entity, &A)>().get(usurper).is_err());
    Ok(())
}

#[test]
fn a_kept_change_filter_is_refused_once_a_restore_has_taken_the_ticks_away() -> Outcome {
    let (mut world, _) = tagged_world();
    world.spawn((A(1),));
    let untracked = world.snapshot()?;
    world.track_changes::<A>();
    assert_eq!(numbers::<Changed<A>>(&world), [1]);
    world.restore(&untracked)?;
    assert_mentions(panic_message(|| numbers::<Changed<A>>(&world)), &["no change ticks"]);
    Ok(())
}
