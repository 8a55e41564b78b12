//! Damaged and inconsistent saves get an error that names the cause, and change nothing.

use shoal_ecs::SaveFormat;

use crate::{checksum, game::*, support::*};

#[test]
fn a_cut_at_any_byte_is_refused() {
    let mut world = begun(blank(), 3);
    let before = as_ron(&world);
    for file in [&saved(&sample(), SaveFormat::Binary), WHOLE.as_bytes()] {
        for cut in 0..file.len() {
            assert!(world.load(&file[..cut]).is_err(), "a load of {cut} bytes");
            assert!(world.merge_scene(&file[..cut]).is_err(), "a merge of {cut} bytes");
        }
    }
    assert_eq!(as_ron(&world), before);
    let file = saved(&world, SaveFormat::Binary);
    assert_refused(&mut world, &file[..file.len() / 2], "cut short");
}

#[test]
fn a_flipped_bit_anywhere_in_a_binary_save_is_noticed() {
    let (mut world, mut file) = (blank(), saved(&sample(), SaveFormat::Binary));
    for at in 0..file.len() {
        file[at] ^= 1 << (at % 8);
        assert!(world.load(&file).is_err(), "byte {at}");
        file[at] ^= 1 << (at % 8);
    }
    *file.last_mut().unwrap() ^= 1;
    assert_refused(&mut world, &file, "the checksum does not match");
    checksum::mend(&mut file);
    world.load(&file).unwrap();
}

#[test]
fn other_kinds_of_file_and_later_versions_are_named() {
    let (mut world, mut later) = (sample(), saved(&sample(), SaveFormat::Binary));
    later[8] = 2;
    assert_refused(&mut world, later, "format version 2");
    assert_refused(&mut world, "(shoal: 2, novelty: [])", "format version 2");
    assert_refused(&mut world, b"\x89PNG\r\n\x1a\n", "not a Shoal save");
    assert_refused(&mut world, b"\x1f\x8b\x08", "neither a binary save nor UTF-8");
}

const WHOLE: &str = r#"(shoal: 1,
archetypes: [
  (entities: ["0v1", "1v1"], columns: [(name: "Boss", values: [(), ()], ticks: [1, 2, 3, 4])]),
  (entities: ["2v1"], columns: [
    (name: "Shield", values: (count: 1, size: 2, big_endian: false, hex: "0700"), disabled: [0])]),
],
sparse: [(entities: ["1v1"], columns: [(name: "Poisoned", values: [(5)])])],
relations: [(name: "shoal::ChildOf", sources: ["0v1", "1v1"], targets: ["1v1", "2v1"])],
state: (tick: 9, free: ["3v2"], tracked: ["Boss"], held: [
  (name: "u8", role: Resource, values: [1]),
  (name: "u8", role: Events(capacity: 5, readers: [((schedule: "s", system: "a"), 1)]), values: [2]),
]))"#;

#[test]
fn each_inconsistency_is_named() {
    let mut world = sample();
    blank().load(WHOLE.as_bytes()).unwrap();
    let reader = r#"((schedule: "s", system: "a"), 1)"#;
    for (old, new, expected) in [
        (r#"["2v1"]"#, r#"["1v1"]"#, "entity 1v1 is listed twice"),
        (r#"["3v2"]"#, r#"["2v2"]"#, "entity 2v2 is listed twice, or shares its index"),
        (r#"["3v2"]"#, r#"["4v2"]"#, "entity index 4 is in use, but only 4 slots"),
        ("3v2", "3v0", "`3v0` is not an entity"),
        ("[(), ()]", "[()]", "`Boss` has 1 values for 2 entities"),
        ("[(), ()]", "[(), (), ()]", "`Boss` has 3 values for 2 entities"),
        ("[1, 2, 3, 4]", "[1, 2]", "`Boss` has 2 ticks for 2 entities"),
        ("[1, 2, 3, 4]", "[1, 2, 3, 10]", "`Boss` has ticks out of order"),
        ("ticks: [1, 2, 3, 4]", "disabled: [0]", "configure it as `switchable`"),
        ("disabled: [0]", "disabled: [1]", "disables a row beyond"),
        ("0700", "07", "do not make the 1 bytes"),
        ("0700", "07zz", "'z'"),
        ("big_endian: false", "big_endian: true", "the other byte order"),
        (
            r#"(name: "Boss","#,
            r#"(name: "Boss", values: [(), ()]), (name: "Boss","#,
            "`Boss` twice",
        ),
        (
            r#""Shield", values: (count: 1"#,
            r#""rune", values: (count: 1"#,
            "`rune` is defined with another size",
        ),
        (r#"[(entities: ["1v1"]"#, r#"[(entities: ["3v2"]"#, "entity 3v2 is in no archetype"),
        (r#"[(name: "Poisoned", values: [(5)])]"#, "[]", "exactly one column"),
        (r#"["1v1", "2v1"]"#, r#"["0v1", "2v1"]"#, "linking 0v1 to 0v1 closes a cycle"),
        (r#"["1v1", "2v1"]"#, r#"["1v1", "0v1"]"#, "linking 1v1 to 0v1 closes a cycle"),
        (r#"["1v1", "2v1"]"#, r#"["1v1", "2v2"]"#, "entity 2v2 is in no archetype"),
        (r#"["1v1", "2v1"]"#, r#"["1v1"]"#, "2 sources for 1 targets"),
        (r#"sources: ["0v1", "1v1"]"#, r#"sources: ["0v1", "0v1"]"#, "0v1 has two targets"),
        ("tick: 9", "tick: 18446744073709551615", "out of range"),
        ("values: [1]", "values: []", "`u8` has 0 values, not one"),
        ("held: [", r#"held: [(name: "u8", role: Resource, values: [0]),"#, "resource u8 twice"),
        ("), 1)]", "), 18446744073709551615)]", "impossibly far behind"),
        (reader, &format!("{reader}, {reader}"), "is listed twice as a reader"),
    ] {
        assert_refused(&mut world, replaced(WHOLE, old, new), expected);
    }
}

#[test]
fn a_fault_at_the_end_of_a_scene_takes_no_ids() {
    let (mut world, file) = (sample(), replaced(WHOLE, r#"["1v1", "2v1"]"#, r#"["1v1", "0v1"]"#));
    assert_says(world.merge_scene(file.as_bytes()), "cycle");
    assert_eq!(as_ron(&world), as_ron(&sample()));
}

#[test]
fn faults_in_binary_arrays_are_named() {
    let one = "Postcard(section: 1, count: 1, fields: [])";
    for (array, values, expected) in [
        (one, &[][..], "value 0 does not fit"),
        (one, &[1, 2], "bytes are left over"),
        ("Ron(section: 2)", &[], "section 2 is missing"),
        ("Ron(section: 0)", &[], "section 0 is missing, or is used twice"),
        ("Ron(section: 1)", &[0xFF], "utf-8"),
        ("Bytes(section: 1, count: 1, size: 1, big_endian: false)", &[1], "saved through `.pod()`"),
        ("Zip(section: 1)", &[], "the manifest is malformed"),
    ] {
        assert_says(blank().merge_scene(&binary_scene("Poisoned", array, values)), expected);
    }
}
