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
use dungeon::{game::Game, rollback::Predictor, script, spectator::Spectator, state::Score};
use shoal_ecs::{DeltaWriter, TypeFilter};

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
        Task::Headless { seed, frames, delay, has_spectator } => {
            let inputs = script::buttons(seed).take(frames);
            let mut spectator = has_spectator.then(Spectator::new).transpose()?;
            let mut broadcast = DeltaWriter::new(TypeFilter::ALL);
            let show = |game: &mut Game| match &mut spectator {
                Some(spectator) => spectator.receive(&broadcast.write(game.world_mut())?),
                None => Ok(()),
            };
            let Predictor { game, rollbacks, replayed, .. } =
                Predictor::play_and_show(Game::new(seed)?, inputs, delay, show)?;
            // Before the first frame there is no clock to draw.
            spectator.filter(|_| frames > 0).map(print_view).transpose()?;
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

fn print_view(mut spectator: Spectator) -> Result<(), Box<dyn Error>> {
    let (received, hash) = (spectator.received, spectator.world().state_hash()?);
    let screen = spectator.draw()?;
    for row in &screen.cells {
        writeln!(io::stdout(), "{}", String::from_iter(row.iter().map(|glyph| glyph.0)))?;
    }
    Ok(writeln!(io::stdout(), "{}\nspectator {hash:016x} after {received} bytes", screen.status)?)
}
