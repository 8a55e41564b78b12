//! The command line.

use std::ops::RangeInclusive;

use pico_args::Arguments;

pub const HELP: &str = "\
A top-down shooter in the terminal, in which time can run backwards.

Usage: cargo run --release -p dungeon -- [FLAGS]

  --seed S       chooses the monsters' moves, and the script [1]
  --headless     play a scripted game with no terminal, and print its hash last
  --frames N     with --headless: frames to play [3000]
  --rollback K   with --headless: inputs arrive K frames late [0]
  -h, --help     print this text

Keys: arrows or WASD walk, space fires, R rewinds, P pauses, Q quits.";

pub enum Task {
    Help,
    Play { seed: u64 },
    Headless { seed: u64, frames: usize, delay: usize },
}

pub fn parse(mut arguments: Arguments) -> Result<Task, String> {
    if arguments.contains(["-h", "--help"]) {
        return Ok(Task::Help);
    }
    let seed = number(&mut arguments, "--seed", 0..=u64::MAX)?.unwrap_or(1);
    let frames = number(&mut arguments, "--frames", 0..=1_000_000_000)?;
    let delay = number(&mut arguments, "--rollback", 0..=1000)?;
    let headless = arguments.contains("--headless");
    if let Some(extra) = arguments.finish().first() {
        return Err(format!("unexpected argument `{}`; try --help", extra.display()));
    }
    if headless {
        let (frames, delay) = (frames.unwrap_or(3000) as usize, delay.unwrap_or(0) as usize);
        Ok(Task::Headless { seed, frames, delay })
    } else if frames.or(delay).is_some() {
        Err("--frames and --rollback need --headless".into())
    } else {
        Ok(Task::Play { seed })
    }
}

fn number(
    arguments: &mut Arguments,
    flag: &'static str,
    range: RangeInclusive<u64>,
) -> Result<Option<u64>, String> {
    let (low, high) = (range.start(), range.end());
    let expected = format!("{flag} takes a whole number from {low} to {high}");
    let given: Vec<String> = arguments.values_from_str(flag).map_err(|_| expected.clone())?;
    match &given[..] {
        [] => Ok(None),
        [text] => match text.parse() {
            Ok(number) if range.contains(&number) => Ok(Some(number)),
            _ => Err(format!("{expected}, not `{text}`")),
        },
        _ => Err(format!("{flag} is given more than once")),
    }
}
