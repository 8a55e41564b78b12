//! What people write by hand, and the writers of `ron` and `serde-saphyr` do not.

use std::{
    collections::BTreeMap,
    ffi::CString,
    fmt::Debug,
    ops::{Range, RangeInclusive},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use shoal_ecs::{
    Component, World,
    prefab::{Instance, Source},
};

use crate::{support::*, types::*};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Target<T>(T);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Any {
    #[default]
    Nothing,
    Flag(bool),
    Count(i64),
    Real(f64),
    Text(String),
    List(Vec<Any>),
    Map(BTreeMap<String, Any>),
}

trait Subject: Component + Clone + Debug + PartialEq + Serialize + DeserializeOwned {}

impl<T: Component + Clone + Debug + PartialEq + Serialize + DeserializeOwned> Subject for T {}

#[track_caller]
fn assert_as_ron<T: Subject>(texts: &[&str]) {
    for text in texts {
        let expected: T = ron::from_str(text).unwrap();
        assert_eq!(read(one(&format!("C([{text}])"))), Ok(Target(vec![expected])), "{text}");
    }
}

#[track_caller]
fn assert_as_saphyr<T: Subject>(texts: &[&str]) {
    for text in texts {
        let text = format!("- {}", text.replace('\n', "\n  "));
        let expected: Vec<T> = serde_saphyr::from_str(&text).unwrap();
        assert_eq!(read(one_in_yaml(&format!("C:\n{text}"))), Ok(Target(expected)), "{text}");
    }
}

#[test]
fn null_empties_an_inherited_option_and_a_name_alone_keeps_it() {
    for null in ["null", "~", "!!null ''", "None"] {
        assert_eq!(read(heirs(&["7", null])), Ok(Target(None::<u32>)), "{null}");
    }
    assert_eq!(read(heirs(&["7", ""])), Ok(Target(Some(7))));
    assert_eq!(read(heirs(&["7", "null"])), Ok(Target(7)));
    assert_eq!(read(heirs(&["[7]", "null"])), Ok(Target(vec![7])));
    assert_eq!(read(heirs(&["{}"])), Ok(Target(Some(BTreeMap::<u8, u8>::new()))));
    for components in ["[C]", "[C()]", "{C: ()}", "[(type: C)]"] {
        let text =
            format!("{{B: (components: [C(7)]), A: (extends: B, components: {components})}}");
        assert_eq!(read(Source::ron(text)), Ok(Target(Some(7))), "{components}");
    }
}

#[test]
fn ranges_are_read() {
    assert_eq!(read(one("C(2..6)")), Ok(Target(2..6)));
    assert_eq!(read(one("C(0.5..=1.5)")), Ok(Target(Some(0.5..=1.5))));
    assert_as_ron::<Range<i32>>(&["-3..-1", "0x10..1_000", "1i32..+2i32", "(start: 1, end: 2)"]);
    assert_as_ron::<RangeInclusive<u8>>(&["b'a'..=b'z'", "1..=b'\\''"]);
    assert_as_ron::<Range<f64>>(&["1e3..inf", "-inf..0.5", ".5..2."]);
    let error = read::<Target<Range<u8>>>(one("C(2..=6)")).unwrap_err();
    assert_says(&error, "expected `Range`, found the `RangeInclusive` `2..=6`");
    assert_eq!(read(one("C(2..6)")), Ok(Name("2..6".into())));

    let mut world = World::new();
    world.register::<Target<Range<u8>>>("C").prefab();
    load(&mut world, one("C"));
    assert_eq!(
        spawned::<Target<Range<u8>>>(&mut world, Instance::of("A").set("C", "2..6")).0,
        2..6
    );
}

#[test]
fn ron_is_read_as_ron_reads_it() {
    assert_as_ron::<(Vec<u8>,)>(&["([1])", "([],)"]);
    assert_as_ron::<((u8,),)>(&["((1,),)"]);
    assert_as_ron::<Target<(Vec<u8>,)>>(&["(([1]))", "Target(([1]))"]);
    assert_as_ron::<f32>(&["-inff32", "1_0.0_1e-1", "+1.", "1f32"]);
    assert_as_ron::<CString>(&[r##"br#"a"b"#"##, "[97]"]);
    assert_as_ron::<Any>(&[
        "(1)", "((1), 2)", "A(1)", "A((1))", "0.1f32", "True", "r#true", "1..2",
    ]);
}

#[test]
fn parentheses_and_numbers_need_not_suit_ron() {
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Inner {
        metres: Target<u8>,
        single: (u8,),
        letter: String,
    }
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        inner: Inner,
    }
    let inner = Inner { metres: Target(5), single: (5,), letter: "a".into() };
    assert_eq!(read(one("C(metres: (5), single: (5), letter: 'a')")), Ok(Flat { inner }));
    assert_eq!(read(one("C([1, 2, 3])")), Ok(Tint(1, 2, 3)));
    assert_eq!(read(one("C((([1])))")), Ok(Target((1_u8,))));
    assert_eq!(
        read(heirs(&["{kind: Ball, radius: inf}"])),
        Ok(Shape::Ball { radius: f32::INFINITY, hollow: false })
    );
}

#[test]
fn yaml_is_read_as_saphyr_reads_it() {
    assert_as_saphyr::<bool>(&["yes", "Off", "N", "tRUE", "!!bool 'true'"]);
    assert_as_saphyr::<i32>(&["0X1f", "-0O7", "0B1", "1_000", "!!int '7'"]);
    assert_as_saphyr::<f64>(&["0x10", "-0b1", "1_000", "+.inf", "!!float 1", "-0"]);
    assert_as_saphyr::<String>(&[
        "!!binary aMOp",
        "! 12",
        "!!timestamp 2001-01-01",
        "!<tag:yaml.org,2002:str> ~",
        ">-\n a\n b",
        "|+\n a\n",
        "'it''s'",
        "\"\\x41\\u00e9\\\n b\"",
        "a\n b",
    ]);
    assert_as_saphyr::<Vec<u8>>(&["!!binary |\n AQ\n ID", "!!seq [1]"]);
    assert_as_saphyr::<CString>(&["!!binary //4="]);
    assert_as_saphyr::<Attack>(&[
        "!!Attack Harmless",
        "!Attack Harmless",
        "!Harmless",
        "!!Bite 3",
        "Harmless: ~",
    ]);
    assert_as_saphyr::<Any>(&[
        "1u8",
        "inf",
        "NaN",
        "1f32",
        "1_0.5",
        "1__0",
        "-.nan",
        "!!float 1",
        "!!int '1'",
        "!!str 1",
        "! 1",
        "!!binary YQ==",
        "!A 1",
        "1e3",
        "0x1f",
    ]);
    assert_as_saphyr::<Vec<BTreeMap<String, u8>>>(&[
        "- &base {a: 1, b: 2}\n- !!merge <<: *base\n  b: 3",
        "- &base {a: 1}\n- <<: [[*base], {a: 2, c: 3}]",
        "- {'<<': 1}\n- ? a\n  : 1",
    ]);
    refused(one_in_yaml("Name: !!binary a"), "`!!binary` needs base64");
    refused(one_in_yaml("Name: !!binary //4="), "these bytes are not UTF-8 text");
}
