//! The bundle and filter types that an operation can name, behind function pointers.

use std::fmt;

use arbitrary::{Arbitrary, Result, Unstructured};
use shoal_ecs::{CommandTarget, Error, QueryFilter, prelude::*};

use super::{
    components::{Aligned, Bomb, Byte, Ghost, Heap, Kind, Numbered, Tag, Wide, Word},
    filters::Test,
    parts::Parts,
};

/// An entry of a fixed list, which prints as its name.
pub struct Choice<T: 'static>(pub &'static (&'static str, T));

pub trait Menu: Sized + 'static {
    const ENTRIES: &'static [(&'static str, Self)];
}

impl<T: Menu> Arbitrary<'_> for Choice<T> {
    fn arbitrary(input: &mut Unstructured) -> Result<Self> {
        input.choose(T::ENTRIES).map(Self)
    }
}

impl<T> Clone for Choice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Choice<T> {}

impl<T> std::ops::Deref for Choice<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.1
    }
}

impl<T> fmt::Debug for Choice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.0)
    }
}

macro_rules! menu {
    ($entry:ident: $($($types:ty),+;)*) => {
        impl Menu for $entry {
            const ENTRIES: &'static [(&'static str, Self)] =
                &[$((stringify!($($types),+), Self::of::<$($types),+>())),*];
        }
    };
}
pub(super) use menu;

trait Tuple: Bundle + Clone {
    const KINDS: &'static [Kind];
    fn new(number: u32) -> Self;
    fn parts(&self) -> Parts;
}

/// Fields get different numbers, so that a mix-up shows.
fn field_number(kind: Kind, number: u32) -> u32 {
    kind.fit(number + 1000 * kind as u32)
}

pub fn parts(kinds: &[Kind], number: u32) -> Parts {
    let mut parts = Parts::new();
    for &kind in kinds {
        parts.push((kind, field_number(kind, number)));
    }
    parts
}

/// Rust leaks a return value if a local's destructor panics after it is set, so this drops first.
fn read_and_drop<T, R>(value: T, read: impl FnOnce(&T) -> R) -> R {
    let result = read(&value);
    drop(value);
    result
}

#[test]
fn reading_a_value_whose_destructor_panics_leaks_nothing() {
    struct Explosive;
    impl Drop for Explosive {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(()));
        }
    }
    let result = std::sync::Arc::new(());
    assert!(std::panic::catch_unwind(|| read_and_drop(Explosive, |_| result.clone())).is_err());
    assert_eq!(std::sync::Arc::strong_count(&result), 1);
}

macro_rules! tuples {
    ($(($($T:ident $index:tt),*))*) => {$(
        impl<$($T: Numbered),*> Tuple for ($($T,)*) {
            const KINDS: &'static [Kind] = &[$($T::KIND),*];

            #[allow(clippy::unused_unit)]
            fn new(_number: u32) -> Self {
                ($($T::new(field_number($T::KIND, _number)),)*)
            }

            fn parts(&self) -> Parts {
                Parts::from_iter([$(($T::KIND, self.$index.number())),*])
            }
        }
    )*};
}
tuples!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7));

type Everything = (Byte, Wide, Tag, Heap, Aligned, Bomb, Ghost, Word);

pub struct Spawn {
    pub kinds: &'static [Kind],
    pub direct: fn(&mut World, u32) -> Entity,
    pub batch: fn(&mut World, &mut dyn Iterator<Item = u32>) -> Vec<Entity>,
    pub par_batch: fn(&mut World, usize, &(dyn Fn(usize) -> u32 + Sync)) -> Vec<Entity>,
    pub deferred: fn(&mut CommandBuffer, u32) -> Pending,
    #[cfg(feature = "prefab")]
    pub with_prefab: super::prefabs::Spawner,
}

impl Spawn {
    pub fn with_kinds(kinds: &[Kind]) -> Choice<Self> {
        Choice(Self::ENTRIES.iter().find(|(_, spawn)| spawn.kinds == kinds).unwrap())
    }

    const fn of<B: Tuple>() -> Self {
        Self {
            kinds: B::KINDS,
            direct: |world, number| world.spawn(B::new(number)),
            batch: |world, numbers| world.spawn_batch(numbers.map(B::new)).collect(),
            par_batch: |world, count, number| {
                world.par_spawn_batch(count, |index| B::new(number(index))).collect()
            },
            deferred: |commands, number| commands.spawn(B::new(number)),
            #[cfg(feature = "prefab")]
            with_prefab: |world, instance, way, numbers| {
                way.spawn(world, instance, numbers, B::new)
            },
        }
    }
}

menu! { Spawn:
    (Word,); (); (Ghost,); (Word, Byte); (Byte, Word); (Heap, Word); (Word, Tag, Bomb);
    (Byte, Aligned, Heap); (Wide, Word); Everything;
}

/// Removes one bundle and inserts another.
pub struct Edit {
    pub removed: &'static [Kind],
    pub inserted: &'static [Kind],
    pub direct: fn(&mut World, Entity, u32) -> Result<Parts, Error>,
    pub deferred: fn(&mut CommandBuffer, CommandTarget, u32),
    pub deferred_if_present: fn(&mut CommandBuffer, CommandTarget, u32),
    pub bulk: fn(&mut World, Filter, u32) -> usize,
}

impl Edit {
    /// Inserting one component, and removing it. Kinds that no entry takes alone stand for `Word`.
    pub fn toggling(kind: Kind) -> [Choice<Self>; 2] {
        let alone: &[Kind] =
            &[if matches!(kind, Kind::Heap | Kind::Tag) { kind } else { Kind::Word }];
        [(&[][..], alone), (alone, &[][..])].map(|wanted| {
            let mut entries = Self::ENTRIES.iter();
            Choice(entries.find(|(_, edit)| (edit.removed, edit.inserted) == wanted).unwrap())
        })
    }
    const fn of<R: Tuple, I: Tuple>() -> Self {
        Self {
            removed: R::KINDS,
            inserted: I::KINDS,
            direct: |world, entity, number| {
                world
                    .exchange::<R>(entity, I::new(number))
                    .map(|taken| read_and_drop(taken, R::parts))
            },
            deferred: |commands, target, number| commands.exchange::<R>(target, I::new(number)),
            deferred_if_present: |commands, target, number| {
                commands.exchange_if_present::<R>(target, I::new(number))
            },
            bulk: |world, filter, number| with_filter!(filter, F => world.exchange_where::<R, F>(I::new(number))),
        }
    }
}

menu! { Edit:
    (), (Word,); (), (Tag,); (), (Heap,); (), (Bomb, Byte); (), (Ghost, Aligned); (), Everything;
    (Word,), (); (Tag,), (); (Heap,), (); (Bomb, Word), (); (Ghost, Wide, Byte), ();
    (Word,), (Heap, Word); (Heap, Bomb), (Bomb, Byte); (Byte,), (Wide, Word);
}

/// A filter type's meaning, in the model's terms.
pub trait Described: QueryFilter {
    const TEST: Test;
}

macro_rules! described {
    ($($filter:ident)*) => {$(
        impl<T: Numbered> Described for $filter<T> {
            const TEST: Test = Test::$filter(T::KIND);
        }
    )*};
}
described!(With Without Changed Added Enabled Disabled);

impl Described for () {
    const TEST: Test = Test::All(&[]);
}

impl<A: Described, B: Described> Described for (A, B) {
    const TEST: Test = Test::All(&[A::TEST, B::TEST]);
}

impl<A: Described, B: Described> Described for Or<(A, B)> {
    const TEST: Test = Test::Any(&[A::TEST, B::TEST]);
}

/// The filters of bulk operations.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Filter {
    All,
    WithWord,
    WithHeapWithoutTag,
    WithBombOrWithoutByte,
    EnabledWord,
}

/// Evaluates `$body` with `$F` as the type of `$filter`.
macro_rules! with_filter {
    ($filter:expr, $F:ident => $body:expr) => {
        with_filter!($filter, $F => $body;
            All: (),
            WithWord: With<Word>,
            WithHeapWithoutTag: (With<Heap>, Without<Tag>),
            WithBombOrWithoutByte: Or<(With<Bomb>, Without<Byte>)>,
            EnabledWord: Enabled<Word>)
    };
    ($filter:expr, $F:ident => $body:expr; $($name:ident: $type:ty),*) => {
        match $filter {
            $(Filter::$name => {
                type $F = $type;
                $body
            })*
        }
    };
}
use with_filter;

impl Filter {
    pub fn test(self) -> Test {
        with_filter!(self, F => F::TEST)
    }

    pub fn despawn(self, world: &mut World) -> usize {
        with_filter!(self, F => world.despawn_where::<F>())
    }

    pub fn transfer(self, world: &mut World, other: &mut World) -> Vec<(Entity, Entity)> {
        with_filter!(self, F => world.transfer_where::<F>(other))
    }
}
