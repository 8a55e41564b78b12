//! Whole studies.

use std::{
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use serde::{Deserialize, Serialize};
use shoal_data::DataFile;
use shoal_ecs::random::Random;
use shoal_study::{Model, Points, Study};

use crate::walk::{self, Parameters, model, runs};

fn study(drifts: &[f32]) -> Study<Parameters> {
    Study::new(Points::list([Parameters::default()]).grid("mean_drift", drifts).unwrap())
        .seeds(1..=3)
}

fn results(folder: &Path) -> [Vec<u8>; 3] {
    ["runs.parquet", "series.parquet", "series.svg"]
        .map(|name| fs::read(folder.join(name)).unwrap())
}

#[test]
fn the_results_are_those_of_single_runs_at_any_thread_count() {
    let folders = [(1, 9), (2, 9), (7, 9), (5, 2)].map(|(threads, at_once)| {
        let folder = tempfile::tempdir().unwrap();
        study(&[0.0, 0.5]).threads(threads).runs_at_once(at_once).run(&model(), &folder).unwrap();
        folder
    });
    assert!(folders.iter().all(|folder| results(folder.path()) == results(folders[0].path())));
    let rows = runs(folders[0].path());
    assert!(rows.iter().map(|it| (it.run, it.mean_drift, it.seed)).eq((0..6).map(|it| (
        it,
        (it / 3) as f32 / 2.0,
        it % 3 + 1
    ))));
    for row in rows {
        let run = model()
            .run(&Parameters { mean_drift: row.mean_drift, ..Parameters::default() }, row.seed)
            .unwrap();
        assert_eq!(row.hash, Some(format!("{:016x}", run.world.state_hash().unwrap())));
        assert_eq!((row.steps, row.total, row.error), (10, Some(run.series[10].1.total), None));
    }
}

#[test]
fn a_run_ends_at_its_condition_and_is_measured_as_often_as_asked() {
    #[derive(Serialize, Deserialize)]
    struct Row {
        mean_drift: f32,
        step: u64,
    }
    let folder = tempfile::tempdir().unwrap();
    study(&[0.0, 5.0])
        .seeds([1])
        .run(&model().measure_every(4).until(|it| it.total > 50.0), &folder)
        .unwrap();
    let series =
        DataFile::new(folder.path().join("series.parquet")).read_rows::<Row>().unwrap().rows;
    assert!(series.iter().map(|it| (it.mean_drift, it.step)).eq([
        (0.0, 0),
        (0.0, 4),
        (0.0, 8),
        (0.0, 10),
        (5.0, 0),
        (5.0, 4)
    ]));
    assert!(runs(folder.path()).iter().map(|it| it.steps).eq([10, 4]));
}

#[test]
fn a_run_that_fails_or_panics_is_recorded_and_the_others_go_on() {
    let folder = tempfile::tempdir().unwrap();
    let points = [(0.0, 0), (13.0, 5), (1.0, 5)].map(|(mean_drift, walkers)| Parameters {
        mean_drift,
        walkers,
        ..Parameters::default()
    });
    let results = Study::new(Points::list(points)).run(&model(), &folder).unwrap();
    assert!(results.failures.iter().map(|it| it.run).eq([0, 1]));
    assert!(
        results
            .to_string()
            .starts_with("1 of 3 runs finished\nrun 0, with mean_drift = 0, walkers = 0 and seed 1, failed: nobody walks\n")
    );
    let rows = runs(folder.path());
    assert!(rows[1].error.as_ref().unwrap().contains("an unlucky drift"), "{rows:?}");
    let filled =
        rows.iter().map(|it| (it.steps, it.total.is_some(), it.hash.is_some(), it.error.is_some()));
    assert!(filled.eq([(0, false, false, true), (3, false, false, true), (10, true, true, false)]));
}

#[test]
fn a_world_that_cannot_be_hashed_keeps_its_measures() {
    struct Unregistered(#[expect(dead_code)] u8);
    let build = |parameters: &Parameters, seed| {
        let (mut world, schedule) = walk::build(parameters, seed)?;
        world.spawn((Unregistered(1),));
        Ok((world, schedule))
    };
    let folder = tempfile::tempdir().unwrap();
    let results = study(&[0.0]).run(&Model::new(build, walk::measure), &folder).unwrap();
    assert!(results.failures.is_empty() && results.unhashed.unwrap().contains("Unregistered"));
    assert!(runs(folder.path()).iter().all(|it| it.total.is_some() && it.hash.is_none()));
}

#[test]
fn a_study_runs_only_what_is_missing_or_damaged() {
    let (folder, builds) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&builds);
    let build = move |parameters: &Parameters, seed| {
        counter.fetch_add(1, SeqCst);
        walk::build(parameters, seed)
    };
    let model = Model::new(build, walk::measure);
    study(&[0.0, 1.0]).run(&model, &folder).unwrap();
    let whole = results(folder.path());
    fs::remove_file(folder.path().join(".runs/1.arrow")).unwrap();
    fs::write(folder.path().join(".runs/4.arrow"), "ARROW1").unwrap();
    builds.store(0, SeqCst);
    assert_eq!(study(&[0.0, 1.0]).run(&model, &folder).unwrap().resumed, 4);
    // One more world is built for each point, to see that it starts as it did.
    assert!(builds.load(SeqCst) == 4 && results(folder.path()) == whole);
}

#[test]
fn another_study_is_refused_and_nothing_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    study(&[0.1]).run(&model(), &folder).unwrap();
    let before = results(folder.path());
    let changed = Model::new(|it, seed| walk::build(it, seed + 1), walk::measure).steps(10);
    for (outcome, words) in [
        (study(&[0.2]).run(&model(), &folder), "the parameters {"),
        (study(&[0.1, 0.2]).run(&model(), &folder), "1 sets of parameters"),
        (study(&[0.1]).seeds([1]).run(&model(), &folder), "other seeds"),
        (study(&[0.1]).run(&model().steps(9), &folder), "another limit on steps"),
        (study(&[0.1]).run(&model().measure_every(2), &folder), "other steps measured"),
        (
            study(&[0.1]).run(&Model::new(walk::build, |_| Ok(1)).steps(10), &folder),
            "other measures",
        ),
        (study(&[0.1]).run(&changed, &folder), "another world at the start"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(
        results(folder.path()) == before
            && study(&[0.1]).run(&model(), &folder).unwrap().resumed == 3
    );
    fs::remove_file(folder.path().join("study.json")).unwrap();
    assert!(
        study(&[0.1])
            .run(&model(), &folder)
            .unwrap_err()
            .to_string()
            .contains("belongs to no study")
    );
}

#[test]
fn a_change_in_what_only_a_later_point_reads_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    study(&[0.0, 1.0]).run(&model(), &folder).unwrap();
    let changed = Model::new(
        |it: &Parameters, seed| walk::build(it, seed + it.mean_drift as u64),
        walk::measure,
    );
    let error = study(&[0.0, 1.0]).run(&changed.steps(10), &folder).unwrap_err();
    assert!(error.to_string().contains("its run 3 had another world at the start"), "{error}");
}

#[test]
fn a_study_in_which_every_run_failed_gives_way() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(study(&[13.0]).run(&model(), &folder).unwrap().failures.len(), 3);
    assert!(study(&[1.0]).run(&model(), &folder).unwrap().failures.is_empty());
}

#[test]
fn a_clash_of_names_is_found_before_any_run() {
    #[derive(Serialize, Deserialize)]
    struct Clash {
        walkers: u8,
    }
    let folder = tempfile::tempdir().unwrap();
    let model = Model::new(walk::build, |_| Ok(Clash { walkers: 1 }));
    assert!(
        study(&[0.0]).run(&model, &folder).unwrap_err().to_string().contains("named `walkers`")
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_branch_equals_a_run_whose_parameters_change_after_the_warm_up() {
    let warm_up = || model().run(&Parameters::default(), 9).unwrap().world;
    let branch = |world: &mut shoal_ecs::World, parameters: &Parameters, seed| {
        world.insert_resource(parameters.mean_drift);
        world.insert_resource(Random::new(seed));
        Ok(walk::schedule())
    };
    let folder = tempfile::tempdir().unwrap();
    study(&[1.0, 2.0])
        .threads(3)
        .run(&Model::branching(warm_up(), branch, walk::measure).steps(4), &folder)
        .unwrap();
    for row in runs(folder.path()) {
        let mut world = warm_up();
        let mut schedule = branch(
            &mut world,
            &Parameters { mean_drift: row.mean_drift, ..Parameters::default() },
            row.seed,
        )
        .unwrap();
        (0..4).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(row.hash, Some(format!("{:016x}", world.state_hash().unwrap())));
    }
}

#[test]
fn the_plot_has_a_band_and_a_label_for_each_point_and_text_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let points = Points::list([Parameters::default()]).grid("label", ["<script>", "b"]).unwrap();
    Study::new(points).seeds(1..=5).run(&model(), &folder).unwrap();
    let svg = fs::read_to_string(folder.path().join("series.svg")).unwrap();
    assert_eq!(svg.matches("<polygon").count(), 2);
    assert!(
        svg.contains("label = &lt;script&gt;")
            && svg.contains("Median of 5 seeds")
            && !svg.contains("walkers")
    );
}

#[test]
fn ranks_give_the_files_of_one_machine_and_carry_on_its_study() {
    let (alone, shared) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let study = study(&[0.0, 0.5, 13.0]);
    let expected = study.run(&model(), &alone).unwrap();
    let on_ranks = |ranks, folder: &Path| {
        let builds = Vec::from_iter((0..ranks).map(|_| Arc::new(AtomicUsize::new(0))));
        let mut found = shoal_cluster::on_threads(ranks, 1, |mut rank| {
            let builds = builds[rank.number()].clone();
            let build = move |parameters: &Parameters, seed| {
                builds.fetch_add(1, SeqCst);
                walk::build(parameters, seed)
            };
            study.run_on_ranks(&mut rank, &Model::new(build, walk::measure).steps(10), folder)
        })
        .unwrap();
        assert!(found[1..].iter().all(Option::is_none));
        (found.swap_remove(0).unwrap(), Vec::from_iter(builds.iter().map(|it| it.load(SeqCst))))
    };
    let (found, builds) = on_ranks(4, shared.path());
    assert_eq!(
        (found.failures.len(), &found.failures, builds),
        (3, &expected.failures, vec![3, 2, 2, 2])
    );
    assert!(results(shared.path()) == results(alone.path()));

    fs::remove_file(alone.path().join(".runs/4.arrow")).unwrap();
    assert_eq!(on_ranks(2, alone.path()).0.resumed, 5);
    assert!(results(shared.path()) == results(alone.path()));
}

#[test]
fn ranks_with_another_study_or_folder_are_refused() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let refusal = |drifts: [f32; 2], places: [usize; 2]| {
        let run = |mut rank: shoal_cluster::Rank| {
            let number = rank.number();
            study(&[drifts[number]]).run_on_ranks(&mut rank, &model(), &folders[places[number]])
        };
        shoal_cluster::on_threads(2, 1, run).unwrap_err().to_string()
    };
    assert!(refusal([0.0, 0.5], [0, 0]).contains("rank 0 has a study with the parameters"));
    assert!(refusal([0.0, 0.0], [0, 1]).contains("choose a folder that all share"));
}
