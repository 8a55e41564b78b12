//! `World::queries_mut` accepts just the queries that one system could take.

use shoal_ecs::{ComponentConfig, prelude::*};

use crate::support::*;

#[test]
fn the_queries_write_side_by_side_and_a_snapshot_sees_it() -> Outcome {
    let mut world = small_world();
    world.spawn_batch((0..9u32).map(|i| (i, u64::from(i))));
    world.spawn_batch((0..9u32).map(|i| (100 + i, true)));
    world.track_changes::<u64>();
    let (before, hash, tick) = (world.snapshot()?, world.state_hash()?, world.checkpoint());

    let (mut plain, mut flagged, mut wide) = world.queries_mut::<(
        Query<&mut u32, Without<bool>>,
        Query<(&mut u32, &bool)>,
        Query<&mut u64>,
    )>();
    plain.iter_mut().zip(&mut flagged).for_each(|(a, (b, _))| std::mem::swap(a, b));
    wide.iter_mut().zip(&plain).take(2).for_each(|(wide, &plain)| *wide = plain.into());

    assert!(world.query::<&u32>().iter().copied().eq((100..109).chain(0..9)));
    let changed = world.query::<&u64>().filtered::<Changed<u64>>().since(tick);
    assert!(changed.iter().eq(&[100, 101]));
    world.restore(&before)?;
    assert_eq!(world.state_hash()?, hash);
    Ok(())
}

#[test]
fn the_verdict_is_that_of_a_schedule_whatever_the_world_has_met() -> Outcome {
    struct Sparse;
    macro_rules! check {
        ($is_accepted:literal: $($query:ty),*) => {
            let mut world = World::new();
            world.configure(ComponentConfig::<Sparse>::new().sparse())?;
            world.configure(ComponentConfig::<C>::new().switchable())?;
            world.track_changes::<B>();
            for _ in 0..2 {
                let mut make = || _ = world.queries_mut::<($($query,)*)>();
                match $is_accepted {
                    true => make(),
                    false => assert_mentions(panic_message(make), &["both use", "`Without<X>`"]),
                }
                world.spawn((A(0), B(0), C(0), Tag, Sparse));
            }
            let verdict = Schedule::new().add(|$(_: $query),*| {}).prepare(&mut world);
            assert_eq!(verdict.is_ok(), $is_accepted);
        };
    }
    check!(true: Query<&A>, Query<&A>);
    check!(true: Query<&mut A>, Query<(&mut B, Has<A>), With<A>>);
    check!(true: Query<&mut A, Without<Tag>>, Query<(&mut A, &Tag)>);
    check!(true: Query<&mut A, With<Tag>>, Query<&A, Without<Tag>>);
    check!(false: Query<&mut A>, Query<&mut A>);
    check!(false: Query<&A>, Query<&B>, Query<Option<Mut<A>>>);
    check!(false: Query<&mut B>, Query<Entity, Changed<B>>);
    check!(false: Query<Switch<C>>, Query<Entity, Enabled<C>>);
    check!(false: Query<&mut A, With<Sparse>>, Query<&A, Without<Sparse>>);
    check!(false: Query<(&mut A, Option<&Tag>)>, Query<&A, Without<Tag>>);
    check!(false: Query<&mut A, Or<(With<Tag>, With<B>)>>, Query<&A, Without<Tag>>);
    Ok(())
}

#[test]
fn a_type_can_still_be_configured_afterwards() -> Outcome {
    let mut world = World::new();
    assert!(world.queries_mut::<(Query<&mut A>, Query<&B>)>().0.is_empty());
    world.configure(ComponentConfig::<A>::new().sparse()).map(drop)
}

#[test]
fn a_later_filter_cannot_read_what_another_query_writes() {
    let mut world = World::new();
    world.track_changes::<A>();
    let (_writer, entities) = world.queries_mut::<(Query<&mut A>, Query<Entity>)>();
    let message = panic_message(|| entities.filtered::<With<A>>().filtered::<Changed<A>>());
    assert_mentions(message, &["`queries_mut`", "`Changed<A>`"]);
}
