//! Sweeps, whole and killed.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use shoal_data::DataFile;

use crate::{run, try_run};

const SWEEP: [&str; 7] = ["--people", "1500", "--sweep", "r0=1.5,2,3", "--seeds", "10", "--out"];

#[derive(serde::Serialize, serde::Deserialize)]
struct Run {
    r0: f64,
    seed: u64,
    attack: f64,
    hash: String,
}

fn finish(folder: &Path, threads: &str) -> String {
    try_run(&[&SWEEP[..], &[folder.to_str().unwrap(), "--threads", threads]].concat()).unwrap()
}

fn finished_runs(folder: &Path) -> usize {
    let files = fs::read_dir(folder.join(".runs")).into_iter().flatten().flatten();
    files.filter(|file| file.path().extension().is_some_and(|it| it == "arrow")).count()
}

#[test]
fn a_sweep_that_is_killed_three_times_ends_with_the_table_of_an_unbroken_one() {
    let root = tempfile::tempdir().unwrap();
    let [whole, broken] = ["whole", "broken"].map(|name| root.path().join(name));
    assert!(finish(&whole, "3").contains("30 of 30 runs finished\n"));
    for _ in 0..3 {
        let before = finished_runs(&broken);
        let mut command = Command::new(env!("CARGO_BIN_EXE_epidemic"));
        let mut child = command
            .args(SWEEP)
            .arg(&broken)
            .arg("--threads=1")
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while finished_runs(&broken) == before && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(1));
        }
        // On Unix this is `kill -9`.
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success() && !broken.join("runs.parquet").exists());
    }
    assert!(finish(&broken, "2").contains("of them earlier"));
    for name in ["runs.parquet", "series.parquet", "series.svg"] {
        assert!(
            fs::read(whole.join(name)).unwrap() == fs::read(broken.join(name)).unwrap(),
            "{name}"
        );
    }

    let runs = DataFile::new(whole.join("runs.parquet")).read_rows::<Run>().unwrap().rows;
    let expected = [1.5, 2.0, 3.0].into_iter().flat_map(|r0| (1..=10).map(move |seed| (r0, seed)));
    assert!(runs.iter().map(|run| (run.r0, run.seed)).eq(expected));
    let alone = run("--people 1500 --well-mixed --r0 3 --seed 4", &[]).0;
    assert!((runs[23].attack - alone).abs() < 1e-6 && runs[23].hash != runs[24].hash);

    let error = try_run(&[
        "--people=1500",
        "--sweep=r0=1.5,2.5,3",
        "--seeds=10",
        "--out",
        whole.to_str().unwrap(),
    ]);
    assert!(error.unwrap_err().contains("it holds a study with the parameters"));
}

#[test]
fn a_sweep_refuses_to_carry_on_with_another_population() {
    let root = tempfile::tempdir().unwrap();
    let [file, out] =
        ["people.csv", "out"].map(|name| root.path().join(name).display().to_string());
    let sweep = |age: u8| {
        fs::write(&file, format!("id,age,region,household,workplace\n1,{age},0,1,\n2,5,0,1,\n"))
            .unwrap();
        try_run(&["--population", &file, "--seeds", "2", "--out", &out])
    };
    sweep(30).unwrap();
    assert!(sweep(30).unwrap().contains("2 of them earlier"));
    assert!(sweep(31).unwrap_err().contains("an input file or the model has changed"));
}
