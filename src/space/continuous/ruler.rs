//! Measuring from the centre of a search.

use std::{array, ops::Range};

use super::{
    Neighbour, Point, Scalar,
    axis::Axis,
    lanes::{self, LANES},
    strip::Strip,
};

#[derive(Clone, Copy)]
pub(super) struct Ruler<'s, S, const N: usize> {
    pub axes: &'s [Axis<S>; N],
    /// After any wrapping.
    pub centre: [S; N],
    /// Whether any offset may need wrapping.
    pub meets_seam: bool,
}

impl<S: Scalar, const N: usize> Ruler<'_, S, N> {
    /// A bit for each of the first `LANES` points of `range`, in `strip`, whose squared
    /// distance is at most `limit`.
    #[inline(always)]
    pub fn hits<T, K>(
        &self,
        strip: &Strip<S, N, T, K>,
        Range { start, end }: Range<usize>,
        limit: S,
    ) -> u32 {
        let distances_squared = match self.meets_seam {
            true => self.distances_squared::<true>(&strip.coordinates, start),
            false => self.distances_squared::<false>(&strip.coordinates, start),
        };
        lanes::at_most(distances_squared, limit) & ((1 << (end - start).min(LANES)) - 1)
    }

    #[inline(always)]
    fn offset<const MEETS_SEAM: bool>(&self, axis: usize, to: S) -> S {
        let from = self.centre[axis];
        if MEETS_SEAM { self.axes[axis].offset(from, to) } else { to - from }
    }

    /// Has no branch, so that it vectorises.
    #[inline(always)]
    fn distances_squared<const MEETS_SEAM: bool>(
        &self,
        coordinates: &[Vec<S>; N],
        start: usize,
    ) -> [S; LANES] {
        let mut distances_squared = [S::ZERO; LANES];
        for (axis, coordinates) in coordinates.iter().enumerate() {
            let coordinates = &coordinates[start..start + LANES];
            for lane in 0..LANES {
                let offset = self.offset::<MEETS_SEAM>(axis, coordinates[lane]);
                let square = offset * offset;
                distances_squared[lane] =
                    if axis == 0 { square } else { distances_squared[lane] + square };
            }
        }
        distances_squared
    }

    #[inline(always)]
    pub fn neighbour<T: Copy, K: Copy>(&self, point: &Point<S, N, T, K>) -> Neighbour<S, N, T, K> {
        let Point { entity, position, data } = *point;
        let mut offset: [S; N] = array::from_fn(|axis| position[axis] - self.centre[axis]);
        if self.meets_seam {
            std::hint::cold_path();
            offset = array::from_fn(|axis| self.axes[axis].shortest(offset[axis]));
        }
        let squares = offset.map(|length| length * length);
        let distance_squared = (1..N).fold(squares[0], |sum, axis| sum + squares[axis]);
        Neighbour { entity, position, data, offset, distance_squared }
    }
}
