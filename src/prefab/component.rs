//! One component's value in a prefab, and the typed functions behind it.

use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};

use super::{
    fault::{Fault, Outcome},
    overlay::{Read, overlay},
    read::{Attempt, Reader},
    tree::{NOTHING, Node, digest},
    unwritten::{Field, restored},
    write::exact,
};
use crate::{
    Component, Entity, Registration, World, columns::Prototype, types::registry::Registry,
};

/// A finished value, waiting to be inserted.
pub(super) type Staged = Box<dyn FnOnce(&mut World, Entity)>;

/// What [`Registration::prefab`] keeps. Every function was made for the one type.
#[derive(Clone, Copy)]
pub(crate) struct Codec {
    default: fn() -> Prototype,
    read: fn(Reader<'_>) -> Outcome<Prototype>,
    write: fn(&Prototype) -> Outcome<Node>,
    is_on: fn(&World, Entity) -> bool,
    write_held: fn(&World, Entity) -> Option<Outcome<Node>>,
    stage_clone: fn(&Prototype) -> Staged,
    stage_read: fn(Reader<'_>) -> Outcome<Staged>,
    remove: fn(&mut World, Entity),
}

impl<T: Component> Registration<'_, T> {
    /// Lets [prefabs](crate::prefab) name it. Fields that a prefab omits come from its [`Default`].
    /// This includes [`clone`](Self::clone) and [`serde`](Self::serde).
    pub fn prefab(self) -> Self
    where
        T: Clone + Default + Serialize + DeserializeOwned,
    {
        fn typed<T: 'static>(value: &Prototype) -> &T {
            value.get().expect("a codec is given values of its own type")
        }
        fn staged(value: impl Component) -> Staged {
            // A hook may have ended the entity, which leaves nothing to do.
            Box::new(|world, entity| _ = world.insert_one(entity, value))
        }
        let codec = Codec {
            default: || Prototype::new(T::default()),
            read: |reader| T::deserialize(reader).map(Prototype::new),
            write: |value| exact(typed::<T>(value)),
            is_on: World::has::<T>,
            write_held: |world, entity| world.get::<T>(entity).ok().map(exact),
            stage_clone: |value| staged(typed::<T>(value).clone()),
            stage_read: |reader| T::deserialize(reader).map(staged),
            remove: |world, entity| _ = world.remove_one::<T>(entity),
        };
        self.clone().serde().with(|entry| _ = entry.extensions.get_or_insert_with(|| codec))
    }
}

/// A component with its value, both ready to clone and as an exact tree.
pub(super) struct Part {
    /// The registered name, even if a file used an alias.
    pub name: Arc<str>,
    pub value: Prototype,
    pub tree: Node,
    /// What an override starts from, if the files gave fields that `tree` lacks.
    heritage: Option<Node>,
    /// Of the name and the value.
    pub digest: u64,
    codec: Codec,
}

/// The registered name and the codec of the component that `name` stands for.
pub(super) fn look_up<'r>(registry: &'r Registry, name: &str) -> Outcome<(&'r str, Codec)> {
    let Some(entry) = registry.named(name) else {
        let usable = |name: &&str| {
            registry.named(name).is_some_and(|entry| entry.extensions.get::<Codec>().is_some())
        };
        return Err(Fault::unknown("component", name, registry.names().filter(usable)));
    };
    let codec = *entry
        .extensions
        .get::<Codec>()
        .ok_or_else(|| Fault::new(entry.lacks("in a prefab", "`.prefab()`").0))?;
    entry.value.check_spelling().map_err(|misuse| Fault::new(misuse.0))?;
    Ok((&entry.name, codec))
}

impl Part {
    pub fn default_of(name: &str, codec: Codec) -> Outcome<Self> {
        let value = (codec.default)();
        let tree = (codec.write)(&value)?;
        Ok(Self::new(name.into(), value, tree, codec))
    }

    fn new(name: Arc<str>, value: Prototype, tree: Node, codec: Codec) -> Self {
        Self { digest: digest((&name, &tree)), name, value, tree, heritage: None, codec }
    }

    /// This value, with whatever `given` says in place of its own.
    pub fn overridden(&self, given: &Node) -> Outcome<Self> {
        let base = self.heritage.as_ref().unwrap_or(&self.tree);
        let Read { value, tree, unwritten } =
            overlay(given, base, self.codec.read, self.codec.write)?;
        let restore =
            |fields: &[Field<'_>]| restored(&tree, Some(given), self.heritage.as_ref(), fields);
        let mut fields: Vec<_> = unwritten.iter().map(|(form, name)| (*form, &**name)).collect();
        fields.retain(|field| !self.repeats_a_field(&restore(&[*field])));
        let gives_the_value = |heritage: &Node| {
            overlay(heritage, &NOTHING, self.codec.read, self.codec.write)
                .is_ok_and(|read| read.tree == tree)
        };
        let heritage = (!fields.is_empty()).then(|| restore(&fields)).filter(gives_the_value);
        let heritage = heritage.or_else(|| self.heritage.as_ref().map(|_| restore(&[])));
        Ok(Self { heritage, ..Self::new(self.name.clone(), value, tree, self.codec) })
    }

    /// Whether `tree` has a field under both its name and an alias.
    fn repeats_a_field(&self, tree: &Node) -> bool {
        let attempt = Attempt::default();
        let read = (self.codec.read)(Reader::new(tree, None, &attempt));
        read.is_err() && attempt.notes.into_inner().alias.is_some()
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.heritage.as_ref().unwrap_or(&self.tree).bytes()
    }

    /// The value that `entity` has of this component, after `change`. `None` if it has none, or if
    /// `change` leaves it as it is.
    pub fn changed_on(
        &self,
        world: &World,
        entity: Entity,
        change: impl FnOnce(&Node) -> Node,
    ) -> Outcome<Option<Staged>> {
        let Some(held) = (self.codec.write_held)(world, entity).transpose()? else {
            return Ok(None);
        };
        let changed = change(&held);
        let read = || (self.codec.stage_read)(Reader::new(&changed, None, &Attempt::default()));
        (changed != held).then(read).transpose()
    }

    pub fn is_on(&self, world: &World, entity: Entity) -> bool {
        (self.codec.is_on)(world, entity)
    }

    pub fn staged(&self) -> Staged {
        (self.codec.stage_clone)(&self.value)
    }

    pub fn remove(&self, world: &mut World, entity: Entity) {
        (self.codec.remove)(world, entity);
    }
}
