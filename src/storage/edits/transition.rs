//! What an edit does to each column of one archetype, worked out once and then cached.

use crate::{
    Entity,
    storage::{ArchetypeId, Storage, tables::table::ENTITY_COLUMN},
    types::{
        component::{Catalog, ComponentId, DropValues},
        sorting,
    },
};

/// One component of a bundle, and where it lies in that bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    pub component: ComponentId,
    pub offset: usize,
}

/// A source column whose value goes on in the target.
#[derive(Clone, Copy)]
pub(in crate::storage) struct Kept {
    pub from: usize,
    pub to: usize,
    pub size: usize,
}

impl Kept {
    pub const ENTITIES: Self =
        Self { from: ENTITY_COLUMN, to: ENTITY_COLUMN, size: size_of::<Entity>() };
}

/// A source column whose value is removed or replaced.
pub(in crate::storage) struct Ended {
    pub from: usize,
    pub size: usize,
    pub drop: Option<DropValues>,
    /// Its place in the removed bundle; `None` if it is overwritten instead.
    pub offset: Option<usize>,
}

/// A target column that gets its value from the inserted bundle.
pub(in crate::storage) struct Written {
    pub to: usize,
    pub size: usize,
    pub offset: usize,
    /// The source column that it overwrites.
    pub replaces: Option<usize>,
}

/// A sparse component of either bundle.
pub(in crate::storage) struct SparseField {
    pub set: usize,
    pub offset: usize,
}

/// Who must hear of an edit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Audience {
    /// A hook or an attachment.
    pub listeners: bool,
    pub indexes: bool,
}

impl Audience {
    pub fn any(self) -> bool {
        self.listeners || self.indexes
    }
}

pub(crate) struct Transition {
    pub(in crate::storage) source: ArchetypeId,
    pub(in crate::storage) target: ArchetypeId,
    pub(in crate::storage) removed: Box<[Field]>,
    pub(in crate::storage) inserted: Box<[Field]>,
    /// A removed table component that the source lacks.
    pub(in crate::storage) missing: Option<ComponentId>,
    pub(in crate::storage) observed: bool,
    audience: Audience,
    pub(in crate::storage) plain: bool,
    /// It is plain and changes the archetype, the source has every removed component, and no
    /// inserted one replaces a value. Only such a transition can take the typed path of
    /// `move_simply`.
    pub(in crate::storage) simple: bool,
    pub(in crate::storage) lone_set: Option<usize>,
    pub(in crate::storage) sparse_removed: Box<[SparseField]>,
    pub(in crate::storage) sparse_inserted: Box<[SparseField]>,
    /// The first `copied` of these have bytes to copy. The rest are zero-sized, and have only
    /// marks.
    pub(in crate::storage) kept: Box<[Kept]>,
    pub(in crate::storage) copied: usize,
    /// In the order of the removed bundle, then of the inserted one.
    pub(in crate::storage) ended: Box<[Ended]>,
    /// In bundle order.
    pub(in crate::storage) written: Box<[Written]>,
}

impl Transition {
    /// Creates the target archetype if it is new. Neither list repeats a component.
    pub fn new(
        storage: &mut Storage,
        catalog: &Catalog,
        source: ArchetypeId,
        removed: Box<[Field]>,
        inserted: Box<[Field]>,
        audience: Audience,
    ) -> Self {
        let observed = audience.any();
        let in_table = |field: &&Field| catalog[field.component].sparse_set.is_none();
        let offset_in = |fields: &[Field], component| {
            let field = fields.iter().find(|field| field.component == component);
            field.map(|field| field.offset)
        };
        let sparse = |fields: &[Field]| -> Box<[SparseField]> {
            let of = |field: &Field| {
                Some(SparseField {
                    set: catalog[field.component].sparse_set? as usize,
                    offset: field.offset,
                })
            };
            fields.iter().filter_map(of).collect()
        };

        let mut components = storage.archetypes[source.index()].components.to_vec();
        components.retain(|&component| offset_in(&removed, component).is_none());
        components.extend(inserted.iter().filter(in_table).map(|field| field.component));
        sorting::sort(&mut components);
        components.dedup();
        let target = storage.archetype_with(&components, catalog);
        let old = &storage.archetypes[source.index()];
        let new = &storage.archetypes[target.index()];

        let (mut kept, mut ended) = (Vec::new(), Vec::new());
        for (from, &component) in (1..).zip(&old.components) {
            let value = &catalog[component].value;
            let (size, drop) = (value.layout.size(), value.drop);
            let offset = offset_in(&removed, component);
            let untouched = offset.is_none() && offset_in(&inserted, component).is_none();
            match new.column(component) {
                Some(to) if untouched => kept.push(Kept { from, to, size }),
                _ => ended.push(Ended { from, size, drop, offset }),
            }
        }
        sorting::sort_by_key(&mut kept, |kept| kept.size == 0);
        sorting::sort_by_key(&mut ended, |ended| {
            removed
                .iter()
                .chain(&inserted)
                .position(|field| field.component == old.components[ended.from - 1])
        });
        let written = inserted.iter().filter_map(|&Field { component, offset }| {
            let survives = offset_in(&removed, component).is_none();
            Some(Written {
                to: new.column(component)?,
                size: catalog[component].value.layout.size(),
                offset,
                replaces: old.column(component).filter(|_| survives),
            })
        });
        let mut removed_from_table = removed.iter().filter(in_table).map(|field| field.component);
        let (sparse_removed, sparse_inserted) = (sparse(&removed), sparse(&inserted));
        let is_lone = !observed && removed.len() + inserted.len() == 1;
        let first_sparse = sparse_removed.iter().chain(&sparse_inserted).next();
        let plain = !observed && sparse_removed.is_empty() && sparse_inserted.is_empty();
        let takes_all_named =
            ended.len() == removed.len() && ended.iter().all(|ended| ended.offset.is_some());
        Self {
            simple: plain && source != target && takes_all_named,
            lone_set: first_sparse.filter(|_| is_lone).map(|field| field.set),
            source,
            target,
            missing: removed_from_table.find(|&component| old.column(component).is_none()),
            observed,
            audience,
            plain,
            sparse_removed,
            sparse_inserted,
            copied: kept.iter().filter(|kept| kept.size > 0).count(),
            kept: kept.into(),
            ended: ended.into(),
            written: written.collect(),
            removed,
            inserted,
        }
    }

    #[inline(always)]
    pub fn source(&self) -> ArchetypeId {
        self.source
    }

    #[inline(always)]
    pub fn target(&self) -> ArchetypeId {
        self.target
    }

    #[inline]
    pub fn removed(&self) -> &[Field] {
        &self.removed
    }

    #[inline]
    pub fn inserted(&self) -> &[Field] {
        &self.inserted
    }

    /// Whether a hook, a removal feed or an index watches one of the components.
    #[inline(always)]
    pub fn is_observed(&self) -> bool {
        self.observed
    }

    #[inline(always)]
    pub fn audience(&self) -> Audience {
        self.audience
    }

    /// Whether it would be plain if no index watched it. Indexes can hear of many new rows at once.
    #[inline]
    pub fn spawns_in_bulk(&self) -> bool {
        !self.audience.listeners && self.sparse_inserted.is_empty()
    }

    /// Whether only table rows move: nothing is observed or sparse.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.plain
    }

    /// The sparse set of the edit's only component, if it is sparse and not observed.
    #[inline(always)]
    pub fn lone_set(&self) -> Option<usize> {
        self.lone_set
    }

    /// Whether `entity`, which is in the source, has every component that is removed.
    #[inline(always)]
    pub fn finds_all_removed(&self, entity: Entity, storage: &Storage) -> bool {
        let is_in_set = |field: &SparseField| storage.sparse[field.set].row(entity).is_some();
        self.missing.is_none() && self.sparse_removed.iter().all(is_in_set)
    }

    /// The target column of each inserted table component, in bundle order.
    pub fn written_columns(&self) -> impl Iterator<Item = usize> {
        self.written.iter().map(|written| written.to)
    }

    /// Whether rows can move together, a column at a time.
    #[inline]
    pub fn moves_in_bulk(&self) -> bool {
        self.plain && self.source != self.target
    }

    /// Whether it drops a table component that has a destructor, unless the caller takes the value.
    pub fn runs_destructors(&self) -> bool {
        self.ended.iter().any(|ended| ended.drop.is_some())
    }
}
