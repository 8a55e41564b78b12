//! Real programs, built and measured under valgrind. `scripts/lab check` installs that and runs these.

mod common;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use common::{assert_says, exits_with, shoal_lab};
use serde_json::Value;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// A copy of `tests/project`, under a name that careless quoting would break.
static PROJECT: LazyLock<PathBuf> = LazyLock::new(|| {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("a user's project");
    let stale = files_outside_target(&copy);
    stale.keys().for_each(|path| fs::remove_file(copy.join(path)).unwrap());
    for (path, text) in project_files() {
        fs::create_dir_all(copy.join(&path).parent().unwrap()).unwrap();
        fs::write(copy.join(path), text).unwrap();
    }
    copy
});

fn project_files() -> BTreeMap<PathBuf, String> {
    let mut files = files_outside_target(&Path::new(CRATE).join("tests/project"));
    let engine = format!("{CRATE}/../..");
    files.values_mut().for_each(|text| *text = text.replace("../../../../..", &engine));
    files
}

fn files_outside_target(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
            if path.is_file() {
                files.insert(
                    path.strip_prefix(root).unwrap().into(),
                    fs::read_to_string(path).unwrap(),
                );
            } else if path != root.join("target") {
                folders.push(path);
            }
        }
    }
    files
}

fn run(options: &str) -> Command {
    let mut command = shoal_lab();
    // The project's own choice of a target folder has to be respected.
    command.current_dir(&*PROJECT).env("CARGO_TARGET_DIR", "target/chosen");
    command.arg("run").args(options.split_whitespace());
    command
}

struct Measurement {
    printed: String,
    report: Value,
}

fn measure(options: &str, case: &str) -> Measurement {
    let json = tempfile::NamedTempFile::new().unwrap();
    let mut command = run(&format!("--bin cases --ll 256KiB {options}"));
    let printed =
        exits_with(0, command.arg("--json").arg(json.path()).arg("--").args(case.split(' ')));
    Measurement { printed, report: serde_json::from_reader(json).unwrap() }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|system| system["name"] == name);
    found.unwrap_or_else(|| panic!("`{name}` is not in {list:#}"))
}

impl Measurement {
    fn system(&self, name: &str) -> &Value {
        named(&self.report["systems"], name)
    }

    fn per_entity(&self, name: &str, figure: &str) -> f64 {
        number(&self.system(name)["totals"][figure]) / number(&self.system(name)["entities"])
    }

    fn misses_in_systems(&self) -> f64 {
        let systems = self.report["systems"].as_array().unwrap().iter();
        systems.map(|system| number(&system["totals"]["last_level_misses"])).sum()
    }

    /// Set-up included, since that is where some advice is paid for.
    fn all_misses(&self) -> f64 {
        self.misses_in_systems() + number(&self.report["outside_systems"]["last_level_misses"])
    }

    fn result(&self) -> &str {
        self.printed.lines().find(|line| line.starts_with("result ")).unwrap()
    }
}

/// Returns the measurement from before the advice was followed.
#[track_caller]
fn advice_helps(case: &str, kind: &str, words: &[&str]) -> Measurement {
    let before = measure("--counters off", case);
    let [advice] = &before.report["advice"].as_array().unwrap()[..] else {
        panic!("there should be one piece of advice:\n{}", before.printed)
    };
    assert_eq!(advice["kind"], kind);
    words.iter().for_each(|words| assert_says(&before.printed, words));

    let after = measure("--counters off --deny-advice", &format!("{case} mended"));
    assert_eq!(after.report["advice"], serde_json::json!([]));
    assert_eq!(after.result(), before.result());
    let (old, new) = (before.misses_in_systems(), after.misses_in_systems());
    println!("{case}: {old} last-level misses before, {new} after");
    assert!(new < old / 2.0, "{old} last-level misses became {new}");
    assert!(after.all_misses() < before.all_misses());
    let promised = number(&advice["avoidable_misses"]) / (old - new);
    assert!((0.75..1.5).contains(&promised), "it promised {promised} times the real gain");
    before
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn splitting_a_wide_component_helps() {
    let words = ["`Brain` has 128 bytes", "borrows 136 bytes an entity and uses 16"];
    let before = advice_helps("wide", "wide_component", &words);
    let worst = &before.system("cheer")["lines"][0];
    assert_eq!(worst["place"], "model/src/wide.rs:19");
    assert_eq!(worst["code"], "score.0 += brain.mood;");
    assert!(number(&worst["totals"]["last_level_misses"]) > 0.95 * before.misses_in_systems());
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn sparse_storage_helps_small_archetypes() {
    advice_helps(
        "archetypes",
        "small_archetypes",
        &["2,048 archetypes of 4.00 rows", "`Badge<7>`"],
    );
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn sorting_helps_scattered_lookups_and_searches() {
    advice_helps("handles", "scattered_lookups", &["`hunt` makes 40,000 lookups by handle"]);
    advice_helps("places", "scattered_lookups", &["`look_around` makes 20,000 searches"]);
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn fusing_helps_repeated_sweeps() {
    advice_helps("sweeps", "fusable_sweeps", &["add_fused((feed, work, tire))"]);
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn a_good_program_sits_at_its_floor_and_gets_no_advice() {
    let fine = measure("--counters off --deny-advice --limit add_up:floor-ratio=1.01", "fine");
    for (name, bytes) in [("add_up", 8 + 8 + 128), ("grow<Wolf>", 16)] {
        assert_eq!(fine.system(name)["entities"], 8 * 40_000);
        assert_eq!(fine.system(name)["borrowed_bytes"], 8 * 40_000 * bytes);
        let ratio = fine.per_entity(name, "last_level_misses") / (f64::from(bytes) / 64.0);
        assert!((0.99..1.01).contains(&ratio), "`{name}` is at {ratio} times its floor");
    }
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn a_cache_that_holds_the_world_has_no_misses_to_advise_on() {
    let options =
        "--bin cases --counters off --ll 16MiB --deny-advice --limit ll-misses=0.01 -- wide";
    assert_says(&exits_with(0, &mut run(options)), "last level of 16 MiB");
    let printed = exits_with(1, &mut run(&options.replace("16MiB", "256KiB")));
    assert_says(&printed, "limit broken: cheer has ll-misses 1.13, above 0.01");
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn each_form_of_system_is_charged_for_its_own_work_on_any_thread() {
    for threads in [1, 3] {
        let shares = measure(&format!("--counters off --threads {threads}"), "shares");
        let unit = shares.per_entity("exclusive", "instructions") / 7.0;
        let mut expected = vec![
            ("one_unit", 1.0),
            ("light_member", 2.0),
            ("closure_of::{{closure}}", 3.0),
            ("closure_of::{{closure}} #2", 5.0),
            ("heavy_member", 6.0),
            ("parallel", 8.0),
            ("commands of defers", 9.0),
        ];
        expected.extend((threads == 1).then_some(("calls_rayon", 4.0)));
        for (name, units) in expected {
            let counted = shares.per_entity(name, "instructions") / unit;
            assert!(
                (counted - units).abs() < 0.45,
                "`{name}` has {counted} units on {threads} threads"
            );
            assert_eq!(shares.system(name)["runs"], 8);
            assert_eq!(shares.system(name)["entities"], 8 * 512);
        }
        assert_eq!(shares.system("chain of light_member")["runs"], 8);
        assert_eq!(shares.system("<b>never</b> \"runs\"")["runs"], 0);
    }
}

/// Most machines that run this have no hardware counters. Software ones take the same path.
#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn counters_are_read_for_each_system_on_all_threads() {
    let counters = &measure("--counters software --threads 3", "shares").report["counters"];
    assert_eq!(counters["events"][1], "Page faults");
    let faults = |name| number(&named(&counters["systems"], name)["counts"][1]) / (8.0 * 512.0);
    assert!((1.0..1.1).contains(&faults("faults")), "{counters:#}");
    assert!(
        faults("light_member") + faults("heavy_member") + faults("parallel") < 0.1,
        "{counters:#}"
    );
    assert_eq!(named(&counters["systems"], "parallel")["threads"], 3);
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn an_example_is_measured_and_only_the_target_folder_is_written() {
    let results = PROJECT.join("target/chosen/shoal-lab/demo");
    drop(fs::remove_dir_all(&results));
    let printed = exits_with(0, &mut run("-p app --example demo --features demo"));
    assert_says(&printed, "| add_up");
    let says_why_not = printed.contains("\nHardware counters ");
    assert!(says_why_not != printed.contains("| Cycles"), "{printed}");
    assert_eq!(
        Vec::from_iter(files_outside_target(&results).into_keys()),
        ["report.html", "report.json"].map(Path::new)
    );
    assert_eq!(files_outside_target(&PROJECT), project_files());
}

#[test]
#[ignore = "needs valgrind; `scripts/lab check` runs it"]
fn a_failure_names_its_cause() {
    for (options, words) in [
        ("-p app --example demo -F demo,broken", ["broken on purpose", "the build failed"]),
        ("--bin absent", ["no bin target named `absent`", "the build failed"]),
        ("--bin cases -- absent", ["there is no case", "`cases` failed (exit status: 101)"]),
        ("--bin cases -- nothing", ["`cases` ran no system", "check the arguments"]),
        ("-p plain", ["`plain`", "does not depend on shoal-ecs"]),
        ("", ["several programs (cases, plain)", "--bin"]),
    ] {
        let printed = exits_with(2, &mut run(options));
        words.iter().for_each(|words| assert_says(&printed, words));
    }
    let unlocked = tempfile::tempdir().unwrap();
    let manifest = "[package]\nname = 'new'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]";
    fs::write(unlocked.path().join("Cargo.toml"), manifest).unwrap();
    assert_says(&exits_with(2, run("").current_dir(&unlocked)), "cargo generate-lockfile");
    assert!(!unlocked.path().join("Cargo.lock").exists());
}
