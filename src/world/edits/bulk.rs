//! Structural changes to every entity that matches a filter.
//!
//! Each equals a loop over the entities that matched at the start, in iteration order, so what a
//! hook queues for one entity applies before the next is reached. Whole columns move where the
//! filter takes whole archetypes and the change involves no hook, index or sparse set.

use crate::{
    Bundle, Entity, QueryFilter,
    storage::ArchetypeId,
    types::{
        bundle::{EditType, Unplaced},
        error::OrRaise,
    },
    world::World,
};

/// The entities that a filter matched.
enum Selection {
    Archetypes(Vec<ArchetypeId>),
    Entities(Vec<Entity>),
}

impl World {
    /// Gives a clone of `bundle` to every entity that matches `F`, and says how many they were.
    ///
    /// It moves whole columns, at a small fraction of the cost of a loop of
    /// [`insert`](Self::insert), and ends in the same state. If `clone` panics, each entity has
    /// either all of the bundle or none.
    ///
    /// ```
    /// # use shoal_ecs::prelude::*;
    /// struct Tree;
    /// #[derive(Clone)]
    /// struct Burning;
    ///
    /// let mut world = World::new();
    /// world.spawn_batch((0..1000).map(|_| (Tree,)));
    /// assert_eq!(world.insert_where::<With<Tree>>((Burning,)), 1000);
    /// assert_eq!(world.remove_where::<(Tree,), With<Burning>>(), 1000);
    /// assert_eq!(world.despawn_where::<Without<Tree>>(), 1000);
    /// ```
    ///
    /// # Panics
    /// This and the other `_where` calls refuse [`Changed`](crate::Changed) and
    /// [`Added`](crate::Added) in `F`, since they have no tick to compare with.
    #[track_caller]
    pub fn insert_where<F: QueryFilter>(&mut self, bundle: impl Bundle + Clone) -> usize {
        self.exchange_where::<(), F>(bundle)
    }

    /// Drops whichever components of `B` they have from the entities that match `F`, and says
    /// how many entities matched. It costs as [`insert_where`](Self::insert_where) does.
    #[track_caller]
    pub fn remove_where<B: Bundle, F: QueryFilter>(&mut self) -> usize {
        self.exchange_where::<B, F>(())
    }

    /// [`remove_where`](Self::remove_where) and [`insert_where`](Self::insert_where) in one move.
    #[track_caller]
    pub fn exchange_where<R: Bundle, F: QueryFilter>(
        &mut self,
        bundle: impl Bundle + Clone,
    ) -> usize {
        let bundle = Unplaced::new(bundle);
        let selection = self.select::<F>();
        self.edit_selection::<R, _>(selection, bundle)
    }

    /// Despawns every entity that matches `F`, and says how many matched. It ends in the same state
    /// as a loop of [`despawn`](Self::despawn) over them, which passes over any that died meanwhile.
    #[track_caller]
    pub fn despawn_where<F: QueryFilter>(&mut self) -> usize {
        let selection = self.select::<F>();
        self.despawn_selection(selection)
    }

    #[track_caller]
    pub(in crate::world) fn matching<F: QueryFilter>(&self) -> Vec<Entity> {
        self.query::<Entity>().filtered::<F>().refuse_change_filters().iter().collect()
    }

    #[track_caller]
    fn select<F: QueryFilter>(&self) -> Selection {
        match self.query::<()>().filtered::<F>().refuse_change_filters().whole_archetypes() {
            Some(archetypes) => Selection::Archetypes(archetypes),
            None => Selection::Entities(self.matching::<F>()),
        }
    }

    fn count(&self, selection: &Selection) -> usize {
        let rows = |&id: &ArchetypeId| self.storage.table(id).len();
        match selection {
            Selection::Archetypes(archetypes) => archetypes.iter().map(rows).sum(),
            Selection::Entities(entities) => entities.len(),
        }
    }

    fn list(&self, selection: Selection) -> Vec<Entity> {
        let rows = |id: ArchetypeId| self.storage.table(id).all_entities();
        match selection {
            Selection::Archetypes(archetypes) => archetypes.into_iter().flat_map(rows).collect(),
            Selection::Entities(entities) => entities,
        }
    }

    fn despawn_selection(&mut self, selection: Selection) -> usize {
        let count = self.count(&selection);
        match selection {
            Selection::Archetypes(archetypes) => self.despawn_archetypes(&archetypes),
            Selection::Entities(entities) => self.despawn_each(&entities),
        }
        self.settle();
        count
    }

    fn despawn_archetypes(&mut self, mut archetypes: &[ArchetypeId]) {
        while let [first, later @ ..] = archetypes
            && self.despawns_in_bulk(*first)
        {
            self.despawn_archetype(*first);
            archetypes = later;
        }
        // From here on a hook or a cascade may change anything, even which archetypes there are. So the
        // rest are listed now, and one goes in bulk only if it still has just those entities.
        let list = |&id| (id, Vec::from_iter(self.storage.table(id).all_entities()));
        for (id, entities) in Vec::from_iter(archetypes.iter().map(list)) {
            let archetype = self.storage.archetypes().get(id.index());
            let is_as_listed =
                archetype.is_some_and(|it| it.table().all_entities().eq(entities.iter().copied()));
            match is_as_listed && self.despawns_in_bulk(id) {
                true => self.despawn_archetype(id),
                false => self.despawn_each(&entities),
            }
        }
    }

    fn despawn_each(&mut self, entities: &[Entity]) {
        for &entity in entities {
            self.despawn_unsettled(entity);
            self.flush_hook_commands();
        }
    }

    #[track_caller]
    fn edit_selection<R: Bundle, I: Bundle + Clone>(
        &mut self,
        selection: Selection,
        bundle: Unplaced<I>,
    ) -> usize {
        let edit = EditType::of::<R, I>();
        let count = self.count(&selection);
        let (one_by_one, in_bulk) = self.split_for_bulk(edit, selection);
        let make = || I::clone(&bundle);
        // A panic in `clone` ends the edit.
        let mut cloned_all = true;
        for entity in one_by_one {
            cloned_all = cloned_all && self.edit_with::<R, I>(entity, make);
        }
        for source in in_bulk {
            cloned_all = cloned_all && self.edit_archetype_with::<R, I>(source, make);
        }
        self.storage.held_panic().catch(|| drop(bundle));
        self.settle();
        count
    }

    /// An archetype that receives rows is one that the edit leaves in place. Its own rows are
    /// listed here, before any arrive, so no entity is edited twice.
    #[track_caller]
    fn split_for_bulk(
        &mut self,
        edit: &EditType,
        selection: Selection,
    ) -> (Vec<Entity>, Vec<ArchetypeId>) {
        let fields = self.edges.fields(edit, &mut self.storage, &mut self.catalog).or_raise();
        // Planning ahead would create archetypes before those that the hooks' commands create.
        let observed = self.hooks.audience_of(fields, &self.attachments, &self.catalog).any();
        let archetypes = match selection {
            Selection::Archetypes(archetypes) if !observed => archetypes,
            selection => return (self.list(selection), Vec::new()),
        };
        let (mut one_by_one, mut in_bulk) = (Vec::new(), Vec::new());
        for source in archetypes {
            let edge = self.edge(edit, source).or_raise();
            let transition = &self.edges[edge];
            if transition.moves_in_bulk() {
                in_bulk.push(source);
            } else if !(transition.is_plain() && transition.inserted().is_empty()) {
                one_by_one.push(source);
            }
        }
        (self.list(Selection::Archetypes(one_by_one)), in_bulk)
    }
}
