//! The ranges of points that a search must test, in the order of the space.

use std::{array, mem, ops::Range};

use super::{
    Scalar, Space, SpaceKey,
    axis::Strips,
    ruler::Ruler,
    strip::{Interval, Strip},
};

pub(super) struct Ranges<'s, S, const N: usize, T, K> {
    space: &'s Space<S, N, T, K>,
    pub ruler: Ruler<'s, S, N>,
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

impl<'s, S: Scalar, const N: usize, T: Copy + Send, K: SpaceKey> Ranges<'s, S, N, T, K> {
    /// There are none for a bad centre, or a negative or NaN radius.
    #[inline(always)]
    pub fn new(
        space: &'s Space<S, N, T, K>,
        centre: [S; N],
        radius: S,
        from: (usize, usize),
    ) -> Self {
        let admitted = space.admit(centre).filter(|_| radius >= S::ZERO);
        let (axes, centre) = (&space.axes, admitted.unwrap_or(centre));
        let windows: [_; N] = array::from_fn(|axis| axes[axis].window(centre[axis], radius));
        let meets_seam = (0..N).any(|axis| axes[axis].meets_seam(windows[axis]));
        let (xs, ys) = (windows[0], axes[1].strips_in(windows[1]));
        let is_valid = admitted.is_some();
        Self {
            space,
            ruler: Ruler { axes, centre, meets_seam },
            strip: &space.strips[0],
            range: 0..0,
            next_range: 0..0,
            from,
            xs: Interval::new([xs.low, xs.high], &space.axes[0]),
            head: xs.head,
            ys,
            ys_left: if N == 2 && is_valid { ys } else { Strips::NONE },
            zs_left: if N == 3 && is_valid {
                axes[N - 1].strips_in(windows[N - 1])
            } else {
                Strips::NONE
            },
            layer: 0,
        }
    }

    /// Moves on to the next strip, and takes both its ranges.
    #[inline(always)]
    pub fn next_strip(&mut self) -> Option<[Range<usize>; 2]> {
        self.advance()?;
        Some([mem::take(&mut self.range), mem::take(&mut self.next_range)])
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
