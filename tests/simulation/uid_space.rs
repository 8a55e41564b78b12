//! A space keyed by `Uid`: what it refuses, and what its results do not depend on.

use std::{collections::BTreeMap, panic::AssertUnwindSafe};

use proptest::{collection::vec, prelude::*};
use shoal_ecs::{
    Uid,
    random::{Random, RngExt, rand::seq::SliceRandom},
    space::{Space, SpaceError},
};

use crate::support::{cases, on_threads, panic_message, world_with};

type Plane = Space<f32, 2, (), Uid>;
type Given = (Uid, [f32; 2], ());

fn plane() -> Plane {
    Plane::new([100.0; 2], [true, false], 2.0)
}

/// On whole numbers, so that ties in `x` and in distance are everywhere.
fn crowd(count: usize) -> Vec<Given> {
    let mut dice = Random::new(1).stream("crowd", ());
    let mut point = || (Uid(dice.random()), [(); 2].map(|()| dice.random_range(0..100_u8)));
    (0..count).map(|_| point()).map(|(uid, at)| (uid, at.map(f32::from), ())).collect()
}

fn filled(points: &[Given]) -> (Plane, Result<(), SpaceError>) {
    let mut space = plane();
    let outcome = space.rebuild(points.iter().copied());
    (space, outcome)
}

fn hash(space: Plane) -> u64 {
    let mut world = world_with!(Plane);
    world.insert_resource(space);
    world.state_hash().unwrap()
}

#[test]
fn neither_points_nor_errors_depend_on_the_order_given() {
    let sound = crowd(20_000);
    let repeats =
        [(Uid(9), [1.0, 1.0]), (Uid(9), [1.0, 1.5]), (Uid(4), [0.0; 2]), (Uid(4), [50.0; 2])];
    let bad = [(Uid(7), [f32::NAN, 0.0]), (Uid(5), [1e19, 0.0]), (Uid(5), [2e19, 0.0])];
    let repeated = "cannot put Uid 4 in a space twice";
    let too_large = "cannot put Uid 5 at [9.999999980506448e18, 0.0]";
    let mut dice = Random::new(1).stream("shuffle", ());
    for (extra, cause) in [(&[][..], ""), (&repeats, repeated), (&bad, too_large)] {
        let mut points = sound.clone();
        points.extend(extra.iter().map(|&(uid, at)| (uid, at, ())));
        for threads in [1, 2, 3, 7] {
            points.shuffle(&mut dice);
            let (space, outcome) = on_threads(threads, || filled(&points));
            let message = outcome.err().map(|error| error.to_string()).unwrap_or_default();
            assert_eq!(message.split(':').next(), Some(cause));
            assert_eq!(hash(space), hash(filled(&sound).0));
        }
    }
}

#[test]
fn a_part_with_its_halo_finds_what_the_whole_does() {
    let all = crowd(5_000);
    let own = Vec::from_iter(all.iter().copied().filter(|(_, [x, _], ())| *x < 30.0));
    let halo = all.iter().filter(|(_, [x, _], ())| (30.0..=32.0).contains(x) || *x >= 97.0);
    let (whole, part) = (filled(&all).0, filled(&Vec::from_iter(halo.chain(&own).copied())).0);
    assert!(part.len() < whole.len() / 2);
    let (mut in_whole, mut in_part) = (Vec::new(), Vec::new());
    for (_, at, ()) in own {
        assert!(whole.within(at, 3.0).eq(part.within(at, 3.0)));
        whole.nearest(at, 3.0, 4, &mut in_whole);
        part.nearest(at, 3.0, 4, &mut in_part);
        assert_eq!(in_whole, in_part);
    }
}

#[test]
fn a_rebuild_that_panics_leaves_no_uid_twice() {
    let mut space = plane();
    let points = [1, 2, 1, 0].map(|number| (Uid(number), [5.0; 2], ()));
    let points = points.into_iter().inspect(|point| assert_ne!(point.0, Uid(0)));
    panic_message(AssertUnwindSafe(|| space.rebuild(points)));
    assert!(space.within([5.0; 2], 1.0).map(|near| near.entity).eq([Uid(2)]));
}

#[test]
fn an_insert_at_a_bad_position_names_the_uid() {
    let refused = plane().insert(Uid(3), [f32::INFINITY, 0.0], ());
    assert!(matches!(refused, Err(SpaceError::BadUidPosition { uid: Uid(3), .. })));
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn exactly_the_repeated_uids_are_left_out(
        numbers in vec(prop_oneof![0..200_u64, any::<u64>(), (0..99_u64).prop_map(|n| n << 57)], 0..150),
    ) {
        let mut counts = BTreeMap::new();
        numbers.iter().for_each(|&number| *counts.entry(Uid(number)).or_insert(0) += 1);
        let points = (0_u8..).zip(numbers).map(|(y, number)| (Uid(number), [0.0, y.into()], ()));
        let (space, outcome) = filled(&Vec::from_iter(points));
        let named = outcome.err().map(|error| match error {
            SpaceError::RepeatedUid { uid, .. } => uid,
            other => panic!("{other}"),
        });
        assert_eq!(named, counts.keys().copied().find(|uid| counts[uid] > 1));
        assert_eq!(space.len(), counts.values().filter(|&&count| count == 1).count());
        assert!(counts.iter().all(|(&uid, &count)| space.get(uid).is_some() == (count == 1)));
    }
}
