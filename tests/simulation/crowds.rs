//! Thousands of points in one place, and of occupants in one cell.

use std::panic::AssertUnwindSafe;

use shoal_ecs::{
    Entity,
    random::{Random, RngExt, Stream},
    space::{Grid, Neighbour, Space},
};

use crate::support::{entity, panic_message};

/// Enough for a strip to get a tree.
const CROWD: u32 = 4500;

fn check_nearest<const N: usize>(
    space: &Space<f32, N>,
    centre: [f32; N],
    radius: f32,
    count: usize,
) {
    let (mut expected, mut found) = (Vec::from_iter(space.within(centre, radius)), Vec::new());
    if expected.len() > count {
        expected.select_nth_unstable_by(count, Neighbour::by_distance);
        expected.truncate(count);
    }
    expected.sort_by(Neighbour::by_distance);
    space.nearest(centre, radius, count, &mut found);
    assert_eq!(found, expected, "around {centre:?}");
}

fn search_crowd<const N: usize>(place: fn(&mut Stream) -> [f32; N]) {
    let (mut space, dice) =
        (Space::wrapping([20.0; N], 4.0), &mut Random::new(1).stream("crowd", ()));
    let keys = dice.shuffled((0..CROWD).map(entity));
    space.rebuild(keys.into_iter().map(|key| (key, place(dice), ()))).unwrap();
    for number in 0..20 {
        space
            .insert(entity(CROWD + number), [(); N].map(|()| dice.random_range(0.0..20.0)), ())
            .unwrap();
    }
    for round in 0..3 {
        // Searches that test every point lead to a tree.
        let (mut found, above) = (Vec::new(), std::array::from_fn::<_, N, _>(|axis| axis as f32));
        (0..35).for_each(|_| space.nearest(above, 20.0, 21, &mut found));
        for (shift, radius, count) in
            [(0.0, 99.0, 4), (0.0, 0.01, 50), (0.3, 99.0, 1), (-3.0, 99.0, 30)]
        {
            let mut centre = place(dice);
            centre[round % N] += shift;
            check_nearest(&space, centre, radius, count);
        }
        // Each kind of edit must drop it.
        let at = place(dice);
        match round {
            0 => _ = space.remove(entity(1)),
            1 => space.insert(entity(0), at, ()).unwrap(),
            _ => space.insert(entity(2 * CROWD), at, ()).unwrap(),
        }
        check_nearest(&space, at, 99.0, 21);
        check_nearest(&space, above, 99.0, 2000);
    }
}

#[test]
fn the_nearest_in_a_cluster_across_the_seam() {
    search_crowd::<2>(|dice| [dice.random_range(-0.5..0.5), dice.random_range(2.0..3.0)]);
}

#[test]
fn the_nearest_in_a_cluster_with_ties_in_three_dimensions() {
    search_crowd::<3>(|dice| [(); 3].map(|()| 1.0 + f32::from(dice.random_range(0..12_u8)) / 16.0));
}

#[test]
fn the_nearest_among_points_that_share_their_x() {
    search_crowd::<2>(|dice| [1.0, dice.random_range(2.0..3.0)]);
}

#[test]
fn the_nearest_among_points_in_one_spot() {
    search_crowd::<2>(|_| [1.0, 2.0]);
}

#[test]
fn a_crowded_cell_keeps_its_order_of_arrival() {
    let (mut grid, dice) = (Grid::bounded([2, 1]), &mut Random::new(1).stream("cell", ()));
    let mut arrivals: Vec<(Entity, u32)> = Vec::new();
    for turn in 0..6000 {
        // The crowd grows to hundreds, and dwindles to a few, twice.
        let arrives = dice.random_bool(if turn / 1500 % 2 == 0 { 0.8 } else { 0.01 });
        let who = if turn % 500 == 0 { Entity::DEAD } else { entity(dice.random_range(0..300)) };
        let place = arrivals.iter().position(|it| it.0 == who && who != Entity::DEAD);
        if turn % 2500 == 1000 {
            grid.retain(|_, it| it.data % 5 != 0);
            arrivals.retain(|it| it.1 % 5 != 0);
        } else if arrives {
            grid.insert(who, [0, 0], turn).unwrap();
            match place {
                Some(place) => arrivals[place].1 = turn,
                None => arrivals.push((who, turn)),
            }
        } else {
            let left = place.map(|place| arrivals.remove(place).1);
            match turn % 2 {
                0 if left.is_some() => assert_eq!(grid.remove(who).map(|it| it.data), left),
                _ => grid.insert(who, [1, 0], turn).unwrap(),
            }
        }
        assert!(grid.at([0, 0]).iter().map(|it| (it.entity, it.data)).eq(arrivals.iter().copied()));
        assert_eq!(grid.len(), arrivals.len() + grid.at([1, 0]).len());
    }
}

#[test]
fn a_panic_in_retain_keeps_the_occupants_not_yet_judged() {
    let mut grid = Grid::bounded([1, 1]);
    (0..100).for_each(|number| grid.insert(entity(number), [0, 0], number).unwrap());
    let keep = |number| if number < 10 { false } else { panic!("no verdict") };
    panic_message(AssertUnwindSafe(|| grid.retain(|_, it| keep(it.data))));
    assert!(grid.at([0, 0]).iter().map(|it| it.data).eq(10..100));
    assert_eq!((grid.len(), grid.cell_of(entity(9))), (90, None));
    assert_eq!(grid.remove(entity(10)).map(|it| it.data), Some(10));
}
