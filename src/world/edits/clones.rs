//! Spawning clones of values whose types are known only at run time.
//!
//! Invariant: a prototype's `fill` was made for the type of its value, which `kind` describes.
#![allow(unsafe_code)]

use std::{alloc::Layout, any::Any, mem::MaybeUninit, ops::Range, ptr::NonNull};

use super::{
    edges::{Edge, EditFields, resolve_fields},
    transfer::lay_out,
};
use crate::{
    Bundle, Component, Entity,
    storage::{ArchetypeId, Block, Table},
    types::{
        bundle::{Fields, Unplaced},
        component::ValueType,
        error::Misuse,
        guarded::Guarded,
        panic::HeldPanic,
    },
    world::{Spawned, World},
};

/// One component value, to be cloned into new entities.
pub(crate) struct Prototype {
    value: Guarded<Box<dyn Any + Send + Sync>>,
    kind: ValueType,
    /// Writes clones into an array, and says how many it made before a panic.
    fill: unsafe fn(&dyn Any, NonNull<u8>, usize, &mut HeldPanic) -> usize,
}

impl Prototype {
    pub fn new<T: Component + Clone>(value: T) -> Self {
        /// # Safety
        /// `first` has room for `count` values of `T`.
        unsafe fn fill<T: Clone + 'static>(
            value: &dyn Any,
            first: NonNull<u8>,
            count: usize,
            panic: &mut HeldPanic,
        ) -> usize {
            let value: &T = value.downcast_ref().expect("a prototype holds its own type");
            // SAFETY: passed on to the caller; the room need not be initialised.
            let room = unsafe { std::slice::from_raw_parts_mut(first.cast().as_ptr(), count) };
            let mut made = 0;
            panic.catch(|| clone_into(room, value, &mut made));
            made
        }
        /// As parameters, the three are known to be apart, so the loop can be plain stores.
        fn clone_into<T: Clone>(room: &mut [MaybeUninit<T>], value: &T, made: &mut usize) {
            for place in room {
                place.write(value.clone());
                *made += 1;
            }
        }
        Self { value: Guarded::new(Box::new(value)), kind: ValueType::of::<T>(), fill: fill::<T> }
    }

    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }
}

/// A bundle of clones followed by a typed bundle.
struct Recipe<'a> {
    cloned: Vec<&'a Prototype>,
    fields: EditFields,
    layout: Layout,
    typed_offset: usize,
}

impl World {
    /// [`spawn_batch`](Self::spawn_batch), where each entity also gets a clone of each of `shared`
    /// whose type `B` lacks. Hooks see those first. After a panic, only whole entities stay.
    pub(crate) fn spawn_clones<B: Bundle>(
        &mut self,
        shared: &[&Prototype],
        own: impl Iterator<Item = B>,
    ) -> Result<Spawned<'_>, Misuse> {
        let recipe = self.recipe(shared, B::fields, Layout::new::<B>())?;
        let edge = self.edge_of(&recipe);
        let plan = &self.edges[edge];
        if !plan.is_plain() {
            // SAFETY: the recipe was just made for `B`.
            let spawned = unsafe { self.spawn_each_clone(recipe, shared, own) };
            self.settle();
            return spawned.map(Spawned::list);
        }
        let (archetype, columns) = (plan.target(), plan.written_columns().collect::<Vec<_>>());
        let first = self.storage.table(archetype).len();
        // SAFETY: the plan is plain. Its fields are the prototypes' and then those of `B`.
        unsafe {
            self.storage.spawn_batch(plan, own, |table, rows, panic| {
                fill_clones(&recipe.cloned, &columns, table, rows, panic)
            });
        }
        Ok(self.finish_batch(archetype, first))
    }

    /// One entity of [`spawn_clones`](Self::spawn_clones), with the settling left to the caller.
    /// It gives `None` if a clone panicked.
    pub(crate) fn spawn_clone_unsettled<B: Bundle>(
        &mut self,
        shared: &[&Prototype],
        own: B,
    ) -> Result<Option<Entity>, Misuse> {
        let recipe = self.recipe(shared, B::fields, Layout::new::<B>())?;
        // SAFETY: the recipe is that of `B`.
        Ok(unsafe { self.spawn_from(&recipe, own) })
    }

    /// # Safety
    /// As for [`spawn_from`](Self::spawn_from).
    unsafe fn spawn_each_clone<'a, B: Bundle>(
        &mut self,
        mut recipe: Recipe<'a>,
        shared: &[&'a Prototype],
        mut own: impl Iterator<Item = B>,
    ) -> Result<Vec<Entity>, Misuse> {
        let (mut spawned, mut world) = (Vec::new(), self.identity.world);
        while let Some(own) = self.storage.held_panic().catch(|| own.next()).flatten() {
            // What a hook queued may have put another world in this one's place.
            if world != self.identity.world {
                world = self.identity.world;
                recipe = self.recipe(shared, B::fields, Layout::new::<B>())?;
            }
            // SAFETY: the recipe is that of `B` in this world.
            let Some(entity) = (unsafe { self.spawn_from(&recipe, own) }) else { break };
            spawned.push(entity);
            self.flush_hook_commands();
        }
        Ok(spawned)
    }

    fn recipe<'a>(
        &mut self,
        shared: &[&'a Prototype],
        list_typed: fn(usize, &mut Fields),
        typed_layout: Layout,
    ) -> Result<Recipe<'a>, Misuse> {
        let mut typed = Fields::default();
        list_typed(0, &mut typed);
        let is_wanted = |one: &&Prototype| typed.0.iter().all(|(kind, _)| kind.id != one.kind.id);
        let cloned: Vec<_> = shared.iter().copied().filter(is_wanted).collect();
        let (mut fields, layout) = lay_out(cloned.iter().map(|one| &one.kind));
        let (layout, typed_offset) = layout.extend(typed_layout).expect("a row fits in memory");
        list_typed(typed_offset, &mut fields);
        let inserted = resolve_fields(&fields, &mut self.storage, &mut self.catalog)?;
        let fields = EditFields { removed: [].into(), inserted };
        Ok(Recipe { cloned, fields, layout, typed_offset })
    }

    fn edge_of(&mut self, recipe: &Recipe<'_>) -> Edge {
        self.edge_for_fields(recipe.fields.clone(), ArchetypeId::EMPTY)
    }

    /// # Safety
    /// The recipe was made for `B`, in this world.
    unsafe fn spawn_from<B: Bundle>(&mut self, recipe: &Recipe<'_>, own: B) -> Option<Entity> {
        let (bundle, panic) = (Block::new(recipe.layout), self.storage.held_panic());
        // SAFETY: the block has room for each field at its offset. It goes to the edge that
        // describes it only once it is whole, and otherwise the clones in it are dropped.
        unsafe {
            let offsets = recipe.fields.inserted.iter().map(|field| field.offset);
            let places = recipe.cloned.iter().zip(offsets.map(|at| bundle.start().add(at)));
            let made =
                places.clone().take_while(|(one, at)| (one.fill)(&**one.value, *at, 1, panic) == 1);
            let made = made.count();
            if made < recipe.cloned.len() {
                for (one, at) in places.take(made) {
                    one.kind.drop.inspect(|drop| drop(at, 1, panic));
                }
                panic.catch(|| drop(Unplaced::new(own)));
                return None;
            }
            bundle.start().add(recipe.typed_offset).cast().write(own);
            let edge = self.edge_of(recipe);
            Some(self.spawn_unsettled(edge, bundle.start(), 1))
        }
    }
}

/// Completes `rows`, and says how many are whole. The values of the others are dropped.
///
/// # Safety
/// `rows` are spare rows of one chunk. The first `columns` are those of the prototypes and hold
/// nothing there, and the rest hold values.
unsafe fn fill_clones(
    prototypes: &[&Prototype],
    columns: &[usize],
    table: &Table,
    mut rows: Range<usize>,
    panic: &mut HeldPanic,
) -> usize {
    for (index, (one, &column)) in prototypes.iter().zip(columns).enumerate() {
        // SAFETY: passed on to the caller; the columns before this one hold `rows` by now.
        unsafe {
            let made = (one.fill)(&**one.value, table.value(rows.start, column), rows.len(), panic);
            for &filled in columns[..index].iter().chain(&columns[prototypes.len()..]) {
                table.drop_values(filled, rows.start + made..rows.end, panic);
            }
            rows.end = rows.start + made;
        }
    }
    rows.len()
}
