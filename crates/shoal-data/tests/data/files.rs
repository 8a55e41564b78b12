//! Paths, and files that are damaged.

use std::fs;

use shoal_data::{DataFile, Table, to_batch};

use crate::support::*;

#[test]
fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
    let folder = Folder::new();
    for name in FORMATS {
        fs::write(folder.path(name), "old").unwrap();
        assert_says(
            DataFile::new(folder.path(name)).write([to_batch([1_u8]), to_batch([1_i8])]),
            "different columns",
        );
        assert_eq!(fs::read(folder.path(name)).unwrap(), b"old");
    }
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), FORMATS.len());
}

#[test]
fn a_bad_path_is_named() {
    let (folder, table, mut world) = (Folder::new(), Table::of::<&Id>(), new_world());
    fs::create_dir(folder.path("folder.csv")).unwrap();
    assert_says(table.export(&world, folder.path("a.xlsx")), "a.xlsx: the name must end in");
    assert_says(table.export(&world, folder.path("folder.csv")), "not a plain file");
    for error in [
        DataFile::new(folder.path("no/a.csv")).check_writable().unwrap_err(),
        table.import(&mut world, folder.path("no/a.csv")).unwrap_err(),
    ] {
        assert_eq!(
            (error.file, error.io),
            (Some(folder.path("no/a.csv")), Some(std::io::ErrorKind::NotFound))
        );
        assert!(!error.cause.contains("unfinished"), "{}", error.cause);
    }
}

#[cfg(unix)]
#[test]
fn a_link_and_its_file_s_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let real = folder.csv("old");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, folder.path("link.CSV")).unwrap();
    DataFile::new(folder.path("link.CSV")).write([to_batch([1_u8])]).unwrap();
    assert_eq!(fs::read_to_string(&real).unwrap(), "value\n1\n");
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn no_damage_to_a_binary_file_ends_the_program_or_changes_the_world() {
    let (folder, mut world) = (Folder::new(), new_world());
    world.spawn_batch((0..20).map(|id| (Id(id), body(id))));
    let table = Table::of::<(&Id, &Body)>();
    for name in ["a.parquet", "a.arrow"] {
        table.export(&world, folder.path(name)).unwrap();
        let (whole, mut refused) = (fs::read(folder.path(name)).unwrap(), 0);
        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            match at % 8 {
                7 if at % 16 == 7 => damaged.truncate(at),
                _ => damaged[at] ^= 0x55,
            }
            fs::write(folder.path(name), damaged).unwrap();
            let mut copy = new_world();
            if let Err(error) = table.import(&mut copy, folder.path(name)) {
                assert!(copy.is_empty() && error.file.is_some());
                refused += 1;
            }
        }
        assert!(refused > whole.len() / 8, "{refused} of {}", whole.len());
    }
}
