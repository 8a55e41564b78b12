//! Strings, files and folders, as editors save them.

use std::fs;

use shoal_ecs::prefab::{Prefabs, Source};

use crate::{bestiary::*, support::*, types::Name};

fn populated(source: Source) -> shoal_ecs::World {
    let mut world = world_of(source);
    for name in ["Kobold", "飞龙"] {
        world.spawn_prefab(name, ()).unwrap();
    }
    world
}

fn in_file(name: &str, bytes: impl AsRef<[u8]>) -> (tempfile::TempDir, Source) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    let source = Source::path(folder.path().join(name));
    (folder, source)
}

#[test]
fn the_yaml_sample_and_its_ron_twin_give_equal_worlds() {
    let [mut yaml, ron] = ["yaml", "ron"].map(|extension| {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bestiary");
        populated(Source::path(format!("{folder}/bestiary.{extension}")))
    });
    assert_eq!(hash(&yaml), hash(&ron));
    assert_eq!(spawned::<Position>(&mut yaml, "Kobold"), Position { x: 4.0, y: 0.0, z: -2.5 });
    assert_eq!(spawned::<Position>(&mut yaml, "飞龙"), Position::default());
    let ai = AiController { behavior_tree: "wyvern_dive".into(), aggro_range: 25.0 };
    assert_eq!(spawned::<AiController>(&mut yaml, "飞龙"), ai);
    let drops = [Loot { item: "wyvern_hide".into(), chance: 1.0 }];
    assert_eq!(spawned::<LootTable>(&mut yaml, "飞龙").drops, drops);
}

#[test]
fn marks_line_endings_and_comments_change_nothing() {
    let clean = hash(&populated(Source::ron(RON)));
    for (name, text, comment) in [("a.ron", RON, " // é"), ("a.YML", YAML, " # é")] {
        let variants = [
            format!("\u{FEFF}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', &format!("{comment}\n\n")),
            text.trim_end().into(),
        ];
        for variant in variants {
            let (_folder, source) = in_file(name, &variant);
            assert_eq!(hash(&populated(source)), clean, "{variant:?}");
        }
    }
    let variants = [
        Source::ron(format!("#![enable(implicit_some)]\n/* a /* nested */ comment */{RON}")),
        Source::ron(RON.replace("-2.5", "-2.5,")),
        Source::yaml(format!("%YAML 1.2\n---\n{YAML}...\n")),
        Source::yaml(format!("{YAML}---\n")),
    ];
    variants.into_iter().for_each(|variant| assert_eq!(hash(&populated(variant)), clean));
}

#[test]
fn a_string_of_several_lines_is_the_same_with_any_line_ending() {
    let mut world = world_of(one("Name(\"two\r\nlines\")"));
    assert_eq!(spawned::<Name>(&mut world, "A").0, "two\nlines");
}

#[test]
fn what_is_not_utf_8_text_is_refused_with_its_place() {
    let utf16: Vec<_> = "\u{FEFF}A: {}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, &[u8], &str); 7] = [
        ("a.yaml", &utf16, "a.yaml:1:1: the file is UTF-16; save it as UTF-8"),
        ("a.ron", &utf16[2..], "a.ron:1:1: the file is UTF-16"),
        ("a.yaml", b"A:\n  caf\xE9", "a.yaml:2:6: it is not UTF-8"),
        ("a.ron", b"", "a.ron:1:1: the file is empty"),
        ("a.yaml", b"\xEF\xBB\xBF \n", "a.yaml:1:1: the file is empty"),
        ("a.yaml", b"# nothing\n", "a.yaml:1:1: expected a map from names to prefabs"),
        ("a.txt", b"{}", "a.txt: it is no .ron, .yaml or .yml file"),
    ];
    for (name, bytes, expected) in cases {
        let (_folder, source) = in_file(name, bytes);
        refused(source, expected);
    }
    assert_eq!(refused(Source::path("absent.ron"), "absent.ron: ").position, None);
}

#[test]
fn a_folder_is_one_set_whatever_its_order() {
    let files = [
        ("a.ron", r#"{"Chief": (extends: "Kobold")}"#),
        ("deep/er/z.yaml", YAML),
        (".hidden.ron", "{"),
        (".git/config.yml", "{"),
        ("a.ron~", "{"),
        ("notes.txt", "{"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let source = Source::path(folder.path());
    refused(source.clone(), "the folder holds no .ron");
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.path(), folder.path().join("loop")).unwrap();
    let world = world_of(source.clone());
    assert!(world.resource::<Prefabs>().unwrap().names().eq(["Chief", "Kobold", "飞龙"]));
    assert_eq!(hash(&world), hash(&world_of(Source::yaml(YAML).and(Source::ron(files[0].1)))));

    fs::write(folder.path().join("m.ron"), RON).unwrap();
    let error = refused(source, "m.ron:3:5: `Kobold` is also defined on line 3 of ");
    assert_says(&error, "z.yaml");
}

#[test]
fn a_text_that_is_cut_anywhere_loads_or_is_refused_with_a_place() {
    let mut world = blank();
    for (text, source) in [(RON, Source::ron as fn(String) -> Source), (YAML, Source::yaml)] {
        for (cut, _) in text.char_indices() {
            if let outcome @ Err(_) = world.load_prefabs(&source(text[..cut].into())) {
                assert!(error_of(outcome).position.is_some(), "cut at {cut}");
            }
        }
    }
}
