//! Programs that the compiler must reject, and what it says about them.
//!
//! To renew the messages, run `TRYBUILD=overwrite cargo test -p compile-fail` with the
//! compiler that `RECORDED_WITH` names, and check that every case still has its error.

use std::{collections::BTreeSet, env, fs, path::Path, process::Command};

/// Wording changes between releases, so any other compiler only has to reject the same lines.
const RECORDED_WITH: &str = "rustc 1.95.";

#[test]
fn unsound_and_misspelt_programs_do_not_compile() {
    let compiler = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).arg("-V").output();
    if compiler.unwrap().stdout.starts_with(RECORDED_WITH.as_bytes()) {
        trybuild::TestCases::new().compile_fail("cases/*.rs");
    } else {
        assert_the_same_lines_are_rejected();
    }
}

fn assert_the_same_lines_are_rejected() {
    let recorded = Path::new("cases");
    let fresh = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_fail");
    let names = fs::read_dir(recorded).unwrap().map(|entry| entry.unwrap().file_name());
    let (cases, messages): (Vec<_>, Vec<_>) =
        names.partition(|name| name.as_encoded_bytes().ends_with(b".rs"));
    assert_eq!(cases.len(), messages.len());
    fs::create_dir_all(&fresh).unwrap();

    #[expect(unsafe_code, reason = "trybuild takes its mode from the environment alone")]
    // SAFETY: this is the only test in its process, so no other thread uses the environment.
    unsafe {
        env::set_var("TRYBUILD", "overwrite");
    }
    let copies = trybuild::TestCases::new();
    for name in cases {
        fs::copy(recorded.join(&name), fresh.join(&name)).unwrap();
        copies.compile_fail(fresh.join(name));
    }
    // This compiles them, and writes the messages beside the copies.
    drop(copies);
    for name in messages {
        let (now, before) = (fresh.join(&name), recorded.join(&name));
        assert_eq!(rejected_lines(&now), rejected_lines(&before), "see {}", now.display());
    }
}

/// The line that each error points at, from the `--> file:line:column` under its heading.
fn rejected_lines(messages: &Path) -> BTreeSet<u32> {
    let text = fs::read_to_string(messages).unwrap();
    let places =
        text.lines().zip(text.lines().skip(1)).filter(|(line, _)| line.starts_with("error"));
    places.filter_map(|(_, place)| place.rsplit(':').nth(1)?.parse().ok()).collect()
}
