//! What can go wrong, and how it reads.

use std::{any::type_name, borrow::Cow, fmt};

use crate::{Entity, Uid, types::names::short};

/// Why a call did nothing.
///
/// Faults that depend on a world's contents are errors. Faults in the program's own text, such as
/// `(&mut T, &T)` or a tuple used as a component, panic in a direct call; a
/// [`Schedule`](crate::Schedule) returns them as [`Error::Misuse`] under the system's name.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The entity was despawned, or never lived in this world.
    DeadEntity(Entity),
    /// The entity is alive but lacks a component.
    #[non_exhaustive]
    MissingComponent {
        /// The entity that was asked.
        entity: Entity,
        /// The component's type name.
        component: Cow<'static, str>,
    },
    /// The world holds no resource of a type.
    #[non_exhaustive]
    MissingResource {
        /// The resource's type name.
        resource: Cow<'static, str>,
    },
    /// The entity is alive but the query does not match it.
    #[non_exhaustive]
    NoMatch {
        /// The entity that was asked for.
        entity: Entity,
        /// The type name of the query's data and filter.
        query: Cow<'static, str>,
    },
    /// `single` found no entity, or several.
    #[non_exhaustive]
    NotSingle {
        /// How many entities match.
        matches: usize,
        /// The type name of the query's data and filter.
        query: Cow<'static, str>,
    },
    /// `get_many_mut` was given one entity twice.
    RepeatedEntity(Entity),
    /// A [`Pending`](crate::Pending) was resolved outside the buffer that made it.
    UnresolvedPending,
    /// A link would have closed a cycle in a relation that forbids them.
    #[non_exhaustive]
    RelationCycle {
        /// The relation's type name.
        relation: Cow<'static, str>,
        /// The refused link's source.
        source: Entity,
        /// The refused link's target.
        target: Entity,
    },
    /// Two entities have the same [`Uid`].
    #[non_exhaustive]
    DuplicateUid {
        /// The lowest `Uid` that is shared.
        uid: Uid,
        /// The two lowest handles that have it.
        holders: [Entity; 2],
    },
    /// The [`Runner`](crate::Runner) has shut down, and takes no more steps or work.
    RunnerStopped,
    /// A save or a scene could not be written or read.
    #[cfg(feature = "save")]
    Save(Box<crate::SaveError>),
    /// A prefab could not be loaded or spawned.
    #[cfg(feature = "prefab")]
    Prefab(Box<crate::prefab::PrefabError>),
    /// An entity could not be put in a space or a grid.
    #[cfg(feature = "space")]
    Space(Box<crate::space::SpaceError>),
    /// The program asked for something that can never work. The text names the fix.
    Misuse(String),
    /// [`World::validate`](crate::World::validate) found an internal invariant broken.
    #[non_exhaustive]
    Invariant {
        /// The rule that should hold.
        invariant: &'static str,
        /// What contradicts it.
        detail: String,
    },
    /// Systems failed, listed in schedule order.
    Systems(Vec<SystemFailure>),
}

impl Error {
    #[cold]
    pub(crate) fn missing_resource<T>() -> Self {
        Self::MissingResource { resource: type_name::<T>().into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DeadEntity(entity) => write!(
                f,
                "entity {entity} is not alive: it was despawned, or is not from this world; \
                 test a kept handle with `contains`"
            ),
            Self::MissingComponent { entity, component } => write!(
                f,
                "entity {entity} has no `{}`; insert one, or test with `has` first",
                short(component)
            ),
            Self::MissingResource { resource } => write!(
                f,
                "the world has no resource `{0}`; add it with `insert_resource`, or have the \
                 system take `Option<Res<{0}>>`",
                short(resource)
            ),
            Self::NoMatch { entity, query } => {
                write!(f, "entity {entity} does not match the query `{}`", short(query))
            }
            Self::NotSingle { matches, query } => write!(
                f,
                "{matches} entities match the query `{}`, and `single` needs exactly one",
                short(query)
            ),
            Self::RepeatedEntity(entity) => write!(
                f,
                "entity {entity} was asked for twice; mutable borrows need distinct entities"
            ),
            Self::UnresolvedPending => f.write_str(
                "a `Pending` resolves only inside a later `run` command of the buffer that \
                 spawned it; reserve an id with `EntityIds` to use it elsewhere",
            ),
            Self::RelationCycle { relation, source, target } => write!(
                f,
                "linking {source} to {target} would close a cycle of `{}`; unlink {target} from \
                 {source} and its descendants first",
                short(relation)
            ),
            Self::DuplicateUid { uid, holders: [first, second] } => write!(
                f,
                "entities {first} and {second} both have {uid}; give one of them another, or \
                 despawn it"
            ),
            Self::RunnerStopped => f.write_str("the runner has shut down"),
            #[cfg(feature = "save")]
            Self::Save(error) => error.fmt(f),
            #[cfg(feature = "prefab")]
            Self::Prefab(error) => error.fmt(f),
            #[cfg(feature = "space")]
            Self::Space(error) => error.fmt(f),
            Self::Misuse(message) => f.write_str(message),
            Self::Invariant { invariant, detail } => {
                write!(f, "broken invariant \"{invariant}\": {detail}")
            }
            Self::Systems(failures) => {
                let lines: Vec<_> = failures.iter().map(SystemFailure::to_string).collect();
                f.write_str(&lines.join("\n"))
            }
        }
    }
}

impl std::error::Error for Error {}

#[cfg(feature = "space")]
impl From<crate::space::SpaceError> for Error {
    fn from(error: crate::space::SpaceError) -> Self {
        Self::Space(Box::new(error))
    }
}

pub(crate) type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// One system's error in [`Error::Systems`].
#[non_exhaustive]
pub struct SystemFailure {
    /// The system's name.
    pub system: String,
    /// Its [`qualified_name`](crate::PlannedSystem::qualified_name).
    pub qualified_name: String,
    /// What it returned, or the [`Error`] that kept it from running.
    pub error: Box<dyn std::error::Error + Send + Sync>,
}

impl fmt::Display for SystemFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "system `{}`: {}", self.qualified_name, self.error)
    }
}

/// `main` and `unwrap` print errors with `Debug`, and the advice should not be lost there.
impl fmt::Debug for SystemFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SystemFailure {}

/// A fault in the program's text, with its fix.
#[derive(Debug)]
pub struct Misuse(pub(crate) String);

impl Misuse {
    #[cold]
    #[track_caller]
    pub(crate) fn raise(self) -> ! {
        panic!("{}", self.0)
    }
}

impl From<Misuse> for Error {
    fn from(misuse: Misuse) -> Self {
        Self::Misuse(misuse.0)
    }
}

pub(crate) trait OrRaise<T> {
    /// Panics at the user's call with the misuse as the message.
    fn or_raise(self) -> T;
}

impl<T> OrRaise<T> for Result<T, Misuse> {
    #[inline]
    #[track_caller]
    fn or_raise(self) -> T {
        match self {
            Ok(value) => value,
            Err(misuse) => misuse.raise(),
        }
    }
}

/// Fails with the name of an invariant and what contradicts it.
macro_rules! ensure {
    ($holds:expr, $invariant:literal, $($detail:tt)+) => {
        if !$holds {
            return Err($crate::Error::Invariant { invariant: $invariant, detail: format!($($detail)+) });
        }
    };
}
pub(crate) use ensure;
