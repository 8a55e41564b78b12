//! Every shape of value, in both formats.

use std::fmt::Debug;

use shoal_ecs::{Component, prefab::Source};

use crate::{bestiary::*, support::*, types::*};

#[track_caller]
fn assert_reads<T: Component + Clone + Debug + PartialEq>(ron: &str, yaml: &str, expected: T) {
    for source in [one(ron), one_in_yaml(yaml)] {
        assert_eq!(spawned::<T>(&mut world_of(source), "A"), expected);
    }
}

#[test]
fn omitted_fields_take_the_types_default() {
    assert_reads("Health(max: 99)", "- {type: Health, max: 99}", Health { current: 10, max: 99 });
    assert_reads("Health()", "- Health", Health::default());
    let senses = Senses { sight: 0.0, smell: 2.0 };
    let brain = Brain { senses, ..Brain::default() };
    assert_reads("Brain(senses: Senses(smell: 2))", "Brain: {senses: {smell: 2}}", brain);
}

#[test]
fn a_component_may_be_a_unit_a_newtype_a_tuple_or_an_enum() {
    assert_reads("Boss", "Boss:", Boss);
    assert_reads(r#"Name("Grik")"#, "- Name: Grik", Name("Grik".into()));
    assert_reads(r#"Title("007")"#, "- !Title 007", Name("007".into()));
    assert_reads(r#"{"Tint": (1, 2, 3)}"#, "Tint: [1, 2, 3]", Tint(1, 2, 3));
    assert_reads("Attack(Bite(4))", "- {type: Attack, Bite: 4}", Attack::Bite(4));
}

#[test]
fn enums_options_and_maps_have_equal_powers() {
    let ron = r#"Brain(
        attack: Spell(power: 3, school: "ash"), fallback: Some(Volley(2, 0.5)),
        ears: (sight: 0, smell: 1), grudges: {"elf": -3, "人": 1}, stages: {1: Harmless, 2: Bite(7)},
        home: (1, 2.5), angry: true)"#;
    let maps = "Brain:
  attack: {Spell: {power: 3, school: ash}}
  fallback: {Volley: [2, .5]}
  ears: {sight: 0, smell: 1}
  grudges: {elf: -3, 人: 1}
  stages: {1: Harmless, '2': {Bite: 7}}
  home: [1, 2.5]
  furious: True";
    let tags = replaced(maps, "{Volley: [2, .5]}", "!Volley [2, .5]");
    let brain = Brain {
        senses: Senses::default(),
        attack: Attack::Spell { power: 3, school: "ash".into() },
        fallback: Some(Attack::Volley(2, 0.5)),
        ears: Some(Senses { sight: 0.0, smell: 1.0 }),
        grudges: [("elf".into(), -3), ("人".into(), 1)].into(),
        stages: [(1, Attack::Harmless), (2, Attack::Bite(7))].into(),
        home: [1.0, 2.5],
        furious: true,
    };
    assert_reads(ron, maps, brain.clone());
    assert_reads(
        &ron::ser::to_string(&brain).map(|body| format!("Brain{body}")).unwrap(),
        &tags,
        brain,
    );
}

#[test]
fn scalars_are_read_exactly() {
    let ron = r##"Scalars(tiny: -0x80, huge: 340_282_366_920_938_463_463_374_607_431_768_211_455,
        low: -9223372036854775808i64, exact: 1e-320, glyph: '\'', text: r#"a "b" // c"#,
        bytes: b"\x01a", single: (b'a',), r#type: Name("\u{1F41F}"), twice: Some(None))"##;
    let yaml = r#"Scalars: {tiny: -128.0, huge: 0xffffffffffffffffffffffffffffffff,
  low: -9223372036854775808, exact: 1.0e-320, glyph: "'", text: a "b" // c,
  bytes: [0b1, 0o141], single: [+97], type: 🐟, twice: !Some ~}"#;
    let scalars = Scalars {
        tiny: i8::MIN,
        huge: u128::MAX,
        low: i64::MIN,
        exact: 1e-320,
        glyph: '\'',
        text: r#"a "b" // c"#.into(),
        bytes: vec![1, 97],
        single: (97,),
        r#type: Name("🐟".into()),
        twice: Some(None),
    };
    assert_reads(ron, yaml, scalars);
    let far = Position { x: f32::INFINITY, y: f32::NEG_INFINITY, z: 0.1 };
    assert_reads(
        "Position(x: inf, y: -inf, z: 0.1f32)",
        "Position: {x: .inf, y: -.inf, z: '0.1'}",
        far,
    );
}

#[test]
fn a_yaml_word_is_a_string_where_the_type_wants_one() {
    for word in ["no", "true", "1.10", "0x1F", "2001-01-01"] {
        let mut world = world_of(one_in_yaml(&format!("Name: {word}")));
        assert_eq!(spawned::<Name>(&mut world, "A").0, word);
    }
    assert_eq!(spawned::<Name>(&mut world_of(one_in_yaml("Name: !!str null")), "A").0, "null");
}

#[test]
fn flattened_fields_and_tagged_enums_work() {
    let buffered = Buffered {
        senses: Senses { sight: 3.0, smell: 0.0 },
        shape: Shape::Ball { radius: 2.0, hollow: false },
        amounts: vec![Amount::Fixed(1), Amount::Range { low: 1, high: 4 }],
        order: Order::Go { x: -1 },
        note: None,
    };
    assert_reads(
        "Buffered(sight: 3, shape: (kind: Ball, radius: 2), amounts: [1, (low: 1, top: 4)],
            order: (kind: Go, with: (x: -1)), note: None)",
        "Buffered: {sight: 3, shape: {kind: Ball, radius: 2}, amounts: [1, {low: 1, top: 4}],
            order: {kind: Go, with: {x: -1}}, note: null}",
        buffered,
    );
}

#[test]
fn yaml_anchors_and_merge_keys_are_followed() {
    let mut world = world_of(Source::yaml(
        "A: {components: [&hp {type: Health, current: 1, max: 2}]}
B: {components: [*hp]}
C: {components: [{max: 3, <<: [*hp, {current: 9}]}]}",
    ));
    assert_eq!(spawned::<Health>(&mut world, "B"), Health { current: 1, max: 2 });
    assert_eq!(spawned::<Health>(&mut world, "C"), Health { current: 1, max: 3 });
}

/// The hash covers the tree of each value, so this has a tree of every kind.
#[test]
fn the_state_hash_of_prefabs_is_the_same_in_every_version() {
    let every_kind = one(
        r#"Boss, Tint(1, 2, 3), Attack(Volley(2, 0.1)), Hashed(tags: ["a", "b"], counts: {"c": 1}),
        Brain(attack: Spell(power: 3, school: "ash"), fallback: Harmless, stages: {2: Bite(7)}, home: (NaN, -0.0)),
        Scalars(huge: 1, exact: 1e-320, glyph: 'a', bytes: b"a", single: (1,), twice: Some(None)),
        Buffered(sight: 3, shape: (kind: Ball, radius: 2), amounts: [1, (low: 1)], order: (kind: Say, with: "a"))"#,
    );
    assert_eq!(hash(&world_of(every_kind.and(Source::yaml(YAML)))), 9440475668962279698);
}
