//! Moving many lists onto the end of one, on the pool.
//!
//! Invariant: the list grows only by values that were written into its spare room.
#![allow(unsafe_code)]

use super::pool::Workers;

/// About what is copied in the time of one of the items that [`Workers::for_items`] counts.
const BYTES_PER_ITEM: usize = 32;

/// Equals `list.append(part)` for each part in turn.
pub(crate) fn append_all<'a, T: Send + 'a>(
    list: &mut Vec<T>,
    parts: impl Iterator<Item = &'a mut Vec<T>>,
) {
    let parts = Vec::from_iter(parts.filter(|part| !part.is_empty()));
    let count: usize = parts.iter().map(|part| part.len()).sum();
    list.reserve(count);
    let mut spare = list.spare_capacity_mut();
    let with_room = parts
        .into_iter()
        .map(|part| (spare.split_off_mut(..part.len()).expect("there is room for all"), part));
    Workers::for_items(count * size_of::<T>() / BYTES_PER_ITEM).for_each(
        with_room,
        |(room, part)| {
            // SAFETY: the room is as long as the part, which gives its values up.
            unsafe {
                part.as_ptr().copy_to_nonoverlapping(room.as_mut_ptr().cast(), part.len());
                part.set_len(0);
            }
        },
    );
    // SAFETY: the rooms were the first `count` spare places, and each was filled.
    unsafe { list.set_len(list.len() + count) };
}
