//! A type changes with no new version. A binary save gives the right value, or names the field.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use shoal_ecs::{Component, Error, SaveFormat, prelude::*};

use crate::support::*;

fn world_with<T: Component + Serialize + DeserializeOwned>() -> World {
    let mut world = World::new();
    world.register::<T>("Stats").serde();
    world
}

fn reopened<Old, New>(old: Old) -> Result<New, Error>
where
    Old: Component + Serialize + DeserializeOwned,
    New: Component + Serialize + DeserializeOwned,
{
    let (mut before, mut after) = (world_with::<Old>(), world_with::<New>());
    before.insert_resource(old);
    after.load(&saved(&before, SaveFormat::Binary))?;
    after.remove_resource()
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Outer<T> {
    inner: T,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Gold<T> {
    gold: T,
}

fn retyped<Old, New>(gold: Old) -> Result<New, Error>
where
    Old: Component + Serialize + DeserializeOwned,
    New: Component + Serialize + DeserializeOwned,
{
    reopened(Outer { inner: Gold { gold } }).map(|new: Outer<Gold<New>>| new.inner.gold)
}

#[test]
fn a_field_changes_type_only_if_its_value_stays() {
    assert_eq!(retyped::<u32, i32>(7).unwrap(), 7);
    assert_eq!(retyped::<i64, u8>(200).unwrap(), 200);
    assert_eq!(retyped::<u8, f32>(3).unwrap(), 3.0);
    assert_eq!(retyped::<f64, f32>(-1.5).unwrap(), -1.5);
    assert_eq!(retyped::<f32, i16>(-2.0).unwrap(), -2);
    assert_eq!(retyped::<u8, Option<u8>>(1).unwrap(), Some(1));
    assert_eq!(retyped::<[u8; 2], Vec<i8>>([1, 2]).unwrap(), [1, 2]);
    let field = "in the field `inner.gold";
    assert_says(retyped::<u32, i32>(u32::MAX), "the u32 4294967295 where the type wants i32");
    assert_says(retyped::<i32, u32>(-4), field);
    assert_says(retyped::<f64, f32>(0.1), field);
    assert_says(retyped::<u32, f32>(16_777_217), field);
    assert_says(retyped::<f32, u32>(1.5), field);
    assert_says(retyped::<u8, bool>(1), field);
    assert_says(retyped::<Option<u8>, u8>(None), field);
    assert_says(retyped::<Option<u8>, Vec<u8>>(Some(3)), field);
    assert_says(retyped::<String, Vec<u8>>("ab".into()), field);
    assert_says(retyped::<[u8; 3], [u8; 2]>([1, 2, 3]), field);
    assert_says(retyped::<[u8; 2], [u8; 3]>([1, 2]), field);
    assert_says(retyped::<BTreeMap<u8, u8>, Vec<(u8, u8)>>([(1, 2)].into()), field);
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Ordered {
    health: u32,
    armour: u32,
}

const ORDERED: Ordered = Ordered { health: 1, armour: 2 };

#[test]
fn nested_fields_and_variants_go_by_name() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Swapped {
        armour: u32,
        #[serde(default)]
        mana: u32,
        health: u32,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Renamed {
        health: u32,
        #[serde(default)]
        shield: u32,
    }
    let swapped = retyped::<_, Vec<Result<Swapped, u8>>>(vec![Ok(ORDERED), Err(3_u8)]).unwrap();
    assert_eq!(swapped, [Ok(Swapped { armour: 2, mana: 0, health: 1 }), Err(3)]);
    assert_says(retyped::<_, Renamed>(ORDERED), "unknown field `armour`");

    #[derive(Serialize, Deserialize)]
    enum Before {
        Walk,
        Run,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum After {
        Sit,
        Walk,
    }
    assert_eq!(retyped::<_, After>(Before::Walk).unwrap(), After::Walk);
    assert_says(retyped::<_, After>(Before::Run), "unknown variant `Run`");
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged<T> {
    Only(T),
}

#[test]
fn what_serde_buffers_loses_no_field_and_no_digits() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Narrower {
        health: u32,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Aliased {
        health: i64,
        #[serde(alias = "armour", default)]
        shield: u32,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Flat<T> {
        #[serde(flatten)]
        all: T,
    }
    let lost = "a field `inner.gold.armour`, which the type lacks";
    assert_says(retyped::<_, Tagged<Narrower>>(Tagged::Only(ORDERED)), lost);
    assert_says(retyped::<_, Flat<Narrower>>(Flat { all: ORDERED }), lost);
    assert_says(retyped::<_, Flat<Narrower>>(ORDERED), lost);
    assert_says(retyped::<_, Narrower>(Flat { all: ORDERED }), "unknown field `armour`");
    let aliased = || Aliased { health: 1, shield: 2 };
    assert_eq!(retyped::<_, Tagged<_>>(Tagged::Only(ORDERED)).unwrap(), Tagged::Only(aliased()));
    assert_eq!(retyped::<_, Flat<_>>(ORDERED).unwrap(), Flat { all: aliased() });

    let narrowed = |gold: f64| reopened::<_, Tagged<Gold<f32>>>(Tagged::Only(Gold { gold }));
    assert_eq!(narrowed(0.5).unwrap(), Tagged::Only(Gold { gold: 0.5 }));
    assert_says(narrowed(0.1), "the f64 0.1 would be rounded, in the field `gold`");
}

#[test]
fn a_type_that_is_read_by_position_must_keep_its_shape() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all(serialize = "UPPERCASE"))]
    struct Loud<T> {
        level: T,
    }
    assert_eq!(reopened::<_, Loud<u32>>(Loud { level: 7_u32 }).unwrap(), Loud { level: 7 });
    assert_says(reopened::<_, Loud<i32>>(Loud { level: 7_u32 }), "in the field `LEVEL`");
}

#[test]
fn a_merge_redirects_buffered_handles_and_takes_none_for_a_lost_field() {
    type Grudges = Tagged<BTreeMap<Entity, Entity>>;
    for format in FORMATS {
        let mut world = world_with::<Grudges>();
        let foe = world.spawn(());
        world.spawn((Tagged::Only(BTreeMap::from([(foe, foe)])),));
        let pairs = world.merge_scene(&scene(&world, format)).unwrap();
        let expected = Tagged::Only([(pairs[0].1, pairs[0].1)].into());
        assert_eq!(world.get::<Grudges>(pairs[1].1).unwrap(), &expected);
    }
}

#[test]
fn a_damaged_shape_or_tag_is_an_error() {
    let shaped = |shape: &str| format!("Shaped(section: 1, count: 1, shape: [{shape}])");
    let tagged = || "Tagged(section: 1, count: 1)".to_owned();
    for (array, values, expected) in [
        (shaped(""), &[][..], "malformed"),
        (shaped("List(0)"), &[1], "malformed"),
        (shaped("List(9)"), &[1], "malformed"),
        (shaped(r#"Enum([(0, "A", 1)])"#), &[1], "malformed"),
        (shaped("Tuple([1])"), &[], "LoadLimits::depth"),
        (shaped("List(2), Leaf(Unit)"), &[0xFF, 0xFF, 0xFF, 0xFF, 0x7F], "LoadLimits::expansion"),
        (tagged(), &[33; 200_000], "LoadLimits::depth"),
        (tagged(), &[35; 200_000], "LoadLimits::depth"),
        (tagged(), &[39], "malformed"),
        (tagged(), &[99], "malformed"),
    ] {
        #[derive(Serialize)]
        struct Anything;
        impl<'de> Deserialize<'de> for Anything {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                serde::de::IgnoredAny::deserialize(input).map(|_| Self)
            }
        }
        let file = binary_scene("Stats", &array, values);
        assert_says(world_with::<Anything>().merge_scene(&file), expected);
    }
}
