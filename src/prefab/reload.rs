//! Putting new prefabs in the place of the old, and bringing their followers along.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    PrefabError, Prefabs, Source,
    component::{Part, Staged},
    fault::Outcome,
    library::Library,
    patch::patched,
    spawn::Blueprint,
    template::Template,
};
use crate::{ChildOf, Entity, Error, World, types::panic::HeldPanic};

/// The component of an entity that was spawned [`following`](super::Instance::following) its
/// prefab. Remove it to leave the entity out of later reloads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Follows(Arc<str>);

impl Follows {
    pub(super) fn new(prefab: &str) -> Self {
        Self(prefab.into())
    }

    /// The prefab's name. For a child it is a path such as `Knight/sword`.
    pub fn prefab(&self) -> &str {
        &self.0
    }
}

impl Serialize for Follows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Follows {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(String::deserialize(deserializer)?.into()))
    }
}

/// What a load changed. Each list of names is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// The prefabs that are new.
    pub added: Vec<String>,
    /// The prefabs that now spawn something else, also through what they inherit or contain.
    pub changed: Vec<String>,
    /// The prefabs that are gone. Their followers stay as they are.
    pub removed: Vec<String>,
    /// The schedules that are new, changed or gone.
    pub schedules: Vec<String>,
    /// How many following entities were changed.
    pub followers: usize,
}

impl World {
    /// Reads `source` and makes it the world's [`Prefabs`], in place of any that it had. Entities
    /// that [follow](Follows) a prefab receive what changed in it.
    ///
    /// It is linear in the text, plus a pass over the followers if a prefab changed. On an error,
    /// the world is untouched.
    pub fn load_prefabs(&mut self, source: &Source) -> Result<Changes, Error> {
        let limits = self.options.load_limits;
        let prefabs = Prefabs::build(source.read(limits)?.into(), &self.registry, limits)?;
        Ok(self.replace_prefabs(prefabs)?)
    }

    pub(super) fn replace_prefabs(&mut self, prefabs: Prefabs) -> Result<Changes, PrefabError> {
        let (old, new) = (self.library().cloned().unwrap_or_default(), prefabs.library()?.clone());
        let [added, changed, removed] = compare(&old.templates, &new.templates, |one| one.digest);
        let mut schedules = compare(&old.schedules, &new.schedules, Arc::clone).concat();
        schedules.sort();
        let updates = if changed.is_empty() { Vec::new() } else { self.plan_updates(&old, &new)? };
        let followers = updates.chunk_by(|a, b| a.0 == b.0).count();
        // Nothing fails from here on. Hooks that spawn must find the new version.
        self.insert_resource(prefabs);
        let mut panic = HeldPanic::default();
        panic.catch(|| self.forget_unlisted_systems(&old, &new));
        for (entity, update) in updates {
            panic.catch(|| update.apply(self, entity));
        }
        panic.resume();
        Ok(Changes { added, changed, removed, schedules, followers })
    }

    /// Works out every new value before any is written, in the order of iteration.
    fn plan_updates<'a>(
        &self,
        old: &'a Library,
        new: &'a Library,
    ) -> Outcome<Vec<(Entity, Update<'a>)>> {
        let (mut edits, mut updates) = (HashMap::new(), Vec::new());
        for (entity, follows) in self.query::<(Entity, &Follows)>() {
            let name = follows.prefab();
            let between = || Some(Edit::between(name, old.find(name)?, new.find(name)?));
            for edit in edits.entry(name).or_insert_with(between).iter().flatten() {
                let planned = edit.plan(self, entity, &mut |update| updates.push((entity, update)));
                planned.map_err(|fault| fault.in_prefab(name))?;
            }
        }
        Ok(updates)
    }
}

/// The names that were added, changed and removed.
fn compare<K: Ord + ToString, V, I: PartialEq>(
    old: &BTreeMap<K, V>,
    new: &BTreeMap<K, V>,
    identity: fn(&V) -> I,
) -> [Vec<String>; 3] {
    let only_in = |these: &BTreeMap<K, V>, others: &BTreeMap<K, V>| {
        these.keys().filter(|name| !others.contains_key(name)).map(K::to_string).collect()
    };
    let differs =
        |(name, new): &(&K, &V)| old.get(name).is_some_and(|old| identity(old) != identity(new));
    let changed = new.iter().filter(differs).map(|(name, _)| name.to_string());
    [only_in(new, old), changed.collect(), only_in(old, new)]
}

/// One difference between two versions of a prefab. A child that both have follows by itself.
enum Edit<'a> {
    Remove(&'a Part),
    Add(&'a Part),
    Change { old: &'a Part, new: &'a Part },
    RemoveChildren(HashSet<String>),
    AddChild(Arc<Blueprint>),
}

/// What an [`Edit`] comes to for one entity.
enum Update<'a> {
    Remove(&'a Part),
    Insert(Staged),
    Despawn(Entity),
    Spawn(Arc<Blueprint>),
}

impl<'a> Edit<'a> {
    fn between(name: &str, old: &'a Template, new: &'a Template) -> Vec<Self> {
        let gone = old.parts.iter().filter(|part| new.part(&part.name).is_none());
        let mut edits: Vec<_> = gone.map(|part| Self::Remove(part)).collect();
        edits.extend(new.parts.iter().filter_map(|new| match old.part(&new.name) {
            Some(old) => (old.tree != new.tree).then_some(Self::Change { old, new }),
            None => Some(Self::Add(new)),
        }));
        let path = |child: &str| format!("{name}/{child}");
        let mut lost: HashSet<_> = old.children.iter().map(|(child, _)| path(child)).collect();
        let mut gained = Vec::new();
        for (child, template) in &new.children {
            if !lost.remove(&path(child)) {
                gained.push(Self::AddChild(Blueprint::new(template, Some(&path(child))).into()));
            }
        }
        edits.extend((!lost.is_empty()).then_some(Self::RemoveChildren(lost)));
        edits.extend(gained);
        edits
    }

    fn plan(&self, world: &World, entity: Entity, push: &mut dyn FnMut(Update<'a>)) -> Outcome<()> {
        match *self {
            Self::Remove(part) if part.is_on(world, entity) => push(Update::Remove(part)),
            Self::Remove(_) => {}
            Self::Add(part) => push(Update::Insert(part.staged())),
            Self::Change { old, new } => {
                let value =
                    new.changed_on(world, entity, |held| patched(held, &old.tree, &new.tree));
                let value = value.map_err(|fault| {
                    let reword =
                        |cause: &str| format!("the change does not fit entity {entity}: {cause}");
                    fault.reworded(reword).in_field(&new.name)
                })?;
                value.map(Update::Insert).into_iter().for_each(push);
            }
            Self::RemoveChildren(ref lost) => {
                let is_lost = |&child: &Entity| {
                    world.get::<Follows>(child).is_ok_and(|follows| lost.contains(follows.prefab()))
                };
                let children = world.relations::<ChildOf>().sources(entity);
                children.filter(is_lost).for_each(|child| push(Update::Despawn(child)));
            }
            Self::AddChild(ref child) => push(Update::Spawn(child.clone())),
        }
        Ok(())
    }
}

impl Update<'_> {
    /// An earlier update, or one of its hooks, may have ended an entity.
    fn apply(self, world: &mut World, entity: Entity) {
        match self {
            _ if !world.contains(entity) => {}
            Self::Remove(part) => part.remove(world, entity),
            Self::Insert(insert) => insert(world, entity),
            Self::Despawn(child) => _ = world.despawn(child),
            Self::Spawn(child) => {
                _ = child.spawn(world, (), Some(entity));
                world.settle();
            }
        }
    }
}
