//! One field within the bytes of a described value.

use shoal_ecs::{DescribedKind, Description, Entity, NumberKind, Tree};

#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub offset: usize,
    pub size: usize,
    kind: DescribedKind,
}

/// Of up to 16 bytes, in this machine's order.
fn unsigned(bytes: &[u8]) -> u128 {
    let then = |number: u128, &byte: &u8| number << 8 | u128::from(byte);
    match cfg!(target_endian = "little") {
        true => bytes.iter().rev().fold(0, then),
        false => bytes.iter().fold(0, then),
    }
}

/// As many of its low bytes as there is room for.
fn put(number: u128, bytes: &mut [u8]) {
    let all = number.to_ne_bytes();
    let start = if cfg!(target_endian = "little") { 0 } else { all.len() - bytes.len() };
    bytes.copy_from_slice(&all[start..][..bytes.len()]);
}

impl Place {
    pub fn new(description: &Description, path: &str) -> Self {
        let (offset, field) = description.field(path).expect("the path came from the description");
        Self { offset, size: field.layout().size(), kind: field.kind().clone() }
    }

    /// The position of the variant that a field's bytes hold.
    pub fn variant(&self, field: &[u8]) -> Option<usize> {
        let (DescribedKind::Enum(variants), tag) = (&self.kind, unsigned(field)) else {
            return None;
        };
        variants.iter().position(|variant| u128::from(variant.1) == tag)
    }

    /// A whole number or a handle, from the bytes of its field.
    pub fn read(&self, field: &[u8]) -> Tree {
        use NumberKind::{I8, I16, I32, I64, I128};
        match self.kind {
            DescribedKind::Entity => {
                let bits = unsigned(&field[4..]) << 32 | unsigned(&field[..4]);
                Tree::Entity(Entity::from_bits(bits as u64).unwrap_or(Entity::DEAD))
            }
            DescribedKind::Number(I8 | I16 | I32 | I64 | I128) => {
                let unused = 128 - 8 * field.len();
                Tree::Int((unsigned(field) << unused) as i128 >> unused)
            }
            _ => unsigned(field).try_into().map_or(Tree::LargeInt(unsigned(field)), Tree::Int),
        }
    }

    /// Sets the field within the bytes of a whole value. The tree was converted to its kind.
    pub fn write(&self, tree: &Tree, value: &mut [u8]) {
        let field = &mut value[self.offset..][..self.size];
        match (tree, &self.kind) {
            (&Tree::Int(position), DescribedKind::Enum(variants)) => {
                put(variants[position as usize].1.into(), field);
            }
            (&Tree::Int(number), _) => put(number as u128, field),
            (&Tree::LargeInt(number), _) => put(number, field),
            (&Tree::Bool(truth), _) => put(truth.into(), field),
            (&Tree::F32(number), _) => put(number.to_bits().into(), field),
            (&Tree::F64(number), _) => put(number.to_bits().into(), field),
            (&Tree::Entity(entity), _) => {
                put(entity.index().into(), &mut field[..4]);
                put((entity.to_bits() >> 32).into(), &mut field[4..]);
            }
            _ => unreachable!("no described field holds {tree}"),
        }
    }
}
