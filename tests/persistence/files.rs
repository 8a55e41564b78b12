//! Saving to a path is atomic, and I/O errors keep their cause.

use std::{
    fs,
    io::ErrorKind,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    path::Path,
};

use serde::{Deserialize, Serialize, Serializer, ser::Error as _};
use shoal_ecs::Error;

use crate::{game::*, support::*};

fn entries(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn a_file_is_replaced_and_nothing_else_is_left() {
    let folder = tempfile::tempdir().unwrap();
    let (path, source) = (folder.path().join("partie é.sav"), sample());
    for format in FORMATS {
        let mut world = blank();
        source.save_file(format, &path).unwrap();
        world.load_file(&path).unwrap();
        assert_eq!(hash(&world), hash(&source));
        source.save_scene_file(format, &path).unwrap();
        assert_eq!(world.merge_scene_file(&path).unwrap().len(), source.len());
    }
    assert_eq!(entries(folder.path()), 1);
}

#[test]
fn a_save_that_fails_or_panics_half_way_leaves_the_old_file_whole() {
    #[derive(Deserialize)]
    struct Spoiler {
        panics: bool,
    }
    impl Serialize for Spoiler {
        fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            if self.panics {
                resume_unwind(Box::new(()));
            }
            Err(S::Error::custom("not today"))
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let (path, mut world) = (folder.path().join("save"), blank());
    fs::write(&path, "old").unwrap();
    world.register::<Spoiler>("Spoiler").serde();
    // More than the writer buffers, so that bytes reach the disk before the failure.
    world.register::<[u8; 4096]>("Page").pod();
    world.spawn_batch((0..300).map(|_| ([0_u8; 4096],)));
    world.insert_resource(Spoiler { panics: false });
    for format in FORMATS {
        assert_says(world.save_file(format, &path), "`Spoiler` cannot be saved: not today");
    }
    world.insert_resource(Spoiler { panics: true });
    catch_unwind(AssertUnwindSafe(|| world.save_file(FORMATS[0], &path))).unwrap_err();
    assert_eq!((fs::read(&path).unwrap(), entries(folder.path())), (b"old".to_vec(), 1));
}

/// The test runs itself again under a limit on file size, which acts as a full disk does.
#[test]
#[cfg(unix)]
fn a_full_disk_or_a_crash_leaves_the_old_file_whole() {
    const PATH: &str = "PERSISTENCE_TEST_PATH";
    if let Some(path) = std::env::var_os(PATH) {
        for format in FORMATS {
            let Err(Error::Save(error)) = begun(blank(), 2000).save_file(format, &path) else {
                panic!("the save fitted");
            };
            assert_eq!(error.io, Some(ErrorKind::FileTooLarge));
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("save");
    fs::write(&path, "old").unwrap();
    // Unless it is ignored, the signal for too large a file ends the process in mid-write.
    for (prelude, survives) in [("trap '' XFSZ", true), ("ulimit -c 0", false)] {
        let child = std::process::Command::new("sh")
            .args(["-c", &format!("{prelude}; ulimit -f 8; exec \"$0\" a_full_disk_or_a_crash")])
            .arg(std::env::current_exe().unwrap())
            .env(PATH, &path)
            .output()
            .unwrap();
        assert_eq!(child.status.code(), survives.then_some(0), "{child:?}");
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert!(!survives || entries(folder.path()) == 1);
    }
}

#[test]
fn a_writer_that_fills_up_gives_its_error() {
    let world = sample();
    for format in FORMATS {
        let size = saved(&world, format).len();
        for room in [0, size / 4, size - 1] {
            let Err(Error::Save(error)) = world.save(format, &mut vec![0; room][..]) else {
                panic!("{size} bytes fitted into {room}");
            };
            assert_eq!(error.io, Some(ErrorKind::WriteZero));
        }
    }
}

#[test]
fn errors_name_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let (absent, broken) = (folder.path().join("absent/save"), folder.path().join("broken.ron"));
    let Err(Error::Save(error)) = blank().load_file(&absent) else { panic!("it loaded") };
    assert_eq!((error.path.as_ref(), error.io), (Some(&absent), Some(ErrorKind::NotFound)));
    assert_says(blank().save_file(FORMATS[0], &absent), &absent.display().to_string());
    assert_says(blank().save_file(FORMATS[0], &folder), "not an ordinary file");
    fs::write(&broken, "(\n  shoal: one)").unwrap();
    assert_says(blank().load_file(&broken), "broken.ron:2:");
}

#[test]
#[cfg(unix)]
fn saving_through_a_link_keeps_the_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (link, target) = (folder.path().join("latest"), folder.path().join("slot"));
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
    symlink("slot", &link).unwrap();
    sample().save_file(FORMATS[0], &link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    blank().load_file(&target).unwrap();
}

#[cfg(unix)]
#[test]
fn the_first_save_through_a_link_makes_its_target() {
    let folder = tempfile::tempdir().unwrap();
    let [link, between, target] = ["latest", "autumn", "slot"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("autumn", &link).unwrap();
    std::os::unix::fs::symlink(&target, &between).unwrap();
    sample().save_file(FORMATS[0], &link).unwrap();
    assert!(link.is_symlink() && between.is_symlink());
    blank().load_file(&target).unwrap();
}

#[test]
fn a_name_as_long_as_the_file_system_allows_is_saved() {
    let folder = tempfile::tempdir().unwrap();
    for len in [250, 255] {
        let path = folder.path().join("n".repeat(len));
        FORMATS.into_iter().for_each(|format| sample().save_file(format, &path).unwrap());
        blank().load_file(&path).unwrap();
    }
    assert!(sample().save_file(FORMATS[0], folder.path().join("n".repeat(256))).is_err());
    assert_eq!(entries(folder.path()), 2);
}

/// Root may write any file, so then the test runs itself again as another user.
#[test]
#[cfg(target_os = "linux")]
fn a_read_only_file_is_refused_and_a_new_one_has_the_usual_permissions() {
    use std::os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    };

    let folder = tempfile::tempdir().unwrap();
    let [path, usual, program] = ["save", "usual", "tests"].map(|name| folder.path().join(name));
    if folder.path().metadata().unwrap().uid() == 0 {
        // The other user may be unable to reach the build folder. A copy that another process
        // makes is not held open by the children that other tests start.
        let mut copy = std::process::Command::new("cp");
        assert!(
            copy.arg(std::env::current_exe().unwrap()).arg(&program).status().unwrap().success()
        );
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        let mut child = std::process::Command::new(program);
        let child = child.arg("a_read_only_file_is_refused").uid(65534).current_dir("/");
        let output = child.env_remove("TMPDIR").output().unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
            "{output:?}"
        );
    }
    sample().save_file(FORMATS[0], &path).unwrap();
    fs::write(&usual, "").unwrap();
    assert_eq!(path.metadata().unwrap().mode(), usual.metadata().unwrap().mode());
    let before = fs::read(&path).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
    let Err(Error::Save(error)) = blank().save_file(FORMATS[0], &path) else { panic!("it saved") };
    assert_eq!(error.io, Some(ErrorKind::PermissionDenied));
    assert_eq!((fs::read(&path).unwrap(), entries(folder.path())), (before, 2));
}
