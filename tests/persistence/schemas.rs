//! Old saves in a program whose types have changed, and types that are awkward to encode.

use std::{collections::BTreeMap, fmt::Debug};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use shoal_ecs::{Component, Error, Registration, SaveFormat, prelude::*};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
struct Old {
    health: u32,
    armour: u32,
}

const OLD: Old = Old { health: 3, armour: 400 };

type Abilities<T> = fn(Registration<'_, T>) -> Registration<'_, T>;

/// A save with `value` as a component and as a resource.
fn save_of<T: Component + Clone>(value: T, format: SaveFormat, abilities: Abilities<T>) -> Vec<u8> {
    let mut world = World::new();
    abilities(world.register("Stats"));
    world.spawn((value.clone(),));
    world.insert_resource(value);
    saved(&world, format)
}

fn open<T: Component + PartialEq + Debug>(
    file: &[u8],
    name: &str,
    abilities: Abilities<T>,
) -> Result<T, Error> {
    let mut world = World::new();
    abilities(world.register(name));
    world.load(file)?;
    let value = world.remove_resource()?;
    assert_eq!(world.query::<&T>().single()?, &value);
    Ok(value)
}

#[test]
fn a_renamed_type_loads_through_its_alias() {
    for format in FORMATS {
        let file = save_of(OLD, format, |r| r.pod());
        assert_says(open::<Old>(&file, "Vitals", |r| r.pod()), "give it as an `alias`");
        assert_eq!(open::<Old>(&file, "Vitals", |r| r.pod().alias("Stats")).unwrap(), OLD);
    }
}

#[test]
fn fields_may_be_added_with_a_default_reordered_or_renamed_with_an_alias() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct New {
        armour: u32,
        #[serde(default)]
        title: String,
        #[serde(alias = "health")]
        life: u32,
    }
    for format in FORMATS {
        let loaded = open::<New>(&save_of(OLD, format, |r| r.serde()), "Stats", |r| r.serde());
        assert_eq!(loaded.unwrap(), New { armour: 400, title: String::new(), life: 3 });
    }
}

#[test]
fn any_other_change_names_the_type_and_the_way_to_migrate() {
    #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
    #[repr(C)]
    struct Wider {
        health: u32,
        armour: u32,
        mana: u32,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Narrower {
        health: u32,
    }
    for format in FORMATS {
        let (fields, bytes) =
            (save_of(OLD, format, |r| r.serde()), save_of(OLD, format, |r| r.pod()));
        for expected in ["`Stats`", "mana", "`.migrate(0, ..)`"] {
            assert_says(open::<Wider>(&fields, "Stats", |r| r.serde()), expected);
        }
        for expected in ["`Stats`", "`armour`", "`.migrate(0, ..)`"] {
            assert_says(open::<Narrower>(&fields, "Stats", |r| r.serde()), expected);
        }
        for expected in ["`Stats`", "8 bytes in the save and 12 here", "`.migrate_pod(0, ..)`"] {
            assert_says(open::<Wider>(&bytes, "Stats", |r| r.pod()), expected);
        }
    }
}

#[test]
fn each_version_has_its_own_migration() {
    let newest: Abilities<[u64; 1]> = |registration| {
        let registration = registration.pod().version(3);
        registration
            .migrate(0, |old: Old| [old.health.into()])
            .migrate_pod(1, |old: Old| [old.armour.into()])
    };
    for format in FORMATS {
        let open = |abilities| open(&save_of(OLD, format, abilities), "Stats", newest);
        assert_eq!(open(|r| r.serde()).unwrap(), [3]);
        assert_eq!(open(|r| r.pod().version(1)).unwrap(), [400]);
        assert_says(open(|r| r.pod().version(2)), "register `.migrate_pod(2, ..)`");
        assert_says(open(|r| r.pod().version(4)), "this program knows only up to 3");
        assert_says(open(|r| r.serde().version(3)), "`.serde()`, which its registration lacks");
    }
}

#[track_caller]
fn assert_survives<T>(value: T)
where
    T: Component + Clone + PartialEq + Debug + Serialize + DeserializeOwned,
{
    for format in FORMATS {
        let file = save_of(value.clone(), format, |r| r.serde());
        assert_eq!(open::<T>(&file, "Stats", |r| r.serde()).unwrap(), value, "{format:?}");
    }
}

#[test]
fn awkward_serde_forms_survive_both_formats() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Sometimes {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
        #[serde(skip)]
        cache: u8,
        r#type: u8,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        inner: Old,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Circle { radius: f32 },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Kebab {
        hit_points: u8,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(transparent)]
    struct Clear(Old);
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind", content = "data")]
    enum Adjacent {
        Pair(u8, Old),
    }
    assert_survives(Sometimes { note: None, cache: 0, r#type: 0 });
    assert_survives(Sometimes { note: Some(1), cache: 0, r#type: 2 });
    assert_survives(Flat { inner: OLD });
    assert_survives(Tagged::Circle { radius: 0.1 });
    assert_survives(Kebab { hit_points: 1 });
    assert_survives(Clear(OLD));
    assert_survives(vec![None, Some(None), Some(Some(u128::MAX))]);
    assert_survives(BTreeMap::from([((1, '\''), "]\"\\\n\r\0 /* ü".to_owned())]));
    assert_survives([f32::MIN_POSITIVE / 4.0, f32::MAX, f32::NEG_INFINITY, 0.1, 16_777_216.0]);
    assert_survives([f64::MIN_POSITIVE / 4.0, f64::MAX, 0.1 + 0.2]);
    assert_survives(Adjacent::Pair(1, OLD));
    assert_survives(['\n', '\t', '\r', '\\', '\0'].repeat(9));
}

#[test]
fn variants_and_the_fields_in_a_newtype_go_by_name() {
    #[derive(Clone, Serialize, Deserialize)]
    enum Before {
        Idle,
        Walk(u8),
        Jump(u8, u8),
        Cast { power: u8 },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum After {
        Cast {
            power: u8,
        },
        #[serde(alias = "Walk")]
        Stroll(u8),
        Dead,
        Idle,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Swapped {
        armour: u32,
        health: u32,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Wrapper<T>(T);
    for format in FORMATS {
        let changed = |value| {
            let file = save_of(Wrapper(value), format, |r| r.serde());
            open::<Wrapper<After>>(&file, "Stats", |r| r.serde()).map(|wrapper| wrapper.0)
        };
        assert_eq!(changed(Before::Idle).unwrap(), After::Idle);
        assert_eq!(changed(Before::Walk(2)).unwrap(), After::Stroll(2));
        assert_eq!(changed(Before::Cast { power: 3 }).unwrap(), After::Cast { power: 3 });
        assert_says(changed(Before::Jump(0, 0)), "variant `Jump`");
        let file = save_of(Wrapper(OLD), format, |r| r.serde());
        let swapped = open::<Wrapper<Swapped>>(&file, "Stats", |r| r.serde()).unwrap();
        assert_eq!(swapped.0, Swapped { armour: 400, health: 3 });
    }
}

#[test]
fn a_type_that_reads_other_names_than_it_writes_survives_a_binary_save() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all(serialize = "UPPERCASE"))]
    struct Loud {
        level: u8,
    }
    let file = save_of(Loud { level: 11 }, SaveFormat::Binary, |r| r.serde());
    assert_eq!(open::<Loud>(&file, "Stats", |r| r.serde()).unwrap(), Loud { level: 11 });
}

#[test]
fn a_migration_without_a_raised_version_is_refused() {
    let forgetful: Abilities<Old> = |r| r.pod().migrate_pod(0, |old: Old| old);
    let expected = "a migration from version 0, which is its present one";
    for format in FORMATS {
        assert_says(open(&save_of(OLD, format, |r| r.pod()), "Stats", forgetful), expected);
        let mut world = World::new();
        forgetful(world.register("Stats"));
        world.spawn((OLD,));
        assert_says(world.save(format, Vec::new()), expected);
    }
}

#[test]
fn a_field_that_is_left_out_does_not_take_the_bytes_of_the_next() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Errand {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        target: Option<u32>,
        home: Option<(u32, u32)>,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Plan {
        Go {
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            stops: Vec<u8>,
            path: Vec<(u8, u8)>,
        },
    }
    // Without names, these bytes are also those of a target of 3 and no home.
    let errand = Errand { target: None, home: Some((3, 0)) };
    assert_survives(vec![errand.clone()]);
    assert_survives(BTreeMap::from([(1, Some((errand, 2)))]));
    assert_survives(Plan::Go { stops: Vec::new(), path: vec![(3, 0)] });
}

#[test]
fn any_value_that_cannot_be_read_back_fails_the_save() {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(try_from = "u8", into = "u8")]
    struct Percent(u8);
    impl From<Percent> for u8 {
        fn from(share: Percent) -> Self {
            share.0
        }
    }
    impl TryFrom<u8> for Percent {
        type Error = &'static str;

        fn try_from(share: u8) -> Result<Self, Self::Error> {
            (share <= 100).then_some(Self(share)).ok_or("it is over 100")
        }
    }
    let mut world = World::new();
    world.register::<Percent>("Percent").serde();
    world.spawn_batch([5, 101].map(|share| (Percent(share),)));
    for format in FORMATS {
        assert_says(world.save(format, Vec::new()), "cannot read back what it writes: it is over");
    }
}

#[test]
fn a_type_that_cannot_read_what_it_writes_fails_at_the_save() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Derived {
        side: u8,
        #[serde(skip_deserializing)]
        area: u8,
    }
    let mut world = World::new();
    world.register::<Derived>("Derived").serde();
    world.spawn((Derived { side: 2, area: 4 },));
    for format in FORMATS {
        assert_says(
            world.save(format, Vec::new()),
            "cannot read back what it writes: unknown field `area`",
        );
    }
}

#[test]
fn zero_sized_and_highly_aligned_types_survive() {
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[repr(C, align(4096))]
    struct Page([u8; 4096]);
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[repr(C, align(64))]
    struct Nothing;
    for format in FORMATS {
        let (page, nothing) = (Page([7; 4096]), save_of(Nothing, format, |r| r.pod()));
        assert_eq!(
            open::<Page>(&save_of(page, format, |r| r.pod()), "Stats", |r| r.pod()).unwrap(),
            page
        );
        open::<Nothing>(&nothing, "Stats", |r| r.pod()).unwrap();
    }
}
