//! Every two matches of a query, once.

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

#[test]
fn pairs_follow_the_querys_order_across_chunks_archetypes_and_filters() -> Outcome {
    for (count, is_sparse) in (0..14).flat_map(|count| [(count, false), (count, true)]) {
        let mut world = small_world();
        let config = ComponentConfig::<A>::new().switchable();
        world.configure(if is_sparse { config.sparse() } else { config })?;
        for (entity, number) in spawn_numbered(&mut world, count).into_iter().zip(0..) {
            world.set_enabled::<A>(entity, number % 5 != 2)?;
            if number % 3 == 1 {
                world.insert_one(entity, Tag)?;
            }
        }
        let order = numbers::<Enabled<A>>(&world);
        let mut expected = Vec::new();
        for (index, &a) in order.iter().enumerate() {
            expected.extend(order[index + 1..].iter().map(|&b| (a, b)));
        }

        let mut query = world.query_mut::<&mut A>().filtered::<Enabled<A>>();
        for by_next in 0..=expected.len() {
            let mut pairs = query.pairs().map(|(a, b)| (a.0, b.0));
            let mut found = Vec::from_iter(pairs.by_ref().take(by_next));
            let left = expected.len() - by_next;
            assert_eq!(pairs.size_hint(), (left, Some(left)));
            pairs.for_each(|pair| found.push(pair));
            assert_eq!(found, expected);
        }
        assert!(query.pairs().map(|(a, b)| (a.0, b.0)).eq(expected.iter().copied()));
        let mut visited = Vec::new();
        query.for_each_pair(|a, b| visited.push((a.0, b.0)));
        assert_eq!(visited, expected);
    }
    Ok(())
}

#[test]
fn what_the_loop_writes_does_not_change_who_takes_part() -> Outcome {
    let mut world = small_world();
    world.configure(ComponentConfig::<A>::new().switchable())?;
    spawn_numbered(&mut world, 200);
    let mut query = world.query_mut::<Switch<A>>().filtered::<Enabled<A>>();
    let mut pairs = 0;
    query.for_each_pair(|_, mut second| {
        second.set_enabled(false);
        pairs += 1;
    });
    assert_eq!((pairs, query.count()), (200 * 199 / 2, 1));
    Ok(())
}

#[test]
fn only_a_value_that_was_lent_counts_as_changed() {
    let mut world = small_world();
    world.track_changes::<A>();
    let changed_by = |world: &mut World, work: fn(&mut World)| {
        let tick = world.checkpoint();
        work(world);
        let changed = world.query::<&A>().filtered::<Changed<A>>().since(tick);
        Vec::from_iter(changed.iter().map(|a| a.0))
    };
    let lend_all = |world: &mut World| world.query_mut::<&mut A>().for_each_pair(|_, _| {});
    world.spawn((A(9),));
    assert_eq!(changed_by(&mut world, lend_all), []);
    spawn_numbered(&mut world, 5);
    assert_eq!(changed_by(&mut world, lend_all), [9, 0, 1, 2, 3, 4]);
    assert_eq!(changed_by(&mut world, |world| _ = world.query_mut::<&mut A>().pairs().count()), []);
    let write_one = |world: &mut World| {
        world.query_mut::<Mut<A>>().for_each_pair(|a, mut b| {
            if (a.0, b.0) == (1, 3) {
                b.0 = 30;
            }
        });
    };
    assert_eq!(changed_by(&mut world, write_one), [30]);
}
