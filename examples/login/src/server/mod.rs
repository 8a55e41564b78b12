//! The server: its world, the order of its systems, and the threads around it.

mod console;
mod database;
mod game;
mod monsters;
#[cfg(test)]
mod repeats;
mod session;
mod store;

use std::{
    fmt,
    fs::{self, File, TryLockError},
    net::SocketAddr,
    path::Path,
    thread,
};

pub use console::Census;
use console::Console;
use hdrhistogram::Histogram;
use login::Request;
use shoal_ecs::{
    Inbox, Pacing, Runner,
    prelude::*,
    random::{self, Random},
};
use store::Store;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::WorkerGuard;

use crate::{
    Failure,
    logs::{self, Levels},
    net::{Network, Source},
    process::{self, STEP},
};

#[derive(Clone, Copy)]
pub struct Settings {
    pub address: SocketAddr,
    pub max_players: u32,
    pub max_connections: u32,
    pub login_seconds: u64,
    pub autosave_seconds: u64,
    pub hash_kib: u32,
    pub log_level: LevelFilter,
    pub log_kib: usize,
}

pub struct Tally {
    logins: u64,
    peak_players: usize,
    step_micros: Histogram<u64>,
}

pub struct Server {
    pub address: SocketAddr,
    runner: Runner,
    levels: Levels,
    _log_writers: [WorkerGuard; 2],
    _folder_lock: File,
}

impl Server {
    pub fn start(data: &Path, settings: Settings) -> Result<Self, Failure> {
        let _folder_lock = lock(data)?;
        let (levels, _log_writers) =
            logs::start(&data.join("logs"), settings.log_level, settings.log_kib << 10)?;
        let (source, address) = Source::listen(settings.address)
            .map_err(|error| format!("cannot listen on {}: {error}", settings.address))?;

        let mut runner = Runner::new(World::new(), STEP);
        let store = Store::start(&data.join("login.db"), settings.hash_kib, runner.inbox())?;
        let world = runner.world_mut();
        world.insert_resource(store);
        world.insert_resource(settings);
        world.insert_resource(Tally {
            logins: 0,
            peak_players: 0,
            step_micros: Histogram::new(3)?,
        });
        world.insert_resource(session::Claims::default());
        world.insert_resource(Random::new(1));
        world.insert_resource(game::Whereabouts::default());
        monsters::load(&mut runner, &data.join("monsters.ron"))?;
        add_systems(&mut runner);
        runner.on_step(|world, took| {
            let tally = world.resource_mut::<Tally>().expect("it stays until the run ends");
            tally.step_micros += took.as_micros() as u64;
        });
        Network::start::<Request>(&mut runner, source)?;
        process::stop_on_signal(runner.inbox())?;
        Ok(Self { address, runner, levels, _log_writers, _folder_lock })
    }

    pub fn inbox(&self) -> Inbox {
        self.runner.inbox()
    }

    pub fn open_console(&mut self) {
        let systems = self.runner.update().stats().map(|system| system.name).collect();
        let console = Console { inbox: self.inbox(), levels: self.levels.clone(), systems };
        thread::spawn(|| console.run());
    }

    /// Runs until it is stopped, and then saves every player.
    pub fn run(mut self) -> Result<Tally, Failure> {
        self.runner.run(Pacing::RealTime)?;
        Ok(self.runner.world_mut().remove_resource()?)
    }
}

fn add_systems(runner: &mut Runner) {
    // A stage ends in a sync point, so `input` sees what `greet` inserted, and `welcome` the
    // players that `enter` made.
    let update = runner.update();
    update.add(monsters::reload.priority(0));
    update.add(session::greet.priority(1));
    update.add(session::claim.priority(2));
    update.add(session::enter.priority(3));
    update.add_stage("play");
    for system in [
        session::welcome.priority(10),
        session::input.priority(20),
        session::queue.priority(30),
        game::locate.priority(40),
        game::ai.priority(50),
        game::movement.priority(60),
        game::combat.priority(70),
        game::health.priority(80),
        game::respawn.priority(90),
        monsters::spawn.priority(100),
        game::report.priority(110),
        session::autosave.priority(120),
        session::logout.priority(130),
        random::advance.priority(140),
    ] {
        update.add(system.in_stage("play"));
    }
    runner.shutdown().add(session::close_down);
}

/// Two servers on one database would each think that an account is theirs alone.
fn lock(data: &Path) -> Result<File, Failure> {
    let unusable = |error| format!("cannot use the folder {}: {error}", data.display());
    let file = fs::create_dir_all(data).and_then(|()| File::create(data.join("lock")));
    let file = file.map_err(unusable)?;
    file.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => format!("another server is using {}", data.display()),
        TryLockError::Error(error) => unusable(error),
    })?;
    Ok(file)
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { logins, peak_players, step_micros } = self;
        writeln!(f, "server: logins {logins} peak {peak_players} steps {}", step_micros.len())?;
        write!(f, "server: step ms")?;
        for (name, quantile) in [("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("max", 1.0)] {
            write!(f, " {name} {:.2}", step_micros.value_at_quantile(quantile) as f64 / 1000.0)?;
        }
        Ok(())
    }
}
