//! Writing one type's values through serde, and proving that they come back the same.
//!
//! No one form suits every serde type, and some fail only for certain values. So each form is read
//! back here and now, under the limits that a load has. A format uses the first that holds.

use std::marker::PhantomData;

use rustc_hash::FxHashSet;
use serde::{Serialize, Serializer, de::DeserializeOwned, ser::SerializeSeq};

use super::{
    SaveError,
    bounded::Budget,
    column::{Column, Typed},
    text::{self, Style},
};
use crate::types::{
    component::Slice,
    serial::{
        Allowance, Form, Input, Manner, Outcome, Outline, Recorder, Shape, Signature, TaggedWriter,
        Value, first_difference,
    },
};

/// The functions that were made for one type.
#[derive(Clone, Copy)]
pub(super) struct Encoders {
    pub value: for<'a> fn(&Slice<'a>, usize) -> &'a dyn Value,
    pub new_column: fn() -> Box<dyn Column>,
    text: fn(&[Slice<'_>], Style) -> Result<String, SaveError>,
}

impl Encoders {
    pub fn of<T: Serialize + DeserializeOwned + 'static>() -> Self {
        Self {
            value: |values, row| &values.typed::<T>()[row],
            new_column: || Box::new(Typed::<T>::also_written()),
            text: to_text::<T>,
        }
    }
}

struct List<'a, T>(&'a [Slice<'a>], PhantomData<T>);

impl<T: Serialize + 'static> Serialize for List<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        // Plain loops, since iterator adapters would be compiled anew for every type.
        for slice in self.0 {
            for value in slice.typed::<T>() {
                list.serialize_element(value)?;
            }
        }
        list.end()
    }
}

pub(super) fn to_text<T: Serialize + 'static>(
    slices: &[Slice<'_>],
    style: Style,
) -> Result<String, SaveError> {
    text::write_list(&List::<T>(slices, PhantomData), style)
}

/// How serde values are written in a binary save or a delta. It is part of the format of a delta.
#[derive(Serialize, serde::Deserialize)]
pub(super) enum BinaryForm {
    Shaped(Shape),
    ByPosition(Shape),
    Tagged,
    Ron,
}

/// The values of one array, on their way into a save.
#[derive(Clone)]
pub(super) struct Outgoing<'a> {
    encoders: Encoders,
    slices: Vec<Slice<'a>>,
    /// No size is too large here: that depends on the size of the whole file.
    allowance: Allowance,
    /// How many items, entries and fields it took to read the last form that held.
    pub items: usize,
}

impl<'a> Outgoing<'a> {
    pub fn new(encoders: Encoders, slices: Vec<Slice<'a>>, depth: usize) -> Self {
        Self { encoders, slices, allowance: Allowance { bytes: usize::MAX, depth }, items: 0 }
    }

    pub fn count(&self) -> usize {
        self.slices.iter().map(|slice| slice.len()).sum()
    }

    /// The same values in order, a few at a time.
    pub fn batches(&self) -> impl Iterator<Item = Self> {
        const ROWS: usize = 256;
        self.slices.iter().flat_map(move |slice| {
            (0..slice.len()).step_by(ROWS).map(move |first| {
                let rows = slice.rows(first..slice.len().min(first + ROWS));
                Self::new(self.encoders, vec![rows], self.allowance.depth)
            })
        })
    }

    fn values(&self) -> impl Iterator<Item = &'a dyn Value> {
        let value = self.encoders.value;
        self.slices.iter().flat_map(move |slice| (0..slice.len()).map(move |row| value(slice, row)))
    }

    /// Lends `prove` a column for the copies that it reads back.
    fn with_copies<R>(&mut self, prove: impl FnOnce(&mut Self, &mut dyn Column) -> R) -> R {
        let mut column = (self.encoders.new_column)();
        let result = prove(self, &mut *column);
        // Rust leaks a value that is being returned if a local's destructor panics.
        drop(column);
        result
    }

    /// The most compact form that the values come back from.
    pub fn binary(&mut self) -> Result<(Vec<u8>, BinaryForm), SaveError> {
        if let Some((bytes, shape)) = self.packed(false) {
            return Ok((bytes, BinaryForm::Shaped(shape)));
        }
        let refusal = match self.tagged() {
            Ok(bytes) => return Ok((bytes, BinaryForm::Tagged)),
            Err(refusal) => refusal,
        };
        Ok(match self.packed(true) {
            Some((bytes, shape)) => (bytes, BinaryForm::ByPosition(shape)),
            None => (self.text(Style::ONE_LINE).map_err(|_| refusal)?.into(), BinaryForm::Ron),
        })
    }

    /// Postcard's bytes and their shape, if the values have one shape and come back from it.
    pub fn packed(&mut self, by_position: bool) -> Option<(Vec<u8>, Shape)> {
        self.with_copies(|this, column| this.prove_packed(column, by_position))
    }

    pub fn tagged(&mut self) -> Result<Vec<u8>, SaveError> {
        self.with_copies(Self::prove_tagged)
    }

    pub fn text(&mut self, style: Style) -> Result<String, SaveError> {
        self.with_copies(|this, column| this.prove_text(column, style))
    }

    fn prove_packed(
        &mut self,
        column: &mut dyn Column,
        by_position: bool,
    ) -> Option<(Vec<u8>, Shape)> {
        let manner = self.manner(false);
        let (mut bytes, mut again, mut allowance) = (Vec::new(), Vec::new(), self.allowance);
        let (mut recorder, mut signatures) = (Recorder::default(), Signature::default());
        let (mut recorded, mut previous) = (FxHashSet::default(), None);
        for value in self.values() {
            let signature = signatures.of(value, manner).ok()?;
            (!signatures.skips_a_field()).then_some(())?;
            if previous.replace(signature) != Some(signature) && recorded.insert(signature) {
                recorder.fit(value, manner).ok()?;
            }
            let start = bytes.len();
            value.pack(&mut bytes).then_some(())?;
            let form =
                if by_position { Form::Unshaped(None) } else { Form::Shaped(&recorder.shape) };
            let mut input = Input::new(&bytes[start..], form, allowance);
            column.read(input.next_value()).ok()?;
            // What serde buffers needs the tagged form, even if these values happen to be alike.
            (input.bytes.is_empty() && !input.met_any).then_some(())?;
            allowance.bytes = input.items_left;
            let copy = column.last()?;
            again.clear();
            let is_same = copy.pack(&mut again)
                && again == bytes[start..]
                && signatures.of(copy, manner).ok()? == signature;
            (is_same || Comparer::new(manner).require_same(value, copy).is_ok()).then_some(())?;
            column.drop_last();
        }
        self.items = self.allowance.bytes - allowance.bytes;
        Some((bytes, recorder.shape))
    }

    fn prove_tagged(&mut self, column: &mut dyn Column) -> Result<Vec<u8>, SaveError> {
        let manner = self.manner(true);
        let (mut writer, mut comparer) = (TaggedWriter::for_reading(), Comparer::new(manner));
        let (mut bytes, mut allowance) = (Vec::new(), self.allowance);
        for value in self.values() {
            let written = writer.write(value, manner).map_err(SaveError::new)?;
            let mut input = Input::new(written, Form::Tagged, allowance);
            column.read(input.next_value()).map_err(unreadable)?;
            if !input.bytes.is_empty() {
                return Err(unreadable("it leaves a part unread"));
            }
            allowance.bytes = input.items_left;
            let copy = column.last().expect("it was just read");
            comparer.require_same(value, copy).map_err(unreadable)?;
            column.drop_last();
            bytes.extend_from_slice(written);
        }
        self.items = self.allowance.bytes - allowance.bytes;
        Ok(bytes)
    }

    pub fn unproved_text(&self, style: Style) -> Result<String, SaveError> {
        (self.encoders.text)(&self.slices, style)
    }

    fn prove_text(&mut self, column: &mut dyn Column, style: Style) -> Result<String, SaveError> {
        let (text, budget) = (self.unproved_text(style)?, Budget::new(self.allowance));
        column.read_text(&text, style.extensions, &budget).map_err(|it| unreadable(it.cause))?;
        let mut comparer = Comparer::new(self.manner(true));
        for (row, value) in self.values().enumerate() {
            let copy = column.value(row).ok_or_else(|| unreadable("a value is missing"))?;
            comparer.require_same(value, copy).map_err(unreadable)?;
        }
        self.items = self.allowance.bytes - budget.items_left();
        Ok(text)
    }

    fn manner(&self, human_readable: bool) -> Manner {
        Manner::within(self.allowance, human_readable)
    }
}

fn unreadable(cause: impl std::fmt::Display) -> SaveError {
    SaveError::new(format_args!("it cannot read back what it writes: {cause}"))
}

struct Comparer {
    writers: [TaggedWriter; 2],
    manner: Manner,
}

impl Comparer {
    fn new(manner: Manner) -> Self {
        Self { writers: [(); 2].map(|()| TaggedWriter::for_comparing()), manner }
    }

    /// Two values are the same if they make the same calls to serde, up to the order of items.
    fn require_same(&mut self, value: &dyn Value, copy: &dyn Value) -> Outcome<()> {
        let [first, second] = &mut self.writers;
        let (written, read) = (first.write(value, self.manner)?, second.write(copy, self.manner)?);
        if written == read {
            return Ok(());
        }
        let written = Outline::of(written)?;
        let Some(fault) = first_difference(&written, &Outline::of(read)?) else {
            return Ok(());
        };
        // A value that writes something new each time, such as its age, has no one form to keep.
        let is_steady = written.is_like(&Outline::of(second.write(value, self.manner)?)?);
        if is_steady { Err(fault) } else { Ok(()) }
    }
}
