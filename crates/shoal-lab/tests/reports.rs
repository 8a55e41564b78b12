//! What the program does with saved reports and with bad options. None of it needs valgrind.

mod common;

use std::fs;

use common::{assert_says, exits_with, shoal_lab};
use serde_json::{Value, json};

/// Users keep such files, so every later release has to read this one.
const VERSION_1: &str = include_str!("report-version-1.json");

fn report() -> Value {
    serde_json::from_str(VERSION_1).unwrap()
}

/// That report with the value at a JSON pointer replaced.
fn changed(pointer: &str, value: Value) -> String {
    let mut report = report();
    *report.pointer_mut(pointer).unwrap() = value;
    report.to_string()
}

/// Runs a command in a folder that has the report as `old.json`, and `new` as `new.json`. Returns what it
/// printed, and `page.html` if it wrote that.
#[track_caller]
fn with_reports(status: i32, command: &str, new: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.json"), VERSION_1).unwrap();
    fs::write(folder.path().join("new.json"), new).unwrap();
    let printed = exits_with(status, shoal_lab().current_dir(&folder).args(command.split(' ')));
    (printed, fs::read_to_string(folder.path().join("page.html")).unwrap_or_default())
}

fn cells(printed: &str, system: &str) -> Vec<String> {
    let rows = printed.lines().filter(|line| line.starts_with(&format!("| {system} ")));
    rows.map(|row| Vec::from_iter(row.split_whitespace().filter(|it| *it != "|")).join(" "))
        .collect()
}

#[test]
fn a_saved_report_is_shown_per_run_and_per_entity() {
    let (printed, page) = with_reports(0, "show old.json --html page.html", "");
    let rows = cells(&printed, "work");
    assert_eq!(rows[0], "work 8 42,740 10,043 10,043 40.0%");
    assert_eq!(rows[1], "work 40,000 1.07 0.251 0.251 0.250 1.00 99.7%");
    assert_says(&rows[2], "model/src/sweeps.rs:15");
    for shown in [&printed, &page] {
        assert_says(shown, "Sweeps that could be fused: feed, work, tire");
        assert_says(shown, "Page faults");
    }
    assert_eq!(page.matches("<svg").count(), 2);
}

#[test]
fn names_stay_text() {
    fn poison(value: &mut Value) {
        match value {
            Value::String(text) => text.insert_str(0, "<script>\"&\u{1b}\n`<script>`"),
            Value::Array(items) => items.iter_mut().for_each(poison),
            Value::Object(fields) => {
                let is_free = |key: &str| key != "format" && key != "kind";
                fields.iter_mut().filter(|(key, _)| is_free(key)).for_each(|(_, it)| poison(it));
            }
            _ => {}
        }
    }
    let mut report = report();
    poison(&mut report);
    let (printed, page) =
        with_reports(1, "show new.json --html page.html --deny-advice", &report.to_string());
    assert!(!printed.contains('\u{1b}'));
    assert_says(&page, "&lt;script&gt;");
    for forbidden in ["<script", "src=", "href=", "url("] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
}

#[test]
fn limits_decide_the_exit_status() {
    for (status, options, words) in [
        (0, "--limit ll-misses=0.26 --limit floor-ratio=1.05", ""),
        (0, "--limit feed:ll-misses=0.13", ""),
        (1, "--limit ll-misses=0.13", "work has ll-misses 0.251, above 0.13"),
        (1, "--limit tire:instructions-per-run=1000", "tire has instructions-per-run"),
        (1, "--deny-advice", "there is advice on feed, work, tire"),
        (2, "--limit game::sleep:ll-misses=1", "names the system `game::sleep`"),
        (2, "--limit misses=1", "there is no figure `misses`"),
        (2, "--limit ll-misses=NaN", "not a number of 0 or more"),
        (2, "--limit ll-misses", "write FIGURE=MOST"),
    ] {
        assert_says(&with_reports(status, &format!("show old.json {options}"), "").0, words);
    }
    let idle = changed("/systems/0/entities", json!(0));
    let (printed, _) = with_reports(2, "show new.json --limit work:ll-misses=1", &idle);
    assert_says(&printed, "applies to nothing");
}

#[test]
fn a_comparison_fails_only_on_a_real_rise() {
    let compare = |status, options: &str, new: &str| {
        with_reports(status, &format!("compare old.json new.json --max-increase {options}"), new).0
    };
    let instructions = report()["systems"][0]["totals"]["instructions"].as_u64().unwrap();
    let costing =
        |instructions: u64| changed("/systems/0/totals/instructions", json!(instructions));
    compare(0, "0", VERSION_1);
    assert_says(&compare(0, "0", &costing(instructions / 2)), "(-50.0%)");
    compare(0, "0", &costing(instructions + 100));
    compare(0, "51%", &costing(instructions * 3 / 2));
    assert_says(
        &compare(1, "49%", &costing(instructions * 3 / 2)),
        "broken: work: Instructions per run",
    );

    let renamed = costing(instructions * 3).replace("\"work\"", "\"toil\"");
    let printed = compare(1, "5", &renamed);
    assert_says(&printed, "broken: (all systems): Instructions");
    assert_says(&cells(&printed, "toil")[0], "none →");
    assert_says(&cells(&printed, "work")[0], "→ none");

    let fewer = changed("/systems/0/entities", json!(160_000));
    compare(0, "5", &fewer);
    assert_says(&compare(1, "5 --per-entity", &fewer), "(+100.0%)");
    assert_says(&compare(0, "5", &changed("/advice", json!([]))), "Advice that is gone");
    assert_says(&compare(0, "5", &changed("/arguments", json!(["big"]))), "new one of `cases big`");
    assert_says(&compare(2, "5", &changed("/caches/l1_ways", json!(4))), "different caches");
}

#[test]
fn a_bad_report_is_refused_with_the_reason() {
    for (bad, words) in [
        (String::new(), "it is not JSON"),
        (VERSION_1[..500].into(), "it is not JSON"),
        ("[1]".into(), "its `format` is not"),
        (changed("/version", json!(2)), "its `version` is 2"),
        (VERSION_1.replace("\"runs\"", "\"rounds\""), "missing field `runs` at line"),
        (changed("/systems/0/runs", json!(-1)), "it is damaged"),
        (changed("/systems", json!([])), "it has no system"),
        (changed("/systems/1/name", json!("work")), "two systems named \"work\""),
        (changed("/systems/0/totals/l1_misses", json!(0)), "more often than the first"),
        (changed("/caches/line_bytes", json!(0)), "cannot have 0 bytes"),
        (changed("/counters/events", json!([])), "one count for each event"),
    ] {
        let (printed, _) = with_reports(2, "compare old.json new.json", &bad);
        assert_says(&printed, "cannot read the report new.json");
        assert_says(&printed, words);
    }
    assert_says(&with_reports(2, "compare old.json absent.json", "").0, "absent.json");
    with_reports(0, "compare old.json new.json", &format!("\u{feff}{VERSION_1}"));
}

#[test]
fn a_run_that_cannot_start_says_what_to_do() {
    for (options, words) in [
        ("--bin game", "apt-get install valgrind"),
        ("--l1 48KiB --l1-ways 12 --ll 32M", "apt-get install valgrind"),
        ("--l1 48KiB", "change the ways, or use 64 KiB"),
        ("--ll 16KiB", "larger than the last level"),
        ("--ll-ways 0", "needs 1 to 1,024 ways"),
        ("--ll big", "write a size such as"),
    ] {
        let nothing = tempfile::tempdir().unwrap();
        let mut command = shoal_lab();
        command.current_dir(&nothing).env("PATH", nothing.path());
        assert_says(&exits_with(2, command.arg("run").args(options.split(' '))), words);
    }
}
