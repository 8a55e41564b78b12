//! The ranges of points that a search must test, in the order of the space.

use std::{mem, ops::Range};

use super::{
    Scalar, Space, SpaceKey,
    axis::Strips,
    strip::{Interval, Strip},
};

pub(super) struct Ranges<'s, S, const N: usize, T, K> {
    pub space: &'s Space<S, N, T, K>,
    /// Whether any offset may need wrapping.
    pub meets_seam: bool,
    pub strip: &'s Strip<S, N, T, K>,
    /// What is left of the present range in `strip`.
    pub range: Range<usize>,
    /// The strip's second range, if there is a `head`.
    next_range: Range<usize>,
    /// The strip and the place in it before which points are passed over.
    from: (usize, usize),
    xs: Interval<S>,
    /// Where the part of the window that lies across the seam in `x` ends.
    head: Option<S>,
    ys: Strips,
    ys_left: Strips,
    zs_left: Strips,
    /// The first strip of the present `z`.
    layer: u32,
}

impl<'s, S: Scalar, const N: usize, T: Copy, K: SpaceKey> Ranges<'s, S, N, T, K> {
    #[inline(always)]
    pub fn new(
        space: &'s Space<S, N, T, K>,
        centre: [S; N],
        radius: S,
        from: (usize, usize),
    ) -> Self {
        let (x, y, z) = (&space.axes[0], &space.axes[1], &space.axes[N - 1]);
        let (xs, ys) = (x.window(centre[0], radius), y.window(centre[1], radius));
        let zs = z.window(centre[N - 1], radius);
        Self {
            space,
            meets_seam: x.meets_seam(xs) || y.meets_seam(ys) || z.meets_seam(zs),
            strip: &space.strips[0],
            range: 0..0,
            next_range: 0..0,
            from,
            xs: Interval::new([xs.low, xs.high], x),
            head: xs.head,
            ys: y.strips_in(ys),
            ys_left: if N == 2 { y.strips_in(ys) } else { Strips::NONE },
            zs_left: if N == 2 { Strips::NONE } else { z.strips_in(zs) },
            layer: 0,
        }
    }

    /// Leaves out the strips that it has not reached.
    #[inline(always)]
    pub fn finish(&mut self) {
        (self.ys_left, self.zs_left) = (Strips::NONE, Strips::NONE);
    }

    /// Moves on to the next range, which may be empty.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<()> {
        if !self.next_range.is_empty() {
            self.range = mem::take(&mut self.next_range);
            return Some(());
        }
        let number = loop {
            match self.ys_left.next().map(|y| (self.layer + y) as usize) {
                Some(number) if number < self.from.0 => {}
                Some(number) => break number,
                None if N == 2 => return None,
                None => {
                    self.layer = self.zs_left.next()? * self.space.axes[1].strips;
                    self.ys_left = self.ys;
                }
            }
        };
        self.strip = &self.space.strips[number];
        let first = if number == self.from.0 { self.from.1 } else { 0 };
        let range = self.strip.candidates(self.xs);
        self.range = range.start.max(first)..range.end;
        if let Some(head) = self.head {
            let end =
                self.strip.candidates(Interval::new([S::ZERO, head], &self.space.axes[0])).end;
            self.next_range = self.range.start.max(end)..range.end;
            self.range = first..end;
        }
        Some(())
    }
}
