//! A watched path that comes to mean another file or folder.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
};

use shoal_ecs::{
    Runner,
    prefab::{Reload, Source},
};
use tempfile::TempDir;

use crate::watching::{applied, refusal, runner, step_until};

/// A temporary folder, with each path given relative to it.
struct Tree(TempDir);

impl Tree {
    fn new() -> Self {
        // The only links on the way are those that a test makes.
        Self(tempfile::tempdir_in(env::temp_dir().canonicalize().unwrap()).unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn with_folders(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// Writes a YAML file that holds one prefab.
    fn write(&self, path: &str, prefab: &str) {
        fs::write(self.with_folders(path), format!("{prefab}:")).unwrap();
    }

    /// Makes or replaces a link in one step, as deployment tools do.
    fn link(&self, path: &str, target: impl AsRef<Path>) {
        let draft = self.with_folders(path).with_file_name(".draft");
        symlink(target, &draft).unwrap();
        fs::rename(draft, self.path(path)).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn remove(&self, folder: &str) {
        fs::remove_dir_all(self.path(folder)).unwrap();
    }

    fn watch(&self, path: &str) -> Runner {
        let mut runner = runner();
        runner.watch_prefabs(&Source::path(self.path(path))).unwrap();
        runner
    }

    /// The file is watched in its own right, and was not merely read after some other change.
    #[track_caller]
    fn assert_edits_arrive(&self, runner: &mut Runner, path: &str) {
        for prefab in ["Edited", "EditedAgain"] {
            self.write(path, prefab);
            arrives(runner, prefab);
        }
    }
}

#[track_caller]
fn arrives(runner: &mut Runner, prefab: &str) {
    while !applied(runner).added.iter().any(|name| name == prefab) {}
}

#[track_caller]
fn leaves(runner: &mut Runner, prefab: &str) {
    while applied(runner).removed != [prefab] {}
}

const FILE: &str = "game/data/mobs/a.yaml";
const ANCESTORS: [&str; 3] = ["game/data/mobs", "game/data", "game"];

#[test]
fn any_folder_on_the_way_may_be_deleted_and_made_again_later() {
    for watched in [FILE, "game/data/mobs"] {
        for folder in ANCESTORS {
            let tree = Tree::new();
            tree.write(FILE, "Old");
            let mut runner = tree.watch(watched);
            tree.remove(folder);
            refusal(&mut runner, "No such file");
            tree.write(FILE, "New");
            arrives(&mut runner, "New");
            tree.assert_edits_arrive(&mut runner, FILE);
        }
    }
}

#[test]
fn any_folder_on_the_way_may_be_swapped_or_moved_away_and_back() {
    for watched in [FILE, "game/data/mobs"] {
        for folder in ANCESTORS {
            let tree = Tree::new();
            tree.write(FILE, "Old");
            tree.write(&FILE.replacen(folder, "next", 1), "New");
            let mut runner = tree.watch(watched);
            tree.rename(folder, "old");
            tree.rename("next", folder);
            arrives(&mut runner, "New");
            tree.assert_edits_arrive(&mut runner, FILE);

            tree.rename(folder, "away");
            refusal(&mut runner, "No such file");
            tree.write(&FILE.replacen(folder, "away", 1), "Back");
            tree.rename("away", folder);
            arrives(&mut runner, "Back");
            tree.assert_edits_arrive(&mut runner, FILE);
        }
    }
}

#[test]
fn a_file_may_stand_in_the_place_of_a_folder_for_a_while() {
    let tree = Tree::new();
    tree.write(FILE, "Old");
    let mut runner = tree.watch(FILE);
    tree.remove("game/data");
    tree.write("game/data", "Obstacle");
    refusal(&mut runner, "Not a directory");
    fs::remove_file(tree.path("game/data")).unwrap();
    tree.assert_edits_arrive(&mut runner, FILE);
}

#[test]
fn a_link_in_the_middle_of_the_path_may_be_pointed_elsewhere() {
    // `..` leads to the parent of the link's target, and not back to the folder of the link.
    for watched in ["current/mobs", "current/mobs/a.yaml", "current/../shared/../v/mobs/"] {
        let tree = Tree::new();
        for (release, prefab) in [("1", "Old"), ("2", "New")] {
            tree.write(&format!("{release}/v/mobs/a.yaml"), prefab);
            fs::create_dir(tree.path(release).join("shared")).unwrap();
        }
        tree.link("current", "1/v");
        let mut runner = tree.watch(watched);
        tree.link("current", tree.path("2/v"));
        arrives(&mut runner, "New");
        tree.assert_edits_arrive(&mut runner, "2/v/mobs/a.yaml");
    }
}

#[test]
fn each_link_of_a_chain_may_be_pointed_elsewhere() {
    for watched in ["first/a.yaml", "first"] {
        let tree = Tree::new();
        tree.write("store/0.yaml", "Old");
        tree.link("third/c", "../store/0.yaml");
        tree.link("second/b", "../third/c");
        tree.link("first/a.yaml", "../second/b");
        let mut runner = tree.watch(watched);
        for (number, link) in ["third/c", "second/b", "first/a.yaml"].into_iter().enumerate() {
            let (target, prefab) = (format!("store{number}/new.yaml"), format!("New{number}"));
            tree.write(&target, &prefab);
            tree.link(link, format!("../{target}"));
            arrives(&mut runner, &prefab);
            tree.assert_edits_arrive(&mut runner, &target);
        }
    }
}

#[test]
fn a_link_that_dangles_or_leads_in_a_circle_comes_alive() {
    for watched in ["mobs/a.yaml", "mobs"] {
        let tree = Tree::new();
        tree.write("mobs/a.yaml", "Old");
        let mut runner = tree.watch(watched);
        tree.link("mobs/a.yaml", "../not/yet/there.yaml");
        refusal(&mut runner, "No such file");
        tree.assert_edits_arrive(&mut runner, "not/yet/there.yaml");

        tree.link("not/yet/there.yaml", "../../mobs/a.yaml");
        refusal(&mut runner, "symbolic links");
        fs::remove_file(tree.path("not/yet/there.yaml")).unwrap();
        tree.assert_edits_arrive(&mut runner, "not/yet/there.yaml");
    }
}

#[test]
fn the_target_of_a_link_may_have_any_name() {
    for target in ["store/a.txt", "store/1f3a", "mobs/.hidden"] {
        for watched in ["mobs/a.yaml", "mobs"] {
            let tree = Tree::new();
            tree.write(target, "Old");
            tree.link("mobs/a.yaml", tree.path(target));
            tree.assert_edits_arrive(&mut tree.watch(watched), target);
        }
    }
}

/// Kubernetes updates a mounted `ConfigMap` in this way.
#[test]
fn a_hidden_link_to_the_present_version_may_be_swapped() {
    for watched in ["config/a.yaml", "config"] {
        let tree = Tree::new();
        tree.write("config/..0/a.yaml", "Version0");
        tree.link("config/..data", "..0");
        tree.link("config/a.yaml", "..data/a.yaml");
        let mut runner = tree.watch(watched);
        for version in 1..4 {
            let prefab = format!("Version{version}");
            tree.write(&format!("config/..{version}/a.yaml"), &prefab);
            tree.link("config/..data", format!("..{version}"));
            tree.remove(&format!("config/..{}", version - 1));
            arrives(&mut runner, &prefab);
        }
    }
}

#[test]
fn subfolders_come_and_go() {
    let tree = Tree::new();
    tree.write("mobs/a.yaml", "Stays");
    fs::create_dir_all(tree.path("mobs/empty/too")).unwrap();
    let mut runner = tree.watch("mobs");
    for file in ["mobs/empty/too/b.yaml", "mobs/new/deep/b.yaml", "mobs/new/deep/b.yaml"] {
        tree.assert_edits_arrive(&mut runner, file);
        tree.remove(file.rsplitn(3, '/').last().unwrap());
        leaves(&mut runner, "EditedAgain");
    }
    for elsewhere in ["outside", "mobs/.hidden"] {
        tree.write(&format!("{elsewhere}/deep/b.yaml"), "Moved");
        tree.rename(elsewhere, "mobs/inside");
        arrives(&mut runner, "Moved");
        tree.assert_edits_arrive(&mut runner, "mobs/inside/deep/b.yaml");
        tree.rename("mobs/inside", elsewhere);
        leaves(&mut runner, "EditedAgain");
    }
}

#[test]
fn a_relative_path_keeps_its_start_when_the_process_changes_directory() {
    // All the tests of a process share its working directory, so this one gets its own process.
    const IS_CHILD: &str = "SHOAL_TEST_CHANGES_DIRECTORY";
    if env::var_os(IS_CHILD).is_none() {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["--exact", std::thread::current().name().unwrap()]).env(IS_CHILD, "1");
        let report = String::from_utf8(child.output().unwrap().stdout).unwrap();
        return assert!(report.contains(" 1 passed"), "{report}");
    }
    let tree = Tree::new();
    tree.write("first/mobs/a.yaml", "Old");
    tree.write("second/mobs/a.yaml", "Unrelated");
    env::set_current_dir(tree.path("first")).unwrap();
    let mut runner = runner();
    runner.watch_prefabs(&Source::path("mobs")).unwrap();
    env::set_current_dir(tree.path("second")).unwrap();
    tree.assert_edits_arrive(&mut runner, "first/mobs/a.yaml");

    tree.write("first/mobs/a.yaml", "[");
    let message = step_until(&mut runner, |reload| match reload {
        Reload::Refused(error) => Some(error.to_string()),
        _ => None,
    });
    assert!(message.starts_with("mobs/a.yaml:"), "{message}");
}

/// These ask the kernel what is watched and what is opened.
#[cfg(target_os = "linux")]
mod costs {
    use std::{
        os::unix::fs::MetadataExt,
        sync::mpsc,
        thread,
        time::{Duration, Instant},
    };

    use notify::{EventKind, RecursiveMode, Watcher};

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(300);

    /// Waits until the watcher of `tree` has `expected` watches. Those of other tests are told apart
    /// by not watching its root.
    #[track_caller]
    fn assert_watches(tree: &Tree, expected: usize) {
        let root = format!(" ino:{:x} ", tree.0.path().metadata().unwrap().ino());
        let start = Instant::now();
        loop {
            let descriptors = fs::read_dir("/proc/self/fdinfo").unwrap().flatten();
            let mut details = descriptors.filter_map(|it| fs::read_to_string(it.path()).ok());
            let watches = details.find(|text| text.contains(&root)).unwrap_or_default();
            if watches.matches("inotify wd:").count() == expected {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "expected {expected} watches:\n{watches}");
            thread::sleep(Duration::from_millis(10));
        }
    }

    #[test]
    fn only_the_folders_that_are_read_or_lead_there_are_watched() {
        let tree = Tree::new();
        for version in 0..=10 {
            tree.write(&format!("{version}/deep/a.yaml"), &format!("Version{version}"));
            tree.write(&format!("{version}/.git/objects/a.yaml"), "Hidden");
            tree.link(&format!("{version}/linked"), "..");
        }
        tree.link("current", "0");
        // Each folder from the root up, unless it is closed to this user, then a version and `deep`.
        let expected = tree.0.path().ancestors().filter(|it| it.read_dir().is_ok()).count() + 2;

        let mut runner = tree.watch("current");
        assert_watches(&tree, expected);
        for version in 1..=10 {
            tree.link("current", version.to_string());
            arrives(&mut runner, &format!("Version{version}"));
        }
        assert_watches(&tree, expected);

        tree.rename("10", "retired");
        tree.rename("9", "10");
        arrives(&mut runner, "Version9");
        assert_watches(&tree, expected);
        drop(runner);
        assert_watches(&tree, 0);
    }

    #[test]
    fn activity_around_the_files_does_not_have_them_read() {
        let tree = Tree::new();
        tree.write(FILE, "Old");
        tree.write("game/data/mobs/end", "Marker");
        let _runners = [FILE, "game/data/mobs"].map(|watched| tree.watch(watched));
        let (sender, events) = mpsc::channel();
        let mut observer = notify::recommended_watcher(sender).unwrap();
        observer.watch(&tree.path("game/data/mobs"), RecursiveMode::NonRecursive).unwrap();

        for _ in 0..20 {
            for other in ["a.yaml", "game/a.yaml", "game/data/mobs/log", "game/data/mobs/.a.yaml"] {
                tree.write(other, "Unrelated");
                fs::remove_file(tree.path(other)).unwrap();
            }
            tree.write("game/other/a.yaml", "Unrelated");
            tree.remove("game/other");
            // A watcher that was disturbed would wait 50 ms before it read.
            thread::sleep(Duration::from_millis(10));
        }
        fs::read(tree.path("game/data/mobs/end")).unwrap();
        let events = std::iter::repeat_with(|| events.recv_timeout(PATIENCE).unwrap().unwrap());
        let opened = events.filter(|event| matches!(event.kind, EventKind::Access(_)));
        let mut opened = opened.flat_map(|event| event.paths);
        let first = opened.find(|path| path.ends_with("a.yaml") || path.ends_with("end"));
        assert_eq!(first, Some(tree.path("game/data/mobs/end")));
    }
}
