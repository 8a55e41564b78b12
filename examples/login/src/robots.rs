//! The robots: entities of a second world, each with a connection to the server.

use std::{
    collections::BTreeMap,
    fmt,
    net::SocketAddr,
    time::{Duration, Instant},
};

use login::{Credentials, Intent, Notice, Request, Status};
use shoal_ecs::{
    Inbox, Pacing, Runner,
    prelude::*,
    random::{self, Random, RngExt},
};

use crate::{
    Failure,
    net::{Connection, Disconnected, Network, Source},
    process::{self, STEP},
};

type Server = Connection<Notice>;

#[derive(Clone, Copy)]
pub struct Plan {
    pub robots: u32,
    pub seconds: u64,
}

/// The last line of a report.
pub struct Outcome {
    pub online: u64,
    pub errors: u64,
}

impl Outcome {
    pub fn parse(line: &str) -> Option<Self> {
        let (online, errors) = line.strip_prefix("online ")?.split_once(" errors ")?;
        Some(Self { online: online.parse().ok()?, errors: errors.parse().ok()? })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "online {} errors {}", self.online, self.errors)
    }
}

/// What the robots were told.
#[derive(Default)]
pub struct Report {
    logins: u64,
    last_login: Duration,
    statuses: u64,
    moves: u64,
    kills: u64,
    deaths: u64,
    respawns: u64,
    errors: BTreeMap<String, u64>,
}

impl Report {
    fn error_count(&self) -> u64 {
        self.errors.values().sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { logins, last_login, statuses, moves, kills, deaths, respawns, errors } = self;
        for (why, count) in errors {
            writeln!(f, "error: {count} robots: {why}")?;
        }
        writeln!(f, "robots: logins {logins} in {:.1} s", last_login.as_secs_f32())?;
        write!(f, "robots: statuses {statuses} moves {moves} ")?;
        write!(f, "kills {kills} deaths {deaths} respawns {respawns}")
    }
}

struct Started(Instant);

/// What a robot that is logged in last heard.
struct Online(Status);

pub fn run(address: SocketAddr, plan: Plan) -> Result<(Report, Outcome), Failure> {
    let mut world = World::new();
    world.insert_resource(plan);
    world.insert_resource(Report::default());
    world.insert_resource(Random::new(1));
    world.insert_resource(Started(Instant::now()));
    let mut runner = Runner::new(world, STEP);
    runner.update().add(log_in).add(listen).add(think).add(bury).add(keep_time);
    runner.update().add(random::advance);
    Network::start::<Notice>(&mut runner, Source::Dial { address, count: plan.robots })?;
    process::stop_on_signal(runner.inbox())?;
    runner.run(Pacing::RealTime)?;

    let mut world = runner.into_world();
    let mut report: Report = world.remove_resource()?;
    let online = world.query::<(&Online, &Server)>().count() as u64;
    let late = u64::from(plan.robots) - online - report.error_count();
    if late > 0 {
        report.errors.insert("not online when time ran out; allow more --seconds".into(), late);
    }
    let errors = report.error_count();
    Ok((report, Outcome { online, errors }))
}

fn log_in(mut robots: Query<&mut Server, Added<Server>>, mut count: Local<u32>) {
    robots.for_each(|server| {
        *count += 1;
        let (name, password) = (format!("robot-{}", *count), format!("beep {}", *count));
        server.send(&Request::Login(Credentials { name, password }));
    });
}

fn listen(
    mut robots: Query<(Entity, &mut Server, Option<Mut<Online>>)>,
    started: Res<Started>,
    mut report: ResMut<Report>,
    mut commands: Commands,
) {
    robots.for_each(|(robot, server, mut online)| {
        for notice in server.receive() {
            match notice {
                Ok(Notice::Queued { .. }) => {}
                Ok(Notice::Welcome(_, status)) => {
                    (report.logins, report.last_login) = (report.logins + 1, started.0.elapsed());
                    commands.insert(robot, (Online(status), Intent::default()));
                }
                Ok(Notice::Status(status)) => {
                    report.statuses += 1;
                    if let Some(online) = &mut online {
                        report.moves += u64::from(online.0.position != status.position);
                        online.0 = status;
                    }
                }
                Ok(Notice::Killed) => report.kills += 1,
                Ok(Notice::Died) => report.deaths += 1,
                Ok(Notice::Respawned) => report.respawns += 1,
                Ok(Notice::Goodbye(reason)) | Err(reason) => server.close(reason),
            }
        }
    });
}

/// Charges at a monster in sight, and roams otherwise.
fn think(
    mut robots: Query<(Entity, &mut Server, &Online, &mut Intent), Changed<Online>>,
    random: Res<Random>,
) {
    robots.for_each(|(robot, server, Online(status), intent)| {
        let mut dice = random.stream("roam", robot);
        let walk = match status.foe {
            _ if status.health == 0 => return server.send(&Request::Respawn),
            Some(foe) => [0, 1].map(|axis| ((foe[axis] - status.position[axis]) * 4.0) as i8),
            None if intent.walk == [0, 0] || dice.random_ratio(1, 4) => dice.random(),
            None => intent.walk,
        };
        let next = Intent { walk, attack: status.foe.is_some() };
        if std::mem::replace(intent, next) != next {
            server.send(&Request::Act(next));
        }
    });
}

/// No robot hangs up before the end, so each lost connection is an error.
fn bury(lost: Query<(Entity, &Disconnected)>, mut report: ResMut<Report>, mut commands: Commands) {
    for (robot, Disconnected(why)) in &lost {
        *report.errors.entry(why.clone()).or_default() += 1;
        commands.despawn(robot);
    }
}

fn keep_time(plan: Res<Plan>, started: Res<Started>, report: Res<Report>, inbox: Res<Inbox>) {
    let all_lost = report.error_count() == u64::from(plan.robots);
    if all_lost || started.0.elapsed().as_secs() >= plan.seconds {
        inbox.stop();
    }
}
