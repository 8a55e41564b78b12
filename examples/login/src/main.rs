//! A game server in which each connection is an entity, and robots to load it.

mod cli;
mod demo;
#[expect(dead_code, reason = "the other examples use the rest")]
#[path = "../../common/flags.rs"]
mod flags;
mod logs;
mod net;
mod process;
mod robots;
mod server;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use cli::Task;
use server::Server;

type Failure = Box<dyn std::error::Error + Send + Sync>;

fn main() -> ExitCode {
    let (error, code) = match cli::parse(pico_args::Arguments::from_env()).map(run) {
        Ok(Ok(0)) => return ExitCode::SUCCESS,
        Ok(Ok(_)) => return ExitCode::FAILURE,
        Ok(Err(error)) => (error.to_string(), 1),
        Err(usage) => (usage, 2),
    };
    eprintln!("login: {error}");
    ExitCode::from(code)
}

/// Gives the number of errors that the task has reported itself.
fn run(task: Task) -> Result<u64, Failure> {
    let mut out = io::stdout();
    match task {
        Task::Help => writeln!(out, "{}", cli::HELP)?,
        Task::Serve { data, settings } => {
            process::allow_connections(settings.max_connections, "--max-connections")?;
            let mut server = Server::start(&data, settings)?;
            writeln!(out, "listening on {}", server.address)?;
            server.open_console();
            let report = server.run()?;
            writeln!(out, "{report}")?;
        }
        Task::Robots { address, plan } => {
            process::allow_connections(plan.robots, "--robots")?;
            let (report, outcome) = robots::run(address, plan)?;
            writeln!(out, "{report}\n{outcome}")?;
            return Ok(outcome.errors);
        }
        Task::Demo { data, settings, plan } => {
            process::allow_connections(plan.robots, "--robots")?;
            return demo::run(data, settings, plan);
        }
    }
    Ok(0)
}
