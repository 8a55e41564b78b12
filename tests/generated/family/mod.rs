//! Tens of thousands of serde types, for the compile time of a hundred.
//!
//! A [`Type`] is a shape around a shape around a leaf, each with serde's own derives. All of them
//! share the Rust type [`Value`], which serde cannot see: it serialises as what it holds, and
//! deserialises as the type that this thread has [selected](Type::select).

mod calls;
mod dice;
mod leaves;
mod shapes;

use std::{cell::Cell, collections::HashSet, fmt};

pub use calls::calls;
pub use dice::Dice;
use leaves::Leaf;
use shapes::Shape;

/// A value of any type of the family. Two are equal if serde sees the same [`calls`].
pub type Value = Shape<Shape<Leaf>>;

/// The names of the leaf, the inner shape and the outer shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type([&'static str; 3]);

thread_local! {
    static SELECTED: Cell<Option<Type>> = const { Cell::new(None) };
}

/// Every leaf alone and in every shape, and then `nested` seeded picks of two shapes and a leaf.
pub fn types(nested: usize) -> Vec<Type> {
    let (leaves, shapes) = (Leaf::NAMES, Value::NAMES);
    let mut dice = Dice::new(0);
    let simple =
        shapes.iter().flat_map(|shape| leaves.iter().map(|leaf| Type([leaf, "Bare", shape])));
    let nested = (0..nested)
        .map(|_| Type([dice.pick(leaves), dice.pick(&shapes[1..]), dice.pick(&shapes[1..])]));
    simple.chain(nested).collect()
}

impl Type {
    /// Makes `Value` deserialise and default as this type, on this thread.
    pub fn select(self) {
        SELECTED.set(Some(self));
    }

    /// Selects this type, and draws a value of it.
    pub fn value(self, seed: u64) -> Value {
        self.select();
        let seed = self
            .0
            .concat()
            .bytes()
            .fold(seed, |seed, byte| Dice::new(seed).next() ^ u64::from(byte));
        Value::draw(&mut Dice::new(seed))
    }

    /// Whether its leaf or one of its shapes is among `names`.
    pub fn has(self, names: &[&str]) -> bool {
        self.0.iter().any(|name| names.contains(name))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [leaf, inner, outer] = self.0;
        write!(f, "{outer}<{inner}<{leaf}>>")
    }
}

/// One of the three levels of a [`Value`].
pub trait Level: Default + Ord {
    /// Its index in a [`Type`].
    const HEIGHT: usize;

    fn draw(dice: &mut Dice) -> Self;

    fn selected() -> &'static str {
        SELECTED.get().expect("this thread has selected a type").0[Self::HEIGHT]
    }
}

/// Declares a level from its members: a name, a type, and how to draw a value with `$dice`.
macro_rules! level {
    ($level:ident$(<$inner:ident>)?, $height:expr, $dice:ident; $($name:ident($type:ty) = $draw:expr,)*) => {
        #[derive(Clone, Debug)]
        pub enum $level$(<$inner: Level>)? {
            $($name($type),)*
        }

        impl$(<$inner: Level>)? $level$(<$inner>)? {
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];
        }

        impl$(<$inner: Level + Serialize>)? Level for $level$(<$inner>)? {
            const HEIGHT: usize = $height;

            fn draw($dice: &mut Dice) -> Self {
                match Self::selected() {
                    $(stringify!($name) => Self::$name($draw),)*
                    other => unreachable!("{other}"),
                }
            }
        }

        impl$(<$inner: Level + Serialize>)? Default for $level$(<$inner>)? {
            fn default() -> Self {
                Self::draw(&mut Dice::zeros())
            }
        }

        impl$(<$inner: Level + Serialize>)? Serialize for $level$(<$inner>)? {
            fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$name(value) => value.serialize(output),)*
                }
            }
        }

        impl<'de $(, $inner: Level + Serialize + Deserialize<'de>)?> Deserialize<'de> for $level$(<$inner>)? {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                match Self::selected() {
                    $(stringify!($name) => Deserialize::deserialize(input).map(Self::$name),)*
                    other => unreachable!("{other}"),
                }
            }
        }

        impl$(<$inner: Level + Serialize>)? Ord for $level$(<$inner>)? {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                super::calls(self).cmp(&super::calls(other))
            }
        }

        impl$(<$inner: Level + Serialize>)? PartialOrd for $level$(<$inner>)? {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl$(<$inner: Level + Serialize>)? PartialEq for $level$(<$inner>)? {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl$(<$inner: Level + Serialize>)? Eq for $level$(<$inner>)? {}
    };
}
use level;

#[test]
fn the_oracle_tells_near_values_apart_and_a_seed_repeats() {
    let loose = types(0).into_iter().find(|member| member.has(&["Loose"])).unwrap();
    let seen: HashSet<_> = (0..200).map(|seed| calls(&loose.value(seed))).collect();
    assert!(seen.contains("bool false;") && seen.contains("u32 0;"), "{seen:?}");
    assert_ne!(calls(&0.0_f64), calls(&-0.0_f64));
    assert_ne!(calls(&(vec![1], vec![0; 0])), calls(&(vec![0; 0], vec![1])));
    for member in types(200) {
        assert_eq!(member.value(1), member.value(1), "{member:?}");
    }
}
