//! What turns one graph into another, found by looking only at what they do not share.
//!
//! A rollback can put a link back into the middle of its lists. Making links in some order cannot
//! repeat that without remaking every later one, so each new link comes with its place on both sides.

use rustc_hash::FxHashMap;

use super::{End, Graph, List, Side, ends::Ends, shelf::SHELF_SLOTS};

/// A link that moves, or gets another weight, is both cut and made. The fields, in this order, are
/// part of the format of a delta.
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct LinkDifference {
    /// Source and target, sorted.
    pub cut: Vec<[u32; 2]>,
    /// Sorted likewise.
    pub made: Vec<PlacedLink>,
}

#[derive(Clone, Copy)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct PlacedLink {
    /// Source and target.
    pub slots: [u32; 2],
    pub weight: f32,
    /// How many links come before it in the list of its source, and in that of its target.
    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    pub ranks: [u32; 2],
}

impl LinkDifference {
    /// `reused` are the slots that hold one entity in `old` and another in `new`. None of their links
    /// is the same, however alike they look.
    pub fn between(old: &Graph, new: &Graph, reused: &[u32]) -> Self {
        let mut found = [Vec::new(), Vec::new()];
        let sides = [[&old.targets, &new.targets], [&old.sources, &new.sources]];
        for (own_end, sides) in sides.into_iter().enumerate() {
            let mut note = |age: usize, owner: u32, end: End| {
                found[age].push(if own_end == 0 { [owner, end.slot] } else { [end.slot, owner] });
            };
            compare_sides(sides, &mut note);
            for (age, side) in sides.into_iter().enumerate() {
                for &owner in reused {
                    side.of(owner).for_each(|end| note(age, owner, end));
                }
            }
        }
        let [cut, made] = found.map(|mut links| {
            links.sort_unstable();
            links.dedup();
            links
        });
        let place = |slots| new.place(slots).expect("a link is listed at both ends");
        Self { cut, made: made.into_iter().map(place).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.cut.is_empty() && self.made.is_empty()
    }
}

impl Graph {
    pub(super) fn place(&self, slots @ [source, target]: [u32; 2]) -> Option<PlacedLink> {
        let targets = self.targets.of(source);
        let ranks = [targets.rank_of(target)?, self.sources.of(target).rank_of(source)?];
        let weight = targets.get(ranks[0])?.weight;
        Some(PlacedLink { slots, weight, ranks: ranks.map(|rank| rank as u32) })
    }
}

/// Calls `note` with 0 for each end that must be cut and with 1 for each that must be made, and then
/// with its owner.
fn compare_sides([old, new]: [&Side; 2], note: &mut dyn FnMut(usize, u32, End)) {
    for (nth, shelves) in old.0.unshared(&new.0) {
        let list = |age: usize, owner| shelves[age].map_or(List::default(), |it| it.list(owner));
        for on_shelf in 0..=u8::MAX {
            let owner = (nth * SHELF_SLOTS) as u32 + u32::from(on_shelf);
            let (old, new) = (list(0, on_shelf), list(1, on_shelf));
            compare_lists(old, new, &mut |age, end| note(age, owner, end));
        }
    }
}

#[inline]
fn compare_lists(old: List<'_>, new: List<'_>, note: &mut dyn FnMut(usize, End)) {
    if let (Some(old), Some(new)) = (old.hub(), new.hub()) {
        // A leaf that both share stays in place, so what lies between two such is compared by itself.
        for leaves in old.leaves.unshared(&new.leaves).chunk_by(|a, b| a.0 + 1 == b.0) {
            let ends = |age: usize| {
                let present = leaves.iter().filter_map(|(_, pair)| pair[age]);
                Vec::from_iter(present.map(Ends::all).flat_map(|leaf| leaf.ends()))
            };
            compare_ends(&ends(0), &ends(1), note);
        }
    } else if old.len() != new.len() || !old.zip(new).all(|(old, new)| old.is_same(new)) {
        compare_ends(&Vec::from_iter(old), &Vec::from_iter(new), note);
    }
}

/// Notes all but the most ends that both lists have in one order.
fn compare_ends(old: &[End], new: &[End], note: &mut dyn FnMut(usize, End)) {
    let is_same = |(old, new): &(&End, &End)| old.is_same(**new);
    let front = old.iter().zip(new).take_while(is_same).count();
    let (old, new) = (&old[front..], &new[front..]);
    let back = old.iter().rev().zip(new.iter().rev()).take_while(is_same).count();
    let (old, new) = (&old[..old.len() - back], &new[..new.len() - back]);

    let old_places = FxHashMap::from_iter(old.iter().zip(0..).map(|(end, at)| (end.slot, at)));
    let old_place = |end: &End| {
        old_places.get(&end.slot).copied().filter(|&at: &u32| old[at as usize].is_same(*end))
    };
    let places = Vec::from_iter(new.iter().map(old_place));
    let staying = longest_rise(&Vec::from_iter(places.iter().flatten().copied()));
    let stays = |place: Option<u32>| place.is_some_and(|at| staying.binary_search(&at).is_ok());
    old.iter().zip(0..).filter(|&(_, at)| !stays(Some(at))).for_each(|(&end, _)| note(0, end));
    new.iter().zip(places).filter(|&(_, at)| !stays(at)).for_each(|(&end, _)| note(1, end));
}

/// A longest rising subsequence of distinct numbers. O(n log n).
fn longest_rise(numbers: &[u32]) -> Vec<u32> {
    // `lowest_ends[n]` is the position of the lowest number that ends a rise of length `n + 1`.
    let (mut lowest_ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(numbers.len()));
    for (at, &number) in numbers.iter().enumerate() {
        let length = lowest_ends.partition_point(|&end| numbers[end] < number);
        previous.push(length.checked_sub(1).map(|shorter| lowest_ends[shorter]));
        match lowest_ends.get_mut(length) {
            Some(end) => *end = at,
            None => lowest_ends.push(at),
        }
    }
    let backwards = std::iter::successors(lowest_ends.last().copied(), |&at| previous[at]);
    let mut rise = Vec::from_iter(backwards.map(|at| numbers[at]));
    rise.reverse();
    rise
}
