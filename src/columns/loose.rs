//! Values of one type that are in no table: on their way into one, or taken out of one.
//!
//! Invariant: `len` adjacent values of the type `kind` start at `first`, inside `memory`, and
//! nothing else owns them. They are aligned, unless the memory is `Bytes`: the type is then plain
//! bytes, so they are only ever copied.
#![allow(unsafe_code)]

use std::{alloc::Layout, borrow::Cow, collections::BTreeSet, ptr::NonNull};

use super::Source;
use crate::{
    storage::Block,
    types::{
        component::{Owned, Slice, ValueType, Values},
        panic::HeldPanic,
    },
};

/// It frees the bytes, and drops no value.
#[expect(dead_code, reason = "two of them are held only to be dropped")]
enum Memory<'a> {
    EmptiedVec(Box<dyn Values>),
    Block(Block),
    Bytes(Cow<'a, [u8]>),
}

/// A type for which any bytes of the right size are a value, and which has no destructor.
#[derive(Clone, Copy)]
pub(crate) struct PlainType<'a>(pub(super) &'a ValueType);

impl PlainType<'_> {
    pub fn size(self) -> usize {
        self.0.layout.size()
    }
}

pub(crate) struct LooseValues<'a> {
    kind: ValueType,
    first: NonNull<u8>,
    len: usize,
    memory: Memory<'a>,
    /// The rows whose enable bit is off.
    pub disabled: BTreeSet<usize>,
}

// SAFETY: it owns its values, and only types that are `Send` and `Sync` get here.
unsafe impl Send for LooseValues<'_> {}
// SAFETY: as above; a shared one only lends its values.
unsafe impl Sync for LooseValues<'_> {}

fn block_for(kind: &ValueType, len: usize) -> Block {
    let size = kind.layout.size().saturating_mul(len);
    Block::new(Layout::from_size_align(size, kind.layout.align()).expect("a column fits in memory"))
}

impl<'a> LooseValues<'a> {
    fn new(kind: ValueType, first: NonNull<u8>, len: usize, memory: Memory<'a>) -> Self {
        Self { kind, first, len, memory, disabled: BTreeSet::new() }
    }

    pub fn of_vec<T: Send + Sync + 'static>(values: Vec<T>) -> Self {
        Self::of_values(&ValueType::of::<T>(), Box::new(Owned(values)))
    }

    pub fn of_values(kind: &ValueType, mut values: Box<dyn Values>) -> Self {
        let len = values.as_slice().len();
        assert!(values.as_slice().holds(kind.id, kind.layout.size()), "they are of another type");
        Self::new(kind.clone(), values.give_up(), len, Memory::EmptiedVec(values))
    }

    /// It copies nothing, so the values may be unaligned and cannot be [lent](Self::as_slice).
    pub fn over_bytes(PlainType(kind): PlainType<'_>, bytes: Cow<'a, [u8]>, len: usize) -> Self {
        assert_eq!(Some(bytes.len()), kind.layout.size().checked_mul(len));
        let mut values = Self::new(kind.clone(), NonNull::dangling(), len, Memory::Bytes(bytes));
        if let Memory::Bytes(bytes) = &values.memory {
            values.first = NonNull::from(&**bytes).cast();
        }
        values
    }

    pub fn copy_of_bytes(PlainType(kind): PlainType<'_>, bytes: &[u8], len: usize) -> Self {
        assert_eq!(Some(bytes.len()), kind.layout.size().checked_mul(len));
        let block = block_for(kind, len);
        // SAFETY: the block is new, and is as long as the bytes.
        unsafe { block.start().copy_from_nonoverlapping(NonNull::from(bytes).cast(), bytes.len()) };
        Self::new(kind.clone(), block.start(), len, Memory::Block(block))
    }

    /// No values, and room to [`push`](Self::push) `capacity` of a component type.
    pub fn with_room(kind: &ValueType, capacity: usize) -> Self {
        let block = block_for(kind, capacity);
        Self::new(kind.clone(), block.start(), 0, Memory::Block(block))
    }

    /// # Safety
    /// `value` points at a value of this type, which the caller gives up. This came from
    /// [`with_room`](Self::with_room), has lost no value, and is not full.
    pub unsafe fn push(&mut self, value: NonNull<u8>) {
        let size = self.kind.layout.size();
        // SAFETY: passed on to the caller.
        unsafe { self.first.add(self.len * size).copy_from_nonoverlapping(value, size) };
        self.len += 1;
    }

    /// A list of one value for each field of a bundle, in its order.
    pub fn of_bundle<B: crate::Bundle>(bundle: B) -> Vec<Self> {
        let mut fields = crate::types::bundle::Fields::default();
        B::fields(0, &mut fields);
        let mut lists = Vec::from_iter(fields.0.iter().map(|(kind, _)| Self::with_room(kind, 1)));
        let mut places = lists.iter().map(|list| list.first);
        let columns = B::columns(&mut || places.next().expect("each field has a list"));
        // SAFETY: each column is room for one value of its field.
        unsafe { bundle.write(columns, 0) };
        lists.iter_mut().for_each(|list| list.len = 1);
        lists
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn assert_aligned(&self) {
        assert!(!matches!(self.memory, Memory::Bytes(_)), "unaligned values are only copied");
    }

    pub fn as_slice(&self) -> Slice<'_> {
        self.assert_aligned();
        // SAFETY: they are aligned live values, which a shared borrow keeps as they are.
        unsafe { Slice::new(self.first, self.len, &self.kind) }
    }

    pub fn typed_mut<T: 'static>(&mut self) -> &mut [T] {
        let len = self.as_slice().typed::<T>().len();
        // SAFETY: the line above checked the type and the alignment, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.first.cast().as_ptr(), len) }
    }

    /// Swaps its only value with the one at `place`.
    ///
    /// # Safety
    /// `place` holds a value of the type `kind`, and nothing else borrows it.
    pub unsafe fn swap_with(&mut self, kind: &ValueType, place: NonNull<u8>) {
        assert!(self.len == 1 && self.as_slice().holds(kind.id, kind.layout.size()));
        let [ours, theirs] = [self.first, place].map(|at| at.cast::<std::mem::MaybeUninit<u8>>());
        // SAFETY: they are two values of one type, and both may be written.
        unsafe {
            std::ptr::swap_nonoverlapping(ours.as_ptr(), theirs.as_ptr(), kind.layout.size())
        };
    }

    /// Swaps the value of `row` with the only value of `other`.
    pub fn swap_row(&mut self, row: usize, other: &mut LooseValues<'_>) {
        assert!(row < self.as_slice().len());
        // SAFETY: the row is one of these, and the borrow is exclusive.
        unsafe { other.swap_with(&self.kind, self.first.add(row * self.kind.layout.size())) };
    }

    /// Where the first `count` values are. They now belong to the caller, who must move them before
    /// this is dropped, or leak them.
    pub fn give_up(&mut self, count: usize) -> NonNull<u8> {
        self.len = self.len.checked_sub(count).expect("there is a value for each row");
        // SAFETY: it stays within the values, or at their end.
        let rest = unsafe { self.first.add(count * self.kind.layout.size()) };
        std::mem::replace(&mut self.first, rest)
    }
}

// SAFETY: it writes values of `kind`, and no longer owns them.
unsafe impl Source for LooseValues<'_> {
    fn kind(&self) -> &ValueType {
        &self.kind
    }

    unsafe fn write(&mut self, room: NonNull<u8>, count: usize, _: &mut HeldPanic) -> usize {
        let count = count.min(self.len);
        // SAFETY: the caller has room for them.
        unsafe {
            room.copy_from_nonoverlapping(self.give_up(count), count * self.kind.layout.size())
        };
        count
    }

    fn take_disabled(&mut self) -> BTreeSet<usize> {
        std::mem::take(&mut self.disabled)
    }
}

impl Drop for LooseValues<'_> {
    fn drop(&mut self) {
        if let Some(drop) = self.kind.drop {
            let mut panic = HeldPanic::default();
            // SAFETY: it owns them. A type with a destructor is not plain bytes, so they are aligned.
            unsafe { drop(self.first, self.len, &mut panic) };
            panic.resume();
        }
    }
}
