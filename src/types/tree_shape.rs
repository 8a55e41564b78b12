//! What all the trees of one type have in common.

use crate::{DescribedKind, Description, NumberKind};

/// The form of every [`Tree`](crate::Tree) of a type. See
/// [`ErasedType::shape`](crate::ErasedType::shape).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TreeShape {
    /// No data.
    Unit,
    /// A truth value.
    Bool,
    /// A number of this type.
    Number(NumberKind),
    /// A `char`.
    Char,
    /// A string.
    Text,
    /// Serde's bytes, or all of a `Pod` type or run-time component that has no other form.
    Bytes,
    /// A handle.
    Entity,
    /// An `Option` of this.
    Option(Box<TreeShape>),
    /// Any number of these.
    List(Box<TreeShape>),
    /// A [`Tree::List`](crate::Tree::List) of just these items: a tuple or an array.
    Tuple(Vec<TreeShape>),
    /// Keys and values.
    Map(Box<[TreeShape; 2]>),
    /// Named fields. Serde may leave some out of a value.
    Struct(Vec<(String, TreeShape)>),
    /// Each variant, with its contents if it has any.
    Enum(Vec<(String, Option<TreeShape>)>),
    /// It is not known. The type contains itself, has a flattened field or a tagged or untagged
    /// enum, or accepts only certain numbers or texts.
    Unknown,
}

impl TreeShape {
    pub(crate) fn of(description: &Description) -> Self {
        match description.kind() {
            &DescribedKind::Number(number) => Self::Number(number),
            DescribedKind::Bool => Self::Bool,
            DescribedKind::Entity => Self::Entity,
            DescribedKind::Array(item, len) => Self::Tuple(vec![Self::of(item); *len]),
            DescribedKind::Struct(fields) => Self::Struct(
                fields.iter().map(|it| (it.name.clone(), Self::of(&it.description))).collect(),
            ),
            DescribedKind::Enum(variants) => {
                Self::Enum(variants.iter().map(|(name, _)| (name.clone(), None)).collect())
            }
        }
    }
}
