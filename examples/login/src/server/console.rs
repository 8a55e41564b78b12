//! Commands on standard input, read and answered on a thread of their own.

use std::{
    fmt,
    io::{self, Write},
};

use shoal_ecs::{Inbox, prefab::Follows};

use super::{
    game::Player,
    monsters,
    session::{Claims, Queued},
};
use crate::{
    logs::{Levels, parse_level},
    net::Network,
};

const HELP: &str = "commands: status, monsters, log LEVEL, log SYSTEM LEVEL, quit";

pub struct Census {
    pub entities: usize,
    pub monsters: usize,
    sockets: usize,
    queued: usize,
    players: usize,
    claims: usize,
}

impl Census {
    /// `None` once the server is stopping.
    pub fn take(inbox: &Inbox) -> Option<Self> {
        let census = inbox.ask(|world| {
            Some(Self {
                entities: world.len(),
                monsters: world.query::<&Follows>().count(),
                sockets: world.resource::<Network>().ok()?.sockets(),
                queued: world.query::<&Queued>().count(),
                players: world.query::<&Player>().count(),
                claims: world.resource::<Claims>().ok()?.0.len(),
            })
        });
        census.ok()?
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { entities, monsters, sockets, queued, players, claims } = self;
        write!(f, "entities {entities} monsters {monsters} sockets {sockets} ")?;
        write!(f, "queued {queued} players {players} accounts {claims}")
    }
}

pub struct Console {
    pub inbox: Inbox,
    pub levels: Levels,
    pub systems: Vec<String>,
}

impl Console {
    /// The end of input ends only the console, so a server can run without one.
    pub fn run(self) {
        for line in io::BufRead::split(io::stdin().lock(), b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            if let Some(reply) = self.obey(&line.split_whitespace().collect::<Vec<_>>()) {
                _ = writeln!(io::stdout(), "{reply}");
            }
        }
    }

    fn obey(&self, words: &[&str]) -> Option<String> {
        let done = |outcome: Result<(), String>| outcome.err().unwrap_or_else(|| "ok".into());
        Some(match *words {
            [] => return None,
            ["quit"] => {
                self.inbox.stop();
                return None;
            }
            ["status"] => Census::take(&self.inbox)?.to_string(),
            ["monsters"] => self.inbox.ask(|world| monsters::describe(world)).ok()?,
            ["log", level] => done(parse_level(level).map(|level| self.levels.set_all(level))),
            ["log", system, level] if self.systems.iter().any(|known| known == system) => {
                done(parse_level(level).map(|level| self.levels.set(system, level)))
            }
            ["log", system, _] => {
                format!("`{system}` is not a system; there are {}", self.systems.join(", "))
            }
            _ => HELP.into(),
        })
    }
}
