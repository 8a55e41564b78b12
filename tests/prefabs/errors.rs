//! What a designer is told.

use shoal_ecs::prefab::Source;

use crate::support::*;

#[test]
fn an_error_gives_file_line_column_prefab_and_field() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text, position) in [("a.ron", RON, (20, 61)), ("a.yaml", YAML, (34, 43))] {
        let path = folder.path().join(name);
        std::fs::write(&path, replaced(text, "chance: 1", "chance: often")).unwrap();
        let error = refused(Source::path(&path), "expected a number such as 1.5");
        assert_eq!((error.path.as_ref(), error.position), (Some(&path), Some(position)));
        assert_eq!(error.prefab.as_deref(), Some("飞龙"));
        assert_eq!(error.field.as_deref(), Some("LootTable.drops.0.chance"));
        let (line, column) = position;
        assert_says(
            &error,
            &format!("{name}:{line}:{column}: prefab `飞龙`, `LootTable.drops.0.chance`: "),
        );
    }
}

#[test]
fn columns_count_characters() {
    refused(Source::ron(r#"{"飞龙": (components: [Helth])}"#), "line 1, column 22: ");
    refused(Source::yaml("\u{FEFF}飞龙: {components: [Helth]}"), "line 1, column 19: ");
}

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let slips = [
        ("Health", "Helth", "component"),
        ("AIController", "aicontroller", "component"),
        ("aggro_range", "agro_range", "field"),
        ("chance", "chanec", "field"),
        ("components:", "componets:", "field"),
    ];
    for (right, wrong, what) in slips {
        let expected =
            format!("unknown {what} `{wrong}`; did you mean `{right}`?").replace(':', "");
        refused(Source::ron(replaced(RON, right, wrong)), &expected);
        refused(Source::yaml(replaced(YAML, right, wrong)), &expected);
    }
    refused(one("Attack(Byte(1))"), "unknown variant `Byte`; did you mean `Bite`?");
    refused(one("Health(hit_points: 1)"), "use one of `current`, `max`");
    refused(
        Source::yaml("Kobold:\nB: {extends: Kobolt}"),
        "2, column 14: prefab `B`: unknown prefab `Kobolt`; did you mean `Kobold`?",
    );
}

#[test]
fn a_misspelt_field_is_never_ignored() {
    let slips = [
        ("Boss(sight: 1)", "sight"),
        ("Brain(senses: (sigth: 1))", "sigth"),
        ("Brain(attack: Harmless(power: 1))", "power"),
        (r#"Brain(stages: {1: Spell(power: 1, school: "", scool: "")})"#, "scool"),
        ("Buffered(sigth: 1)", "sigth"),
        ("Buffered(radius: 1, shape: (kind: Ball, radius: 1))", "radius"),
        ("Buffered(shape: (kind: Ball, radius: 1, holow: true))", "holow"),
        ("Buffered(shape: (kind: Point, radius: 1))", "radius"),
        ("Buffered(amounts: [(low: 1, top: 2), (low: 1, hihg: 2)])", "hihg"),
        ("Buffered(order: (with: (x: 1, y: 2), kind: Go))", "y"),
    ];
    for (component, field) in slips {
        refused(one(component), &format!("unknown field `{field}`"));
    }
}

#[test]
fn a_repeated_key_is_refused_where_it_is_repeated() {
    let cases = [
        (one("Health(max: 1,\n max: 2)"), "line 2, column 2: `max` is given twice"),
        (one("Boss,\nBoss"), "line 2, column 1: prefab `A`: `Boss` is given twice"),
        (one(r#"Name("a"), Title("b")"#), "`Title` is given twice"),
        (one("Brain(angry: true, furious: true)"), "`furious` is given twice"),
        (one_in_yaml("Brain: {grudges: {elf: 1, 'elf': 2}}"), "\"elf\" is given twice"),
        (Source::yaml("A:\nA:"), "line 2, column 1: `A` is given twice"),
        (one("").and(one("")), "`A` is also defined on line 1 of another string"),
    ];
    cases.into_iter().for_each(|(source, expected)| _ = refused(source, expected));
}

#[test]
fn a_value_that_does_not_fit_says_what_would() {
    let cases = [
        ("Health(max: -1)", "expected a whole number from 0 to 4294967295, found `-1`"),
        ("Health(max: 1.5)", "found `1.5`"),
        ("Health(max: 4294967296)", "found `4294967296`"),
        ("Position(x: 1e39)", "fits an f32, found `1e39`"),
        ("Position(x: infinity)", "found `infinity`"),
        ("Position(1, 2, 3)", "expected named fields, found a list"),
        ("Tint(1, 2, 3, 4)", "only 3 values fit here"),
        ("Tint(1, 2)", "invalid length 2"),
        ("Brain(furious: yes)", "expected `true` or `false`"),
        ("Brain(senses: Health(sight: 1))", "found `Health(..)`"),
        ("LootTable(drops: [(item: \"a\")])", "`LootTable.drops.0`: the field `chance` is missing"),
        ("Span(2, 1)", "`Span`: a span must not run backwards"),
        ("u32(1)", "`u32` cannot be in a prefab; add `.prefab()`"),
        ("[Boss]", "expected a component"),
    ];
    cases.into_iter().for_each(|(component, expected)| _ = refused(one(component), expected));
    refused(one_in_yaml("- type: Position\n  x: 1,5"), "found `1,5`");
    refused(one_in_yaml("- type: Position\n  x:"), "found no value");
    refused(one_in_yaml("- x: 1\n  y: 2"), "expected a component, named by `type`");
}

#[test]
fn a_syntax_error_has_its_place() {
    let cases = [
        (
            Source::ron("{\"A\": (\n  components: [Boss Name]"),
            "line 2, column 21: expected `,`, or `]` to close the bracket of line 2, found `N`",
        ),
        (Source::ron("{\"A\": ()} }"), "line 1, column 11: expected the end of the text"),
        (Source::ron("{\"A\" ()}"), "line 1, column 6: expected `:`"),
        (Source::ron("{\n  \"A\\q\": ()}"), "line 2, column"),
        (Source::ron("{ /* open"), "line 1, column 3: this comment has no `*/`"),
        (Source::yaml("$version: 2"), "`$version` starts with `$`, which is kept for later"),
        (Source::ron("{\"a/b\": ()}"), "expected a name without `/`"),
        (Source::yaml("A:\n\tcomponents: []"), "line 2, column"),
        (Source::yaml("A:\n  without:\u{A0}[]\n  extends: B"), "line 2 holds U+00A0"),
        (Source::ron("\u{1B}[1m{A: ()}"), "holds a terminal's colour codes"),
        (Source::ron("{A：()}"), "line 1 holds U+FF1A"),
        (
            Source::ron("{A: B(components: [])}"),
            "expected fields such as `components`, found `B(..)`",
        ),
        (Source::yaml("A: *nowhere"), "line 1, column 4"),
        (Source::yaml("A:\n---\nB:"), "line 3, column 1: a second YAML document"),
    ];
    cases.into_iter().for_each(|(source, expected)| _ = refused(source, expected));
}
