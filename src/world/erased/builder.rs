//! Sets of components that are chosen at run time.

use std::{any::TypeId, fmt};

use super::{RowWriter, as_sources};
use crate::{
    Bundle, CommandBuffer, CommandTarget, Component, Entity, Error, Pending, World,
    columns::{LooseValues, Source},
    types::{component::Slice, error::OrRaise},
};

type CloneValue = fn(Slice<'_>) -> LooseValues<'static>;

/// Components that are gathered one at a time, and then go to an entity in one move.
///
/// [`new`](Self::new) takes any component. [`cloneable`](Self::cloneable) takes those that are
/// `Clone`, and so can be cloned itself. Using a builder empties it, ready to be filled again. Each
/// component costs an allocation, so prefer a [`Bundle`] where the set is fixed.
///
/// ```
/// use shoal_ecs::{EntityBuilder, prelude::*};
///
/// #[derive(Clone)]
/// struct Health(u32);
/// #[derive(Clone)]
/// struct Wings;
///
/// let mut world = World::new();
/// let mut bat = EntityBuilder::cloneable();
/// bat.add(Health(3));
/// if world.is_empty() {
///     bat.add(Wings);
/// }
/// let bats = [(); 2].map(|()| world.spawn_built(&mut bat.clone()));
/// assert!(bats.iter().all(|&bat| world.has::<Wings>(bat)));
/// ```
pub struct EntityBuilder<const CLONEABLE: bool = false> {
    /// One value each, of different types that `spawn` accepts.
    values: Vec<LooseValues<'static>>,
    /// One for each value, in a cloneable builder.
    cloners: Vec<CloneValue>,
}

impl EntityBuilder {
    /// An empty builder for any components.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a component, in place of any earlier one of its type. O(components).
    ///
    /// # Panics
    /// If [`World::insert_one`] would refuse it.
    #[track_caller]
    pub fn add<T: Component>(&mut self, component: T) -> &mut Self {
        self.put(LooseValues::of_vec(vec![component]), None);
        self
    }

    /// [`add`](Self::add)s each component of a bundle.
    #[track_caller]
    pub fn add_bundle(&mut self, bundle: impl Bundle) -> &mut Self {
        for value in LooseValues::of_bundle(bundle) {
            self.put(value, None);
        }
        self
    }
}

impl EntityBuilder<true> {
    /// An empty builder for components that are `Clone`.
    pub fn cloneable() -> Self {
        Self::default()
    }

    /// Adds a component, in place of any earlier one of its type. O(components).
    ///
    /// # Panics
    /// If [`World::insert_one`] would refuse it.
    #[track_caller]
    pub fn add<T: Component + Clone>(&mut self, component: T) -> &mut Self {
        let clone: CloneValue = |value| LooseValues::of_vec(value.typed::<T>().to_vec());
        self.put(LooseValues::of_vec(vec![component]), Some(clone));
        self
    }
}

impl<const CLONEABLE: bool> EntityBuilder<CLONEABLE> {
    fn position(&self, id: Option<TypeId>) -> Option<usize> {
        self.values.iter().position(|value| value.kind().id == id)
    }

    #[track_caller]
    fn put(&mut self, value: LooseValues<'static>, clone: Option<CloneValue>) {
        value.kind().check_spelling().or_raise();
        if let Some(index) = self.position(value.kind().id) {
            drop(std::mem::replace(&mut self.values[index], value));
        } else {
            self.values.push(value);
            self.cloners.extend(clone);
        }
    }

    /// The `T` that it holds. O(components).
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.values[self.position(Some(TypeId::of::<T>()))?].as_slice().typed().first()
    }

    /// The `T` that it holds, to change. O(components).
    pub fn get_mut<T: Component>(&mut self) -> Option<&mut T> {
        let index = self.position(Some(TypeId::of::<T>()))?;
        self.values[index].typed_mut().first_mut()
    }

    /// Drops every component.
    pub fn clear(&mut self) {
        self.take();
    }

    fn take(&mut self) -> Vec<LooseValues<'static>> {
        self.cloners.clear();
        std::mem::take(&mut self.values)
    }
}

impl<const CLONEABLE: bool> Default for EntityBuilder<CLONEABLE> {
    fn default() -> Self {
        Self { values: Vec::new(), cloners: Vec::new() }
    }
}

impl Clone for EntityBuilder<true> {
    fn clone(&self) -> Self {
        let values = self.values.iter().zip(&self.cloners).map(|(it, clone)| clone(it.as_slice()));
        Self { values: values.collect(), cloners: self.cloners.clone() }
    }
}

impl<const CLONEABLE: bool> fmt::Debug for EntityBuilder<CLONEABLE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.values.iter().map(|value| value.kind().short_name()));
        f.debug_tuple("EntityBuilder").field(&names).finish()
    }
}

const CHECKED: &str = "a builder checks each type as it is added";

impl World {
    /// [`spawn`](Self::spawn)s the components of `builder`, and leaves it empty.
    pub fn spawn_built<const CLONEABLE: bool>(
        &mut self,
        builder: &mut EntityBuilder<CLONEABLE>,
    ) -> Entity {
        let entity = self.spawn_values_unsettled(builder.take());
        self.settle();
        entity
    }

    /// [`insert`](Self::insert)s the components of `builder`, and leaves it empty. If the entity is
    /// dead, the builder keeps them.
    pub fn insert_built<const CLONEABLE: bool>(
        &mut self,
        entity: Entity,
        builder: &mut EntityBuilder<CLONEABLE>,
    ) -> Result<(), Error> {
        self.locate(entity)?;
        self.insert_values_unsettled(entity, builder.take());
        self.settle();
        Ok(())
    }

    fn spawn_values_unsettled(&mut self, mut values: Vec<LooseValues<'_>>) -> Entity {
        self.spawn_row_unsettled(as_sources(&mut values)).expect(CHECKED)
    }

    /// Returns whether the entity is alive.
    fn insert_values_unsettled(
        &mut self,
        entity: Entity,
        mut values: Vec<LooseValues<'_>>,
    ) -> bool {
        RowWriter::new::<()>(self, as_sources(&mut values)).expect(CHECKED).insert(self, entity);
        self.contains(entity)
    }
}

impl CommandBuffer {
    /// Records a [`World::spawn_built`], and leaves `builder` empty.
    pub fn spawn_built<const CLONEABLE: bool>(
        &mut self,
        builder: &mut EntityBuilder<CLONEABLE>,
    ) -> Pending {
        let values = builder.take();
        self.record_spawn_call(|world| Some(world.spawn_values_unsettled(values)))
    }

    /// Records a [`World::insert_built`], and leaves `builder` empty.
    pub fn insert_built<const CLONEABLE: bool>(
        &mut self,
        target: impl Into<CommandTarget>,
        builder: &mut EntityBuilder<CLONEABLE>,
    ) {
        let values = builder.take();
        self.record_call(target.into(), |entity, world| {
            world.insert_values_unsettled(entity, values)
        });
    }
}
