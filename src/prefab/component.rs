//! One component's value in a prefab, and the typed functions behind it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde::{Serialize, de::DeserializeOwned};

use super::{
    fault::{Fault, Outcome},
    read::{Context, Reader},
    tree::{Node, Value, digest},
    write::exact,
};
use crate::{Component, Entity, Registration, World, registry::Registry, world::Prototype};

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
        self.clone().serde().with(|entry| entry.prefab = Some(codec))
    }
}

/// A component with its value, both ready to clone and as an exact tree.
pub(super) struct Part {
    /// The registered name, even if a file used an alias.
    pub name: Arc<str>,
    pub value: Prototype,
    pub tree: Node,
    /// Of the name and the value.
    pub digest: u64,
    codec: Codec,
}

/// The registered name and the codec of the component that `name` stands for.
pub(super) fn look_up<'r>(registry: &'r Registry, name: &str) -> Outcome<(&'r str, Codec)> {
    let Some(entry) = registry.named(name) else {
        let usable = |name: &&str| registry.named(name).is_some_and(|entry| entry.prefab.is_some());
        return Err(Fault::unknown("component", name, registry.names().filter(usable)));
    };
    let codec =
        entry.prefab.ok_or_else(|| Fault::new(entry.lacks("in a prefab", "`.prefab()`").0))?;
    entry.value.check_spelling().map_err(|misuse| Fault::new(misuse.0))?;
    Ok((&entry.name, codec))
}

impl Part {
    pub fn default_of(name: &str, codec: Codec) -> Outcome<Self> {
        Self::new(name.into(), (codec.default)(), codec)
    }

    fn new(name: Arc<str>, value: Prototype, codec: Codec) -> Outcome<Self> {
        let tree = (codec.write)(&value)?;
        Ok(Self { digest: digest((&name, &tree)), name, value, tree, codec })
    }

    /// This value, with whatever `given` says in place of its own.
    pub fn overridden(&self, given: &Node) -> Outcome<Self> {
        let mut context = Context::default();
        let value = self.read(given, &context).map_err(|fault| fault.at(given.at))?;
        let part = Self::new(self.name.clone(), value, self.codec)?;
        let mut is_ignored = |value| {
            context.spoiled = Some(value);
            self.read(given, &context).is_ok()
        };
        refuse_ignored(given, &part.tree, &mut is_ignored, &mut HashSet::new())?;
        Ok(part)
    }

    fn read(&self, given: &Node, context: &Context<'_>) -> Outcome<Prototype> {
        loop {
            let aliases = context.aliased.borrow().len();
            let read = (self.codec.read)(Reader::new(given, Some(&self.tree), context));
            if read.is_ok() || context.aliased.borrow().len() == aliases {
                return read;
            }
        }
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
        let read = || (self.codec.stage_read)(Reader::new(&changed, None, &Context::default()));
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

/// Serde drops unknown fields unseen where it buffers: beside flattened fields, and in enums that
/// it tags itself. A field that is missing from the `result` may instead be an alias, or one that is
/// not written, so `is_ignored` tries whether the type reads it. `used` keeps those that it does,
/// by name and by the struct's fields.
fn refuse_ignored<'a>(
    given: &'a Node,
    result: &'a Node,
    is_ignored: &mut dyn FnMut(&'a Node) -> bool,
    used: &mut HashSet<(&'a str, Vec<&'a str>)>,
) -> Outcome<()> {
    match (&given.value, &result.value) {
        (_, Value::Variant(_, payload)) => match given.variant() {
            Some((name, given)) => refuse_ignored(given, payload, is_ignored, used)
                .map_err(|fault| fault.in_field(name)),
            None => Ok(()),
        },
        (Value::Named(name, given), Value::Some(result)) if &**name == "Some" => {
            refuse_ignored(given, result, is_ignored, used)
        }
        (_, Value::Some(result)) => refuse_ignored(given, result, is_ignored, used),
        (Value::Named(_, given), _) => refuse_ignored(given, result, is_ignored, used),
        (Value::List(given), Value::List(result) | Value::Tuple(result)) => {
            given.iter().zip(result.iter()).enumerate().try_for_each(|(index, (given, result))| {
                refuse_ignored(given, result, is_ignored, used)
                    .map_err(|fault| fault.in_field(index))
            })
        }
        (Value::Map(given), _) => {
            let kept = result.pairs().unwrap_or_default();
            let by_key: HashMap<_, _> =
                kept.iter().map(|(key, value)| (key.key(), value)).collect();
            let fields = || kept.iter().filter_map(|(key, _)| key.word());
            for (key, value) in given.iter() {
                let word = key.word().unwrap_or("?");
                let item = || result.items()?.get(word.parse::<usize>().ok()?);
                if let Some(result) = by_key.get(&key.key()).copied().or_else(item) {
                    refuse_ignored(value, result, is_ignored, used)
                        .map_err(|fault| fault.in_field(word))?;
                } else if matches!(result.value, Value::Struct(_) | Value::Tagged(_))
                    && used.insert((word, fields().collect()))
                    && is_ignored(value)
                {
                    return Err(Fault::unknown("field", word, fields()).at(key.at));
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}
