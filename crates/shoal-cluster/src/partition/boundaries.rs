//! The boxes of the ranks, as a tree of cuts.
//!
//! All the ranks share the whole space. The first half of them is on the low side of one cut and the second
//! on its high side, and so on until each is alone. Keys are a space with one axis.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A key, or up to three coordinates as numbers in the same order.
pub(crate) type Place = [u64; 3];

const SIGN: u64 = 1 << 63;

/// NaN has no place in the order, so it counts as zero.
#[inline(always)]
pub(super) fn place_on_axis(coordinate: f64) -> u64 {
    // Adding zero turns -0 into 0, which it equals.
    let bits = if coordinate.is_nan() { 0 } else { (coordinate + 0.0).to_bits() };
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

fn coordinate_of(place: u64) -> f64 {
    let place = place.clamp(place_on_axis(f64::NEG_INFINITY), place_on_axis(f64::INFINITY));
    f64::from_bits(if place & SIGN == 0 { !place } else { place ^ SIGN })
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cut {
    pub axis: usize,
    /// The first place on its high side.
    pub at: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Boundaries {
    /// By the first rank on the high side. Rank 0 is never that, so the first is not used.
    pub(super) cuts: Vec<Cut>,
    /// Zero for keys.
    pub dimensions: usize,
}

pub(super) fn halves(ranks: &Range<usize>) -> Option<[Range<usize>; 2]> {
    let middle = ranks.start.midpoint(ranks.end);
    (ranks.len() > 1).then_some([ranks.start..middle, middle..ranks.end])
}

/// The places of one rank.
#[derive(Clone, Copy)]
pub(crate) struct Territory {
    first: Place,
    /// `None` where it has no end.
    end: [Option<u64>; 3],
}

/// The coordinates of a box along one axis: from the first, up to but not including the second.
pub(crate) type Side = [f64; 2];

#[inline(always)]
pub(crate) fn is_inside<const N: usize>(
    position: [impl Copy + Into<f64>; N],
    sides: &[Side; N],
) -> bool {
    (0..N).fold(true, |is_inside, axis| {
        let at: f64 = position[axis].into();
        is_inside & (at >= sides[axis][0]) & (at < sides[axis][1])
    })
}

impl Territory {
    const ALL: Self = Self { first: [0; 3], end: [None; 3] };

    fn split(self, Cut { axis, at }: Cut) -> [Self; 2] {
        let [mut low, mut high] = [self; 2];
        low.end[axis] = Some(self.end[axis].map_or(at, |end| end.min(at)));
        high.first[axis] = self.first[axis].max(at);
        [low, high]
    }

    /// From the first, up to but not including the second. The very last key is left out.
    pub fn keys(&self) -> (u64, u64) {
        (self.first[0], self.end[0].unwrap_or(u64::MAX))
    }

    pub fn side(&self, axis: usize) -> Side {
        [coordinate_of(self.first[axis]), self.end[axis].map_or(f64::INFINITY, coordinate_of)]
    }
}

impl Boundaries {
    /// Those of one rank that has all of a space.
    pub fn uncut(dimensions: usize) -> Self {
        Self { cuts: vec![Cut::default()], dimensions }
    }

    pub(super) fn owner_of(&self, place: Place) -> usize {
        let mut ranks = 0..self.cuts.len();
        while let Some([low, high]) = halves(&ranks) {
            let Cut { axis, at } = self.cuts[high.start];
            ranks = if place[axis] < at { low } else { high };
        }
        ranks.start
    }

    pub fn territory(&self, rank: usize) -> Territory {
        let (mut ranks, mut territory) = (0..self.cuts.len(), Territory::ALL);
        while let Some([low, high]) = halves(&ranks) {
            let [below, above] = territory.split(self.cuts[high.start]);
            (ranks, territory) = if low.contains(&rank) { (low, below) } else { (high, above) };
        }
        territory
    }

    /// Calls `visit` with each rank all of whose sides `is_near`, given the axis. That must hold of any
    /// side that contains one of which it holds.
    pub fn for_each_near(
        &self,
        is_near: &impl Fn(usize, Side) -> bool,
        visit: &mut impl FnMut(usize),
    ) {
        self.descend(0..self.cuts.len(), Territory::ALL, is_near, visit);
    }

    fn descend(
        &self,
        ranks: Range<usize>,
        territory: Territory,
        is_near: &impl Fn(usize, Side) -> bool,
        visit: &mut impl FnMut(usize),
    ) {
        let Some(halves) = halves(&ranks) else { return visit(ranks.start) };
        let cut = self.cuts[halves[1].start];
        for (ranks, territory) in halves.into_iter().zip(territory.split(cut)) {
            if is_near(cut.axis, territory.side(cut.axis)) {
                self.descend(ranks, territory, is_near, visit);
            }
        }
    }
}
