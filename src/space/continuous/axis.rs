//! The geometry of one axis: wrapping, offsets, and its division into strips.

use super::Scalar;

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis<S> {
    pub extent: S,
    /// The longest offset: half the extent if the axis wraps, and otherwise infinite.
    longest: S,
    pub strips: u32,
    strips_per_unit: S,
    marks_per_unit: S,
}

/// The coordinates that a search must look at: `low..=high`, and across the seam `..=head`.
#[derive(Clone, Copy)]
pub(super) struct Window<S> {
    pub head: Option<S>,
    pub low: S,
    pub high: S,
}

/// The strips of a window, in rising order and each once.
#[derive(Clone, Copy)]
pub(super) struct Strips {
    next: u32,
    gap: (u32, u32),
    end: u32,
}

impl<S: Scalar> Axis<S> {
    /// Strips are at least `width` wide, unless one covers the axis.
    pub fn new(extent: S, wraps: bool, width: S, most_strips: u32) -> Self {
        let strips = (extent / width).truncated().clamp(1, most_strips);
        let longest = if wraps { extent / S::of(2.0) } else { S::INFINITY };
        let [strips_per_unit, marks_per_unit] =
            [strips, u32::MAX].map(|n| S::of(n.into()) / extent);
        Self { extent, longest, strips, strips_per_unit, marks_per_unit }
    }

    #[inline(always)]
    pub fn wraps(&self) -> bool {
        self.longest < S::INFINITY
    }

    #[inline(always)]
    pub fn holds(&self, at: S) -> bool {
        at >= S::ZERO && at < self.extent
    }

    #[inline(always)]
    pub fn wrap(&self, at: S) -> S {
        if self.holds(at) || !self.wraps() {
            return at;
        }
        // The remainder of a tiny negative number rounds up to the extent.
        let wrapped = at.modulo(self.extent);
        if wrapped == self.extent { S::ZERO } else { wrapped }
    }

    #[inline(always)]
    pub fn confine(&self, at: S) -> S {
        match self.wrap(at) {
            at if at < S::ZERO => S::ZERO,
            at if at >= self.extent => self.extent.below(),
            at => at,
        }
    }

    /// The shortest way between two wrapped coordinates. It has no branch, so loops vectorise.
    #[inline(always)]
    pub fn offset(&self, from: S, to: S) -> S {
        self.shortest(to - from)
    }

    /// The same, from the difference of the two.
    #[inline(always)]
    pub fn shortest(&self, direct: S) -> S {
        let turn = if direct < S::ZERO { -self.extent } else { self.extent };
        direct - if direct.magnitude() > self.longest { turn } else { S::ZERO }
    }

    /// It never falls as `at` rises, which is all that searches rely on.
    #[inline(always)]
    pub fn strip(&self, at: S) -> u32 {
        (at * self.strips_per_unit).truncated().min(self.strips - 1)
    }

    /// A coordinate on a scale that spans the axis with all of `u32`. It never falls either.
    #[inline(always)]
    pub fn mark(&self, at: S) -> u32 {
        (at * self.marks_per_unit).truncated()
    }

    /// Whether an offset from inside the window may be shorter across the seam.
    #[inline(always)]
    pub fn meets_seam(&self, window: Window<S>) -> bool {
        self.wraps() && !(self.holds(window.low) && self.holds(window.high))
    }

    /// For a window whose ends are in order.
    #[inline(always)]
    pub fn contains(&self, window: Window<S>) -> bool {
        window.low >= S::ZERO && window.high < self.extent
    }

    /// Covers every coordinate whose offset, as rounded, is within the radius, except across the seam.
    #[inline(always)]
    pub fn plain_window(&self, centre: S, radius: S) -> Window<S> {
        let reach = radius + S::SLACK * (radius + centre.magnitude() + self.extent);
        Window { head: None, low: centre - reach, high: centre + reach }
    }

    /// The same, across the seam too.
    #[inline(always)]
    pub fn window(&self, centre: S, radius: S) -> Window<S> {
        let Window { low, high, .. } = self.plain_window(centre, radius);
        match (low < S::ZERO, high >= self.extent) {
            (true, false) if self.wraps() => {
                Window { head: Some(high), low: low + self.extent, high: self.extent }
            }
            (false, true) if self.wraps() => Window { head: Some(high - self.extent), low, high },
            _ => Window { head: None, low, high },
        }
    }

    #[inline(always)]
    pub fn strips_in(&self, window: Window<S>) -> Strips {
        let head = window.head.map_or(0, |head| self.strip(head) + 1);
        let gap = (head, self.strip(window.low).max(head));
        Strips { next: 0, gap, end: self.strip(window.high) + 1 }
    }
}

impl Strips {
    pub const NONE: Self = Self { next: 0, gap: (0, 0), end: 0 };
}

impl Iterator for Strips {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        let strip = if self.next == self.gap.0 { self.gap.1 } else { self.next };
        (strip < self.end).then(|| {
            self.next = strip + 1;
            strip
        })
    }
}
