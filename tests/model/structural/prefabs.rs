//! Spawning by name, and following a reload.

use arbitrary::Arbitrary;

use shoal_ecs::{
    prefab::{Follows, Instance, Source},
    prelude::*,
};

use super::{
    components::{Aligned, Bomb, Byte, CLONES_LEFT, Ghost, Heap, Kind, Numbered, Tag, Wide, Word},
    driver::Driver,
    links::Link,
    menu::{Choice, Spawn, parts},
    ops::Count,
    parts::{KindSet, Parts},
    reference::Reference,
};

/// A follower's number is its place here: each prefab, then its child.
const PATHS: [&str; 4] = ["A", "A/pet", "B", "B/pet"];

/// The components at each of `PATHS`.
pub type Library = [Option<Parts>; 4];

/// Spawns, and then perhaps reloads. A world with no such prefab loads `next` first.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct PrefabOp {
    second: bool,
    following: bool,
    bundle: Choice<Spawn>,
    text_override: Option<Kind>,
    count: Count,
    way: Way,
    reloads: bool,
    next: [Definition; 4],
}

/// A bit for each kind that it has, and one for which of two numbers that holds.
#[derive(Arbitrary, Clone, Copy, Debug)]
struct Definition {
    presence: u8,
    kinds: u8,
    numbers: u8,
}

#[derive(Arbitrary, Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Direct,
    Batch,
    /// A batch in which a `Heap` is cloned this often, modulo 16, before one panics.
    FailingBatch(u8),
    Deferred,
    DeferredBatch,
}

pub type Spawner = fn(&mut World, Instance, Way, &[u32]) -> Option<Vec<Entity>>;

impl Way {
    /// `None` if there is no such prefab. A deferred batch gives no handles.
    pub fn spawn<B: Bundle>(
        self,
        world: &mut World,
        instance: Instance,
        numbers: &[u32],
        make: fn(u32) -> B,
    ) -> Option<Vec<Entity>> {
        let (bundles, mut commands) = (numbers.iter().copied().map(make), CommandBuffer::new());
        match self {
            Self::Direct => {
                return bundles.map(|own| world.spawn_prefab(instance.clone(), own).ok()).collect();
            }
            Self::Batch | Self::FailingBatch(_) => {
                return world.spawn_prefab_batch(instance, bundles).ok().map(Vec::from_iter);
            }
            Self::Deferred => {
                bundles.for_each(|own| _ = commands.spawn_prefab(instance.clone(), own))
            }
            Self::DeferredBatch => commands.spawn_prefab_batch(instance, bundles),
        }
        (commands.apply(world).skipped == 0).then(Vec::new)
    }
}

macro_rules! in_prefabs {
    ($($name:ident)*) => {
        $(
            impl Default for $name {
                fn default() -> Self {
                    Self::new(1)
                }
            }
        )*

        pub fn register(world: &mut World) {
            $(world.register::<$name>(stringify!($name)).prefab();)*
        }
    };
}
in_prefabs!(Aligned Bomb Byte Ghost Heap Tag Wide Word);

/// The numbers are odd, so that no `Bomb` in a prefab goes off.
fn library(definitions: [Definition; 4], with_children: bool) -> Library {
    let has_root = |path: usize| definitions[path & !1].presence >= 32;
    std::array::from_fn(|path| {
        let Definition { presence, kinds, numbers } = definitions[path];
        let bits = Kind::ALL.into_iter().zip(0..).filter(|(_, bit)| kinds >> bit & 1 == 1);
        let parts = bits.map(|(kind, bit)| (kind, kind.fit(1 + 2 * u32::from(numbers >> bit & 1))));
        let is_there = path % 2 == 0 || (with_children && presence >= 96);
        (has_root(path) && is_there).then(|| parts.collect())
    })
}

fn as_ron(library: &Library) -> String {
    let components = |parts: &Parts| -> String {
        parts.iter().map(|(kind, number)| format!("{kind:?}({number}),")).collect()
    };
    let prefab = |path: usize| {
        let child = library[path + 1].as_ref().map(components);
        let child = child.map_or(String::new(), |child| format!("pet: (components: [{child}])"));
        let own = components(library[path].as_ref()?);
        Some(format!("{}: (components: [{own}], children: {{{child}}}),", PATHS[path]))
    };
    format!("{{{}}}", String::from_iter([0, 2].into_iter().filter_map(prefab)))
}

enum Update {
    Remove(Kind),
    Insert(Kind, u32),
    Despawn(Entity),
    SpawnChild(usize),
}

impl Reference {
    pub fn in_prefabs(&self, kind: Kind) -> isize {
        self.prefabs.iter().flatten().filter(|parts| parts.kinds().contains(kind)).count() as isize
    }

    fn spawn_child(&mut self, path: usize, following: bool, parent: Entity) {
        let Some(mut parts) = self.prefabs[path] else { return };
        parts.extend(following.then_some((Kind::Follower, path as u32)));
        let child = self.spawn(&parts);
        self.link(Link::ChildOf, child, parent).unwrap();
    }

    fn followed(&self, entity: Entity) -> Option<usize> {
        Some(self.entities[entity].number(Kind::Follower)? as usize)
    }

    fn updates(&self, entity: Entity, next: &Library) -> Vec<Update> {
        let (path, held) = (self.followed(entity).unwrap(), &self.entities[entity]);
        let (Some(old), Some(new)) = (&self.prefabs[path], &next[path]) else { return Vec::new() };
        let number_in = |parts: &Parts, kind| Some(parts.iter().find(|part| part.0 == kind)?.1);
        let lost = old
            .iter()
            .filter(|part| number_in(new, part.0).is_none() && held.kinds.contains(part.0));
        let arrives = |&&(kind, number): &&(Kind, u32)| {
            let differs_here = held.get(kind).is_some_and(|value| value.number != number);
            number_in(old, kind).is_none_or(|old| old != number && differs_here)
        };
        let mut updates: Vec<_> = lost.map(|part| Update::Remove(part.0)).collect();
        updates
            .extend(new.iter().filter(arrives).map(|&(kind, number)| Update::Insert(kind, number)));
        match (path % 2, &self.prefabs[path | 1], &next[path | 1]) {
            (0, None, Some(_)) => updates.push(Update::SpawnChild(path + 1)),
            (0, Some(_), None) => {
                let children = self.links.sources(Link::ChildOf, entity);
                let pets = children.filter(|&child| self.followed(child) == Some(path + 1));
                updates.extend(pets.map(Update::Despawn));
            }
            _ => {}
        }
        updates
    }

    /// Returns how many followers it changes.
    fn reload(&mut self, next: Library) -> usize {
        let followers = self.holders(Kind::Follower).into_iter();
        let mut planned: Vec<_> =
            followers.map(|entity| (entity, self.updates(entity, &next))).collect();
        planned.retain(|(_, updates)| !updates.is_empty());
        self.prefabs = next;
        for &(entity, ref updates) in &planned {
            for update in updates {
                match *update {
                    _ if !self.is_alive(entity) => {}
                    Update::Remove(kind) => _ = self.exchange(entity, &[kind], &[]),
                    Update::Insert(kind, number) => _ = self.edit(entity, &[], &[(kind, number)]),
                    Update::Despawn(child) => _ = self.despawn(child),
                    Update::SpawnChild(path) => self.spawn_child(path, true, entity),
                }
                self.settle();
            }
        }
        planned.len()
    }
}

impl Driver {
    pub fn use_prefabs(&mut self, op: PrefabOp) {
        let path = 2 * usize::from(op.second);
        if self.here.model.prefabs[path].is_none() {
            self.load_prefabs(op.next);
        }
        let numbers: Vec<_> = (0..self.here.scale(op.count)).map(|_| self.number()).collect();
        match (&self.here.model.prefabs[path], op.way) {
            (None, _) => {
                self.here.expect(false, |world| world.spawn_prefab(PATHS[path], ()).is_ok())
            }
            (_, Way::Direct) => {
                numbers.chunks(1).for_each(|number| self.spawn_prefab(op, path, number))
            }
            _ => self.spawn_prefab(op, path, &numbers),
        }
        if op.reloads {
            self.load_prefabs(op.next);
        }
        for entity in self.here.model.entities.records().map(|record| record.entity) {
            let found = self.here.world.get::<Follows>(entity).ok().map(Follows::prefab);
            assert_eq!(found, self.here.model.followed(entity).map(|path| PATHS[path]));
        }
    }

    fn load_prefabs(&mut self, definitions: [Definition; 4]) {
        let next = library(definitions, self.here.model.setup.links);
        let source = Source::ron(as_ron(&next));
        let followers = self.here.model.reload(next);
        self.here.expect(followers, |world| world.load_prefabs(&source).unwrap().followers);
    }

    fn spawn_prefab(&mut self, op: PrefabOp, path: usize, numbers: &[u32]) {
        let model = &mut self.here.model;
        let (mut cloned, mut instance) = (model.prefabs[path].unwrap(), Instance::of(PATHS[path]));
        if let Some(kind) = op.text_override {
            instance = instance.set(format!("{kind:?}"), 5);
            let overridden = |&(own, number)| (own, if own == kind { kind.fit(5) } else { number });
            cloned = cloned.iter().map(overridden).collect();
            cloned.extend((!cloned.kinds().contains(kind)).then(|| (kind, kind.fit(5))));
        }
        if op.following {
            instance = instance.following();
            cloned.push((Kind::Follower, path as u32));
        }
        let own_kinds = KindSet::from_iter(op.bundle.kinds.iter().copied());
        let cloned = cloned.without(own_kinds);
        let is_alone = model.prefabs[path + 1].is_none();
        if is_alone && !matches!(op.way, Way::Direct | Way::Deferred) {
            model.entities.archetype(cloned.kinds().chain(own_kinds).collect());
        }
        let fuse = match op.way {
            Way::FailingBatch(after)
                if is_alone && cloned.iter().any(|part| part.0 == Kind::Heap) =>
            {
                Some(after % 16)
            }
            _ => None,
        };
        let mut spawned = Vec::new();
        for &number in numbers.iter().take(fuse.map_or(usize::MAX, usize::from)) {
            let mut all = cloned;
            all.extend(parts(op.bundle.kinds, number).iter().copied());
            let root = model.spawn(&all);
            model.spawn_child(path + 1, op.following, root);
            model.settle();
            spawned.push(root);
        }
        model.panics |= spawned.len() < numbers.len();
        spawned.retain(|_| !matches!(op.way, Way::Deferred | Way::DeferredBatch));
        CLONES_LEFT.set(fuse);
        self.here.expect(Some(spawned), |world| {
            (op.bundle.with_prefab)(world, instance, op.way, numbers)
        });
        CLONES_LEFT.set(None);
    }
}
