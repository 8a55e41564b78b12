//! Serde's awkward forms, in every kind of array, as version 0.1.0 saved them. Never write these
//! files anew.

use std::{collections::BTreeMap, fmt, ops::Range};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use shoal_ecs::prelude::*;

const BINARY: &[u8] = include_bytes!("fixtures/version-1-serde-forms.shoal");
const TEXT: &[u8] = include_bytes!("fixtures/version-1-serde-forms.ron");
/// Only the binary format could read back a type that writes other names than it reads.
const BY_POSITION: &[u8] = include_bytes!("fixtures/version-1-by-position.shoal");

/// Goes through `serialize_bytes`, which a `Vec<u8>` does not.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob(pub Vec<u8>);

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl de::Visitor<'_> for Bytes {
            type Value = Blob;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("bytes")
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Blob, E> {
                Ok(Blob(bytes.into()))
            }
        }
        deserializer.deserialize_byte_buf(Bytes)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stats {
    power: i32,
    title: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flattened {
    level: u8,
    #[serde(flatten)]
    stats: Stats,
    #[serde(flatten)]
    others: BTreeMap<String, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Internal {
    Idle,
    Walk { speed: f32, to: (i8, i8) },
    Fight(Stats),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "with")]
enum Adjacent {
    Nothing,
    One(u64),
    Two(i8, char),
    Named { near: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Flag(bool),
    Count(u32),
    Word(String),
    List(Vec<Untagged>),
    Point { x: f32, y: f32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sometimes {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    left: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    right: Option<u8>,
    blob: Blob,
    owner: Entity,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Order {
    Wait,
    Unused,
    Follow(Entity),
    Either(Box<Order>, Result<u8, Stats>),
    Repeat { times: Range<u16>, orders: Vec<Order> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    raw_data: Blob,
    #[serde(skip)]
    cache: u8,
    by_cell: BTreeMap<(i8, i8), Option<Option<u8>>>,
    extremes: (u128, i128, f64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Tuple(i16, Blob, Stats);

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Raw(u16, [u8; 2], f32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OneSidedField {
    #[serde(rename(serialize = "written", deserialize = "read"))]
    first: u32,
    second: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum OneSidedVariant {
    Same,
    #[serde(rename(serialize = "Written", deserialize = "Read"))]
    Differs(u8),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OneSidedInside {
    field: OneSidedField,
    variant: OneSidedVariant,
}

fn opened(file: &[u8]) -> World {
    let mut world = World::new();
    macro_rules! register {
        ($($type:ident)*) => { $(world.register::<$type>(stringify!($type)).serde();)* };
    }
    register!(Flattened Internal Adjacent Untagged Sometimes Order Record Tuple);
    register!(OneSidedField OneSidedVariant OneSidedInside);
    world.register::<Raw>("Raw").pod();
    world.load(file).unwrap();
    world.validate().unwrap();
    world
}

/// A file holds `values` as components and as unread events, and the last of them as a resource.
#[track_caller]
fn assert_holds<T: Clone + fmt::Debug + PartialEq + Send + Sync + 'static>(
    world: &mut World,
    values: &[T],
) {
    assert_eq!(world.query::<&T>().iter().cloned().collect::<Vec<_>>(), values);
    assert_eq!(world.events::<T>("test").read().cloned().collect::<Vec<_>>(), values);
    assert_eq!(world.resource::<T>().ok(), values.last());
}

fn stats() -> Stats {
    Stats { power: -7, title: Some("the \"Bold\"".into()) }
}

fn assert_holds_ron_sections(world: &mut World) {
    let others = BTreeMap::from([("fire".into(), 0.5), ("ice".into(), -2.0)]);
    assert_holds(world, &[Flattened { level: 3, stats: stats(), others }]);

    let walk = Internal::Walk { speed: 1.5, to: (-1, 2) };
    assert_holds(world, &[Internal::Idle, walk, Internal::Fight(stats())]);

    let (one, two) = (Adjacent::One(u64::MAX), Adjacent::Two(-8, 'é'));
    assert_holds(world, &[Adjacent::Nothing, one, two, Adjacent::Named { near: true }]);

    let list = Untagged::List(vec![Untagged::Word("0".into())]);
    let point = Untagged::Point { x: 0.25, y: -1.0 };
    assert_holds(world, &[Untagged::Flag(false), Untagged::Count(0), list, point]);

    let owner = Entity::from_bits(1 << 32 | 2).unwrap();
    let sometimes = [(Some(1), Some(2)), (Some(1), None), (None, Some(1))]
        .map(|(left, right)| Sometimes { left, right, blob: Blob(vec![0, b'"', 255]), owner });
    assert_holds(world, &sometimes);
}

fn assert_holds_postcard_and_raw_sections(world: &mut World) {
    let follow = Order::Follow(Entity::from_bits(1 << 32 | 1).unwrap());
    let either = Order::Either(Box::new(follow.clone()), Err(stats()));
    let repeat = Order::Repeat { times: 2..600, orders: vec![Order::Unused, either.clone()] };
    assert_holds(world, &[Order::Wait, follow, either, repeat]);

    let by_cell = BTreeMap::from([((-1, 0), None), ((0, 0), Some(None)), ((0, 1), Some(Some(0)))]);
    let extremes = (u128::MAX, i128::MIN, f64::NEG_INFINITY);
    assert_holds(world, &[Record { raw_data: Blob(vec![1, 128]), cache: 0, by_cell, extremes }]);

    assert_holds(world, &[Tuple(-300, Blob(vec![]), stats())]);
    assert_holds(world, &[Raw(513, [3, 4], 0.1), Raw(0, [255, 0], f32::MAX)]);
}

#[test]
fn every_kind_of_array_opens_to_the_values_that_were_saved() {
    for file in [BINARY, TEXT] {
        let mut world = opened(file);
        assert_holds_ron_sections(&mut world);
        assert_holds_postcard_and_raw_sections(&mut world);
    }
}

#[test]
fn types_that_write_other_names_than_they_read_open_by_position() {
    let mut world = opened(BY_POSITION);
    let field = OneSidedField { first: 7, second: -7 };
    let variant = OneSidedVariant::Differs(9);
    assert_holds(&mut world, std::slice::from_ref(&field));
    assert_holds(&mut world, &[OneSidedVariant::Same, variant.clone()]);
    assert_holds(&mut world, &[OneSidedInside { field, variant }]);
}
