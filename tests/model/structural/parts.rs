//! Sets and lists of component kinds. They are made for every call, so neither allocates.

use std::{fmt, ops::Deref};

use super::components::Kind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KindSet(u16);

impl KindSet {
    pub const EMPTY: Self = Self(0);
    pub const EVERY: Self = Self((1 << Kind::COUNT) - 1);

    pub fn contains(self, kind: Kind) -> bool {
        self.0 >> kind as u16 & 1 == 1
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, kind: Kind) -> bool {
        let is_new = !self.contains(kind);
        self.0 |= 1 << kind as u16;
        is_new
    }

    pub fn remove(&mut self, kind: Kind) {
        self.0 &= !(1 << kind as u16);
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }
}

/// It yields its kinds in their order.
impl Iterator for KindSet {
    type Item = Kind;

    fn next(&mut self) -> Option<Kind> {
        let kind = *Kind::EVERY.get(self.0.trailing_zeros() as usize)?;
        self.remove(kind);
        Some(kind)
    }
}

impl FromIterator<Kind> for KindSet {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        Self(kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind as u16))
    }
}

/// A component: its kind, and the number that it holds.
pub type Part = (Kind, u32);

/// The components of a bundle, in its order.
#[derive(Clone, Copy)]
pub struct Parts {
    len: usize,
    items: [Part; Kind::COUNT],
}

impl Parts {
    pub const fn new() -> Self {
        const { Self { len: 0, items: [(Kind::Tag, 0); Kind::COUNT] } }
    }

    pub fn push(&mut self, part: Part) {
        self.items[self.len] = part;
        self.len += 1;
    }

    pub fn kinds(&self) -> KindSet {
        self.iter().map(|part| part.0).collect()
    }

    pub fn without(&self, kinds: KindSet) -> Self {
        self.iter().copied().filter(|part| !kinds.contains(part.0)).collect()
    }
}

impl Deref for Parts {
    type Target = [Part];

    fn deref(&self) -> &[Part] {
        &self.items[..self.len]
    }
}

impl Extend<Part> for Parts {
    fn extend<I: IntoIterator<Item = Part>>(&mut self, parts: I) {
        parts.into_iter().for_each(|part| self.push(part));
    }
}

impl FromIterator<Part> for Parts {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let mut list = Self::new();
        list.extend(parts);
        list
    }
}

impl PartialEq for Parts {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Parts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
