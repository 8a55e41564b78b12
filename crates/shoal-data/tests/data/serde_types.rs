//! Types that have only serde.

use std::{collections::BTreeMap, fmt::Debug, net::Ipv4Addr, num::NonZeroU8};

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use shoal_data::{DataFile, RowType, from_batch, to_batch};

use crate::support::*;

fn columns<T: RowType>() -> String {
    let batch = to_batch::<T>([]).unwrap();
    Vec::from_iter(
        batch.schema().fields().iter().map(|it| format!("{}: {}", it.name(), it.data_type())),
    )
    .join(", ")
}

#[track_caller]
fn assert_comes_back<T: RowType + Clone + Debug>(values: &[T]) {
    let (folder, batch) = (Folder::new(), to_batch(values.to_vec()).unwrap());
    // As text, so that a NaN equals itself and zero has a sign.
    assert_eq!(format!("{:?}", from_batch::<T>(&batch).unwrap()), format!("{values:?}"));
    for name in FORMATS {
        let file = DataFile::new(folder.path(name));
        file.write([Ok(batch.clone())]).unwrap();
        assert_eq!(
            format!("{:?}", file.read_rows::<T>().unwrap().rows),
            format!("{values:?}"),
            "{name}"
        );
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Weapon {
    None,
    Bow { arrows: u16 },
    Blade(f32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Kit {
    #[serde(alias = "alias", rename = "lvl")]
    level: i16,
    weapon: Weapon,
    spare: Option<Option<u8>>,
    pair: (char, f64),
    scores: Vec<f32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    titles: Vec<String>,
    gems: BTreeMap<i8, Weapon>,
}

#[test]
fn each_leaf_of_a_type_is_a_column_even_with_no_value_to_look_at() {
    assert_eq!(
        columns::<Kit>(),
        "lvl: Int16, weapon: Dictionary(Int32, Utf8), weapon_bow_arrows: UInt16, weapon_blade: Float32, \
         spare: UInt8, has_spare: Boolean, pair_0: Utf8, pair_1: Float64, scores: List(Float32), \
         titles: List(Utf8), gems: Utf8"
    );
    assert_eq!(columns::<NonZeroU8>(), "value: UInt8");
    assert_eq!(columns::<Ipv4Addr>(), "value: Utf8");
}

fn kit() -> impl Strategy<Value = Kit> {
    let weapon = || {
        prop_oneof![
            Just(Weapon::None),
            any::<u16>().prop_map(|arrows| Weapon::Bow { arrows }),
            prop::num::f32::ANY.prop_map(Weapon::Blade)
        ]
    };
    let pair = (any::<char>(), prop::num::f64::ANY);
    let lists =
        (prop::collection::vec(prop::num::f32::ANY, 0..3), prop::collection::vec(".{0,5}", 0..3));
    (
        any::<i16>(),
        weapon(),
        any::<Option<Option<u8>>>(),
        pair,
        lists,
        prop::collection::btree_map(any::<i8>(), weapon(), 0..3),
    )
        .prop_map(|(level, weapon, spare, pair, (scores, titles), gems)| Kit {
            level,
            weapon,
            spare,
            pair,
            scores,
            titles,
            gems,
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_values_come_back(kits in prop::collection::vec(kit(), 0..40)) {
        assert_comes_back(&kits);
    }

    #[test]
    fn any_text_comes_back(texts in prop::collection::vec("['=+@\t\r\n \",;|a1é-]{0,6}", 0..60)) {
        assert_comes_back(&Vec::from_iter(texts.iter().cloned().enumerate()));
        assert_comes_back(&Vec::from_iter(texts.into_iter().filter(|text| !text.trim().is_empty())));
    }
}

#[test]
fn a_type_with_no_fixed_columns_is_json() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    enum Sum {
        Number(i128),
        Add(Box<Sum>, Box<Sum>),
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Shape {
        Dot,
        Circle { radius: f32 },
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Chain(u8, Option<Box<Chain>>);
    assert_comes_back(&[Sum::Add(Sum::Number(i128::MIN).into(), Sum::Number(1).into())]);
    assert_comes_back(&[
        Shape::Dot,
        Shape::Circle { radius: 0.1 },
        Shape::Circle { radius: f32::INFINITY },
    ]);
    assert_comes_back(&[Chain(1, Some(Chain(2, None).into()))]);
    assert_comes_back(&[Ipv4Addr::LOCALHOST]);
    assert_eq!([columns::<Sum>(), columns::<Shape>(), columns::<Chain>()], ["value: Utf8"; 3]);
}

#[test]
fn a_value_that_its_type_refuses_is_named() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Order {
        count: NonZeroU8,
        #[serde(default)]
        discount: u8,
        weapon: Weapon,
    }
    let order = |row: &str| {
        rows::<Order>(format!(
            "count,discount,weapon,weapon_bow_arrows,weapon_blade\n1,2,None,,\n{row}\n"
        ))
    };
    assert_eq!(order("1,,Bow,3,").unwrap()[1].discount, 0);
    assert_says(order("0,0,None,,"), "row 3: ");
    assert_says(order("0,0,None,,"), "`count`");
    assert_says(order(",0,None,,"), "row 3, column `count`: it is empty");
    assert_says(order("1,0,Blade,,"), "row 3, column `weapon_blade`: it is empty");
    assert_says(
        order("1,0,None,4,"),
        "column `weapon_bow_arrows`: it has a value, for which `weapon` leaves no place",
    );
}
