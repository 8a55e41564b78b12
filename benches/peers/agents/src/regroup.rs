//! One in a hundred of ten million agents changes among four groups, against a counting sort of them all.
//!
//! Both sides are given the movers in the order of their rows, and end with each group's handles in the
//! order of spawning.

use shoal_ecs::{ComponentConfig, Groups, Uid, WorldOptions, prelude::*};
use workloads::{MILLION, Trial};

use crate::{Contenders, scatter};

const AGENTS: usize = 10 * MILLION;
const TEAMS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Team(u8);

fn first_teams() -> Vec<Team> {
    (0..AGENTS).map(|agent| Team(scatter(agent, TEAMS) as u8)).collect()
}

/// One agent of each hundred, with how many teams further on it goes.
fn movers(step: usize) -> impl Iterator<Item = (usize, u8)> {
    (0..AGENTS).step_by(100).map(move |first| {
        let draw = scatter(first + step * AGENTS, 100 * (TEAMS - 1));
        (first + draw % 100, 1 + (draw / 100) as u8)
    })
}

fn moved(team: Team, by: u8) -> Team {
    Team((team.0 + by) % TEAMS as u8)
}

/// The sides keep each agent's team in a list too, so that choosing the next costs both the same.
struct Agents {
    handles: Vec<Entity>,
    teams: Vec<Team>,
    steps: usize,
}

impl Agents {
    fn step(&mut self, mut tell: impl FnMut(Entity, Team)) {
        for (agent, by) in movers(self.steps) {
            self.teams[agent] = moved(self.teams[agent], by);
            tell(self.handles[agent], self.teams[agent]);
        }
        self.steps += 1;
    }

    fn wrong_groups<'a>(&self, members: impl Fn(Team) -> &'a [Entity]) -> f64 {
        let is_wrong = |team: &Team| {
            let expected = self.handles.iter().zip(&self.teams).filter(|agent| agent.1 == team);
            !expected.map(|agent| agent.0).eq(members(*team))
        };
        (0..TEAMS as u8).map(Team).filter(is_wrong).count() as f64
    }
}

/// `with_uids` makes the index keep and move a second list.
pub fn contenders(with_uids: bool, options: WorldOptions) -> Contenders {
    let mut world = World::with_options(options);
    world.configure(ComponentConfig::<Team>::new().grouped()).unwrap();
    let handles: Vec<_> = match with_uids {
        true => world.spawn_batch((0..).map(Uid).zip(first_teams())).collect(),
        false => world.spawn_batch(first_teams().into_iter().map(|team| (team,))).collect(),
    };
    let agents = || Agents { handles: handles.clone(), teams: first_teams(), steps: 0 };

    world.insert_resource(agents());
    let change = |mut agents: ResMut<Agents>, mut commands: Commands| {
        agents.step(|agent, team| commands.insert_one(agent, team));
    };
    let read = |teams: Groups<Team>| assert!(!teams.members(Team(0)).is_empty());
    let mut schedule = Schedule::new();
    schedule.add(change).add_stage("later").add(read.in_stage("later"));
    let shoal = Trial::new((world, schedule), |(world, _)| {
        let teams = world.groups().unwrap();
        world.resource::<Agents>().unwrap().wrong_groups(|team| teams.members(team))
    })
    .way("Groups", |(world, schedule)| schedule.run(world).unwrap());

    let state = (agents(), handles.clone(), [0; TEAMS + 1]);
    let arrays = Trial::new(state, |(agents, members, bounds)| {
        agents.wrong_groups(|Team(team)| &members[bounds[team as usize]..bounds[team as usize + 1]])
    })
    .way("counting sort", |(agents, members, bounds)| {
        agents.step(|_, _| {});
        *bounds = [0; TEAMS + 1];
        let cursors = &mut bounds[1..];
        agents.teams.iter().for_each(|team| cursors[usize::from(team.0)] += 1);
        cursors.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for (team, &agent) in agents.teams.iter().zip(&agents.handles) {
            members[cursors[usize::from(team.0)]] = agent;
            cursors[usize::from(team.0)] += 1;
        }
    });
    vec![("shoal", shoal.boxed()), ("arrays", arrays.boxed())]
}
