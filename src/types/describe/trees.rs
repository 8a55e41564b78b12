//! Between the bytes of a described value and a [`Tree`].

use bytemuck::{bytes_of, pod_read_unaligned as read};

use super::{
    DescribedKind, Description, NumberKind,
    survey::{join, read_entity, unsigned},
};
use crate::{
    Entity, Tree,
    types::{error::Misuse, exact::Exact},
};

impl Description {
    /// Plain bytes that are not valid for their kind show as a number.
    pub(crate) fn tree(&self, bytes: &[u8]) -> Tree {
        let bytes = &bytes[..self.layout().size()];
        let valid = match self.kind() {
            DescribedKind::Number(number) => Some(number.tree(bytes)),
            DescribedKind::Bool => (bytes[0] < 2).then(|| Tree::Bool(bytes[0] == 1)),
            DescribedKind::Entity => read_entity(bytes).map(Tree::Entity),
            DescribedKind::Enum(variants) => {
                let variant = variants.iter().find(|variant| variant.1 == unsigned(bytes));
                variant.map(|(name, _)| Tree::Variant(name.clone(), None))
            }
            DescribedKind::Array(item, len) => Some(Tree::List(
                (0..*len).map(|index| item.tree(&bytes[index * item.layout().size()..])).collect(),
            )),
            DescribedKind::Struct(fields) => Some(Tree::Struct(
                fields
                    .iter()
                    .map(|it| (it.name.clone(), it.description.tree(&bytes[it.offset..])))
                    .collect(),
            )),
        };
        valid.unwrap_or_else(|| Tree::Int(unsigned(bytes).into()))
    }

    /// Overwrites every field in `bytes`. Whether the result is valid is for its type to check.
    pub(crate) fn write(&self, tree: &Tree, bytes: &mut [u8], path: &str) -> Result<(), Misuse> {
        let bytes = &mut bytes[..self.layout().size()];
        let refuse = |cause: String| match path {
            "" => Misuse(cause),
            _ => Misuse(format!("{cause}, in the field `{path}`")),
        };
        let misfit = || refuse(format!("`{:.60}` is no {self}", tree.to_string()));
        match (self.kind(), tree) {
            (DescribedKind::Bool, &Tree::Bool(truth)) => bytes[0] = truth.into(),
            (DescribedKind::Entity, &Tree::Entity(entity)) => {
                bytes.copy_from_slice(Entity::as_bytes(&[entity]))
            }
            (DescribedKind::Enum(variants), Tree::Variant(name, None)) => {
                let variant = variants.iter().find(|variant| variant.0 == *name);
                let known = || listed(variants.iter().map(|variant| &variant.0));
                let unknown =
                    || refuse(format!("unknown variant `{name}`, not one of {}", known()));
                let &(_, tag) = variant.ok_or_else(unknown)?;
                self.as_number().and_then(|number| number.write(Exact::Natural(tag.into()), bytes));
            }
            (DescribedKind::Array(item, len), Tree::List(items)) if items.len() == *len => {
                for (index, tree) in items.iter().enumerate() {
                    item.write(
                        tree,
                        &mut bytes[index * item.layout().size()..],
                        &join(path, index),
                    )?;
                }
            }
            (DescribedKind::Struct(fields), Tree::Struct(given)) => {
                if let Some((name, _)) =
                    given.iter().find(|it| fields.iter().all(|field| field.name != it.0))
                {
                    let known = listed(fields.iter().map(|field| &field.name));
                    return Err(refuse(format!("unknown field `{name}`, not one of {known}")));
                }
                for field in fields {
                    let mut values = given.iter().filter(|it| it.0 == field.name);
                    let (Some((name, tree)), None) = (values.next(), values.next()) else {
                        return Err(refuse(format!(
                            "the field `{}` must be given once",
                            field.name
                        )));
                    };
                    field.description.write(tree, &mut bytes[field.offset..], &join(path, name))?;
                }
            }
            // Not through `f64`, which would change the bits of some NaNs.
            (DescribedKind::Number(NumberKind::F32), Tree::F32(same)) => {
                bytes.copy_from_slice(bytes_of(same))
            }
            _ => {
                let number = self.as_number().zip(tree.as_exact());
                number.and_then(|(kind, number)| kind.write(number, bytes)).ok_or_else(misfit)?;
            }
        }
        Ok(())
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ")
}

macro_rules! numbers {
    ($($kind:ident $type:ty,)*) => {
        impl NumberKind {
            fn tree(self, bytes: &[u8]) -> Tree {
                match self {
                    $(Self::$kind => Tree::Int(read::<$type>(bytes).into()),)*
                    Self::U128 => Tree::of_u128(read(bytes)),
                    Self::F32 => Tree::F32(read(bytes)),
                    Self::F64 => Tree::F64(read(bytes)),
                }
            }

            /// `None` if this type cannot hold the number exactly.
            fn write(self, number: Exact, bytes: &mut [u8]) -> Option<()> {
                match self {
                    $(Self::$kind => bytes.copy_from_slice(bytes_of(&number.whole::<$type>()?)),)*
                    Self::U128 => bytes.copy_from_slice(bytes_of(&number.whole::<u128>()?)),
                    Self::F32 => bytes.copy_from_slice(bytes_of(&number.exact_f32()?)),
                    Self::F64 => bytes.copy_from_slice(bytes_of(&number.exact_f64()?)),
                }
                Some(())
            }
        }
    };
}

numbers!(U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, I128 i128,);
