//! A space under random edits, against a map that is searched by brute force.

use std::collections::BTreeMap;

use proptest::{collection::vec, prelude::*};
use shoal_ecs::{Entity, Uid, space::Space};

use crate::support::{cases, copies, entity, world_with};

const ENTITIES: u32 = 120;

/// Scattered over all 64 bits, and in another order than their numbers.
fn uid(number: u32) -> Uid {
    Uid(u64::from(number).pow(3).wrapping_mul(0xd6e8_feb8_6659_fd93))
}

/// A coordinate as a share of the extent: on or beside a seam, tied, clustered, or outside.
fn share() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![
        6 => 0.0..1.0,
        2 => (-8..=16).prop_map(|eighths| f64::from(eighths) / 8.0),
        2 => 0.5..0.5001,
        1 => prop::sample::select(&[-0.0, -1e-20, 1e-7, 1.0 - 1e-7, 1.0 - 1e-16][..]),
        1 => -3.0..4.0,
    ]
}

fn place() -> impl Strategy<Value = [f64; 3]> + Clone {
    [share(), share(), share()]
}

fn side() -> impl Strategy<Value = f64> {
    prop_oneof![3 => Just(8.0), 6 => 1.0..30.0, 1 => 0.01..1.0]
}

/// A radius as a share of the first extent.
fn reach() -> impl Strategy<Value = f64> {
    let exact = prop::sample::select(&[0.0, 0.125, 0.25, 0.5, 1.0, 1e30, f64::INFINITY][..]);
    prop_oneof![0.0..0.2, 0.0..1.5, exact]
}

#[derive(Clone, Debug)]
enum Edit {
    Rebuild(Vec<[f64; 3]>),
    /// With every point at one `y` and `z`, and a narrow range of `x`.
    Crowd(Vec<f64>),
    Insert(Vec<(u32, [f64; 3])>),
    Remove(Vec<u32>),
    RetainOdd,
    Copy(usize),
}

fn edit() -> impl Strategy<Value = Edit> {
    prop_oneof![
        2 => vec(place(), 0..70).prop_map(Edit::Rebuild),
        1 => vec(prop_oneof![Just(0.5), 0.5..0.5001], 70..110).prop_map(Edit::Crowd),
        5 => vec((0..ENTITIES, place()), 1..30).prop_map(Edit::Insert),
        2 => vec(0..ENTITIES, 1..30).prop_map(Edit::Remove),
        1 => Just(Edit::RetainOdd),
        1 => (0..3_usize).prop_map(Edit::Copy),
    ]
}

/// An edit, and the searches that follow it: a centre, a radius and a count.
fn steps() -> impl Strategy<Value = Vec<(Edit, Vec<([f64; 3], f64, usize)>)>> {
    vec((edit(), vec((place(), reach(), 0..12_usize), 3)), 1..6)
}

macro_rules! against_brute_force {
    ($($name:ident: $float:ident, $n:literal, $key:ident from $make_key:ident;)*) => {$(mod $name {
        use super::*;

        type Subject = Space<$float, $n, u32, $key>;
        type Vector = [$float; $n];

        #[derive(Default)]
        struct Model {
            extent: Vector,
            wraps: [bool; $n],
            points: BTreeMap<$key, (Vector, u32)>,
        }

        impl Model {
            fn scaled(&self, shares: [f64; 3]) -> Vector {
                std::array::from_fn(|a| shares[a] as $float * self.extent[a])
            }

            fn wrapped(&self, at: Vector) -> Vector {
                let wrap = |a: usize| at[a].rem_euclid(self.extent[a]) % self.extent[a];
                std::array::from_fn(|a| if self.wraps[a] { wrap(a) } else { at[a] })
            }

            /// The nearest of the three images on each axis.
            fn seen_from(&self, centre: Vector, entity: $key) -> ($float, $key, Vector) {
                let (from, to) = (self.wrapped(centre), self.points[&entity].0);
                let offset: Vector = std::array::from_fn(|a| {
                    let (direct, turn) = (to[a] - from[a], self.extent[a]);
                    let images = [direct, direct - turn, direct + turn].into_iter();
                    let images = images.take(if self.wraps[a] { 3 } else { 1 });
                    images.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap()
                });
                (offset.iter().map(|d| d * d).sum(), entity, offset)
            }
        }

        fn apply(edit: Edit, space: &mut Subject, model: &mut Model) {
            match edit {
                Edit::Crowd(xs) => {
                    apply(Edit::Rebuild(xs.iter().map(|&x| [x, 0.5, 0.5]).collect()), space, model);
                }
                Edit::Rebuild(places) => {
                    // Entities come in falling order, so that ties need sorting.
                    let numbered = (0..ENTITIES).rev().zip(places);
                    let all = Vec::from_iter(numbered.map(|(i, at)| ($make_key(i), model.scaled(at), i)));
                    model.points = all.iter().map(|&(e, at, i)| (e, (model.wrapped(at), i))).collect();
                    space.rebuild(all).unwrap();
                }
                Edit::Insert(moves) => {
                    for (data, (number, at)) in (0..).zip(moves) {
                        let at = model.scaled(at);
                        space.insert($make_key(number), at, data).unwrap();
                        model.points.insert($make_key(number), (model.wrapped(at), data));
                    }
                }
                Edit::Remove(numbers) => {
                    for gone in numbers.into_iter().map($make_key) {
                        let removed = space.remove(gone).map(|point| (point.position, point.data));
                        assert_eq!(removed, model.points.remove(&gone));
                    }
                }
                Edit::RetainOdd => {
                    space.retain(|point| point.data % 2 == 1);
                    model.points.retain(|_, (_, data)| *data % 2 == 1);
                }
                Edit::Copy(which) => {
                    let mut world = world_with!(Subject);
                    world.insert_resource(space.clone());
                    let mut copies = copies(&mut world, || world_with!(Subject));
                    *space = copies.swap_remove(which % copies.len()).remove_resource().unwrap();
                }
            }
        }

        fn check_contents(space: &Subject, model: &Model) {
            assert_eq!((space.extent(), space.wrapped_axes()), (model.extent, model.wraps));
            assert_eq!((space.len(), space.wraps()), (model.points.len(), model.wraps == [true; $n]));
            for entity in (0..ENTITIES).map($make_key) {
                let point = space.get(entity).map(|point| (point.position, point.data));
                assert_eq!(point.as_ref(), model.points.get(&entity));
            }
            let mut fresh = space.clone();
            fresh.rebuild(model.points.iter().map(|(&e, &(at, data))| (e, at, data))).unwrap();
            assert!(space.iter().eq(fresh.iter()), "the order depends on the history");
        }

        fn check_searches(space: &Subject, model: &Model, centre: Vector, radius: $float, count: usize) {
            let mut all = Vec::from_iter(space.iter().map(|it| model.seen_from(centre, it.entity)));
            let summary = |it: shoal_ecs::space::Neighbour<$float, $n, u32, $key>| {
                assert_eq!((it.position, it.data), model.points[&it.entity]);
                assert_eq!(it.offset, space.offset(centre, it.position));
                (it.distance_squared, it.entity, it.offset)
            };
            // One radius passes exactly through a point, or within a rounding error of it.
            for radius in [radius, all.get(count).map_or(0.0, |it| it.0.sqrt())] {
                let expected = all.iter().copied().filter(|it| it.0 <= radius * radius);
                let found = space.within(centre, radius).map(summary);
                assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
            }
            all.sort_by(|a, b| a.partial_cmp(b).unwrap());
            let mut found = Vec::new();
            for radius in [radius, $float::INFINITY] {
                space.nearest(centre, radius, count, &mut found);
                let expected = all.iter().copied().filter(|it| it.0 <= radius * radius).take(count);
                assert_eq!(Vec::from_iter(found.iter().copied().map(summary)), Vec::from_iter(expected));
            }
        }

        fn check_pairs(space: &Subject, model: &Model, radius: $float) {
            let points = Vec::from_iter(space.iter());
            let all = points.iter().enumerate().flat_map(|(at, a)| {
                points[at + 1..].iter().map(|b| (a.entity, model.seen_from(a.position, b.entity)))
            });
            let found = space.pairs(radius).map(|(a, b)| (a.entity, (b.distance_squared, b.entity, b.offset)));
            assert_eq!(Vec::from_iter(found), Vec::from_iter(all.filter(|(_, b)| b.0 <= radius * radius)));
        }

        proptest! {
            #![proptest_config(cases(64))]

            #[test]
            fn searches_equal_brute_force(
                scale in prop::sample::select(&[1.0, 1.0, 1.0, 1e-9, 1e12][..]),
                sides in [side(), side(), side()],
                wraps: [bool; $n],
                tuned_for in prop_oneof![Just(1.0), 0.5..40.0],
                steps in steps(),
            ) {
                let extent: Vector = std::array::from_fn(|a| (sides[a] * scale) as $float);
                let mut space = Subject::new(extent, wraps, (tuned_for * scale) as $float);
                let mut model = Model { extent, wraps, ..Model::default() };
                let last_radius = steps[0].1[0].1 as $float * extent[0];
                for (edit, searches) in steps {
                    apply(edit, &mut space, &mut model);
                    check_contents(&space, &model);
                    for (centre, radius, count) in searches {
                        let radius = radius as $float * extent[0];
                        check_searches(&space, &model, model.scaled(centre), radius, count);
                    }
                }
                check_pairs(&space, &model, last_radius);
            }
        }
    })*};
}

against_brute_force! {
    f32_in_2d: f32, 2, Entity from entity;
    f32_in_3d: f32, 3, Entity from entity;
    f64_in_2d: f64, 2, Entity from entity;
    f64_in_3d: f64, 3, Entity from entity;
    f32_in_2d_by_uid: f32, 2, Uid from uid;
    f64_in_3d_by_uid: f64, 3, Uid from uid;
}
