//! Spawning by name.

use std::sync::Arc;

use super::{Follows, Instance, PrefabError, component::Part, fault::Fault, template::Template};
use crate::{
    Bundle, ChildOf, CommandBuffer, Entity, Error, Pending, Spawned, World,
    types::{error::Misuse, panic::HeldPanic},
    world::Prototype,
};

/// An entity and its descendants, ready to be spawned any number of times.
pub(super) struct Blueprint {
    template: Arc<Template>,
    overridden: Option<Vec<Arc<Part>>>,
    follows: Option<Prototype>,
    children: Vec<Blueprint>,
}

impl Blueprint {
    /// `followed` is the template's name, for an entity that follows it.
    pub fn new(template: &Arc<Template>, followed: Option<&str>) -> Self {
        let children = template.children.iter().map(|(name, child)| {
            Self::new(child, followed.map(|parent| format!("{parent}/{name}")).as_deref())
        });
        Self {
            template: template.clone(),
            overridden: None,
            follows: followed.map(|name| Prototype::new(Follows::new(name))),
            children: children.collect(),
        }
    }

    fn of(instance: &Instance, world: &World) -> Result<Self, PrefabError> {
        let name = &*instance.name;
        let template = world.library()?.template(name)?;
        let overridden =
            instance.overridden(template, world).map_err(|fault| fault.in_prefab(name))?;
        Ok(Self { overridden, ..Self::new(template, instance.following.then_some(name)) })
    }

    fn values(&self) -> Vec<&Prototype> {
        let parts = self.overridden.as_ref().unwrap_or(&self.template.parts);
        parts.iter().map(|part| &part.value).chain(&self.follows).collect()
    }

    /// Parents come before their children, and what hooks queue waits for the whole family. If a
    /// clone panics, no part of the family stays, and the result is `None`. Panics are held for the
    /// caller to settle.
    pub fn spawn(
        &self,
        world: &mut World,
        own: impl Bundle,
        parent: Option<Entity>,
    ) -> Result<Option<Entity>, Misuse> {
        let root = world.spawn_clone_unsettled(&self.values(), own)?;
        let whole = root.filter(|&root| self.complete(world, root, parent).is_some());
        if let (Some(root), None) = (root, whole) {
            world.despawn_unsettled(root);
        }
        world.flush_hook_commands();
        Ok(whole)
    }

    fn complete(&self, world: &mut World, entity: Entity, parent: Option<Entity>) -> Option<()> {
        if let Some(parent) = parent {
            world.link::<ChildOf>(entity, parent).ok()?;
        }
        self.children.iter().try_for_each(|child| {
            let spawned = world.spawn_clone_unsettled(&child.values(), ());
            let spawned = spawned.expect("a prefab's components were checked as it loaded")?;
            child.complete(world, spawned, Some(entity))
        })
    }
}

impl World {
    /// Spawns a prefab and its children. The components of `bundle` replace the prefab's or join
    /// them; pass `()` for none.
    ///
    /// It clones values that were parsed at the load, and costs a lookup and a few allocations more
    /// than [`spawn`](Self::spawn).
    ///
    /// # Errors
    /// If the name is unknown, an override is wrong, or the bundle is one that `spawn` refuses.
    /// Nothing is spawned then.
    pub fn spawn_prefab(
        &mut self,
        instance: impl Into<Instance>,
        bundle: impl Bundle,
    ) -> Result<Entity, Error> {
        let blueprint = Blueprint::of(&instance.into(), self)?;
        let entity = blueprint.spawn(self, bundle, None)?;
        self.settle();
        Ok(entity.unwrap_or(Entity::DEAD))
    }

    /// [`spawn_prefab`](Self::spawn_prefab) once per bundle, returning the handles without those of
    /// children. For plain copies, pass `std::iter::repeat_n((), count)`.
    ///
    /// It equals a loop of `spawn_prefab`. A prefab without children is written chunk by chunk,
    /// as by [`spawn_batch`](Self::spawn_batch).
    pub fn spawn_prefab_batch<B: Bundle>(
        &mut self,
        instance: impl Into<Instance>,
        bundles: impl IntoIterator<Item = B>,
    ) -> Result<Spawned<'_>, Error> {
        let blueprint = Blueprint::of(&instance.into(), self)?;
        if blueprint.children.is_empty() {
            return Ok(self.spawn_clones(&blueprint.values(), bundles.into_iter())?);
        }
        let (mut bundles, mut roots) = (bundles.into_iter(), Vec::new());
        while let Some(own) = self.storage.held_panic().catch(|| bundles.next()).flatten()
            && let Some(root) = blueprint.spawn(self, own, None)?
        {
            roots.push(root);
        }
        self.settle();
        Ok(Spawned::list(roots))
    }

    /// As with any spawn, neither an error nor a panic may stop the rest of the buffer.
    fn spawn_deferred<T>(
        &mut self,
        spawn: impl FnOnce(&mut World) -> Result<T, Error>,
    ) -> Option<T> {
        let mut panic = HeldPanic::default();
        let outcome = panic.catch(|| spawn(self));
        self.storage.held_panic().absorb(&mut panic);
        let report = |error| {
            self.send(match error {
                Error::Prefab(error) => *error,
                other => Fault::new(other).into(),
            });
        };
        outcome?.map_err(report).ok()
    }
}

impl CommandBuffer {
    /// Records a [`World::spawn_prefab`]. The name is looked up as the buffer applies. If that
    /// fails, the command is skipped and counted, and sends its [`PrefabError`] as an event.
    pub fn spawn_prefab(&mut self, instance: impl Into<Instance>, bundle: impl Bundle) -> Pending {
        let instance = instance.into();
        self.record_spawn_call(move |world| {
            world.spawn_deferred(|world| {
                Ok(Blueprint::of(&instance, world)?.spawn(world, bundle, None)?)
            })?
        })
    }

    /// Records a [`World::spawn_prefab_batch`] as one command, which fails as
    /// [`spawn_prefab`](Self::spawn_prefab) does.
    pub fn spawn_prefab_batch<B: Bundle>(
        &mut self,
        instance: impl Into<Instance>,
        bundles: impl IntoIterator<Item = B>,
    ) {
        let (instance, bundles) = (instance.into(), Vec::from_iter(bundles));
        self.record_call(Entity::DEAD.into(), move |_, world| {
            world
                .spawn_deferred(|world| world.spawn_prefab_batch(instance, bundles).map(drop))
                .is_some()
        });
    }
}
