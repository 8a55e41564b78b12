//! What a space does with odd input, and with much of it.

use std::{collections::BTreeSet, panic::AssertUnwindSafe};

use glam::Vec2;
use shoal_ecs::{
    prelude::*,
    random::{Random, RngExt},
    space::{Grid, Space, SpaceError},
};

use crate::support::{entity, on_threads, panic_message, world_with};

type Plane = Space<f32, 2>;

fn both() -> [Plane; 2] {
    [Plane::bounded([10.0; 2], 1.0), Plane::wrapping([10.0; 2], 1.0)]
}

#[test]
fn a_bad_position_is_refused_and_a_bad_search_finds_nothing() {
    for mut space in both() {
        for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e19] {
            let points = [[1.0, 1.0], [bad, 1.0], [1.0, bad], [2.0, 2.0]];
            let refused = space.rebuild((0..).zip(points).map(|(i, at)| (entity(i), at, ())));
            assert!(
                matches!(refused, Err(SpaceError::BadPosition { entity: e, .. }) if e == entity(1))
            );
            assert!(space.insert(entity(0), [bad; 2], ()).is_err());
            assert!(space.iter().map(|point| point.position).eq([[1.0, 1.0], [2.0, 2.0]]));

            let mut found = Vec::from_iter(space.within([1.0, 1.0], 0.0));
            assert_eq!(found.len(), 1);
            space.nearest([1.0, bad], f32::INFINITY, 1, &mut found);
            assert_eq!((found.len(), space.within([bad, 1.0], f32::INFINITY).count()), (0, 0));
        }
        for radius in [-5.0, f32::NAN, f32::NEG_INFINITY] {
            let mut found = Vec::new();
            space.nearest([1.0; 2], radius, 1, &mut found);
            assert_eq!(found, []);
            assert_eq!(
                (space.within([1.0; 2], radius).count(), space.pairs(radius).count()),
                (0, 0)
            );
        }
        assert_eq!(
            space.insert(entity(3), [f32::NAN, 2.0], ()).unwrap_err().to_string(),
            "cannot put 3v1 at [NaN, 2.0]: a coordinate is NaN, infinite or too large"
        );
    }
}

#[test]
fn a_bad_shape_panics_with_the_cause() {
    for side in [0.0, -1.0, 1e-20, 1e20, f32::NAN, f32::INFINITY] {
        let message = panic_message(|| Plane::wrapping([1.0, side], 1.0));
        assert!(
            message.starts_with("each extent of a space must be from 1e-12 to 1e18"),
            "{message}"
        );
    }
    for radius in [0.0, -1.0, f32::NAN] {
        assert!(panic_message(|| Plane::bounded([1.0; 2], radius)).contains("above zero"));
    }
}

#[test]
fn extreme_shapes_still_find_their_points() {
    for (extent, radius) in [([1e18; 2], 1e-30), ([1e-12; 2], f32::INFINITY), ([1e18, 1e-12], 1.0)]
    {
        let mut space = Plane::bounded(extent, radius);
        space.rebuild([(entity(0), [-1e18; 2], ()), (entity(1), [1e18; 2], ())]).unwrap();
        let mut found = Vec::new();
        space.nearest([1e17; 2], f32::INFINITY, usize::MAX, &mut found);
        assert!(found.iter().map(|near| near.entity).eq([entity(1), entity(0)]));
        assert_eq!([1e18, f32::MAX].map(|radius| space.pairs(radius).count()), [0, 1]);
    }
}

#[test]
fn confine_clamps_or_wraps() {
    let [bounded, wrapping] = both();
    assert_eq!(bounded.confine(Vec2::new(-3.0, 10.0)), Vec2::new(0.0, 10_f32.next_down()));
    assert_eq!(wrapping.confine(Vec2::new(-3.0, 31.0)), Vec2::new(7.0, 1.0));
    assert_eq!(wrapping.confine([-1e-20, 10.0]), [0.0, 0.0]);
    assert_eq!(Plane::new([10.0; 2], [true, false], 1.0).confine([-3.0, -3.0]), [7.0, 0.0]);
    assert!(both().iter().all(|space| space.confine([f32::NAN, 1.0])[0].is_nan()));
}

#[test]
fn a_space_that_is_never_given_a_point_needs_no_key_type() {
    let spaces = [Space::bounded([10.0_f32; 2], 1.0), Space::wrapping([10.0_f32; 2], 1.0)];
    assert!(spaces[0].iter().all(|point| -> bool { point.data }));
    assert_eq!(spaces.map(|space| space.wraps()), [false, true]);
}

#[test]
fn the_hash_tells_which_axes_wrap() {
    let mut hashes = BTreeSet::new();
    for wraps in [[false, false], [false, true], [true, false], [true, true]] {
        let (mut plane, mut board) = (world_with!(Plane), world_with!(Grid<2>));
        plane.insert_resource(Plane::new([4.0; 2], wraps, 1.0));
        board.insert_resource(Grid::<2>::new([4; 2], wraps));
        hashes.extend([plane, board].map(|world| world.state_hash().unwrap()));
    }
    assert_eq!(hashes.len(), 8);
}

#[test]
fn edits_act_on_the_first_of_an_entitys_points() {
    let [mut space, _] = both();
    space.rebuild([9.0, 1.0, 5.0].map(|y| (entity(0), [0.0, y], ()))).unwrap();
    space.insert(entity(0), [0.0, 7.0], ()).unwrap();
    let removed = std::iter::from_fn(|| space.remove(entity(0))).map(|point| point.position[1]);
    assert_eq!(Vec::from_iter(removed), [5.0, 7.0, 9.0]);
    assert!(space.is_empty());
}

fn scattered(count: u32) -> impl Iterator<Item = (Entity, [f32; 2], ())> {
    let mut dice = Random::new(3).stream("scatter", ());
    (0..count).map(move |i| (entity(i), dice.random::<[f32; 2]>().map(|at| at * 10.0), ()))
}

#[test]
fn a_panic_in_a_bulk_edit_leaves_the_points_so_far_searchable() {
    let [mut space, _] = both();
    let counts = |space: &Plane| [space.len(), space.within([0.0; 2], 20.0).count()];
    let points = scattered(50).inspect(|point| assert_ne!(point.0, entity(20)));
    panic_message(AssertUnwindSafe(|| space.rebuild(points)));
    assert_eq!(counts(&space), [20; 2]);
    let mut verdicts = [false, true, false].into_iter();
    panic_message(AssertUnwindSafe(|| space.retain(|_| verdicts.next().unwrap())));
    assert_eq!(counts(&space), [18; 2]);
}

#[test]
fn a_parallel_rebuild_equals_single_inserts() {
    let [mut bulk, mut single] = [(); 2].map(|()| Plane::wrapping([10.0; 2], 0.05));
    on_threads(3, || bulk.rebuild(scattered(20_000))).unwrap();
    scattered(20_000).for_each(|(entity, at, ())| single.insert(entity, at, ()).unwrap());
    assert!(bulk.iter().eq(single.iter()));
    assert!(bulk.within([0.0; 2], 3.0).eq(single.within([0.0; 2], 3.0)));
    assert!(bulk.within([0.0; 2], 3.0).count() > 5000);
}

#[test]
fn the_sort_key_puts_rows_in_the_order_of_the_space() {
    struct At([f32; 2]);

    let (mut world, [mut space, _]) = (World::new(), both());
    world.spawn_batch(scattered(500).map(|(_, at, ())| (At(at),)));
    space.rebuild(world.query::<(Entity, &At)>().iter().map(|(e, at)| (e, at.0, ()))).unwrap();
    world.sort_by_key::<&At, _>(|at| space.sort_key(at.0));
    assert!(world.query::<Entity>().iter().eq(space.iter().map(|point| point.entity)));
}
