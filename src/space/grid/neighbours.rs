//! Walking the occupants of a neighbourhood, a slice of cells at a time.

use std::{ptr, slice};

use super::{
    Neighbourhood, Occupant,
    cell::Cell,
    neighbourhood::{Lattice, Runs},
};

pub(super) struct Neighbours<'g, const N: usize, T> {
    lattice: &'g Lattice<N>,
    all: &'g [Cell<T>],
    centre: &'g Cell<T>,
    /// What is left of the present cell, and of the present run.
    crowd: slice::Iter<'g, Occupant<T>>,
    run: slice::Iter<'g, Cell<T>>,
    /// The usual neighbourhood is a rectangle, whose rows are found by adding.
    next_row: usize,
    rows_left: u32,
    width: usize,
    /// For any other.
    runs: Option<Runs<N>>,
}

impl<'g, const N: usize, T> Neighbours<'g, N, T> {
    #[inline(always)]
    pub fn new(
        lattice: &'g Lattice<N>,
        all: &'g [Cell<T>],
        centre: [i32; N],
        shape: Neighbourhood,
    ) -> Self {
        let around = lattice.around(centre, shape);
        let (next_row, width, rows_left, runs) = match around.as_rectangle() {
            Some((first, width, height)) => {
                (lattice.index(first), width as usize, height as u32, None)
            }
            None => (0, 0, 0, Some(around.runs())),
        };
        let (centre, crowd, run) = (&all[lattice.index(around.centre)], [].iter(), [].iter());
        Self { lattice, all, centre, crowd, run, next_row, rows_left, width, runs }
    }

    #[inline(always)]
    fn next_run(&mut self) -> Option<&'g [Cell<T>]> {
        if self.rows_left > 0 {
            let first = self.next_row;
            self.next_row += self.lattice.extent[0] as usize;
            self.rows_left -= 1;
            return Some(&self.all[first..first + self.width]);
        }
        let (first, len) = self.runs.as_mut()?.next()?;
        Some(&self.all[self.lattice.index(first)..][..len as usize])
    }
}

impl<const N: usize, T: Copy> Iterator for Neighbours<'_, N, T> {
    type Item = Occupant<T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Occupant<T>> {
        if let Some(&occupant) = self.crowd.next() {
            return Some(occupant);
        }
        loop {
            match self.run.next() {
                Some(cell) if ptr::eq(cell, self.centre) => {}
                Some(Cell::One(only)) => return Some(*only),
                Some(Cell::Empty(_)) => {}
                Some(Cell::Many(crowd)) => {
                    self.crowd = crowd.occupants().iter();
                    return self.crowd.next().copied();
                }
                None => self.run = self.next_run()?.iter(),
            }
        }
    }

    /// Plain nested loops, for `count`, `sum` and the like.
    #[inline(always)]
    fn fold<A, F: FnMut(A, Occupant<T>) -> A>(mut self, init: A, mut fold: F) -> A {
        let mut folded = self.crowd.by_ref().copied().fold(init, &mut fold);
        let mut run = self.run.as_slice();
        loop {
            for cell in run {
                match cell {
                    _ if ptr::eq(cell, self.centre) => {}
                    Cell::One(only) => folded = fold(folded, *only),
                    Cell::Empty(_) => {}
                    Cell::Many(crowd) => {
                        std::hint::cold_path();
                        folded = crowd.occupants().iter().copied().fold(folded, &mut fold);
                    }
                }
            }
            let Some(next) = self.next_run() else { return folded };
            run = next;
        }
    }
}
