//! The flags that a parameter struct gives.

use serde::{Deserialize, Serialize};
use shoal_study::Model;

use crate::{
    printed,
    walk::{self, Parameters, model, runs},
};

#[test]
fn each_field_is_a_flag_with_its_default() {
    let help = printed(model(), &["--help"]).unwrap();
    assert!(
        ["A model.", "--mean-drift <X>", "[0.1]", "--walkers <N>", "--sweep"]
            .iter()
            .all(|it| help.contains(it)),
        "{help}"
    );
    assert!(!help.contains("--png"));
    let wanted = Parameters { mean_drift: -2.5, walkers: 1000, label: "a b".into(), verbose: true };
    let build = move |given: &Parameters, seed| {
        assert_eq!((given, seed), (&wanted, 7));
        walk::build(given, seed)
    };
    let flags = [
        "--mean-drift",
        "-2.5",
        "--walkers=1000",
        "--label",
        "a b",
        "--verbose",
        "--seed",
        "7",
        "--steps",
        "0",
    ];
    assert_eq!(printed(Model::new(build, walk::measure), &flags).unwrap(), "step,total\n0,0\n");
}

#[test]
fn a_sweep_and_a_sample_multiply() {
    let folder = tempfile::tempdir().unwrap();
    let flags = "--sweep walkers=1,2 --sample mean-drift=0..1 --samples 3 --seeds 2 --seed 5 --steps 2 --out";
    let flags = Vec::from_iter(flags.split(' ').chain(folder.path().to_str()));
    assert!(printed(model(), &flags).unwrap().starts_with("12 of 12 runs finished\n"));
    let rows = runs(folder.path());
    assert!(rows.iter().map(|it| (it.walkers, it.seed, it.steps)).eq((0..12).map(|it| (
        it / 6 + 1,
        u64::from(it % 2 + 5),
        2
    ))));
}

#[test]
fn mistakes_are_named() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, words) in [
        ("--walkers -1", "`walkers`: `-1` is not a whole number"),
        ("--walkers 0", "nobody walks"),
        ("--walker 1", "--walkers"),
        ("--sweep walkers=1,2", "--out"),
        ("--series a.xlsx", "must end in"),
        ("--sweep walkers --out DIR", "a form such as"),
        ("--sweep walkers=1 --walkers 2 --out DIR", "more than once"),
        ("--sample mean_drift=1 --samples 2 --out DIR", "a range such as"),
        ("--sample mean_drift=1..2 --out DIR", "--samples"),
        ("--plot a.svg --out DIR", "cannot be used with"),
        ("--sweep walkers=0,1 --out DIR", "some runs failed"),
    ] {
        let flags = flags
            .split(' ')
            .map(|it| if it == "DIR" { folder.path().to_str().unwrap() } else { it });
        let error = printed(model(), &Vec::from_iter(flags)).unwrap_err();
        assert!(error.contains(words), "{words}: {error}");
    }
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Clash {
        steps: u8,
    }
    let model =
        Model::new(|_: &Clash, seed| walk::build(&Parameters::default(), seed), walk::measure);
    assert!(printed(model, &[]).unwrap_err().contains("cannot have the flag --steps"));
}
