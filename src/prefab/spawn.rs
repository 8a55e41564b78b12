//! Spawning by name.

use std::sync::Arc;

use super::{Follows, Instance, PrefabError, component::Part, fault::Fault, template::Template};
use crate::{
    Bundle, ChildOf, CommandBuffer, Entity, Error, Pending, Spawned, World, error::Misuse,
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
    /// clone panics, no part of the family stays, and the result is `None` or the panic resumes.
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
        world.settle();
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
        Ok(blueprint.spawn(self, bundle, None)?.unwrap_or(Entity::DEAD))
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
        let roots =
            bundles.into_iter().filter_map(|own| blueprint.spawn(self, own, None).transpose());
        Ok(Spawned::list(roots.collect::<Result<_, _>>()?))
    }

    fn report_failed_spawn(&mut self, error: Error) {
        self.send(match error {
            Error::Prefab(error) => *error,
            other => Fault::new(other).into(),
        });
    }
}

impl CommandBuffer {
    /// Records a [`World::spawn_prefab`]. The name is looked up as the buffer applies. If that
    /// fails, the command is skipped and counted, and sends its [`PrefabError`] as an event.
    pub fn spawn_prefab(&mut self, instance: impl Into<Instance>, bundle: impl Bundle) -> Pending {
        let instance = instance.into();
        self.record_spawn_call(move |world| {
            world
                .spawn_prefab(instance, bundle)
                .map_err(|error| world.report_failed_spawn(error))
                .ok()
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
            let outcome = world.spawn_prefab_batch(instance, bundles).map(drop);
            outcome.map_err(|error| world.report_failed_spawn(error)).is_ok()
        });
    }
}
