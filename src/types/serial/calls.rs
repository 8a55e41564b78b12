//! The one serializer. It turns a value into a flat stream of calls, and tells a listener each.

use std::any::type_name;

use serde::{Serialize, Serializer, ser};

use super::{Allowance, Fault, Outcome, TOO_DEEP, leaf::Leaf};

pub(super) type Name = &'static str;

/// One thing that a value says to serde.
#[derive(Clone, Copy)]
pub(crate) enum Call<'a> {
    Leaf(Leaf<'a>),
    /// A handle in its human-readable form. To every format it is only text.
    Entity(&'a str),
    None,
    /// A value follows.
    Some,
    /// The struct or enum that follows has this name. `rust_type` tells namesakes apart.
    Named {
        name: Name,
        rust_type: Name,
    },
    /// The value that follows is wrapped in a newtype struct, or with no name in a newtype variant.
    Newtype(Name),
    /// Its payload follows.
    Variant(u32, Name),
    /// Each value follows an `Item`, up to an `EndItems`.
    List,
    /// Each key and its value follow an `Item`, up to an `EndItems`.
    Map,
    /// A map of unknown length, which is how serde writes a struct with flattened fields.
    OpenMap,
    Item,
    EndItems,
    /// Values follow, up to an `End`.
    Tuple,
    /// Each value follows a `Field`, up to an `End`.
    Struct,
    Field(Name),
    /// A field is left out of this value, though other values may have it.
    SkippedField,
    End,
}

pub(crate) trait Listener {
    fn hear(&mut self, call: Call<'_>) -> Outcome<()>;
}

/// How a value is asked to write itself.
#[derive(Clone, Copy)]
pub(crate) struct Manner {
    /// Types such as `Entity` have another form for text.
    pub human_readable: bool,
    /// How deeply it may nest before that is an error, and not an overflow of the stack.
    pub depth: usize,
}

impl Manner {
    /// Accepts every value that a reader with this allowance accepts. The two count levels of
    /// nesting differently, so this limit is the looser one.
    pub fn within(allowance: Allowance, human_readable: bool) -> Self {
        Self { human_readable, depth: allowance.depth.saturating_mul(2).saturating_add(2) }
    }
}

#[inline]
pub(super) fn tell<T: Serialize + ?Sized, L: Listener + ?Sized>(
    value: &T,
    listener: &mut L,
    manner: Manner,
) -> Outcome<()> {
    let Some(depth) = manner.depth.checked_sub(1) else { return Err(Fault::new(TOO_DEEP)) };
    let manner = Manner { depth, ..manner };
    value.serialize(Teller { listener, manner, rust_type: type_name::<T>() })
}

struct Teller<'a, L: ?Sized> {
    listener: &'a mut L,
    manner: Manner,
    rust_type: Name,
}

impl<L: Listener + ?Sized> Teller<'_, L> {
    #[inline(always)]
    fn say(self, call: Call<'_>) -> Outcome<Self> {
        self.listener.hear(call)?;
        Ok(self)
    }

    #[inline(always)]
    fn named(self, name: Name) -> Outcome<Self> {
        let rust_type = self.rust_type;
        self.say(Call::Named { name, rust_type })
    }

    #[inline(always)]
    fn variant(self, name: Name, index: u32, variant: Name) -> Outcome<Self> {
        self.named(name)?.say(Call::Variant(index, variant))
    }

    #[inline]
    fn part<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        tell(value, self.listener, self.manner)
    }
}

macro_rules! leaves {
    ($($method:ident $kind:ident $type:ty,)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Outcome<()> {
            self.listener.hear(Call::Leaf(Leaf::$kind(value)))
        }
    )*};
}

impl<L: Listener + ?Sized> Serializer for Teller<'_, L> {
    type Ok = ();
    type Error = Fault;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    leaves! {
        serialize_i8 I8 i8, serialize_i16 I16 i16, serialize_i32 I32 i32, serialize_i64 I64 i64,
        serialize_u8 U8 u8, serialize_u16 U16 u16, serialize_u32 U32 u32, serialize_u64 U64 u64,
        serialize_i128 I128 i128, serialize_u128 U128 u128,
        serialize_f32 F32 f32, serialize_f64 F64 f64,
        serialize_bool Bool bool, serialize_char Char char,
        serialize_str Str &str, serialize_bytes Bytes &[u8],
    }

    #[inline]
    fn is_human_readable(&self) -> bool {
        self.manner.human_readable
    }

    fn collect_str<T: std::fmt::Display + ?Sized>(self, value: &T) -> Outcome<()> {
        let (text, is_entity) =
            (value.to_string(), type_name::<T>() == type_name::<crate::Entity>());
        self.listener.hear(if is_entity {
            Call::Entity(&text)
        } else {
            Call::Leaf(Leaf::Str(&text))
        })
    }

    #[inline]
    fn serialize_none(self) -> Outcome<()> {
        self.listener.hear(Call::None)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome<()> {
        self.say(Call::Some)?.part(value)
    }

    #[inline]
    fn serialize_unit(self) -> Outcome<()> {
        self.listener.hear(Call::Leaf(Leaf::Unit(())))
    }

    #[inline]
    fn serialize_unit_struct(self, name: Name) -> Outcome<()> {
        self.named(name)?.serialize_unit()
    }

    #[inline]
    fn serialize_unit_variant(self, name: Name, index: u32, variant: Name) -> Outcome<()> {
        self.variant(name, index, variant)?.listener.hear(Call::Leaf(Leaf::NoPayload(())))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: Name, value: &T) -> Outcome<()> {
        self.say(Call::Newtype(name))?.part(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: Name,
        index: u32,
        variant: Name,
        value: &T,
    ) -> Outcome<()> {
        self.variant(name, index, variant)?.serialize_newtype_struct("", value)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Outcome<Self> {
        self.say(Call::List)
    }

    #[inline]
    fn serialize_map(self, len: Option<usize>) -> Outcome<Self> {
        self.say(if len.is_some() { Call::Map } else { Call::OpenMap })
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Outcome<Self> {
        self.say(Call::Tuple)
    }

    #[inline]
    fn serialize_tuple_struct(self, name: Name, _: usize) -> Outcome<Self> {
        self.named(name)?.say(Call::Tuple)
    }

    #[inline]
    fn serialize_tuple_variant(
        self,
        name: Name,
        index: u32,
        variant: Name,
        _: usize,
    ) -> Outcome<Self> {
        self.variant(name, index, variant)?.say(Call::Tuple)
    }

    #[inline]
    fn serialize_struct(self, name: Name, _: usize) -> Outcome<Self> {
        self.named(name)?.say(Call::Struct)
    }

    #[inline]
    fn serialize_struct_variant(
        self,
        name: Name,
        index: u32,
        variant: Name,
        _: usize,
    ) -> Outcome<Self> {
        self.variant(name, index, variant)?.say(Call::Struct)
    }
}

macro_rules! parts {
    ($($trait:ident $end:ident: $($method:ident($($before:ident)?))* $(, $named:ident)?;)*) => {$(
        impl<L: Listener + ?Sized> ser::$trait for Teller<'_, L> {
            type Ok = ();
            type Error = Fault;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
                $(self.listener.hear(Call::$before)?;)?
                self.part(value)
            })*

            $(#[inline]
            fn $named<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Outcome<()> {
                self.listener.hear(Call::Field(name))?;
                self.part(value)
            }

            #[inline]
            fn skip_field(&mut self, _: Name) -> Outcome<()> {
                self.listener.hear(Call::SkippedField)
            })?

            #[inline]
            fn end(self) -> Outcome<()> {
                self.listener.hear(Call::$end)
            }
        }
    )*};
}

parts! {
    SerializeSeq EndItems: serialize_element(Item);
    SerializeMap EndItems: serialize_key(Item) serialize_value();
    SerializeTuple End: serialize_element();
    SerializeTupleStruct End: serialize_field();
    SerializeTupleVariant End: serialize_field();
    SerializeStruct End: , serialize_field;
    SerializeStructVariant End: , serialize_field;
}
