//! The command line.

use pico_args::Arguments;

use crate::flags::{finish, number};

pub const HELP: &str = "\
A top-down shooter in the terminal, in which time can run backwards.

Usage: cargo run --release -p dungeon -- [FLAGS]

  --seed S       chooses the monsters' moves, and the script [1]
  --headless     play a scripted game with no terminal, and print its hash last
  --frames N     with --headless: frames to play [3000]
  --rollback K   with --headless: inputs arrive K frames late [0]
  --spectator    with --headless: send each frame to a replica, and print its last view
  -h, --help     print this text

Keys: arrows or WASD walk, space fires, R rewinds, P pauses, Q quits.";

pub enum Task {
    Help,
    Play { seed: u64 },
    Headless { seed: u64, frames: usize, delay: usize, has_spectator: bool },
}

pub fn parse(mut arguments: Arguments) -> Result<Task, String> {
    if arguments.contains(["-h", "--help"]) {
        return Ok(Task::Help);
    }
    let seed = number(&mut arguments, "--seed", 0..=u64::MAX)?.unwrap_or(1);
    let frames = number(&mut arguments, "--frames", 0..=1_000_000_000)?;
    let delay = number(&mut arguments, "--rollback", 0..=1000)?;
    let headless = arguments.contains("--headless");
    let has_spectator = arguments.contains("--spectator");
    finish(arguments)?;
    if headless {
        Ok(Task::Headless {
            seed,
            frames: frames.unwrap_or(3000),
            delay: delay.unwrap_or(0),
            has_spectator,
        })
    } else if frames.or(delay).is_some() || has_spectator {
        Err("--frames, --rollback and --spectator need --headless".into())
    } else {
        Ok(Task::Play { seed })
    }
}
