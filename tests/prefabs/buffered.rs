//! Overrides where serde hides the type: flattened fields, tagged enums and unwritten fields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{support::*, types::*};

macro_rules! serde_types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        $item
    )*};
}

serde_types! {
    struct Flat<T> {
        id: u8,
        #[serde(flatten)]
        rest: T,
    }

    struct Both<A, B> {
        #[serde(flatten)]
        first: A,
        #[serde(flatten)]
        second: B,
    }

    struct Item<T> {
        item: T,
    }

    struct Label {
        count: u32,
        label: String,
        amount: Word,
        code: String,
        open: bool,
    }

    #[serde(untagged)]
    enum Word {
        #[default]
        Unset,
        Number(u32),
        Text(String),
    }

    #[serde(default)]
    struct Optional {
        size: u8,
        #[serde(alias = "mass")]
        weight: u8,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<u8>,
    }

    struct Hidden {
        shown: u8,
        #[serde(default, skip_serializing)]
        secret: u8,
        #[serde(default, rename(serialize = "out", deserialize = "in"))]
        port: u8,
        #[serde(default, alias = "old")]
        new: u8,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Weapon {
    Melee {
        reach: u8,
    },
    Ranged {
        ammo: u8,
        #[serde(default)]
        range: u8,
    },
}

impl Default for Weapon {
    fn default() -> Self {
        Self::Melee { reach: 1 }
    }
}

type Table = BTreeMap<String, u8>;

fn table<const N: usize>(entries: [(&str, u8); N]) -> Table {
    entries.map(|(key, value)| (key.into(), value)).into()
}

#[track_caller]
fn flattened<T>(values: &[&str]) -> T
where
    T: shoal_ecs::Component + Clone + Default + Serialize + serde::de::DeserializeOwned,
{
    read::<Flat<T>>(heirs(values)).unwrap().rest
}

#[test]
fn a_map_inside_a_flattened_struct_keeps_its_inherited_keys() {
    let both = table([("fire", 1), ("ice", 2)]);
    assert_eq!(flattened::<Item<Table>>(&["{item: {fire: 1}}", "{item: {ice: 2}}"]).item, both);
    let nested = ["{item: {a: {fire: 1}, b: {}}}", "{item: {a: {ice: 2}}}"];
    let maps = flattened::<Item<Option<BTreeMap<String, Table>>>>(&nested).item.unwrap();
    assert_eq!(maps, [("a".into(), both), ("b".into(), table([]))].into());
}

#[test]
fn buffered_options_variants_and_lists_merge_as_others_do() {
    let senses = Senses { sight: 1.0, smell: 9.0 };
    let values = ["{item: {sight: 1, smell: 2}}", "{item: {smell: 9}}"];
    assert_eq!(flattened::<Item<Option<Senses>>>(&values).item, Some(senses.clone()));
    let values = ["{item: [{sight: 1, smell: 2}]}", "{item: {0: {smell: 9}}}"];
    assert_eq!(flattened::<Item<Vec<Senses>>>(&values).item, [senses]);
    let values = ["{item: {Ranged: {ammo: 1, range: 2}}}", "{item: !Ranged {ammo: 9}}"];
    assert_eq!(flattened::<Item<Weapon>>(&values).item, Weapon::Ranged { ammo: 9, range: 2 });
    let values = ["{item: {size: 1, weight: 2}}", "{item: {note: 3}}"];
    let optional = Optional { size: 1, weight: 2, note: Some(3) };
    assert_eq!(flattened::<Item<Optional>>(&values).item, optional);
}

#[test]
fn an_alias_that_cannot_be_merged_is_refused() {
    let parent = "{item: {size: 1, weight: 2}}";
    let error = read::<Flat<Item<Optional>>>(heirs(&[parent, "{item: {mass: 9}}"])).unwrap_err();
    assert_says(&error, "`C.item`: serde buffers this value, and cannot merge it");
    let whole = flattened::<Item<Optional>>(&[parent, "{item: {mass: 9, size: 8}}"]).item;
    assert_eq!(whole, Optional { size: 8, weight: 9, note: None });
}

#[test]
fn a_flattened_enum_changes_its_variant() {
    let ranged = Weapon::Ranged { ammo: 3, range: 0 };
    let flat = read(heirs(&["{id: 7}", "{Ranged: {ammo: 3}}"]));
    assert_eq!(flat, Ok(Flat { id: 7, rest: ranged.clone() }));
    let both = flattened::<Both<Weapon, Table>>(&["{fire: 1}", "{Ranged: {ammo: 3}}"]);
    assert_eq!(both, Both { first: ranged, second: table([("fire", 1)]) });
    let values = ["{kind: Go, with: {x: 1}, sight: 2}", "{kind: Wait}"];
    let both = flattened::<Both<Order, Senses>>(&values);
    assert_eq!(both, Both { first: Order::Wait, second: Senses { sight: 2.0, smell: 0.0 } });
    let error = read::<Flat<Weapon>>(heirs(&["{Rnged: {ammo: 3}}"])).unwrap_err();
    assert_says(&error, "unknown field `Rnged`");
    let error = read::<Flat<Weapon>>(heirs(&["{Melee: {reach: 2}, Ranged: {ammo: 3}}"]));
    assert_says(&error.unwrap_err(), "unknown field `Ranged`");
}

#[test]
fn a_buffered_word_is_what_its_type_wants() {
    assert_eq!(flattened::<Label>(&["{label: 1.10}"]).label, "1.10");
    let alike = flattened::<Label>(&["{count: 3, label: 3, amount: 3, code: 3, open: yes}"]);
    let (label, code) = ("3".into(), "3".into());
    assert_eq!(alike, Label { count: 3, label, amount: Word::Number(3), code, open: true });
    for word in ["true", "no", "None", "0x1F", "1u8", ".inf"] {
        assert_eq!(flattened::<Label>(&[&format!("{{label: {word}, open: on}}")]).label, word);
    }
    let error = read::<Flat<Label>>(heirs(&["{label: 1.10, count: many}"])).unwrap_err();
    assert_says(&error, "invalid type: string \"many\", expected u32");
}

#[test]
fn guesses_are_revised_only_so_often() {
    let words =
        |count| format!("{{{}}}", String::from_iter((0..count).map(|n| format!("k{n}: {n}, "))));
    assert_eq!(flattened::<BTreeMap<String, String>>(&[&words(150)])["k149"], "149");
    let error = read::<Flat<BTreeMap<String, String>>>(heirs(&[&words(300)])).unwrap_err();
    assert_says(&error, "expected a string");
}

#[test]
fn a_field_that_is_read_but_not_written_is_inherited() {
    let hidden = |shown, secret| Hidden { shown, secret, port: 3, new: 5 };
    let line =
        ["{item: {shown: 1, secret: 2, in: 3, old: 4}}", "{item: {new: 5}}", "{item: {shown: 6}}"];
    assert_eq!(read::<Item<Hidden>>(heirs(&line)).unwrap().item, hidden(6, 2));
    assert_eq!(read::<Item<Option<Hidden>>>(heirs(&line)).unwrap().item, Some(hidden(6, 2)));
    let line = [line[0], "{item: {secret: 7, old: 5}}"];
    assert_eq!(flattened::<Hidden>(&["{secret: 7, in: 3}", "{old: 5}", "{id: 1}"]), hidden(0, 7));
    assert_eq!(read::<Item<Hidden>>(heirs(&line)).unwrap().item, hidden(1, 7));
}

#[test]
fn a_field_that_is_given_under_an_alias_merges() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Nose {
        #[serde(alias = "wits")]
        senses: Senses,
    }
    let nose = read::<Nose>(heirs(&["{senses: {sight: 1}}", "{wits: {smell: 2}}"])).unwrap();
    assert_eq!(nose.senses, Senses { sight: 1.0, smell: 2.0 });
}
