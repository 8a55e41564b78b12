//! A grid of cells, with a list of the empty ones.

mod cell;
pub(super) mod neighbourhood;
mod neighbours;
#[cfg(feature = "random")]
mod random;

use std::{
    fmt,
    hash::{Hash, Hasher},
    mem,
};

use cell::{Cell, Crowd};
use neighbourhood::Lattice;
pub use neighbourhood::Neighbourhood;
use neighbours::Neighbours;
use rustc_hash::FxHashMap;

use super::SpaceError;
use crate::Entity;

const MOST_SPARE_CROWDS: usize = 256;

/// Cells in `N` = 2 or 3 dimensions that hold entities, each with a copy of some data `T`.
///
/// A cell is anything that converts into `[i32; N]`. An entity is in at most one cell. The exception
/// is [`Entity::DEAD`], which stands for a nameless occupant such as a wall: each insert adds one,
/// and only [`retain`](Self::retain) removes them.
///
/// ```
/// # use shoal_ecs::{prelude::*, space::{Grid, Neighbourhood}};
/// let mut world = World::new();
/// let [rook, pawn] = [(); 2].map(|()| world.spawn(()));
///
/// let mut board = Grid::bounded([8, 8]).exclusive();
/// board.insert(rook, [0, 0], 'R')?;
/// board.insert(pawn, [0, 1], 'P')?;
/// assert!(board.insert(rook, [0, 1], 'R').is_err());
/// let beside = board.neighbours([0, 0], Neighbourhood::Moore(1));
/// assert_eq!(String::from_iter(beside.map(|piece| piece.data)), "P");
/// # Ok::<(), shoal_ecs::space::SpaceError>(())
/// ```
#[derive(Clone)]
pub struct Grid<const N: usize, T = ()> {
    lattice: Lattice<N>,
    is_exclusive: bool,
    cells: Vec<Cell<T>>,
    /// Random choices index this list, so its order is part of the state.
    pub(super) empty: Vec<u32>,
    homes: FxHashMap<Entity, [i32; N]>,
    len: usize,
    /// Lists that cells no longer need, so that walkers who meet and part allocate nothing.
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    spare_crowds: Vec<Box<Crowd<T>>>,
}

/// What a [`Grid`] holds for an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Occupant<T = ()> {
    /// Who it is.
    pub entity: Entity,
    /// The data that was given with it.
    pub data: T,
}

impl<const N: usize, T: Copy> Grid<N, T> {
    /// An empty grid with `extent` cells along each axis, counted from zero. O(cells).
    ///
    /// # Panics
    /// If a side has no cell, or there are more than 2^30 in all.
    #[track_caller]
    pub fn bounded(extent: impl Into<[i32; N]>) -> Self {
        Self::new(extent, [false; N])
    }

    /// Like [`bounded`](Self::bounded), but each side joins the opposite one, and cells are wrapped
    /// as they come in.
    ///
    /// # Panics
    /// As `bounded` does.
    #[track_caller]
    pub fn wrapping(extent: impl Into<[i32; N]>) -> Self {
        Self::new(extent, [true; N])
    }

    /// An empty grid that is [`wrapping`](Self::wrapping) along each axis that is `true` in `wraps`,
    /// and [`bounded`](Self::bounded) along the others. O(cells).
    ///
    /// # Panics
    /// As `bounded` does.
    #[track_caller]
    pub fn new(extent: impl Into<[i32; N]>, wraps: [bool; N]) -> Self {
        Self::on(super::or_panic(Lattice::new(extent.into(), wraps)))
    }

    pub(super) fn on(lattice: Lattice<N>) -> Self {
        let all = 0..lattice.cell_count() as u32;
        let (cells, empty) = (all.clone().map(Cell::Empty).collect(), all.collect());
        let (homes, spare_crowds) = Default::default();
        Self { lattice, is_exclusive: false, cells, empty, homes, len: 0, spare_crowds }
    }

    /// Allows only one occupant in a cell.
    ///
    /// # Panics
    /// If a cell has several already.
    #[must_use]
    #[track_caller]
    pub fn exclusive(self) -> Self {
        let is_crowded = self.len > self.cells.len() - self.empty.len();
        assert!(!is_crowded, "a cell has several occupants; make the grid exclusive while empty");
        Self { is_exclusive: true, ..self }
    }

    /// How many cells lie along each axis.
    pub fn extent(&self) -> [i32; N] {
        self.lattice.extent
    }

    /// Whether every axis wraps.
    pub fn wraps(&self) -> bool {
        self.lattice.wrapping.is_total()
    }

    /// Whether each axis wraps.
    pub fn wrapped_axes(&self) -> [bool; N] {
        self.lattice.wrapping.0
    }

    /// Whether it was made [`exclusive`](Self::exclusive).
    pub fn is_exclusive(&self) -> bool {
        self.is_exclusive
    }

    /// How many occupants it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no occupant.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Every cell, with `x` changing fastest.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = [i32; N]> + use<N, T> {
        let lattice = self.lattice;
        (0..self.cells.len() as u32).map(move |index| lattice.cell(index))
    }

    /// The cells with no occupant, in an order that follows from the edits so far.
    pub fn empty_cells(&self) -> impl ExactSizeIterator<Item = [i32; N]> {
        self.empty.iter().map(|&index| self.lattice.cell(index))
    }

    /// A cell's place in [`cells`](Self::cells), to index a `Vec` of terrain. `None` if outside.
    #[inline]
    pub fn index_of(&self, cell: impl Into<[i32; N]>) -> Option<usize> {
        self.lattice.admit(cell.into()).map(|cell| self.lattice.index(cell))
    }

    /// Every occupant with its cell, in the order of the cells and then of arrival. O(cells).
    pub fn iter(&self) -> impl Iterator<Item = ([i32; N], Occupant<T>)> {
        let (mut cells, mut rest, mut at) = (self.cells.iter().enumerate(), [].iter(), [0; N]);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if let Some(&occupant) = rest.next() {
                    return Some((at, occupant));
                }
                let (index, cell) = cells.find(|(_, cell)| !matches!(cell, Cell::Empty(_)))?;
                (at, rest) = (self.lattice.cell(index as u32), cell.occupants().iter());
                Some((at, *rest.next()?))
            },
        )
    }

    /// A cell's occupants, in order of arrival. A cell outside has none. O(1).
    #[inline]
    pub fn at(&self, cell: impl Into<[i32; N]>) -> &[Occupant<T>] {
        self.index_of(cell).map_or(&[], |index| self.cells[index].occupants())
    }

    /// The cell that an entity is in. O(1).
    #[inline]
    pub fn cell_of(&self, entity: Entity) -> Option<[i32; N]> {
        self.homes.get(&entity).copied()
    }

    /// The cells of a neighbourhood, each once, by rising offset with `x` changing fastest. It
    /// allocates nothing. A centre outside has none.
    #[inline]
    pub fn cells_around(
        &self,
        centre: impl Into<[i32; N]>,
        neighbourhood: Neighbourhood,
    ) -> impl Iterator<Item = [i32; N]> {
        self.lattice.around(centre.into(), neighbourhood).cells()
    }

    /// The occupants of [`cells_around`](Self::cells_around). Those of the centre are not included.
    #[inline(always)]
    pub fn neighbours(
        &self,
        centre: impl Into<[i32; N]>,
        neighbourhood: Neighbourhood,
    ) -> impl Iterator<Item = Occupant<T>> {
        Neighbours::new(&self.lattice, &self.cells, centre.into(), neighbourhood)
    }

    /// Adds an entity, or moves it and replaces its data. Leaving a cell costs as [`remove`](Self::remove) does.
    /// An entity that stays in its cell keeps its place in the order.
    ///
    /// # Errors
    /// If the cell is outside, or taken in an exclusive grid. The grid is then unchanged.
    #[inline]
    pub fn insert(
        &mut self,
        entity: Entity,
        cell: impl Into<[i32; N]>,
        data: T,
    ) -> Result<(), SpaceError> {
        let given = cell.into();
        let outside = || SpaceError::OutsideGrid { entity, cell: given.into() };
        let cell = self.lattice.admit(given).ok_or_else(outside)?;
        let (index, is_named) = (self.lattice.index(cell), entity != Entity::DEAD);
        if let (true, [first, ..]) = (self.is_exclusive, self.cells[index].occupants())
            && (first.entity != entity || !is_named)
        {
            return Err(SpaceError::Occupied { entity, cell: cell.into(), occupant: first.entity });
        }
        let occupant = Occupant { entity, data };
        match self.homes.get_mut(&entity).map(|home| mem::replace(home, cell)) {
            Some(home) if home == cell => {
                self.replace(index, occupant);
                return Ok(());
            }
            Some(home) => _ = self.leave(home, entity),
            None if is_named => _ = self.homes.insert(entity, cell),
            None => {}
        }
        self.enter(index, occupant);
        Ok(())
    }

    /// Takes out an entity, if it is in the grid. It shifts the occupants of its cell that came
    /// before it or those that came after, whichever are fewer.
    pub fn remove(&mut self, entity: Entity) -> Option<Occupant<T>> {
        let home = self.homes.remove(&entity)?;
        self.leave(home, entity)
    }

    /// Removes the occupants that `keep` refuses, given each with its cell. O(cells + occupants).
    pub fn retain(&mut self, mut keep: impl FnMut([i32; N], Occupant<T>) -> bool) {
        for (index, cell) in self.cells().enumerate() {
            let mut stays = |occupant: &Occupant<T>| {
                let stays = keep(cell, *occupant);
                if !stays {
                    self.homes.remove(&occupant.entity);
                    self.len -= 1;
                }
                stays
            };
            let is_vacated = match &mut self.cells[index] {
                Cell::Empty(_) => false,
                Cell::One(only) => !stays(only),
                Cell::Many(crowd) => {
                    crowd.retain(stays);
                    crowd.occupants().is_empty()
                }
            };
            if is_vacated {
                self.vacate(index);
            }
        }
    }

    #[inline(never)]
    fn replace(&mut self, index: usize, occupant: Occupant<T>) {
        let held = match &mut self.cells[index] {
            Cell::Empty(_) => None,
            Cell::One(only) => Some(only),
            Cell::Many(crowd) => crowd.get_mut(occupant.entity),
        };
        *held.expect("an entity is in its home") = occupant;
    }

    #[inline(always)]
    fn enter(&mut self, index: usize, occupant: Occupant<T>) {
        self.len += 1;
        let cell = &mut self.cells[index];
        match *cell {
            Cell::Empty(place) => {
                overwrite(cell, Cell::One(occupant));
                self.empty.swap_remove(place as usize);
                if let Some(&moved) = self.empty.get(place as usize) {
                    overwrite(&mut self.cells[moved as usize], Cell::Empty(place));
                }
            }
            Cell::One(first) => {
                let mut crowd = self.spare_crowds.pop().unwrap_or_else(|| Box::new(Crowd::new()));
                crowd.push(first);
                crowd.push(occupant);
                overwrite(cell, Cell::Many(crowd));
            }
            Cell::Many(ref mut crowd) => crowd.push(occupant),
        }
    }

    #[inline(always)]
    fn leave(&mut self, home: [i32; N], entity: Entity) -> Option<Occupant<T>> {
        let index = self.lattice.index(home);
        let (leaver, is_vacated) = match &mut self.cells[index] {
            Cell::Empty(_) => return None,
            Cell::One(only) => (*only, true),
            Cell::Many(crowd) => (crowd.remove(entity)?, crowd.occupants().is_empty()),
        };
        self.len -= 1;
        if is_vacated {
            self.vacate(index);
        }
        Some(leaver)
    }

    #[inline(always)]
    fn vacate(&mut self, index: usize) {
        let vacant = Cell::Empty(self.empty.len() as u32);
        if let Cell::Many(crowd) = mem::replace(&mut self.cells[index], vacant)
            && crowd.is_reusable()
            && self.spare_crowds.len() < MOST_SPARE_CROWDS
        {
            self.spare_crowds.push(crowd);
        }
        self.empty.push(index as u32);
    }

    /// Puts the empty cells in a saved order.
    #[cfg(feature = "save")]
    pub(super) fn reorder_empty(&mut self, order: Vec<u32>) -> Result<(), &'static str> {
        let mut sorted = order.clone();
        sorted.sort_unstable();
        self.empty.sort_unstable();
        if sorted != self.empty {
            return Err("the empty cells of a grid are not those that its occupants leave");
        }
        for (place, &index) in (0..).zip(&order) {
            self.cells[index as usize] = Cell::Empty(place);
        }
        self.empty = order;
        Ok(())
    }
}

/// For a cell that owns no memory. An assignment would test for that, and bring the code to free it.
#[inline(always)]
fn overwrite<T>(cell: &mut Cell<T>, new: Cell<T>) {
    debug_assert!(!matches!(cell, Cell::Many(_)));
    mem::forget(mem::replace(cell, new));
}

/// Covers the shape, the occupants, and the order of the empty cells.
impl<const N: usize, T: Copy + Hash> Hash for Grid<N, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.lattice, self.is_exclusive, &self.empty, self.len).hash(state);
        self.iter().for_each(|occupant| occupant.hash(state));
    }
}

impl<const N: usize, T> fmt::Debug for Grid<N, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grid")
            .field("extent", &self.lattice.extent)
            .field("wraps", &self.lattice.wrapping)
            .field("is_exclusive", &self.is_exclusive)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
