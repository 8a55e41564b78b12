//! Plays the game in a terminal, or from a script.

mod cli;
#[expect(dead_code, reason = "the other examples use the rest")]
#[path = "../../common/flags.rs"]
mod flags;
mod play;
mod terminal;

use std::{
    error::Error,
    io::{self, Write},
    process::ExitCode,
};

use cli::Task;
use dungeon::{game::Game, rollback::Predictor, script, state::Score};

fn main() -> ExitCode {
    let (error, code) = match cli::parse(pico_args::Arguments::from_env()).map(run) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(error)) => (error.to_string(), 1),
        Err(usage) => (usage, 2),
    };
    eprintln!("dungeon: {error}");
    ExitCode::from(code)
}

fn run(task: Task) -> Result<(), Box<dyn Error>> {
    match task {
        Task::Help => Ok(writeln!(io::stdout(), "{}", cli::HELP)?),
        Task::Play { seed } => play::play(Game::new(seed)?),
        Task::Headless { seed, frames, delay } => {
            let inputs = script::buttons(seed).take(frames);
            let Predictor { game, rollbacks, replayed, .. } =
                Predictor::play(Game::new(seed)?, inputs, delay)?;
            let Score { shots, hits, splashes, kills, deaths } = game.world().resource()?;
            let hash = game.world().state_hash()?;
            Ok(writeln!(
                io::stdout(),
                "frames {frames}\n\
                 shots {shots} hits {hits} splashes {splashes} kills {kills} deaths {deaths}\n\
                 replayed {replayed}\n\
                 rollbacks {rollbacks}\n\
                 hash {hash:016x}"
            )?)
        }
    }
}
