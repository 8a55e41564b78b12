//! Saying where two worlds disagree.

use std::fmt;

use rustc_hash::FxHashMap;

use super::{super::parts::Held, hash::hash_of, suspects::suspects};
use crate::{
    ColumnView, Entity, Error, Tree, World,
    types::{error::Misuse, sorting},
};

/// One thing that two worlds disagree on, from [`World::diff`].
///
/// It prints as `0v1: Position differs`, and under `{:#}` with its values:
/// `0v1: Position.y differs: 2.0 against 3.0`.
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
    /// The [path](Tree::field_mut) of the first field that differs, if the values have trees and
    /// parts. It is `(enabled)` if only their enable bits differ.
    pub field: Option<String>,
    /// What the first world has in that field or subject, if that has a [tree](World::tree).
    pub first: Option<Tree>,
    /// Likewise for the second world.
    pub second: Option<Tree>,
}

impl Difference {
    fn new(entity: Option<Entity>, subject: String, kind: DifferenceKind) -> Self {
        Self { entity, subject, kind, field: None, first: None, second: None }
    }

    /// `sides` are the subject's values in each world that has it. Several are a queue of events.
    fn show(&mut self, sides: [Option<ColumnView<'_>>; 2]) {
        let tree = |view: &ColumnView<'_>| {
            let trees =
                (0..view.len()).map(|row| view.tree(row).ok()).collect::<Option<Vec<_>>>()?;
            let is_queue = self.subject.starts_with("events ") && self.entity.is_none();
            if is_queue { Some(Tree::List(trees)) } else { trees.into_iter().next() }
        };
        let trees = sides.each_ref().map(|side| side.as_ref().and_then(tree));
        let bits =
            sides.map(|side| side.filter(|view| !view.is_empty()).map(|view| view.is_enabled(0)));
        let parts = match &trees {
            [Some(first), Some(second)] => first.differences(second),
            _ => Vec::new(),
        };
        (self.field, [self.first, self.second]) = match (parts.into_iter().next(), bits) {
            (Some((path, first, second)), _) => (
                Some(path).filter(|path| !path.is_empty()),
                [first, second].map(|it| Some(it.clone())),
            ),
            (None, [Some(first), Some(second)]) if first != second => {
                (Some("(enabled)".into()), bits.map(|bit| bit.map(Tree::Bool)))
            }
            _ if self.kind == DifferenceKind::Value => return,
            _ => (None, trees),
        };
    }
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
        self.entity.map_or(Ok(()), |entity| write!(f, "{entity}: "))?;
        if !f.alternate() {
            return write!(f, "{} {verdict}", self.subject);
        }
        let field = self.field.as_ref().map_or(String::new(), |field| format!(".{field}"));
        write!(f, "{}{field} {verdict}", self.subject)?;
        match (&self.first, &self.second) {
            (Some(first), Some(second)) => write!(f, ": {first} against {second}"),
            (Some(only), None) | (None, Some(only)) => write!(f, ": {only}"),
            (None, None) => Ok(()),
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
        found.push(Difference::new(entity, subject.clone(), kind));
    }
}

impl World {
    /// The first `most` things that this world and `other` disagree on: entities in id order with
    /// their components, then resources and the rest, and failing all that the order of rows.
    ///
    /// It compares what [`state_hash`](Self::state_hash) covers, and is for finding out why two
    /// hashes differ. Rows that both worlds have in the same place cost about as much as hashing
    /// them, and any others are sorted and compared one by one.
    pub fn diff(&self, other: &World, most: usize) -> Result<Vec<Difference>, Error> {
        let mut found = Vec::new();
        for entity in suspects([self, other]) {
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
            found.extend(
                misplaced.map(|(entity, _)| Difference::new(Some(entity), "entity".into(), kind)),
            );
        }
        found.truncate(most);
        let held = [self.held()?, other.held()?].map(|held| {
            let view = |one: Held<_>| (one.label(), ColumnView::of(one.entry, one.values));
            FxHashMap::from_iter(held.into_iter().map(view))
        });
        for difference in found.iter_mut().filter(|it| it.kind != DifferenceKind::Order) {
            let name = &difference.subject;
            let sides = match difference.entity {
                Some(entity) => [self, other]
                    .map(|world| world.view(entity, world.component_id_by_name(name)?).ok()),
                None => held.each_ref().map(|held| held.get(name).cloned()),
            };
            difference.show(sides);
        }
        Ok(found)
    }

    fn stored_order(&self) -> Result<impl Iterator<Item = Entity>, Misuse> {
        Ok(self
            .named_tables(false)?
            .into_iter()
            .flat_map(|named| named.stored.table().all_entities()))
    }

    /// Each component's hash and enable bit, or `None` for a dead entity.
    fn hashed_components(&self, entity: Entity) -> Result<Option<Side>, Misuse> {
        let Ok(components) = self.components(entity) else { return Ok(None) };
        let mut hashed = Vec::new();
        for id in components.into_iter().filter(|&id| !self.is_transient(id)) {
            if let Some(view) = self.stored().value(entity, id)? {
                let hash = hash_of(|hasher| view.erased.0.hash_into(view.values, hasher))?;
                hashed.push((view.erased.name().into(), (hash, view.is_enabled(0))));
            }
        }
        Ok(Some(hashed))
    }
}
