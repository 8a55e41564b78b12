//! Starting the program as a user would.

use std::process::Command;

pub fn shoal_lab() -> Command {
    Command::new(env!("CARGO_BIN_EXE_shoal-lab"))
}

/// Runs it, checks its exit status, and returns all that it printed.
#[track_caller]
pub fn exits_with(status: i32, command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{printed}");
    printed
}

#[track_caller]
pub fn assert_says(printed: &str, words: &str) {
    assert!(printed.contains(words), "`{words}` is not in:\n{printed}");
}
