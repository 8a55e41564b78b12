//! What a visitor is handed for the parts of a list, a map, a struct or a variant.

use serde::de::{
    DeserializeSeed, EnumAccess, Error as _, IntoDeserializer, MapAccess, SeqAccess, VariantAccess,
    Visitor, value::BorrowedStrDeserializer,
};

use super::{
    Form, Reader,
    input::{Head, Place, Rest, Wanted},
};
use crate::types::serial::{
    Fault, Inventor, Outcome,
    calls::Name,
    leaf::{Leaf, LeafKind},
    tagged::{END, Token},
};

const LEFT_OVER: &str = "the type has no place for a value in the save";

pub(super) struct Parts<'a, 'de> {
    /// Its place in the shape is that of the next part.
    pub reader: Reader<'a, 'de>,
    rest: Rest<'de>,
    /// The names that the type accepts, if it is a struct.
    fields: Option<&'static [Name]>,
    /// The name of the next part, if it has one.
    pub name: Option<&'de str>,
    /// The place of a map's keys.
    pub key: Place,
    taken: usize,
}

impl<'a, 'de> Parts<'a, 'de> {
    #[inline]
    pub fn new(reader: Reader<'a, 'de>, rest: Rest<'de>) -> Self {
        Self { reader, rest, fields: None, name: None, key: 0, taken: 0 }
    }

    #[inline]
    pub fn of_struct(self, fields: &'static [Name]) -> Self {
        Self { fields: Some(fields), ..self }
    }

    /// Moves on to the next part, and says whether there is one.
    #[inline]
    pub fn advance(&mut self) -> Outcome<bool> {
        let (input, place) = (&mut *self.reader.input, &mut self.reader.place);
        match &mut self.rest {
            Rest::Counted(0, _)
            | Rest::Invented(0, _)
            | Rest::Tuple([])
            | Rest::Fields([])
            | Rest::Variant(None) => {
                return Ok(false);
            }
            Rest::Counted(count, places) => (*count, [self.key, *place]) = (*count - 1, *places),
            Rest::Invented(left, outer) => {
                (*left, *place) = (*left - 1, Inventor::inside(*outer, *left))
            }
            Rest::Tuple(parts) => (*place, *parts) = (parts[0], &parts[1..]),
            Rest::Fields(fields) => {
                (self.name, *place, *fields) = (Some(&*fields[0].0), fields[0].1, &fields[1..]);
            }
            &mut Rest::Variant(Some((name, payload))) => {
                (self.name, *place, self.rest) = (Some(name), payload, Rest::Variant(None));
            }
            Rest::UntilEndTag if input.skip_tag(END) => {
                self.rest = Rest::Tuple(&[]);
                return Ok(false);
            }
            Rest::UntilEndTag => {}
        }
        self.taken += 1;
        input.count_item().map(|()| true)
    }

    #[inline]
    pub fn at(&mut self, place: Place) -> Reader<'_, 'de> {
        Reader { input: self.reader.input, place, depth_left: self.reader.depth_left }
    }

    /// Moves on to the next entry. Its key is `name` if this gives `Some(true)`, and is the next
    /// value of the input if `Some(false)`.
    fn advance_to_key(&mut self) -> Outcome<Option<bool>> {
        if !self.advance()? {
            return Ok(None);
        }
        let is_written = matches!(self.rest, Rest::Counted(..) | Rest::UntilEndTag);
        let Some(fields) = self.fields else {
            if let Rest::UntilEndTag = self.rest {
                let key = Token::take(&mut &*self.reader.input.bytes);
                self.name =
                    if let Ok(Token::Leaf(Leaf::Str(key))) = key { Some(key) } else { None };
            }
            return Ok(Some(!is_written));
        };
        if is_written {
            self.name = Some(serde::Deserialize::deserialize(self.at(self.key))?);
        }
        match self.name {
            // Serde would skip an unknown field, and its value would be lost.
            Some(name) if !fields.contains(&name) && !self.reader.input.seeks_any => {
                Err(Fault::unknown_field(name, fields))
            }
            _ => Ok(Some(true)),
        }
    }

    #[cold]
    fn blame(&self, fault: Fault) -> Fault {
        match self.name {
            Some(name) => fault.in_field(&name),
            None => fault.in_field(&self.taken.saturating_sub(1)),
        }
    }

    /// Fails if the visitor has left parts unread.
    #[inline]
    pub fn finish(mut self) -> Outcome<()> {
        // Without a shape, the number of parts comes from the type's list of fields. That list
        // includes aliases, so parts that seem left over are no error.
        if matches!(self.reader.input.form, Form::Unshaped(_) | Form::Invented(_))
            || !self.advance()?
        {
            return Ok(());
        }
        Err(self.blame(Fault::new(LEFT_OVER)))
    }
}

impl<'de> SeqAccess<'de> for Parts<'_, 'de> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        if self.advance()? { self.next_value_seed(seed).map(Some) } else { Ok(None) }
    }

    fn size_hint(&self) -> Option<usize> {
        match self.rest {
            Rest::Counted(count, _) => (count <= self.reader.input.bytes.len()).then_some(count),
            Rest::Tuple(parts) => Some(parts.len()),
            _ => None,
        }
    }
}

impl<'de> MapAccess<'de> for Parts<'_, 'de> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        match self.advance_to_key()? {
            None => Ok(None),
            Some(true) => {
                let name = BorrowedStrDeserializer::new(self.name.unwrap_or_default());
                seed.deserialize(name).map(Some)
            }
            Some(false) => seed.deserialize(self.at(self.key)).map(Some),
        }
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        match seed.deserialize(self.at(self.reader.place)) {
            Ok(value) => Ok(value),
            Err(fault) => Err(self.blame(fault)),
        }
    }

    fn size_hint(&self) -> Option<usize> {
        SeqAccess::size_hint(self)
    }
}

/// The usual struct, whose saved fields are just the type's. It reads in half the time of [`Parts`].
pub(super) struct InOrder<'a, 'de> {
    pub reader: Reader<'a, 'de>,
    /// Those that are left.
    pub fields: &'de [(String, Place)],
}

impl InOrder<'_, '_> {
    #[inline]
    pub fn finish(self) -> Outcome<()> {
        self.fields.first().map_or(Ok(()), |(name, _)| Err(Fault::new(LEFT_OVER).in_field(name)))
    }
}

impl<'de> SeqAccess<'de> for InOrder<'_, 'de> {
    type Error = Fault;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let Some((name, place)) = self.fields.split_off_first() else { return Ok(None) };
        self.reader.input.count_item()?;
        let Reader { ref mut input, depth_left, .. } = self.reader;
        match seed.deserialize(Reader { input, place: *place, depth_left }) {
            Ok(value) => Ok(Some(value)),
            Err(fault) => Err(fault.in_field(name)),
        }
    }
}

pub(super) struct Variant<'a, 'de> {
    /// Its name, or its number if no name was saved.
    name: Result<&'de str, u32>,
    /// A variant that was saved as text has none.
    payload: Option<Reader<'a, 'de>>,
}

impl<'a, 'de> Variant<'a, 'de> {
    pub fn next(
        mut reader: Reader<'a, 'de>,
        enum_name: Name,
        variants: &'static [Name],
    ) -> Outcome<Self> {
        if let Form::Invented(inventor) = reader.input.form
            && let Some((name, place)) = inventor.variant(reader.place, variants)
        {
            return Ok(Self { name: Ok(name), payload: Some(Reader { place, ..reader }) });
        }
        let (name, place) = match reader.head(Wanted::Enum)? {
            Head::Variant(name, payload) => (Ok(name), payload),
            Head::Numbered(saved) => {
                let renumbering = reader.input.renumbering.as_deref_mut();
                (Err(renumbering.map_or(saved, |it| it.number(enum_name, variants, saved))), 0)
            }
            Head::Leaf(Leaf::Str(name)) => return Ok(Self { name: Ok(name), payload: None }),
            other => return Err(other.mismatch("a variant")),
        };
        Ok(Self { name, payload: Some(Reader { place, ..reader }) })
    }

    #[inline]
    fn read<T>(self, read: impl FnOnce(Reader<'a, 'de>) -> Outcome<T>) -> Outcome<T> {
        let absent = || Head::Leaf(Leaf::NoPayload(())).mismatch("one");
        self.payload
            .ok_or_else(absent)
            .and_then(read)
            .map_err(|fault| fault.in_field(&self.name.unwrap_or_default()))
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<(S::Value, Self)> {
        let tag: Outcome<S::Value> = match self.name {
            Ok(name) => seed.deserialize(BorrowedStrDeserializer::new(name)),
            Err(number) => seed.deserialize(number.into_deserializer()),
        };
        Ok((tag?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = Fault;

    #[inline]
    fn unit_variant(self) -> Outcome<()> {
        match &self.payload {
            Some(it) if !it.input.is_packed_as(it.place, LeafKind::NoPayload) => {
                self.read(Reader::unit)
            }
            _ => Ok(()),
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        self.read(|payload| seed.deserialize(payload))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Outcome<V::Value> {
        self.read(|payload| payload.visit_items(Wanted::Tuple(len), visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Outcome<V::Value> {
        self.read(|payload| payload.visit_fields(fields, visitor))
    }
}
