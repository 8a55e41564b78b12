//! Choosing cells at random.

use rand::{Rng, RngExt, seq::IndexedRandom};

use super::{Grid, Neighbourhood};

/// These need the Cargo feature `random`. Each choice is uniform, and O(1) on average.
impl<const N: usize, T: Copy> Grid<N, T> {
    /// Any cell.
    pub fn random_cell(&self, rng: &mut (impl Rng + ?Sized)) -> [i32; N] {
        self.lattice.extent.map(|side| rng.random_range(0..side))
    }

    /// An empty cell, however few are left. `None` if the grid is full.
    pub fn random_empty(&self, rng: &mut (impl Rng + ?Sized)) -> Option<[i32; N]> {
        self.empty.choose(rng).map(|&index| self.lattice.cell(index))
    }

    /// One of [`cells_around`](Self::cells_around), empty or not. `None` if there are none.
    #[inline(always)]
    pub fn random_around(
        &self,
        centre: impl Into<[i32; N]>,
        neighbourhood: Neighbourhood,
        rng: &mut (impl Rng + ?Sized),
    ) -> Option<[i32; N]> {
        self.lattice.random_around(centre.into(), neighbourhood, rng)
    }
}
