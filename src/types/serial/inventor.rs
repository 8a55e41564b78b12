//! Making up sample values of a serde type. Serde has no other way to say what a type holds.
//!
//! Every option of a sample is `Some` and every list has one item, so only enums need more than one
//! sample. A part goes by a hash of the way to it, which the reader carries as its place.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{
    calls::Name,
    leaf::{Leaf, LeafKind},
};

#[derive(Default)]
pub(crate) struct Inventor {
    /// For each enum by its place: how often it was met, and how many variants it has.
    enums: Mutex<FxHashMap<u32, (usize, usize)>>,
}

impl Inventor {
    /// The place of a part of the value at `place`.
    pub(super) fn inside(place: u32, part: usize) -> u32 {
        (place.rotate_left(13) ^ (part as u32 + 1)).wrapping_mul(0x9E37_79B1)
    }

    /// One is a value that most types accept and few skip. The text also reads as a handle.
    pub(super) fn leaf(kind: LeafKind) -> Leaf<'static> {
        let packed: &[u8] = match kind {
            LeafKind::F32 => return Leaf::F32(1.0),
            LeafKind::F64 => return Leaf::F64(1.0),
            LeafKind::Char => return Leaf::Char('1'),
            LeafKind::Str | LeafKind::Bytes => b"\x031v1",
            // Wider signed numbers are packed with the sign in the lowest bit.
            LeafKind::I16 | LeafKind::I32 | LeafKind::I64 | LeafKind::I128 => &[2],
            _ => &[1],
        };
        Leaf::take(kind, &mut &*packed).expect("those are the bytes of such a leaf")
    }

    /// Each variant in turn, with the place of its contents.
    pub(super) fn variant(&self, place: u32, variants: &'static [Name]) -> Option<(Name, u32)> {
        let mut enums = self.enums.lock();
        let (met, count) = enums.entry(place).or_insert((0, variants.len()));
        let index = met.checked_rem(*count)?;
        *met += 1;
        Some((variants.get(index)?, Self::inside(place, index)))
    }

    pub fn has_made_every_variant(&self) -> bool {
        self.enums.lock().values().all(|(met, count)| met >= count)
    }
}
