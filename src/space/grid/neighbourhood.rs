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

    /// How far it reaches along `x`, in the row at this offset. `None` if it misses the row. The offset is
    /// within the radius on each axis.
    #[inline(always)]
    fn half_width<const N: usize>(self, offset: [i32; N]) -> Option<i32> {
        let lengths = offset[1..].iter().map(|length| u64::from(length.unsigned_abs()));
        let width = match self {
            Self::Moore(_) => u64::MAX,
            Self::VonNeumann(radius) => u64::from(radius).checked_sub(lengths.sum())?,
            Self::Euclidean(radius) => {
                let squares = lengths.map(|length| length * length).sum();
                u64::from(radius).pow(2).checked_sub(squares)?.isqrt()
            }
        };
        Some(width.try_into().unwrap_or(i32::MAX))
    }

    /// For an offset that is within the radius on each axis.
    #[cfg(feature = "random")]
    #[inline(always)]
    fn covers<const N: usize>(self, offset: [i32; N]) -> bool {
        offset != [0; N] && self.half_width(offset).is_some_and(|width| offset[0].abs() <= width)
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
        let is_inside = |axis: usize| (cell[axis] as u32) < self.extent[axis] as u32;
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

    /// Whether the box of a neighbourhood lies inside without wrapping.
    #[inline(always)]
    fn has_room(&self, centre: [i32; N], shape: Neighbourhood) -> bool {
        let radius = i64::from(shape.radius());
        (0..N).all(|axis| {
            let at = i64::from(centre[axis]);
            at >= radius && at + radius < self.extent[axis].into()
        })
    }

    /// One of the cells [`around`](Self::around) a centre, if there are any.
    #[cfg(feature = "random")]
    #[inline(always)]
    pub fn random_around(
        &self,
        centre: [i32; N],
        shape: Neighbourhood,
        rng: &mut (impl rand::Rng + ?Sized),
    ) -> Option<[i32; N]> {
        if !self.has_room(centre, shape) {
            return self.random_at_edge(centre, shape, rng);
        }
        let offset = self.around(centre, shape).random_offset(rng)?;
        Some(array::from_fn(|axis| centre[axis] + offset[axis]))
    }

    #[cfg(feature = "random")]
    #[inline(never)]
    fn random_at_edge(
        &self,
        centre: [i32; N],
        shape: Neighbourhood,
        rng: &mut (impl rand::Rng + ?Sized),
    ) -> Option<[i32; N]> {
        let around = self.around(centre, shape);
        around.random_offset(rng).map(|offset| around.cell(offset))
    }

    #[inline(always)]
    pub fn around(&self, centre: [i32; N], shape: Neighbourhood) -> Around<N> {
        if self.has_room(centre, shape) {
            let (extent, radius) = (self.extent, shape.radius() as i32);
            return Around { extent, centre, shape, low: [-radius; N], high: [radius; N] };
        }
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
        Around { extent, centre, shape, low, high }
    }
}

/// The cells of a neighbourhood, taken from the box of offsets `low..=high`.
#[derive(Clone, Copy)]
pub(in crate::space) struct Around<const N: usize> {
    extent: [i32; N],
    pub centre: [i32; N],
    shape: Neighbourhood,
    low: [i32; N],
    high: [i32; N],
}

impl<const N: usize> Around<N> {
    #[inline(always)]
    fn cell(&self, offset: [i32; N]) -> [i32; N] {
        array::from_fn(|axis| match self.centre[axis] + offset[axis] {
            at if (at as u32) < self.extent[axis] as u32 => at,
            at => {
                std::hint::cold_path();
                if at < 0 { at + self.extent[axis] } else { at - self.extent[axis] }
            }
        })
    }

    #[inline(always)]
    pub fn runs(self) -> Runs<N> {
        Runs { around: self, next_row: self.low, beyond_seam: (self.centre, 0) }
    }

    /// For a square in a plane that crosses no seam: its first cell, its width and its height.
    #[inline(always)]
    pub fn as_rectangle(&self) -> Option<([i32; N], i32, i32)> {
        let first: [i32; N] = array::from_fn(|axis| self.centre[axis] + self.low[axis]);
        let fits = |axis: usize| {
            first[axis] >= 0 && self.centre[axis] + self.high[axis] < self.extent[axis]
        };
        let side = |axis: usize| self.high[axis] - self.low[axis] + 1;
        let is_plain =
            N == 2 && matches!(self.shape, Neighbourhood::Moore(_)) && fits(0) && fits(1);
        is_plain.then(|| (first, side(0), side(1)))
    }

    #[inline]
    pub fn cells(self) -> impl Iterator<Item = [i32; N]> {
        let cells = self.runs().flat_map(|(first, len)| {
            (first[0]..first[0] + len)
                .map(move |x| array::from_fn(|a| if a == 0 { x } else { first[a] }))
        });
        cells.filter(move |&cell| cell != self.centre)
    }

    /// Draws from the box until the shape is hit, which a fair share of the box does.
    #[cfg(feature = "random")]
    #[inline(always)]
    fn random_offset(&self, rng: &mut (impl rand::Rng + ?Sized)) -> Option<[i32; N]> {
        use rand::RngExt;
        if self.low == self.high {
            return None;
        }
        loop {
            let mut offset = [0; N];
            for (axis, length) in offset.iter_mut().enumerate() {
                *length = rng.random_range(self.low[axis]..=self.high[axis]);
            }
            if self.shape.covers(offset) {
                return Some(offset);
            }
        }
    }
}

/// A neighbourhood and its centre, as *runs* of cells along `x`: the first of each, and their number. A
/// row is one run, or two if it crosses the seam.
pub(in crate::space) struct Runs<const N: usize> {
    around: Around<N>,
    /// As an offset.
    next_row: [i32; N],
    beyond_seam: ([i32; N], i32),
}

impl<const N: usize> Iterator for Runs<N> {
    type Item = ([i32; N], i32);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.beyond_seam.1 > 0 {
            std::hint::cold_path();
            return Some((self.beyond_seam.0, std::mem::take(&mut self.beyond_seam.1)));
        }
        let Around { extent, shape, low, high, .. } = self.around;
        while self.next_row[N - 1] <= high[N - 1] {
            let mut offset = self.next_row;
            self.next_row[1] += 1;
            if N == 3 && self.next_row[1] > high[1] {
                self.next_row[1] = low[1];
                self.next_row[N - 1] += 1;
            }
            let Some(width) = shape.half_width(offset) else { continue };
            offset[0] = low[0].max(-width);
            let (first, len) = (self.around.cell(offset), high[0].min(width) - offset[0] + 1);
            let before_seam = extent[0] - first[0];
            if len <= before_seam {
                return Some((first, len));
            }
            std::hint::cold_path();
            self.beyond_seam = (first, len - before_seam);
            self.beyond_seam.0[0] = 0;
            return Some((first, before_seam));
        }
        None
    }
}
