//! Reading one type's values from bytes or text, within limits.

use std::borrow::Cow;

use bytemuck::Pod;
use ron::extensions::Extensions;
use serde::de::DeserializeOwned;

use super::{
    SaveError,
    audit::Audit,
    bounded::Budget,
    column::{Column, Typed},
    fault::require,
    layout::SavedLayout,
};
use crate::types::{
    component::{Owned, Values},
    describe::Described,
    memory,
    serial::{Allowance, Form, Input, Inventor, Outcome, OutermostNames, Shape, TOO_LARGE},
};

/// An array as a save holds it.
pub(super) enum Encoded<'a> {
    /// `count` values of `size` bytes each, in this machine's byte order.
    Bytes { bytes: Cow<'a, [u8]>, count: usize, size: usize, layout: Option<SavedLayout> },
    /// `count` serde values in a binary form.
    Binary { bytes: Cow<'a, [u8]>, count: usize, encoding: Encoding },
    /// A RON list, and the extensions that it is written with.
    Text(&'a str, Extensions),
    /// One value that is made up as it is read. No save holds this.
    Sample(&'a Inventor),
}

pub(super) enum Encoding {
    Shaped(Shape),
    /// For a type that reads other names than it writes. The shape only shows if it has changed.
    ByPosition(Shape),
    /// Written by version 0.1.
    Unshaped(OutermostNames),
    Tagged,
}

impl Encoding {
    pub fn form(&self) -> Form<'_> {
        match self {
            Self::Shaped(shape) => Form::Shaped(shape),
            Self::ByPosition(_) => Form::Unshaped(None),
            Self::Unshaped(names) => Form::Unshaped(Some(names)),
            Self::Tagged => Form::Tagged,
        }
    }
}

pub(super) type Decoded<T> = Result<Owned<T>, SaveError>;

/// The bytes and the count of raw values that take `wanted` bytes each.
pub(super) fn raw_values<'a>(
    encoded: &'a Encoded<'_>,
    wanted: usize,
    allowance: Allowance,
) -> Result<(&'a [u8], usize), SaveError> {
    let &Encoded::Bytes { ref bytes, count, size, .. } = encoded else {
        return Err(SaveError::new("expected raw bytes"));
    };
    require!(size == wanted, "a value takes {size} bytes in the save and {wanted} here");
    require!(count <= allowance.most_of_size(size), "{TOO_LARGE}");
    Ok((bytes, count))
}

pub(super) fn decode_pod<T: Pod>(encoded: &Encoded<'_>, allowance: Allowance) -> Decoded<T> {
    let size = size_of::<T>();
    let (bytes, count) = raw_values(encoded, size, allowance)?;
    Ok(Owned(if size == 0 {
        vec![T::zeroed(); count]
    } else {
        memory::collect(count, bytes.chunks_exact(size).map(bytemuck::pod_read_unaligned))?
    }))
}

pub(super) fn decode_described(
    described: &Described,
    encoded: &Encoded<'_>,
    allowance: Allowance,
) -> Result<Box<dyn Values>, SaveError> {
    let size = described.description().layout().size();
    let (bytes, count) = raw_values(encoded, size, allowance)?;
    memory::check_room(count, size)?;
    Ok(described.values(bytes, count).expect("a run-time component is never decoded")?)
}

/// `column` is empty.
pub(super) fn decode_serde<T: DeserializeOwned>(
    mut column: Typed<T>,
    encoded: &Encoded<'_>,
    allowance: Allowance,
) -> Decoded<T> {
    let most = allowance.most_of_size(size_of::<T>());
    column.most = most;
    match fill(&mut column, most, encoded, allowance) {
        Ok(()) => Ok(column.values),
        Err(error) => {
            // Rust leaks a value that is being returned if a local's destructor panics.
            drop(column);
            Err(error)
        }
    }
}

fn fill(
    column: &mut dyn Column,
    most: usize,
    encoded: &Encoded<'_>,
    allowance: Allowance,
) -> Result<(), SaveError> {
    let (mut rest, count, encoding) = match encoded {
        Encoded::Bytes { .. } => return Err(SaveError::new("expected a list of values")),
        &Encoded::Text(list, extensions) => {
            return column.read_text(list, extensions, &Budget::new(allowance));
        }
        Encoded::Sample(inventor) => {
            let mut input = Input::new(&[], Form::Invented(inventor), allowance);
            return column.read(input.next_value()).map_err(SaveError::new);
        }
        Encoded::Binary { bytes, count, encoding } => (&**bytes, *count, encoding),
    };
    require!(count <= most, "{TOO_LARGE}");
    let (mut audit, mut allowance) = (Audit::new(encoding, allowance), allowance);
    for row in 0..count {
        read_one(column, &mut rest, encoding.form(), &mut allowance, &mut audit).map_err(
            |fault| match fault.limit() {
                Some(limit) => SaveError::new(limit),
                None => SaveError::new(format_args!("value {row} does not fit the type: {fault}")),
            },
        )?;
    }
    require!(rest.is_empty(), "bytes are left over after {count} values");
    Ok(())
}

fn read_one(
    column: &mut dyn Column,
    rest: &mut &[u8],
    form: Form<'_>,
    allowance: &mut Allowance,
    audit: &mut Audit,
) -> Outcome<()> {
    loop {
        let mut input = Input::new(rest, form, *allowance);
        input.renumbering = audit.renumbering();
        let read = column.read(input.next_value());
        let (used, items_left, met_any) =
            (rest.len() - input.bytes.len(), input.items_left, input.met_any);
        if audit.wants_another_attempt(read.is_ok().then_some(&*column)) {
            read.iter().for_each(|()| column.drop_last());
            continue;
        }
        read?;
        let saved;
        (saved, *rest) = rest.split_at(used);
        allowance.bytes = items_left;
        return audit.check(column, saved, form, met_any);
    }
}
