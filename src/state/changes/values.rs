//! Telling whether values of one type are the same.

use std::ops::Range;

use crate::{
    state::snapshot::{hash_apart, hash_of},
    types::{component::Slice, error::Misuse, registry::Entry},
};

/// `false` if the type offers no way to tell. The slices have one length.
pub(super) fn are_same(entry: &Entry, old: Slice<'_>, new: Slice<'_>) -> bool {
    if entry.value.layout.size() == 0 {
        return true;
    }
    if let Some(bytes) = entry.bytes_of(old) {
        return Some(bytes) == entry.bytes_of(new);
    }
    // A `Hash` may leave out fields that serde sends, and serde may skip fields that are hashed.
    let hash = |values| {
        let by_serde = entry.hash_by_serde;
        let hash = hash_of(|hasher| {
            by_serde.map_or(Ok(()), |hash| hash(entry, values, hasher)).map_err(Misuse)?;
            entry.hash.map_or(Ok(()), |_| hash_apart(entry, values, hasher))
        });
        hash.ok().filter(|_| by_serde.is_some() || entry.hash.is_some())
    };
    hash(old).is_some_and(|old| Some(old) == hash(new))
}

/// The positions below `len` that differ, in order. Few do, as a rule, so `are_same` is first asked
/// about whole stretches.
pub(super) fn differing(len: usize, are_same: &dyn Fn(Range<usize>) -> bool) -> Vec<usize> {
    const STRETCHES: [usize; 3] = [128, 8, 1];
    fn narrow(
        within: Range<usize>,
        steps: &[usize],
        are_same: &dyn Fn(Range<usize>) -> bool,
        found: &mut Vec<usize>,
    ) {
        let [step, finer @ ..] = steps else { return found.push(within.start) };
        for start in within.clone().step_by(*step) {
            let stretch = start..within.end.min(start + step);
            if !are_same(stretch.clone()) {
                narrow(stretch, finer, are_same, found);
            }
        }
    }
    let mut found = Vec::new();
    narrow(0..len, &STRETCHES, are_same, &mut found);
    found
}
