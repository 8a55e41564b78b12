//! A number for the kinds of calls that a value makes, without its data.
//!
//! The values of a column mostly share a few signatures, so whatever depends only on the kinds of
//! calls is worked out once for each. A signature means nothing outside this process.

use super::{
    Manner, Outcome, Value,
    calls::{Call, Listener},
};

/// Beyond this many kinds of item in one list, a repeated kind changes the signature.
const MOST_COMPARED: usize = 16;

#[derive(Default)]
pub(crate) struct Signature {
    /// The hash of the calls so far, within the innermost open item.
    hash: u64,
    skips_a_field: bool,
    has_open_map: bool,
    /// For each open list or map: the hash from before it, and where its part of `items` starts.
    open: Vec<(u64, usize)>,
    /// The distinct signatures of the items of the open lists. So a list's signature depends on
    /// neither its length nor its order.
    items: Vec<u64>,
}

impl Signature {
    #[inline]
    pub fn of(&mut self, value: &dyn Value, manner: Manner) -> Outcome<u64> {
        (self.hash, self.skips_a_field, self.has_open_map) = (0, false, false);
        self.open.clear();
        self.items.clear();
        value.sign(self, manner).map(|()| self.hash)
    }

    /// Whether the last value left a field out. In the packed form, the next field's bytes would
    /// be taken for it.
    pub fn skips_a_field(&self) -> bool {
        self.skips_a_field
    }

    /// Whether the last value may have had flattened fields. Their names are data, which the
    /// signature leaves out, and yet they decide how the value is read.
    pub fn may_hide_fields(&self) -> bool {
        self.has_open_map
    }

    #[inline(always)]
    fn add(&mut self, kind: u64, detail: usize) {
        let mixed = (self.hash ^ kind ^ (detail as u64) << 8).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        self.hash = mixed.rotate_left(29);
    }

    /// Names are constants, so their addresses stand for them.
    #[inline(always)]
    fn add_name(&mut self, kind: u64, name: &'static str) {
        self.add(kind, name.as_ptr().addr() ^ name.len().rotate_right(16));
    }

    fn open_items(&mut self, kind: u64) {
        self.add(kind, 0);
        self.open.push((std::mem::take(&mut self.hash), self.items.len()));
    }

    #[inline]
    fn end_item(&mut self) {
        let (item, first) = (std::mem::take(&mut self.hash), self.open.last().map_or(0, |it| it.1));
        if item != 0 && !self.items[first..].iter().take(MOST_COMPARED).any(|&seen| seen == item) {
            self.items.push(item);
        }
    }

    fn end_items(&mut self) {
        self.end_item();
        let (outer, first) = self.open.pop().unwrap_or_default();
        self.hash = self.items.drain(first..).fold(outer, u64::wrapping_add);
        self.add(1, 0);
    }
}

impl Listener for Signature {
    #[inline(always)]
    fn hear(&mut self, call: Call<'_>) -> Outcome<()> {
        match call {
            Call::Leaf(leaf) => self.add(2, leaf.kind() as usize),
            Call::Entity(_) => self.add(14, 0),
            Call::None => self.add(3, 0),
            Call::Some => self.add(4, 0),
            Call::Named { name, .. } => self.add_name(5, name),
            Call::Newtype(name) => self.add_name(6, name),
            Call::Variant(index, name) => self.add_name(7 | u64::from(index) << 32, name),
            Call::List => self.open_items(8),
            Call::Map => self.open_items(9),
            Call::OpenMap => {
                self.has_open_map = true;
                self.open_items(9);
            }
            Call::Item => self.end_item(),
            Call::EndItems => self.end_items(),
            Call::Tuple => self.add(10, 0),
            Call::Struct => self.add(11, 0),
            Call::Field(name) => self.add_name(12, name),
            Call::SkippedField => self.skips_a_field = true,
            Call::End => self.add(13, 0),
        }
        Ok(())
    }
}
