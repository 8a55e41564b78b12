//! Choosing how a component type is stored and watched.

use std::{alloc::Layout, fmt, marker::PhantomData};

use super::{
    NewIndex, World,
    edits::hooks::{self, ConfiguredHooks, Occasion},
};
use crate::{
    CommandBuffer, Component, Description, Entity, Error, With,
    types::{
        component::{ComponentId, Descriptor, ValueType},
        describe::Described,
        error::Misuse,
    },
};

/// The settings of one component type, for [`World::configure`].
///
/// A type that is never configured is a mutable table component with no hooks.
///
/// ```
/// use shoal_ecs::{ComponentConfig, prelude::*};
///
/// struct Stunned;
/// struct Dazed;
///
/// let mut world = World::new();
/// world.configure(
///     ComponentConfig::<Stunned>::new()
///         .sparse()
///         .on_remove(|entity, _, commands| commands.insert_one(entity, Dazed)),
/// )?;
/// let ogre = world.spawn((Stunned,));
/// world.remove_one::<Stunned>(ogre)?;
/// assert!(world.has::<Dazed>(ogre));
/// # Ok::<(), shoal_ecs::Error>(())
/// ```
#[must_use = "pass it to `World::configure`"]
pub struct ComponentConfig<T: ?Sized> {
    descriptor: Descriptor,
    sparse: bool,
    hooks: ConfiguredHooks,
    end_of_step: Option<fn(&mut World)>,
    index: Option<NewIndex>,
    component: PhantomData<fn(&T) -> &T>,
}

impl<T: Component> ComponentConfig<T> {
    /// The settings that an unconfigured type has.
    pub fn new() -> Self {
        Self::for_value(ValueType::of::<T>())
    }

    /// Removes it from every entity at the end of each step, as for an input or a collision.
    ///
    /// A step ends with [`Schedule::run`](crate::Schedule::run), after the last sync point. So for
    /// systems to see one that a command inserts, they must be in a later stage. It goes well with
    /// [`sparse`](Self::sparse).
    pub fn one_frame(mut self) -> Self {
        self.end_of_step = Some(|world| {
            world.remove_where::<(T,), With<T>>();
        });
        self
    }

    /// Lets [`World::get_bytes`] and [`DynamicQuery`](crate::DynamicQuery) reach its bytes. A type
    /// that is registered as [`pod`](crate::Registration::pod) does not need it.
    pub fn plain_bytes(mut self) -> Self
    where
        T: bytemuck::Pod,
    {
        self.descriptor.plain_bytes = true;
        self
    }

    /// Calls `hook` right after an entity gains a `T` that it did not have.
    ///
    /// A hook cannot touch the world. What it queues is applied as soon as the call or command
    /// that set it off is complete. Several hooks of one kind run in the order that they were given.
    pub fn on_add(
        mut self,
        hook: impl Fn(Entity, &T, &mut CommandBuffer) + Send + Sync + 'static,
    ) -> Self {
        self.hooks.push(Occasion::Add, hooks::erase(hook));
        self
    }

    /// Calls `hook` with the old and the new value right before an insert overwrites a `T`.
    /// Writing through `&mut T` does not call it.
    pub fn on_replace(
        mut self,
        hook: impl Fn(Entity, &T, &T, &mut CommandBuffer) + Send + Sync + 'static,
    ) -> Self {
        self.hooks.push(Occasion::Replace, hooks::erase_pair(hook));
        self
    }

    /// Calls `hook` right before an entity loses its `T`, by removal or by despawn. Dropping the
    /// world does not call it.
    pub fn on_remove(
        mut self,
        hook: impl Fn(Entity, &T, &mut CommandBuffer) + Send + Sync + 'static,
    ) -> Self {
        self.hooks.push(Occasion::Remove, hooks::erase(hook));
        self
    }
}

impl ComponentConfig<[u8]> {
    /// A component with no Rust type: plain bytes of the given layout, known by `name`.
    ///
    /// See [`DynamicQuery`](crate::DynamicQuery) for an example.
    pub fn run_time(name: impl Into<String>, layout: Layout) -> Self {
        Self::for_value(ValueType::of_bytes(name.into(), layout))
    }

    /// A [`run_time`](Self::run_time) component with named fields, which has the description's
    /// layout. It gains all that a [described](crate::Registration::described) type has.
    pub fn described(name: impl Into<String>, description: Description) -> Self {
        let mut config = Self::run_time(name, description.layout());
        config.descriptor.described = Some(Described::of_bytes(description).into());
        config
    }
}

impl<T: ?Sized> ComponentConfig<T> {
    fn for_value(value: ValueType) -> Self {
        Self {
            descriptor: Descriptor::new(value),
            sparse: false,
            hooks: ConfiguredHooks::default(),
            end_of_step: None,
            index: None,
            component: PhantomData,
        }
    }

    /// Keeps the values in a sparse set instead of the archetypes.
    ///
    /// Adding and removing are then O(1) and move no row, while queries that use the type
    /// look its entities up one by one. A query that requires it goes in the set's own order.
    pub fn sparse(mut self) -> Self {
        self.sparse = true;
        self
    }

    /// Gives each value an enable bit; see [`World::set_enabled`].
    pub fn switchable(mut self) -> Self {
        self.descriptor.switchable = true;
        self
    }

    /// Refuses mutable borrows, so that hooks see every change of value.
    pub fn immutable(mut self) -> Self {
        self.descriptor.immutable = true;
        self
    }

    pub(crate) fn indexed(mut self, index: NewIndex) -> Self {
        (self.descriptor.indexed, self.index) = (true, Some(index));
        self.immutable()
    }
}

impl<T: Component> Default for ComponentConfig<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for ComponentConfig<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ComponentConfig")
            .field("component", &self.descriptor.value.name)
            .field("sparse", &self.sparse)
            .finish_non_exhaustive()
    }
}

impl World {
    /// Fixes the settings of a component type. It fails if the world has already met the type,
    /// in a bundle, a system or another `configure`. Hooks can also be added at any time, with
    /// [`on_add`](Self::on_add) and the like.
    pub fn configure<T: ?Sized>(
        &mut self,
        config: ComponentConfig<T>,
    ) -> Result<ComponentId, Error> {
        let id = self.add_component(config.descriptor, config.sparse, config.hooks)?;
        self.one_frame.extend(config.end_of_step);
        config.index.inspect(|&index| self.indexes.add(id, index));
        Ok(id)
    }

    fn add_component(
        &mut self,
        descriptor: Descriptor,
        sparse: bool,
        hooks: ConfiguredHooks,
    ) -> Result<ComponentId, Misuse> {
        if self.catalog.find(&descriptor.value).is_some() {
            return Err(Misuse(format!(
                "`{}` is already in use in this world; configure it once, before any bundle or \
                 system mentions it. To add only a hook, call `World::on_add` or the like",
                descriptor.value.short_name()
            )));
        }
        let id = self.catalog.add(self.catalog.place(descriptor, sparse))?;
        self.storage.open_sparse_sets(&self.catalog);
        self.hooks.configure(id, hooks);
        Ok(id)
    }
}
