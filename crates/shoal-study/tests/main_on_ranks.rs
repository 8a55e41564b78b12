//! `Model::main_on_ranks` reads the process's own arguments, so this test has no harness, and starts
//! itself again as the model's program.

#[path = "study/walk.rs"]
mod walk;

use std::{env, fs, process::Command};

const RANKS: &str = "SHOAL_TEST_RANKS";

/// What the program prints, or its error.
fn program(ranks: u32, flags: &[&str]) -> Result<String, String> {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.env(RANKS, ranks.to_string()).args(flags).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn main() -> Result<(), shoal_cluster::Error> {
    if let Ok(ranks) = env::var(RANKS) {
        let model = |rank| walk::model().main_on_ranks(rank, "Walkers drift.");
        return shoal_cluster::on_threads(ranks.parse().unwrap(), 1, model).map(drop);
    }

    let [alone, shared] = [1, 3].map(|ranks| {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path().to_str().unwrap();
        let printed = program(ranks, &["--sweep", "walkers=2,3", "--seeds", "2", "--out", out]);
        assert_eq!(printed.unwrap().matches("see runs.parquet").count(), 1);
        assert_eq!(walk::runs(folder.path()).len(), 4);
        fs::read(folder.path().join("series.parquet")).unwrap()
    });
    assert!(alone == shared);
    assert_eq!(program(3, &["--help"]).unwrap().matches("Walkers drift.").count(), 1);
    assert!(program(3, &[]).unwrap_err().contains("give --out DIR"));
    assert_eq!(program(1, &["--steps", "2"]).unwrap().lines().count(), 4);
    Ok(())
}
