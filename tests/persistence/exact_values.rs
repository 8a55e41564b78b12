//! A value comes back from a save as it was, or the save fails. Unequal values hash differently.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt::Debug,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use serde::{Deserialize, Serialize, Serializer, de::DeserializeOwned};
use shoal_ecs::{Component, SaveFormat, prelude::*};

use crate::support::*;

fn world_of<T: Component + Serialize + DeserializeOwned>(values: Vec<T>) -> World {
    let mut world = World::new();
    world.register::<T>("Pet").serde();
    world.spawn_batch(values.into_iter().map(|value| (value,)));
    world
}

fn opened<T: Component + Clone + Serialize + DeserializeOwned>(file: &[u8]) -> Vec<T> {
    let mut world = world_of::<T>(Vec::new());
    world.load(file).unwrap();
    world.query::<&T>().iter().cloned().collect()
}

#[track_caller]
fn assert_survive<T>(values: &[T])
where
    T: Component + Clone + PartialEq + Debug + Serialize + DeserializeOwned,
{
    for format in FORMATS {
        assert_eq!(opened::<T>(&saved(&world_of(values.to_vec()), format)), values, "{format:?}");
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Mood {
    #[serde(skip)]
    _Loading,
    Calm,
    Angry,
    Dead,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pet {
    mood: Mood,
    age: u8,
}

#[test]
fn a_variant_after_a_skipped_one_stays_itself() {
    let pets =
        [(Mood::Calm, 1), (Mood::Angry, 2), (Mood::Calm, 3)].map(|(mood, age)| Pet { mood, age });
    assert_survive(&pets);
    assert_survive(&[vec![Some(Mood::Calm), None, Some(Mood::Dead)]]);
    assert_eq!(opened::<Pet>(include_bytes!("fixtures/version-1-skipped-variant.shoal")), pets);
}

#[test]
fn a_save_without_shapes_is_read_past_any_skipped_variants() {
    #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
    enum Gappy {
        #[serde(skip)]
        _Zero,
        One(u8),
        #[serde(skip)]
        _Two,
        Three(u8),
        Four(u8),
        Five(u8),
        #[serde(other)]
        Unknown,
    }
    let (mut world, array) =
        (world_of::<Vec<Gappy>>(Vec::new()), "Postcard(section: 1, count: 1, fields: [])");
    world.merge_scene(&binary_scene("Pet", array, &[4, 3, 30, 1, 10, 9, 3, 31])).unwrap();
    let expected = [Gappy::Three(30), Gappy::One(10), Gappy::Unknown, Gappy::Three(31)];
    assert_eq!(world.query::<&Vec<Gappy>>().single().unwrap(), &expected);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Damage(u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Internal<T> {
    Hit { damage: T },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged<T> {
    Flag(bool),
    Other(T),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flat<T> {
    #[serde(flatten)]
    rest: BTreeMap<String, T>,
}

fn assert_survives_buffering<T>(value: T)
where
    T: Component + Clone + PartialEq + Debug + Serialize + DeserializeOwned,
{
    assert_survive(&[Internal::Hit { damage: value.clone() }]);
    assert_survive(&[Untagged::Other(value.clone()), Untagged::Flag(false)]);
    assert_survive(&[Flat { rest: [("damage".into(), value)].into() }]);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Odd {
    Empty(),
    Unit(()),
}

#[test]
fn what_serde_buffers_survives_both_formats() {
    assert_survives_buffering(Damage(7));
    let handles = BTreeMap::from([((1_u8, 'a'), Some(Entity::DEAD))]);
    assert_survives_buffering((handles, [Odd::Empty(), Odd::Unit(())], (Damage(1),)));
}

#[test]
fn a_buffered_newtype_can_be_edited_as_text() {
    let text = as_ron(&world_of(vec![Internal::Hit { damage: Damage(7) }]));
    let edited = replaced(&text, "damage: 7", "damage: 8");
    assert_eq!(
        opened::<Internal<Damage>>(edited.as_bytes()),
        [Internal::Hit { damage: Damage(8) }]
    );
}

#[test]
fn a_nan_keeps_its_bits() {
    let bits = [f32::NAN.to_bits(), (-f32::NAN).to_bits(), 0x7FC0_07A2];
    for format in FORMATS {
        let mut world = world_of(bits.map(|bits| Untagged::Other(f32::from_bits(bits))).to_vec());
        world.insert_resource(f32::from_bits(bits[2]));
        world.load(&saved(&world, format)).unwrap();
        let bits_of =
            |value: &_| if let Untagged::Other(nan) = value { f32::to_bits(*nan) } else { 0 };
        assert_eq!(Vec::from_iter(world.query::<&Untagged<f32>>().iter().map(bits_of)), bits);
        assert_eq!(world.resource::<f32>().unwrap().to_bits(), bits[2]);
    }
}

#[test]
fn a_value_that_would_come_back_as_another_is_refused() {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Size {
        Small(u8),
        Large(u32),
    }
    #[derive(Serialize, Deserialize)]
    struct Parcel {
        size: Size,
    }
    let world = world_of([300, 3].map(|size| Parcel { size: Size::Large(size) }).into());
    for format in FORMATS {
        let expected = "the u32 3 comes back as the u8 3, in the field `size`";
        assert_says(world.save(format, Vec::new()), expected);
    }
}

#[test]
fn hash_tables_and_values_that_never_write_the_same_are_saved() {
    let table: HashMap<u32, HashSet<u32>> = (0..30).map(|key| (key, (0..key).collect())).collect();
    assert_survive(std::slice::from_ref(&table));
    assert_survive(&[Untagged::Other(table)]);

    #[derive(Clone, Debug, PartialEq, Deserialize)]
    #[serde(from = "u32")]
    struct Clock;
    impl From<u32> for Clock {
        fn from(_: u32) -> Self {
            Self
        }
    }
    impl Serialize for Clock {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            static NOW: AtomicU32 = AtomicU32::new(0);
            serializer.serialize_u32(NOW.fetch_add(1, Relaxed))
        }
    }
    assert_survive(&[Clock]);
}

#[test]
fn a_shape_is_written_once_however_often_a_type_contains_itself() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Tree {
        left: Option<Box<Tree>>,
        right: Option<Box<Tree>>,
    }
    let leaf = Tree { left: None, right: None };
    let tree = (0..10)
        .fold(leaf, |half, _| Tree { left: Some(half.clone().into()), right: Some(half.into()) });
    assert_survive(std::slice::from_ref(&tree));
    let size = saved(&world_of(vec![tree]), SaveFormat::Binary).len();
    assert!(size < 4094 + 600, "{size}");
}

#[test]
fn values_that_only_the_format_tells_apart_hash_differently() {
    #[derive(Serialize, Deserialize)]
    struct Metres(u32);
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Flag(bool),
        Count(u32),
        Wrapped(Damage),
        Length(Metres),
    }
    let values = || {
        [Loose::Flag(false), Loose::Count(0), Loose::Wrapped(Damage(0)), Loose::Length(Metres(0))]
    };
    let worlds = values().map(|value| world_of(vec![vec![Some(value)]]));
    assert_eq!(HashSet::from(worlds.each_ref().map(hash)).len(), 4);
    assert_eq!(worlds[0].diff(&worlds[1], 5).unwrap()[0].to_string(), "0v1: Pet differs");
    // It is fixed across releases, like the rest of the hash.
    assert_eq!(hash(&world_of(values().into())), 12_814_709_390_502_076_889);
}

#[test]
fn the_committed_files_with_special_arrays_open() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all(serialize = "UPPERCASE"))]
    struct Loud {
        level: u8,
    }
    let (hit, odd) =
        (Internal::Hit { damage: Damage(7) }, Untagged::Other((Odd::Empty(), -1.5_f32)));
    let files: [&[u8]; 2] = [
        include_bytes!("fixtures/version-1-special-arrays.shoal"),
        include_bytes!("fixtures/version-1-special-arrays.ron"),
    ];
    for (file, format) in files.into_iter().zip(FORMATS) {
        let mut world = world_of::<Internal<Damage>>(Vec::new());
        world.register::<Untagged<(Odd, f32)>>("Odd").serde();
        world.register::<Loud>("Loud").serde();
        world.load(file).unwrap();
        assert_eq!(world.query::<(&Internal<_>, &Untagged<_>)>().single().unwrap(), (&hit, &odd));
        let loud = (format == SaveFormat::Binary).then_some(&Loud { level: 11 });
        assert_eq!(world.resource::<Loud>().ok(), loud);
    }
}
