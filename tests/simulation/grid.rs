//! A grid under random edits, against a list in order of arrival.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{collection::vec, prelude::*};
use shoal_ecs::{
    Entity,
    random::{Random, Stream},
    space::{Grid, Neighbourhood, Neighbourhood::*, SpaceError},
};

use crate::support::{cases, copies, entity, panic_message, world_with};

#[derive(Clone, Debug)]
enum Edit {
    Insert(Entity, [i32; 3], u8),
    Jump(Entity),
    Remove(Entity),
    RetainOdd,
    Copy(usize),
}

fn cell() -> impl Strategy<Value = [i32; 3]> {
    let at = || prop_oneof![20 => 0..3, 5 => -7..9, 1 => Just(i32::MIN), 1 => Just(i32::MAX)];
    [at(), at(), at()]
}

fn steps() -> impl Strategy<Value = Vec<(Edit, [i32; 3], Neighbourhood)>> {
    let who = || prop_oneof![9 => (0..10_u32).prop_map(entity), 1 => Just(Entity::DEAD)];
    let edit = prop_oneof![
        10 => (who(), cell(), any::<u8>()).prop_map(|(who, at, data)| Edit::Insert(who, at, data)),
        4 => who().prop_map(Edit::Jump),
        3 => who().prop_map(Edit::Remove),
        1 => Just(Edit::RetainOdd),
        1 => (0..3_usize).prop_map(Edit::Copy),
    ];
    let shape = (0..3_usize, prop_oneof![9 => 0..5_u32, 1 => Just(u32::MAX)])
        .prop_map(|(kind, radius)| [Moore, VonNeumann, Euclidean][kind](radius));
    vec((edit, cell(), shape), 1..40)
}

struct Model<const N: usize> {
    extent: [i32; N],
    wraps: [bool; N],
    is_exclusive: bool,
    arrivals: Vec<(Entity, [i32; N], u8)>,
}

impl<const N: usize> Model<N> {
    fn admit(&self, cell: [i32; N]) -> Option<[i32; N]> {
        let wrapped = std::array::from_fn(|axis| cell[axis].rem_euclid(self.extent[axis]));
        (0..N).all(|axis| self.wraps[axis] || wrapped[axis] == cell[axis]).then_some(wrapped)
    }

    fn place_of(&self, who: Entity) -> Option<usize> {
        self.arrivals.iter().position(|it| it.0 == who && who != Entity::DEAD)
    }

    fn at(&self, cell: [i32; N]) -> Vec<(Entity, u8)> {
        self.arrivals.iter().filter(|it| it.1 == cell).map(|it| (it.0, it.2)).collect()
    }

    fn insert(&mut self, who: Entity, cell: [i32; N], data: u8) -> Option<()> {
        let cell = self.admit(cell)?;
        match self.place_of(who) {
            Some(old) if self.arrivals[old].1 == cell => self.arrivals[old].2 = data,
            _ if self.is_exclusive && !self.at(cell).is_empty() => return None,
            old => {
                old.map(|old| self.arrivals.remove(old));
                self.arrivals.push((who, cell, data));
            }
        }
        Some(())
    }

    fn is_near(&self, a: [i32; N], b: [i32; N], shape: Neighbourhood) -> bool {
        let gaps = (0..N).map(|axis| match (a[axis] - b[axis]).abs() {
            gap if self.wraps[axis] => f64::from(gap.min(self.extent[axis] - gap)),
            gap => f64::from(gap),
        });
        let (distance, radius) = match shape {
            Moore(radius) => (gaps.fold(0.0, f64::max), radius),
            VonNeumann(radius) => (gaps.sum(), radius),
            Euclidean(radius) => (gaps.fold(0.0, |sum, gap| sum + gap * gap).sqrt(), radius),
            _ => unreachable!(),
        };
        a != b && distance <= radius.into()
    }

    fn check(&self, grid: &Grid<N, u8>, centre: [i32; N], shape: Neighbourhood, dice: &mut Stream) {
        assert_eq!((grid.extent(), grid.wrapped_axes()), (self.extent, self.wraps));
        assert_eq!((grid.len(), grid.wraps()), (self.arrivals.len(), self.wraps == [true; N]));
        for (index, cell) in grid.cells().enumerate() {
            assert_eq!(grid.index_of(cell), Some(index));
            assert!(grid.at(cell).iter().map(|it| (it.entity, it.data)).eq(self.at(cell)));
        }
        for who in (0..10).map(entity).chain([Entity::DEAD]) {
            assert_eq!(grid.cell_of(who), self.place_of(who).map(|at| self.arrivals[at].1));
        }
        let empty = grid.cells().filter(|&cell| self.at(cell).is_empty());
        assert_eq!(sorted(grid.empty_cells()), sorted(empty));

        let is_near =
            |&cell: &_| self.admit(centre).is_some_and(|at| self.is_near(at, cell, shape));
        let around = sorted(grid.cells().filter(is_near));
        assert_eq!(sorted(grid.cells_around(centre, shape)), around);
        let offset_backwards = |cell: [i32; N]| {
            let from = self.admit(centre).unwrap();
            Vec::from_iter((0..N).rev().map(|axis| {
                let (direct, side) = (cell[axis] - from[axis], self.extent[axis]);
                let behind = (side - 1) / 2;
                if self.wraps[axis] { (direct + behind).rem_euclid(side) - behind } else { direct }
            }))
        };
        assert!(grid.cells_around(centre, shape).is_sorted_by_key(offset_backwards));
        let expected = grid.cells_around(centre, shape).flat_map(|cell| self.at(cell));
        assert!(grid.neighbours(centre, shape).map(|it| (it.entity, it.data)).eq(expected));
        let (mut rest, mut folded) = (grid.neighbours(centre, shape), Vec::new());
        folded.extend(rest.next());
        rest.for_each(|it| folded.push(it));
        assert!(grid.neighbours(centre, shape).eq(folded));
        let chosen = grid.random_around(centre, shape, dice);
        assert!(chosen.map_or(around.is_empty(), |cell| around.contains(&cell)));
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// The twin gets the same edits but is never copied, so the two must make the same choices.
fn follow<const N: usize>(
    (sides, wraps, is_exclusive): ([i32; 3], [bool; 3], bool),
    steps: Vec<(Edit, [i32; 3], Neighbourhood)>,
) {
    let cut = |cell: [i32; 3]| std::array::from_fn(|axis| cell[axis]);
    let wraps = std::array::from_fn(|axis| wraps[axis]);
    let mut model = Model::<N> { extent: cut(sides), wraps, is_exclusive, arrivals: Vec::new() };
    let grid = Grid::new(cut(sides), wraps);
    let mut grid = if is_exclusive { grid.exclusive() } else { grid };
    let (mut twin, mut dice) = (grid.clone(), Random::new(0).stream("grid", ()));
    for (edit, centre, shape) in steps {
        let mut insertion = None;
        match edit {
            Edit::Insert(who, cell, data) => insertion = Some((who, cut(cell), data)),
            Edit::Jump(who) => {
                let cell = twin.random_empty(&mut dice.clone());
                assert_eq!(grid.random_empty(&mut dice), cell);
                assert!(cell.map_or(grid.empty_cells().len() == 0, |at| model.at(at).is_empty()));
                insertion = cell.map(|cell| (who, cell, 1));
            }
            Edit::Remove(who) => {
                let expected = model.place_of(who).map(|at| model.arrivals.remove(at).2);
                assert_eq!(
                    [&mut grid, &mut twin].map(|it| Some(it.remove(who)?.data)),
                    [expected; 2]
                );
            }
            Edit::RetainOdd => {
                [&mut grid, &mut twin]
                    .into_iter()
                    .for_each(|grid| grid.retain(|_, it| it.data % 2 == 1));
                model.arrivals.retain(|it| it.2 % 2 == 1);
            }
            Edit::Copy(which) => {
                let mut world = world_with!(Grid<N, u8>);
                world.insert_resource(grid);
                let mut copies = copies(&mut world, || world_with!(Grid<N, u8>));
                grid = copies.swap_remove(which % copies.len()).remove_resource().unwrap();
            }
        }
        if let Some((who, cell, data)) = insertion {
            let expected = model.insert(who, cell, data);
            assert_eq!(
                [&mut grid, &mut twin].map(|it| it.insert(who, cell, data).ok()),
                [expected; 2]
            );
        }
        assert!(grid.empty_cells().eq(twin.empty_cells()));
        model.check(&grid, cut(centre), shape, &mut dice);
    }
}

proptest! {
    #![proptest_config(cases(128))]

    #[test]
    fn a_grid_equals_its_model(kind in ([1..7, 1..6, 1..4], any::<[bool; 3]>(), any::<bool>()), steps in steps()) {
        follow::<2>(kind, steps.clone());
        follow::<3>(kind, steps);
    }
}

#[test]
fn random_cells_are_uniform() {
    let mut grid = Grid::bounded([3, 3]);
    (0..3).for_each(|i| grid.insert(entity(i), [i as i32; 2], ()).unwrap());
    let choices: [(usize, &dyn Fn(&mut Stream) -> Option<[i32; 2]>); 4] = [
        (9, &|dice| Some(grid.random_cell(dice))),
        (6, &|dice| grid.random_empty(dice)),
        (5, &|dice| grid.random_around([0, 1], Moore(1), dice)),
        (4, &|dice| grid.random_around([1, 1], VonNeumann(1), dice)),
    ];
    for (cells, choose) in choices {
        let (mut counts, mut dice) = (BTreeMap::new(), Random::new(1).stream("uniform", ()));
        (0..500 * cells).for_each(|_| *counts.entry(choose(&mut dice).unwrap()).or_insert(0) += 1);
        assert_eq!(counts.len(), cells);
        assert!(counts.values().all(|count| (420..580).contains(count)), "{counts:?}");
    }
}

/// Stored runs depend on these. A change here is a breaking change.
#[test]
fn orders_and_choices_are_pinned() {
    let (mut grid, dice) = (Grid::wrapping([5, 4]), &mut Random::new(1).stream("pinned", ()));
    assert!(grid.cells_around([0, 0], VonNeumann(1)).eq([[0, 3], [4, 0], [1, 0], [0, 1]]));
    let homes = [0, 1, 0, 2, 1].map(|number| {
        let home = grid.random_empty(dice).unwrap();
        grid.insert(entity(number), home, ()).unwrap();
        home
    });
    let others = [grid.random_cell(dice), grid.random_around([0, 0], Euclidean(2), dice).unwrap()];
    assert_eq!((homes, others), ([[0, 0], [0, 1], [0, 3], [1, 3], [2, 0]], [[4, 0], [0, 1]]));
}

#[test]
fn the_hash_tells_apart_grids_that_will_choose_differently() {
    let hashes = [[0, 1], [1, 0]].map(|order| {
        let (mut grid, mut world) = (Grid::bounded([4, 1]), world_with!(Grid<2>));
        order.into_iter().for_each(|i| grid.insert(entity(i), [i as i32, 0], ()).unwrap());
        grid.remove(entity(order[0]));
        grid.remove(entity(order[1]));
        world.insert_resource(grid);
        world.state_hash().unwrap()
    });
    assert_eq!(BTreeSet::from(hashes).len(), 2);
}

#[test]
fn refusals_name_their_cause() {
    let mut grid = Grid::bounded([2, 2]).exclusive();
    grid.insert(entity(0), [1, 1], ()).unwrap();
    let refusals = [[1, 1], [2, 0]].map(|cell| grid.insert(entity(1), cell, ()).unwrap_err());
    assert_eq!(
        refusals.each_ref().map(SpaceError::to_string),
        [
            "cannot put 1v1 in cell [1, 1]: 0v1 is there, and the grid is exclusive",
            "cannot put 1v1 in cell [2, 0]: it is outside the grid",
        ]
    );
    for extent in [[0, 5], [-2, -2], [1 << 16, 1 << 16], [i32::MAX; 2]] {
        assert!(panic_message(|| Grid::<2>::bounded(extent)).contains("at least 1 cell"));
    }
    let mut crowded = Grid::bounded([2, 2]);
    (0..2).for_each(|i| crowded.insert(entity(i), [0, 0], ()).unwrap());
    assert!(panic_message(|| crowded.exclusive()).contains("several occupants"));
}
