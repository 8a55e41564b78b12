//! One field within the bytes of a described value.

use shoal_ecs::{ColumnView, DescribedKind, Description, Entity, Error, NumberKind, Tree};

#[derive(Clone, Debug)]
pub(crate) struct Place {
    path: String,
    offset: usize,
    pub size: usize,
    kind: DescribedKind,
}

/// Where a field of `len` bytes lies within those of a `u128`.
fn low_bytes(len: usize) -> std::ops::Range<usize> {
    if cfg!(target_endian = "little") { 0..len } else { 16 - len..16 }
}

#[inline(always)]
fn unsigned(bytes: &[u8]) -> u128 {
    let mut all = [0; 16];
    all[low_bytes(bytes.len())].copy_from_slice(bytes);
    u128::from_ne_bytes(all)
}

fn put(number: u128, bytes: &mut [u8]) {
    bytes.copy_from_slice(&number.to_ne_bytes()[low_bytes(bytes.len())]);
}

impl Place {
    pub fn new(description: &Description, path: &str) -> Self {
        let (offset, field) = description.field(path).expect("the path came from the description");
        Self { path: path.into(), offset, size: field.layout().size(), kind: field.kind().clone() }
    }

    /// Calls `take` with the field's bytes in each row. It is inlined for each size, so that a copy is
    /// one move and not a call.
    #[inline]
    pub fn each(&self, view: &ColumnView<'_>, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        macro_rules! each {
            ($type:ty) => {
                view.numbers::<$type>(&self.path)?.for_each(|it| take(&it.to_ne_bytes()))
            };
        }
        match (&self.kind, self.size) {
            (DescribedKind::Number(NumberKind::I8), _) => each!(i8),
            (DescribedKind::Number(NumberKind::I16), _) => each!(i16),
            (DescribedKind::Number(NumberKind::I32), _) => each!(i32),
            (DescribedKind::Number(NumberKind::I64), _) => each!(i64),
            (DescribedKind::Number(NumberKind::I128), _) => each!(i128),
            (DescribedKind::Number(NumberKind::F32), _) => each!(f32),
            (DescribedKind::Number(NumberKind::F64), _) => each!(f64),
            (_, 0) => (0..view.len()).for_each(|_| take(&[])),
            (_, 1) => each!(u8),
            (_, 2) => each!(u16),
            (_, 4) => each!(u32),
            (_, 8) => each!(u64),
            _ => each!(u128),
        }
        Ok(())
    }

    /// The position of the variant that a field's bytes hold.
    pub fn variant(&self, field: &[u8]) -> Option<usize> {
        let (DescribedKind::Enum(variants), tag) = (&self.kind, unsigned(field)) else {
            return None;
        };
        variants.iter().position(|variant| u128::from(variant.1) == tag)
    }

    /// A whole number or a handle, from the bytes of its field.
    #[inline]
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
