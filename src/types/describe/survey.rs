//! A description, flattened into the lists that whole columns are handled by.

use std::ops::Range;

use super::{DescribedKind, Description};
use crate::{Entity, types::error::Misuse};

#[derive(Default)]
pub(crate) struct Survey {
    /// The bytes that are not padding, in order. No two ranges touch.
    pub(super) covered: Vec<Range<usize>>,
    checks: Vec<Check>,
    /// The offset of each `Entity`.
    entities: Vec<usize>,
    /// Whether a field that is described as an `Entity` has a number type in Rust, so that serde
    /// does not see it as a handle.
    pub has_disguised_entities: bool,
}

/// A field for which some bit patterns are invalid, such as a `bool`.
struct Check {
    path: String,
    bytes: Range<usize>,
    rule: Rule,
}

#[derive(Clone)]
enum Rule {
    /// In order.
    OneOf(Vec<u64>),
    Generation,
}

/// Reads up to 8 bytes as an unsigned number, in this machine's byte order.
pub(super) fn unsigned(bytes: &[u8]) -> u64 {
    let shift_in = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
    match cfg!(target_endian = "big") {
        true => bytes.iter().fold(0, shift_in),
        false => bytes.iter().rev().fold(0, shift_in),
    }
}

/// `None` for a generation of zero, which plain bytes can have.
pub(super) fn read_entity(bytes: &[u8]) -> Option<Entity> {
    let [index, generation]: [u32; 2] = bytemuck::pod_read_unaligned(bytes);
    Some(Entity::new(index, generation.try_into().ok()?))
}

pub(super) fn join(path: &str, step: impl std::fmt::Display) -> String {
    if path.is_empty() { step.to_string() } else { format!("{path}.{step}") }
}

impl Survey {
    pub fn of(description: &Description) -> Self {
        let mut survey = Self::default();
        survey.add(description, 0, "", false);
        survey.join_covered();
        survey
    }

    fn join_covered(&mut self) {
        self.covered.sort_by_key(|range| range.start);
        self.covered.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            earlier.end = if touches { later.end.max(earlier.end) } else { earlier.end };
            touches
        });
    }

    /// Adds the survey of one item of an array.
    fn repeat(&mut self, item: &Self, offset: usize, path: &dyn Fn() -> String) {
        let moved = |range: &Range<usize>| range.start + offset..range.end + offset;
        self.covered.extend(item.covered.iter().map(moved));
        self.has_disguised_entities |= item.has_disguised_entities;
        self.entities.extend(item.entities.iter().map(|inner| inner + offset));
        self.checks.extend(item.checks.iter().map(|check| Check {
            path: if check.path.is_empty() { path() } else { join(&path(), &check.path) },
            bytes: moved(&check.bytes),
            rule: check.rule.clone(),
        }));
    }

    fn add(&mut self, part: &Description, offset: usize, path: &str, in_plain_bytes: bool) {
        let (bytes, is_plain) =
            (offset..offset + part.layout().size(), in_plain_bytes || part.is_plain_bytes);
        if bytes.is_empty() {
            return;
        } else if is_plain || part.as_number().is_some() {
            self.covered.push(bytes.clone());
        }
        let rule = match part.kind() {
            DescribedKind::Number(_) => return,
            DescribedKind::Array(item, _) if matches!(item.kind(), DescribedKind::Number(_)) => {
                return self.covered.push(bytes);
            }
            DescribedKind::Array(item, len) => {
                let mut one = Self::default();
                one.add(item, 0, "", is_plain);
                one.join_covered();
                let size = item.layout().size();
                return (0..*len).for_each(|index| {
                    self.repeat(&one, offset + index * size, &|| join(path, index))
                });
            }
            DescribedKind::Struct(fields) => {
                return fields.iter().for_each(|field| {
                    self.add(
                        &field.description,
                        offset + field.offset,
                        &join(path, &field.name),
                        is_plain,
                    )
                });
            }
            DescribedKind::Bool => Rule::OneOf(vec![0, 1]),
            DescribedKind::Enum(variants) => {
                let mut tags = Vec::from_iter(variants.iter().map(|variant| variant.1));
                tags.sort_unstable();
                Rule::OneOf(tags)
            }
            DescribedKind::Entity => {
                self.entities.push(offset);
                self.has_disguised_entities |= is_plain;
                Rule::Generation
            }
        };
        self.checks.extend((!is_plain).then(|| Check { path: path.into(), bytes, rule }));
    }

    /// Whether `values`, of `size` bytes each, are valid in every field.
    pub(super) fn check(&self, values: &[u8], size: usize) -> Result<(), Misuse> {
        for Check { path, bytes, rule } in &self.checks {
            let is_invalid = |value: &[u8]| match rule {
                Rule::OneOf(valid) => {
                    valid.binary_search(&unsigned(&value[bytes.clone()])).is_err()
                }
                Rule::Generation => read_entity(&value[bytes.clone()]).is_none(),
            };
            if let Some(row) = values.chunks_exact(size).position(is_invalid) {
                let found = unsigned(&values[row * size..][bytes.clone()]);
                return Err(Misuse(format!(
                    "value {row} has an invalid {found} in the field `{path}`"
                )));
            }
        }
        Ok(())
    }

    pub fn has_entities(&self) -> bool {
        !self.entities.is_empty()
    }

    /// Passes each handle in `values`, of `size` bytes each, through `map`. Bytes that are no handle
    /// stay as they are.
    pub fn map_entities(
        &self,
        values: &mut [u8],
        size: usize,
        map: &mut dyn FnMut(Entity) -> Entity,
    ) {
        for value in values.chunks_exact_mut(size.max(1)) {
            for &offset in &self.entities {
                let bytes = &mut value[offset..offset + size_of::<Entity>()];
                if let Some(entity) = read_entity(bytes) {
                    bytes.copy_from_slice(Entity::as_bytes(&[map(entity)]));
                }
            }
        }
    }
}
