//! A runner that watches real files.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use serde::{Deserialize, Deserializer, Serialize};
use shoal_ecs::{
    Runner,
    prefab::{Changes, Reload, Source},
};

use crate::{bestiary::*, support::*};

pub fn runner() -> Runner {
    Runner::new(blank(), Duration::from_millis(10))
}

/// Steps until `pick` takes an event. On a loaded machine, the watcher may also see a file while it
/// is still being written.
#[track_caller]
pub fn step_until<T>(runner: &mut Runner, pick: impl Fn(&Reload) -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        runner.step().unwrap();
        if let Some(picked) = runner.world_mut().events("test").read().find_map(&pick) {
            return picked;
        }
        assert!(start.elapsed() < Duration::from_secs(300), "the reload never came");
        thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
pub fn applied(runner: &mut Runner) -> Changes {
    step_until(runner, |reload| match reload {
        Reload::Applied(changes) => Some(changes.clone()),
        _ => None,
    })
}

#[track_caller]
pub fn refusal(runner: &mut Runner, expected: &str) {
    let says = |reload: &Reload| matches!(reload, Reload::Refused(error) if error.to_string().contains(expected));
    step_until(runner, |reload| says(reload).then_some(()));
}

fn with_range(range: &str) -> String {
    replaced(YAML, "8.0", range)
}

fn save_by_rename(path: &Path, text: &str) {
    let draft = path.with_extension("tmp");
    fs::write(&draft, text).unwrap();
    fs::rename(draft, path).unwrap();
}

#[test]
fn edits_in_place_by_rename_and_with_errors_each_have_the_right_outcome() {
    let (folder, mut runner) = (tempfile::tempdir().unwrap(), runner());
    let path = folder.path().join("monsters.yaml");
    fs::write(&path, YAML).unwrap();
    assert_eq!(runner.watch_prefabs(&Source::path(&path)).unwrap().added.len(), 2);
    let kobold = follower(runner.world_mut(), "Kobold");
    runner.world_mut().get_mut::<Health>(kobold).unwrap().current = 3;
    let assert_range = |runner: &mut Runner, range: f32| {
        let world = runner.world_mut();
        assert_eq!(world.get::<AiController>(kobold).unwrap().aggro_range, range);
        assert_eq!(world.get::<Health>(kobold).unwrap().current, 3);
        assert_eq!(spawned::<AiController>(world, "Kobold").aggro_range, range);
    };

    fs::write(&path, with_range("9")).unwrap();
    assert_eq!(applied(&mut runner).changed, ["Kobold"]);
    assert_range(&mut runner, 9.0);

    for range in [10.0, 11.0] {
        save_by_rename(&path, &with_range(&range.to_string()));
        assert_eq!(applied(&mut runner).followers, 1);
        assert_range(&mut runner, range);
    }

    fs::write(&path, with_range("[12")).unwrap();
    refusal(&mut runner, "monsters.yaml:15:");
    fs::write(&path, "").unwrap();
    refusal(&mut runner, "the file is empty");
    fs::remove_file(&path).unwrap();
    refusal(&mut runner, "monsters.yaml: ");
    assert_range(&mut runner, 11.0);

    fs::write(&path, with_range("13")).unwrap();
    applied(&mut runner);
    assert_range(&mut runner, 13.0);
    // The events need no registration.
    runner.world_mut().snapshot().unwrap();
}

#[test]
fn a_folder_is_watched_through_new_subfolders_and_its_own_replacement() {
    let (root, mut runner) = (tempfile::tempdir().unwrap(), runner());
    let [folder, next, old] = ["prefabs", "next", "old"].map(|name| root.path().join(name));
    for (folder, text) in [(&folder, "A:"), (&next, "C:")] {
        fs::create_dir(folder).unwrap();
        fs::write(folder.join("a.yaml"), text).unwrap();
    }
    runner.watch_prefabs(&Source::path(&folder)).unwrap();
    fs::create_dir(folder.join("more")).unwrap();
    fs::write(folder.join("more/b.ron"), "{B: (extends: A)}").unwrap();
    assert_eq!(applied(&mut runner).added, ["B"]);

    fs::rename(&folder, old).unwrap();
    fs::rename(next, &folder).unwrap();
    assert_eq!(applied(&mut runner).removed, ["A", "B"]);
    fs::write(folder.join("a.yaml"), "D:").unwrap();
    assert_eq!(applied(&mut runner).added, ["D"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_to_its_target() {
    let [here, there] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (link, target) = (here.path().join("a.yaml"), there.path().join("b.yaml"));
    std::os::unix::fs::symlink(&target, &link).unwrap();
    for watched in [&link, here.path()] {
        fs::write(&target, "A:").unwrap();
        let mut runner = runner();
        runner.watch_prefabs(&Source::path(watched)).unwrap();
        save_by_rename(&target, "B:");
        assert_eq!(applied(&mut runner).added, ["B"]);
    }
}

#[test]
fn changes_are_checked_off_the_runners_thread_which_survives_a_panic_there() {
    #[derive(Clone, Default, Serialize)]
    struct Nervous;
    impl<'de> Deserialize<'de> for Nervous {
        fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
            panic!("read on {}", thread::current().name().unwrap())
        }
    }
    let (folder, mut runner) = (tempfile::tempdir().unwrap(), runner());
    let path = folder.path().join("a.yaml");
    runner.world_mut().register::<Nervous>("Nervous").prefab();
    assert_says(&error_of(runner.watch_prefabs(&Source::path(&path))), "a.yaml: ");
    fs::write(&path, "A:").unwrap();
    runner.watch_prefabs(&Source::path(&path)).unwrap();
    fs::write(&path, "A: {components: {Nervous: 1}}").unwrap();
    refusal(&mut runner, "panicked: read on shoal-prefabs");
    fs::write(&path, "B:").unwrap();
    assert_eq!(applied(&mut runner).added, ["B"]);
}

#[test]
fn a_second_source_ends_the_watch_on_the_first() {
    let (folder, mut runner) = (tempfile::tempdir().unwrap(), runner());
    let [first, second] = ["a.yaml", "b.yaml"].map(|name| folder.path().join(name));
    for path in [&first, &second] {
        fs::write(path, "A:").unwrap();
        runner.watch_prefabs(&Source::path(path)).unwrap();
    }
    for name in ["B", "C"] {
        fs::write(&first, "Stale:").unwrap();
        fs::write(&second, format!("{name}:")).unwrap();
        assert_eq!(applied(&mut runner).added, [name]);
    }
}
