//! Query data, filters, and each way of reading them.

use shoal_ecs::{Error, WorldOptions, prelude::*};

use crate::support::*;

/// `A` runs from 0 to 12 over three archetypes, and one entity has none.
fn populated() -> World {
    let mut world = small_world();
    spawn_numbered(&mut world, 6);
    world.spawn_batch((6..11).map(|i| (A(i), B(i * 10))));
    world.spawn((C(0),));
    world.spawn_batch((11..13).map(|i| (A(i), Tag)));
    world
}

#[test]
fn filters_choose_archetypes_in_order_of_creation() {
    let world = populated();
    assert_eq!(numbers::<()>(&world), Vec::from_iter(0..13));
    assert_eq!(numbers::<With<B>>(&world), Vec::from_iter(6..11));
    assert_eq!(numbers::<(Without<B>, Without<Tag>)>(&world), Vec::from_iter(0..6));
    assert_eq!(numbers::<Or<(With<Tag>, (With<B>, Without<C>))>>(&world), Vec::from_iter(6..13));
    assert_eq!(numbers::<Without<String>>(&world).len(), 13);
    assert!(numbers::<With<String>>(&world).is_empty() && numbers::<Or<()>>(&world).is_empty());
    let twice = world.query::<&A>().filtered::<Without<B>>().filtered::<With<Tag>>();
    assert_eq!((twice.count(), world.query::<()>().count()), (2, 14));
}

#[test]
fn optional_data_is_all_or_nothing_and_narrows_no_match() {
    let mut world = populated();
    world.query_mut::<Option<(&mut A, &B)>>().for_each(|both| {
        both.into_iter().for_each(|(a, b)| a.0 += b.0);
    });
    let query = world.query::<(Option<&A>, Has<B>, Option<Has<Tag>>)>();
    let rows: Vec<_> = query.iter().map(|(a, b, tag)| (a.map(|a| a.0), b, tag)).collect();
    assert_eq!(rows[5..7], [(Some(5), false, Some(false)), (Some(66), true, Some(false))]);
    assert_eq!(rows[11..13], [(None, false, Some(false)), (Some(11), false, Some(true))]);
}

#[test]
fn every_loop_visits_each_match_once() {
    let loops: [fn(Query<&mut A>); 9] = [
        |query| query.into_iter().for_each(|a| a.0 += 1),
        |mut query| query.iter_mut().for_each(|a| a.0 += 1),
        |mut query| (&mut query).into_iter().for_each(|a| a.0 += 1),
        |mut query| query.reborrow().for_each(|a| a.0 += 1),
        |mut query| query.chunks(|run| run.iter_mut().for_each(|a| a.0 += 1)),
        |mut query| query.par_for_each(|a| a.0 += 1),
        |mut query| query.set_batch_size(3).par_chunks(|run| run.iter_mut().for_each(|a| a.0 += 1)),
        |mut query| query.set_batch_size(usize::MAX).par_for_each_with((), |(), a| a.0 += 1),
        |mut query| query.set_batch_size(5).par_fold(|| (), |(), a| a.0 += 1, |(), ()| ()),
    ];
    on_pool(2, || {
        for increment in loops {
            increment(small_world().query_mut());
            let mut world = populated();
            increment(world.query_mut());
            assert_eq!(numbers::<()>(&world), Vec::from_iter(1..14));
        }
    });
}

#[test]
fn an_iterator_knows_how_much_is_left_and_folds_from_there() {
    let world = populated();
    let query = world.query::<&A>();
    for taken in 0..=13 {
        let mut rest = query.iter();
        (0..taken).for_each(|i| assert_eq!(rest.next(), Some(&A(i))));
        assert_eq!(rest.size_hint(), (13 - taken as usize, Some(13 - taken as usize)));
        assert_eq!(rest.map(|a| a.0).sum::<u32>(), (taken..13).sum());
    }
}

#[test]
fn chunks_line_up_their_columns() {
    let world = populated();
    let mut lengths = Vec::new();
    world.query::<(Entity, &A, Option<&B>, Has<B>)>().chunks(|(entities, a, b, has_b)| {
        lengths.push(entities.len());
        assert_eq!(b.is_some(), has_b);
        for (row, &entity) in entities.iter().enumerate() {
            assert_eq!(copy_of(&world, entity), Some(a[row]));
            assert_eq!(copy_of(&world, entity), b.map(|b| b[row]));
        }
    });
    assert_eq!(lengths, [4, 2, 4, 1, 2]);
}

#[test]
fn a_closure_may_keep_the_references_that_it_gets() {
    let mut world = populated();
    let (mut query, mut kept) = (world.query_mut::<&mut A>(), Vec::new());
    query.for_each(|a| kept.push(a));
    (0..).zip(kept.into_iter().rev()).for_each(|(i, a)| a.0 = i);
    assert_eq!(numbers::<()>(&world), Vec::from_iter((0..13).rev()));
}

#[test]
fn lookups_tell_a_mismatch_from_a_match() -> Outcome {
    let mut world = populated();
    let (lone, _) = world.query::<(Entity, &C)>().single()?;
    let mut query = world.query_mut::<&mut C>();
    query.single_mut()?.0 += 1;
    query.get_mut(lone)?.0 += 1;
    assert!(query.get(lone)? == &C(2) && query.contains(lone) && !query.is_empty());

    let mut query = world.query_mut::<&mut A>();
    assert!(matches!(query.get(lone), Err(Error::NoMatch { .. })) && !query.contains(lone));
    assert!(query.get_mut(lone).is_err() && query.get_many_mut([lone]).is_err());
    assert!(matches!(query.single(), Err(Error::NotSingle { matches: 13, .. })));
    assert_mentions(query.filtered::<With<C>>().single().unwrap_err(), &["0 entities", "With<C>"]);
    Ok(())
}

#[test]
fn a_cached_query_follows_archetypes_that_appear_empty_and_refill() -> Outcome {
    let mut world = World::new();
    assert!(world.query::<&A>().is_empty());
    let first = world.spawn((A(1),));
    assert_eq!(numbers::<()>(&world), [1]);
    world.insert_one(first, Tag)?;
    assert_eq!(numbers::<()>(&world), [1]);
    world.spawn((A(2),));
    assert_eq!(numbers::<()>(&world), [2, 1]);
    world.clear();
    assert!(numbers::<()>(&world).is_empty());
    Ok(())
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Vector([f32; 3]);

#[test]
fn a_pod_column_is_flat_scalars_or_bytes() {
    let mut world = World::new();
    world.spawn_batch([(Vector([1.0, 2.0, 3.0]),), (Vector([4.0, 5.0, 6.0]),)]);
    let mut query = world.query_mut::<&mut Vector>();
    query.chunks(|vectors| {
        vectors.as_scalars_mut::<f32>()[3] = 40.0;
        vectors.as_bytes_mut()[..4].fill(0);
        assert_eq!(vectors.as_scalars::<f32>(), [0.0, 2.0, 3.0, 40.0, 5.0, 6.0]);
        assert_eq!(vectors.as_bytes()[20..], 6f32.to_ne_bytes());
    });
    assert_eq!(Vec::from_iter(query.iter().map(|vector| vector.0[0])), [0.0, 40.0]);
}

#[test]
fn the_portable_and_the_vector_path_give_the_bits_of_a_plain_loop() {
    // A fused multiply-add or a reordered sum would round these differently.
    let step = |v: &mut Vector| v.0 = v.0.map(|x| (x * 1.000_1 + 0.3).sqrt() / 0.7 - x * x);
    let start = (0..1100u16).map(f32::from).map(|x| Vector([x / 3.0, x * 1e-41, 1.0 / (x + 1.0)]));
    let mut expected: Vec<_> = start.clone().collect();
    expected.iter_mut().for_each(step);
    let expected_sum = expected.iter().fold(0.0, |sum, v| sum + v.0[2]);
    for portable in [true, false] {
        let mut world = World::with_options(WorldOptions::new().portable(portable));
        world.spawn_batch(start.clone().map(|vector| (vector,)));
        let (mut query, mut bytes, mut sum) = (world.query_mut::<&mut Vector>(), Vec::new(), 0f32);
        query.for_each(step);
        query.for_each(|v| sum += v.0[2]);
        query.chunks(|vectors| bytes.extend_from_slice(vectors.as_bytes()));
        assert!(bytes == expected.as_bytes() && sum == expected_sum);
    }
}

#[test]
fn an_iterator_can_be_finished_on_another_thread() {
    let mut world = small_world();
    spawn_numbered(&mut world, 10);
    let mut items = world.query_mut::<&mut A>().into_iter();
    items.next();
    std::thread::scope(|scope| _ = scope.spawn(|| items.for_each(|a| a.0 += 10)));
    assert!(numbers::<()>(&world).into_iter().eq([0].into_iter().chain(11..20)));
}
