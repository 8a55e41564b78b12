//! Spawning by name.

use std::sync::Arc;

use super::{Follows, Instance, PrefabError, component::Part, fault::Fault, template::Template};
use crate::{
    Bundle, ChildOf, CommandBuffer, Entity, Error, Pending, Spawned, World,
    columns::{Prototype, Source},
    types::{
        bundle::{Fields, Unplaced},
        error::Misuse,
        panic::HeldPanic,
    },
    world::{HookCommands, RowWriter, as_sources},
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

    /// The values to clone, without those whose types are in the bundle that `list_own` gives.
    fn values(&self, list_own: fn(usize, &mut Fields)) -> Vec<&Prototype> {
        let mut own = Fields::default();
        list_own(0, &mut own);
        let parts = self.overridden.as_ref().unwrap_or(&self.template.parts);
        let values = parts.iter().map(|part| &part.value).chain(&self.follows);
        values.filter(|value| own.0.iter().all(|(kind, _)| kind.id != value.kind().id)).collect()
    }

    /// It gives `None` if a clone panicked.
    fn spawn_alone<B: Bundle>(&self, world: &mut World, own: B) -> Result<Option<Entity>, Misuse> {
        let (own, mut values) = (Unplaced::new(own), self.values(B::fields));
        Ok(RowWriter::new::<B>(world, as_sources(&mut values))?.spawn(world, own.into_inner()))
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
        let root = self.spawn_alone(world, own)?;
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
            let spawned = child.spawn_alone(world, ());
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
        let bundle = Unplaced::new(bundle);
        let blueprint = Blueprint::of(&instance.into(), self)?;
        let entity = blueprint.spawn(self, bundle.into_inner(), None)?;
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
            let (bundles, mut values) = (bundles.into_iter(), blueprint.values(B::fields));
            let writer = RowWriter::new::<B>(self, as_sources(&mut values))?;
            let rows = writer.spawn_all(self, bundles, HookCommands::AfterEachRow);
            return Ok(self.settle_rows(rows)?);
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
        let (instance, bundle) = (instance.into(), Unplaced::new(bundle));
        self.record_spawn_call(move |world| {
            world.spawn_deferred(|world| {
                Ok(Blueprint::of(&instance, world)?.spawn(world, bundle.into_inner(), None)?)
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
        let bundles = Vec::from_iter(bundles.into_iter().map(Unplaced::new));
        let instance = instance.into();
        self.record_call(Entity::DEAD.into(), move |_, world| {
            let bundles = bundles.into_iter().map(Unplaced::into_inner);
            world
                .spawn_deferred(|world| world.spawn_prefab_batch(instance, bundles).map(drop))
                .is_some()
        });
    }
}
