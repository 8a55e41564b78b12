//! Saying where two worlds disagree.

use std::fmt;

use super::hash::digest;
use crate::{
    Entity, Error, World,
    types::{error::Misuse, sorting},
};

/// One thing that two worlds disagree on, from [`World::diff`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The entity, unless it is about the world as a whole.
    pub entity: Option<Entity>,
    /// A component's registered name, or words such as `resource Score`. It is `entity` when the
    /// entity itself is meant.
    pub subject: String,
    /// How they disagree.
    pub kind: DifferenceKind,
}

/// How two worlds disagree in a [`Difference`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DifferenceKind {
    /// Only the world that `diff` was called on has it.
    OnlyInFirst,
    /// Only the other world has it.
    OnlyInSecond,
    /// Both have it, with different values or enable bits.
    Value,
    /// The worlds hold the same, but visit it in another order from this entity on.
    Order,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.kind {
            DifferenceKind::OnlyInFirst => "is only in the first world",
            DifferenceKind::OnlyInSecond => "is only in the second world",
            DifferenceKind::Value => "differs",
            DifferenceKind::Order => "comes at another place in the order",
        };
        match self.entity {
            Some(entity) => write!(f, "{entity}: {} {verdict}", self.subject),
            None => write!(f, "{} {verdict}", self.subject),
        }
    }
}

/// What a world holds under each label: a hash, and whether it is enabled.
type Side = Vec<(String, (u64, bool))>;

fn compare(entity: Option<Entity>, sides: [Side; 2], found: &mut Vec<Difference>) {
    let mut both = Vec::new();
    for (side, kind) in
        sides.iter().zip([DifferenceKind::OnlyInFirst, DifferenceKind::OnlyInSecond])
    {
        both.extend(side.iter().map(|(subject, value)| (subject, value, kind)));
    }
    sorting::sort_by_key(&mut both, |&(subject, ..)| subject);
    for namesakes in both.chunk_by(|a, b| a.0 == b.0) {
        let (subject, _, lone) = namesakes[0];
        // Unnamed systems can share a label, so a side may have it more than once.
        let (first, second) = namesakes.split_at(namesakes.partition_point(|one| one.2 == lone));
        let kind = match second {
            [] => lone,
            _ if first.iter().map(|one| one.1).eq(second.iter().map(|one| one.1)) => continue,
            _ => DifferenceKind::Value,
        };
        found.push(Difference { entity, subject: subject.clone(), kind });
    }
}

impl World {
    /// The first `most` things that this world and `other` disagree on: entities in id order with
    /// their components, then resources and the rest, and failing all that the order of rows.
    ///
    /// It compares what [`state_hash`](Self::state_hash) covers, and is for finding out why two
    /// hashes differ: it takes about a microsecond per component.
    pub fn diff(&self, other: &World, most: usize) -> Result<Vec<Difference>, Error> {
        let mut found = Vec::new();
        let mut entities =
            [self, other].map(|world| world.query::<Entity>().iter().collect::<Vec<_>>()).concat();
        entities.sort_unstable();
        entities.dedup();
        for entity in entities {
            if found.len() >= most {
                break;
            }
            let sides = match (self.hashed_components(entity)?, other.hashed_components(entity)?) {
                (Some(first), Some(second)) => [first, second],
                (first, second) => [first, second]
                    .map(|side| side.map(|_| ("entity".into(), (0, true))).into_iter().collect()),
            };
            compare(Some(entity), sides, &mut found);
        }
        let side = |parts: Vec<(String, u64)>| {
            parts.into_iter().map(|(label, hash)| (label, (hash, true))).collect()
        };
        compare(None, [self.hashed_parts()?, other.hashed_parts()?].map(side), &mut found);
        if found.is_empty() {
            let misplaced = self
                .stored_order()?
                .zip(other.stored_order()?)
                .find(|(first, second)| first != second);
            let kind = DifferenceKind::Order;
            found.extend(misplaced.map(|(entity, _)| Difference {
                entity: Some(entity),
                subject: "entity".into(),
                kind,
            }));
        }
        found.truncate(most);
        Ok(found)
    }

    fn stored_order(&self) -> Result<impl Iterator<Item = Entity>, Misuse> {
        Ok(self.named_tables(false)?.into_iter().flat_map(|named| named.table.all_entities()))
    }

    /// Each component's hash and enable bit, or `None` for a dead entity.
    fn hashed_components(&self, entity: Entity) -> Result<Option<Side>, Misuse> {
        let Ok(components) = self.components(entity) else { return Ok(None) };
        let mut hashed = Vec::new();
        for id in components.into_iter().filter(|&id| !self.is_transient(id)) {
            if let Some(view) = self.stored().value(entity, id)? {
                let hash = digest(|hasher| view.erased.0.hash_into(view.values, hasher))?;
                hashed.push((view.erased.name().into(), (hash, view.is_enabled(0))));
            }
        }
        Ok(Some(hashed))
    }
}
