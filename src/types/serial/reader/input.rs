//! The bytes that are being read, and what the next of them are.

use std::collections::BTreeMap;

use super::Reader;
use crate::types::serial::{
    Allowance, Fault, Inventor, Outcome, Renumbering, Shape, TOO_LARGE,
    leaf::{Leaf, LeafKind, malformed, take},
    shape::{Node, ROOT},
    tagged::Token,
};

/// All that a packed array without a shape says about its values: the names in their outermost
/// struct or enum.
#[derive(Default)]
pub(crate) struct OutermostNames {
    fields: Vec<(String, u32)>,
    variants: BTreeMap<u32, String>,
}

impl OutermostNames {
    pub fn new(fields: Vec<String>, variants: BTreeMap<u32, String>) -> Self {
        Self { fields: fields.into_iter().map(|name| (name, 0)).collect(), variants }
    }
}

/// How values were written.
#[derive(Clone, Copy)]
pub(crate) enum Form<'a> {
    Shaped(&'a Shape),
    /// Packed, and taken to be whatever the type asks for.
    Unshaped(Option<&'a OutermostNames>),
    Tagged,
    /// There are no bytes, and a value is made up as the type asks for it.
    Invented(&'a Inventor),
}

/// Where in the shape a value is. The other forms use it only to know the outermost value.
pub(super) type Place = u32;
const INSIDE: Place = 0;

/// What the type asks for. Only unshaped bytes depend on it.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Leaf(LeafKind),
    List,
    Tuple(usize),
    Struct(usize),
    Map,
    Enum,
    Anything,
}

/// The start of a value.
#[derive(Clone, Copy)]
pub(super) enum Head<'de> {
    Leaf(Leaf<'de>),
    None,
    Some(Place),
    /// With the place of its payload.
    Variant(&'de str, Place),
    /// A variant whose name was not saved.
    Numbered(u32),
    Items(Rest<'de>),
    Pairs(Rest<'de>),
}

/// The parts of a value that are still to be read.
#[derive(Clone, Copy)]
pub(super) enum Rest<'de> {
    /// So many items, or keys and values, at these places.
    Counted(usize, [Place; 2]),
    Tuple(&'de [Place]),
    Fields(&'de [(String, Place)]),
    UntilEndTag,
    /// So many made-up parts of the value at this place.
    Invented(usize, Place),
    /// A variant, shown as a map of one entry.
    Variant(Option<(&'de str, Place)>),
}

impl Head<'_> {
    #[cold]
    pub fn mismatch(self, wanted: &str) -> Fault {
        let found = match self {
            Self::Leaf(leaf) => leaf.to_string(),
            Self::None | Self::Some(_) => "an option".into(),
            Self::Variant(name, _) => format!("the variant `{name}`"),
            Self::Numbered(number) => format!("variant {number}"),
            Self::Items(_) => "a list or a tuple".into(),
            Self::Pairs(_) => "a struct or a map".into(),
        };
        Fault::new(format_args!("the save has {found} where the type wants {wanted}"))
    }
}

pub(crate) struct Input<'de> {
    pub bytes: &'de [u8],
    pub human_readable: bool,
    /// How many more items, entries and fields may be read.
    pub items_left: usize,
    /// Whether the type has called `deserialize_any`.
    pub met_any: bool,
    /// The read is only a probe for `met_any`. It stops at that call, and ignores unknown fields.
    pub seeks_any: bool,
    pub renumbering: Option<&'de mut Renumbering>,
    pub(super) form: Form<'de>,
    depth: usize,
}

impl<'de> Input<'de> {
    #[inline]
    pub fn new(bytes: &'de [u8], form: Form<'de>, allowance: Allowance) -> Self {
        Self {
            bytes,
            // Serde replays what it has buffered as human-readable, so it must be written that way.
            human_readable: matches!(form, Form::Tagged | Form::Invented(_)),
            items_left: allowance.bytes,
            met_any: false,
            seeks_any: false,
            renumbering: None,
            form,
            depth: allowance.depth,
        }
    }

    #[inline]
    pub fn next_value(&mut self) -> Reader<'_, 'de> {
        Reader { place: ROOT, depth_left: self.depth, input: self }
    }

    pub(super) fn note_any(&mut self) -> Outcome<()> {
        self.met_any = true;
        if self.seeks_any { Err(Fault::new("")) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn count_item(&mut self) -> Outcome<()> {
        self.items_left = self.items_left.checked_sub(1).ok_or_else(|| Fault::new(TOO_LARGE))?;
        Ok(())
    }

    /// Whether the next bytes are just postcard's for a leaf of this kind.
    #[inline]
    pub(super) fn is_packed_as(&self, place: Place, kind: LeafKind) -> bool {
        match self.form {
            Form::Shaped(shape) => matches!(shape.node(place), Some(&Node::Leaf(is)) if is == kind),
            Form::Unshaped(_) => true,
            Form::Tagged | Form::Invented(_) => false,
        }
    }

    /// The saved fields of the struct at `place`, if they are exactly `wanted`.
    #[inline]
    pub(super) fn fields_in_order(
        &self,
        place: Place,
        wanted: &[&str],
    ) -> Option<&'de [(String, Place)]> {
        let saved = match self.form {
            Form::Shaped(shape) => match shape.node(place)? {
                Node::Struct(fields) => fields,
                _ => return None,
            },
            Form::Unshaped(Some(names)) if place == ROOT => &names.fields,
            _ => return None,
        };
        // Names are short, and this is quicker for them than a call to `memcmp`.
        let is_same = |(saved, wanted): (&(String, Place), &&str)| {
            saved.0.len() == wanted.len()
                && saved.0.bytes().zip(wanted.bytes()).all(|(a, b)| a == b)
        };
        (saved.len() == wanted.len() && saved.iter().zip(wanted).all(is_same)).then_some(saved)
    }

    /// Passes over the payload at `place` if it is that of a unit variant, and says whether it is.
    pub(super) fn skip_absent_payload(&mut self, place: Place) -> bool {
        match self.form {
            Form::Tagged => self.skip_tag(LeafKind::NoPayload as u8),
            _ => self.is_packed_as(place, LeafKind::NoPayload),
        }
    }

    pub(super) fn skip_tag(&mut self, tag: u8) -> bool {
        self.bytes.strip_prefix(&[tag]).map(|rest| self.bytes = rest).is_some()
    }

    /// The place of the value in an option. What was saved as no option at all is `Some`.
    pub(super) fn option(&mut self, place: Place) -> Outcome<Option<Place>> {
        if let Form::Unshaped(_) = self.form {
            return Ok(take::<bool>(&mut self.bytes)?.then_some(INSIDE));
        }
        if let Form::Invented(_) = self.form {
            return Ok(Some(place));
        }
        let before = self.bytes;
        match self.head(place, Wanted::Anything)? {
            Head::None => Ok(None),
            Head::Some(inner) => Ok(Some(inner)),
            _ => {
                self.bytes = before;
                Ok(Some(place))
            }
        }
    }

    #[inline]
    pub(super) fn head(&mut self, place: Place, wanted: Wanted) -> Outcome<Head<'de>> {
        match self.form {
            Form::Shaped(shape) => self.shaped_head(shape.node(place).ok_or_else(malformed)?),
            Form::Unshaped(names) => self.unshaped_head(names.filter(|_| place == ROOT), wanted),
            Form::Tagged => self.tagged_head(),
            Form::Invented(_) => Self::invented_head(place, wanted),
        }
    }

    #[cold]
    fn invented_head(place: Place, wanted: Wanted) -> Outcome<Head<'de>> {
        Ok(match wanted {
            Wanted::Leaf(kind) => Head::Leaf(Inventor::leaf(kind)),
            Wanted::List => Head::Items(Rest::Invented(1, place)),
            Wanted::Tuple(len) | Wanted::Struct(len) => Head::Items(Rest::Invented(len, place)),
            Wanted::Map => {
                Head::Pairs(Rest::Counted(1, [0, 1].map(|it| Inventor::inside(place, it))))
            }
            Wanted::Enum | Wanted::Anything => return Err(Fault::new("it could be anything")),
        })
    }

    #[inline]
    fn shaped_head(&mut self, node: &'de Node) -> Outcome<Head<'de>> {
        let bytes = &mut self.bytes;
        Ok(match *node {
            Node::Leaf(kind) => Head::Leaf(Leaf::take(kind, bytes)?),
            Node::Option(inner) if take(bytes)? => Head::Some(inner),
            Node::Option(_) => Head::None,
            Node::List(item) => Head::Items(Rest::Counted(take(bytes)?, [item; 2])),
            Node::Map(key, value) => Head::Pairs(Rest::Counted(take(bytes)?, [key, value])),
            Node::Tuple(ref parts) => Head::Items(Rest::Tuple(parts)),
            Node::Struct(ref fields) => Head::Pairs(Rest::Fields(fields)),
            Node::Enum(ref variants) => {
                let found = variants.binary_search_by_key(&take(bytes)?, |variant| variant.0);
                let (_, name, payload) = &variants[found.map_err(|_| malformed())?];
                Head::Variant(name, *payload)
            }
        })
    }

    fn unshaped_head(
        &mut self,
        names: Option<&'de OutermostNames>,
        wanted: Wanted,
    ) -> Outcome<Head<'de>> {
        let (bytes, counted) = (&mut self.bytes, |count| Rest::Counted(count, [INSIDE; 2]));
        Ok(match (wanted, names) {
            (Wanted::Struct(1..), Some(names)) if !names.fields.is_empty() => {
                Head::Pairs(Rest::Fields(&names.fields))
            }
            (Wanted::Enum, Some(names)) if !names.variants.is_empty() => {
                Head::Variant(names.variants.get(&take(bytes)?).ok_or_else(malformed)?, INSIDE)
            }
            (Wanted::Leaf(kind), _) => Head::Leaf(Leaf::take(kind, bytes)?),
            (Wanted::List, _) => Head::Items(counted(take(bytes)?)),
            (Wanted::Tuple(len) | Wanted::Struct(len), _) => Head::Items(counted(len)),
            (Wanted::Map, _) => Head::Pairs(counted(take(bytes)?)),
            (Wanted::Enum, _) => Head::Numbered(take(bytes)?),
            (Wanted::Anything, _) => {
                return Err(Fault::new("the save does not say what kind of value it holds"));
            }
        })
    }

    fn tagged_head(&mut self) -> Outcome<Head<'de>> {
        Ok(match Token::take(&mut self.bytes)? {
            Token::Leaf(leaf) => Head::Leaf(leaf),
            Token::None => Head::None,
            Token::Some => Head::Some(INSIDE),
            Token::Variant(name) => Head::Variant(name, INSIDE),
            Token::List | Token::Tuple => Head::Items(Rest::UntilEndTag),
            Token::Map | Token::Struct => Head::Pairs(Rest::UntilEndTag),
            Token::End | Token::Label(_) => return Err(malformed()),
        })
    }
}
