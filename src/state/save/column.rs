//! A growing list of one type's values, as they are read. This is the only part of reading that is
//! compiled for each type.

use std::fmt;

use ron::extensions::Extensions;
use serde::{
    Serialize,
    de::{self, DeserializeOwned, DeserializeSeed, SeqAccess, Visitor},
};

use super::{SaveError, bounded::Budget, text};
use crate::types::{
    component::Owned,
    memory,
    serial::{Fault, Outcome, Reader, TOO_LARGE, Value},
};

pub(super) trait Column {
    fn len(&self) -> usize;

    /// Adds one value.
    fn read(&mut self, reader: Reader<'_, '_>) -> Outcome<()>;

    /// Adds the values of a RON list.
    fn read_text(
        &mut self,
        list: &str,
        extensions: Extensions,
        budget: &Budget,
    ) -> Result<(), SaveError>;

    /// `None` for a type that is only read, such as the old one of a migration.
    fn value(&self, row: usize) -> Option<&dyn Value>;

    fn drop_last(&mut self);
}

impl dyn Column + '_ {
    pub fn last(&self) -> Option<&dyn Value> {
        self.value(self.len().checked_sub(1)?)
    }
}

pub(super) struct Typed<T> {
    pub values: Owned<T>,
    pub most: usize,
    as_value: fn(&T) -> Option<&dyn Value>,
}

impl<T> Typed<T> {
    pub fn only_read() -> Self {
        Self { values: Owned::default(), most: usize::MAX, as_value: |_| None }
    }

    pub fn also_written() -> Self
    where
        T: Serialize,
    {
        Self { values: Owned::default(), most: usize::MAX, as_value: |value| Some(value) }
    }

    #[inline]
    fn push<E: de::Error>(&mut self, value: T) -> Result<(), E> {
        if self.values.len() == self.most {
            return Err(E::custom(TOO_LARGE));
        }
        memory::reserve(&mut self.values, 1).map_err(E::custom)?;
        self.values.push(value);
        Ok(())
    }
}

impl<T: DeserializeOwned> Column for Typed<T> {
    fn len(&self) -> usize {
        self.values.len()
    }

    fn read(&mut self, reader: Reader<'_, '_>) -> Outcome<()> {
        self.push::<Fault>(T::deserialize(reader)?)
    }

    fn read_text(
        &mut self,
        list: &str,
        extensions: Extensions,
        budget: &Budget,
    ) -> Result<(), SaveError> {
        text::read_list(list, extensions, budget, self)
    }

    fn value(&self, row: usize) -> Option<&dyn Value> {
        (self.as_value)(self.values.get(row)?)
    }

    fn drop_last(&mut self) {
        self.values.pop();
    }
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for &mut Typed<T> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for &mut Typed<T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(value) = list.next_element()? {
            self.push(value)?;
        }
        Ok(())
    }
}
