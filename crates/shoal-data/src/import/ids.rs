//! Finding the entity that each id in a file stands for.
//!
//! A row may point at a later one. So a value first gets a *stand-in*: a handle whose index is the
//! number of the reference.

use std::{fmt, ops::Range};

use shoal_ecs::{Entity, Tree, World};

use super::{Fault, source::Places};
use crate::{
    columns::{Content, IdType, Plan},
    error::{Result, quoted},
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Natural(u64),
    Negative(i64),
    /// Also a number of more than 64 bits.
    Text(Box<str>),
}

impl Key {
    fn of(id: &Tree) -> Self {
        match *id {
            Tree::Int(number) if let Ok(number) = number.try_into() => Self::Natural(number),
            Tree::Int(number) if let Ok(number) = number.try_into() => Self::Negative(number),
            Tree::Text(ref text) => Self::Text(text.as_str().into()),
            _ => Self::Text(id.to_string().into()),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Natural(number) => write!(f, "{number}"),
            Self::Negative(number) => write!(f, "{number}"),
            Self::Text(text) => f.write_str(&quoted(text)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Holder {
    InWorld(Entity),
    Row(u32),
}

struct Reference {
    key: Key,
    row: u32,
    field: u32,
}

/// Everyone who has an id of one type.
struct Holders<'p> {
    /// `None` for the handles in the column `entity`.
    id: Option<&'p IdType>,
    own_field: Option<usize>,
    holders: Vec<(Key, Holder)>,
}

pub(super) struct Ids<'p> {
    plan: &'p Plan,
    /// Those of the plan's ids, and last those of handles.
    holders: Vec<Holders<'p>>,
    references: Vec<Reference>,
}

impl Holders<'_> {
    fn add_those_in(&mut self, world: &World) -> Result<()> {
        let Some((id, Some(component))) = self.id.map(|id| (id, id.stored.id)) else {
            return Ok(());
        };
        for chunk in world.chunks().filter(|chunk| chunk.components().contains(&component)) {
            id.read(&chunk.column(component)?, |row, key| {
                self.holders.push((Key::of(&key), Holder::InWorld(chunk.entities()[row])));
            })?;
        }
        Ok(())
    }

    /// They must be sorted.
    fn check_unique(&self, places: &Places) -> Result<()> {
        let repeats = self.holders.array_windows().filter_map(|[earlier, later]| match later.1 {
            Holder::Row(row) if earlier.0 == later.0 => Some((row, earlier)),
            _ => None,
        });
        let Some(((row, (key, earlier)), field)) = repeats.min().zip(self.own_field) else {
            return Ok(());
        };
        let cause = match *earlier {
            Holder::Row(earlier) => format!("row {} has the id {key} too", places.row(earlier)),
            Holder::InWorld(entity) => {
                format!("the world's entity {entity} has the id {key} already")
            }
        };
        Err(places.blame(row, Fault { field, cause }))
    }

    fn find(&self, key: &Key) -> Result<Holder, String> {
        let first = self.holders.partition_point(|holder| holder.0 < *key);
        let mut found = self.holders[first..].iter().take_while(|holder| holder.0 == *key);
        match (found.next(), found.next(), self.id.map(|id| id.stored.erased.name())) {
            (Some(holder), None, _) => Ok(holder.1),
            (Some(_), Some(_), _) => {
                Err(format!("several of the world's entities have the id {key}"))
            }
            (None, _, Some(name)) if self.holders.is_empty() => {
                Err(format!("no entity has a `{name}` yet; import those first"))
            }
            (None, _, Some(name)) => Err(format!("no row or entity has the `{name}` {key}")),
            (None, _, None) if self.own_field.is_some() => {
                Err(format!("no row has the `entity` {key}"))
            }
            (None, _, None) => Err("it points at entities, so the table needs an `id`".into()),
        }
    }
}

impl<'p> Ids<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let handle = plan.parts.iter().find(|part| matches!(part.content, Content::Handle));
        let ids = plan.ids.iter().map(|id| (Some(id), id.own_field));
        let all = ids.chain([(None, handle.map(|part| part.fields.start))]);
        let holders = all.map(|(id, own_field)| Holders { id, own_field, holders: Vec::new() });
        Self { plan, holders: holders.collect(), references: Vec::new() }
    }

    /// The stand-in for the entity that has this id.
    pub fn refer(&mut self, id: Tree, row: u32, field: usize) -> Entity {
        let number = self.references.len() as u64;
        self.references.push(Reference { key: Key::of(&id), row, field: field as u32 });
        Entity::from_bits(1 << 32 | number).expect("its generation is not zero")
    }

    pub fn note_row(&mut self, row: u32, values: &[Option<Tree>]) -> Result<(), Fault> {
        for Holders { own_field, holders, .. } in &mut self.holders {
            let Some(field) = *own_field else { continue };
            match &values[field] {
                Some(id) => holders.push((Key::of(id), Holder::Row(row))),
                None if self.plan.fields[field].is_optional => {}
                None => return Err(Fault::empty(field)),
            }
        }
        Ok(())
    }

    pub fn resolve(mut self, world: &World, places: &Places) -> Result<Targets> {
        if u32::try_from(self.references.len()).is_err() {
            return Err(crate::Error::new("it points at entities more than four billion times"));
        }
        for holders in &mut self.holders {
            holders.add_those_in(world)?;
            holders.holders.sort_unstable();
            holders.check_unique(places)?;
        }
        let mut is_used = vec![false; self.plan.fields.len()];
        let find = |Reference { key, row, field }| {
            let field = field as usize;
            is_used[field] = true;
            let holders = &self.holders[self.plan.fields[field].id.unwrap_or(self.plan.ids.len())];
            holders.find(&key).map_err(|cause| places.blame(row, Fault { field, cause }))
        };
        let holders = self.references.into_iter().map(find).collect::<Result<_>>()?;
        Ok(Targets { holders, is_used })
    }
}

/// What each stand-in stands for.
pub(super) struct Targets {
    holders: Vec<Holder>,
    /// By field: whether it has a stand-in in some row.
    is_used: Vec<bool>,
}

impl Targets {
    pub fn are_used_in(&self, fields: Range<usize>) -> bool {
        self.is_used[fields].contains(&true)
    }

    pub fn has_new_rows(&self) -> bool {
        self.holders.iter().any(|holder| matches!(holder, Holder::Row(_)))
    }

    /// `None` for [`Entity::DEAD`].
    pub fn holder(&self, stand_in: Entity) -> Option<Holder> {
        self.holders.get(stand_in.index() as usize).copied()
    }

    /// `spawned` has the entity of each row.
    pub fn entity(&self, stand_in: Entity, spawned: &[Entity]) -> Entity {
        self.holder(stand_in).map_or(Entity::DEAD, |holder| holder.entity(spawned))
    }
}

impl Holder {
    pub fn entity(self, spawned: &[Entity]) -> Entity {
        match self {
            Self::InWorld(entity) => entity,
            Self::Row(row) => spawned[row as usize],
        }
    }
}
