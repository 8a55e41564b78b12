//! Populations in, and agents and series out.

use std::{fs, path::Path};

use shoal_data::DataFile;
use shoal_ecs::random::Random;

use crate::{run, try_run};

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn a_population_that_is_exported_and_imported_in_any_order_gives_the_same_digest() {
    let folder = tempfile::tempdir().unwrap();
    for mode in ["--seed 3", "--well-mixed --r0 2.5"] {
        let expected = run(&format!("--people 6000 --days 40 {mode}"), &[]);
        let again = |file: &Path| run(&format!("--days 40 {mode} --population"), &[text(file)]);
        for name in ["people.parquet", "people.arrow", "people.csv"] {
            let file = folder.path().join(name);
            run(&format!("--people 6000 --days 0 {mode} --agents"), &[text(&file)]);
            assert_eq!(again(&file), expected, "{name}");
        }
        let file = folder.path().join("people.csv");
        let whole = fs::read_to_string(&file).unwrap();
        let (header, rows) = whole.split_once('\n').unwrap();
        assert_eq!(header, "id,age,region,household,workplace,state");
        let rows = Random::new(1).stream("rows", ()).shuffled(rows.lines());
        fs::write(&file, format!("{header}\n{}", rows.join("\n"))).unwrap();
        assert_eq!(again(&file), expected);
    }
}

#[test]
fn several_regions_come_back_too() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("people.parquet");
    run("--people 80000 --days 0 --shuffled --agents", &[text(&file)]);
    assert_eq!(run("--days 8 --population", &[text(&file)]), run("--days 8 --people 80000", &[]));
}

#[test]
fn any_ids_serve_and_are_written_back() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.csv", "out.csv"].map(|name| folder.path().join(name));
    let header = "id,age,region,household,workplace";
    let rows = [
        "18446744073709551615,30,36061,2019000012345,7",
        "12,90,70000,5,",
        "900,1,36061,2019000012345,",
    ];
    fs::write(&input, format!("{header}\n{}\n", rows.join("\n"))).unwrap();
    run("--days 0", &["--population", text(&input), "--agents", text(&output)]);
    let written = fs::read_to_string(output).unwrap();
    // Number 0, the first case, is the lowest id of the lowest region.
    for (row, state) in rows.iter().zip(["susceptible", "susceptible", "infectious"]) {
        assert!(written.contains(&format!("\n{row},{state}\n")), "{written}");
    }
}

/// Each of the others escapes the first case with the chance 0.95 a day, and nobody else infects yet.
#[test]
fn everyone_in_a_large_household_is_met() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("barracks.csv");
    let rows = String::from_iter((0..1000).map(|id| format!("{id},20,0,1,\n")));
    fs::write(&file, format!("id,age,region,household,workplace\n{rows}")).unwrap();
    let (attack, digest) = run("--days 4 --population", &[text(&file)]);
    assert!((attack - (1.0 - 0.95_f64.powi(4))).abs() < 0.04, "{attack}");
    assert_eq!(run("--days 4 --arrays --population", &[text(&file)]).1, digest);
}

#[test]
fn a_bad_population_is_refused_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("people.csv");
    for (rows, cause) in [
        ("", "it has no people"),
        (
            "1,30,0,5,\n2,30,1,5,\n",
            "household 5 spans regions: person 1 is in region 0, and person 2 in region 1",
        ),
        ("1,30,0,5,9\n2,30,1,6,9\n", "workplace 9 spans regions"),
        ("1,30,0,5,\n1,30,0,5,\n", "row 3, column `id`: row 2 has the id 1 too"),
        ("1,300,0,5,\n", "row 2, column `age`: `300` is not a whole number from 0 to 255"),
        ("1,30,0,,\n", "row 2, column `household`: it is empty"),
    ] {
        fs::write(&file, format!("id,age,region,household,workplace\n{rows}")).unwrap();
        let error = try_run(&["--population", text(&file)]).unwrap_err();
        assert!(error.contains("people.csv") && error.contains(cause), "{error}");
    }
}

#[test]
fn the_series_has_every_day_even_after_a_load() {
    #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Day {
        day: u32,
        susceptible: u64,
        infectious: u64,
    }
    let folder = tempfile::tempdir().unwrap();
    let [whole, resumed, save] =
        ["a.parquet", "b.csv", "save"].map(|name| folder.path().join(name));
    let (attack, _) = run("--people 3000 --days 20 --series", &[text(&whole)]);
    run("--people 3000 --days 5 --save", &[text(&save)]);
    run("--days 15", &["--load", text(&save), "--series", text(&resumed)]);
    let [whole, resumed] =
        [whole, resumed].map(|it| DataFile::new(it).read_rows::<Day>().unwrap().rows);
    assert_eq!(whole, resumed);
    assert_eq!((whole.len(), &whole[0]), (21, &Day { day: 0, susceptible: 2997, infectious: 3 }));
    assert!((1.0 - whole[20].susceptible as f64 / 3000.0 - attack).abs() < 1e-6);
}
