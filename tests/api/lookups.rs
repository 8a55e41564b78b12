//! Lookups by handle give one answer, whichever path they take.

use shoal_ecs::{Error, prelude::*};

use crate::support::*;

#[test]
fn a_batch_of_any_length_equals_a_loop_of_lookups() -> Outcome {
    let mut world = small_world();
    let mut handles = spawn_numbered(&mut world, 200);
    handles.iter().step_by(3).try_for_each(|&entity| world.insert_one(entity, Tag))?;
    handles.iter().step_by(7).try_for_each(|&entity| world.despawn(entity))?;
    handles.extend([Entity::DEAD, handles[1], handles[1]]);
    handles.reverse();
    let query = world.query::<(Entity, &A, Option<&B>)>().filtered::<Without<Tag>>();
    let text = |error: Error| error.to_string();
    for len in 0..=handles.len() {
        let batch = query.get_batch(&handles[..len]);
        assert_eq!(batch.len(), len);
        let looped = handles[..len].iter().map(|&entity| query.get(entity).map_err(text));
        assert!(batch.map(|found| found.map_err(text)).eq(looped), "{len} handles");
    }
    assert_eq!(query.get_batch(&handles).flatten().count(), 116);
    Ok(())
}

/// With so many types, some share a line of the world's cache.
#[test]
fn the_world_finds_each_of_many_types() {
    struct Nth<const TENS: u32, const ONES: u32>(u32);
    fn add_and_find<const TENS: u32, const ONES: u32>(
        world: &mut World,
        [holder, other]: [Entity; 2],
    ) {
        assert!(world.get::<Nth<TENS, ONES>>(holder).is_err());
        world.insert_one(holder, Nth::<TENS, ONES>(TENS * 10 + ONES)).unwrap();
        assert_eq!(world.get::<Nth<TENS, ONES>>(holder).unwrap().0, TENS * 10 + ONES);
        let missing = world.get::<Nth<TENS, ONES>>(other);
        assert!(matches!(missing, Err(Error::MissingComponent { .. })));
    }
    let mut world = World::new();
    let pair = [1, 2].map(|number| world.spawn((A(number),)));
    macro_rules! each {
        ($($tens:literal)*) => { $(each!($tens: 0 1 2 3 4 5 6 7 8 9);)* };
        ($tens:literal: $($ones:literal)*) => { $(add_and_find::<$tens, $ones>(&mut world, pair);)* };
    }
    each!(0 1 2 3 4);
    assert_eq!(pair.map(|entity| copy_of::<A>(&world, entity)), [Some(A(1)), Some(A(2))]);
}

#[test]
fn threads_that_share_a_world_find_values_that_have_moved() -> Outcome {
    let mut world = small_world();
    let mut all = Vec::new();
    for round in 0..6 {
        // The first rows move as their table grows, and pages change hands as tables shrink.
        let count = all.len() as u32;
        all.extend(world.spawn_batch((count..count + 1 + round * 9).map(|i| (A(i),))));
        match round % 3 {
            0 => all.iter().step_by(2).try_for_each(|&entity| world.insert_one(entity, B(0)))?,
            1 => _ = world.insert_where::<()>((C(0),)),
            _ => _ = world.remove_where::<(B, C), ()>(),
        }
        let finds_all = || all.iter().zip(0..).all(|(&it, i)| copy_of(&world, it) == Some(A(i)));
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| assert!(finds_all()))));
    }
    Ok(())
}
