//! RON as people and their editors write it.

use shoal_ecs::Error;

use crate::{game::*, support::*};

const CLEAN: &str = r#"(
  shoal: 1,
  archetypes: [(
    entities: ["0v1"],
    columns: [
      (name: "Name", version: 2, values: [("Zoë")]),
      (name: "Position", values: [
        (x: 1.0, y: 2.0)
      ]),
      (name: "Mind", values: [(plan: Repeat(times: 1, plan: Rest), friend: Some("0v1"))])
    ]
  )],
  state: (tick: 1, free: [])
)"#;

fn loaded(text: &str) -> String {
    let mut world = blank();
    world.load(text.as_bytes()).unwrap_or_else(|error| panic!("{error} in {text}"));
    as_ron(&world)
}

#[test]
fn harmless_differences_give_the_same_world() {
    for text in [
        format!("\u{FEFF}{CLEAN}"),
        format!("// Für später\n\n{CLEAN} /* ] */\n\n"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace(']', ",]").replace("[,]", "[]"),
        CLEAN.replace("values: [", "values: /* ( */ [ // ]\n"),
        CLEAN.replace(".0", ""),
        replaced(CLEAN, "(x:", "Position(x:"),
        replaced(CLEAN, "x: 1.0, y: 2.0", "y: 2e0, x: +1."),
        format!("#![enable(implicit_some)]\n{}", replaced(CLEAN, r#"Some("0v1")"#, r#""0v1""#)),
    ] {
        assert_eq!(loaded(&text), loaded(CLEAN), "{text}");
    }
}

#[test]
fn long_lists_are_wrapped_and_indented() {
    let text = as_ron(&begun(blank(), 100));
    assert!(
        text.lines().all(|line| !line.contains('\t')
            && (line.len() < 120 || line.contains("hex") || line.contains("moved"))),
        "{text}"
    );
    assert!(text.contains("\n          values: [\n            (x: 0.25, y: 0.0),\n"), "{text}");
}

#[test]
fn names_may_be_in_any_script() {
    let mut world = blank();
    world.register::<[u8; 1]>("Größe 大小").serde();
    world.merge_scene(ron_scene("Größe 大小", "(7)").as_bytes()).unwrap();
    assert_eq!(world.query::<&[u8; 1]>().single().unwrap(), &[7]);
    assert!(as_ron(&world).contains("Größe 大小"));
}

#[test]
fn mistakes_are_given_a_line_a_column_and_a_suggestion() {
    for (old, new, position, expected) in [
        ("Position", "Postion", (7, 33), "unknown type `Postion`; did you mean `Position`?"),
        ("Position", "rone", (7, 30), "unknown type `rone`; did you mean `rune`?"),
        ("y: 2.0", "高さ: 2.0", (8, 18), "unknown field `高さ`; use one of"),
        ("friend", "freind", (10, 68), "unknown field `freind`; did you mean `friend`?"),
        ("times", "tims", (10, 45), "unknown field `tims`; did you mean `times`?"),
        ("columns", "colums", (5, 5), "unknown field `colums`; did you mean `columns`?"),
        ("Rest", "Rset", (10, 61), "did you mean `Rest`?"),
        ("y: 2.0", "y: 2.0, z: 0", (8, 26), "unknown field `z`"),
        ("y: 2.0", "x: 2.0", (8, 18), "duplicate field named `x`"),
        ("tick: 1", "tick: 1, tick: 1", (13, 20), "duplicate field named `tick`"),
        ("y: 2.0", "y: \"2\"", (8, 20), "float"),
        ("(\"Zoë\")", "(\"Zoë\"), 5", (6, 52), "`Name`"),
    ] {
        for newline in ["\n", "\r\n"] {
            let text = replaced(CLEAN, old, new).replace('\n', newline);
            let Err(Error::Save(error)) = blank().load(text.as_bytes()) else {
                panic!("{new} loaded")
            };
            assert!(error.cause.contains(expected), "{new}: {error}");
            assert_eq!(error.position, Some(position), "{new}: {error}");
        }
    }
}

#[test]
fn other_encodings_and_empty_files_are_named() {
    let mut world = sample();
    for text in [CLEAN.to_owned(), format!("\u{FEFF}{CLEAN}")] {
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let file: Vec<_> = text.encode_utf16().flat_map(to_bytes).collect();
            assert_refused(&mut world, file, "line 1, column 1: the file is UTF-16");
        }
    }
    let latin_1: Vec<_> = CLEAN.chars().map(|c| c as u8).collect();
    assert_refused(&mut world, latin_1, "line 6, column 47: it is neither a binary save nor UTF-8");
    for empty in ["", " \r\n", "\u{FEFF}"] {
        assert_refused(&mut world, empty, "the file is empty");
    }
}

#[test]
fn a_repeated_key_in_a_map_is_refused_however_it_is_spelt() {
    use std::collections::BTreeMap;

    #[derive(PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
    enum Key {
        Word(String),
        Other(String),
        Lists(Vec<u8>, Vec<u8>),
        Place { x: i32, y: Option<Option<i32>> },
    }
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Stock(BTreeMap<Key, BTreeMap<u8, u8>>);

    let merge = |entries: &str| {
        let mut world = shoal_ecs::World::new();
        world.register::<Stock>("Stock").serde();
        let scene = crate::support::ron_scene("Stock", &format!("({{{entries}}})"));
        world.merge_scene(scene.as_bytes())?;
        world.query::<&Stock>().single().map(|stock| stock.0.len())
    };
    let distinct = r#"Word("a"): {1: 1}, Other("a"): {1: 1}, Lists([1], []): {}, Lists([], [1]): {},
        Place(x: 1, y: None): {}, Place(x: 1, y: Some(None)): {}"#;
    assert_eq!(merge(distinct).unwrap(), 6);
    assert_says(merge(r#"Word("a"): {1: 1, 0x01: 2}"#), "the key 1 is given twice");
    for repeat in [r#"Word(r"a")"#, "Lists([1,], [])", "Place(x: +1, y: None)"] {
        assert_says(merge(&format!("{distinct},\n{repeat}: {{}}")), "is given twice");
    }
}
