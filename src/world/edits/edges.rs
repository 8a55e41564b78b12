//! The cache of transitions: one lookup from an edit and an archetype to its transition.

use std::{any::TypeId, collections::hash_map::Entry, hash::BuildHasher, ops::Index};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{
    storage::{ArchetypeId, Audience, Field, Storage, Transition},
    types::{
        bundle::{EditType, Fields},
        component::Catalog,
        error::Misuse,
    },
    world::World,
};

/// A transition of one world. It is good until the cache is cleared.
#[derive(Clone, Copy)]
pub(crate) struct Edge(u32);

/// The components of an edit's two bundles.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct EditFields {
    pub removed: Box<[Field]>,
    pub inserted: Box<[Field]>,
}

type TypedKey = (TypeId, ArchetypeId);

const RECENT_EDGES: usize = 64;
/// No edit has this key.
const VACANT: (TypedKey, Edge) = ((TypeId::of::<Edge>(), ArchetypeId::EMPTY), Edge(0));

const NO_SET: (TypeId, usize) = (TypeId::of::<Edge>(), 0);

#[inline(always)]
fn line_of(edit: &EditType, source: ArchetypeId) -> usize {
    (FxBuildHasher.hash_one(edit.key) as usize ^ source.index()) % RECENT_EDGES
}

pub(crate) struct Edges {
    /// A direct-mapped cache of `by_type`. The type's share of the index folds at compile time.
    recent: [(TypedKey, Edge); RECENT_EDGES],
    /// Likewise for the `lone_set` of an edit, which is the same from every archetype.
    lone_sets: [(TypeId, usize); RECENT_EDGES],
    transitions: Vec<Transition>,
    by_type: FxHashMap<TypedKey, Edge>,
    by_fields: FxHashMap<(EditFields, ArchetypeId), Edge>,
    fields: FxHashMap<TypeId, EditFields>,
    /// By archetype, once it has been asked for: who hears of the removal of any of its components.
    pub(super) despawn_audiences: Vec<Option<Audience>>,
    /// How many times the cache was cleared.
    generation: u64,
}

impl Default for Edges {
    fn default() -> Self {
        Self {
            recent: [VACANT; RECENT_EDGES],
            lone_sets: [NO_SET; RECENT_EDGES],
            transitions: Vec::new(),
            by_type: FxHashMap::default(),
            by_fields: FxHashMap::default(),
            fields: FxHashMap::default(),
            despawn_audiences: Vec::new(),
            generation: 0,
        }
    }
}

impl Edges {
    #[inline(always)]
    pub fn find(&mut self, edit: &EditType, source: ArchetypeId) -> Option<Edge> {
        let line = line_of(edit, source);
        match self.recent[line] {
            (key, edge) if key == (edit.key, source) => Some(edge),
            _ => self.find_in_map(edit, source, line),
        }
    }

    /// The transition that [`find`](Self::find) would give without looking further than the cache.
    #[inline(always)]
    pub fn recent(&self, edit: &EditType, source: ArchetypeId) -> Option<&Transition> {
        let (key, edge) = &self.recent[line_of(edit, source)];
        (*key == (edit.key, source)).then(|| &self[*edge])
    }

    #[cold]
    fn find_in_map(&mut self, edit: &EditType, source: ArchetypeId, line: usize) -> Option<Edge> {
        let key = (edit.key, source);
        let edge = *self.by_type.get(&key)?;
        self.recent[line] = (key, edge);
        Some(edge)
    }

    #[inline(always)]
    pub fn lone_set(&self, edit: &EditType) -> Option<usize> {
        let (key, set) = self.lone_sets[line_of(edit, ArchetypeId::EMPTY)];
        (key == edit.key).then_some(set)
    }

    #[inline(always)]
    pub fn note_lone_set(&mut self, edit: &EditType, set: usize) {
        self.lone_sets[line_of(edit, ArchetypeId::EMPTY)] = (edit.key, set);
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn clear(&mut self) {
        self.generation += 1;
        self.lone_sets.fill(NO_SET);
        self.recent.fill(VACANT);
        self.transitions.clear();
        self.by_type.clear();
        self.by_fields.clear();
        self.despawn_audiences.clear();
    }

    pub fn fields(
        &mut self,
        edit: &EditType,
        storage: &mut Storage,
        catalog: &mut Catalog,
    ) -> Result<&EditFields, Misuse> {
        Ok(match self.fields.entry(edit.key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(EditFields {
                removed: resolve(edit.removed, storage, catalog)?,
                inserted: resolve(edit.inserted, storage, catalog)?,
            }),
        })
    }

    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }
}

impl Index<Edge> for Edges {
    type Output = Transition;

    #[inline(always)]
    fn index(&self, edge: Edge) -> &Transition {
        &self.transitions[edge.0 as usize]
    }
}

fn resolve(
    list: fn(usize, &mut Fields),
    storage: &mut Storage,
    catalog: &mut Catalog,
) -> Result<Box<[Field]>, Misuse> {
    let mut fields = Fields::default();
    list(0, &mut fields);
    resolve_fields(&fields, storage, catalog)
}

pub(crate) fn resolve_fields(
    fields: &Fields,
    storage: &mut Storage,
    catalog: &mut Catalog,
) -> Result<Box<[Field]>, Misuse> {
    let mut resolved: Vec<Field> = Vec::with_capacity(fields.0.len());
    for &(ref value, offset) in &fields.0 {
        let component = storage.meet(catalog, value)?;
        if resolved.iter().any(|field| field.component == component) {
            return Err(Misuse(format!(
                "a bundle holds `{}` twice, but an entity has at most one of each component; \
                 leave one out, or wrap it in a type of its own",
                value.short_name()
            )));
        }
        resolved.push(Field { component, offset });
    }
    Ok(resolved.into())
}

impl World {
    /// The transition for `edit` on rows of `source`. Creates the target archetype if it is new.
    #[inline(always)]
    pub(crate) fn edge(&mut self, edit: &EditType, source: ArchetypeId) -> Result<Edge, Misuse> {
        match self.edges.find(edit, source) {
            Some(edge) => Ok(edge),
            None => self.new_typed_edge(edit, source),
        }
    }

    #[cold]
    fn new_typed_edge(&mut self, edit: &EditType, source: ArchetypeId) -> Result<Edge, Misuse> {
        let fields = self.edges.fields(edit, &mut self.storage, &mut self.catalog)?.clone();
        let edge = self.new_edge(fields, source);
        self.edges.by_type.insert((edit.key, source), edge);
        Ok(edge)
    }

    /// [`edge`](Self::edge) for bundles that are put together at run time.
    pub(crate) fn edge_for_fields(&mut self, fields: EditFields, source: ArchetypeId) -> Edge {
        let key = (fields, source);
        if let Some(&edge) = self.edges.by_fields.get(&key) {
            return edge;
        }
        let edge = self.new_edge(key.0.clone(), source);
        self.edges.by_fields.insert(key, edge);
        edge
    }

    fn new_edge(&mut self, fields: EditFields, source: ArchetypeId) -> Edge {
        let audience = self.hooks.audience_of(&fields, &self.attachments, &self.catalog);
        let EditFields { removed, inserted } = fields;
        let (storage, catalog) = (&mut self.storage, &self.catalog);
        let transition = Transition::new(storage, catalog, source, removed, inserted, audience);
        self.edges.transitions.push(transition);
        Edge(self.edges.transitions.len() as u32 - 1)
    }
}
