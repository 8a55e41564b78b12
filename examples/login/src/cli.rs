//! The command line.

use std::{net::SocketAddr, path::PathBuf};

use pico_args::Arguments;
use tracing::level_filters::LevelFilter;

use crate::{
    flags::{finish, number, value},
    logs::parse_level,
    robots::Plan,
    server::Settings,
};

pub const HELP: &str = "\
A game server in which each connection is an entity, and robots to load it.

Usage: cargo run --release -p login -- COMMAND [FLAGS]

serve    runs the server until `quit` or Ctrl-C; type `help` for its console
  --data FOLDER         the database, monsters.ron and the logs; created if missing
  --address IP:PORT     where to listen [127.0.0.1:7878]
  --max-players N       later logins wait in the queue [10000]
  --max-connections N   later connections are refused [--max-players + 2000]
  --login-seconds N     how long a connection may take to ask for a login [10]
  --autosave-seconds N  how often each player is saved [10]
  --hash-kib N          memory for each new argon2 hash; lower it only for tests [19456]
  --log LEVEL           off, error, warn, info, debug or trace [info]
  --log-kib N           the size at which the log file rotates [10240]

robots   connects robots to a server, and reports what they saw
  --address IP:PORT     the server [127.0.0.1:7878]
  --robots N            how many [1000]
  --seconds N           how long they stay [20]

demo     runs both on loopback, and reports
  --robots N, --seconds N, --hash-kib N [8], --log LEVEL [warn], --data FOLDER [a temporary one]";

const ADDRESS: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 7878);
const MOST_CONNECTIONS: u32 = 1_000_000;

pub enum Task {
    Help,
    Serve { data: PathBuf, settings: Settings },
    Robots { address: SocketAddr, plan: Plan },
    Demo { data: Option<PathBuf>, settings: Settings, plan: Plan },
}

pub fn parse(mut arguments: Arguments) -> Result<Task, String> {
    if arguments.contains(["-h", "--help"]) {
        return Ok(Task::Help);
    }
    let command = arguments.subcommand().map_err(|error| error.to_string())?;
    let flags = &mut arguments;
    let task = match command.as_deref() {
        Some("serve") => {
            let max_players =
                number(flags, "--max-players", 1..=MOST_CONNECTIONS)?.unwrap_or(10_000);
            let usual = usual_settings(max_players);
            let connections = number(flags, "--max-connections", 1..=MOST_CONNECTIONS)?;
            let login_seconds = number(flags, "--login-seconds", 1..=3600)?;
            let autosave_seconds = number(flags, "--autosave-seconds", 1..=3600)?;
            let settings = Settings {
                autosave_seconds: autosave_seconds.unwrap_or(usual.autosave_seconds),
                address: address(flags)?,
                max_connections: connections.unwrap_or(usual.max_connections),
                login_seconds: login_seconds.unwrap_or(usual.login_seconds),
                hash_kib: hash_kib(flags)?.unwrap_or(usual.hash_kib),
                log_level: parsed(flags, "--log", parse_level)?.unwrap_or(usual.log_level),
                log_kib: number(flags, "--log-kib", 1..=1 << 20)?.unwrap_or(usual.log_kib),
                max_players,
            };
            let data = data(flags)?.ok_or("serve needs --data FOLDER, to keep its files in")?;
            Task::Serve { data, settings }
        }
        Some("robots") => Task::Robots { address: address(flags)?, plan: plan(flags)? },
        Some("demo") => {
            let plan = plan(flags)?;
            let settings = Settings {
                address: SocketAddr::new(ADDRESS.ip(), 0),
                max_connections: plan.robots,
                hash_kib: hash_kib(flags)?.unwrap_or(argon2::Params::MIN_M_COST),
                log_level: parsed(flags, "--log", parse_level)?.unwrap_or(LevelFilter::WARN),
                ..usual_settings(plan.robots)
            };
            Task::Demo { data: data(flags)?, settings, plan }
        }
        Some(other) => return Err(format!("`{other}` is not serve, robots or demo; try --help")),
        None => return Err("begin with a command: serve, robots or demo; try --help".into()),
    };
    finish(arguments).map(|()| task)
}

fn usual_settings(max_players: u32) -> Settings {
    Settings {
        address: ADDRESS,
        max_players,
        max_connections: max_players + 2000,
        login_seconds: 10,
        autosave_seconds: 10,
        hash_kib: argon2::Params::DEFAULT_M_COST,
        log_level: LevelFilter::INFO,
        log_kib: 10 << 10,
    }
}

fn parsed<T>(
    arguments: &mut Arguments,
    flag: &'static str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    let text = value(arguments, flag)?;
    text.map(|text| parse(&text).map_err(|why| format!("{flag}: {why}"))).transpose()
}

fn address(arguments: &mut Arguments) -> Result<SocketAddr, String> {
    let parse = |text: &str| {
        text.parse().map_err(|_| format!("`{text}` is not an IP and a port, like {ADDRESS}"))
    };
    Ok(parsed(arguments, "--address", parse)?.unwrap_or(ADDRESS))
}

fn data(arguments: &mut Arguments) -> Result<Option<PathBuf>, String> {
    Ok(value(arguments, "--data")?.map(PathBuf::from))
}

fn hash_kib(arguments: &mut Arguments) -> Result<Option<u32>, String> {
    number(arguments, "--hash-kib", argon2::Params::MIN_M_COST..=1 << 20)
}

fn plan(arguments: &mut Arguments) -> Result<Plan, String> {
    Ok(Plan {
        robots: number(arguments, "--robots", 1..=MOST_CONNECTIONS)?.unwrap_or(1000),
        seconds: number(arguments, "--seconds", 1..=1_000_000)?.unwrap_or(20),
    })
}
