//! The `swarm` example repeats bit for bit, and matches its rules applied to a plain `Vec`.

#[path = "../examples/swarm/cli.rs"]
mod cli;
#[path = "../examples/common/flags.rs"]
#[expect(dead_code, reason = "only a `main` launches")]
mod flags;
#[path = "../examples/swarm/picture.rs"]
mod picture;
#[path = "../examples/swarm/report.rs"]
mod report;
#[path = "../examples/swarm/rules/mod.rs"]
mod rules;
#[path = "../examples/swarm/run.rs"]
mod run;
#[path = "../examples/swarm/save.rs"]
mod save;
#[path = "../examples/swarm/state.rs"]
mod state;
#[path = "../examples/swarm/systems.rs"]
mod systems;

use std::{env, process::Command, time::Duration};

use rules::{
    agent::{self, Adult, Age, Body, Energy, Genes, Position, Scout, Sick, Velocity},
    dice::{Clock, Purpose},
    habitat::{Contagion, Crowd, Fertility, Habitat, Pasture, Slopes},
};
use shoal_ecs::{WorldOptions, prelude::*};

/// Enough for archetypes of several chunks.
const AGENTS: u32 = 4000;
/// Enough for a sickness to end and for a child to grow up.
const STEPS: u64 = 110;

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn checksum(threads: usize, seed: u64, options: WorldOptions) -> u64 {
    let (mut world, mut schedule) =
        (state::build_world(AGENTS, seed, options), systems::schedule());
    on_threads(threads, || (0..STEPS / 2).for_each(|_| schedule.run(&mut world).unwrap()));
    state::checksum(&world).unwrap()
}

#[test]
fn the_checksum_depends_on_the_seed_alone() {
    let plain = WorldOptions::new();
    let eager = plain.inline_below(Duration::ZERO);
    let expected = checksum(1, 1, plain);
    for options in [plain, eager, eager.portable(true)] {
        for threads in [1, 2, 7] {
            assert_eq!(checksum(threads, 1, options), expected, "{threads} threads, {options:?}");
        }
    }
    assert_eq!(checksum(2, 1, eager.chunk_rows(64)), expected, "small chunks");
    assert_ne!(checksum(2, 2, plain), expected);
}

#[test]
fn the_checksum_covers_ids_and_values() {
    let after = |edit: fn(&mut World, Entity)| {
        let mut world = state::build_world(100, 1, WorldOptions::new());
        let last = world.query::<Entity>().iter().last().unwrap();
        edit(&mut world, last);
        state::checksum(&world).unwrap()
    };
    let untouched = after(|_, _| {});
    assert_ne!(after(|world, last| world.get_mut::<Age>(last).unwrap().0 += 1), untouched);
    let same_row_under_a_new_id = after(|world, last| {
        let body = world.remove::<Body>(last).unwrap();
        world.despawn(last).unwrap();
        world.spawn(body.and((Scout, Adult)));
    });
    assert_ne!(same_row_under_a_new_id, untouched);
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Agent {
    body: Body,
    scout: bool,
    adult: bool,
    sick: Option<Sick>,
}

impl Agent {
    fn new(body @ (.., age, genes): Body) -> Self {
        Self { body, scout: genes.is_scout(), adult: agent::is_grown(age), sick: None }
    }
}

/// The swarm without an ECS: each agent lives its whole step before the next one starts.
struct PlainSwarm {
    agents: Vec<Agent>,
    clock: Clock,
    habitat: Habitat,
    fertility: Fertility,
    pasture: Pasture,
}

impl PlainSwarm {
    fn new(agents: u32, seed: u64) -> Self {
        let (habitat, clock) = (Habitat::for_population(agents), Clock { seed, step: 0 });
        let founder = |index| agent::founder(index, habitat, clock.dice(Purpose::Founding));
        Self {
            agents: (0..agents).map(founder).map(Agent::new).collect(),
            clock,
            habitat,
            fertility: Fertility::new(habitat, clock.dice(Purpose::Terrain)),
            pasture: Pasture::bare(habitat),
        }
    }

    fn step(&mut self) {
        let Self { habitat, clock, .. } = *self;
        let mut crowd = Crowd(vec![0; habitat.cells()]);
        let mut contagion = Contagion(vec![0; habitat.cells()]);
        for one in &self.agents {
            crowd.0[habitat.cell_of(one.body.0)] += 1;
            contagion.0[habitat.cell_of(one.body.0)] += u32::from(one.sick.is_some());
        }
        self.pasture.grow(&self.fertility, &crowd);
        let mut slopes = Slopes::level(habitat);
        slopes.survey(habitat, &self.fertility, &crowd);
        let chance = agent::birth_chance(self.agents.len() as u64, habitat);
        let [wandering, infection, breeding] =
            [Purpose::Wandering, Purpose::Infection, Purpose::Breeding].map(|p| clock.dice(p));

        let mut children = Vec::new();
        self.agents.retain_mut(|one| {
            let (position, velocity, energy, age, genes) = &mut one.body;
            let cell = habitat.cell_of(*position);
            agent::feed(energy, self.pasture.rations[cell]);
            let slope = if one.scout { agent::sidelong(slopes.0[cell]) } else { slopes.0[cell] };
            agent::steer(velocity, slope, *genes, wandering);
            agent::travel(position, *velocity, habitat);
            age.0 += 1;
            if let Some(sick) = &mut one.sick {
                if agent::endure(sick, energy) {
                    one.sick = None;
                }
            } else {
                let sick_neighbours = contagion.0[habitat.cell_of(*position)];
                one.sick = agent::infection(sick_neighbours, *genes, infection);
                if one.adult {
                    children.extend(agent::breed(position, energy, *genes, chance, breeding));
                }
            }
            one.adult = agent::is_grown(*age);
            !agent::is_spent(*energy, *age, *genes)
        });
        self.agents.extend(children.into_iter().map(Agent::new));
        self.clock.step += 1;
    }
}

fn agents_of(world: &World) -> Vec<Agent> {
    let rows =
        world.query::<(
            (&Position, &Velocity, &Energy, &Age, &Genes),
            (Has<Scout>, Has<Adult>, Option<&Sick>),
        )>();
    let agents = rows.iter().map(|((&p, &v, &energy, &age, &genes), (scout, adult, sick))| Agent {
        body: (p, v, energy, age, genes),
        scout,
        adult,
        sick: sick.copied(),
    });
    agents.collect()
}

/// The number of agents in each of the eight archetypes.
fn populations(agents: &[Agent]) -> [usize; 8] {
    let mut counts = [0; 8];
    for one in agents {
        let kind = [one.scout, one.adult, one.sick.is_some()].map(usize::from);
        counts[kind[0] * 4 + kind[1] * 2 + kind[2]] += 1;
    }
    counts
}

#[test]
fn populations_and_values_match_a_plain_vec() {
    let mut plain = PlainSwarm::new(AGENTS, 3);
    let mut world = state::build_world(AGENTS, 3, WorldOptions::new().inline_below(Duration::ZERO));
    let mut schedule = systems::schedule();
    on_threads(2, || {
        for step in 0..STEPS {
            plain.step();
            schedule.run(&mut world).unwrap();
            assert_eq!(populations(&agents_of(&world)), populations(&plain.agents), "step {step}");
        }
    });
    world.validate().unwrap();

    let mut agents = agents_of(&world);
    assert!(!populations(&agents).contains(&0), "an archetype is empty");
    assert!(agents.len().abs_diff(AGENTS as usize) < AGENTS as usize / 20, "{}", agents.len());
    let changes: u64 = schedule.stats().map(|system| system.commands_applied).sum();
    let share = changes as f64 / (f64::from(AGENTS) * STEPS as f64);
    assert!((0.007..0.015).contains(&share), "{share} of the agents change in a step");
    assert!(schedule.stats().all(|system| system.commands_skipped == 0));

    for list in [&mut agents, &mut plain.agents] {
        list.sort_by_key(|Agent { body: (.., age, genes), .. }| (genes.0, age.0));
    }
    for (actual, expected) in agents.iter().zip(&plain.agents) {
        assert_eq!(actual, expected);
    }
}

fn parse(line: &str) -> Result<Option<cli::Flags>, String> {
    cli::Flags::parse(pico_args::Arguments::from_vec(line.split(' ').map(Into::into).collect()))
}

#[test]
fn flags_are_read_and_documented() {
    let line = "--entities 10_000 --steps=3 --threads 7 --seed 9 --png a.png --save b --load c";
    let flags = parse(line).unwrap().unwrap();
    assert_eq!(
        (flags.entities, flags.steps, flags.threads, flags.seed),
        (Some(10_000), 3, Some(7), Some(9))
    );
    assert_eq!(flags.png, Some("a.png".into()));
    assert_eq!((flags.save, flags.load), (Some("b".into()), Some("c".into())));
    assert!(parse("--steps 3 --help").unwrap().is_none());
    for flag in line.split([' ', '=']).filter(|word| word.starts_with("--")) {
        assert!(cli::HELP.contains(flag), "{flag}");
    }
}

#[test]
fn bad_flags_are_named() {
    for (line, expected) in [
        ("--entities 0", "--entities takes a whole number from 1 to"),
        ("--threads many", "not `many`"),
        ("--steps -1", "--steps takes a whole number"),
        ("--seed", "--seed"),
        ("--png --frobnicate", "--png needs a value"),
        ("--png --steps 3", "--png"),
        ("--seed 1 --seed 2", "--seed is given more than once"),
        ("--entites 5", "unknown argument `--entites`"),
    ] {
        let message = parse(line).unwrap_err();
        assert!(message.contains(expected), "`{line}` gave: {message}");
    }
}

/// What the example prints for these flags.
fn output_of(line: &str) -> Result<String, String> {
    let mut printed = Vec::new();
    run::simulate(&parse(line)?.unwrap(), &mut printed).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(printed).unwrap())
}

#[test]
fn a_save_carries_on_in_a_new_process_at_another_thread_count() {
    // The new processes are this test again, told by the variable to be the example.
    const FLAGS: &str = "SWARM_TEST_FLAGS";
    if let Ok(line) = env::var(FLAGS) {
        return print!("{}", output_of(&line).unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let checksum = |line: &str| {
        let child = Command::new(env::current_exe().unwrap())
            .args(["a_save_carries_on_in_a_new_process", "--nocapture"])
            .env(FLAGS, line)
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
        let printed = String::from_utf8(child.stdout).unwrap();
        printed.lines().find(|line| line.starts_with("checksum ")).unwrap().to_owned()
    };
    let unbroken = checksum("--entities 3000 --steps 100 --threads 2");
    assert_ne!(checksum("--entities 3000 --steps 50 --threads 2 --save half"), unbroken);
    assert_eq!(checksum("--load half --steps 50 --threads 2"), unbroken);
    assert_eq!(checksum("--load half --steps 50 --threads 5 --save half"), unbroken);
    assert_eq!(checksum("--load half --steps 0 --entities 3000 --seed 1"), unbroken);
}

#[test]
fn bad_saves_and_flags_that_contradict_a_save_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str, file: &str| {
        let mut flags = parse(line).unwrap().unwrap();
        for path in [&mut flags.save, &mut flags.load].into_iter().flatten() {
            *path = folder.path().join(file);
        }
        run::simulate(&flags, &mut Vec::new()).map_err(|error| error.to_string())
    };
    run("--entities 50 --steps 1 --save _", "good").unwrap();
    std::fs::write(folder.path().join("empty"), "").unwrap();
    for (line, file, expected) in [
        ("--load _ --seed 2", "good", "was made with --seed 1"),
        ("--load _ --entities 51", "good", "was made with --entities 50"),
        ("--load _", "absent", "absent"),
        ("--load _", "empty", "the file is empty"),
        ("--save _", "absent/save", "a folder that exists"),
    ] {
        let message = run(line, file).unwrap_err();
        assert!(message.contains(expected), "`{line}` gave: {message}");
    }
}

/// The value changes only if the rules or the definition of the hash do.
#[test]
#[cfg(target_endian = "little")]
fn the_state_hash_is_the_same_in_every_build() {
    let eager = WorldOptions::new().inline_below(Duration::ZERO);
    for (threads, options) in [(1, WorldOptions::new()), (3, eager), (2, eager.portable(true))] {
        let (mut world, mut schedule) = (state::build_world(1500, 1, options), systems::schedule());
        save::register(&mut world);
        on_threads(threads, || (0..30).for_each(|_| schedule.run(&mut world).unwrap()));
        assert_eq!(format!("{:016x}", world.state_hash().unwrap()), "630be171675ef431");
    }
}

#[test]
fn a_position_is_in_the_cell_of_its_whole_parts() {
    let habitat = Habitat { side: 500, capacity: 1 };
    let edges = (0..=500).map(|whole| whole as f32);
    for at in edges.flat_map(|edge| [edge.next_down().max(0.0), edge, edge.next_up(), edge + 0.5]) {
        assert_eq!(
            habitat.cell_of(Position { x: at, y: at }),
            (at as usize).min(499) * 501,
            "{at}"
        );
    }
}

#[test]
fn a_slope_is_the_difference_between_the_neighbours_across_the_edges() {
    let habitat = Habitat { side: 3, capacity: 1 };
    let fertility = Fertility((0..9).map(|cell| (1 << cell) as f32).collect());
    let mut slopes = Slopes::level(habitat);
    slopes.survey(habitat, &fertility, &Crowd(vec![0; 9]));
    assert_eq!(
        [0, 4, 8].map(|cell| slopes.0[cell]),
        [[-2.0, -56.0], [24.0, 126.0], [-64.0, -28.0]]
    );
}
