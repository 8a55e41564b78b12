//! What `ron` and `serde-saphyr` read, a prefab reads to the same value.

use std::collections::BTreeMap;

use ron::{extensions::Extensions, ser::PrettyConfig};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use shoal_ecs::{
    Component, World,
    prefab::{Prefabs, Source},
};

use crate::family::{Dice, Type, Value, calls, types};

/// A value over its type's default.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Field {
    value: Value,
    other: u8,
}

/// A value with nothing under it.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Fresh {
    values: Vec<Value>,
}

/// Values that serde buffers before their types see them.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Buffered {
    #[serde(flatten)]
    rest: Labelled,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Labelled {
    label: String,
    map: BTreeMap<String, Value>,
}

fn buffered<const N: usize>(label: &str, entries: [(&str, Value); N]) -> Buffered {
    let map = entries.map(|(key, value)| (key.into(), value)).into();
    Buffered { rest: Labelled { label: label.into(), map } }
}

trait Subject: Component + Clone + Default + Serialize + DeserializeOwned {}

impl<T: Component + Clone + Default + Serialize + DeserializeOwned> Subject for T {}

/// A prefab's name, then `components`, then a component's name.
type File<T> = BTreeMap<String, BTreeMap<String, BTreeMap<String, T>>>;

/// A crate, with a choice of its writer's options.
enum Format {
    Ron(Box<PrettyConfig>),
    Yaml(serde_saphyr::SerializerOptions),
}

impl Format {
    fn ron(dice: &mut Dice) -> Self {
        let extensions =
            Extensions::from_bits_truncate(dice.maybe(|dice| dice.below(16)).unwrap_or(0));
        let config = PrettyConfig::new()
            .extensions(extensions)
            .depth_limit(dice.pick(&[0, 4, 99]))
            .struct_names(dice.flip())
            .separate_tuple_members(dice.flip())
            .enumerate_arrays(dice.flip())
            .compact_arrays(dice.flip())
            .compact_structs(dice.flip())
            .compact_maps(dice.flip())
            .compact_ranges(dice.flip())
            .escape_strings(dice.flip())
            .number_suffixes(dice.flip());
        Self::Ron(config.into())
    }

    #[expect(deprecated, reason = "files that were written with `empty_as_braces` remain")]
    fn yaml(dice: &mut Dice) -> Self {
        Self::Yaml(serde_saphyr::ser_options! {
            empty_as_braces: dice.below(4) > 0,
            indent_step: dice.pick(&[2, 4]),
            compact_list_indent: dice.flip(),
            min_fold_chars: dice.pick(&[4, 32]),
            folded_wrap_chars: dice.pick(&[20, 80]),
            tagged_enums: dice.flip(),
            prefer_block_scalars: dice.flip(),
            quote_all: dice.below(4) == 0,
            no_lang_directive: dice.flip(),
        })
    }

    /// The prefab `A` with `value` as its component `C`, and what the crate reads back from that.
    fn case<T: Subject>(&self, value: T) -> Option<(String, T)> {
        let component = BTreeMap::from([("C".into(), value)]);
        let file: File<T> = [("A".into(), [("components".into(), component)].into())].into();
        let text = match self {
            Self::Ron(config) => ron::ser::to_string_pretty(&file, (**config).clone()).ok()?,
            Self::Yaml(options) => {
                serde_saphyr::to_string_with_options(&file, options.clone()).ok()?
            }
        };
        let mut read: File<T> = match self {
            Self::Ron(_) => ron::from_str(&text).ok()?,
            Self::Yaml(_) => serde_saphyr::from_str(&text).ok()?,
        };
        Some((text, read.remove("A")?.remove("components")?.remove("C")?))
    }

    fn source(&self, text: &str) -> Source {
        match self {
            Self::Ron(_) => Source::ron(text),
            Self::Yaml(_) => Source::yaml(text),
        }
    }

    /// `text` as the prefab `B`, which extends `A`.
    fn heir(&self, text: &str) -> Source {
        let key = text.find("components").unwrap();
        let name = text[..key].rfind('A').unwrap();
        let key = text[..key].trim_end_matches(['"', '\'']).len();
        let extends = match self {
            Self::Ron(_) => "extends: A, ".into(),
            Self::Yaml(_) => format!("extends: A{}", &text[text[..key].rfind('\n').unwrap()..key]),
        };
        self.source(&format!("{}B{}{extends}{}", &text[..name], &text[name + 1..key], &text[key..]))
    }

    /// Whether the manual gives a reason to read `text` in another way, or to refuse it.
    fn is_excused(&self, member: Type, text: &str, got: &Result<String, String>) -> bool {
        let says = |words| got.as_ref().is_err_and(|error| error.contains(words));
        let is_yaml = matches!(self, Self::Yaml(_));
        let has = |names| member.has(names);
        [
            // The crates skip a field that the type, or the variant that they choose, does not read.
            has(&["Unread", "SkipIf", "NoFields"]) && says("unknown field"),
            // This names no field, so the untagged variant under it stays.
            has(&["Untagged"]) && (text.contains("{}") || has(&["NoFields"])),
            // A component's name alone changes nothing.
            is_yaml && text.trim_end().ends_with("C:"),
            // A type must read a field from where it writes it.
            has(&["Crossed"]) && has(&["FlatEnum", "Flat"]) && got.is_err(),
            // `1` and `"1"` are one key.
            has(&["Keys"]) && says("is given twice"),
            // A bare `None` is an empty option in YAML too.
            is_yaml
                && text.contains("None")
                && has(&["Option", "SkipIf", "SkipItemIf", "Untagged", "Loose"]),
            // `ron` rounds the bounds of a range twice, and misses the number that it wrote.
            text.contains("7.038531e-26..") || text.contains("..=7.038531e-26"),
            // Line endings make no difference, even inside a string.
            text.contains('\r'),
        ]
        .contains(&true)
    }
}

/// Counts the cases, and shows the shortest that fail.
#[derive(Default)]
struct Tally {
    tried: usize,
    agreed: usize,
    failures: Vec<String>,
}

impl Tally {
    fn compare<T: Subject>(
        &mut self,
        format: &Format,
        member: Type,
        text: &str,
        (source, name): (Source, &str),
        expected: &T,
    ) {
        let mut world = World::new();
        world.register::<T>("C").prefab();
        let got = world.load_prefabs(&source).map_err(|error| error.to_string());
        let got = got.map(|_| calls(world.resource::<Prefabs>().unwrap().get::<T>(name).unwrap()));
        if got == Ok(calls(expected)) {
            self.agreed += 1;
        } else if !format.is_excused(member, text, &got) {
            self.failures.push(format!(
                "{member:?}\n{text}\nexpected {}\n     got {got:?}",
                calls(expected)
            ));
        }
    }

    /// The crates themselves cannot read all that they write, so some cases compare nothing.
    #[track_caller]
    fn assert_agreement(mut self, percent: usize) {
        self.failures.sort_by_key(String::len);
        let (count, shown) = (self.failures.len(), &self.failures[..self.failures.len().min(8)]);
        assert!(count == 0, "{count} of {} cases differ:\n\n{}", self.tried, shown.join("\n\n"));
        println!("{} of {} cases were compared", self.agreed, self.tried);
        assert!(self.agreed * 100 >= self.tried * percent);
    }
}

/// Calls `check` with each type, a seed for its value, and each format.
fn for_each_case(seed: u64, mut check: impl FnMut(&mut Tally, &Format, Type, u64)) -> Tally {
    let (mut tally, mut dice) = (Tally::default(), Dice::new(seed));
    for member in types(1000) {
        member.select();
        if calls(&Value::default()).ends_with("refused") {
            continue;
        }
        for format in [Format::ron(&mut dice), Format::yaml(&mut dice)] {
            tally.tried += 1;
            check(&mut tally, &format, member, dice.next());
        }
    }
    tally
}

fn read_alike<T: Subject>(seed: u64, wrap: fn(Value) -> T) -> Tally {
    for_each_case(seed, |tally, format, member, seed| {
        if let Some((text, expected)) = format.case(wrap(member.value(seed))) {
            tally.compare(format, member, &text, (format.source(&text), "A"), &expected);
        }
    })
}

#[test]
fn a_value_with_nothing_under_it_is_read_as_the_crates_read_it() {
    read_alike(1, |value| Fresh { values: vec![value] }).assert_agreement(70);
}

#[test]
fn a_field_over_its_default_is_read_as_the_crates_read_it() {
    read_alike(2, |value| Field { value, other: 1 }).assert_agreement(70);
}

#[test]
fn a_whole_component_is_read_as_the_crates_read_it() {
    read_alike(3, |value| value).assert_agreement(70);
}

#[test]
fn an_heir_keeps_the_field_that_it_does_not_name() {
    let heir = Source::ron("{B: (extends: A, components: [C(other: 2)])}");
    let tally = for_each_case(4, |tally, format, member, seed| {
        // What is inherited is written and read again, which swaps these fields.
        let case = format.case(Field { value: member.value(seed), other: 1 });
        if let Some((text, read)) = case.filter(|_| !member.has(&["Crossed"])) {
            let source = format.source(&text).and(heir.clone());
            tally.compare(format, member, &text, (source, "B"), &Field { other: 2, ..read });
        }
    });
    tally.assert_agreement(70);
}

#[test]
fn an_heir_that_gives_a_whole_value_gets_that_value() {
    // These keep what the heir's text lacks.
    let merges = |member: Type| {
        member.has(&["Map", "Keys", "FlatMap", "SkipIf"])
            || (member.has(&["Flat"]) && member.has(&["Option"]))
    };
    let tally = for_each_case(5, |tally, format, member, seed| {
        let case = |seed| format.case(Field { value: member.value(seed), other: 1 });
        if let (false, Some((parent, _)), Some((text, expected))) =
            (merges(member), case(seed), case(!seed))
        {
            let source = format.source(&parent).and(format.heir(&text));
            tally.compare(format, member, &format!("{parent}\n{text}"), (source, "B"), &expected);
        }
    });
    tally.assert_agreement(55);
}

#[test]
fn an_heir_adds_to_a_buffered_map() {
    let tally = for_each_case(6, |tally, format, member, seed| {
        let (fire, ice) = (("fire", member.value(seed)), ("ice", member.value(!seed)));
        let cases =
            [buffered("", [fire.clone()]), buffered("", [ice.clone()]), buffered("", [fire, ice])];
        if let [Some((parent, _)), Some((text, _)), Some((_, both))] =
            cases.map(|one| format.case(one))
            && !member.has(&["Crossed"])
        {
            let source = format.source(&parent).and(format.heir(&text));
            tally.compare(format, member, &format!("{parent}\n{text}"), (source, "B"), &both);
        }
    });
    tally.assert_agreement(50);
}

#[test]
fn a_buffered_string_needs_no_quotes_and_leaves_its_neighbours_alone() {
    let tally = for_each_case(7, |tally, format, member, seed| {
        let word = Dice::new(seed).pick(&["0", "1", "1.10", "-0.0", "true"]);
        let value = buffered(word, [("fire", member.value(seed))]);
        if let Some((text, expected)) = format.case(value) {
            let (before, after) = text.split_once("label").unwrap();
            let (colon, after) = after.split_once(word).unwrap();
            let text = format!("{before}label{}{word}{}", &colon[..colon.len() - 1], &after[1..]);
            tally.compare(format, member, &text, (format.source(&text), "A"), &expected);
        }
    });
    tally.assert_agreement(55);
}
