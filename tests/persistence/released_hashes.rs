//! State hashes that version 0.1.0 gave for types with only `.serde()`. Users have stored such
//! numbers, so never change one here.
//!
//! No type here deserialises through `deserialize_any`.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
    ops::{Bound, Range, RangeInclusive},
    time::Duration,
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use shoal_ecs::prelude::*;

use crate::{support::hash, version_1_serde_forms::Blob};

/// `expected` holds the hashes of `values` as components, of the last as a resource, and of all as
/// unread events.
#[track_caller]
fn assert_hashes<T>(values: &[T], expected: [u64; 3])
where
    T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    let [mut components, mut resource, mut events] = [(); 3].map(|()| World::new());
    for world in [&mut components, &mut resource, &mut events] {
        world.register::<T>("Subject").serde();
    }
    for value in values {
        components.spawn((value.clone(),));
        resource.insert_resource(value.clone());
        events.send(value.clone());
    }
    let hashes = [&components, &resource, &events].map(hash);
    assert_eq!(hashes, expected);
}

fn entity(index: u64, generation: u64) -> Entity {
    Entity::from_bits(generation << 32 | index).unwrap()
}

#[derive(Clone, Serialize, Deserialize)]
struct Plain {
    x: f32,
    count: u32,
    name: String,
}

fn plain(count: u32) -> Plain {
    Plain { x: 0.1, count, name: "Zoë\n".into() }
}

#[derive(Clone, Serialize, Deserialize)]
struct Pair(i16, char);

#[derive(Clone, Serialize, Deserialize)]
struct Unit;

#[derive(Clone, Serialize, Deserialize)]
struct Newtype(u32);

#[derive(Clone, Serialize, Deserialize)]
enum External {
    Unit,
    Newtype(Newtype),
    Tuple(u8, bool),
    Struct { depth: i64, next: Option<Box<External>> },
}

fn externals() -> [External; 4] {
    let nested = External::Struct { depth: -3, next: Some(Box::new(External::Unit)) };
    [External::Unit, External::Newtype(Newtype(300)), External::Tuple(1, true), nested]
}

#[test]
fn structs_of_each_kind() {
    assert_hashes(
        &[plain(0), plain(300)],
        [0xc5268d6f775e9e8f, 0xe9f64f263cf6c4ae, 0x510695fdbe6df910],
    );
    assert_hashes(
        &[Pair(-1, 'é'), Pair(7, 'a')],
        [0x84a88c7b251436ad, 0xacc541e659e0e48a, 0x4a6ce99592f7f4e1],
    );
    assert_hashes(&[Unit, Unit], [0xa5e9a8a12bfc0d6d, 0x8197ac0a14ce5d4d, 0x182ec4421bca15a7]);
    assert_hashes(
        &[Newtype(0), Newtype(u32::MAX)],
        [0xae66b9a22f5c8969, 0x2fd4b27f68f3ecb2, 0x3c3c244d8ea919f2],
    );
}

#[test]
fn externally_tagged_enums() {
    #[derive(Clone, Serialize, Deserialize)]
    enum Mood {
        #[serde(skip)]
        #[expect(dead_code)]
        Loading,
        Calm,
        Angry(u8),
        Dead,
    }
    #[derive(Clone, Serialize, Deserialize)]
    struct Pet {
        mood: Mood,
        age: u8,
    }
    let moods = [Mood::Calm, Mood::Dead, Mood::Angry(2)];
    assert_hashes(&externals(), [0x4b2fab9d9a05a414, 0x2185b93eb759448a, 0x5a24aa5905a68eeb]);
    assert_hashes(&moods, [0x743637531c4d0375, 0xfc49e2da023822fd, 0x81a5e9af38154a64]);
    assert_hashes(
        &moods.map(|mood| Pet { mood, age: 3 }),
        [0x97a0421b1f779698, 0x5c45eb4c5d2ceb37, 0xf790b6f1ca3c16bf],
    );
}

#[test]
fn adjacently_tagged_enums() {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(tag = "kind", content = "with")]
    enum Adjacent {
        Number(u32),
        Record(Plain),
        Tuple(i8, String),
    }
    let values = [Adjacent::Number(7), Adjacent::Record(plain(1)), Adjacent::Tuple(-1, "a".into())];
    assert_hashes(&values, [0x660a9d306f999c86, 0xd5f8871f5358d422, 0xb200a63a700ee5d4]);
}

#[test]
fn skipped_fields() {
    #[derive(Clone, Serialize, Deserialize)]
    #[expect(dead_code)]
    struct Skips {
        first: u8,
        #[serde(skip)]
        never: u8,
        #[serde(skip_deserializing)]
        only_written: u8,
        #[serde(skip_serializing, default)]
        only_read: u8,
        last: u8,
    }
    let skips = Skips { first: 1, never: 2, only_written: 3, only_read: 4, last: 5 };
    assert_hashes(&[skips], [0x374b2dcd764e4afd, 0x460ea9b4f5c834b4, 0xd5534c09d76f45ec]);
}

/// A value that leaves out a field is hashed as RON text, and its neighbours as postcard.
#[test]
fn fields_that_are_sometimes_left_out() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Sometimes<T> {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        left: Option<u8>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        right: Vec<u8>,
        rest: T,
    }
    #[derive(Clone, Serialize, Deserialize)]
    enum Holder {
        Nested(Vec<Sometimes<()>>),
        Variant {
            #[serde(default, skip_serializing_if = "Option::is_none")]
            note: Option<char>,
        },
    }
    let values = [(Some(1), vec![2]), (None, vec![1]), (Some(1), vec![]), (None, vec![])]
        .map(|(left, right)| Sometimes { left, right, rest: () });
    assert_hashes(&values, [0x6b83ae4bca1d1176, 0x580d6b36df76ea04, 0x05da3738b5c6583a]);

    let [without, with] = [None, Some('x')].map(|note| Holder::Variant { note });
    assert_hashes(
        &[Holder::Nested(values.into()), with, without],
        [0x8c818cde7c5ca93b, 0x5572d11e1a6614ea, 0x8a109c213da36bf2],
    );

    let shapes = (plain(1), Pair(1, '\''), Unit, Newtype(2), externals());
    let numbers = (u128::MAX, i128::MIN, [1e300, -0.0, f64::NAN, f64::INFINITY], f32::MIN_POSITIVE);
    let readable = (entity(5, 2), Ipv4Addr::LOCALHOST, Blob(vec![0, b'a', 255]));
    let rest = (shapes, numbers, readable, 2..6, BTreeMap::from([((1, 2), Some(()))]));
    assert_hashes(
        &[Sometimes { left: None, right: vec![], rest }],
        [0x128dec679315c9d4, 0xaed1fe2deaa7e824, 0x9a5acb5f8789da26],
    );
}

#[test]
fn renamed_fields_and_variants() {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(rename = "Other", rename_all = "kebab-case")]
    enum Renamed {
        FirstOne,
        #[serde(rename = "2nd", alias = "second")]
        Second {
            #[serde(rename(serialize = "out", deserialize = "in"))]
            one_sided: u8,
            #[serde(rename = "hit points")]
            health: u16,
        },
    }
    assert_hashes(
        &[Renamed::FirstOne, Renamed::Second { one_sided: 1, health: 500 }],
        [0xfb42a4bce5851919, 0x03ce55a297d3e423, 0xeacced19660bffd1],
    );
}

#[test]
fn types_that_stand_for_another() {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(transparent)]
    struct Transparent {
        inner: Plain,
    }
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(try_from = "u16", into = "u16")]
    struct Level(u8);
    impl TryFrom<u16> for Level {
        type Error = std::num::TryFromIntError;
        fn try_from(number: u16) -> Result<Self, Self::Error> {
            number.try_into().map(Self)
        }
    }
    impl From<Level> for u16 {
        fn from(level: Level) -> Self {
            level.0.into()
        }
    }
    assert_hashes(
        &[Transparent { inner: plain(9) }],
        [0xaad88e07c699fd0e, 0x650e7514b7b520d0, 0x1ca5e6fe88bdc168],
    );
    assert_hashes(
        &[Level(0), Level(200)],
        [0x50b67c6d290dfe77, 0xddf3911efa031cec, 0x8f811d90235ee635],
    );
}

#[test]
fn options_tuples_and_collections() {
    assert_hashes(
        &[None, Some(None), Some(Some(0_u8))],
        [0x30c22164b9c75b63, 0xf0737d49692db19d, 0x7eae1417de9b4734],
    );
    assert_hashes(
        &[[(1_u8, (), (-2_i32, [true, false]), Ok::<u8, char>(4))]],
        [0xb4fb5939c7cd11da, 0x0a9fc8024b35464b, 0x472ac7ec330922d0],
    );
    assert_hashes(
        &[vec![], vec![vec![], vec![1_u16, 300]]],
        [0x47266dc88a94bcbe, 0xccf21e69a990d0c4, 0xfe7794b92e653987],
    );
    let map = BTreeMap::from([((1_u8, -1_i8), BTreeSet::from(['a'])), ((2, 0), BTreeSet::new())]);
    assert_hashes(
        &[BTreeMap::new(), map],
        [0xe14f72492e9d404b, 0xbdeaaca8f62c6473, 0x2ea43e50ff477127],
    );
}

#[test]
fn collections_of_unknown_length() {
    #[derive(Clone, Deserialize)]
    #[serde(transparent)]
    struct Evens(Vec<u32>);
    impl Serialize for Evens {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0.iter().filter(|&number| number % 2 == 0))
        }
    }
    #[derive(Clone, Deserialize)]
    #[serde(transparent)]
    struct Stock(BTreeMap<u8, u8>);
    impl Serialize for Stock {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().filter(|&(_, &count)| count > 0))
        }
    }
    assert_hashes(
        &[Evens(vec![]), Evens(vec![1, 2, 4])],
        [0x906001d5d23b4394, 0x12e087462a1b5f41, 0xa4548f3aba27b07b],
    );
    assert_hashes(
        &[Stock([].into()), Stock([(1, 0), (2, 5)].into())],
        [0x4948a7c380186860, 0x436797febda1222a, 0xd1bea6aee20eaa29],
    );
}

#[test]
fn text_and_bytes() {
    #[derive(Clone)]
    struct Displayed(u32);
    impl Serialize for Displayed {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_str(&self.0)
        }
    }
    impl<'de> Deserialize<'de> for Displayed {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
        }
    }
    assert_hashes(
        &[Displayed(0), Displayed(12345)],
        [0x86c61e1f19b1142e, 0x00e9290b688e8813, 0x8604c45a50c0607d],
    );
    assert_hashes(
        &[Blob(vec![]), Blob((0..=255).collect())],
        [0xc59c036c3107b017, 0x42b3c4d4a1dab0ce, 0x802a817d1eccd1df],
    );
}

#[test]
fn ranges_entities_and_other_library_types() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Spans(Range<u32>, RangeInclusive<f32>, Bound<u8>, Duration, Ipv4Addr);
    let time = Duration::from_millis(1500);
    assert_hashes(
        &[Spans(2..6, 0.5..=1.5, Bound::Excluded(1), time, Ipv4Addr::LOCALHOST)],
        [0xcb3631e68523d4d9, 0x30b9137c376bf50a, 0x1ca292b26e9531ab],
    );
    assert_hashes(
        &[[entity(0, 1), entity(70_000, 300), Entity::DEAD]],
        [0x9c615c89a38e04bc, 0x89f3de1128408719, 0x049e105e2b4846a7],
    );
}

#[test]
fn extreme_numbers() {
    let least = (i8::MIN, i16::MIN, i32::MIN, i64::MIN, i128::MIN, '\0');
    let most = (i8::MAX, i16::MAX, i32::MAX, i64::MAX, i128::MAX, char::MAX);
    let unsigned = (u8::MAX, u16::MAX, u32::MAX, u64::MAX, u128::MAX);
    assert_hashes(
        &[[(least, unsigned)], [(most, (0, 128, 128, 128, 128))]],
        [0x905a749fc3fc2a53, 0xd7e892208b5c6887, 0x54b50c7072660ab9],
    );
    let floats = [
        (0.0, -0.0),
        (f32::MAX, f64::MIN),
        (f32::NEG_INFINITY, f64::INFINITY),
        (f32::from_bits(1), f64::from_bits(1)),
        (f32::from_bits(0x7fc0_0001), f64::from_bits(0xfff8 << 48)),
    ];
    assert_hashes(&floats.map(Some), [0x4f3b521fb24cf32d, 0x137daa7820fcfc9f, 0x1974995df2a73bcf]);
}

#[cfg(feature = "space")]
#[test]
fn spaces_and_grids() {
    use shoal_ecs::space::{Grid, Space};
    let mut space = Space::<f32, 2, u8>::wrapping([4.0; 2], 1.0);
    let mut grid = Grid::<2, u8>::bounded([3, 2]).exclusive();
    for number in [2, 0, 1] {
        let guest = entity(number.into(), 1);
        space.insert(guest, [f32::from(number), 1.5], number).unwrap();
        grid.insert(guest, [number % 2, number / 2].map(i32::from), number).unwrap();
    }
    assert_hashes(&[space], [0xf2edf27df8dddd2d, 0x801e54382624e01e, 0x8d59c271f5ef5b57]);
    assert_hashes(&[grid], [0x99e02448c69a53ac, 0xbae146cc1f3a8d92, 0x55e9e8739533e033]);
}
