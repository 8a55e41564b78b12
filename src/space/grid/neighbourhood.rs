//! The cells of a grid: their numbers, and which are near which.

use std::array;

use crate::space::wrapping::Wrapping;

/// The cells around one, out to a radius. The centre is not among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Neighbourhood {
    /// By Chebyshev distance: a square. In 2D, radius 1 is 8 cells.
    Moore(u32),
    /// By Manhattan distance: a diamond. In 2D, radius 1 is 4 cells.
    VonNeumann(u32),
    /// By straight distance between centres: a disc.
    Euclidean(u32),
}

impl Neighbourhood {
    #[inline]
    fn radius(self) -> u32 {
        let (Self::Moore(radius) | Self::VonNeumann(radius) | Self::Euclidean(radius)) = self;
        radius
    }

    /// For an offset that is within the radius on each axis.
    #[inline]
    fn covers<const N: usize>(self, offset: [i32; N]) -> bool {
        let lengths = offset.iter().map(|length| u64::from(length.unsigned_abs()));
        offset != [0; N]
            && match self {
                Self::Moore(_) => true,
                Self::VonNeumann(radius) => lengths.sum::<u64>() <= radius.into(),
                Self::Euclidean(radius) => {
                    lengths.map(|length| length * length).sum::<u64>() <= u64::from(radius).pow(2)
                }
            }
    }
}

/// Small enough that the sum of a cell and an offset fits an `i32`.
const MOST_CELLS: i32 = 1 << 30;

#[derive(Clone, Copy, Hash)]
pub(in crate::space) struct Lattice<const N: usize> {
    pub extent: [i32; N],
    pub wrapping: Wrapping<N>,
}

impl<const N: usize> Lattice<N> {
    pub fn new(extent: [i32; N], wraps: [bool; N]) -> Result<Self, String> {
        const { assert!(N == 2 || N == 3, "a grid has 2 or 3 dimensions") };
        let cells = extent.iter().fold(1, |cells: i32, &side| cells.saturating_mul(side.max(0)));
        if !(1..=MOST_CELLS).contains(&cells) {
            return Err(format!(
                "a grid needs at least 1 cell on each side and at most 2^30 in all, not {extent:?}"
            ));
        }
        Ok(Self { extent, wrapping: Wrapping(wraps) })
    }

    pub fn cell_count(&self) -> usize {
        self.extent.iter().product::<i32>() as usize
    }

    /// The cell after any wrapping, unless it is outside.
    #[inline]
    pub fn admit(&self, cell: [i32; N]) -> Option<[i32; N]> {
        let is_inside = |axis: usize| (0..self.extent[axis]).contains(&cell[axis]);
        if (0..N).all(is_inside) {
            return Some(cell);
        }
        let wraps_in = (0..N).all(|axis| self.wrapping.0[axis] || is_inside(axis));
        wraps_in.then(|| array::from_fn(|axis| cell[axis].rem_euclid(self.extent[axis])))
    }

    /// The number of an admitted cell.
    #[inline]
    pub fn index(&self, cell: [i32; N]) -> usize {
        (0..N).rev().fold(0, |index, axis| index * self.extent[axis] + cell[axis]) as usize
    }

    #[inline]
    pub fn cell(&self, mut index: u32) -> [i32; N] {
        self.extent.map(|side| {
            let at = index % side as u32;
            index /= side as u32;
            at as i32
        })
    }

    #[inline]
    pub fn around(&self, centre: [i32; N], shape: Neighbourhood) -> Around<N> {
        // A centre outside has no cells around it, as if the radius were zero.
        let (centre, radius) = self.admit(centre).map_or(([0; N], 0), |at| (at, shape.radius()));
        let reach = |room: i32| radius.min(room as u32) as i32;
        let (wraps, extent) = (self.wrapping.0, self.extent);
        // On a ring, each cell is reached by its shortest offset alone.
        let low =
            array::from_fn(|a| -reach(if wraps[a] { (extent[a] - 1) / 2 } else { centre[a] }));
        let high = array::from_fn(|a| {
            reach(if wraps[a] { extent[a] / 2 } else { extent[a] - 1 - centre[a] })
        });
        Around { extent, centre, shape, low, high, next: Some(low) }
    }
}

/// The cells of a neighbourhood, taken from the box of offsets `low..=high`.
pub(in crate::space) struct Around<const N: usize> {
    extent: [i32; N],
    centre: [i32; N],
    shape: Neighbourhood,
    low: [i32; N],
    high: [i32; N],
    next: Option<[i32; N]>,
}

impl<const N: usize> Around<N> {
    #[inline]
    fn cell(&self, offset: [i32; N]) -> Option<[i32; N]> {
        self.shape.covers(offset).then(|| {
            array::from_fn(|axis| match self.centre[axis] + offset[axis] {
                at if at < 0 => at + self.extent[axis],
                at if at >= self.extent[axis] => at - self.extent[axis],
                at => at,
            })
        })
    }

    /// Draws from the box until the shape is hit, which a fair share of the box does.
    #[cfg(feature = "random")]
    #[inline]
    pub fn random(&self, rng: &mut (impl rand::Rng + ?Sized)) -> Option<[i32; N]> {
        use rand::RngExt;
        if self.low == self.high {
            return None;
        }
        loop {
            let offset = array::from_fn(|axis| rng.random_range(self.low[axis]..=self.high[axis]));
            if let Some(cell) = self.cell(offset) {
                return Some(cell);
            }
        }
    }
}

impl<const N: usize> Iterator for Around<N> {
    type Item = [i32; N];

    #[inline]
    fn next(&mut self) -> Option<[i32; N]> {
        loop {
            let offset = self.next.take()?;
            let mut next = offset;
            for axis in 0..N {
                if offset[axis] < self.high[axis] {
                    next[axis] += 1;
                    self.next = Some(next);
                    break;
                }
                next[axis] = self.low[axis];
            }
            if let Some(cell) = self.cell(offset) {
                return Some(cell);
            }
        }
    }
}
